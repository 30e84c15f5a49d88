"""`python -m benchmarks suite`: make the runs that are missing, and print the comparison."""

import sys
from collections.abc import Container, Sequence
from contextlib import closing
from pathlib import Path

from benchmarks import ROOT
from benchmarks.suite.arms import WORKING_TREE, Arm, prepare
from benchmarks.suite.comparison import Comparison
from benchmarks.suite.results import Key, append, read
from benchmarks.suite.workers import Job, run_jobs
from benchmarks.tasks import GROUPS, TASKS, lacking
from fcqldb.errors import Error, unknown

# The rough CPU seconds of a run, where they are over 5. They only put the jobs in order.
_SECONDS = {
    "dispatch": 24, "lander": 20, "digits": 18, "tastes": 14, "rare": 14, "autoscaling": 12,
    "pendulum": 11, "queues": 10, "pricing": 8, "offers": 7, "taxi": 6, "noisy-pole": 6,
    "acrobot": 6,
}  # fmt: skip


def main(
    arms: Sequence[Sequence[str]] | None,
    tasks: Sequence[str],
    seeds: Sequence[int],
    jobs: int,
    data: Path | None,
    results: Path,
    cache: Path,
    again: bool,
) -> None:
    """Compare arms, each of which is a version followed by its settings."""
    names = runnable(tasks, data)
    saved = read(results)
    prepared = [prepare(words, ROOT, cache) for words in arms or [[WORKING_TREE]]]
    for arm in prepared:
        print(f"{arm.name} has the hash {arm.code}.", file=sys.stderr)
    missing = plan(prepared, names, seeds, () if again else saved)
    with closing(run_jobs(missing, jobs, cache, data)) as finished:
        for count, result in enumerate(finished, start=1):
            append(results, result)
            saved[result.key] = result
            run = f"{result.arm}, {result.task}, seed {result.seed}"
            outcome = "crashed" if result.error else f"{result.score:.3f} in {result.seconds:.1f} s"
            print(f"{count}/{len(missing)} {run}: {outcome}", file=sys.stderr)
    print(Comparison(saved, prepared, names, seeds).text())


def runnable(words: Sequence[str], data: Path | None) -> list[str]:
    """The tasks that some names of tasks and groups stand for, less those that must be skipped."""
    asked = set()
    for word in words or GROUPS:
        if word not in GROUPS and word not in TASKS:
            raise unknown("task", word, [*GROUPS, *TASKS])
        asked.update(GROUPS.get(word, [word]))
    names = []
    for name in sorted(asked, key=list(TASKS).index):
        if need := lacking(name, data):
            print(f"{name} is skipped, as it needs {need}.")
        else:
            names.append(name)
    if not names:
        raise Error("Every task that was asked for is skipped.")
    return names


def plan(
    arms: Sequence[Arm], tasks: Sequence[str], seeds: Sequence[int], done: Container[Key]
) -> list[Job]:
    """The runs to make, longest first. Arms take turns, so that they share the machine's load."""
    longest_first = sorted(tasks, key=lambda task: -_SECONDS.get(task, 0))
    jobs = {
        (arm.key, task, seed): Job(arm, task, seed)
        for task in longest_first
        for seed in seeds
        for arm in arms
    }
    return [job for key, job in jobs.items() if key not in done]
