"""Divide the states into regions within which the log chose its actions alike.

This is a decision tree on the logged action, split while a G test finds a difference. It shows
where an action was never tried, and stands in for propensities that a log does not give.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from math import floor, log10

import numpy as np
from scipy.special import chdtri, xlogy

from fcqldb.logs.stored import StoredSteps
from fcqldb.logs.table import Array
from fcqldb.rules.conditions import Condition, Rule, conjunction

MAX_SPLITS = 100
_SIGNIFICANCE = 0.05
_SEARCHED_STEPS = 20_000
_BINS = 32


@dataclass
class Region:
    """A node of the tree. The leaves cover every possible state once."""

    rule: Rule
    parent: "Region | None"
    counts: Array
    """How many fitted steps here took each action."""
    steps: Array | None
    """For a leaf, its steps, held out or not."""


def find_regions(log: StoredSteps) -> list[Region]:
    """The tree's nodes, each after its parent. Held-out steps have no say in them."""
    every = np.arange(len(log.actions))
    regions = [Region((), None, log.action_counts(~log.held_out), every)]
    waiting, splits = deque(regions), 0
    while waiting and splits < MAX_SPLITS:
        region = waiting.popleft()
        steps = region.steps
        assert steps is not None
        conditions = _best_split(log, steps[~log.held_out[steps]])
        for condition in conditions:
            inside = steps[log.passing(condition, log.states[steps])]
            counts = log.action_counts(inside[~log.held_out[inside]])
            regions.append(Region(conjunction([*region.rule, condition]), region, counts, inside))
            waiting.append(regions[-1])
            region.steps = None
        splits += bool(conditions)
    return regions


def estimated_propensities(log: StoredSteps, regions: list[Region]) -> Array:
    """For each step, the share of the steps in its region that took its action."""
    chances = np.ones(len(log.actions))
    for region in regions:
        if region.steps is not None and len(region.steps):
            shares = log.action_counts(region.steps) / len(region.steps)
            chances[region.steps] = shares[log.actions[region.steps]]
    return chances


def _best_split(log: StoredSteps, steps: Array) -> list[Condition]:
    """The conditions of the children, or none if no split is significant."""
    if len(steps) > _SEARCHED_STEPS:
        steps = np.random.default_rng(0).choice(steps, _SEARCHED_STEPS, replace=False)
    taken, actions = np.unique(log.actions[steps], return_inverse=True)
    if len(taken) < 2:
        return []
    best, tried = (0.0, Condition(0, "=", None)), 0
    for attribute, column in enumerate(log.columns):
        values, categories = column[log.states[steps]], log.categories[attribute]
        for scores, op, operands in _candidates(values, actions, categories is None):
            tried += len(scores)
            if len(scores) and scores.max() > best[0]:
                operand = operands[scores.argmax()].item()
                if categories is not None:
                    operand = categories[operand]
                best = (
                    scores.max(),
                    Condition(attribute, op, None if operand != operand else operand),
                )
    score, condition = best
    if score <= chdtri(len(taken) - 1, _SIGNIFICANCE / max(tried, 1)):
        return []
    if condition.op == "=":
        return [condition, condition._replace(op="!=")]
    values = log.columns[condition.attribute][log.states[steps]]
    below = condition._replace(value=_sharpened(values, actions, condition.value))
    return [below, below._replace(op=">"), below._replace(op="=", value=None)]


def _candidates(values: Array, actions: Array, numeric: bool) -> Iterator[tuple[Array, str, Array]]:
    """The G statistics of one attribute's splits, with their operator and operands."""
    distinct, codes = np.unique(values, return_inverse=True)
    if not numeric or len(distinct) <= _BINS:
        yield _g_statistics(_counts(codes, actions), np.bincount(actions)), "=", distinct
    if numeric and (known := ~np.isnan(values)).any():
        missing = np.bincount(actions[~known], minlength=actions.max() + 1)
        yield _g_statistics(missing[None], np.bincount(actions)), "=", np.array([np.nan])
        cuts = _quantiles(values[known])
        yield _threshold_statistics(values[known], actions[known], cuts), "<=", cuts


def _quantiles(values: Array) -> Array:
    return np.unique(np.quantile(values, np.linspace(0, 1, _BINS + 1), method="lower"))


def _sharpened(values: Array, actions: Array, cut: float) -> float:
    """The best threshold near a quantile, as a number of few digits."""
    actions, values = actions[~np.isnan(values)], values[~np.isnan(values)]
    cuts = _quantiles(values)
    for _ in range(3):
        at = int(np.searchsorted(cuts, cut))
        low, high = cuts[max(at - 1, 0)], cuts[min(at + 1, len(cuts) - 1)]
        cuts = np.union1d(_quantiles(values[(values >= low) & (values <= high)]), [cut])
        cut = float(cuts[_threshold_statistics(values, actions, cuts).argmax()])
    above = float(values[values > cut].min())
    finest = -floor(log10(above / 2 - cut / 2 or 1e-300))
    rounded = (round(cut / 2 + above / 2, digits) for digits in range(finest - 2, finest + 2))
    if cut.is_integer() and above - cut <= 1:
        return cut
    return next((number for number in rounded if cut <= number < above), cut)


def _threshold_statistics(values: Array, actions: Array, cuts: Array) -> Array:
    below = np.cumsum(_counts(np.searchsorted(cuts, values), actions), axis=0)
    return _g_statistics(below[: len(cuts)], np.bincount(actions))


def _counts(codes: Array, actions: Array) -> Array:
    width = actions.max() + 1
    cells = np.bincount(codes * width + actions, minlength=(codes.max() + 1) * width)
    return cells.reshape(-1, width)


def _g_statistics(inside: Array, total: Array) -> Array:
    """G of each row of action counts against the rest, rounded so that machines agree on ties."""

    def likelihood(counts: Array) -> Array:
        rows = counts.sum(axis=-1)
        return np.asarray(xlogy(counts, counts).sum(axis=-1) - xlogy(rows, rows))

    gain = likelihood(inside) + likelihood(total - inside) - likelihood(total)
    return np.asarray(np.round(2 * gain, 6))
