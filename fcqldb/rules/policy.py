"""The one evaluator: from a state to action values and probabilities.

Knowledge is rows of (tier, rule, a value for each action). A Q-table row is a row whose rule is one
whole state. The lowest tier with a matching row decides, and its rows combine by `max` or `sum`.

The first tiers may instead be lines. Each keeps the actions that it values most, of those that are
still in the running. The last tier, with the scorecard, then chooses among those that are left.

The Python export holds this source, so it may use only the standard library.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import groupby
from math import exp, floor
from operator import attrgetter
from typing import TypeVar

from fcqldb.errors import Error
from fcqldb.rules.conditions import Rule
from fcqldb.rules.matching import Matcher
from fcqldb.rules.scorecard import Scorecard
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State

T = TypeVar("T")

Mask = str | None
"""A '0' or '1' for each action; None allows them all."""

_REMEMBERED = 20_000

RANDOM, FEATURE, TABLE, LOG = range(4)
"""Which case chose an action."""


@dataclass(slots=True, eq=False)
class Feature:
    """A rule with a value for each action, or with the one action that it forbids."""

    feature_id: int
    rule: Rule
    tier: int
    values: list[float]
    pinned: bool = False
    forbids: int | None = None


@dataclass(eq=False)
class Policy:
    """A cache of the tables that say how to act. Only `Store` changes one."""

    attributes: Sequence[Attribute]
    """The observed attributes, then those that the learner remembers."""
    observed: int
    actions: Sequence[Action]
    combine: str
    table_tier: int
    q_row: Callable[[State], list[float] | None]
    features: dict[int, Feature] = field(default_factory=dict)
    prohibitions: list[Feature] = field(default_factory=list)
    parameters: dict[str, float] = field(default_factory=dict)
    """`temperature` or `doubt`, and `epsilon`, set how actions are drawn. Each is 0 if absent."""
    scorecard: Scorecard | None = None
    """It adds to the values of the tier that decides."""
    line_tiers: int = 0
    """The tiers up to this one are lines."""
    resolution: float = 0.0
    """Values are rounded to multiples of it, so that 0.1 + 0.2 ties with 0.3."""
    model: "Policy | None" = None
    """What estimates the actions' values, if this policy only chooses among them."""
    guide: "tuple[Policy, float] | None" = None
    """Another policy, and the share of the draws that follow it."""

    def __post_init__(self) -> None:
        self._zeros = [[0.0] * len(self.actions)]
        self._uniform = [1.0 / len(self.actions) for _ in self.actions]
        self.reindex()

    def reindex(self) -> None:
        """Take account of features and prohibitions that came or went."""
        features = sorted(self.features.values(), key=lambda f: (f.tier, f.feature_id))
        self.matcher = Matcher(features, [feature.rule for feature in features])
        self._last: tuple[State | None, tuple[Feature, ...]] = (None, ())
        with suppress(AttributeError):
            del self._prohibitions

    @cached_property
    def _prohibitions(self) -> Matcher[Feature]:
        """Built on first use, because a log's cautions come and go by the thousand."""
        return Matcher(self.prohibitions, [p.rule for p in self.prohibitions])

    def matching(self, state: State) -> tuple[Feature, ...]:
        """The features that match a state, lowest tier first."""
        last = self._last
        if state is not last[0]:
            last = self._last = (state, self.matcher.matching(state))
        return last[1]

    def deciding(self, state: State) -> tuple[Sequence[Feature], list[float] | None]:
        """The features and the Q-table row, if any, of the lowest tier that matches."""
        features = self.matching(state)
        if self.line_tiers:
            features = tuple(feature for feature in features if feature.tier > self.line_tiers)
        if not features:
            return (), self.q_row(state)
        tier = features[0].tier
        if features[-1].tier != tier:
            features = tuple(feature for feature in features if feature.tier == tier)
        row = self.q_row(state) if self.table_tier <= tier else None
        return (() if row is not None and self.table_tier < tier else features), row

    def _rows(self, state: State) -> tuple[int, list[list[float]]]:
        features, row = self.deciding(state)
        rows = [feature.values for feature in features]
        if self.scorecard is not None:
            rows.append(self.scorecard.values(state))
        if row is not None:
            return TABLE, [*rows, row]
        if rows:
            return FEATURE, rows
        return (FEATURE if self.line_tiers else RANDOM), self._zeros

    def _combined(self, rows: list[list[float]]) -> list[float]:
        if len(rows) == 1 and not self.resolution:
            return rows[0]
        if self.combine == "max":
            return list(map(max, *rows))
        sums: list[float] = list(map(sum, zip(*rows, strict=True)))
        if self.resolution:
            return [floor(total / self.resolution + 0.5) * self.resolution for total in sums]
        return sums

    def values(self, state: State) -> list[float]:
        """What chooses among the actions that the lines leave. Do not change the list."""
        return self._combined(self._rows(state)[1])

    def action_values(self, state: State) -> list[float]:
        """What each action is estimated to be worth."""
        return (self.model or self).values(state)

    def narrowed(self, state: State, allowed: Mask) -> Mask:
        """The allowed actions that the lines leave."""
        if not self.line_tiers:
            return allowed
        for tier, features in groupby(self.matching(state), attrgetter("tier")):
            if tier <= self.line_tiers:
                rows = [each.values for each in features]
                values = only_allowed(list(map(sum, zip(*rows, strict=True))), allowed)
                top = max(values)
                allowed = "".join(["1" if value == top else "0" for value in values])
        return allowed

    def forbidding(self, state: State) -> tuple[Feature, ...]:
        """The prohibitions that match a state."""
        return self._prohibitions.matching(state)

    def allowed(self, state: State, mask: Mask) -> Mask:
        """Narrow the environment's mask by the prohibitions. An empty result is an error.

        A stored mask does not allow the actions that were added after it.
        """
        if mask is not None:
            if "1" not in mask:
                raise Error("The action mask allows no action.")
            mask = mask.ljust(len(self.actions), "0")
        if not self.prohibitions:
            return mask
        for prohibition in self.forbidding(state):
            assert prohibition.forbids is not None
            mask = mask or "1" * len(self.actions)
            mask = f"{mask[: prohibition.forbids]}0{mask[prohibition.forbids + 1 :]}"
        if mask is not None and "1" not in mask:
            raise Error(f"The rules forbid every available action in the state {state}.")
        return mask

    def greedy(self, state: State, allowed: Mask) -> int:
        """The first allowed action among those of the largest value."""
        values = only_allowed(self.values(state), self.narrowed(state, allowed))
        return values.index(max(values))

    @property
    def is_one_sum(self) -> bool:
        """Whether the Q table, the scorecard and all features but the lines add up."""
        tiers = {each.tier for each in self.features.values() if each.tier > self.line_tiers}
        return self.combine == "sum" and tiers <= {self.table_tier}

    def depends_on_whole(self, state: State) -> bool:
        """Whether a state's values depend on more than which rules match it."""
        return bool(self.scorecard or self.guide) or self.q_row(state) is not None

    def for_each(
        self, decide: Callable[[State, Mask], T], states: Sequence[State], masks: Sequence[Mask]
    ) -> list[T]:
        """`decide(state, allowed)` for many states, worked out once for those that match alike."""
        own = [state if self.depends_on_whole(state) else None for state in states]
        signatures = self.matcher.signatures(states), self._prohibitions.signatures(states)
        known: dict[object, T] = {}
        decisions = []
        for state, key in zip(states, zip(masks, own, *signatures, strict=True), strict=True):
            if key not in known:
                known[key] = decide(state, self.allowed(state, key[0]))
            decisions.append(known[key])
        return decisions

    def probabilities(
        self, state: State, allowed: Mask, parameters: dict[str, float] | None = None
    ) -> tuple[int, list[float]]:
        """The case that chooses, and each action's probability, by its own or other `parameters`.

        Rows that combine by `max` compete as (row, action) pairs, which is equation 3 for
        features and equation 4 for a Q-table row. Do not change the list.
        """
        case, chances = self._own_probabilities(state, allowed, parameters)
        if self.guide is None:
            return case, chances
        guide, share = self.guide
        guided = guide.probabilities(state, allowed)[1]
        return case, [a + share * (b - a) for a, b in zip(chances, guided, strict=True)]

    def _own_probabilities(
        self, state: State, allowed: Mask, parameters: dict[str, float] | None
    ) -> tuple[int, list[float]]:
        case, rows = self._rows(state)
        if case == RANDOM and allowed is None:
            return case, self._uniform
        parameters = parameters or self.parameters
        temperature = parameters.get("temperature")
        if self.combine == "sum" or not temperature:
            rows = [self._combined(rows)]
        running = self.narrowed(state, allowed)
        if running is not None:
            rows = [only_allowed(row, running) for row in rows]
        top = max(map(max, rows))
        if doubt := parameters.get("doubt"):
            weights = _inverse_gap_weights(rows[0], doubt)
        elif temperature:
            weights = [exp((value - top) / temperature) for value in rows[0]]
            for row in rows[1:]:
                for action, value in enumerate(row):
                    weights[action] += exp((value - top) / temperature)
        else:
            weights = [float(value == top) for value in rows[0]]
        epsilon = parameters.get("epsilon", 0.0)
        scale = (1.0 - epsilon) / sum(weights)
        if not epsilon:
            return case, [weight * scale for weight in weights]
        flags = allowed or "1" * len(weights)
        share = epsilon / flags.count("1")
        return case, [w * scale + share * (f == "1") for w, f in zip(weights, flags, strict=True)]


class FixedPolicy(Policy):
    """A policy that no longer changes, and so can remember its probabilities."""

    @classmethod
    def of(cls, policy: Policy) -> "FixedPolicy":
        """A view of a policy. Make a new one when that changes."""
        return cls(**{each.name: getattr(policy, each.name) for each in fields(policy)})

    @cached_property
    def _known(self) -> dict[object, tuple[int, list[float]]]:
        return {}

    def probabilities(
        self, state: State, allowed: Mask, parameters: dict[str, float] | None = None
    ) -> tuple[int, list[float]]:
        if parameters or self.depends_on_whole(state) or len(self._known) > _REMEMBERED:
            return super().probabilities(state, allowed, parameters)
        key = self.matching(state), allowed
        known = self._known.get(key)
        if known is None:
            known = self._known[key] = super().probabilities(state, allowed)
        return known


def _inverse_gap_weights(values: list[float], doubt: float) -> list[float]:
    """Chances that fall with the square of the gap to the best. They never starve an action."""
    top, choices = max(values), len(values) - values.count(float("-inf"))
    gaps = [(top - value) / doubt for value in values]
    chances = [1.0 / (choices + gap * gap) for gap in gaps]
    chances[values.index(top)] += 1.0 - sum(chances)
    return chances


def only_allowed(values: list[float], allowed: Mask) -> list[float]:
    """The values with minus infinity in place of those of masked actions."""
    if allowed is None:
        return values
    return [v if flag == "1" else float("-inf") for v, flag in zip(values, allowed, strict=True)]


def draw_index(probabilities: Sequence[float], draw: float) -> int:
    """Turn a uniform draw into an index. An index of probability 0 is never returned."""
    for index, probability in enumerate(probabilities):
        draw -= probability
        if draw < 0.0:
            return index
    return max(index for index, probability in enumerate(probabilities) if probability > 0.0)
