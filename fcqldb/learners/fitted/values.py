"""Fitted Q-iteration: the values of given terms, and Q-table corrections where steps abound."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcqldb.learners.fitted.design import Design, Term, inverse_of
from fcqldb.learners.fitted.knobs import K
from fcqldb.learners.fitted.sample import Floats, Sample
from fcqldb.rules.conditions import THRESHOLDS


@dataclass
class Fit:
    """The outcome of an iteration. Arrays over pairs follow the sample's order."""

    design: Design
    terms: Sequence[Term]
    f_values: Floats
    """Rules by actions."""
    corrections: Floats
    """Actions by states."""
    row_targets: Floats
    targets: Floats
    residuals: Floats
    """Each pair's target less the features' sum."""
    table: "Table"

    @property
    def least_variance(self) -> float:
        """What rounding alone could produce."""
        return float(max((1e-6 * np.abs(self.targets).max()) ** 2, 1e-250))

    @cached_property
    def covariance(self) -> Floats:
        """Of the terms' coefficients, over the variance of a step, allowing for the weights."""
        design = self.design
        located = design.locate(self.terms)
        inverse = inverse_of(design.gram(located, located, design.sample.weights))
        squared = design.gram(located, located, design.sample.squared_weights)
        return inverse @ squared @ inverse

    @cached_property
    def variance(self) -> float:
        """Of a step's target about the features' sum."""
        sample = self.design.sample
        squares = sample.weights @ self.residuals**2 + sample.scatter(self.row_targets, self.targets)
        freedom = max(sample.weights.sum() - len(self.terms), 1)
        return max(float(squares / freedom), self.least_variance)


class Table:
    """How far each pair's own mean target is trusted over the features' sum, by empirical Bayes.

    Pairs that were tried more than once tell the noise of a step from the features' misfit.
    """

    def __init__(
        self, sample: Sample, row_targets: Floats, targets: Floats, residuals: Floats
    ) -> None:
        self._sample = sample
        steps = sample.pair_steps
        self.noise = self.misfit = 0.0
        self.trust = np.zeros(len(steps))
        if (steps - 1).sum() < 10:
            return
        self.noise = sample.scatter(row_targets, targets) / (sample.weights @ (1 - 1 / steps))
        say = np.minimum(steps - 1, K.say)
        self.misfit = max(say @ (residuals**2 - self.noise / steps) / say.sum(), 0.0)
        # In a small world the table can hold every value, so the features get only a little say.
        prior = max(self.misfit, self.noise / (K.maxk if sample.is_small_world else K.maxk2), 1e-300)
        trust = prior / (prior + self.noise / steps)
        least = K.mintrust if sample.is_small_world else K.mintrust2
        self.trust = np.where(sample.familiar[sample.pair_states] & (trust >= least), trust, 0.0)

    def corrections(self, residuals: Floats, hopeful: bool) -> Floats:
        """Actions by states. If `hopeful`, a small world's untried actions get a bonus."""
        sample = self._sample
        corrections = np.zeros((sample.actions, len(sample.states)))
        if hopeful and sample.is_small_world:
            corrections[sample.available & sample.familiar] = K.hope * self.misfit**0.5
        corrections.ravel()[sample.pair_keys] = self.trust * residuals
        return corrections


class Iteration:
    """Repeats target = reward + discount * next value, and a regression on the targets."""

    def __init__(self, sample: Sample, discount: float, longest: int, hopeful: bool) -> None:
        """`longest` is the length of an episode; `hopeful` says that untried actions will be tried."""
        self._sample = sample
        self._discount = discount
        self._hopeful = hopeful
        self.q_values = _published_values(sample)
        """Actions by states."""
        # No return lies outside these bounds, so a divergent regression cannot run away.
        horizon = 1 / (1 - discount) if discount < 1 else longest
        repeatable = sample.rewards[sample.continues]
        self._low = horizon * repeatable.min(initial=0) + sample.rewards.min(initial=0)
        self._high = horizon * repeatable.max(initial=0) + sample.rewards.max(initial=0)
        self._sweeps = int(np.clip(K.sweepwork / len(sample.rewards), K.sweeps, 1000))

    def run(self, terms: Sequence[Term]) -> Fit:
        """Iterate from the last Q values until they settle, or the effort is spent."""
        sample = self._sample
        design = Design(sample, [term.rule for term in terms])
        located = design.locate(terms)
        inverse = inverse_of(design.gram(located, located, sample.weights))
        matches = design.by_state.astype(float)
        slip = K.slip * _share_of_sensors(design)
        next_values = self._next_values(self.q_values, slip)
        for sweep in range(self._sweeps):
            row_targets = sample.rewards.copy()
            row_targets[sample.continues] += self._discount * next_values
            targets = sample.pair_means(row_targets)
            f_values = design.f_values(located, inverse @ design.sums(sample.weights * targets)[located])
            q_values = f_values.T @ matches
            residuals = targets - q_values.ravel()[sample.pair_keys]
            if sweep & (sweep - 1) == 0:
                table = Table(sample, row_targets, targets, residuals)
            corrections = table.corrections(residuals, self._hopeful)
            q_values += corrections
            previous, next_values = next_values, self._next_values(q_values, slip)
            change = np.abs(next_values - previous).max(initial=0) * self._discount
            if change <= K.tol * (1.001 - self._discount) * np.abs(targets).max():
                break
        self.q_values = q_values
        return Fit(design, terms, f_values, corrections, row_targets, targets, residuals, table)

    def _next_values(self, q_values: Floats, slip: float) -> Floats:
        """For each continuing row: the best allowed value, moved by `slip` toward their mean."""
        q_values = q_values.take(self._sample.next_states, axis=1)
        allowed = self._sample.next_allowed
        best = q_values.max(axis=0, where=allowed, initial=-np.inf)
        if slip:
            best += slip * (q_values.mean(axis=0, where=allowed) - best)
        if K.cons and not self._sample.is_small_world:
            stays = self._sample.stays
            best[stays] = q_values[self._sample.stay_actions, stays]
        values: Floats = np.clip(best, self._low, self._high)
        return values


def _published_values(sample: Sample) -> Floats:
    features = sample.policy.features.values()
    matches = sample.matrix([feature.rule for feature in features])
    q_values: Floats = np.array([feature.values for feature in features]).T @ matches
    for index in np.flatnonzero(sample.familiar):
        if row := sample.policy.q_row(sample.states[index]):
            q_values[:, index] += row
    return q_values


def _share_of_sensors(design: Design) -> float:
    """The share of the features' conditions that cut a continuous attribute.

    Between two cuts all states look alike, so the best action seems able to stay there for ever,
    and the danger beyond never reaches the values. Assuming that actions slip lets it through.
    """
    columns = design.sample.columns
    conditions = [condition for rule in design.rules for condition in rule]
    cuts = sum(c.op in THRESHOLDS and columns[c.attribute].is_continuous for c in conditions)
    return cuts / max(len(conditions), 1)
