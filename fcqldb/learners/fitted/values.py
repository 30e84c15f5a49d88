"""Fitted Q-iteration: the values of given terms, and Q-table corrections where steps abound."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fcqldb.learners.fitted.design import RIDGE, Design, Term
from fcqldb.learners.fitted.knobs import K
from fcqldb.learners.fitted.sample import Floats, Sample


@dataclass
class Fit:
    """The outcome of an iteration. Arrays over pairs follow the sample's order."""

    design: Design
    terms: Sequence[Term]
    inverse_gram: Floats
    f_values: Floats
    row_targets: Floats
    targets: Floats
    features_sums: Floats
    corrections: Floats
    trust: Floats
    """The share of each pair's residual that its correction takes up."""
    next_values: Floats
    variance: float
    """Of a step's target about the features' sum."""
    noise: float
    """The variance of a step's target about its pair's mean."""


class Iteration:
    """Repeats target = reward + discount * best next value, and a regression on the targets."""

    def __init__(self, sample: Sample, discount: float, longest_episode: int) -> None:
        self._sample = sample
        self._discount = discount
        # No return lies outside these bounds, so a divergent regression cannot run away.
        horizon = 1 / (1 - discount) if discount < 1 else longest_episode
        repeatable = sample.rewards[sample.continues]
        self._low = horizon * repeatable.min(initial=0) + sample.rewards.min(initial=0)
        self._high = horizon * repeatable.max(initial=0) + sample.rewards.max(initial=0)
        self._sweeps = int(np.clip(K.sweepwork / len(sample.rewards), K.sweeps, 1000))
        state_steps = np.bincount(sample.pair_states, sample.pair_steps)
        self._familiar = state_steps[sample.pair_states] >= K.familiar

    def next_values(self, matches: Floats, f_values: Floats, corrections: Floats) -> Floats:
        """The best allowed value in the next state of each continuing row."""
        sample = self._sample
        if not len(sample.continues):
            return np.zeros(0)
        q_values = f_values.T @ matches
        q_values.ravel()[sample.pair_keys] += corrections
        if sample.next_blocked is None:
            best = q_values.max(axis=0)[sample.next_states]
        else:
            best = np.where(sample.next_blocked, -np.inf, q_values[:, sample.next_states]).max(0)
        return np.clip(best, self._low, self._high)

    def run(self, terms: Sequence[Term], next_values: Floats) -> Fit:
        """Iterate from the given next values until they settle, or the round's effort is spent."""
        sample = self._sample
        design = Design(sample, [term.rule for term in terms])
        located = design.locate(terms)
        gram = design.gram(located, located)
        inverse = cho_solve(cho_factor(gram + RIDGE * np.eye(len(terms))), np.eye(len(terms)))
        matches = design.by_state.astype(float)
        for sweep in range(self._sweeps):
            row_targets = sample.rewards.copy()
            row_targets[sample.continues] += self._discount * next_values
            targets = sample.pair_means(row_targets)
            coefficients = inverse @ design.sums(sample.weights * targets)[located]
            f_values = design.f_values(located, coefficients)
            features_sums = design.predict(f_values)
            residuals = targets - features_sums
            if sweep & (sweep - 1) == 0:
                trust, noise = self._trust(row_targets, targets, residuals)
            corrections = trust * residuals
            previous, next_values = next_values, self.next_values(matches, f_values, corrections)
            change = np.abs(next_values - previous).max(initial=0) * self._discount
            if change <= K.tol * (1.001 - self._discount) * np.abs(targets).max():
                break
        squares = sample.weights @ residuals**2 + sample.scatter(row_targets, targets)
        variance = squares / max(sample.weights.sum() - len(terms), 1)
        return Fit(
            design, terms, inverse, f_values, row_targets, targets, features_sums, corrections,
            trust, next_values, float(variance), noise,
        )  # fmt: skip

    def _trust(
        self, row_targets: Floats, targets: Floats, residuals: Floats
    ) -> tuple[Floats, float]:
        """How far to trust each pair's own mean over the features' sum, by empirical Bayes.

        Pairs that were tried more than once tell the noise of a step from the features' misfit.
        """
        sample, steps = self._sample, self._sample.pair_steps
        repeated = steps > 1
        repeats = float(sample.weights @ (1 - 1 / steps))
        if (steps - 1).sum() < 10:
            return np.zeros(len(steps)), 0.0
        noise = sample.scatter(row_targets, targets) / repeats
        say = np.minimum(steps[repeated], K.say)
        misfit = float(say @ (residuals[repeated] ** 2 - noise / steps[repeated]) / say.sum())
        if misfit <= 0:
            return np.zeros(len(steps)), noise
        trust = misfit / (misfit + K.shrink * noise / steps)
        return np.where(self._familiar & (trust >= K.mintrust), trust, 0.0), noise
