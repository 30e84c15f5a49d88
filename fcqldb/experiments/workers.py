"""Where stretches run on this machine: in this process, or in several others."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from fcqldb.errors import Error
from fcqldb.experiments.digest import Digest
from fcqldb.experiments.jobs import Job
from fcqldb.experiments.stretch import stopping, train_stretch

_GRACE_SECONDS = 5
_busy = threading.Lock()


class Workers(Protocol):
    """What the runner asks of the place where stretches run."""

    def slots(self) -> int:
        """How many stretches can run at once."""

    def start(self, job: Job, path: Path, seconds: float) -> Future[Any]:
        """Begin a stretch of the run in `path`."""

    def finish(self, future: Future[Any], path: Path) -> Digest | None:
        """Leave an ended stretch in `path`, and give its result or raise its error."""


class LocalWorkers:
    """They share this machine's disk, so they train each file where it lies."""

    def __init__(self, count: int, pool: ProcessPoolExecutor | None) -> None:
        self._count, self._pool = count, pool

    def slots(self) -> int:
        return self._count

    def start(self, job: Job, path: Path, seconds: float) -> Future[Any]:
        if self._pool is not None:
            return self._pool.submit(_work, job, path, seconds)
        future: Future[Digest | None] = Future()
        try:
            future.set_result(train_stretch(job, path, seconds))
        except Error as error:
            future.set_exception(error)
        return future

    def finish(self, future: Future[Digest | None], path: Path) -> Digest | None:
        return future.result()


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    """Processes that never outlive this one. A single worker is this process itself."""
    if count <= 1:
        yield LocalWorkers(1, None)
        return
    context = multiprocessing.get_context("spawn")
    watched, lifeline = context.Pipe(duplex=False)
    try:
        with watched, lifeline, ProcessPoolExecutor(count, context, _begin, (watched,)) as pool:
            try:
                yield LocalWorkers(count, pool)
            except BaseException:
                lifeline.close()
                raise
    except BrokenProcessPool:
        raise Error(
            "A worker process died. Nothing committed is lost: repeat the command to resume. "
            'In a script, start the sweep under `if __name__ == "__main__":`.'
        ) from None


def processor_count() -> int:
    """The processors that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _begin(watched: Connection) -> None:
    # Ctrl-C reaches the whole process group, and it is the parent that acts on it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)
    threading.Thread(target=_leave_with_parent, args=(watched,), daemon=True).start()


def _leave_with_parent(watched: Connection) -> None:
    """The pipe closes when the parent stops, even by SIGKILL. Close the file then, and go."""
    wait([watched])
    stopping.set()
    _busy.acquire(timeout=_GRACE_SECONDS)
    os._exit(0)


def _work(job: Job, path: Path, seconds: float) -> Digest | None:
    with _busy:
        return train_stretch(job, path, seconds)
