"""The exact reward of a policy on a model from operations research."""

from collections.abc import Sequence

import numpy as np

from benchmarks.tasks.operations import TableEnv


def reward_per_step(env: TableEnv, actions: Sequence[int], horizon: int = 200) -> float:
    """The mean reward a step over one episode from `env.start`, given each state's action."""
    size = len(env.states)
    transitions, rewards = np.zeros((size, size)), np.zeros(size)
    for index, (state, action) in enumerate(zip(env.states, actions, strict=True)):
        for probability, following, reward in env.outcomes(state, action):
            transitions[index, env.index[following]] += probability
            rewards[index] += probability * reward
    shares, total = np.zeros(size), 0.0
    shares[env.index[env.start]] = 1
    for _ in range(horizon):
        total += shares @ rewards
        shares = shares @ transitions
    return float(total / horizon)
