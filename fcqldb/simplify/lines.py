"""What a list is, and how it becomes ordinary features.

Each line keeps or drops some of the actions that are still in the running, unless that would leave
none. The last line, the default, takes one of those that are left, or draws among them.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

from fcqldb.rules.conditions import Condition, Derived, Rule
from fcqldb.rules.families import Families
from fcqldb.rules.policy import Feature, Policy
from fcqldb.rules.text import attribute_text

CHOOSE, AVOID, LOWEST, HIGHEST = "choose", "avoid", "lowest", "highest"

_AWKWARD = 0.1
"""What `!=` or a fitted threshold adds to a length, so that `=` or `a <= b` wins a tie."""


class Line(NamedTuple):
    """A line about one action, or with None about every action for which a family's rule holds."""

    rule: Rule = ()
    action: int | None = None
    kind: str = CHOOSE
    ranked: int | None = None
    """The own attribute whose lowest or highest value a line keeps."""

    @property
    def is_plain(self) -> bool:
        """Whether it settles the choice wherever its rule holds."""
        return self.kind == CHOOSE and (self.action is not None or not self.rule)

    @property
    def length(self) -> float:
        """How much there is to read: a half for each attribute and each value."""
        return (self.ranked is not None) / 2 + sum(map(_length, self.rule))

    def terms(self, families: Families) -> list[tuple[Rule, int]]:
        """Ordinary rules, each with the action for which it counts."""
        if self.ranked is not None:
            pairs = permutations(own_places(families, self.ranked).items(), 2)
            return [
                (
                    (Condition(Derived(lower, higher, -1.0), "<=", 0),),
                    a if self.kind == LOWEST else b,
                )
                for (a, lower), (b, higher) in pairs
            ]
        if self.action is not None:
            return [(self.rule, self.action)]
        return [(rule, action) for action, rule in families.members(self.rule).items()]

    def family(self, families: Families) -> str | None:
        """The text that stands for all of its terms, unless it has only one."""
        if self.ranked is not None:
            return f"{attribute_text(self.ranked, families.attributes)} is {self.kind}"
        return families.text(self.rule) if self.rule and self.action is None else None


def _length(condition: Condition) -> float:
    attribute, op, value = condition
    is_awkward = op not in ("=", "in")
    if isinstance(attribute, Derived) and not attribute.weight:
        is_awkward = not condition.holds(1)
    elif isinstance(attribute, Derived) and (attribute.weight, value) == (-1, 0):
        return 1.0
    return (len(condition.sources) + len(condition.members)) / 2 + _AWKWARD * is_awkward


Lines = tuple[Line, ...]
"""A list in order. Its last line is the default."""


def is_plain(lines: Lines) -> bool:
    """Whether the first line that holds decides."""
    return all(line.is_plain for line in lines)


def own_places(families: Families, own: int) -> dict[int, int]:
    """For each action that has it, the place in a state of one of its own attributes."""
    members = families.members((Condition(own, "=", None),))
    return {action: rule[0].sources[0] for action, rule in members.items()}


def weights(lines: Lines, families: Families, actions: int) -> list[int]:
    """For each line but the default, a power of two that outweighs all later lines together."""
    found, later = [], actions  # The default gives each action its rank.
    for line in reversed(lines[:-1]):
        found.append(1 << later.bit_length())
        later += found[-1] * max(Counter(action for _, action in line.terms(families)).values())
    return found[::-1]


@dataclass(frozen=True)
class RuleList:
    """A fitted list. Two are equal if they read the same."""

    lines: Lines
    features: Sequence[Sequence[Feature]] = field(compare=False)
    """Those of each line. A plain list has a tier a line, and any other adds up one tier."""
    supports: Sequence[int] = field(compare=False)
    """The visits on which each line narrows the choice."""
    visits: int = field(compare=False)
    loss: float = field(compare=False)
    """What its disagreements cost, where those of the best single action cost 1."""

    @property
    def draws(self) -> bool:
        """Whether it draws among the actions that its lines leave."""
        return self.lines[-1].action is None

    def policy(self, original: Policy) -> Policy:
        """The list as a policy, under the original's prohibitions."""
        features = {each.feature_id: each for line in self.features for each in line}
        spaces = (original.attributes, original.observed, original.actions)
        combine, tier = ("max" if is_plain(self.lines) else "sum"), self.features[-1][0].tier + 1
        return Policy(*spaces, combine, tier, lambda _: None, features, original.prohibitions)
