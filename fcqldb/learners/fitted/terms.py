"""The terms of the regression: a rule, a slope or a family, with the action that it is for."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from fcqldb.learners.fitted.sample import Sample, Slope
from fcqldb.rules.columns import Flags, Floats
from fcqldb.rules.conditions import Rule
from fcqldb.rules.families import Families

ALL = -1
"""In place of an action: a term for all of them, which is part of the baseline."""
OWN = -2
"""In place of an action: a family's term, which is for each action where its own member holds."""


@dataclass(frozen=True)
class Tied:
    """In place of a rule: a family, whose members share one value."""

    rule: Rule
    members: tuple[tuple[int, Rule], ...] = field(compare=False)
    """Each action with its rule."""
    own_conditions: int = field(compare=False)
    counts: bool = False
    """Whether it stands for how many members hold, which says only how good a state is."""

    @classmethod
    def of(cls, rule: Rule, families: Families) -> Self:
        """For a rule on own attributes."""
        return cls(
            rule, tuple(families.members(rule).items()), sum(families.is_family((c,)) for c in rule)
        )

    def matches(self, sample: Sample) -> Flags:
        """Actions by states: where the action's member holds."""
        table = np.zeros((sample.actions, len(sample.states)), bool)
        for action, rule in self.members:
            table[action] = sample.columns.matching(rule)
        return table


Line = Rule | Tied
"""What a person reads as one rule."""


class Term(NamedTuple):
    """A column: 1 for the pairs whose state matches the rule and whose action is this, or `ALL`."""

    rule: Line | Slope
    action: int

    def members(self) -> Iterator[tuple[Rule, int]]:
        """The ordinary rules and actions that it gives a value."""
        if isinstance(self.rule, Tied):
            for action, rule in self.rule.members:
                yield rule, ALL if self.action == ALL else action
        elif not isinstance(self.rule, Slope):
            yield self.rule, self.action


def lines_of(terms: Iterable[Term]) -> list[Line]:
    """The distinct rules and families of some terms."""
    return list(dict.fromkeys(rule for rule, _ in terms if not isinstance(rule, Slope)))


def rules_of(terms: Iterable[Term]) -> list[Rule]:
    """The distinct rules of some terms, with a family's members in its place."""
    return list(dict.fromkeys(rule for term in terms for rule, _ in term.members()))


def size_of(line: Line | Slope) -> int:
    """How many features it makes."""
    return len(line.members) if isinstance(line, Tied) else 1


def preferences_of(sample: Sample, values: Mapping[Term, float]) -> Floats:
    """Actions by states: the sum of the values of terms that are not for all actions."""
    table = np.zeros((sample.actions, len(sample.states)))
    for (rule, action), value in values.items():
        if isinstance(rule, Tied):
            table += value * rule.matches(sample)
        else:
            table[action] += value * sample.column(rule)
    return table
