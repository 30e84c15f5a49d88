"""Kimura's stochastic gradient ascent: a softmax over weights for each observation, no memory.

Each step adds the gradient of the action's log probability to a trace D, moves the weights by
`learning_rate * (reward - baseline) * D`, and decays D. That changes every observation met in the
episode. To keep the history short, an observation's weights are written only when they are about to
be used and at the episode's end, which gives the same actions as writing them all on every step.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import exp
from typing import Any

from pydantic import Field

from fcqldb.learners import base
from fcqldb.learners.q_learning import add_state
from fcqldb.rules.policy import only_allowed
from fcqldb.spaces.values import State
from fcqldb.store.states import digest
from fcqldb.store.writer import Store


class Settings(base.Settings):
    """The defaults suit a reward of 1 at the goal and 0 elsewhere."""

    learning_rate: float = Field(0.2, gt=0)
    discount: float = Field(0.95, ge=0, le=1)
    """The decay of the trace."""
    baseline: float = 0.01
    """Subtracted from every reward."""


@dataclass(slots=True)
class _Traced:
    """An observation's weights and its row of the trace, after so many steps of the episode."""

    weights: list[float]
    trace: list[float]
    steps: int


class SGA(base.Learner):
    """The weights are Q-table rows, read at a temperature of 1."""

    Settings = Settings

    def __init__(self, settings: base.Settings, store: Store) -> None:
        super().__init__(settings, store)
        self._traced: dict[State, _Traced] = {}
        self._rates: list[float] = []

    def begin(self) -> None:
        self.store.set_parameter("temperature", 1.0)

    def learn(self, step: base.Step) -> None:
        if self.policy.q_row(step.state) is None:
            add_state(self.store, step.state)
        if self._ascend(step, self.policy.values):
            self._write(step.next_state)

    def _ascend(self, step: base.Step, first_weights: Callable[[State], list[float]]) -> bool:
        """Trace a step. If its next observation is in the trace, update that and say so."""
        traced = self._traced.get(step.state)
        if traced is None:
            weights = list(first_weights(step.state))
            traced = _Traced(weights, [0.0] * len(weights), len(self._rates))
            self._traced[step.state] = traced
        allowed = only_allowed(traced.weights, step.allowed)
        top = max(allowed)
        odds = [exp(weight - top) for weight in allowed]
        total = sum(odds)
        traced.trace = [d - share / total for d, share in zip(traced.trace, odds, strict=True)]
        traced.trace[step.action] += 1.0
        self._rates.append(self.settings.learning_rate * (step.reward - self.settings.baseline))
        if step.next_state not in self._traced:
            return False
        self._catch_up(self._traced[step.next_state])
        return True

    def _catch_up(self, traced: _Traced) -> None:
        """Apply the rewards since an observation's weights last moved."""
        credit, decay, discount = 0.0, 1.0, self.settings.discount
        for rate in self._rates[traced.steps :]:
            credit += rate * decay
            decay *= discount
        traced.weights = [w + credit * d for w, d in zip(traced.weights, traced.trace, strict=True)]
        traced.trace = [decay * d for d in traced.trace]
        traced.steps = len(self._rates)

    def _write(self, state: State) -> None:
        stored = self.policy.values(state)
        for action, weight in enumerate(self._traced[state].weights):
            if weight != stored[action]:
                self.store.set_q(state, action, weight)

    def finish_episode(self) -> None:
        for state, traced in self._traced.items():
            self._catch_up(traced)
            self._write(state)
        self._traced, self._rates = {}, []

    def steered(self) -> None:
        """Start the trace afresh: after a resume, earlier steps' prohibitions are not known."""
        self.finish_episode()
        self.store.set_parameter("trace_start", self.store.tick)

    def change(self, settings: Any, names: set[str]) -> None:
        self.steered()  # The steps so far count under the old settings.
        super().change(settings, names)

    def resume(self, steps: Sequence[base.Step]) -> None:
        store = self.store
        start = max(store.tick - len(steps), int(self.policy.parameters.get("trace_start", 0)))

        def first_weights(state: State) -> list[float]:
            weights = [0.0] * len(self.policy.actions)
            known = {"digest": digest(state), "tick": start + 1}
            for action, weight, _ in store.database.rows("memory/read_earlier_weights", **known):
                weights[action] = weight
            return weights

        for step in steps[len(steps) - (store.tick - start) :]:
            self._ascend(step, first_weights)
