"""Policy iteration for given terms: value the next states, then regress on the targets."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.design import Design
from fcqldb.learners.fitted.fit import Fit
from fcqldb.learners.fitted.sample import Sample, softmax
from fcqldb.learners.fitted.terms import (
    ALL,
    Term,
    Tied,
)
from fcqldb.learners.fitted.waves import Waves
from fcqldb.rules.columns import Flags, Floats

_FREE = 1000.0
"""The constant's column is this large, so that the ridge leaves it alone."""


class Iteration:
    """Each `run` is a step of policy iteration from the preferences that the last one left."""

    def __init__(
        self,
        sample: Sample,
        waves: Waves,
        discount: float,
        longest: int,
        softness: float,
        preferences: Floats,
    ) -> None:
        """`longest` is the length of the longest episode, and `preferences` actions by states."""
        self._sample, self._waves, self._discount = sample, waves, discount
        self._softness, self._preferences = softness, preferences
        self._mean_rewards = sample.pair_means(sample.rewards)
        # No return lies outside these bounds, so a wild solution cannot run away.
        horizon = 1 / (1 - discount) if discount < 1 else longest
        repeatable = sample.rewards[sample.continues]
        self._low = horizon * repeatable.min(initial=0) + sample.rewards.min(initial=0)
        self._high = horizon * repeatable.max(initial=0) + sample.rewards.max(initial=0)
        pairs, states = len(sample.weights), len(sample.states)
        ones = np.ones(pairs), (sample.pair_states, np.arange(pairs))
        self._gather = csr_array(ones, (states, pairs))
        """Sums over each state's pairs."""
        onward = sample.onward.tocoo()
        ends = onward.row, sample.arrival_states[onward.col]
        change = self._gather.T - discount * csr_array((onward.data, ends), (pairs, states))
        self._change = csr_array(change.multiply(sample.weights[:, None]))
        """Pairs by states: gives each pair's V(s) - discount V(s'), times its weight."""
        self._flow = self._gather @ self._change
        self._wave_flow: Floats = self._flow @ waves.values

    def run(self, terms: Sequence[Term]) -> Fit:
        """The fit of these terms to the values of the present policy."""
        sample, waves = self._sample, self._waves
        design = Design(sample, [term.rule for term in terms])
        if not len(sample.continues):
            return Fit(design, terms, waves, sample.rewards)
        next_values = soft = self._soft_values(design, terms)
        preferences = self._preferences
        for _ in range(constants.PERSISTENCE_SWEEPS if self._is_unchanged.any() else 1):
            fit = Fit(design, terms, waves, self._targets(soft, self._repetition(preferences)))
            preferences = fit.q_values
        for _ in range(constants.TABLE_FITS):
            if fit.trust.shares.any():
                next_values = self._swept(fit, soft, next_values)
                fit = Fit(design, terms, waves, self._targets(next_values))
        self._preferences = fit.q_values - fit.smooth
        return fit

    def _targets(self, next_values: Floats, loss: Floats | float = 0.0) -> Floats:
        sample = self._sample
        targets = sample.rewards.copy()
        targets[sample.continues] += self._discount * (next_values[sample.row_arrivals] - loss)
        return targets

    def _chances(self, preferences: Floats) -> Floats:
        temperature = self._softness * self._sample.usual_gap(preferences)
        return softmax(preferences, self._sample.available, temperature)

    @cached_property
    def _wave_system(self) -> Floats:
        return self._waves.values.T @ self._wave_flow

    def _soft_values(self, design: Design, terms: Sequence[Term]) -> Floats:
        """The value of each arrival under a softmax of the policy, by least-squares TD.

        It solves V(s) + A(s, a) - (the policy's mean of A(s, .)) = reward + discount V(s').
        V is smooth in the numbers, so what the thresholds fail to fit is not passed on.
        """
        sample, waves = self._sample, self._waves.values
        located = design.locate([term for term in terms if term.action != ALL])
        tests = design.advantages(located, np.full(self._preferences.shape, 1 / sample.actions))
        chances = first = self._chances(self._preferences)
        others = self._other_columns(design, chances)
        other_flow = np.asarray(self._flow @ others, float)
        reach = np.asarray(tests @ self._change, float)
        of_states = np.block([
            [self._wave_system, waves.T @ other_flow],
            [others.T @ self._wave_flow, others.T @ other_flow],
            [reach @ waves, reach @ others],
        ])  # fmt: skip
        width = of_states.shape[1]

        def tested(by_pair: Floats) -> Floats:
            weighted = by_pair * sample.weights[:, None]
            by_state = np.asarray(self._gather @ weighted, float)
            return np.vstack([waves.T @ by_state, others.T @ by_state, tests @ weighted])

        wanted = tested(self._mean_rewards[:, None])[:, 0]
        own_weights = constants.ACTION_RIDGE * tests**2 @ sample.weights + 1e-9
        ridge = np.diag(np.append(np.full(width, constants.VALUE_RIDGE * sample.size), own_weights))
        # The second solve is for a policy halfway to the first one's. A whole step can swing.
        for _ in range(2):
            centred = design.advantages(located, chances)
            solution = np.linalg.solve(np.hstack([of_states, tested(centred.T)]) + ridge, wanted)
            preferences = design.table(located, solution[width:])
            chances = (chances + self._chances(preferences)) / 2
        values = waves @ solution[: waves.shape[1]] + others @ solution[waves.shape[1] : width]
        # An arrival's mask may allow less than its state does at other times.
        at = sample.arrival_states
        masked = first[:, at] * sample.allowed + 1e-12 * sample.allowed
        narrowing = ((masked / masked.sum(axis=0) - first[:, at]) * preferences[:, at]).sum(axis=0)
        return np.asarray(np.clip(values[at] + narrowing, self._low, self._high))

    def _other_columns(self, design: Design, chances: Floats) -> Floats:
        """States by what V has besides waves: 1, the policy's gain, some rules, and families."""
        categories = self._sample.columns.categories
        plain = [rule for rule in design.rules if isinstance(rule, tuple)]
        rules = [
            self._sample.column(r) for r in plain if any(c.sources[0] in categories for c in r)
        ]
        tied = {each.rule: each for each in design.rules if isinstance(each, Tied)}
        rules += [each.matches(self._sample).max(axis=0) for each in tied.values()]
        gain = (chances * self._preferences).sum(axis=0) - self._preferences.mean(axis=0)
        scale = gain.std() + 1e-6 * np.abs(self._preferences).max()
        return np.column_stack([np.full(len(gain), _FREE), gain / (scale or 1.0), *rules])

    @cached_property
    def _is_unchanged(self) -> Flags:
        """The continuing rows after which the observation is the same, and so is the choice."""
        sample = self._sample
        pairs = sample.row_pairs[sample.continues]
        here, there = sample.pair_states[pairs], sample.arrival_states[sample.row_arrivals]
        same: Flags = sample.allowed[sample.pair_actions[pairs], sample.row_arrivals]
        for index in range(sample.policy.observed):
            column = np.nan_to_num(sample.columns.array(index), nan=np.inf, posinf=np.inf)
            same &= column[here] == column[there]
        return same

    def _repetition(self, preferences: Floats) -> Floats:
        """What each continuing row loses because its action will be taken again.

        This is the consistent Bellman operator. The best action stays the best, and the gap to one
        that only wastes a step grows beyond the errors of the rules.
        """
        sample = self._sample
        there = sample.arrival_states[sample.row_arrivals]
        taken = sample.pair_actions[sample.row_pairs[sample.continues]]
        best = preferences.max(axis=0, where=sample.available, initial=-np.inf)
        gaps: Floats = np.maximum(best[there] - preferences[taken, there], 0)
        return constants.PERSISTENCE * self._is_unchanged * gaps

    def _swept(self, fit: Fit, soft: Floats, next_values: Floats) -> Floats:
        """Value iteration over the pairs that the Q table trusts, with the fit for all others."""
        sample, shares = self._sample, fit.trust.shares
        pairs = np.flatnonzero(shares)
        reliance = np.zeros(len(sample.states))
        np.maximum.at(reliance, sample.pair_states[pairs], shares[pairs])
        known, arrivals = np.flatnonzero(reliance), np.flatnonzero(reliance[sample.arrival_states])
        places = np.searchsorted(known, sample.arrival_states[arrivals])
        reliance = reliance[known][places]
        cells = sample.pair_actions[pairs], np.searchsorted(known, sample.pair_states[pairs])
        q_values, onward = fit.q_values[:, known], sample.onward[pairs]
        fixed = q_values[cells] + shares[pairs] * (self._mean_rewards[pairs] - q_values[cells])
        carried = self._discount * shares[pairs]
        barred = np.where(sample.allowed[:, arrivals], 0.0, -np.inf)
        rest, next_values = (1 - reliance) * soft[arrivals], next_values.copy()
        tolerance = 1e-3 * (1.001 - self._discount) * np.abs(fit.q_values).max()
        for _ in range(int(np.clip(constants.SWEPT_PAIRS / len(pairs), 20, 1000))):
            q_values[cells] = fixed + carried * (onward @ next_values)
            best = (q_values[:, places] + barred).max(axis=0)
            newer = np.clip(rest + reliance * best, self._low, self._high)
            change = np.abs(newer - next_values[arrivals]).max(initial=0)
            next_values[arrivals] = newer
            if change <= tolerance:
                break
        return next_values
