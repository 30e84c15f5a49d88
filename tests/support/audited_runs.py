"""A small environment with awkward names and masks, and ways to read and to doctor its runs."""

import sqlite3
from contextlib import closing

import gymnasium as gym
import numpy as np
import pandas as pd

import fcqldb
from fcqldb.learners import LEARNERS

HOSTILE = ['it\'s "odd"', "<script>alert(1)</script>", "[bold red]x[/]", "=1+1", "餌がある"]
ALL_LEARNERS = list(LEARNERS)


class Doors(gym.Env):
    """Three attributes of three values. The door that the first names pays if the second is 0."""

    def __init__(self, hostile=False, repeatable=True):
        self.observation_space = gym.spaces.MultiDiscrete([3, 3, 3])
        self.action_space = gym.spaces.Discrete(3, start=10)
        self.attribute_names = HOSTILE[:3] if hostile else ["lamp", "lock", "noise"]
        self.action_names = HOSTILE[1:4] if hostile else ["left", "middle", "right"]
        if hostile:
            self.value_names = [HOSTILE[2:]] * 3
        self._drift = None if repeatable else np.random.default_rng(7)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._steps = 0
        return self._look()

    def step(self, action):
        lamp, lock, _ = self._seen
        reward = 0.0 if lock else 1.0 if action - 10 == lamp else -1.0
        self._steps += 1
        terminated = reward < 0 and self._steps > 3
        observation, info = self._look()
        return observation, reward, terminated, self._steps >= 8, info

    def _look(self):
        self._seen = (self._drift or self.np_random).integers(3, size=3)
        return self._seen.copy(), {"action_mask": [1, 1, int(self._seen[2] != 2)]}


def door_log(seed, doors):
    """400 decisions, in which the door that the lamp names pays if the lock is 0."""
    draws = np.random.default_rng(seed)
    log = pd.DataFrame(draws.integers(3, size=(400, 3)), columns=["lamp", "lock", "noise"])
    log["door"] = draws.choice(doors, len(log))
    log["pay"] = ((log["door"] - 10 == log["lamp"]) & (log["lock"] == 0)).astype(float)
    return log


def open_agent(path, learner, env=None, seed=0, **settings):
    """An agent in `Doors`, set up so that a short run makes features."""
    early = {"delay": 3} if learner == "fcql" else {}
    return fcqldb.Agent(path, env or Doors(), learner, seed, **early, **settings)


def tamper(path, script):
    """Edit a file as someone would who takes off the triggers that guard it, and puts them back."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        listed = connection.execute("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'")
        triggers = listed.fetchall()
        dropping = "".join(f"DROP TRIGGER {name};" for name, _ in triggers)
        making = "".join(f"{sql};" for _, sql in triggers)
        connection.executescript(f"BEGIN; {dropping} {script}; {making} COMMIT;")


def scalar(knowledge, sql, *parameters):
    """The first cell of a query's result."""
    return knowledge.sql(sql, parameters).astype(object).iloc[0, 0]
