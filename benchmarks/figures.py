"""The figures that runs are compared by, and their table."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.environments import WINDOW
from benchmarks.goals import TASKS, Task
from benchmarks.learners import NAMES
from benchmarks.run import Result

STEPS, SECONDS, SCORE = range(3)
_SETTLING_EPISODES = 500
_FINAL_EPISODES = 500


class MoreThan(float):
    """What a run had used when it ended short of its goal."""


class Figure(NamedTuple):
    """One row of the table. Its measure is None for a run that has no such figure."""

    label: str
    measure: Callable[[Result], float | None]
    style: str = ",.0f"
    #: If set, the row also counts the runs whose figure is at least this.
    goal: float | None = None


def learning_curve(result: Result) -> NDArray[Any]:
    """Return rows of (steps, CPU seconds, score), with training returns as a trailing mean."""
    curve = np.array(result.curve, dtype=float).reshape(-1, 3)
    if TASKS[result.task].is_by_episode:
        sums = np.cumsum([0, *curve[:, SCORE]])
        curve = curve[WINDOW - 1 :]
        curve[:, SCORE] = (sums[WINDOW:] - sums[:-WINDOW]) / WINDOW
    return curve


def cost_of_goal(result: Result, column: int) -> float:
    """Return the steps or the CPU seconds used when the score first reached the goal."""
    curve = learning_curve(result)
    reached = curve[curve[:, SCORE] >= TASKS[result.task].goal]
    if len(reached):
        return float(reached[0, column])
    return MoreThan(result.steps if column == STEPS else result.seconds)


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
    if not task.is_by_episode:
        for check in task.shown:
            label = f"{task.measure.capitalize()} after {check:,} {task.unit}"
            yield Figure(label, partial(_score_at, task.checks.index(check)), task.style, task.goal)
    elif task.goal is not None:
        label = f"Training return, last {_FINAL_EPISODES} of {task.checks[-1]:,} episodes"
        yield Figure(label, _final_return, ".2f")
        label = f"Worst {WINDOW} episodes after episode {_SETTLING_EPISODES}"
        yield Figure(label, _worst_stretch, ".2f")
    if task.goal is not None:
        scored = f"trailing-{WINDOW} mean" if task.is_by_episode else "score"
        yield Figure(f"Steps to a {scored} of {task.goal:.4g}", partial(cost_of_goal, column=STEPS))
        yield Figure("CPU seconds to that", partial(cost_of_goal, column=SECONDS), ".1f")
    yield Figure("CPU seconds in all", lambda run: run.seconds, ".1f")


def _score_at(index: int, result: Result) -> float | None:
    """The last row of a capped run may be short of its check."""
    return result.curve[index][SCORE] if index < len(result.curve) - result.capped else None


def _final_return(result: Result) -> float | None:
    if result.cut_short or result.capped:
        return None
    return float(np.mean([row[SCORE] for row in result.curve[-_FINAL_EPISODES:]]))


def _worst_stretch(result: Result) -> float | None:
    if result.cut_short or result.capped:
        return None
    return float(learning_curve(result)[_SETTLING_EPISODES:, SCORE].min())


def _size_row(task: Task, runs: Sequence[Sequence[Result]]) -> list[str]:
    """With nothing to learn, count the runs that learned nothing; otherwise give sizes."""
    if task.is_by_episode and task.goal is None:
        counts = [f"{sum(run.size == 0 for run in each)} of {len(each)}" for each in runs]
        cells = [count if each else "" for count, each in zip(counts, runs, strict=True)]
        return ["Runs that end with no feature", *cells]
    figure = Figure("Size at the end", lambda run: run.size)
    cells = [_summary(figure, each) for each in runs]
    return [figure.label, *(_with_unit(*pair) for pair in zip(cells, runs, strict=True))]


def _with_unit(cell: str, runs: Sequence[Result]) -> str:
    return cell and cell.replace(" (", f" {runs[0].size_unit} (")


def _summary(figure: Figure, runs: Sequence[Result]) -> str:
    values = [value for value in map(figure.measure, runs) if value is not None]
    if not values:
        return ""
    # A figure is known only if it stays the same however long the unfinished runs would take.
    endless = [math.inf if isinstance(value, MoreThan) else value for value in values]
    middle, low, high = (
        ("" if pick(values) == pick(endless) else "more than ") + format(pick(values), figure.style)
        for pick in (median, min, max)
    )
    spread = "" if low == high else f"{low} to {high}; "
    count = str(len(values))
    if figure.goal is not None:
        count = f"{sum(value >= figure.goal for value in values)} of {count} at the goal"
    return f"{middle} ({spread}{count})"
