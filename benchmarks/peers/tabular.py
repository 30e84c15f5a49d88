"""Q-learning on a plain dict, written to be fast: it is the yardstick of speed."""

import math
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np

from benchmarks.tasks.kinds import Env


class Tabular:
    """It obeys action masks. It explores by softmax, or at a temperature of 0 only among ties."""

    def __init__(
        self,
        make_env: Callable[[], Env],
        seed: int,
        discount: float,
        rate: float = 1.0,
        temperature: float = 0.0,
    ) -> None:
        self._discount, self._rate, self._temperature = discount, rate, temperature
        self._env, self._steps = make_env(), 0
        self._actions = range(self._env.action_space.n)
        self._random = Random(seed)
        self._rows: dict[Any, list[float]] = {}
        observation, info = self._env.reset(seed=seed)
        self._current = self._row(observation, info.get("action_mask"))

    def learn(self, steps: int) -> None:
        """Go on until so many steps have been taken in all."""
        row = self._current
        for _ in range(self._steps, steps):
            action = self._explore(row)
            observation, reward, terminated, truncated, info = self._env.step(action)
            next_row = self._row(observation, info.get("action_mask"))
            target = reward if terminated else reward + self._discount * max(next_row)
            row[action] += self._rate * (target - row[action])
            row = next_row
            if terminated or truncated:
                observation, info = self._env.reset()
                row = self._row(observation, info.get("action_mask"))
        self._current, self._steps = row, steps

    def predict(
        self, observation: Any, state: None, action_mask: Any, **_: Any
    ) -> tuple[int, None]:
        """The greedy action, in the form of `KnowledgeBase.predict`."""
        return int(np.argmax(self._row(observation, action_mask))), None

    def _row(self, observation: Any, mask: np.ndarray | None) -> list[float]:
        state = observation.tobytes() if isinstance(observation, np.ndarray) else observation
        row = self._rows.get(state)
        if row is None:
            row = [0.0] * len(self._actions)
            if mask is not None:
                row = [0.0 if allowed else -math.inf for allowed in mask]
            self._rows[state] = row
        return row

    def _explore(self, row: list[float]) -> int:
        best = max(row)
        if self._temperature:
            weights = [math.exp((value - best) / self._temperature) for value in row]
            return self._random.choices(self._actions, weights)[0]
        return self._random.choice([action for action in self._actions if row[action] == best])
