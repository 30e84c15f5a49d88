"""The tables that compare arms with the first of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import mean, median
from string import ascii_uppercase

import numpy as np

from benchmarks.suite.arms import Arm
from benchmarks.suite.intervals import Difference, mean_difference
from benchmarks.suite.results import Key, Result
from benchmarks.tasks import GROUPS
from fcqldb.terminal import Rows, table_text

SHORT_POLICY = 15
"""The most conditions and terms that a person takes in at one reading."""
SETBACK = 0.1
"""A task is named if its whole interval lies more than this far below the first arm."""


@dataclass(frozen=True)
class Comparison:
    """Arms on the same tasks and seeds. `results` has every one of those runs, and maybe more."""

    results: Mapping[Key, Result]
    arms: Sequence[Arm]
    tasks: Sequence[str]
    seeds: Sequence[int]

    def runs(self, arm: Arm, tasks: Sequence[str]) -> list[Result]:
        """An arm's runs, by task and then by seed."""
        return [self.results[arm.key, task, seed] for task in tasks for seed in self.seeds]

    def scores(self, arm: Arm, tasks: Sequence[str]) -> np.ndarray:
        """Each run's score cut to the range from 0 to 1, with a row for each task."""
        scores = [run.score for run in self.runs(arm, tasks)]
        return np.clip(scores, 0, 1).reshape(len(tasks), len(self.seeds))

    def difference(self, arm: Arm, tasks: Sequence[str]) -> Difference:
        """How much more than the first arm an arm scores."""
        return mean_difference(self.scores(arm, tasks) - self.scores(self.arms[0], tasks))

    def setbacks(self, arm: Arm) -> list[str]:
        """The tasks on which an arm is surely much worse than the first."""
        highs = {task: self.difference(arm, [task]).high for task in self.tasks}
        return [task for task, high in highs.items() if high is not None and high < -SETBACK]

    def cpu_ratio(self, arm: Arm) -> float | None:
        """An arm's CPU time over the first arm's, on the runs that both finished."""
        pairs = zip(self.runs(arm, self.tasks), self.runs(self.arms[0], self.tasks), strict=True)
        finished = [(run, first) for run, first in pairs if not run.error and not first.error]
        if not finished:
            return None
        return sum(run.seconds for run, _ in finished) / sum(first.seconds for _, first in finished)

    def short_share(self, arm: Arm) -> float:
        """The share of an arm's runs that published a short policy."""
        sizes = [run.size for run in self.runs(arm, self.tasks)]
        return mean(size is not None and size <= SHORT_POLICY for size in sizes)

    def text(self) -> str:
        """The scores, each arm's totals, its setbacks, and the runs that crashed."""
        parts = [table_text(self._score_table()), table_text(self._arm_table())]
        for letter, arm in self._lettered()[1:]:
            named = ", ".join(self.setbacks(arm)) or "none"
            parts.append(f"Tasks where {letter}'s interval is more than {SETBACK} below A: {named}")
        crashes = [
            (letter, run.task, run.seed, run.error)
            for letter, arm in self._lettered()
            for run in self.runs(arm, self.tasks)
            if run.error
        ]
        if crashes:
            table = table_text(Rows(["arm", "task", "seed", "error"], crashes))
            parts.append(f"These runs crashed, and score 0:\n{table}")
        return "\n\n".join(parts)

    def _lettered(self) -> list[tuple[str, Arm]]:
        return list(zip(ascii_uppercase, self.arms, strict=False))

    def _score_table(self) -> Rows:
        """A row for each task, then for each group and for all the tasks."""
        selections = {task: [task] for task in self.tasks}
        for group, members in GROUPS.items():
            if chosen := [task for task in self.tasks if task in members]:
                selections[f"{group} ({len(chosen)})"] = chosen
        selections[f"all ({len(self.tasks)})"] = list(self.tasks)
        rows = [{"task": name} | self._cells(tasks) for name, tasks in selections.items()]
        return Rows(list(rows[0]), [list(row.values()) for row in rows])

    def _cells(self, tasks: Sequence[str]) -> dict[str, str]:
        cells = {}
        for letter, arm in self._lettered():
            finished = [run for run in self.runs(arm, tasks) if not run.error]
            cells[f"{letter} score"] = f"{self.scores(arm, tasks).mean():.3f}"
            cells[f"{letter} CPU s"] = (
                f"{mean(run.seconds for run in finished):5.1f}" if finished else ""
            )
            cells[f"{letter} size"] = _median_size(finished) if finished else ""
            if letter != "A":
                cells[f"{letter} - A (95% interval)"] = _interval_text(self.difference(arm, tasks))
        return cells

    def _arm_table(self) -> Rows:
        columns = ["arm", "version", "hash", "total CPU s", "CPU / A", f"size <= {SHORT_POLICY}"]
        rows = []
        for letter, arm in self._lettered():
            seconds = sum(run.seconds for run in self.runs(arm, self.tasks) if not run.error)
            ratio = self.cpu_ratio(arm)
            figures = round(seconds, 1), ratio and round(ratio, 2), f"{self.short_share(arm):.0%}"
            rows.append((letter, arm.name, arm.code, *figures))
        return Rows(columns, rows)


def _median_size(runs: Sequence[Result]) -> str:
    """A published model counts as larger than any policy."""
    size = median(math.inf if run.size is None else run.size for run in runs)
    return "model" if size == math.inf else f"{size:g}"


def _interval_text(difference: Difference) -> str:
    if difference.low is None:
        return f"{difference.mean:+.3f}"
    return f"{difference.mean:+.3f} ({difference.low:+.3f} to {difference.high:+.3f})"
