"""Estimate the greedy policy's value from held-out episodes that another policy played.

The estimator is doubly robust: the fitted value of the greedy action, corrected by the
importance-weighted errors of the steps at which the log took that action. It is unbiased when the
propensities are right, however wrong the fitted values are.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fcqldb.logs.assessing.evidence import stored_number
from fcqldb.logs.assessing.scoring import Scores
from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.tables.table import Array

_LARGEST_WEIGHT = 1e30


def estimate_row(
    log: StoredSteps, scores: Scores, estimated: Array, discount: float
) -> tuple[Any, ...] | None:
    """The row of `log_estimate` without the source, or None if under two episodes are held out.

    A value is the discounted return over a logged episode's length, from its first state.
    The `estimated` propensities stand in for those that a log does not give.
    """
    steps = np.flatnonzero(log.held_out)
    _, starts, episodes = np.unique(log.episodes[steps], return_index=True, return_inverse=True)
    if len(starts) < 2:
        return None
    times = np.arange(len(steps)) - starts[episodes]
    given = ~np.isnan(log.probabilities[steps])
    chances = np.where(given, log.probabilities[steps], estimated[steps])
    ratios = (log.actions[steps] == scores.greedy_actions[steps]) / chances
    weights = _running_products(ratios, episodes)
    weights_before = np.where(times == 0, 1.0, np.roll(weights, 1))

    rewards, discounts = log.rewards[steps], discount**times
    errors = rewards - scores.taken_values[steps]
    terms = weights_before * scores.greedy_values[steps] + weights * errors
    policy_values = np.bincount(episodes, discounts * terms)
    logging_values = np.bincount(episodes, discounts * rewards)

    sizes = _effective_sizes(weights, times, np.append(starts[1:], len(steps)) - 1)
    stakes = np.bincount(times, discounts) / len(starts)
    # The sample variance knows nothing of an outcome that is rare enough to have been missed. So
    # allow for one more episode with the most extreme reward, at the weight that it would have.
    extreme = np.abs(log.rewards - log.rewards.mean()).max()
    unseen = extreme * (stakes / np.maximum(sizes, 1)).sum()
    numbers = (
        policy_values.mean(), _margin(policy_values, unseen),
        logging_values.mean(), _margin(logging_values, extreme * stakes.max() / len(starts)),
        _margin(policy_values - logging_values, unseen),
    )  # fmt: skip
    size = stakes.sum() / (stakes / np.maximum(sizes, 1)).sum() if sizes[0] else 0.0
    source = "given" if given.all() else "partly given" if given.any() else "estimated"
    return len(starts), stored_number(size), source, *map(stored_number, numbers)


def _running_products(ratios: Array, episodes: Array) -> Array:
    """The product of an episode's ratios up to each step."""
    frame = pd.DataFrame({"left": ratios == 0, "log": np.log(np.maximum(ratios, 1))})
    sums = frame.groupby(episodes).cumsum()
    return np.where(sums["left"], 0.0, np.exp(np.minimum(sums["log"], np.log(_LARGEST_WEIGHT))))


def _effective_sizes(weights: Array, times: Array, last_steps: Array) -> Array:
    """Kish's effective sample size at each time. An episode that has ended keeps its weight."""
    sums = []
    for power in (weights, weights**2):
        ended = np.bincount(times[last_steps] + 1, power[last_steps]).cumsum()[:-1]
        sums.append(np.bincount(times, power) + ended)
    return np.asarray(sums[0] ** 2 / np.maximum(sums[1], 1))


def _margin(values: Array, unseen: float) -> float:
    error = np.hypot(values.std(ddof=1) / np.sqrt(len(values)), unseen)
    return float(stdtrit(len(values) - 1, 0.975) * error)
