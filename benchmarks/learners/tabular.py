"""Q-learning on a plain dict, written to be fast: it is also the yardstick of speed."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.learners import Setup


@dataclass(frozen=True)
class _Settings:
    discount: float
    #: The nth update of a value has the step size rate * n ** -decay.
    rate: float = 1.0
    decay: float = 0.0
    #: Explore by softmax if there is a temperature, else epsilon-greedily.
    temperature: float = 0.0
    epsilon: float = 0.0


_SETTINGS = {
    "maze": _Settings(discount=0.5, rate=0.5, temperature=0.05),
    "Taxi-v4": _Settings(discount=0.99),
    "FrozenLake-v1": _Settings(discount=0.99, decay=0.5, epsilon=0.5),
    "Blackjack-v1": _Settings(discount=1.0, decay=0.85, epsilon=0.5),
}


class Tabular:
    """As `tabular-masked` it obeys the environment's action mask, as fcqldb does."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._settings = _SETTINGS[setup.task.family]
        self._masked = setup.learner == "tabular-masked"
        self._env: Any = setup.make_env()
        self._actions = range(self._env.action_space.n)
        self._random = random.Random(setup.seed)
        self._values: dict[Any, list[float]] = {}
        self._updates: dict[Any, Counter[int]] = defaultdict(Counter)
        self._state, self._row = self._enter(*self._env.reset(seed=setup.seed))

    def train(self, total: int) -> None:
        settings, log, unit = self._settings, self._setup.log, self._setup.task.unit
        state, row = self._state, self._row
        while log.is_short_of(total, unit):
            action = self._explore(row)
            observation, reward, terminated, truncated, info = self._env.step(action)
            next_state, next_row = self._enter(observation, info)
            target = reward if terminated else reward + settings.discount * max(next_row)
            rate = settings.rate
            if settings.decay:
                self._updates[state][action] += 1
                rate *= self._updates[state][action] ** -settings.decay
            row[action] += rate * (target - row[action])
            state, row = next_state, next_row
            if terminated or truncated:
                state, row = self._enter(*self._env.reset())
        self._state, self._row = state, row

    def act(self, observations: Sequence[Any], masks: Any) -> Sequence[int]:
        return [int(np.argmax(self._values.get(state, [0]))) for state in observations]

    def size(self) -> tuple[int, str]:
        return len(self._values), "states"

    def close(self) -> None:
        self._env.close()

    def _enter(self, observation: Any, info: dict[str, Any]) -> tuple[Any, list[float]]:
        state = observation.tobytes() if isinstance(observation, np.ndarray) else observation
        row = self._values.get(state)
        if row is None:
            row = [0.0] * len(self._actions)
            if self._masked:
                row = [0.0 if allowed else -math.inf for allowed in info["action_mask"]]
            self._values[state] = row
        return state, row

    def _explore(self, row: list[float]) -> int:
        best = max(row)
        if temperature := self._settings.temperature:
            weights = [math.exp((value - best) / temperature) for value in row]
            return self._random.choices(self._actions, weights)[0]
        if self._random.random() < self._settings.epsilon:
            return self._random.choice(self._actions)
        return self._random.choice([action for action in self._actions if row[action] == best])
