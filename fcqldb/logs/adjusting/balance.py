"""Test whether a column and the logged action go together more than the propensities allow.

Among any rows chosen by what was known before the decision, an action's steps, each counted as 1
over its propensity, add up to at most the number of those rows. A column that was recorded
afterwards breaks that.
"""

import numpy as np
from scipy.special import ndtri

from fcqldb.logs.reading.log import Circumstance
from fcqldb.tables.table import Array

_FALSE_ALARM = 1e-3
"""For a whole log, as a column that fails makes no rules."""
_MOST_VALUES = 30
_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)


class Balance:
    """A log's actions, with the chance that each is said to have had."""

    def __init__(self, actions: Array, chances: Array, units: Array, columns: int) -> None:
        self._actions, self._counted, self._columns = actions, 1 / chances, max(columns, 1)
        excess = (actions == np.bincount(actions).argmax()) * self._counted
        excess -= excess.mean()
        by_unit = np.bincount(units, excess)
        self._clustering = max(by_unit @ by_unit / (excess @ excess + 1e-9), 1.0)

    @property
    def fits(self) -> bool:
        """Whether the propensities can be right for the log as a whole."""
        return not self._exceeds(np.zeros(len(self._actions), int), 1)

    def is_broken_by(self, column: Circumstance) -> bool:
        """Whether some value of a column, or one side of a cut, has too much of an action."""
        if column.numbers is None:
            assert column.groups is not None
            ranks = np.argsort(-np.bincount(column.groups + 1), kind="stable").argsort()
            return self._exceeds(np.minimum(ranks, _MOST_VALUES)[column.groups + 1], self._columns)
        values = column.numbers[:, 0]
        known = values[~np.isnan(values)]
        cuts = np.unique(np.quantile(known, _QUANTILES, method="lower")) if len(known) else known
        sides = (np.where(np.isnan(values), 2, values > cut) for cut in cuts)
        return any(self._exceeds(side, self._columns * len(cuts)) for side in sides)

    def _exceeds(self, cells: Array, tests: int) -> bool:
        rows, count = np.bincount(cells)[:, None], self._actions.max() + 1
        sums, squares = (
            np.bincount(cells * count + self._actions, power, len(rows) * count).reshape(-1, count)
            for power in (self._counted, self._counted**2)
        )
        # The sample's variance is too small where nearly every row took the action.
        variance = np.maximum(squares - 2 * sums + rows, 0) * self._clustering
        bound = -ndtri(_FALSE_ALARM / (tests * sums.size))
        return bool((sums - 1.02 * rows > bound * np.sqrt(variance)).any())
