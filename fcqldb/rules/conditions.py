"""Conditions on attributes, and conjunctions of conditions."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from fcqldb.spaces.values import Value

THRESHOLDS = ("<=", ">")


class Condition(NamedTuple):
    """A test of one attribute. `=` and `!=` against None test for a missing value."""

    attribute: int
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
    def members(self) -> tuple[Value, ...]:
        """The values that the condition names."""
        return tuple(self.value) if self.op == "in" else (self.value,)


Rule = tuple[Condition, ...]
"""A conjunction. The empty one matches every state."""


def conjunction(conditions: Iterable[Condition]) -> Rule:
    """Put conditions in their canonical order, without those that another one implies."""
    by_attribute: dict[int, set[Condition]] = defaultdict(set)
    for condition in conditions:
        if condition.op == "in":
            members = tuple(sorted(set(condition.value), key=_value_order))
            condition = condition._replace(value=members)
        by_attribute[condition.attribute].add(condition)
    kept = [
        condition
        for alike in by_attribute.values()
        for condition in alike
        if not any(other != condition and _implies(other, condition) for other in alike)
    ]
    return tuple(sorted(kept, key=_condition_order))


def _value_order(value: Value) -> tuple[bool, bool, Any]:
    """Numbers, then text, then the missing value: a total order, so none is left to a set."""
    return value is None, isinstance(value, str), value


def _condition_order(condition: Condition) -> tuple[Any, ...]:
    values = [_value_order(member) for member in condition.members]
    return condition.attribute, condition.op != ">", condition.op, values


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
