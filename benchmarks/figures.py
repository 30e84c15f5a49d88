"""The figures that runs are compared by, and their table."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.environments import WINDOW
from benchmarks.learners import NAMES
from benchmarks.run import Result
from benchmarks.tasks import TASKS, Task

STEPS, SECONDS, SCORE = range(3)
_SETTLING_EPISODES = 500
_FINAL_EPISODES = 500


class Figure(NamedTuple):
    """One row of the table. Its measure is infinite for a goal that was never reached."""

    label: str
    measure: Callable[[Result], float]
    style: str = ",.0f"
    #: Whether a run that was cut short has no such figure.
    needs_whole_run: bool = True


def learning_curve(result: Result) -> NDArray[Any]:
    """Return rows of (steps, CPU seconds, score), with training returns as a trailing mean."""
    curve = np.array(result.curve, dtype=float)
    if TASKS[result.task].score is None:
        sums = np.convolve(curve[:, SCORE], np.ones(WINDOW), "valid")
        curve = curve[WINDOW - 1 :]
        curve[:, SCORE] = sums / WINDOW
    return curve


def cost_of_goal(result: Result, column: int) -> float:
    """Return the steps or the CPU seconds used when the score first reached the goal."""
    curve = learning_curve(result)
    reached = curve[curve[:, SCORE] >= TASKS[result.task].goal]
    return float(reached[0, column]) if len(reached) else math.inf


def table(results: Sequence[Result]) -> str:
    """Return a Markdown table with a row for each figure and a column for each learner."""
    learners = [name for name in NAMES if any(result.learner == name for result in results)]
    rows = []
    for name, task in TASKS.items():
        runs = [
            [result for result in results if (result.task, result.learner) == (name, learner)]
            for learner in learners
        ]
        if not any(runs):
            continue
        for figure in _figures(task):
            rows.append([task.title, figure.label, *(_summary(figure, each) for each in runs)])
        rows.append([task.title, *_size_row(task, runs)])
    return markdown(["Task", "Figure: median (range; runs)", *learners], rows)


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Lay out cells as a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _figures(task: Task) -> Iterator[Figure]:
    if task.goal is not None:
        scored = "greedy score" if task.score else f"trailing-{WINDOW} mean"
        label = f"Steps to a {scored} of {task.goal:g}"
        yield Figure(label, lambda run: cost_of_goal(run, STEPS), needs_whole_run=False)
        yield Figure("CPU seconds to that", lambda run: cost_of_goal(run, SECONDS), ".1f", False)
    if task.score is None and task.goal is not None:
        label = f"Training return, last {_FINAL_EPISODES} of {task.budget:,} episodes"
        yield Figure(label, _final_return, ".2f")
        label = f"Worst {WINDOW} episodes after episode {_SETTLING_EPISODES}"
        yield Figure(label, _worst_stretch, ".2f")
    elif task.score is not None and task.goal is None:
        label = f"Greedy score after {task.budget // 2:,} {task.unit}"
        yield Figure(label, lambda run: run.curve[len(run.curve) // 2 - 1][SCORE], ".4f")
        label = f"Greedy score after {task.budget:,} {task.unit}"
        yield Figure(label, lambda run: run.curve[-1][SCORE], ".4f")
    elif task.score is not None:
        label = f"Greedy score then, or after {task.budget:,} {task.unit}"
        yield Figure(label, lambda run: run.curve[-1][SCORE], ".3f" if _is_share(task) else ".1f")


def _is_share(task: Task) -> bool:
    return task.goal is not None and 0 < task.goal < 1


def _final_return(result: Result) -> float:
    return float(np.mean([row[SCORE] for row in result.curve[-_FINAL_EPISODES:]]))


def _worst_stretch(result: Result) -> float:
    return float(learning_curve(result)[_SETTLING_EPISODES:, SCORE].min())


def _size_row(task: Task, runs: Sequence[Sequence[Result]]) -> list[str]:
    """With nothing to learn, count the runs that learned nothing; otherwise give sizes."""
    if task.score is None and task.goal is None:
        counts = [f"{sum(run.size == 0 for run in each)} of {len(each)}" for each in runs]
        cells = [count if each else "" for count, each in zip(counts, runs, strict=True)]
        return ["Runs that end with no feature", *cells]
    figure = Figure("Size at the end", lambda run: run.size)
    cells = [_summary(figure, each) for each in runs]
    return [figure.label, *(_with_unit(*pair) for pair in zip(cells, runs, strict=True))]


def _with_unit(cell: str, runs: Sequence[Result]) -> str:
    return cell and cell.replace(" (", f" {runs[0].size_unit} (")


def _summary(figure: Figure, runs: Sequence[Result]) -> str:
    values = [figure.measure(run) for run in runs if not (figure.needs_whole_run and run.cut_short)]
    if not values:
        return ""
    middle, low, high = (
        "never" if math.isinf(value) else format(value, figure.style)
        for value in (median(values), min(values), max(values))
    )
    spread = "" if low == high else f"{low} to {high}; "
    return f"{middle} ({spread}{len(values)})"
