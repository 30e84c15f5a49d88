"""Fitted Q-iteration: the values of given terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcqldb.learners.fitted.design import Design, Term, inverse_of
from fcqldb.learners.fitted.sample import Floats, Sample, totals
from fcqldb.learners.fitted.table import Trust
from fcqldb.rules.conditions import THRESHOLDS

_SWEPT_ROWS = 200_000
"""One iteration's effort, which is spread over at least 20 sweeps and at most 1,000."""
_TOLERANCE = 1e-3
_SLIP = 0.7
_TRACE = 0.85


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
    table: Trust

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
        squares = sample.weights @ self.residuals**2 + sample.scatter(
            self.row_targets, self.targets
        )
        freedom = max(sample.weights.sum() - len(self.terms), 1)
        return max(float(squares / freedom), self.least_variance)


class Iteration:
    """Repeats target = reward + discount * next value, and a regression on the targets."""

    def __init__(self, sample: Sample, discount: float, longest: int, exploring: bool) -> None:
        """`longest` is the length of the longest episode."""
        self._sample = sample
        self._discount = discount
        self._exploring = exploring
        self.q_values = _published_values(sample)
        """Actions by states."""
        # No return lies outside these bounds, so a divergent regression cannot run away.
        horizon = 1 / (1 - discount) if discount < 1 else longest
        repeatable = sample.rewards[sample.continues]
        self._low = horizon * repeatable.min(initial=0) + sample.rewards.min(initial=0)
        self._high = horizon * repeatable.max(initial=0) + sample.rewards.max(initial=0)
        self._sweeps = int(np.clip(_SWEPT_ROWS / len(sample.rewards), 20, 1000))

    def run(self, terms: Sequence[Term]) -> Fit:
        """Iterate from the last Q values until they settle, or the effort is spent."""
        sample = self._sample
        design = Design(sample, [term.rule for term in terms])
        located = design.locate(terms)
        inverse = inverse_of(design.gram(located, located, sample.weights))
        matches = design.by_state.astype(float)
        slip = _SLIP * _share_of_sensors(design) if self._is_survival else 0.0
        next_values = self._next_values(self.q_values, slip)
        for sweep in range(self._sweeps):
            row_targets = sample.rewards.copy()
            row_targets[sample.continues] += self._discount * next_values
            targets = sample.pair_means(row_targets)
            f_values = design.f_values(
                located, inverse @ design.sums(sample.weights * targets)[located]
            )
            q_values = f_values.T @ matches
            residuals = targets - q_values.ravel()[sample.pair_keys]
            if sweep & (sweep - 1) == 0:
                table = Trust(sample, row_targets, targets, residuals, self._exploring)
            corrections = table.corrections(residuals)
            q_values += corrections
            # With a slip, part of what really followed a step also shows through the thresholds.
            traced = q_values.copy() if slip else q_values
            if slip:
                traced.ravel()[sample.pair_keys] += _TRACE * slip * (1 - table.trust) * residuals
            previous, next_values = next_values, self._next_values(traced, slip)
            change = np.abs(next_values - previous).max(initial=0) * self._discount
            if change <= _TOLERANCE * (1.001 - self._discount) * np.abs(targets).max():
                break
        self.q_values = q_values
        return Fit(design, terms, f_values, corrections, row_targets, targets, residuals, table)

    @cached_property
    def _is_survival(self) -> bool:
        """Whether termination is a misfortune, and the actions are alike in what they pay at once.

        Only then is a slip harmless. Where one action gives up or pays a fee, it would mislead.
        """
        sample = self._sample
        ends = np.ones(len(sample.rewards), bool)
        ends[sample.continues] = False
        if ends.all() or not ends.any():
            return False
        weights, actions = sample.row_weights, sample.pair_actions[sample.row_pairs]
        is_chosen = (totals(actions, weights * ends) > totals(actions, weights) / 2).any()
        last = np.average(sample.rewards[ends], weights=weights[ends])
        weights, rewards, actions = weights[~ends], sample.rewards[~ends], actions[~ends]
        usual = np.average(rewards, weights=weights)
        by_action = totals(actions, weights * (rewards - usual)) ** 2
        between = (by_action / np.maximum(totals(actions, weights), 1e-300)).sum()
        are_alike = between <= 0.1 * weights @ (rewards - usual) ** 2 or np.ptp(rewards) == 0
        return bool((1 - self._discount) * last < usual and are_alike and not is_chosen)

    def _next_values(self, q_values: Floats, slip: float) -> Floats:
        """For each continuing row: the best allowed value, moved by `slip` toward their mean."""
        q_values = q_values.take(self._sample.next_states, axis=1)
        allowed = self._sample.next_allowed
        best = q_values.max(axis=0, where=allowed, initial=-np.inf)
        if slip:
            best += slip * (q_values.mean(axis=0, where=allowed) - best)
        if not self._sample.is_small_world:
            # An action that changes nothing is valued as if repeated (the consistent Bellman
            # operator). The best action stays the best, and the gap to it outgrows the errors.
            rows, actions = self._sample.standstills
            best[rows] = q_values[actions, rows]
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
