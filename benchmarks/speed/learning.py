"""Training in an environment, and live decisions."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import gymnasium
import numpy as np

import fcqldb
from benchmarks.live import Ours, VowpalWabbit, play
from benchmarks.parts import Bench, Rows
from benchmarks.peers.tabular import Tabular
from benchmarks.speed import race, seconds
from benchmarks.tasks.kinds import Env, Reset, Step
from benchmarks.tasks.simulators import TASKS

WARM_UP_STEPS = 300
TAXI_GOAL = 0.99


def maze(bench: Bench) -> Rows:
    """Both sides take the same number of steps. A first, short run keeps imports out of it."""
    from benchmarks.peers.classifiers import Xcsf
    from benchmarks.peers.networks import dqn, ppo

    make_env = TASKS["maze"].make
    peers: dict[str, Callable[[Callable[[], Env], int], Any]] = {
        "xcsf": Xcsf,
        "DQN": dqn,
        "PPO": ppo,
        "Q-learning on a dict": partial(Tabular, discount=0.5, rate=0.5, temperature=0.05),
    }

    def timed(name: str, steps: int, seed: int) -> float:
        if name in peers:
            return seconds(peers[name](make_env, seed).learn, steps)
        with fcqldb.Agent(bench.path(), make_env(), name, seed) as agent:
            return seconds(agent.learn, steps=steps)

    for name in ("fitted", "fcql", *peers):
        timed(name, WARM_UP_STEPS, 0)
    for learner, peer, steps in (
        ("fitted", "xcsf", 20_000),
        ("fitted", "xcsf", 200_000),
        ("fitted", "DQN", 20_000),
        ("fitted", "PPO", 20_000),
        ("fcql", "Q-learning on a dict", 200_000),
    ):
        ours, theirs = bench.medians(partial(timed, learner, steps), partial(timed, peer, steps))
        yield race(f"`{learner}`, {steps:,} steps of the maze", ours, peer, theirs)


def taxi(bench: Bench) -> Rows:
    """Both sides learn until they reach a score. Scoring is not timed."""
    task = TASKS["taxi"]

    def until_the_goal(learner: fcqldb.Agent | Tabular) -> float:
        total = 0.0
        for steps in range(1000, 100_001, 1000):
            total += seconds(learner.learn, steps=steps)
            if task.score(learner.predict) >= TAXI_GOAL:
                return total
        return inf

    def fitted(seed: int) -> float:
        with fcqldb.Agent(bench.path(), task.make(), seed=seed) as agent:
            return until_the_goal(agent)

    def table(seed: int) -> float:
        return until_the_goal(Tabular(task.make, seed, discount=0.99))

    ours, theirs = bench.medians(fitted, table)
    yield race(f"`taxi`, to a score of {TAXI_GOAL}", ours, "a Q table with the mask", theirs)


def live(bench: Bench) -> Rows:
    """40,000 decisions with their rewards. Learning is included on both sides."""
    waits = []

    def timed(kind: type, batch: int, seed: int) -> float:
        _, taken, times = play(kind, 40_000, seed, batch)
        if kind is Ours and batch == 1:
            waits.append(times[:, 0])
        return taken

    jobs = partial(timed, Ours, 1), partial(timed, Ours, 100), partial(timed, VowpalWabbit, 1)
    singly, batched, theirs = bench.medians(*jobs)
    usual, slow = np.percentile(waits, [50, 99]) * 1e6
    remark = f"`decide` takes {usual:.0f} µs, and {slow:.0f} at the 99th percentile"
    yield race("`Live`, single calls", singly, "Vowpal Wabbit", theirs, remark)
    yield race("`Live`, batches of 100", batched, "Vowpal Wabbit", theirs)


class Gauges(gymnasium.Env):
    """Many numbers that drift. Action 1 pays where the first is above 0, and action 0 elsewhere."""

    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, count: int) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (count,), float)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Reset:
        super().reset(seed=seed)
        self._steps, self._shown = 0, self.np_random.normal(size=self.observation_space.shape)
        return self._shown, {}

    def step(self, action: int) -> Step:
        reward = float(action == (self._shown[0] > 0))
        self._shown = 0.6 * self._shown + 0.8 * self.np_random.normal(size=len(self._shown))
        self._steps += 1
        return self._shown, reward, False, self._steps == 20, {}


def growth(bench: Bench) -> Rows:
    """Ten times the attributes, and ten times the steps."""

    def timed(attributes: int, steps: int, seed: int) -> float:
        with fcqldb.Agent(bench.path(), Gauges(attributes), seed=seed) as agent:
            return seconds(agent.learn, steps=steps)

    sizes = (10, 1000), (100, 1000), (1000, 1000), (10, 10_000)
    narrow, wide, widest, long = bench.medians(*(partial(timed, *size) for size in sizes))
    yield race("1,000 steps of 100 numbers", wide, "10 numbers", narrow)
    yield race("1,000 steps of 1,000 numbers", widest, "100 numbers", wide)
    yield race("10,000 steps of 10 numbers", long, "1,000 steps", narrow)
