"""Draw every task's learning curves on one sheet."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from benchmarks.environments import WINDOW
from benchmarks.figures import SCORE, STEPS, learning_curve
from benchmarks.goals import TASKS, Task
from benchmarks.learners import NAMES
from benchmarks.run import Result

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_PALETTE = ("#D55E00", "#E69F00", "#0072B2", "#56B4E9", "#009E73", "#555555", "#CC79A7")
_COLOURS = dict(zip(NAMES, _PALETTE, strict=True))
_COLUMNS = 3


def draw(results: Sequence[Result], path: Path) -> None:
    """Save a panel for each task, with a line for each run and the goal dotted."""
    names = [name for name in TASKS if any(result.task == name for result in results)]
    columns = min(_COLUMNS, len(names))
    rows = math.ceil(len(names) / columns)
    sheet = Figure(figsize=(4.4 * columns, 3.2 * rows), layout="constrained")
    for place, name in enumerate(names, start=1):
        runs = [result for result in results if result.task == name]
        _panel(sheet.add_subplot(rows, columns, place), TASKS[name], runs)
    sheet.savefig(path, dpi=100)


def _panel(axes: Axes, task: Task, runs: Sequence[Result]) -> None:
    for learner, colour in _COLOURS.items():
        curves = [learning_curve(run) for run in runs if run.learner == learner]
        for index, curve in enumerate(curves):
            axes.plot(
                curve[:, STEPS],
                curve[:, SCORE],
                color=colour,
                alpha=0.75,
                linewidth=1,
                marker=".",
                markevery=np.array([-1]),
                label=learner if index == 0 else None,
            )
    if task.goal is not None:
        axes.axhline(task.goal, color="black", linestyle=":", linewidth=1)
    scored = f"Training return, mean of {WINDOW}" if task.is_by_episode else task.measure
    axes.set(title=task.title, xlabel="Training steps", ylabel=scored, xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(fontsize="small", loc="lower right")
