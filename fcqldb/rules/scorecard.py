"""A weighted sum over a state's numbers, over rules that hold, and over waves in those.

The Python export holds this source, so it may use only the standard library.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import cos, fsum
from typing import Any, NamedTuple

from fcqldb.rules.conditions import Derived, Rule, sources_of
from fcqldb.rules.matching import Matcher
from fcqldb.spaces.values import State


class Number(NamedTuple):
    """A numeric attribute or a ratio, kept between two bounds. If missing, it is the usual one."""

    attribute: int | Derived
    usual: float
    low: float
    high: float


Input = Number | Rule
"""A rule counts as 1 where it holds, and else as 0."""
UNBOUNDED = (-1e300, 1e300)
"""The bounds of a number that a short policy weighs."""


def places_read(read: Input) -> list[int]:
    """The places in a state that an input reads."""
    if isinstance(read, Number):
        return list(sources_of(read.attribute))
    return [place for condition in read for place in condition.sources]


class Wave(NamedTuple):
    """cos(phase + the sum of frequency * input). An input is given by its place."""

    phase: float
    frequencies: Sequence[tuple[int, float]]


class Term(NamedTuple):
    """It adds weight * column * the contrast's factor to each action's value."""

    column: int
    """The inputs come first, and then the waves."""
    contrast: int
    weight: float


@dataclass(frozen=True, eq=False)
class Scorecard:
    """What terms add to the actions' values."""

    inputs: Sequence[Input]
    waves: Sequence[Wave]
    contrasts: Sequence[Sequence[float]]
    """Each has a factor for every action."""
    terms: Sequence[Term]

    @cached_property
    def _numbers(self) -> list[tuple[int, Number]]:
        return [(i, each) for i, each in enumerate(self.inputs) if isinstance(each, Number)]

    @cached_property
    def _matcher(self) -> Matcher[int]:
        rules = {i: each for i, each in enumerate(self.inputs) if not isinstance(each, Number)}
        return Matcher(list(rules), list(rules.values()))

    def read(self, state: State) -> list[float]:
        """The inputs' values in a state."""
        inputs = [0.0] * len(self.inputs)
        for place in self._matcher.matching(state):
            inputs[place] = 1.0
        for place, (attribute, usual, low, high) in self._numbers:
            value: Any = attribute.of(state) if isinstance(attribute, Derived) else state[attribute]
            if value is None:
                value = usual
            inputs[place] = low if value < low else high if value > high else value
        return inputs

    def columns(self, state: State) -> list[float]:
        """The values of the inputs, and then of the waves."""
        inputs = self.read(state)
        angles = (phase + sum(f * inputs[i] for i, f in parts) for phase, parts in self.waves)
        return [*inputs, *map(cos, angles)]

    def values(self, state: State) -> list[float]:
        """What the terms add to each action."""
        columns = self.columns(state)
        products: list[list[float]] = [[] for _ in self.contrasts]
        for column, contrast, weight in self.terms:
            products[contrast].append(weight * columns[column])
        sums = list(map(fsum, products))
        return [
            fsum(total * factor for total, factor in zip(sums, factors, strict=True))
            for factors in zip(*self.contrasts, strict=True)
        ]
