"""A draft: a model or a short policy, as a round of `fitted` or `simplify` leaves it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fcqldb.rules.columns import ArrayScorecard
from fcqldb.rules.conditions import Rule
from fcqldb.rules.policy import Feature, Policy
from fcqldb.spaces.values import State

CHOOSE, AVOID, ELSE, SCORE, SLOPE, LEVEL = "choose", "avoid", "else", "score", "slope", "level"
"""The kinds of entry. The first two narrow the choice, and `level` changes none."""


class Member(NamedTuple):
    """What a rule adds to one action."""

    rule: Rule
    action: int
    value: float
    hope: float = 0.0


class Entry(NamedTuple):
    """A line of a short policy, or a feature of a model."""

    kind: str
    rule: str
    """As text. That of a family has its own attributes, and that of a slope is its attribute."""
    contrast: str
    """The name of the actions that it is about."""
    is_family: bool
    text: str
    effect: float | None
    """A model's weight, or what a short policy's line gains where it decides."""
    standard_error: float | None
    support: int | None
    share: float | None
    members: Sequence[Member] = ()


class Cell(NamedTuple):
    """What the Q table adds to one action in one state."""

    state_id: int
    action: int
    value: float
    hope: float
    support: int
    standard_error: float | None
    """None for an action that was never allowed there."""


@dataclass(frozen=True, eq=False)
class Draft:
    """An action's value is the sum of the scorecard, the entries that score, and the Q table."""

    entries: Sequence[Entry]
    scorecard: ArrayScorecard
    contrasts: Sequence[str]
    """The names of the scorecard's contrasts."""
    figures: Mapping[str, float]
    """A model's variances and shrinkages, or a short policy's size and resolution."""
    hopes: Sequence[float] = ()
    """For each of a model's terms, its weight in the hopeful values by which it explores."""
    cells: Sequence[Cell] = ()
    states: Mapping[int, State] = field(default_factory=dict)
    """Those of the cells, by id."""

    @property
    def lines(self) -> int:
        """How many of the entries narrow the choice."""
        return sum(entry.kind in (CHOOSE, AVOID) for entry in self.entries)

    @property
    def tiers(self) -> list[int]:
        """That of each entry. A line has one of its own, and all that scores shares the last."""
        last = self.lines + 1
        return [min(position, last) for position in range(1, len(self.entries) + 1)]

    def drawing(self, sampled: bool) -> dict[str, float]:
        """The parameters by which it draws its actions, if it is `sampled`."""
        return {name: sampled * self.figures.get(name, 0.0) for name in ("temperature", "epsilon")}

    def policy(self, bounds: Policy, hopeful: bool = False) -> Policy:
        """The draft as a greedy policy, under the prohibitions of another."""
        features: dict[tuple[Rule, int], Feature] = {}
        for entry, tier in zip(self.entries, self.tiers, strict=True):
            for rule, action, value, hope in entry.members:
                if (rule, tier) not in features:
                    zeros = [0.0] * len(bounds.actions)
                    features[rule, tier] = Feature(len(features) + 1, rule, tier, zeros)
                features[rule, tier].values[action] += hope if hopeful else value
        scorecard = self.scorecard
        if hopeful:
            terms = zip(scorecard.terms, self.hopes, strict=True)
            scorecard = replace(scorecard, terms=[t._replace(weight=hope) for t, hope in terms])
        rows = {state_id: [0.0] * len(bounds.actions) for state_id in self.states}
        for cell in self.cells:
            rows[cell.state_id][cell.action] = cell.hope if hopeful else cell.value
        table = {self.states[state_id]: row for state_id, row in rows.items()}
        combine = "max" if self.figures.get("competes") else "sum"
        return Policy(
            bounds.attributes, bounds.observed, bounds.actions, combine, self.lines + 1, table.get,
            {feature.feature_id: feature for feature in features.values()}, bounds.prohibitions,
            scorecard=scorecard if scorecard.terms else None, line_tiers=self.lines,
            resolution=self.figures.get("resolution", 0.0),
        )  # fmt: skip
