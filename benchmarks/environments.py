"""Variants of the food maze, and the log that counts every learner's training in the same way."""

import time
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np

from fcqldb.envs.food_maze import FoodMaze

Env = gymnasium.Env[Any, Any]

#: Training returns are averaged over this many episodes.
WINDOW = 100


@dataclass
class Log:
    """The training done so far, in all of a run's environments."""

    steps: int = 0
    #: For each finished episode: the steps and CPU seconds used by then, and its return.
    episodes: list[tuple[int, float, float]] = field(default_factory=list)
    #: Moved forward by the time that evaluation takes, which is thus not counted.
    origin: float = field(default_factory=time.process_time)
    #: If set, training is over once the trailing mean return reaches this.
    stop_at: float | None = None
    stopped: bool = False

    def seconds(self) -> float:
        """Return the CPU time spent on training."""
        return time.process_time() - self.origin

    def add_episode(self, total_reward: float) -> None:
        """Record an episode that has just ended."""
        self.episodes.append((self.steps, self.seconds(), total_reward))
        if self.stop_at is not None and len(self.episodes) >= WINDOW:
            recent = sum(reward for *_, reward in self.episodes[-WINDOW:])
            self.stopped |= recent / WINDOW >= self.stop_at

    def is_short_of(self, total: int, unit: str) -> bool:
        """Say whether to train on towards `total` "steps" or "episodes"."""
        return not self.stopped and (self.steps if unit == "steps" else len(self.episodes)) < total


class Logged(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Writes to a log, so that no learner is trusted to count for itself."""

    def __init__(self, env: Env, log: Log) -> None:
        super().__init__(env)
        self._log = log
        self._return = 0.0

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._return = 0.0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        _, reward, terminated, truncated, _ = outcome
        self._log.steps += 1
        self._return += float(reward)
        if terminated or truncated:
            self._log.add_episode(self._return)
        return outcome


class NoiseMaze(FoodMaze):
    """Rewards are standard normal noise, so any feature found is a false discovery."""

    def step(self, action: Any) -> Any:
        observation, _, *rest = super().step(action)
        return observation, float(self.np_random.standard_normal()), *rest


class DistractedMaze(gymnasium.ObservationWrapper[Any, Any, Any]):
    """The maze with further attributes of four values each, drawn afresh on every step."""

    def __init__(self, extra: int = 20) -> None:
        maze = FoodMaze()
        super().__init__(maze)
        self._extra = extra
        self.observation_space = gymnasium.spaces.MultiDiscrete([49] + [4] * (8 + extra))
        self.attribute_names = (*maze.attribute_names, *(f"noise_{n}" for n in range(extra)))
        self.value_names = (*maze.value_names, *[None] * extra)

    def observation(self, observation: Any) -> Any:
        return np.concatenate([observation, self.np_random.integers(4, size=self._extra)])
