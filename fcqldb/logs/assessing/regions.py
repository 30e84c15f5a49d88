"""Divide the states into regions within which the log chose its actions alike.

This is a decision tree on the logged action, split while a G test finds a difference. It shows
where an action was never tried, and stands in for propensities that a log does not give.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import floor, log10

import numpy as np
from scipy.special import chdtri, xlogy

from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.rules.conditions import Condition, Rule, conjunction
from fcqldb.spaces.values import Value
from fcqldb.tables.table import Array

MAX_SPLITS = 100
_SIGNIFICANCE = 0.05
_SEARCHED_STEPS = 20_000
_BINS = 32
_GROUPED_CATEGORIES = 6
_GROUPED_ROWS = 4


@dataclass
class Region:
    """A node of the tree."""

    rule: Rule
    counts: Array
    """How many fitted steps here took each action."""


@dataclass
class Regions:
    """The tree's nodes, each after its parent. Held-out steps have no say in them."""

    nodes: list[Region]
    propensities: Array
    """For each step, the share of the steps in its smallest region that took its action."""
    is_complete: bool
    """False if the tree stopped at its size limit."""


def find_regions(log: StoredSteps) -> Regions:
    """Grow the tree, the largest regions first."""
    found = Regions([], np.ones(len(log.actions)), True)
    waiting: list[tuple[Rule, Array]] = [((), np.arange(len(log.actions)))]
    splits = 0
    while waiting:
        rule, steps = waiting.pop()
        fitted = steps[~log.held_out[steps]]
        found.nodes.append(Region(rule, log.action_counts(fitted)))
        found.propensities[steps] = (log.action_counts(steps) / len(steps))[log.actions[steps]]
        conditions = _best_split(log, fitted) if found.is_complete else []
        splits += bool(conditions)
        found.is_complete = splits < MAX_SPLITS
        for condition in conditions:
            inside = steps[log.passing(condition, log.states[steps])]
            if len(inside):
                waiting.append((conjunction([*rule, condition]), inside))
        waiting.sort(key=lambda region: len(region[1]))
    return found


def _best_split(log: StoredSteps, steps: Array) -> list[Condition]:
    """The conditions of the children, or none if no split is significant."""
    if len(steps) > _SEARCHED_STEPS:
        steps = np.random.default_rng(0).choice(steps, _SEARCHED_STEPS, replace=False)
    taken, actions = np.unique(log.actions[steps], return_inverse=True)
    if len(taken) < 2:
        return []
    score, condition, tried = 0.0, Condition(0, "=", None), 0
    grouped: tuple[float, list[Condition]] = (0.0, [])
    for attribute, column in enumerate(log.columns):
        values, categories = column[log.states[steps]], log.categories[attribute]
        for scores, op, operands in _candidates(values, actions, categories is None):
            tried += len(scores)
            if scores.max() > score:
                operand = operands[scores.argmax()].item()
                operand = operand if categories is None else categories[operand]
                score = scores.max()
                condition = Condition(attribute, op, None if operand != operand else operand)
        if categories is not None:
            excess, groups = _groups(_counts(values, actions), _SIGNIFICANCE / len(log.columns))
            if excess > grouped[0]:
                members = [sorted((categories[c] for c in group), key=repr) for group in groups]
                grouped = excess, [_among(attribute, each) for each in members]
    is_significant = score > chdtri(len(taken) - 1, _SIGNIFICANCE / max(tried, 1))
    if not is_significant or grouped[0] > score:
        return grouped[1]
    if condition.op == "=":
        return [condition, condition._replace(op="!=")]
    values = log.columns[condition.attribute][log.states[steps]]
    below = condition._replace(value=_sharpened(values, actions, condition.value))
    return [below, below._replace(op=">"), below._replace(op="=", value=None)]


def _groups(counts: Array, significance: float) -> tuple[float, list[Array]]:
    """Group categories by the actions that they saw, if Pearson's test says that they differ.

    Among many categories, no single one may have enough rows to stand out from the rest.
    """
    codes = np.flatnonzero(counts.sum(axis=1) >= _GROUPED_ROWS)
    counts = counts[codes][:, counts[codes].any(axis=0)]
    if len(codes) < _GROUPED_CATEGORIES or counts.all():
        return 0.0, []
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = round(float(((counts - expected) ** 2 / expected).sum()), 6)
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    if statistic <= chdtri(freedom, significance):
        return 0.0, []
    patterns = np.unique(counts > 0, axis=0, return_inverse=True)[1].ravel()
    return statistic - freedom, [codes[patterns == each] for each in range(patterns.max() + 1)]


def _among(attribute: int, values: list[Value]) -> Condition:
    if len(values) == 1:
        return Condition(attribute, "=", values[0])
    return Condition(attribute, "in", tuple(values))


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
    cells = np.bincount(
        codes.astype(int) * width + actions, minlength=(int(codes.max()) + 1) * width
    )
    return cells.reshape(-1, width)


def _g_statistics(inside: Array, total: Array) -> Array:
    """G of each row of action counts against the rest, rounded so that machines agree on ties."""

    def likelihood(counts: Array) -> Array:
        rows = counts.sum(axis=-1)
        return np.asarray(xlogy(counts, counts).sum(axis=-1) - xlogy(rows, rows))

    gain = likelihood(inside) + likelihood(total - inside) - likelihood(total)
    return np.asarray(np.round(2 * gain, 6))
