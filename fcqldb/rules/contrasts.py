"""How the actions are related, as contrasts: lists that have a factor for each action.

A weight on a contrast is shared by the actions that it spans. So prices learn from their
neighbours, and the parts of a vector action from each other.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fcqldb.errors import Error
from fcqldb.rules.columns import Floats
from fcqldb.spaces.actions import PART_JOINER, Action
from fcqldb.spaces.offers import ActionNames

EVERY_ACTION = 0
"""The contrast that adds the same to every action."""
FEWEST_LEVELS = 5
"""With fewer levels there is next to nothing to share."""
COSINES = 6
"""So many slow cosines hold a curve with a peak or two."""

_NUMERAL = re.compile(r"(?:(?<!\w)-)?[0-9]+(?:\.[0-9]+)?")


class Contrasts:
    """The contrasts of a run's actions. Each is known by its row in `factors`."""

    def __init__(self, actions: Sequence[Action], declared: Sequence[Any] = ()) -> None:
        """`declared` lists the actions from the lowest to the highest."""
        self.names: list[str] = []
        self._rows: list[Floats] = []
        self._add("every action", np.ones(len(actions)))
        identity = np.eye(len(actions))
        self.singles = [self._add(a.name, row) for a, row in zip(actions, identity, strict=True)]
        """The indicator of each action."""
        self.choices: list[list[int]] = []
        """For each part of an action, the indicators of its values. A plain action has one part."""
        self.cosines: list[list[int]] = []
        """For each ordered part, its cosines, the slowest first."""
        self.level: int | None = None
        """For ordered actions, the contrast whose factors are their levels."""
        self.square: int | None = None
        """That of the levels' squares."""
        if actions[0].vector and not declared:
            self._add_parts(actions)
        else:
            self.choices.append(self.singles)
            levels = _declared_levels(actions, declared) if declared else _levels(actions)
            if levels is not None:
                self._add_cosines("action", levels)
                self.level = self._add("level", levels)
                self.square = self._add("level squared", levels**2)
        self.leads: dict[int, int] = {}
        """For each part with two values, by its place: the lead of the second over the first."""
        for part, values in enumerate(self.choices):
            if len(values) == 2:
                first, second = values
                name = f"{self.names[second]} against {self.names[first]}"
                self.leads[part] = self._add(name, (self._rows[second] - self._rows[first]) / 2)
        self.factors: Floats = np.array(self._rows)
        self.places = {name: place for place, name in enumerate(self.names)}

    def parts_of(self, action: int) -> list[int]:
        """For each part of an action, the indicator of its value."""
        return [each for values in self.choices for each in values if self.factors[each, action]]

    def _add(self, name: str, factors: Floats) -> int:
        self.names.append(name)
        self._rows.append(np.asarray(factors, float))
        return len(self.names) - 1

    def _add_parts(self, actions: Sequence[Action]) -> None:
        vectors = np.array([json.loads(str(action.value)) for action in actions])
        settings = _part_names(actions, vectors)
        for number, values in enumerate(vectors.T):
            name, distinct = f"action[{number}]", np.unique(values)
            self.choices.append([self._add(settings[number, v], values == v) for v in distinct])
            if len(distinct) >= FEWEST_LEVELS:
                self._add_cosines(name, values)

    def _add_cosines(self, name: str, levels: Floats) -> None:
        distinct, ranks = np.unique(levels, return_inverse=True)
        angles = np.pi * (ranks + 0.5) / len(distinct)
        orders = range(1, min(len(distinct), COSINES + 1))
        cosines = [self._add(f"cosine {k} of {name}", np.cos(k * angles)) for k in orders]
        self.cosines.append(cosines)


def _part_names(actions: Sequence[Action], vectors: Floats) -> dict[tuple[int, float], str]:
    """By part and value: its piece of the actions' names, or else such as `action[0] = 2`."""
    plain = {(n, v): f"action[{n}] = {v}" for row in vectors.tolist() for n, v in enumerate(row)}
    pieces: set[tuple[int, float, str]] = set()
    for action, vector in zip(actions, vectors.tolist(), strict=True):
        names = action.name.split(PART_JOINER)
        if not len(names) == len(vector) > 1:
            return plain
        pieces.update(zip(range(len(names)), vector, names, strict=True))
    is_named = len(pieces) == len({piece for *_, piece in pieces}) == len(plain)
    return {(number, value): piece for number, value, piece in pieces} if is_named else plain


def _levels(actions: Sequence[Action]) -> Floats | None:
    """The number in each name, if the names are otherwise alike, as `8` or `price_8` are."""
    numerals = [_NUMERAL.findall(action.name) for action in actions]
    patterns = {_NUMERAL.sub("#", action.name) for action in actions}
    if len(actions) < FEWEST_LEVELS or len(patterns) > 1 or len(numerals[0]) != 1:
        return None
    levels = np.array([float(numeral) for (numeral,) in numerals])
    is_usable = len(np.unique(levels)) == len(levels) and np.abs(levels).max() < 1e15
    return levels if is_usable else None


def _declared_levels(actions: Sequence[Action], declared: Sequence[Any]) -> Floats:
    """Each action's place in the declared order. One that was added later comes after those."""
    order = list(map(ActionNames(actions).index, declared))
    if len(set(order)) < len(order) or len(order) < 3:
        raise Error("action_order lists three or more actions, each once, from lowest to highest.")
    order += [index for index in range(len(actions)) if index not in order]
    return np.argsort(order).astype(float)
