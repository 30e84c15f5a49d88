"""The Q table: how far a recurring state's own steps are trusted over the regression.

Repeated steps tell noise from misfit. The misfit of a state is what its actions share, and that of
an action is the rest. Each gets its best linear unbiased prediction.
"""

import numpy as np

from fcqldb.model.batch import Batch, Noise, totals
from fcqldb.model.iteration import Values
from fcqldb.rules.columns import Floats

SIGNIFICANT = 3.0
"""In standard deviations of chance. Below this, no action is taken to differ from the fit."""


class Table:
    """Variances are in the units of the residuals."""

    def __init__(
        self, batch: Batch, residuals: Floats, variance: float, found: Noise | None
    ) -> None:
        """`variance` is that of one step about the regression, and `found` that about its pair."""
        self._batch, states = batch, batch.pair_states
        noise, kurtosis = found or Noise(variance, 3.0)
        noise = min(noise, variance)
        errors = max(noise, 1e-9 * variance) / batch.trials
        weights = batch.is_repeated / (variance - noise + errors)
        misfit = float(weights @ (residuals**2 - errors) / (weights.sum() + 1e-300))
        misfit = float(np.clip(misfit, 0, variance - noise))
        by_state = totals(states, weights)[states] + 1e-300
        deviations = residuals - totals(states, weights * residuals)[states] / by_state
        freedoms = weights * (1 - weights / by_state)
        excess = weights @ deviations**2 - freedoms @ errors
        by_chance = (freedoms * errors) ** 2 @ (2 + max(kurtosis - 3, 0) / batch.trials)
        surprise = float(excess / (np.sqrt(by_chance) + 1e-300))
        is_significant = surprise > SIGNIFICANT and freedoms.any()
        self.evidence = min(surprise, 1e6) if is_significant else -np.inf
        """That the actions of one state differ beyond the fit."""
        self.action_misfit = float(excess / freedoms.sum()) if is_significant else 0.0
        state_misfit = max(misfit - self.action_misfit, 0.0)
        self._precisions = batch.recurs[states] / (self.action_misfit + errors)
        state_precisions = totals(states, self._precisions, batch.size)
        self._state_variances = state_misfit / (1 + state_misfit * state_precisions)
        self.trust: Floats = self.action_misfit * self._precisions
        """The share of each pair's own residual that the table takes."""
        self.variances: Floats = self.trust * errors
        self.is_empty = not (self.action_misfit or state_misfit)

    def added(self, values: Values, residuals: Floats) -> Values:
        """Add, in place, the table's entries for each row of residuals to each array of values."""
        batch, states = self._batch, self._batch.pair_states
        for each, left in () if self.is_empty else zip(values, residuals, strict=True):
            levels = self._state_variances * totals(states, self._precisions * left, batch.size)
            each += levels
            each.reshape(-1)[batch.cells] += self.trust * (left - levels[states])
        return values
