"""What the regression is fitted to: for each pair, the mean return of its steps."""

import numpy as np

from fcqldb.model.batch import Batch
from fcqldb.model.drafting import estimates
from fcqldb.model.iteration import Backup
from fcqldb.model.rewards import levels, tamed
from fcqldb.rules.columns import Floats, Integers
from fcqldb.rules.drafts import Draft
from fcqldb.rules.policy import Policy


class Targets:
    """The returns by the last model's hopeful values, with how far they can be trusted.

    Values are in `unit`s of reward, so that single precision holds any scale.
    """

    def __init__(self, batch: Batch, last: Draft | None, bounds: Policy, discount: float) -> None:
        figures, entries = (last.figures, last.entries) if last else ({}, ())
        rules = list(dict.fromkeys(each.rule for entry in entries for each in entry.members))
        rewards = tamed(batch, rules)
        self.unit = unit = float(np.abs(rewards).max()) or 1.0
        if last is None:
            usual = rewards.mean() / (1 - discount * batch.goes_on.mean() + 1 / len(rewards))
            fitted = values = hopes = np.full((len(batch.allowed), batch.size), usual)
        else:
            fitted, hopes = estimates(last, bounds, batch, hopeful=batch.is_sequence)
            values = estimates(last, bounds, batch)[1] if batch.is_sequence else hopes
        self.start: Floats = np.array([values, hopes]) / unit
        """The values and the hopeful values that value iteration starts from."""
        rewards = (rewards - levels(batch, rewards, values if last else None)) / unit
        doubt, untried = (figures.get(name, 0.0) / unit for name in ("doubt", "untried doubt"))
        self.backup = Backup(batch, rewards, discount, doubt, untried)
        (returns,) = self.backup.returns(self.start[1:])
        centre = np.average(returns, weights=batch.weights)
        # Where nothing has differed yet, there may be anything to find.
        is_flat = not np.ptp(rewards) and (batch.goes_on.all() or not rewards[0])
        least = 1.0 if is_flat else 1e-24
        self.variance = float(np.average((returns - centre) ** 2, weights=batch.weights)) + least
        self.unexplained = min(figures.get("variance", np.inf) / unit**2 / self.variance, 1.0)
        """The share of that variance which the last model left."""
        self.noise = batch.noise(returns)
        noise_share = 1.0
        if self.noise is not None:
            left = self.variance * max(self.unexplained, 1e-5)
            noise_share = min(self.noise.variance / left, 1.0)
        self.weights: Floats = 1 / (1 - noise_share + noise_share / batch.trials)
        """More steps of a pair average its noise away, but not its misfit."""
        means, spread = batch.means(returns), self.variance**0.5
        self.standardised: Floats = (means - centre) / spread
        self._scatter = batch.means((returns - means[batch.pairs]) ** 2) / self.variance
        residuals = (means - fitted.take(batch.cells) / unit) / spread
        self.residuals: Floats = residuals - np.average(residuals, weights=self.weights)
        """What the last model's terms leave of the standardised targets."""

    def unevenness(
        self,
        pairs: Integers,
        influences: Floats,
        residuals: Floats,
        leverages: Floats,
        variance: float,
    ) -> float:
        """How far the leave-one-out errors of some pairs' steps exceed the usual `variance`.

        Evidence is divided by this, so that a few lucky steps are not taken for a rule. The
        `leverages` are those of a step with a weight of 1.
        """
        weights = self.weights[pairs]
        usual_scatter = variance * (1 - 1 / weights.clip(min=1))
        squares = residuals**2 + np.maximum(self._scatter[pairs], usual_scatter)
        of_a_step = weights.clip(max=1)
        errors = of_a_step * squares / (1 - of_a_step * leverages + 1e-6) ** 2
        return max(float(influences @ errors / (variance * influences.sum() + 1e-300)), 1)

    @property
    def scale(self) -> float:
        """The reward that a standardised target of 1 stands for."""
        return float(self.unit * self.variance**0.5)
