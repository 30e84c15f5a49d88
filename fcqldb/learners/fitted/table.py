"""Q-table corrections: how far a pair's own mean target is trusted over the features' sum."""

import numpy as np

from fcqldb.learners.fitted.sample import Floats, Sample

_LEAST_REPEATS = 10
_MOST_SAY = 20
"""No pair counts for more than this many repeats in the estimate of the misfit."""
_FEATURES_WORTH = 10
"""While exploring a small world, the features' sum counts for at most this many steps."""
_NEAR_CERTAIN = 0.99


class Trust:
    """An empirical Bayes estimate. Repeated pairs tell the noise of a step from the misfit."""

    def __init__(
        self,
        sample: Sample,
        row_targets: Floats,
        targets: Floats,
        residuals: Floats,
        exploring: bool,
    ) -> None:
        self._sample = sample
        steps = sample.pair_steps
        self.noise = 0.0
        """The variance of a step's target about its pair's mean."""
        self.misfit = 0.0
        """The variance of a pair's true value about the features' sum."""
        self.trust = np.zeros(len(steps))
        """The share of each pair's residual that its correction takes up."""
        if (steps - 1).sum() < _LEAST_REPEATS:
            return
        repeats = float(sample.weights @ (1 - 1 / steps))
        self.noise = sample.scatter(row_targets, targets) / repeats
        say = np.minimum(steps - 1, _MOST_SAY)
        say /= say.sum()
        chance = self.noise / steps
        misfit = float(say @ (residuals**2 - chance))
        is_significant = misfit > 3 * self.noise * np.sqrt(2 * say**2 @ steps**-2)
        prior = self.misfit = misfit if is_significant else 0.0
        if exploring and sample.is_small_world:
            prior = max(prior, self.noise / _FEATURES_WORTH)
        trust = prior / np.maximum(prior + chance, 1e-300)
        # In a large world, repeats come mostly from loops inside one episode, and say little.
        least = 0.0 if sample.is_small_world else _NEAR_CERTAIN
        self.trust = np.where(sample.familiar[sample.pair_states] & (trust >= least), trust, 0.0)

    def corrections(self, residuals: Floats) -> Floats:
        """Actions by states."""
        sample = self._sample
        corrections = np.zeros((sample.actions, len(sample.states)))
        corrections.ravel()[sample.pair_keys] = self.trust * residuals
        return corrections
