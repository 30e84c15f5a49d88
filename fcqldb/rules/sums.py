"""Sums of attributes, and the condition that a comparison such as `a <= b + 2` comes to."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fcqldb.errors import Error
from fcqldb.rules.conditions import RATIO, Condition, Derived, sources_of
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import EXACT_INTEGERS

_MIRRORED = {"<=": ">=", ">=": "<=", "<": ">", ">": "<", "=": "=", "!=": "!="}
_AS_THRESHOLD = {"<": "<=", ">=": ">"}


class Summand(NamedTuple):
    """A number times the attribute at a place or a ratio, or with None the number alone."""

    factor: float
    place: int | Derived | None


def multiplied(left: Sequence[Summand], right: Sequence[Summand]) -> list[Summand]:
    """The product of two sums, of which one must be a number."""
    if all(place is None for _, place in left):
        left, right = right, left
    if any(place is not None for _, place in right):
        raise Error("two attributes can be added, subtracted or divided, but not multiplied.")
    times = sum(factor for factor, _ in right)
    return [Summand(factor * times, place) for factor, place in left]


def divided(left: Sequence[Summand], right: Sequence[Summand]) -> list[Summand]:
    """A sum divided by a number, or one attribute by another."""
    (divisor, under), *others = right
    if not divisor:
        raise Error("nothing can be divided by 0.")
    if not others and under is None:
        return [Summand(factor / divisor, place) for factor, place in left]
    (factor, over), *more = left
    if others or more or not isinstance(over, int) or not isinstance(under, int) or over == under:
        raise Error("a ratio is one attribute divided by another.")
    return [Summand(factor / divisor, Derived(over, under, RATIO))]


def check_numeric(place: int | Derived, attributes: Sequence[Attribute]) -> None:
    """Refuse arithmetic on a category."""
    for attribute in (attributes[each] for each in sources_of(place)):
        if attribute.kind != "number":
            raise Error(f"{attribute.name} is a category; compare it with = or != alone.")


def compared(
    left: list[Summand], op: str, right: list[Summand] | None, attributes: Sequence[Attribute]
) -> Condition:
    """The one condition for all ways of writing a comparison. A `right` of None is missing.

    Terms of two attributes only change sides and signs, which rounds nothing.
    """
    terms = [*left, *(Summand(-factor, place) for factor, place in right or ())]
    named = [(place, factor) for factor, place in terms if place is not None]
    cut = -sum(factor for factor, place in terms if place is None)
    if len(named) == 1 and named[0][1]:
        ((tested, factor),) = named
        op, cut = op if factor > 0 else _MIRRORED[op], cut / factor
    else:
        op, tested, cut = _of_two(named, op, cut)
        if op in ("=", "!=") and tested.weight == -1 and cut == 0 and right is not None:
            first, second = (attributes[place] for place in tested[:2])
            if first.kind != second.kind:
                raise Error(
                    f"of {first.name} and {second.name}, one is numeric and one a category."
                )
            return Condition(tested._replace(weight=0.0), "=", int(op == "="))
    check_numeric(tested, attributes)
    if not math.isfinite(cut) or (isinstance(tested, int) and abs(cut) >= EXACT_INTEGERS):
        raise Error("its numbers are too large.")
    if op in _AS_THRESHOLD:
        op, cut = _AS_THRESHOLD[op], math.nextafter(cut, -math.inf)
    return Condition(tested, op, None if right is None else cut + 0.0)  # Adding 0 turns -0 to 0.


def _of_two(
    named: Sequence[tuple[int | Derived, float]], op: str, cut: float
) -> tuple[str, Derived, float]:
    """The plainest way to test a sum of two attributes: an operator, the sum and a number."""
    plain = [(place, factor) for place, factor in named if isinstance(place, int)]
    if len(named) != 2 or len(dict(plain)) != 2:
        raise Error(
            "a condition tests one attribute, one ratio, or two different attributes. "
            "A longer sum can be an action's score."
        )
    if not all(math.isfinite(factor) for _, factor in plain):
        raise Error("its numbers are too large.")
    ways = [
        (op if sign == 1 else _MIRRORED[op], Derived(first, second, sign * weight), sign * cut)
        for (first, sign), (second, weight) in (plain, plain[::-1])
        if abs(sign) == 1 and weight
    ]
    if not ways:
        raise Error("only one of two attributes may have a factor, and it may not be 0.")
    return min(ways, key=lambda way: (way[0] in _AS_THRESHOLD, way[1]))
