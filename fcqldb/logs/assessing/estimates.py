"""Estimate a policy's value from episodes that another policy played.

The estimator is doubly robust: the outcome that the model expected, corrected by the surprises of
the steps at which the log did as the policy would, each divided by its propensity.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fcqldb.logs.assessing.decisions import Decisions
from fcqldb.store.writer import TERMINATED
from fcqldb.tables.table import Array

_LARGEST_WEIGHT = 1e30
_FEW_STEPS = 5
"""An action's mean surprise is shrunk as if by so many more steps without any."""


class Interval(NamedTuple):
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.4g} (95% interval {self.low:.4g} to {self.high:.4g})"


class Worth(NamedTuple):
    """What one policy would have earned."""

    returns: Array
    """An estimate for each episode, of which only the mean has a meaning."""
    size: float
    """The effective number of episodes."""
    units: float
    """The effective number of units."""
    unseen: float
    """What one more episode with the most extreme reward would add."""
    unsupported: float
    """The share of its decisions for which the log has no example."""


class Trial:
    """Some whole episodes of a log, on which policies are tried."""

    def __init__(self, log: Decisions, chosen: Array, discount: float, picks: int = 1) -> None:
        """If the policy was picked on these very episodes, `picks` is out of how many."""
        self._log, self._steps, self._picks = log, np.flatnonzero(chosen), picks
        steps = self._steps
        _, self._starts, self._episodes = np.unique(
            log.episodes[steps], return_index=True, return_inverse=True
        )
        self._units = pd.factorize(log.units[steps[self._starts]])[0]
        self.episodes, self.units = len(self._starts), len(np.unique(self._units))
        self._times = np.arange(len(steps)) - self._starts[self._episodes]
        self._discounts = discount**self._times
        self._surprises = log.surprises(discount)[steps]
        self._stakes = np.bincount(self._times, self._discounts) / max(self.episodes, 1)
        self._extreme = np.abs(log.rewards - log.rewards.mean()).max()
        self._bounds = -np.inf, np.inf
        """Where an episode's only reward is its last, no policy earns more than the largest."""
        if not log.rewards[log.endings != TERMINATED].any():
            self._bounds = log.rewards.min(initial=0), log.rewards.max(initial=0)

    def logging(self) -> Worth:
        """What the logged actions earned."""
        returns = np.bincount(self._episodes, self._discounts * self._log.rewards[self._steps])
        return Worth(returns, self.episodes, self.units, self._extreme / self.episodes, 0.0)

    def worth(self, chances: Array, likeliest: Array) -> Worth:
        """Of a policy with these chances of each logged action, and these likeliest actions."""
        steps, times, surprises = self._steps, self._times, self._surprises
        ratios, cells = chances[steps] / self._log.chances[steps], likeliest[steps]
        weights = _running_products(ratios, self._episodes)
        before = np.where(times == 0, 1.0, np.roll(weights, 1))
        # The outcome model knows no action, so each action's mean surprise is added to it.
        totals, squares = np.bincount(cells, weights), np.bincount(cells, weights**2) + 1e-300
        means = (
            np.bincount(cells, weights * surprises) * totals / (totals**2 + _FEW_STEPS * squares)
        )
        terms = before * means[cells] + weights * (surprises - means[cells])
        returns = self._log.expected[steps[self._starts]]
        returns = returns + np.bincount(self._episodes, self._discounts * terms)

        last_steps = np.append(self._starts[1:], len(steps)) - 1
        sizes = _effective_sizes(weights, times, last_steps)
        rarity = (self._stakes / np.maximum(sizes, 1)).sum()
        by_unit = np.bincount(self._units, weights[self._starts])
        # The ratios average 1 where the log took the policy's actions at times, and else 0.
        spread = np.linalg.norm(np.bincount(self._units[self._episodes], ratios - ratios.mean()))
        unsupported = max(1 - ratios.mean() - 2 * spread / len(steps), 0.0)
        return Worth(
            returns, self._stakes.sum() / rarity if sizes[0] else 0.0,
            by_unit.sum() ** 2 / (by_unit @ by_unit or 1), self._extreme * rarity, unsupported,
        )  # fmt: skip

    def interval(self, worth: Worth, other: Worth | None = None) -> Interval:
        """Of a policy's value, or of its gain over another's."""
        both = [worth] if other is None else [worth, other]
        returns = worth.returns - (0 if other is None else other.returns)
        if not returns.any():
            return Interval(0.0, 0.0, 0.0)
        deviations = np.bincount(self._units, returns - returns.mean()) / self.episodes
        error = np.linalg.norm(deviations) * (self.units / (self.units - 1)) ** 0.5
        # The sample's variance knows nothing of an outcome that is rare enough to have been missed.
        error = np.hypot(error, max(each.unseen for each in both))
        freedom = max(min(each.units for each in both) - 1, 1)
        margin = stdtrit(freedom, 1 - 0.025 / self._picks) * error
        # Nor can it say what an action does where the log never took it.
        reach = 2 * self._log.rewards.std() * self._stakes.sum()
        margin += reach * max(each.unsupported for each in both)
        ends = returns.mean() + margin * np.array([0, -1, 1])
        base = 0 if other is None else np.clip(other.returns.mean(), *self._bounds)
        return Interval(*map(rounded, np.clip(ends + base, *self._bounds) - base))


def rounded(number: float) -> float:
    """A statistic to 9 digits, on which machines agree."""
    return float(f"{number:.9g}")


def _running_products(ratios: Array, episodes: Array) -> Array:
    """The product of an episode's ratios up to each step."""
    frame = pd.DataFrame({"left": ratios == 0, "log": np.log(np.where(ratios, ratios, 1))})
    sums = frame.groupby(episodes).cumsum()
    return np.where(sums["left"], 0.0, np.exp(np.minimum(sums["log"], np.log(_LARGEST_WEIGHT))))


def _effective_sizes(weights: Array, times: Array, last_steps: Array) -> Array:
    """Kish's effective sample size at each time. An episode that has ended keeps its weight."""
    sums = []
    for power in (weights, weights**2):
        ended = np.bincount(times[last_steps] + 1, power[last_steps]).cumsum()[:-1]
        sums.append(np.bincount(times, power) + ended)
    return np.asarray(sums[0] ** 2 / np.maximum(sums[1], 1e-300))
