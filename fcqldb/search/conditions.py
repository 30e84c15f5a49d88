"""The single conditions that a search builds its rules from."""

from collections.abc import Iterator
from math import floor, log10

import numpy as np

from fcqldb.rules.columns import Columns, Floats, Integers
from fcqldb.rules.conditions import Condition, Derived
from fcqldb.search.examples import Examples
from fcqldb.spaces.values import Value

_MOST_VALUES = 64
"""Of a category's values, so many of the commonest are tried."""
_FEW_NUMBERS = 16
"""A number with no more values than this is cut between each two of them."""
_MOST_CODES = 8
"""A number with no more values than this may be a code, so `=` is tried on it too."""
_CUTS = 6
"""Otherwise it is cut at so many fresh quantiles of the steps, and as many of the misfit."""
_NUDGES = (0.003, 0.01, 0.02, 0.04)

Sides = tuple[Condition, Condition | None]
"""A condition, and its negation if that is a condition too."""


def conditions_on(
    columns: Columns, attribute: int | Derived, examples: Examples, random: np.random.Generator
) -> Iterator[Sides]:
    """The conditions to try on one attribute."""
    values = columns.array(attribute, examples.states)
    if isinstance(attribute, Derived) and not attribute.weight:
        yield Condition(attribute, "=", 1), Condition(attribute, "=", 0)
    elif attribute in columns.categories:
        yield from _equalities(attribute, columns.categories[attribute], values)
    else:
        yield from _thresholds(attribute, values, examples, random)


def count_tests(columns: Columns, attribute: int, examples: Examples) -> int:
    """About how many tests `conditions_on` gives, judged by a few of the examples."""
    some = examples.states[:: len(examples.states) // 256 + 1]
    values = len(np.unique(columns.array(attribute, some)))
    if attribute in columns.categories:
        return min(values, _MOST_VALUES) if values > 2 else 1
    codes = values * (2 < values <= _MOST_CODES)
    return 2 * _CUTS if values > _FEW_NUMBERS else max(values - 1 + codes, 1)


def _equalities(
    attribute: int | Derived, categories: list[Value], codes: Integers
) -> Iterator[Sides]:
    counts = np.bincount(codes)
    commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_VALUES)]
    tests = [Condition(attribute, "=", categories[code]) for code in commonest]
    if len(categories) == len(tests) == 2:
        yield tests[0], tests[1]
    elif len(tests) > 1:
        for test, code in zip(tests, commonest, strict=True):
            if counts[code] > 1:
                yield test, test._replace(op="!=")


def _thresholds(
    attribute: int | Derived, values: Floats, examples: Examples, random: np.random.Generator
) -> Iterator[Sides]:
    known = ~np.isnan(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    if len(distinct) and not known.all():
        yield Condition(attribute, "=", None), Condition(attribute, "!=", None)
    if 2 < len(distinct) <= _MOST_CODES and not isinstance(attribute, Derived):
        for value in map(plain_number, distinct.tolist()):
            yield Condition(attribute, "=", value), Condition(attribute, "!=", value)
    gaps = np.arange(len(distinct) - 1)
    if len(distinct) > _FEW_NUMBERS:
        quantiles = []
        for mass in (examples.weights, examples.weights * examples.residuals**2):
            sums = np.cumsum(np.bincount(codes, mass[known]))
            shares = (np.arange(_CUTS) + random.random()) / _CUTS
            quantiles.append(np.searchsorted(sums, sums[-1] * shares))
        gaps = np.unique(np.minimum(quantiles, len(distinct) - 2))
    # Among many values the exact gap is arbitrary, so a rounder number nearby will do.
    slack = len(distinct) // (40 * _CUTS)
    lows, highs = np.maximum(gaps - slack, 0), np.minimum(gaps + 1 + slack, len(distinct) - 1)
    cuts = map(short_number, distinct[lows].tolist(), distinct[highs].tolist())
    for cut in dict.fromkeys(cuts):
        below, above = Condition(attribute, "<=", cut), Condition(attribute, ">", cut)
        # A missing value is on neither side, so then `>` is not the negation of `<=`.
        yield from [(below, above)] if known.all() else [(below, None), (above, None)]


def cuts_near(values: Floats, cut: float) -> list[float]:
    """Cuts that move a few of the values to the other side, and the roundest on the way there."""
    ordered = np.sort(values[np.isfinite(values)])
    distinct, shares = np.unique(ordered), np.outer([-1, 1], _NUDGES).ravel()
    places = ordered.searchsorted(cut, "right") + np.rint(len(ordered) * shares).astype(int)
    gaps = np.unique(distinct.searchsorted(ordered[places[(places > 0) & (places < len(ordered))]]))
    cuts = [short_number(*distinct[gap - 1 : gap + 1].tolist()) for gap in gaps if gap]
    spans = {(min(near, cut), max(near, cut)) for near in cuts if near != cut}
    return cuts + [short_number(float(low), float(high), False) for low, high in sorted(spans)]


def short_number(low: float, high: float, clear: bool = True) -> float:
    """A number of few digits that parts two values, `clear` of both unless they are integers."""
    if low.is_integer() and high - low == 1:
        return plain_number(low)
    middle, margin = low / 2 + high / 2, high / 8 - low / 8
    finest = -floor(log10(margin or 1e-300))
    rounded = (round(middle, digits) for digits in range(finest - 4, finest + 2))
    margin *= clear
    return plain_number(next((cut for cut in rounded if low + margin <= cut < high - margin), low))


def plain_number(number: float) -> float:
    """A whole number as an integer, so that it is written without a point."""
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
