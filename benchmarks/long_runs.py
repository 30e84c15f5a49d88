"""Check that a long run costs no more for each step than a short one, on the food maze."""

import multiprocessing
import resource
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import fcqldb


def train(path: Path, learner: str, steps: int) -> tuple[float, float, float]:
    """Return steps a CPU second over the run and over its last tenth, and the peak megabytes."""
    with fcqldb.Agent(path, learner=learner) as agent:
        started = time.process_time()
        agent.learn(steps=steps - steps // 10)
        late = time.process_time()
        agent.learn(steps=steps)
        ended = time.process_time()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return steps / (ended - started), steps // 10 / (ended - late), megabytes


def resume(path: Path, steps: int) -> float:
    """Return the CPU seconds of a whole process that opens the run and takes one more step."""
    with fcqldb.Agent(path) as agent:
        agent.learn(steps=steps + 1)
    return time.process_time()


def main(learner: str, lengths: Sequence[int], keep: Path | None) -> None:
    """Print a line for a short run and for a long one, and compare them."""
    if keep:
        keep.mkdir()
    print("    steps  steps/s  last tenth  peak MB  bytes/step  resume s")
    measured = []
    context = multiprocessing.get_context("spawn")
    with (
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as fresh,
    ):
        for steps in lengths:
            path = Path(keep or folder, f"{learner}-{steps}.db")
            rate, late, megabytes = fresh.submit(train, path, learner, steps).result()
            seconds = fresh.submit(resume, path, steps).result()
            size = path.stat().st_size / steps
            rates = f"{steps:9,} {rate:8,.0f} {late:11,.0f}"
            print(f"{rates} {megabytes:8.0f} {size:11.1f} {seconds:9.2f}", flush=True)
            measured.append((rate, megabytes))
    (short_rate, short_memory), (long_rate, long_memory) = measured
    print(f"Long against short: {long_rate / short_rate:.0%} of the rate,", end=" ")
    print(f"{long_memory / short_memory:.2f} times the memory.")
