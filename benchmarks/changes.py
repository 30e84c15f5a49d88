"""How `fitted` follows a world that changes, and how often it reports a change that is none."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

import fcqldb
from benchmarks.parts import Bench, Rows, run_parts
from benchmarks.tasks.exact import reward_per_step
from benchmarks.tasks.kinds import Reset, Step

SWAP_AT = 5000
CHEAP_OPTIMUM = -0.979
"""The reward a step of replacing when wear is over 3, which is best at a cost of 4."""
STEADY = {
    "fcqldb/FoodMaze-v0": {},
    "CartPole-v1": {},
    "Blackjack-v1": {},
    "LostSales-v0": {},
    "Machine-v0": {"sensors": 3},
}


class Flip(gym.Env[Any, Any]):
    """Two states, each with a right action. They swap after `SWAP_AT` steps."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)
    steps = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> Reset:
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(2))
        return self.state, {}

    def step(self, action: int) -> Step:
        self.steps += 1
        right = 1 - self.state if self.steps > SWAP_AT else self.state
        return self.state, float(action == right), True, False, {}


def _steps_to_recover(agent: fcqldb.Agent) -> float:
    for after in range(100, 5000, 100):
        actions, _ = agent.learn(steps=SWAP_AT + after).predict(np.arange(2))
        if list(actions) == [1, 0]:
            return after
    return np.inf


def flip(bench: Bench) -> Rows:
    """The steps after the swap until both actions are right again."""
    for seed in bench.seeds:
        with fcqldb.Agent(bench.path(), Flip(), seed=seed) as agent:
            yield {"seed": seed, "steps_to_recover": _steps_to_recover(agent)}


def machine(bench: Bench) -> Rows:
    """The reward a step, 20,000 steps after replacing became cheaper without notice."""
    for seed in bench.seeds:
        env = gym.make("Machine-v0")
        model = env.unwrapped
        with fcqldb.Agent(bench.path(), env, seed=seed) as agent:
            agent.learn(steps=50_000)
            model.replace = 4
            model.setup([30], (0,))
            actions, _ = agent.learn(steps=70_000).predict(np.array(model.states))
        earned = reward_per_step(model, actions)
        yield {"seed": seed, "reward_per_step": earned, "optimum": CHEAP_OPTIMUM}


def steady(bench: Bench) -> Rows:
    """The runs that report a change in a world that has none."""
    for env, options in STEADY.items():
        alarms = 0
        for seed in bench.seeds:
            with fcqldb.Agent(bench.path(), env, seed=seed, env_kwargs=options) as agent:
                alarms += len(agent.learn(steps=15_000).sql("SELECT * FROM changes")) > 0
        yield {"env": env, "runs": len(bench.seeds), "with_a_change": alarms}


def main(parts: Sequence[str], seeds: Sequence[int]) -> None:
    """Print a table for each part."""
    run_parts([flip, machine, steady], parts, seeds)
