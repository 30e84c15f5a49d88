"""Stretches on a Dask cluster, whose workers share no disk with this machine or each other.

A task carries its run's whole file, so the scheduler can give it to another worker when one is
lost. The file here changes only when a stretch comes back, in one transaction.
"""

import sqlite3
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import closing, contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fcqldb.errors import Error
from fcqldb.experiments.digest import Digest
from fcqldb.experiments.jobs import Job
from fcqldb.experiments.stretch import train_stretch
from fcqldb.experiments.workers import Workers
from fcqldb.store.database import Database
from fcqldb.store.files import scratch_folder
from fcqldb.versions import __version__

MAX_SHIPPED_BYTES = 10**9
_CONNECT_SECONDS = 10


class ClusterWorkers:
    """Holds each travelling run's lock, so that nothing else trains it in the meantime."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._executor = self._client.get_executor(pure=False)
        self.travelling: dict[Path, Database] = {}

    def slots(self) -> int:
        # With no worker yet, one task waits at the scheduler, which lets a cluster scale up.
        return max(1, sum(self._client.nthreads().values()))

    def start(self, job: Job, path: Path, seconds: float) -> Future[Any]:
        database = Database(path, write=True)
        try:
            if path.stat().st_size > MAX_SHIPPED_BYTES:
                raise Error(f"The file is over {MAX_SHIPPED_BYTES:,} bytes: continue it locally.")
            content = b"" if database.is_new else database.driver.serialize()
            future: Future[Any] = self._executor.submit(_work, job, content, seconds)
        except BaseException:
            database.close()
            raise
        self.travelling[path] = database
        return future

    def finish(self, future: Future[Any], path: Path) -> Digest | None:
        from distributed import KilledWorker

        with closing(self.travelling.pop(path)) as database:
            try:
                content, outcome = future.result()
            except KilledWorker as error:
                raise Error("Several workers in turn died while they trained this run.") from error
            except CancelledError:
                raise
            except Exception as error:
                raise Error(
                    f"The cluster failed with {error!r:.300}. Its scheduler and workers all need "
                    "this release of fcqldb, and the workers need room on their disks."
                ) from error
            _replace_content(database, content)
        if isinstance(outcome, Error):
            raise outcome
        assert outcome is None or isinstance(outcome, Digest)
        return outcome


def _replace_content(database: Database, content: bytes) -> None:
    """Go through SQLite and not around it, so that an open reader just sees one more commit."""
    if not content:
        return
    try:
        with closing(sqlite3.connect(":memory:")) as returned:
            returned.deserialize(content)
            returned.backup(database.driver)
    except sqlite3.Error as error:
        raise Error(f"Cannot write {database.path}: {error}.") from error


def _work(job: Job, content: bytes, seconds: float) -> tuple[bytes, Digest | Error | None]:
    """Train a stretch on the worker's own disk, and hand back the file with the outcome."""
    from distributed import get_worker

    with scratch_folder(Path(get_worker().local_directory)) as scratch:
        path = scratch / job.file.name
        path.write_bytes(content)
        outcome: Digest | Error | None
        try:
            outcome = train_stretch(job, path, seconds)
        except Error as error:
            # The steps before a failure are committed, and worth having.
            outcome = error
        return path.read_bytes(), outcome


def _check_releases(client: Any) -> None:
    """A worker that cannot import a task dies of it, so ask first, by a standard function."""
    answers = client.run(resolve_name, "fcqldb:__version__", on_error="return")
    for worker, answer in answers.items():
        is_lost = isinstance(answer, OSError)
        if answer != __version__ and not is_lost:
            raise Error(f"The worker {worker} needs fcqldb {__version__}, and answers {answer!r}.")


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    """Connect to the scheduler at `address`. No cluster is ever started or looked for."""
    if not address.strip():
        raise Error("The scheduler's address is empty. Give one such as tcp://HOST:8786.")
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise Error("A scheduler needs the dask extra: pip install 'fcqldb[dask]'.") from None
    connect: Any = Client
    try:
        client = connect(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    threshold = {"distributed.admin.large-graph-warning-threshold": 2 * MAX_SHIPPED_BYTES}
    with closing(client), dask.config.set(threshold):
        workers = ClusterWorkers(client)
        try:
            _check_releases(client)
            yield workers
        except (CancelledError, OSError) as error:
            raise Error(
                f"The work on {address} broke off ({error!r}). Repeat the command to resume."
            ) from error
        finally:
            for database in workers.travelling.values():
                database.close()
