"""Run fcqldb beside its peers, and write a table and learning curves.

Each run is saved in OUTPUT/runs as it ends, so repeating the command goes on where it stopped.
The table and the curves cover every run saved there.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import table
from benchmarks.learners import NAMES, OURS
from benchmarks.run import Result, launch
from benchmarks.tasks import TASKS


def main() -> None:
    """Make the runs that are missing, then report."""
    options = _parse()
    folder = options.output / "runs"
    folder.mkdir(parents=True, exist_ok=True)
    failed = []
    for task, learner, seed in _plan(options):
        path = folder / f"{task}_{learner}_{seed}.json"
        saved = path.exists() and (options.quick or not Result.load(path).cut_short)
        if saved and not options.again:
            continue
        print(f"{task}, {learner}, seed {seed}", file=sys.stderr)
        if not launch(task, learner, seed, path, quick=options.quick and learner not in OURS):
            failed.append(path.stem)
    _report([Result.load(path) for path in sorted(folder.glob("*.json"))], options.output)
    if failed:
        sys.exit(f"These runs failed: {', '.join(failed)}")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    add = parser.add_argument
    add("--tasks", nargs="+", choices=TASKS, default=list(TASKS), help="default: all")
    add(
        "--learners",
        nargs="*",
        choices=NAMES,
        help="default: fitted and each task's peers; give none to report only",
    )
    add("--seeds", nargs="+", type=int, help="default: 100 to 104, and to 109 for maze-noise")
    add("--output", type=Path, default=Path("build/benchmarks"), help="default: %(default)s")
    add("--again", action="store_true", help="repeat the chosen runs even if they are saved")
    add("--quick", action="store_true", help="stop peers on the maze when they reach the goal")
    return parser.parse_args()


def _plan(options: argparse.Namespace) -> Iterator[tuple[str, str, int]]:
    """List the runs asked for. A peer runs only on the tasks for which it has settings."""
    for name in options.tasks:
        task = TASKS[name]
        learners = ("fitted", *task.peers) if options.learners is None else options.learners
        for learner in learners:
            if learner in (*OURS, *task.peers):
                for seed in options.seeds or task.seeds:
                    yield name, learner, seed


def _report(results: list[Result], output: Path) -> None:
    # A new process inherits its parent's peak memory, so Matplotlib waits until the runs are over.
    from benchmarks.curves import draw

    if not results:
        sys.exit("There are no runs to report. A peer runs only on tasks that have its settings.")
    text = table(results)
    (output / "table.md").write_text(text, encoding="utf-8")
    draw(results, output / "curves.png")
    print(text)
    print(f"Wrote table.md and curves.png in {output}", file=sys.stderr)


if __name__ == "__main__":
    main()
