"""Which internal state a step leads to, and how the features say so.

A *sight* is the name of an observation. A *place* is where the learner believes it is: a sight, or
one of the internal states, such as `3b`, into which an ambiguous sight has been split. An
*entrance* is a way of arriving at a sight. Each internal state owns some entrances, and is the
feature `<the observation> AND came_from IN (<its entrances>) AND internal_state = 3b`.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from fcqldb.rules.conditions import Condition, Rule, conjunction
from fcqldb.rules.policy import Feature, Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State, Value

REMEMBERED = [Attribute("came_from", "category"), Attribute("internal_state", "category")]
NOTHING_REMEMBERED = (None, None)
START = "start"
_CACHED_SIGHTS = 20_000


class Entrance(NamedTuple):
    """Arriving at a sight by an action from a place, or from `START` by the action -1."""

    origin: str
    action: int
    sight: str


@dataclass
class Automaton:
    """The owner of each known entrance to an ambiguous sight."""

    owners: dict[Entrance, str] = field(default_factory=dict)
    sights: dict[str, str] = field(default_factory=dict)
    """The sight of each internal state."""
    usual: dict[str, str] = field(default_factory=dict)
    """For each ambiguous sight, the internal state that takes entrances never seen before."""

    def enter(self, entrance: Entrance) -> str:
        """The place that an entrance leads to."""
        owner = self.owners.get(entrance)
        if owner is not None:
            return owner
        origin, _, sight = entrance
        return origin if self.sights.get(origin) == sight else self.usual.get(sight, sight)


class Recall:
    """The memory. It reads the automaton from the policy's features, whenever they change."""

    needs_reward = False

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._observed = policy.attributes[: policy.observed]
        self._first_labels = [
            a.labels[0][1] if a.labels else NotImplemented for a in self._observed
        ]
        self._action_names = [_word(action.name) for action in policy.actions]
        self._version: object = None
        self.sight = lru_cache(_CACHED_SIGHTS)(self._sight)
        self.automaton = Automaton()
        self.features: dict[str, Feature] = {}
        self.refresh()

    def _sight(self, observed: State) -> str:
        """Such as `[north, south = wall]`. Attributes at their first label are left out."""
        names: dict[Value, list[str]] = defaultdict(list)
        for attribute, first, value in zip(
            self._observed, self._first_labels, observed, strict=True
        ):
            if value != first:
                names[value].append(_word(attribute.name))
        parts = [f"{', '.join(group)} = {_word(value)}" for value, group in names.items()]
        if not parts:
            return f"[all {', '.join(map(_word, dict.fromkeys(observed)))}]"
        return f"[{'; '.join(parts)}]"

    def came_from(self, entrance: Entrance) -> str:
        """An entrance as a value of the attribute `came_from`."""
        if entrance.origin == START:
            return START
        return f"{self._action_names[entrance.action]} from {entrance.origin}"

    def _entrance(self, came_from: str, sight: str) -> Entrance:
        for action, name in enumerate(self._action_names):
            if came_from.startswith(f"{name} from "):
                return Entrance(came_from.removeprefix(f"{name} from "), action, sight)
        return Entrance(START, -1, sight)

    def rule(self, observed: State, entrances: Iterable[Entrance], label: str) -> Rule:
        """The feature of an internal state."""
        conditions = [Condition(index, "=", value) for index, value in enumerate(observed)]
        conditions.append(Condition(len(observed), "in", tuple(map(self.came_from, entrances))))
        return conjunction([*conditions, Condition(len(observed) + 1, "=", label)])

    def refresh(self) -> None:
        """Read the features again if any came or went."""
        features = self._policy.features
        version = (len(features), next(reversed(features), None))
        if version == self._version:
            return
        self._version = version
        self.features = {feature.rule[-1].value: feature for feature in features.values()}
        self.automaton = automaton = Automaton()
        by_entrances = sorted(
            self.features.items(), key=lambda f: (-len(f[1].rule[-2].value), f[0])
        )
        for label, feature in by_entrances:
            sight = automaton.sights[label] = self.sight(observation_of(feature))
            automaton.usual.setdefault(sight, label)
            for came_from in feature.rule[-2].members:
                automaton.owners[self._entrance(str(came_from), sight)] = label

    def start(self, observed: State, draw: float) -> State:
        self.refresh()
        return self._state(observed, Entrance(START, -1, self.sight(observed)))

    def advance(
        self, state: State, action: int, reward: float, observed: State, draw: float
    ) -> State:
        self.refresh()
        sight, last_sight = self.sight(observed), self.sight(state[:-2])
        origin = str(state[-1] or self.automaton.usual.get(last_sight, last_sight))
        entrance = Entrance(origin, action, sight)
        if sight == last_sight and entrance not in self.automaton.owners:
            return state
        return self._state(observed, entrance)

    def _state(self, observed: State, entrance: Entrance) -> State:
        owner = self.automaton.owners.get(entrance)
        if owner is None:
            return observed + NOTHING_REMEMBERED
        return (*observed, self.came_from(entrance), owner)


def observation_of(feature: Feature) -> State:
    """The observation that an internal state belongs to."""
    return tuple(condition.value for condition in feature.rule[:-2])


def _word(value: Value) -> str:
    """A value as text, quoted where it could be taken for the punctuation around it."""
    if isinstance(value, str):
        return value if value.isidentifier() or value.isdigit() else repr(value)
    return "(missing)" if value is None else repr(value).removesuffix(".0")
