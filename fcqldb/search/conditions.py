"""The single conditions that a search builds its rules from."""

from math import floor, log10

import numpy as np

from fcqldb.rules.columns import Columns, Floats
from fcqldb.rules.conditions import Condition

MOST_VALUES = 64
"""Of a category's values, so many of the commonest are told apart."""
_MOST_CUTS = 12

Sides = tuple[Condition, ...]
"""A condition, and then its negation if that is a condition too."""


def conditions_on(
    columns: Columns, attribute: int, weights: Floats, most: int, random: np.random.Generator
) -> list[Sides]:
    """The conditions to try on an attribute. A number is cut at about `most` fresh quantiles."""
    values = columns.array(attribute)
    if attribute in columns.categories:
        equal = [Condition(attribute, "=", value) for value in common_values(columns, attribute)]
        if len(equal) == 2 and len(columns.categories[attribute]) == 2:
            return [tuple(equal)]
        return [(test, test._replace(op="!=")) for test in equal]
    known = ~np.isnan(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    found: list[Sides] = []
    if len(distinct) and not known.all():
        found.append((Condition(attribute, "=", None), Condition(attribute, "!=", None)))
    gaps, most = np.arange(len(distinct) - 1), min(most, _MOST_CUTS)
    if len(gaps) > most:
        sums = np.cumsum(np.bincount(codes, weights[known]))
        shares = (np.arange(most) + random.random(most)) / most
        gaps = np.unique(np.minimum(sums.searchsorted(sums[-1] * shares), len(distinct) - 2))
    elif len(gaps) > 1:  # A number with so few values may be a code.
        for value in map(plain_number, distinct[1:-1].tolist()):
            found.append((Condition(attribute, "=", value), Condition(attribute, "!=", value)))
    # Among many values the exact gap is arbitrary, so a rounder number nearby will do.
    slack = len(distinct) // (20 * _MOST_CUTS)
    lows, highs = np.maximum(gaps - slack, 0), np.minimum(gaps + 1 + slack, len(distinct) - 1)
    for cut in dict.fromkeys(map(short_number, distinct[lows].tolist(), distinct[highs].tolist())):
        below, above = Condition(attribute, "<=", cut), Condition(attribute, ">", cut)
        # A missing value is on neither side, so then `>` is not the negation of `<=`.
        found += [(below, above)] if known.all() else [(below,), (above,)]
    return found


def common_values(columns: Columns, attribute: int) -> list[object]:
    """The values of a category that tell states apart, the commonest first."""
    counts = np.bincount(columns.array(attribute))
    commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MOST_VALUES)]
    return [columns.categories[attribute][code] for code in commonest] if len(commonest) > 1 else []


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
