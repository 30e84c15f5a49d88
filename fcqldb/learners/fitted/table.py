"""Q-table corrections: how far a pair's own mean target is trusted over the rules."""

import numpy as np

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.sample import Sample
from fcqldb.rules.columns import Floats


class Trust:
    """An empirical Bayes estimate. Repeated pairs tell the noise of a step from the misfit."""

    def __init__(
        self, sample: Sample, residuals: Floats, scatter: float, variance: float, least: float
    ) -> None:
        """`least` is the misfit that is assumed where the residuals prove no more."""
        steps = sample.pair_trials
        self.misfit = 0.0
        """The variance of a pair's true value about the fit."""
        self.noise = variance
        """The variance of a step's target about its pair's true value."""
        self.shares: Floats = np.zeros(len(steps))
        """The share of each pair's residual that its correction takes up."""
        if (steps - 1).sum() < constants.LEAST_REPEATS:
            return
        within = scatter / float(sample.weights @ (1 - 1 / steps))
        say = np.minimum(steps - 1, constants.MOST_SAY)
        say /= say.sum()
        misfit = float(say @ (residuals**2 - within / steps))
        misfit = max(misfit * (misfit > 3 * within * np.sqrt(2 * say**2 @ steps**-2)), least)
        if misfit > 1e-250:
            self.misfit = misfit
            # Only steps in states that recur show their noise. The others may be all noise.
            self.noise = within + (1 - sample.recurring) * max(variance - within, 0)
            shares = misfit / (misfit + self.noise / steps)
            is_worth_a_row = shares * sample.recurs.mean() > constants.LEAST_TRUST
            self.shares = shares * (is_worth_a_row & sample.recurs[sample.pair_states])
