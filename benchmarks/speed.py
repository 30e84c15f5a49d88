"""Print each learner's steps per CPU second and peak memory on the food maze.

fcqldb writes its full audit trail to disk. Imports are left out of the time, but not the memory.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.figures import markdown
from benchmarks.learners import OURS
from benchmarks.run import Result, launch
from benchmarks.tasks import TASKS

_LEARNERS = (*OURS, *TASKS["maze"].peers)


def main() -> None:
    """Run the learners in turn, seed by seed, so that a busy spell does not fall on one alone."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--learners", nargs="+", choices=_LEARNERS, default=_LEARNERS, help="default: all")
    add("--steps", type=int, default=200_000, help="for each run; default: %(default)s")
    add("--peer-steps", type=int, help="for dqn, ppo and xcsf, which are slow; default: --steps")
    add("--seeds", nargs="+", type=int, default=[100], help="one run each; default: 100")
    options = parser.parse_args()
    slow_steps = options.steps if options.peer_steps is None else options.peer_steps
    if min(options.steps, slow_steps) < 1:
        parser.error("the number of steps must be at least 1")
    runs: dict[str, list[Result]] = {learner: [] for learner in options.learners}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "run.json"
        for seed in options.seeds:
            for learner, results in runs.items():
                print(f"{learner}, seed {seed}", file=sys.stderr)
                steps = options.steps if learner in (*OURS, "tabular") else slow_steps
                if not launch("maze", learner, seed, path, steps=steps):
                    sys.exit(f"The run of {learner} failed.")
                results.append(Result.load(path))
    header = ["Learner", "Steps", "Steps per CPU second", "Peak memory, MB"]
    print(markdown(header, [_row(results) for results in runs.values()]))


def _row(results: list[Result]) -> list[str]:
    rate = median(result.steps / result.seconds for result in results)
    peak = max(result.peak_megabytes for result in results)
    return [results[0].learner, f"{results[0].steps:,}", f"{rate:,.0f}", f"{peak:,.0f}"]


if __name__ == "__main__":
    main()
