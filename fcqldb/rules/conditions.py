"""Conditions on attributes, and conjunctions of conditions."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf
from typing import Any, NamedTuple

from fcqldb.spaces.values import State, Value

THRESHOLDS = ("<=", ">")
RATIO = inf
"""The weight that marks a derived attribute as `first / second`."""


class Derived(NamedTuple):
    """An attribute computed from two others, given by their places in a state.

    It is `first + weight * second`, in doubles. With a weight of 0 it is an equality: 1 if the two
    are equal, and else 0. With the weight `RATIO` it is `first / second`. Where the order of the
    two changes nothing, the earlier place is first.
    """

    first: int
    second: int
    weight: float

    def of(self, state: State) -> Value:
        """Its value. Nothing equals a missing value, and nothing can be divided by 0."""
        first: Any = state[self.first]
        second: Any = state[self.second]
        if not self.weight:
            return int(first is not None and first == second)
        if first is None or second is None:
            return None
        if self.weight == RATIO:
            return float(first) / float(second) if second else None
        return float(first + self.weight * second)


def sources_of(attribute: int | Derived) -> tuple[int, ...]:
    """The places in a state that an attribute reads."""
    return attribute[:2] if isinstance(attribute, Derived) else (attribute,)


class Condition(NamedTuple):
    """A test of one attribute. `=` and `!=` against None test for a missing value."""

    attribute: int | Derived
    op: str
    value: Any
    """A `Value`, or a tuple of them for `in`."""

    def holds(self, value: Value) -> bool:
        """Test a value. The view `feature_matches` is the SQL twin of this method."""
        if self.op == "=":
            return bool(value == self.value)
        if self.op == "!=":
            return bool(value != self.value)
        if self.op == "in":
            return value in self.value
        if value is None:
            return False
        return bool(value <= self.value if self.op == "<=" else value > self.value)

    @property
    def sources(self) -> tuple[int, ...]:
        """The places in a state that it reads."""
        return sources_of(self.attribute)

    @property
    def members(self) -> tuple[Value, ...]:
        """The values that the condition names."""
        return tuple(self.value) if self.op == "in" else (self.value,)


Rule = tuple[Condition, ...]
"""A conjunction. The empty one matches every state."""


def conjunction(conditions: Iterable[Condition]) -> Rule:
    """Put conditions in their canonical order, without those that another one implies."""
    by_attribute: dict[int | Derived, set[Condition]] = defaultdict(set)
    for condition in conditions:
        if condition.op == "in":
            members = tuple(sorted(set(condition.value), key=_value_order))
            condition = condition._replace(value=members)
        by_attribute[condition.attribute].add(condition)
    kept = [
        condition
        for alike in by_attribute.values()
        for condition in alike
        if len(alike) == 1
        or not any(other != condition and _implies(other, condition) for other in alike)
    ]
    return tuple(sorted(kept, key=_condition_order if len(kept) > len(by_attribute) else _places))


def _value_order(value: Value) -> tuple[bool, bool, Any]:
    """Numbers, then text, then the missing value: a total order, so none is left to a set."""
    return value is None, isinstance(value, str), value


def _places(condition: Condition) -> tuple[Any, ...]:
    return condition.attribute if isinstance(condition.attribute, Derived) else condition[:1]


def _condition_order(condition: Condition) -> tuple[Any, ...]:
    values = [_value_order(member) for member in condition.members]
    return _places(condition), condition.op != ">", condition.op, values


def _implies(first: Condition, second: Condition) -> bool:
    """Whether every value that passes one test of an attribute passes another."""
    if first.op == second.op == "in":
        return set(first.value) <= set(second.value)
    if first.op == "=" or (first.op == "in" and second.op != "="):
        return all(second.holds(member) for member in first.members)
    if first.op in THRESHOLDS and second.op == "!=":
        return not first.holds(second.value)
    if first.op == second.op == "<=":
        return bool(first.value < second.value)
    return first.op == second.op == ">" and bool(first.value > second.value)
