"""Run fcqldb beside its peers, and write a table and learning curves.

Each run is saved in OUTPUT/runs as it ends, so repeating the command goes on where it stopped.
The table and the curves cover every run saved there.
"""

import argparse
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.figures import table
from benchmarks.goals import TASKS
from benchmarks.learners import NAMES, OURS
from benchmarks.run import Result, launch


def main() -> None:
    """Make the runs that are missing, then report."""
    options = _parse()
    folder = options.output / "runs"
    folder.mkdir(parents=True, exist_ok=True)

    def make(run: tuple[str, str, int]) -> str | None:
        """Return the name of a run that fails."""
        path = folder / "{}_{}_{}.json".format(*run)
        if path.exists() and not options.again and _is_enough(Result.load(path), options):
            return None
        print("{}, {}, seed {}".format(*run), file=sys.stderr)
        limits = {"quick": options.quick, "peer_seconds": options.peer_seconds}
        return None if launch(*run, path, options.definitions, **limits) else path.stem

    with ThreadPoolExecutor(options.workers) as pool:
        failed = list(filter(None, pool.map(make, _plan(options))))
    _report([Result.load(path) for path in sorted(folder.glob("*.json"))], options.output)
    if failed:
        sys.exit(f"These runs failed: {', '.join(failed)}")


def _is_enough(saved: Result, options: argparse.Namespace) -> bool:
    if saved.capped:
        return saved.seconds >= options.peer_seconds
    return options.quick or not saved.cut_short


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
    add("--seeds", nargs="+", type=int, default=range(600, 610), help="default: 600 to 609")
    add(
        "--definitions",
        type=Path,
        metavar="FOLDER",
        help="the folder of operations.py and offers.py, without which their tasks are skipped",
    )
    add("--workers", type=int, default=2, help="runs at a time; default: %(default)s")
    add(
        "--peer-seconds",
        type=float,
        default=120,
        help="CPU time at which a peer is stopped; default: %(default)s",
    )
    add("--output", type=Path, default=Path("build/benchmarks"), help="default: %(default)s")
    add("--again", action="store_true", help="repeat the chosen runs even if they are saved")
    add("--quick", action="store_true", help="stop peers on the maze when they reach the goal")
    options = parser.parse_args()
    if options.workers < 1:
        parser.error("--workers must be at least 1")
    if options.definitions is not None and not options.definitions.is_dir():
        parser.error(f"{options.definitions} is not a folder")
    return options


def _plan(options: argparse.Namespace) -> Iterator[tuple[str, str, int]]:
    """List the runs asked for. A peer runs only on the tasks for which it has settings."""
    for name in options.tasks:
        task = TASKS[name]
        if task.is_external and options.definitions is None:
            print(f"{name} is skipped, as it needs --definitions.", file=sys.stderr)
            continue
        learners = ("fitted", *task.peers) if options.learners is None else options.learners
        for learner in learners:
            if learner in (*OURS, *task.peers):
                for seed in options.seeds:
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
