"""Find which of many rules match a state, in one look-up an attribute."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from operator import and_, itemgetter
from typing import Any, Generic, TypeVar

from fcqldb.rules.conditions import Condition, Derived, Rule
from fcqldb.spaces.values import State, Value

Item = TypeVar("Item")

_NUMBERS = (int, float)
_REMEMBERED_VALUES = 4096
_REMEMBERED_MATCHES = 50_000


class _Survivors(dict[Value, int]):
    """For one attribute: each value's bit set of the rules that the value does not rule out."""

    def __init__(self, conditions: list[tuple[int, Condition]]) -> None:
        self._conditions = conditions
        named = {member for _, condition in conditions for member in condition.members}
        self._cuts = sorted(value for value in named if isinstance(value, _NUMBERS))
        self._by_region: dict[object, int] = {}

    def __missing__(self, value: Any) -> int:
        # Numbers between the same two cuts pass the same conditions.
        region: object = value
        if isinstance(value, _NUMBERS):
            region = bisect_left(self._cuts, value) + bisect_right(self._cuts, value)
        survivors = self._by_region.get(region)
        if survivors is None:
            survivors = -1
            for bit, condition in self._conditions:
                if not condition.holds(value):
                    survivors &= ~bit
            if len(self._by_region) < _REMEMBERED_VALUES:
                self._by_region[region] = survivors
        if len(self) < _REMEMBERED_VALUES:
            self[value] = survivors
        return survivors


class Matcher(Generic[Item]):
    """An index over items that each have a rule."""

    def __init__(self, items: Sequence[Item], rules: Sequence[Rule]) -> None:
        by_attribute: dict[int | Derived, list[tuple[int, Condition]]] = defaultdict(list)
        for position, rule in enumerate(rules):
            for condition in rule:
                by_attribute[condition.attribute].append((1 << position, condition))
        self.items = items
        self._everything = (1 << len(items)) - 1
        tested = [(each, _Survivors(tests)) for each, tests in by_attribute.items()]
        self._survivors = [(each, kept) for each, kept in tested if not isinstance(each, Derived)]
        self._derived = [(each.of, kept) for each, kept in tested if isinstance(each, Derived)]
        self._matches: dict[int, tuple[Item, ...]] = {}

    def signatures(self, states: Sequence[State]) -> list[int]:
        """Each state's bit set of the items that match, worked out a column at a time."""
        bits = [self._everything] * len(states)
        plain: list[Any] = [(itemgetter(index), kept) for index, kept in self._survivors]
        for read, survivors in [*plain, *self._derived]:
            bits = list(map(and_, bits, map(survivors.__getitem__, map(read, states))))
        return bits

    def matching(self, state: State) -> tuple[Item, ...]:
        """The items whose rule the state satisfies, in their given order."""
        bits = self._everything
        for index, survivors in self._survivors:
            bits &= survivors[state[index]]
        for read, survivors in self._derived:
            bits &= survivors[read(state)]
        matches = self._matches.get(bits)
        if matches is None:
            if len(self._matches) >= _REMEMBERED_MATCHES:
                self._matches.clear()
            found, rest = [], bits
            while rest:
                found.append(self.items[(rest & -rest).bit_length() - 1])
                rest &= rest - 1
            matches = self._matches[bits] = tuple(found)
        return matches
