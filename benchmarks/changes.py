"""How `fitted` follows a world that changes, and how often it reports a change where there is none.

python -m benchmarks.changes TASKS [--first-seed 2000]

TASKS is the folder with operations.py.
"""

import argparse
import importlib
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np

import fcqldb

STEADY = {
    "fcqldb/FoodMaze-v0": {}, "CartPole-v1": {}, "Blackjack-v1": {}, "LostSales-v0": {},
    "Machine-v0": {"sensors": 3},
}  # fmt: skip


class Flip(gym.Env):
    """Two states, each with a right action. They swap after 5,000 steps."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)
    steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(2))
        return self.state, {}

    def step(self, action):
        self.steps += 1
        return self.state, float(action == self.state ^ (self.steps > 5000)), True, False, {}


def steps_to_recover(path, seed):
    with fcqldb.Agent(path, Flip(), seed=seed) as agent:
        for after in range(100, 5000, 100):
            if list(agent.learn(steps=5000 + after).predict(np.arange(2))[0]) == [1, 0]:
                return after
    return np.inf


def cheaper_machine(path, seed, operations):
    """The reward a step, 20,000 steps after a change that nobody announced."""
    with fcqldb.Agent(path, env := gym.make("Machine-v0"), seed=seed) as agent:
        agent.learn(steps=50_000)
        machine = env.unwrapped
        machine.replace = 4
        machine.setup([30], (0,))
        policy = agent.learn(steps=70_000).predict(np.array(machine.states))[0]
    return round(float(operations.per_step(machine, operations.model(machine), policy)), 3)


def reports_a_change(path, seed, name):
    with fcqldb.Agent(path, name, seed=seed, env_kwargs=STEADY[name]) as agent:
        return len(agent.learn(steps=15_000).sql("SELECT * FROM changes")) > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks")
    parser.add_argument("--first-seed", type=int, default=2000)
    given = parser.parse_args()
    sys.path.append(given.tasks)
    operations = importlib.import_module("operations")
    seeds = range(given.first_seed, given.first_seed + 5)
    with TemporaryDirectory() as folder:
        paths = (Path(folder, f"{number}.db") for number in range(1000))
        print("flip, steps to recover:", [steps_to_recover(next(paths), s) for s in seeds])
        print("machine, best -0.979:", [cheaper_machine(next(paths), s, operations) for s in seeds])
        alarms = [
            reports_a_change(next(paths), seed, name) for name in STEADY for seed in seeds[:4]
        ]
        print(f"steady worlds: a change in {sum(alarms)} of {len(alarms)} runs")


if __name__ == "__main__":
    main()
