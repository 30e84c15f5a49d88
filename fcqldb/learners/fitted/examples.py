"""Hand a fit's residuals to SQL, as blocks of examples and thresholds to try."""

from collections.abc import Iterable, Iterator
from math import floor, log10
from typing import Any

import numpy as np

from fcqldb.learners.fitted.sample import Column, Floats, Integers
from fcqldb.learners.fitted.values import Fit
from fcqldb.rules.conditions import THRESHOLDS, Condition
from fcqldb.store.database import Database

_BLOCK = 62
_NEAR = 0.35
"""A residual within this many standard deviations of 0 is in the class `near`."""
_CUTS = 8
_TOTAL_WEIGHT = 2**22
_CLASSES = ("under", "under", "near", "over", "over")


def write_examples(
    database: Database,
    fit: Fit,
    most: int,
    in_use: Iterable[Condition],
    random: np.random.Generator,
) -> int:
    """Fill `blocks`, `examples` and the thresholds of `tests`. Returns the weight of one step."""
    sample = fit.design.sample
    residuals = np.round(fit.residuals / np.sqrt(fit.variance), 6)
    spread = np.sqrt(np.average(residuals**2, weights=sample.weights))
    pairs, weights = _thinned(sample.weights, np.abs(residuals) + _NEAR * spread, most, random)
    levels = np.digitize(residuals[pairs], spread * np.array([-3, -_NEAR, _NEAR, 3]))
    groups = sample.pair_actions[pairs] * len(_CLASSES) + levels
    order = np.lexsort((np.round(weights * residuals[pairs], 6), groups))
    pairs, weights, groups = pairs[order], weights[order], groups[order]

    place = np.arange(len(pairs)) - np.searchsorted(groups, groups)
    starts = place % _BLOCK == 0
    blocks = np.cumsum(starts) - 1
    sizes = np.bincount(blocks)
    step = _TOTAL_WEIGHT / weights.sum()
    mean_weights = np.ceil(step * np.bincount(blocks, weights) / sizes).astype(np.int64)
    mean_sums = np.rint(step * np.bincount(blocks, weights * residuals[pairs]) / sizes)
    units = (mean_sums.astype(np.int64) << 24) + mean_weights
    actions, levels = np.divmod(groups[starts], len(_CLASSES))
    classes = [_CLASSES[level] for level in levels]

    database.rows("fitted/clear_examples")
    columns = range(len(sizes)), actions.tolist(), classes, sizes.tolist(), units.tolist()
    database.insert("blocks", list(zip(*columns, strict=True)))
    state_ids = sample.state_ids[sample.pair_states[pairs]]
    database.insert("examples", np.column_stack([blocks, 1 << place % _BLOCK, state_ids]).tolist())
    database.insert("tests", list(_threshold_tests(fit, residuals, in_use, random)))
    return max(round(step), 1)


def _thinned(
    weights: Floats, sizes: Floats, most: int, random: np.random.Generator
) -> tuple[Integers, Floats]:
    """About `most` pairs, large residuals first, reweighted to stand for the rest."""
    if len(weights) <= most:
        return np.arange(len(weights)), weights
    importance = weights * sizes + 1e-12
    chances = np.zeros(len(weights))
    for _ in range(4):
        unsure = chances < 1
        chances[unsure] = importance[unsure] * (most - (~unsure).sum()) / importance[unsure].sum()
        chances = np.minimum(chances, 1.0)
    kept = np.flatnonzero(random.random(len(weights)) < chances)
    return kept, weights[kept] / chances[kept]


def _threshold_tests(
    fit: Fit, residuals: Floats, in_use: Iterable[Condition], random: np.random.Generator
) -> Iterator[tuple[Any, ...]]:
    """Thresholds at fresh quantiles of the steps and of the misfit, and those already in use."""
    sample = fit.design.sample
    used = {(c.attribute, c.value) for c in in_use if c.op in THRESHOLDS}
    for index, attribute in enumerate(sample.policy.attributes):
        column = sample.columns[index]
        if attribute.kind != "number" or len(column.present) < 2:
            continue
        gaps: Iterable[int] = range(len(column.present) - 1)
        if column.is_continuous:
            codes = column.codes[sample.pair_states]
            gaps = {
                gap
                for mass in (sample.weights, sample.weights * residuals**2)
                for gap in _quantile_gaps(column, codes, mass, random.random())
            }
        fresh = {_short_number(*column.present[gap : gap + 2]) for gap in gaps}
        for cut in sorted(fresh | {value for owner, value in used if owner == index}):
            # A missing value is on neither side, so then `>` is not the negation of `<=`.
            for op in THRESHOLDS if column.has_missing else THRESHOLDS[:1]:
                yield None, index, op, cut, not column.has_missing, cut in fresh


def _quantile_gaps(column: Column, codes: Integers, mass: Floats, offset: float) -> list[int]:
    below = np.cumsum(np.bincount(codes, mass, len(column.values))[: len(column.present)])
    gaps = np.searchsorted(below, below[-1] * (np.arange(_CUTS) + offset) / _CUTS)
    return list(np.minimum(gaps, len(column.present) - 2).tolist())


def _short_number(low: float, high: float) -> float:
    """A number of few digits that parts two values, clear of both unless they are integers."""
    if float(low).is_integer() and high - low == 1:
        return low
    middle, margin = low / 2 + high / 2, high / 8 - low / 8
    finest = -floor(log10(margin or 1e-300))
    rounded = (round(middle, digits) for digits in range(finest - 4, finest + 2))
    return next((cut for cut in rounded if low + margin <= cut < high - margin), low)
