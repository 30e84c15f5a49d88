"""Environments small enough to work out by hand."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Script(gym.Env):
    """Plays the same episodes in turn, whatever the actions.

    Each line is (state, the one allowed action, reward, next state), and a next state of None
    terminates. The mask forces the action, so the learner's updates can be computed by hand.
    """

    attribute_names = ("a", "b", "c")

    def __init__(self, lines):
        self.observation_space = spaces.MultiDiscrete([9, 9, 9])
        self.action_space = spaces.Discrete(2)
        self.lines, self.at = lines, 0

    def _mask(self):
        action = self.lines[min(self.at, len(self.lines) - 1)][1]
        return {"action_mask": np.eye(2, dtype=np.int8)[action]}

    def reset(self, *, seed=None, options=None):
        return np.array(self.lines[self.at][0]), self._mask()

    def step(self, action):
        state, _, reward, following = self.lines[self.at]
        self.at += 1
        return np.array(following or state), reward, following is None, False, self._mask()


class OneState(gym.Env):
    """Pays 1 on every step, and ends each episode after five, in the given way."""

    def __init__(self, ending):
        self.observation_space, self.action_space = spaces.Discrete(1), spaces.Discrete(1)
        self.ending = ending

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        ends = self.steps == 5
        return 0, 1.0, ends and self.ending == "terminated", ends and self.ending == "truncated", {}


class Guess(gym.Env):
    """Shows a random observation, and pays 1 for the action that `answer` names. Ten steps long."""

    def __init__(self, observation_space=None, answer=int, actions=None, info=None):
        self.observation_space = observation_space or spaces.Discrete(2)
        self.action_space = actions or spaces.Discrete(2)
        self.answer, self.info = answer, info or {}

    def _show(self):
        self.shown = self.observation_space.sample()
        return self.shown

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.steps = 0
        return self._show(), self.info

    def step(self, action):
        assert self.action_space.contains(action)
        reward = float(action == self.answer(self.shown))
        self.steps += 1
        return self._show(), reward, False, self.steps == 10, self.info


class Turnstile(gym.Env):
    """Of its actions 10, 11 and 12, masks the one that would pay. `source` says where."""

    def __init__(self, source):
        self.source, self.action_space = source, spaces.Discrete(3, start=10)
        self.observation_space = spaces.Dict(blocked=spaces.Discrete(3, start=10))
        if source == "observation":
            self.observation_space["action_mask"] = spaces.Box(0, 1, (3,))
        if source == "method":
            self.action_masks = self._mask

    def _mask(self):
        assert self.steps < 10, "A finished episode has no mask."
        return np.arange(10, 13) != self.blocked

    def _show(self):
        self.blocked = int(self.np_random.integers(10, 13))
        mask = {"action_mask": np.float32(np.arange(10, 13) != self.blocked)}
        seen = {"blocked": self.blocked, **(mask if self.source == "observation" else {})}
        return seen, mask if self.source == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._show()

    def step(self, action):
        reward = float(action == self.blocked)
        self.steps += 1
        seen, info = self._show()
        return seen, reward, self.steps == 10, False, info


class Meddling(gym.Wrapper):
    """At its nth step, passes the outcome through `meddle`, which may change it or raise."""

    def __init__(self, env, nth, meddle):
        super().__init__(gym.make(env) if isinstance(env, str) else env)
        self.countdown, self.meddle = [nth], meddle

    def step(self, action):
        outcome = self.env.step(action)
        self.countdown[0] -= 1
        return (self.meddle(outcome) or outcome) if self.countdown[0] == 0 else outcome
