"""The targets of fitted value iteration."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dtbtrs
from scipy.sparse import csr_array

from fcqldb.model.batch import Batch, totals
from fcqldb.rules.columns import Floats

Values = NDArray[np.floating]

TRACE = 0.9
"""Lambda. Without traces, the errors of one fit feed the next and can grow."""
SOFTNESS = (1.0, 15.0)
"""A state is valued under a softmax at so many doubts, as a maximum would pick out the errors. The
second is for states that do not recur, where the terms' misfit is an error that no doubt shows."""
UNTRIED_SOFTNESS = 0.3
"""And at this share of the doubt about untried actions, which a Q table does not lessen."""
PERSISTENCE = 0.9
"""A step that changes nothing, and earns what most do, is taken to be repeated with this chance. So
it looks as bad as it is for a greedy policy."""


class Backup:
    """Bellman's backup over a batch. It takes several arrays of actions by states at once."""

    def __init__(
        self, batch: Batch, rewards: Floats, discount: float, doubt: float, untried: float
    ) -> None:
        self._batch, self._rewards, self._discount = batch, rewards, discount
        novelty = 1 - float(batch.recurs[batch.states].mean())
        self._doubt = doubt + 1e-30
        softness = float(np.interp(novelty**0.5, (0, 1), SOFTNESS))
        is_tried = batch.by_cell(batch.repeats)[:, batch.situation_states] > 0
        if (is_tried | ~batch.allowed)[:, batch.situations].all():
            untried = 0.0
        self._temperature = softness * self._doubt + UNTRIED_SOFTNESS * untried
        self._barred = np.where(batch.allowed, 0.0, -np.inf).astype(np.float32)
        self._mean_rewards = batch.means(rewards)
        situations, going = len(batch.situation_states), np.flatnonzero(batch.goes_on)
        self._shares = batch.weights / batch.pair_weights[batch.pairs]
        ends = batch.pairs[going], batch.next_situations[going]
        shape = len(batch.cells), situations
        self._onward = csr_array((discount * self._shares[going], ends), shape)
        # Where states recur, the next state's value is surer than the rest of one episode.
        self._trace = discount * TRACE * novelty * batch.is_followed
        self._taken = batch.actions * situations + batch.situations
        stays = batch.situation_states[batch.next_situations] == batch.states
        is_usual = batch.rewards == np.median(batch.rewards)
        is_usual &= is_usual.mean() > 0.5
        self._stays = np.flatnonzero(batch.goes_on & stays & is_usual)
        self._again = (batch.actions * situations + batch.next_situations)[self._stays]
        # No return lies outside these bounds, so a wild fit cannot run away.
        horizon = min(1 / (1 - discount + 1e-12), len(rewards))
        self._low = horizon * rewards[going].min(initial=0) + rewards.min(initial=0)
        self._high = horizon * rewards[going].max(initial=0) + rewards.max(initial=0)

    def _worth(self, values: Values) -> tuple[Values, Values]:
        """Each situation's value, and how far each action falls short of the best there."""
        offered = values.take(self._batch.situation_states, axis=-1) + self._barred
        best = offered.max(axis=-2, keepdims=True)
        gaps = offered - best
        exponents = np.maximum(gaps / np.float32(self._temperature), -50)
        chances = np.exp(exponents)
        shortfall = (chances * exponents).sum(axis=-2) / chances.sum(axis=-2) * self._temperature
        return np.clip(best[..., 0, :] + shortfall, self._low, self._high), gaps

    def _repetition(self, worth: Values, gaps: Values) -> Values:
        """For each step that changed nothing, what taking its action again would lose."""
        lost = np.nan_to_num(gaps.take(self._again), neginf=0.0)
        most = worth[self._batch.next_situations[self._stays]] - self._low
        return np.asarray(self._discount * PERSISTENCE * np.maximum(lost, -most))

    def _clock_effects(self, worth: Values, values: Values) -> Floats:
        """What being an episode's last step or not adds to a return, beyond what `values` know.

        If the state does not show the time, the end comes as a surprise that would drown all else.
        """
        batch = self._batch
        after = self._discount * worth[batch.next_situations] * batch.goes_on
        errors = self._rewards + after - values[batch.actions, batch.states]
        kinds = 1 * batch.goes_on
        means = totals(kinds, batch.weights * errors) / (totals(kinds, batch.weights) + 1e-300)
        return np.asarray(means[kinds] - np.average(errors, weights=batch.weights))

    def one_step(self, values: Values) -> Floats:
        """For each pair: its mean reward, and the discounted value of where it led."""
        pairs, shares = self._batch.pairs[self._stays], self._shares[self._stays]
        found = []
        for each, worth, gaps in zip(values, *self._worth(values), strict=True):
            lost = totals(pairs, shares * self._repetition(worth, gaps), len(self._batch.cells))
            if self._batch.ends_by_clock:
                lost = lost - self._batch.means(self._clock_effects(worth, each))
            found.append(self._mean_rewards + self._onward @ worth + lost)
        return np.array(found)

    def returns(self, values: Values) -> Floats:
        """For each step: its lambda-return, which follows the episode while it is near greedy."""
        batch = self._batch
        if not batch.is_sequence:
            return np.tile(self._rewards, (len(values), 1))
        found = []
        for each, worth, gaps in zip(values, *self._worth(values), strict=True):
            after = worth[batch.next_situations] * batch.goes_on
            with np.errstate(over="ignore"):
                traces = self._trace * np.roll(np.exp(gaps.take(self._taken) / self._doubt), -1)
            # return[t] - trace[t] * return[t + 1] = reward[t] + (discount - trace[t]) * after[t]
            bands = np.stack([np.roll(-traces, 1), np.ones(len(traces))], axis=1).T
            sides = self._rewards + (self._discount - traces) * after
            sides[self._stays] += self._repetition(worth, gaps)
            if batch.ends_by_clock:
                sides -= self._clock_effects(worth, each)
            found.append(dtbtrs(bands, sides, diag="U")[0])
        return np.array(found)
