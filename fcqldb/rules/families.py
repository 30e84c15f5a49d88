"""Families: one rule about each action's own attributes, such as `ACTION_1 = enemy`.

An own attribute stands for a different attribute for each action: `ACTION_1` is `up_1` for up and
`left_1` for left. A family's members are the ordinary rules that it becomes for each action.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fcqldb.errors import Error, unknown
from fcqldb.rules.columns import Columns, Integers
from fcqldb.rules.conditions import Condition, Derived, Rule, conjunction
from fcqldb.rules.scorecard import Input, Number, places_read
from fcqldb.rules.text import rule_text
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.offers import ActionNames
from fcqldb.spaces.values import Value

PLACEHOLDER = "ACTION"
_REMEMBERED = 4096
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+|[^\W_0-9A-Za-z]+")

Declared = Mapping[str, Mapping[str, str]]
"""Own attributes by name, each with the name of its attribute for each action's name."""


class Families:
    """The own attributes of a run. In a family's rule, their places follow those of a state."""

    def __init__(
        self, attributes: Sequence[Attribute], actions: Sequence[Action], declared: Declared
    ) -> None:
        self._shared = len(attributes)
        named = {**_inferred(attributes, actions), **_checked(attributes, actions, declared)}
        self._places = list({tuple(own.items()): own for own in named.values()}.values())
        """For each own attribute: the place of its attribute, by action."""
        names = {tuple(own.items()): name for name, own in named.items()}.values()
        kinds = [attributes[next(iter(own.values()))].kind for own in self._places]
        self.attributes = [*attributes, *map(Attribute, names, kinds)]
        """Those of a state, then the own ones."""
        self.own = range(self._shared, len(self.attributes))
        members = {place for own in self._places for place in own.values()}
        self.seen = [place for place in range(len(self.attributes)) if place not in members]
        """What an action sees: its own attributes, and those that belong to no action."""
        self._actions = len(actions)
        self._for_actions = lru_cache(_REMEMBERED)(self._conditions_by_action)

    def is_family(self, read: Input) -> bool:
        """Whether a rule or a number reads an own attribute."""
        return any(place in self.own for place in places_read(read))

    def text(self, rule: Rule) -> str:
        """A family's rule as text. `parse_rule` reads it back, given `attributes`."""
        return rule_text(rule, self.attributes)

    def places(self, own: int) -> dict[int, int]:
        """For each action that has an own attribute, the place in a state of its attribute."""
        return self._places[own - self._shared]

    def members(self, rule: Rule) -> dict[int, Rule]:
        """A family's rule for each action that has the attributes which it tests."""
        by_action = enumerate(zip(*map(self._for_actions, rule), strict=True))
        return {action: conjunction(each) for action, each in by_action if None not in each}

    def numbers(self, read: Number) -> dict[int, Number]:
        """The same for a number that reads own attributes."""
        members = self.members((Condition(read.attribute, "=", None),))
        return {a: read._replace(attribute=rule[0].attribute) for a, rule in members.items()}

    def plain_rules(self, rule: Rule) -> list[Rule]:
        """A family's members, or any other rule by itself."""
        return list(self.members(rule).values()) if self.is_family(rule) else [rule]

    def _conditions_by_action(self, condition: Condition) -> list[Any]:
        return [self._for_action(condition, action) for action in range(self._actions)]

    def family_of(self, rule: Rule, action: int) -> Rule | None:
        """The family of which a rule is an action's member, if there is one."""
        own = {each.get(action): place for place, each in zip(self.own, self._places, strict=True)}
        if any(isinstance(each.attribute, Derived) for each in rule):
            return None
        places = [own.get(each.sources[0], each.sources[0]) for each in rule]
        family = conjunction(c._replace(attribute=p) for c, p in zip(rule, places, strict=True))
        return family if self.is_family(family) and set(places) <= set(self.seen) else None

    def _for_action(self, condition: Condition, action: int) -> Condition | None:
        places: list[Any] = [
            self._places[place - self._shared].get(action) if place in self.own else place
            for place in condition.sources
        ]
        if None in places or len(set(places)) < len(places):
            return None
        if not isinstance(condition.attribute, Derived):
            return condition._replace(attribute=places[0])
        weight = condition.attribute.weight
        first, second = sorted(places) if weight in (0, 1) else places
        return condition._replace(attribute=Derived(first, second, weight))

    def columns(self, columns: Columns, states: Integers, actions: Integers) -> Columns:
        """A row for each pair of a state and an action, with `attributes`. Search these.

        An own attribute is missing for an action that has none.
        """
        arrays = [columns.array(place, states) for place in range(self._shared)]
        categories = [columns.categories.get(place) for place in range(self._shared)]
        for own, attribute in zip(self._places, self.attributes[self._shared :], strict=True):
            codes: dict[Value, int] = {None: 0} if len(own) < self._actions else {}
            is_number = attribute.kind == "number"
            array = np.full(len(states), np.nan) if is_number else np.zeros(len(states), np.intp)
            for action, place in own.items():
                values = arrays[place][actions == action]
                if not is_number:
                    shared = [codes.setdefault(v, len(codes)) for v in columns.categories[place]]
                    values = np.array(shared, np.intp)[values]
                array[actions == action] = values
            arrays.append(array)
            categories.append(None if is_number else list(codes))
        return Columns.from_arrays(self.attributes, arrays, categories)


def _inferred(
    attributes: Sequence[Attribute], actions: Sequence[Action]
) -> dict[str, dict[int, int]]:
    """The names that differ only in a word or phrase that tells the actions apart."""
    owners: dict[tuple[str, ...], set[int]] = defaultdict(set)
    for index, action in enumerate(actions):
        for phrase, _, _ in _phrases(action.name):
            owners[phrase].add(index)
    found: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    numbered = set()
    for place, attribute in enumerate(attributes):
        for phrase, start, end in _phrases(attribute.name):
            name = attribute.name[:start] + PLACEHOLDER + attribute.name[end:]
            if len(owners.get(phrase, ())) == 1:
                found[name, attribute.kind].setdefault(min(owners[phrase]), place)
            elif "".join(phrase).isdigit():
                numbered.add(name)  # Beside `x2`, the names `x0` and `x1` are only a numbering.
    taken = numbered | {attribute.name for attribute in attributes}
    return {
        name: dict(sorted(own.items()))
        for (name, _), own in found.items()
        if len(own) >= max(2, min(3, len(actions)), len(actions) / 2) and name not in taken
    }


def _phrases(name: str) -> Iterator[tuple[tuple[str, ...], int, int]]:
    """Each run of up to four words, with where it starts and ends. The shorter come first."""
    words = list(_WORDS.finditer(name))
    for length in range(1, 5):
        for first in range(len(words) - length + 1):
            run = words[first : first + length]
            yield tuple(word[0].casefold() for word in run), run[0].start(), run[-1].end()


def _checked(
    attributes: Sequence[Attribute], actions: Sequence[Action], declared: Declared
) -> dict[str, dict[int, int]]:
    places = {attribute.name: place for place, attribute in enumerate(attributes)}
    names = ActionNames(actions)
    indices = {action: names.index(action) for own in declared.values() for action in own}
    for name, own in declared.items():
        for attribute in own.values():
            if attribute not in places:
                raise unknown("attribute", attribute, list(places))
        if name in places:
            raise Error(f"The family {name!r} has the name of an attribute. Give it another.")
        if len(own) < 2 or len({attributes[places[each]].kind for each in own.values()}) > 1:
            raise Error(
                f"The family {name!r} needs an attribute for each of at least two actions, and "
                "these must be all numbers or all categories."
            )
    return {
        name: dict(sorted((indices[action], places[each]) for action, each in own.items()))
        for name, own in declared.items()
    }
