"""Turn a comparison of two sums, such as `a <= b + 2`, into a condition on a derived attribute."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fcqldb.errors import Error
from fcqldb.rules.conditions import Condition, Derived
from fcqldb.spaces.attributes import Attribute

_MIRRORED = {"<=": ">=", ">=": "<=", "<": ">", ">": "<", "=": "=", "!=": "!="}
_AS_THRESHOLD = {"<": "<=", ">=": ">"}


class Summand(NamedTuple):
    """A number times the attribute at a place in the state, or with None the number alone."""

    factor: float
    place: int | None


def compared(
    left: list[Summand], op: str, right: list[Summand] | None, attributes: Sequence[Attribute]
) -> Condition:
    """The one condition for all ways of writing a comparison. A `right` of None is missing.

    Terms only change sides and signs, which rounds nothing.
    """
    terms = [*left, *(Summand(-factor, place) for factor, place in right or ())]
    named = [(place, factor) for factor, place in terms if place is not None]
    cut = -sum(factor for factor, place in terms if place is None)
    if len(named) != 2 or named[0][0] == named[1][0]:
        raise Error("a condition has one attribute and then a value, or two different attributes.")
    ways = [
        (op if sign == 1 else _MIRRORED[op], Derived(first, second, sign * weight), sign * cut)
        for (first, sign), (second, weight) in (named, named[::-1])
        if abs(sign) == 1 and weight
    ]
    if not ways:
        raise Error("only one of two attributes may have a factor, and it may not be 0.")
    op, derived, cut = min(ways, key=lambda way: (way[0] in _AS_THRESHOLD, way[1]))
    first, second = (attributes[place] for place in derived[:2])
    if op in ("=", "!=") and derived.weight == -1 and cut == 0 and right is not None:
        if first.kind != second.kind:
            raise Error(f"of {first.name} and {second.name}, one is numeric and one a category.")
        return Condition(derived._replace(weight=0.0), "=", int(op == "="))
    for attribute in (first, second):
        if attribute.kind != "number":
            raise Error(f"{attribute.name} is a category; compare it with = or != alone.")
    if op in _AS_THRESHOLD:
        op, cut = _AS_THRESHOLD[op], math.nextafter(cut, -math.inf)
    if not (math.isfinite(cut) and math.isfinite(derived.weight)):
        raise Error("its numbers are too large.")
    return Condition(derived, op, None if right is None else cut + 0.0)  # Adding 0 turns -0 to 0.
