"""`memory`: internal states made as they are needed, by gain ratio.

In rounds, it asks of each observation whether what follows it depends on the place and the action
by which it was reached. Where it does, the observation is split into internal states. As the place
may itself be an internal state, a distinction is carried for any number of steps.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from fcqldb.errors import Error
from fcqldb.learners import base
from fcqldb.learners.memory.automaton import (
    NOTHING_REMEMBERED,
    REMEMBERED,
    START,
    Entrance,
    Recall,
)
from fcqldb.learners.memory.comparing import Comparison
from fcqldb.learners.memory.experience import Experience
from fcqldb.learners.memory.planning import Model
from fcqldb.learners.memory.publishing import publish
from fcqldb.learners.memory.splitting import Splitter
from fcqldb.rules.policy import Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State
from fcqldb.store.writer import Store

SHORTEST_GAP = 40
GROWTH = 0.2
"""A round comes when the log has grown by this share."""
DIGITS = 7
"""Values are rounded, so that equally good actions tie and a settled value writes no history."""


class Settings(base.Settings):
    """No setting says how many internal states to make."""

    discount: float = Field(0.95, ge=0, le=1)
    epsilon: float = Field(0.2, ge=0, le=1)
    """The chance of a uniform action."""
    evidence: float = Field(8.0, gt=0)
    """A split needs a p-value under exp(-evidence)."""
    lookahead: int = Field(3, ge=1, le=10)
    """How many steps of what follows a visit are compared."""
    window: int = Field(50_000, ge=100, le=1_000_000)
    """A round reads this many of the latest steps."""


class MemoryLearner(base.Learner):
    """Internal states are features, and every observation has a Q-table row."""

    Settings = Settings

    def __init__(self, settings: base.Settings, store: Store) -> None:
        super().__init__(settings, store)
        self._recall = Recall(self.policy)
        self._read_model()

    @classmethod
    def remembered(cls, settings: Any, observed: Sequence[Attribute]) -> list[Attribute]:
        return REMEMBERED

    @classmethod
    def memory(cls, settings: Any, policy: Policy) -> Recall:
        return Recall(policy)

    def begin(self) -> None:
        self.store.set_parameter("epsilon", self.settings.epsilon)

    def first_needed_tick(self) -> int:
        return max(1, int(self._last_round - self.settings.window + 1))

    @property
    def _last_round(self) -> float:
        return self.policy.parameters.get("last_round", 0.0)

    def steered(self) -> None:
        self._read_model()

    def change(self, settings: Any, names: set[str]) -> None:
        super().change(settings, names)
        first_kept = self.store.database.row("store/read_retention").first_kept_tick
        if self.first_needed_tick() < first_kept:
            raise Error(
                "That window reaches back to steps that the retention limit has dropped. It can be "
                f"{self._last_round - first_kept + 1:,.0f} at most now, and more later if you "
                "raise keep_steps."
            )
        self.store.set_parameter("epsilon", settings.epsilon)
        self._read_model()

    def _read_model(self) -> None:
        self._use(self._experience())

    def _experience(self) -> Experience:
        return Experience(self.store, self._recall, self.first_needed_tick(), self.settings.window)

    def _use(self, experience: Experience) -> None:
        self._observations = experience.observations
        self._model = Model(experience, self._recall.automaton)

    def learn(self, step: base.Step) -> None:
        model, automaton = self._model, self._recall.automaton
        # After a round the state in hand may be out of date, so the model keeps its own place.
        place = model.place
        if self.store.step == 1 or place is None:
            sight = self._meet(step.state[:-2])
            place = automaton.enter(Entrance(START, -1, sight))
            model.sights[place] = sight
        next_sight = None if step.terminated else self._meet(step.next_state[:-2])
        model.count(automaton, place, step.action, (step.reward, next_sight, step.next_allowed))
        value = model.backup(place, step.action, self._values, self.settings.discount)
        self._set(place, step.action, value)

        gap = min(max(GROWTH * self._last_round, SHORTEST_GAP), self.settings.window / 2)
        if self.store.tick >= self._last_round + gap:
            self._round()

    def _meet(self, observed: State) -> str:
        """Name an observation. A new one gets a row in which every action looks promising."""
        sight = self._recall.sight(observed)
        self._observations[sight] = observed
        state = observed + NOTHING_REMEMBERED
        if self.policy.q_row(state) is None:
            optimism = self.policy.parameters.get("optimism", 0.0)
            for action in range(len(self.store.add_to_table(state))):
                self.store.set_q(state, action, optimism, support=0)
        return sight

    def _round(self) -> None:
        """Revise the internal states on the latest steps, and plan with the result."""
        store, recall, settings = self.store, self._recall, self.settings
        store.set_parameter("last_round", store.tick)
        experience = self._experience()
        comparison = Comparison(store.database, experience, recall.automaton, settings.lookahead)
        Splitter(experience, comparison, settings.evidence).improve(recall.automaton)
        old_features = set(self.policy.features)
        publish(store, recall, experience, comparison)
        self._use(experience)
        new = {label for label, f in recall.features.items() if f.feature_id not in old_features}
        self._plan(new)

    def _plan(self, new: set[str]) -> None:
        """Value iteration, in which an untried action is as good as anything yet seen."""
        model = self._model
        optimism = self._optimism(new)
        self.store.set_parameter("optimism", optimism)
        # Once steps have left the window, an action without counts may well have been tried.
        forgetting = self.first_needed_tick() > 1
        start = np.array(
            [self._values(model.sights[p] if p in new else p) for p in model.sights], dtype=float
        )
        if not forgetting:
            for row, place in zip(start, model.sights, strict=True):
                row[[(place, a) not in model.results for a in range(len(row))]] = optimism
        planned = model.plan(start, self.settings.discount).tolist()
        for place, values in zip(model.sights, planned, strict=True):
            for action, value in enumerate(values):
                self._set(place, action, value, always=place in new)

    def _optimism(self, new: set[str]) -> float:
        results = self._model.results
        rewards = [reward for counted in results.values() for reward, _, _ in counted]
        if not any(rewards):
            return 1.0
        values = [self._values(place)[action] for place, action in results if place not in new]
        return max(0.0, *rewards, *values) if max(rewards) > 0 else 0.0

    def _values(self, place: str) -> list[float]:
        feature = self._recall.features.get(place)
        if feature is not None:
            return feature.values
        row = self.policy.q_row(self._observations[place] + NOTHING_REMEMBERED)
        assert row is not None
        return row

    def _set(self, place: str, action: int, value: float, always: bool = False) -> None:
        """Write a changed value. An ambiguous sight's own row follows its usual state."""
        value = float(f"{value:.{DIGITS}g}")
        counted = self._model.results.get((place, action))
        support = 0 if counted is None else counted.total()
        sight, feature = self._model.sights[place], self._recall.features.get(place)
        if feature is not None and (always or feature.values[action] != value):
            self.store.set_f(feature, action, value, support)
        is_usual = self._recall.automaton.usual.get(sight, sight) == place
        if is_usual and self._values(sight)[action] != value:
            state = self._observations[sight] + NOTHING_REMEMBERED
            self.store.set_q(state, action, value, support=support)
