"""The rewards that the model learns from: without freaks, and without what circumstances added."""

from collections.abc import Sequence
from math import isqrt

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from fcqldb.model.batch import Batch, totals
from fcqldb.model.regression import Regression
from fcqldb.model.table import SIGNIFICANT
from fcqldb.rules.columns import Floats, Integers, alike
from fcqldb.rules.conditions import Rule

FREAKS = 2
"""So many rewards may be flukes. A size that is reached more often counts in full."""


def tamed(batch: Batch, rules: Sequence[Rule]) -> Floats:
    """The rewards without their freaks.

    Among single decisions a heavy tail would drown every rule. It is cut off, and what it earned is
    spread over its action's steps, so that each action keeps its mean. Only where the tail clearly
    goes with the model's `rules` does it stay where it is.
    """
    rewards = _clipped(batch.rewards, FREAKS)
    body = _clipped(rewards, FREAKS + isqrt(len(rewards)))
    if batch.is_sequence or (body == rewards).all():
        return rewards
    kinds = alike(batch.columns.matrix(rules))[batch.states] * len(batch.allowed) + batch.actions
    tail = rewards - body
    excess = batch.weights * (tail - _means(batch, tail, batch.actions))
    is_clear = totals(kinds, excess) ** 2 > SIGNIFICANT**2 * totals(kinds, excess**2)
    is_clear &= totals(kinds, tail != 0) > FREAKS
    cells = np.where(is_clear[kinds], len(batch.allowed) + kinds, batch.actions)
    return np.asarray(body + _means(batch, tail, cells))


def _clipped(rewards: Floats, ignored: int) -> Floats:
    """None is more than twice as far from the median as any but the furthest few."""
    middle = np.median(rewards)
    reach = 2 * np.sort(np.abs(rewards - middle))[max(len(rewards) - 1 - ignored, 0)]
    return rewards.clip(middle - reach, middle + reach) if reach else rewards


def _means(batch: Batch, values: Floats, cells: Integers) -> Floats:
    """For each step, the weighted mean of the values in its cell."""
    return totals(cells, batch.weights * values)[cells] / totals(cells, batch.weights)[cells]


def levels(batch: Batch, rewards: Floats, estimates: Floats | None) -> Floats:
    """What each step's circumstances added to its reward, whatever the action.

    A step is compared only with others that the model rates alike. In a sequence those are the
    steps of one state and action. Single decisions are compared by what the last model's
    `estimates`, as actions by states, leave of their rewards.
    """
    columns, groups = batch.circumstances, batch.circumstance_groups
    if batch.is_sequence:
        found = explained(batch, rewards - batch.levels, columns, groups, batch.pairs)
        # What a state usually earns is its value, and must stay.
        return np.asarray(batch.levels + found - _means(batch, found, batch.states))
    if estimates is not None:
        rewards = rewards - estimates[batch.actions, batch.states]
    if estimates is not None and batch.levels.any():  # A log's outcome model may know more.
        shares = totals(batch.actions, batch.weights, len(estimates)) / batch.weights.sum()
        usual = (shares @ estimates)[batch.states]
        beyond = (batch.levels - usual + usual.mean()) * (batch.levels != 0)
        columns = csr_array(hstack([columns, (beyond / (beyond.std() or 1))[:, None]]))
        groups = [*groups, "outcome model"]
    found = explained(batch, rewards, columns, groups, batch.actions)
    return np.asarray(found - np.average(found, weights=batch.weights))


def explained(
    batch: Batch, values: Floats, columns: csr_array, groups: list[str], cells: Integers
) -> Floats:
    """The part of some values that the columns explain within cells: a fixed-effects regression."""
    values = values - _means(batch, values, cells)
    rows, spread = len(values) - len(np.unique(cells)), float(values.std())
    if not groups or rows < 10 or spread <= 1e-12 * np.abs(batch.rewards).max():
        return np.zeros(len(values))
    weighted = diags_array(batch.weights) @ columns
    by_cell = csr_array((np.ones(len(values)), (cells, np.arange(len(values))))) @ weighted
    sizes = totals(cells, batch.weights) + 1e-300
    gram = (columns.T @ weighted - by_cell.T @ diags_array(1 / sizes) @ by_cell).toarray()
    gram = np.pad(gram, (1, 0))  # For the constant, which the cells have made needless.
    gram[0, 0] = 1.0
    values = values / spread
    sums = np.append(0.0, weighted.T @ values)
    squares = float(batch.weights @ values**2)
    regression = Regression(gram, sums, squares, rows, ["constant", *groups])
    regression.settle(10)
    return np.asarray(columns @ regression.solution[1:] * spread)
