"""Watkins' Q-learning, with every visited state in the Q table."""

from typing import Any, Literal

from pydantic import Field

from fcqldb.errors import Error
from fcqldb.learners import base
from fcqldb.rules.policy import only_allowed
from fcqldb.spaces.values import State
from fcqldb.store.writer import Store


class Settings(base.Settings):
    """The defaults are Miyamoto and Uehara's constants."""

    learning_rate: float = Field(0.9, gt=0, le=1)
    """The papers' alpha."""
    discount: float = Field(0.9, ge=0, le=1)
    """The papers' gamma."""
    exploration: Literal["softmax", "epsilon-greedy"] = "softmax"
    temperature: float = Field(0.4, gt=0)
    """Of the softmax."""
    epsilon: float = Field(0.1, ge=0, le=1)
    """The chance of a uniform action under `epsilon-greedy`."""


class QLearning(base.Learner):
    """Case 2 of FCQL alone."""

    Settings = Settings

    def begin(self) -> None:
        name = "temperature" if self.settings.exploration == "softmax" else "epsilon"
        self.store.set_parameter(name, getattr(self.settings, name))

    def change(self, settings: Any, names: set[str]) -> None:
        unused = "epsilon" if settings.exploration == "softmax" else "temperature"
        if unused in names:
            raise Error(
                f"{unused} has no effect while exploration is {settings.exploration!r}. "
                "Set exploration too."
            )
        super().change(settings, names)
        if "exploration" in names:
            self.store.set_parameter(unused, 0.0)
        self.begin()

    def learn(self, step: base.Step) -> None:
        if self.policy.q_row(step.state) is None:
            add_state(self.store, step.state)
        update_q(self.store, step, self.settings.learning_rate, self.settings.discount)


def add_state(store: Store, state: State, reward_class: float | None = None) -> None:
    """Put a state in the Q table with every Q value 0."""
    for action in range(len(store.add_to_table(state, reward_class))):
        store.set_q(state, action, 0.0)


def update_q(store: Store, step: base.Step, learning_rate: float, discount: float) -> None:
    """Equation 5. A next state that is terminal, or not in the Q table, is worth 0."""
    row = store.table.row(step.state)
    assert row is not None
    next_row = None if step.terminated else store.table.row(step.next_state)
    best_next = 0.0 if next_row is None else max(only_allowed(next_row, step.next_allowed))
    change = learning_rate * (step.reward + discount * best_next - row[step.action])
    if change:
        store.set_q(step.state, step.action, row[step.action] + change)
