"""The tasks' environments, and the log that counts every learner's training in the same way."""

import math
import time
from copy import copy
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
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
    #: Training is also over once it has taken this much CPU time.
    most_seconds: float = math.inf
    capped: bool = False
    #: The sum of `info["regret"]`, where an environment gives it.
    regret: float = 0.0

    def seconds(self) -> float:
        """Return the CPU time spent on training."""
        return time.process_time() - self.origin

    def add_episode(self, total_reward: float) -> None:
        """Record an episode that has just ended."""
        seconds = self.seconds()
        self.episodes.append((self.steps, seconds, total_reward))
        self.capped = seconds >= self.most_seconds
        if self.stop_at is not None and len(self.episodes) >= WINDOW:
            recent = sum(reward for *_, reward in self.episodes[-WINDOW:])
            self.stopped |= recent / WINDOW >= self.stop_at

    def is_short_of(self, total: int, unit: str) -> bool:
        """Say whether to train on towards `total` "steps" or "episodes"."""
        done = self.steps if unit == "steps" else len(self.episodes)
        return done < total and not (self.stopped or self.capped)


def logged(env: Env, log: Log) -> Env:
    """Write to a log, so that no learner is trusted to count for itself.

    This is no subclass, as fcqldb drops the built-in names behind a class with its own `step`.
    """
    earned = 0.0

    def reset(**options: Any) -> Any:
        nonlocal earned
        earned = 0.0
        return env.reset(**options)

    def step(action: Any) -> Any:
        nonlocal earned
        outcome = _, reward, terminated, truncated, info = env.step(action)
        log.steps += 1
        log.regret += info.get("regret", 0.0)
        earned += float(reward)
        if terminated or truncated:
            log.add_episode(earned)
        return outcome

    wrapper: Any = gymnasium.Wrapper(env)
    wrapper.reset, wrapper.step = reset, step
    return wrapper


def operations_env(name: str, **arguments: int) -> Env:
    """Return an environment of `operations.py`. Copies share its tables, which can be large."""
    original = _operations_original(name, **arguments)
    return gymnasium.wrappers.TimeLimit(copy(original.unwrapped), original.spec.max_episode_steps)


@cache
def _operations_original(name: str, **arguments: int) -> Any:
    return gymnasium.make(f"operations:{name}-v0", **arguments)


class Decisions(gymnasium.Env[Any, Any]):
    """Episodes of one step, drawn by a function of `offers.py`. `info` has each one's regret."""

    def __init__(self, name: str) -> None:
        self._draw = getattr(import_module("offers"), name)
        self.observation_space = gymnasium.spaces.MultiDiscrete(_numbers_of_values(name))
        self.action_space = gymnasium.spaces.Discrete(len(self._draw(self.np_random, 0)[1]))

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self._shown, self._means, self._pay = self._draw(self.np_random, 0)
        return self._shown, {}

    def step(self, action: Any) -> Any:
        regret = float(self._means.max() - self._means[action])
        return self._shown, self._pay(action), True, False, {"regret": regret}


def _numbers_of_values(name: str) -> Any:
    if name == "offers":
        return [4] * 10
    rows, _ = import_module("offers")._mushrooms()
    return rows.max(axis=0) + 1


class Battery(gymnasium.Env[Any, Any]):
    """Hold, buy or sell one unit. The price drifts back to 10, and selling loses a tenth."""

    observation_space = gymnasium.spaces.Box(np.array([0.0, -10]), np.array([4.0, 30]), dtype=float)
    action_space = gymnasium.spaces.Discrete(3)
    attribute_names = ("charge", "price")
    action_names = ("hold", "buy", "sell")

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self._charge, self._price, self._steps = 0, 10.0, 0
        return np.array([self._charge, self._price]), {}

    def step(self, action: Any) -> Any:
        bought = int(action == 1 and self._charge < 4) - int(action == 2 and self._charge > 0)
        reward = -bought * self._price * (1 if bought > 0 else 0.9)
        drawn = 10 + 0.8 * (self._price - 10) + 2 * self.np_random.standard_normal()
        self._charge, self._price = self._charge + bought, float(np.clip(drawn, -10, 30))
        self._steps += 1
        return np.array([self._charge, self._price]), reward, False, self._steps == 500, {}


def pendulum() -> Env:
    """Gymnasium's pendulum with three torques: full either way, and none."""
    space = gymnasium.spaces.Discrete(3)
    env = gymnasium.make("Pendulum-v1")
    return gymnasium.wrappers.TransformAction(env, lambda a: np.float32([2 * a - 2]), space)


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
