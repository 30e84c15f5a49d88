"""The paired difference between two arms, with its 95% confidence interval."""

from typing import NamedTuple

import numpy as np
from scipy import stats


class Difference(NamedTuple):
    """One seed gives a mean, and no interval."""

    mean: float
    low: float | None = None
    high: float | None = None


def mean_difference(differences: np.ndarray) -> Difference:
    """The mean of paired differences, which have a row for each task and a column for each seed.

    For one task this is Student's paired t interval. For several, the tasks are fixed and only the
    seeds are a sample, so the tasks' variances add, with Welch and Satterthwaite's degrees of
    freedom.
    """
    tasks, seeds = differences.shape
    mean = float(differences.mean())
    if seeds == 1:
        return Difference(mean)
    variances = differences.var(axis=1, ddof=1) / seeds
    if not variances.any():
        return Difference(mean, mean, mean)
    freedom = (seeds - 1) * variances.sum() ** 2 / (variances**2).sum()
    low, high = stats.t.interval(0.95, freedom, mean, np.sqrt(variances.sum()) / tasks)
    return Difference(mean, float(low), float(high))
