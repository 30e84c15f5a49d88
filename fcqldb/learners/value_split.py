"""Goto and Matsuo's method: tell look-alike states apart by the value that was predicted.

The steps are those of the paper's section 4. The first two are `NearestValue`, and the third is
the Q update.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from pydantic import Field

from fcqldb.errors import Error
from fcqldb.learners import base
from fcqldb.learners.q_learning import add_state, update_q
from fcqldb.rules.policy import Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State


class Settings(base.Settings):
    """The paper gives only the number of states. The rest suit maze A with `max_steps=30`."""

    FIXED: ClassVar[dict[str, str]] = {
        "internal_states": "the Q table is stored by internal state. Start a new file"
    }

    internal_states: int = Field(3, ge=1, le=100)
    """For every observation."""
    learning_rate: float = Field(0.4, gt=0, le=1)
    discount: float = Field(0.4, gt=0, le=1)
    epsilon: float = Field(0.6, ge=0, le=1)
    """The chance of a uniform action at first."""
    exploration_steps: int = Field(16_000, ge=1)
    """Epsilon falls linearly, after each episode, to 0 at this step."""
    ties: Literal["first", "random"] = "random"
    """Which internal state is taken at the start, and among those equally near the prediction."""


class NearestValue:
    """The memory: enter the internal state whose value is nearest to the predicted one."""

    needs_reward = True

    def __init__(self, settings: Settings, policy: Policy) -> None:
        self._settings = settings
        self._q_row = policy.q_row
        self._endings = [(index,) for index in range(settings.internal_states)]

    def _one_of(self, states: Sequence[State], draw: float) -> State:
        return states[int(draw * len(states)) if self._settings.ties == "random" else 0]

    def start(self, observed: State, draw: float) -> State:
        return self._one_of([observed + ending for ending in self._endings], draw)

    def advance(
        self, state: State, action: int, reward: float, observed: State, draw: float
    ) -> State:
        row = self._q_row(state)
        predicted = ((row[action] if row else 0.0) - reward) / self._settings.discount
        states = [observed + ending for ending in self._endings]
        gaps = [abs((max(row) if row else 0.0) - predicted) for row in map(self._q_row, states)]
        least = min(gaps)
        return self._one_of([s for s, gap in zip(states, gaps, strict=True) if gap == least], draw)


class ValueSplit(base.Learner):
    """Q-learning over pairs of an observation and an internal state."""

    Settings = Settings

    @classmethod
    def remembered(cls, settings: Any, observed: Sequence[Attribute]) -> list[Attribute]:
        return [Attribute("internal_state", "category")]

    @classmethod
    def memory(cls, settings: Any, policy: Policy) -> NearestValue:
        return NearestValue(settings, policy)

    def begin(self) -> None:
        self.finish_episode()

    def change(self, settings: Any, names: set[str]) -> None:
        super().change(settings, names)
        if names & {"epsilon", "exploration_steps"}:
            if "epsilon" in names and self.store.tick >= settings.exploration_steps:
                raise Error(
                    f"epsilon has no effect after step {settings.exploration_steps:,}. "
                    f"Set exploration_steps too, to more than {self.store.tick:,}."
                )
            self.finish_episode()

    def learn(self, step: base.Step) -> None:
        if self.policy.q_row(step.state) is None:
            add_state(self.store, step.state)
        update_q(self.store, step, self.settings.learning_rate, self.settings.discount)

    def finish_episode(self) -> None:
        remaining = max(0.0, 1 - self.store.tick / self.settings.exploration_steps)
        self.store.set_parameter("epsilon", self.settings.epsilon * remaining)
