"""How unsure the model is of its values. This is all that makes it explore."""

import numpy as np

from fcqldb.model.basis import Basis, Singles
from fcqldb.model.batch import Batch
from fcqldb.model.regression import OPEN_PRIOR, Regression
from fcqldb.model.table import Table
from fcqldb.rules.columns import Floats, Integers

DRAWS = 8
"""So many draws from the posterior show its spread."""
INTERVAL_DRAWS = 64
"""So many give a standard error to within a tenth."""
SEQUENCE_ERRORS = 2.0
"""In a sequence errors are about so many times larger, as later values are taken for exact."""
BONUS = 1.0
"""A hopeful value is higher by so many standard errors."""
SINGLE_BONUS = 0.8
"""The same for single decisions, where no later step gains from what is found."""
LEAST_VARIANCE = 0.01
"""As a share of the targets'. A fit that is exact so far may still be wrong elsewhere."""
LEAST_UNTRUSTED = 0.02
"""Even a state that the Q table knows well keeps this share of the regression's doubt."""
_SAMPLED_STATES = 3000


class Doubt:
    """Standard errors, in the units of the values."""

    def __init__(
        self,
        batch: Batch,
        basis: Basis,
        regression: Regression,
        table: Table,
        spread: float,
        random: np.random.Generator,
    ) -> None:
        """`spread` is the standard deviation of the targets."""
        self._batch, self._basis, self._regression, self._table = batch, basis, regression, table
        self._spread, self._random = spread, random
        states = np.arange(0, batch.size, 1 + batch.size // _SAMPLED_STATES)
        draws = self._draws(regression.posterior, regression.variance, states)
        of_terms = float(np.sqrt(2 * draws.var(axis=1).mean()))
        self.untried = float(np.sqrt(of_terms**2 + table.action_misfit))
        """Of the gap between two actions in a state that the Q table knows nothing of."""
        untrusted = np.maximum(1 - table.trust, LEAST_UNTRUSTED)
        variances = (of_terms * untrusted) ** 2 + 2 * table.variances
        self.usual = float(np.sqrt(np.average(variances, weights=batch.pair_weights)))
        """Of the gap between two actions in the batch's steps."""
        self._untrusted = 1 - batch.by_cell(table.trust)

    def _draws(self, root: Floats, variance: float, states: Integers | None = None) -> Singles:
        """Errors that the values might have: draws by actions by states."""
        normal = self._random.normal(size=(DRAWS, len(root)))
        return self._basis.values(normal @ root * variance**0.5 * self._spread, states)

    def possible_errors(self, states: Integers) -> Floats:
        """Draws from the posterior, by actions by some states. They show the error of any sum."""
        regression, random = self._regression, np.random.default_rng(0)
        normal = random.normal(size=(INTERVAL_DRAWS, len(regression.posterior)))
        weights = normal @ regression.posterior * regression.variance**0.5 * self._spread
        untrusted = self._untrusted[:, states]
        errors = self._basis.values(weights, states) * untrusted
        if misfit := self._table.action_misfit:
            errors += random.normal(size=errors.shape) * np.sqrt(misfit * untrusted)
        return np.asarray(errors * (SEQUENCE_ERRORS if self._batch.is_sequence else 1))

    @property
    def _open_root(self) -> Floats:
        """A group that has shrunk away on what was tried may still matter for what was not."""
        return self._regression.root(self._regression.ridges(OPEN_PRIOR))

    def errors(self) -> Floats:
        """Of each action's value in each state."""
        of_terms = self.untried * np.maximum(self._untrusted, LEAST_UNTRUSTED)
        return np.asarray(np.sqrt(of_terms**2 / 2 + self._batch.by_cell(self._table.variances)))

    def bonus(self) -> Floats:
        """In a sequence: what each action in each state gets, beside the hope that it leads to."""
        batch, variance = self._batch, max(self._regression.variance, LEAST_VARIANCE)
        of_terms = (self._draws(self._open_root, variance) ** 2).mean(axis=0) * self._untrusted**2
        of_table = self._table.action_misfit * self._untrusted * (batch.recurs | batch.is_tabular)
        return np.asarray(BONUS * np.sqrt(of_terms + of_table))

    def bonus_weights(self) -> Floats:
        """For single decisions: weights on the terms that add up to about each action's bonus."""
        batch, random = self._batch, self._random
        states = batch.states[random.integers(len(batch.states), size=_SAMPLED_STATES)]
        actions = np.sort(random.integers(len(batch.allowed), size=len(states)))
        root, variance = self._open_root, self._regression.variance
        draws = np.vstack([self._draws(root, variance, states) for _ in range(2)])
        errors = np.sqrt(((draws - draws.mean(axis=1, keepdims=True)) ** 2).mean(axis=0))
        errors = errors[actions, np.arange(len(states))]
        design = self._basis.design(states, actions)
        gram = design @ design.T + 3 * np.eye(len(design))
        return np.asarray(SINGLE_BONUS * np.linalg.solve(gram, design @ (errors - errors.mean())))
