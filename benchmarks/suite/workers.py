"""Make runs side by side, in processes that each have one thread and one version of fcqldb."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import benchmarks
from benchmarks.suite.arms import Arm
from benchmarks.suite.results import Result

PROGRAM = ("-m", "benchmarks.suite.measuring")


class Job(NamedTuple):
    """A run that is yet to be made."""

    arm: Arm
    task: str
    seed: int


def run_jobs(jobs: Sequence[Job], count: int, cache: Path, data: Path | None) -> Iterator[Result]:
    """Start the jobs in order, `count` at a time, and give each result as it comes."""
    # Each thread keeps a worker for each version, as starting one takes longer than a short run.
    workers: dict[tuple[int, str], subprocess.Popen[str]] = {}

    def run(job: Job) -> Result:
        place = threading.get_ident(), job.arm.code
        if place not in workers or workers[place].poll() is not None:
            workers[place] = _start(cache / job.arm.code, scratch)
        return _ask(workers[place], job, data)

    with TemporaryDirectory() as scratch, ThreadPoolExecutor(count) as pool:
        # The workers run a copy of the tasks, away from the working tree and from edits to it.
        shutil.copytree(Path(benchmarks.__file__).parent, Path(scratch, "benchmarks"))
        try:
            for future in as_completed([pool.submit(run, job) for job in jobs]):
                yield future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for worker in list(workers.values()):
                worker.kill()
                worker.wait()


def _start(installed: Path, scratch: str) -> subprocess.Popen[str]:
    paths = {"PYTHONPATH": str(installed.resolve()), "TMPDIR": scratch}
    return subprocess.Popen(
        [sys.executable, *PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=scratch,
        env=os.environ | benchmarks.ONE_THREAD | paths,
        text=True,
    )


def _ask(worker: subprocess.Popen[str], job: Job, data: Path | None) -> Result:
    request = {
        "task": job.task,
        "seed": job.seed,
        "settings": job.arm.settings,
        "data": str(data.resolve()) if data else None,
    }
    print(json.dumps(request), file=worker.stdin, flush=True)
    answer = worker.stdout.readline()
    if answer:
        return Result(job.arm.key, job.task, job.seed, **json.loads(answer))
    error = f"The process ended with status {worker.wait()}."
    return Result(job.arm.key, job.task, job.seed, error=error)
