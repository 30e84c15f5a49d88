"""Cut each attribute into a few cells, so that any condition is a set of cells."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcqldb.rules.conditions import Condition, Rule, conjunction
from fcqldb.rules.policy import Policy
from fcqldb.spaces.values import State, Value

Tests = frozenset[tuple[int, frozenset[int]]]
"""A conjunction: for each attribute that it tests, the cells that pass."""

_MOST_INTERVALS = 48
_MOST_CATEGORIES = 250


class _Categories:
    """A cell for each value that is common or that the original names, and one for the rest."""

    def __init__(self, values: Sequence[Value], named: set[Value]) -> None:
        counts = Counter(values)
        common = {value for value, _ in counts.most_common(_MOST_CATEGORIES)} | (
            named & set(counts)
        )
        self._values = sorted(common, key=lambda v: (v is None, isinstance(v, str), v))
        self._places = {value: place for place, value in enumerate(self._values)}
        self.size = len(common) + (len(counts) > len(common))
        self.intervals = 0

    def place(self, value: Value) -> int:
        return self._places.get(value, len(self._values))

    def passing(self, conditions: list[Condition]) -> Iterable[int]:
        return [p for v, p in self._places.items() if all(c.holds(v) for c in conditions)]

    def conditions(self, attribute: int, places: set[int]) -> list[Condition]:
        inside = [value for value in self._values if self._places[value] in places]
        outside = [value for value in self._values if self._places[value] not in places]
        is_shorter = self.size == len(self._values) and len(inside) >= max(2, 3 * len(outside) - 1)
        if is_shorter or len(self._values) in places:
            return [Condition(attribute, "!=", value) for value in outside]
        if len(inside) == 1:
            return [Condition(attribute, "=", inside[0])]
        return [Condition(attribute, "in", tuple(inside))]


class _Intervals:
    """A cell between each two cuts, and a last one for a missing value."""

    def __init__(self, values: Sequence[Any], named: set[Any]) -> None:
        present = sorted(value for value in values if value is not None)
        distinct = sorted(set(present))
        # The original's own thresholds come first, so that the list can agree with it exactly.
        cuts = {bisect_right(distinct, cut): cut for cut in sorted(named - {None})}
        if len(distinct) <= _MOST_INTERVALS:
            gaps = list(range(1, len(distinct)))
        else:
            quantiles = (len(present) * i // _MOST_INTERVALS for i in range(1, _MOST_INTERVALS))
            gaps = [bisect_left(distinct, present[index]) for index in quantiles]
        for gap in gaps:
            if gap > 0 and gap not in cuts:
                # Among many values the exact gap is arbitrary, so a rounder number nearby will do.
                slack = len(distinct) // (4 * _MOST_INTERVALS)
                low, high = max(0, gap - 1 - slack), min(len(distinct) - 1, gap + slack)
                cuts[gap] = _round_number(distinct[low], distinct[high])
        self._cuts = sorted({cut for gap, cut in cuts.items() if 0 < gap < len(distinct)})
        self.intervals = len(self._cuts) + 1
        self.size = self.intervals + 1

    def place(self, value: Any) -> int:
        return self.intervals if value is None else bisect_left(self._cuts, value)

    def passing(self, conditions: list[Condition]) -> Iterable[int]:
        upper_ends = enumerate([*self._cuts, float("inf")])
        places = [place for place, end in upper_ends if all(c.holds(end) for c in conditions)]
        return range(places[0], places[-1] + 1) if places else []

    def conditions(self, attribute: int, places: set[int]) -> list[Condition]:
        if places == {self.intervals}:
            return [Condition(attribute, "=", None)]
        low, high = min(places), max(places)
        above = [Condition(attribute, ">", self._cuts[low - 1])] if low else []
        below = [Condition(attribute, "<=", self._cuts[high])] if high < len(self._cuts) else []
        return above + below or [Condition(attribute, "!=", None)]


def _round_number(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and less than `high`."""
    if low <= 0 < high:
        return 0
    for digits in range(1, 17):
        rounded = float(f"{low / 2 + high / 2:.{digits}g}")
        if low <= rounded < high and not isinstance(low, int):
            return rounded
    return low


class Grid:
    """The cells of all attributes, numbered in one sequence, and the cell of each example."""

    def __init__(self, policy: Policy, states: Sequence[State]) -> None:
        named: list[set[Value]] = [set() for _ in policy.attributes]
        for feature in policy.features.values():
            for condition in feature.rule:
                if isinstance(condition.attribute, int):
                    named[condition.attribute].update(condition.members)
        columns = list(zip(*states, strict=True))
        self._parts = [
            (_Intervals if attribute.kind == "number" else _Categories)(column, known)
            for attribute, column, known in zip(policy.attributes, columns, named, strict=True)
        ]
        self._starts = np.cumsum([0, *(part.size for part in self._parts)]).tolist()
        self.of_examples: NDArray[np.int64] = np.array([
            [start + part.place(value) for value in column]
            for start, part, column in zip(self._starts, self._parts, columns, strict=False)
        ])  # fmt: skip
        """A row an attribute, and a column an example."""

    def rows(self) -> list[tuple[int, int, bool]]:
        """(cell, family, whether it is an interval), for the table `cell`."""
        return [
            (start + place, 2 * index + (place < part.intervals), place < part.intervals)
            for index, (start, part) in enumerate(zip(self._starts, self._parts, strict=False))
            for place in range(part.size)
        ]

    def is_category(self, attribute: int) -> bool:
        """Whether an attribute's cells are values, not intervals."""
        return not self._parts[attribute].intervals

    def narrowed(self, tests: Tests, op: str, cells: list[int]) -> Tests:
        """A conjunction with one more condition, as `count_candidates.sql` gives it."""
        attribute = bisect_right(self._starts, cells[0]) - 1
        start = self._starts[attribute]
        if op == "<=":
            cells = list(range(start, cells[0] + 1))
        elif op == ">":
            cells = list(range(cells[0] + 1, start + self._parts[attribute].intervals))
        passing = dict(tests)
        passing[attribute] = frozenset(cells) & passing.get(attribute, frozenset(cells))
        return frozenset(passing.items())

    def tests(self, rule: Rule) -> Tests:
        """The conjunction of cells that comes nearest to a rule."""
        found = {}
        for attribute, conditions in groupby(rule, key=lambda condition: condition.attribute):
            if not isinstance(attribute, int):
                continue
            places = self._parts[attribute].passing(list(conditions))
            found[attribute] = frozenset(self._starts[attribute] + place for place in places)
        return frozenset((attribute, cells) for attribute, cells in found.items() if cells)

    def matches(self, tests: Tests) -> NDArray[np.bool_]:
        """Which examples pass."""
        matched = np.ones(self.of_examples.shape[1], dtype=bool)
        for attribute, cells in tests:
            passes = np.zeros(self._starts[-1], dtype=bool)
            passes[list(cells)] = True
            matched &= passes[self.of_examples[attribute]]
        return matched

    def rule(self, tests: Tests) -> Rule:
        """The same conjunction, in conditions on the attributes' own values."""
        return conjunction(self._conditions(tests))

    def length(self, tests: Tests) -> float:
        """How much there is to read: 1 a condition, and half as much a further member of a set."""
        return sum((1 + len(condition.members)) / 2 for condition in self._conditions(tests))

    def _conditions(self, tests: Tests) -> list[Condition]:
        found = []
        for attribute, cells in tests:
            places = {cell - self._starts[attribute] for cell in cells}
            found += self._parts[attribute].conditions(attribute, places)
        return found
