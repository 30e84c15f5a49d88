"""The three kinds of task, and how each is scored."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import pandas as pd
from numpy.random import Generator

Env = gym.Env[Any, Any]
Reset = tuple[Any, dict[str, Any]]
Step = tuple[Any, float, bool, bool, dict[str, Any]]

FIRST_SCORED_EPISODE = 900_000
"""The seed of the first episode on which a simulator's policy is scored."""
SCORED_SITUATIONS = 5000
"""The situations from which the regret of the best single action is estimated."""
SCORED_ROWS = 3000
"""The new rows on which a log's policy is scored."""


class Simulated(NamedTuple):
    """A simulator, scored by the return of the published policy after so many steps."""

    make: Callable[[], Env]
    steps: int
    episodes: int
    floor: float
    reference: float

    def score(self, predict: Callable[..., tuple[Any, Any]]) -> float:
        """Play a policy that is called like `KnowledgeBase.predict`, and carry its memory."""
        env, total = self.make(), 0.0
        for episode in range(self.episodes):
            observation, info = env.reset(seed=FIRST_SCORED_EPISODE + episode)
            memory = reward = None
            terminated = truncated = False
            while not (terminated or truncated):
                mask = info.get("action_mask")
                action, memory = predict(observation, memory, action_mask=mask, reward=reward)
                observation, reward, terminated, truncated, info = env.step(action)
                total += reward
        return (total / self.episodes - self.floor) / (self.reference - self.floor)


class Situation(NamedTuple):
    """One decision: what is seen, each action's mean reward, and what draws an action's reward."""

    observation: Any
    means: np.ndarray
    pay: Callable[[int], float]


class Online(NamedTuple):
    """Single decisions, scored by the regret of all of them against the best single action's."""

    draw: Callable[[Generator], Situation]
    space: gym.Space[Any]
    actions: int
    steps: int

    def make(self) -> "Decisions":
        """A new environment, with no regret so far."""
        return Decisions(self)

    def score(self, env: "Decisions") -> float:
        """Score the decisions that were made in an environment."""
        random = np.random.default_rng(0)
        means = np.array([self.draw(random).means for _ in range(SCORED_SITUATIONS)])
        return 1 - env.regret / self.steps / plain_regret(means)


class Decisions(gym.Env[Any, Any]):
    """Episodes of one step. `regret` sums the best mean reward less the chosen action's."""

    def __init__(self, task: Online) -> None:
        self.draw = task.draw
        self.observation_space = task.space
        self.action_space = gym.spaces.Discrete(task.actions)
        self.regret = 0.0

    def reset(self, *, seed: int | None = None, options: Any = None) -> Reset:
        super().reset(seed=seed)
        self.situation = self.draw(self.np_random)
        return self.situation.observation, {}

    def step(self, action: int) -> Step:
        observation, means, pay = self.situation
        self.regret += means.max() - means[action]
        return observation, float(pay(action)), True, False, {}


class Population(NamedTuple):
    """Rows of attributes, with each action's mean reward and its chance of being logged."""

    attributes: pd.DataFrame
    means: np.ndarray
    propensities: np.ndarray
    #: Draws every row's reward, from the mean and the index of the action that it got.
    pay: Callable[[np.ndarray, np.ndarray], np.ndarray]


class Logged(NamedTuple):
    """A log of single decisions, scored by the policy's regret on new rows."""

    draw: Callable[[Generator, int], Population]
    rows: int
    labels: tuple[int, ...] = (0, 1)

    def log(self, seed: int) -> pd.DataFrame:
        """Draw the attributes, with the columns `action` and `reward`."""
        random = np.random.default_rng(seed)
        attributes, means, propensities, pay = self.draw(random, self.rows)
        passed = random.random((self.rows, 1)) > propensities.cumsum(axis=1)
        taken = passed.sum(axis=1).clip(0, len(self.labels) - 1)
        rewards = pay(means[np.arange(self.rows), taken], taken)
        return attributes.assign(action=np.array(self.labels)[taken], reward=rewards)

    def score(self, predict: Callable[..., tuple[Any, Any]]) -> float:
        """Score a policy that is called like `KnowledgeBase.predict`, on a frame of new rows."""
        attributes, means, _, _ = self.draw(np.random.default_rng(999), SCORED_ROWS)
        actions, _ = predict(attributes)
        chosen = [self.labels.index(action) for action in actions]
        regrets = means.max(axis=1) - means[np.arange(SCORED_ROWS), chosen]
        return 1 - regrets.mean() / plain_regret(means)


Task = Simulated | Online | Logged


class FromFile(NamedTuple):
    """A task that is built from a file of public data, which is not part of the project."""

    file: str
    build: Callable[[Path], Task]


def plain_regret(means: np.ndarray) -> float:
    """The regret of the best single action, or of chance where one action is always the best."""
    regrets = (means.max(axis=1, keepdims=True) - means).mean(axis=0)
    return regrets.min() if regrets.min() > 1e-9 else regrets.mean()
