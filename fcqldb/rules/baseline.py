"""How good a state is, whatever is done there. It adds the same to every action's value.

The Python export holds this source, so it may use only the standard library.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import cos, fsum
from typing import Any, NamedTuple

from fcqldb.rules.conditions import Rule
from fcqldb.rules.matching import Matcher
from fcqldb.spaces.values import State

FARTHEST = 1e6
"""A number further than this many standard deviations from its centre counts as so far."""


class Wave(NamedTuple):
    """weight * cos(phase + the sum of frequency * standardised attribute)."""

    weight: float
    phase: float
    frequencies: Sequence[tuple[int, float]]


@dataclass(frozen=True, eq=False)
class Baseline:
    """The sum of the values of the rules that match, and of some waves over the numbers."""

    rules: Mapping[Rule, float] = field(default_factory=dict)
    waves: Sequence[Wave] = ()
    scales: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    """Each number's centre and spread. A missing number stands at its centre."""

    @cached_property
    def _matcher(self) -> Matcher[float]:
        return Matcher(list(self.rules.values()), list(self.rules))

    def of(self, state: State) -> float:
        """Its value in a state."""
        scaled = {}
        for index, (centre, spread) in self.scales.items():
            value: Any = centre if state[index] is None else state[index]
            scaled[index] = min(max((value - centre) / spread, -FARTHEST), FARTHEST)
        waves = (
            weight * cos(phase + sum(frequency * scaled[index] for index, frequency in frequencies))
            for weight, phase, frequencies in self.waves
        )
        return fsum([*self._matcher.matching(state), *waves])
