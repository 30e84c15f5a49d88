"""Training in an environment, and live decisions."""

from collections.abc import Iterator
from functools import partial

import gymnasium
import numpy as np

import fcqldb
from benchmarks.figures import SECONDS, cost_of_goal
from benchmarks.live import Ours, VowpalWabbit, play
from benchmarks.run import Result, launch
from benchmarks.speed import Race, Track, seconds


def _run(track: Track, task: str, learner: str, seed: int, **options: int) -> Result:
    path = track.path(".json")
    if not launch(task, learner, seed, path, **options):
        raise SystemExit(f"The run of {learner} on {task} failed.")
    return Result.load(path)


def maze(track: Track) -> Iterator[Race]:
    """Both sides take the same number of steps."""

    def timed(learner: str, steps: int, seed: int) -> float:
        return _run(track, "maze", learner, seed, steps=steps).seconds

    for learner, peer, steps, limit in (
        ("fitted", "xcsf", 20_000, 1 / 2),
        ("fitted", "xcsf", 200_000, 1 / 2),
        ("fitted", "dqn", 20_000, 1 / 2),
        ("fitted", "ppo", 20_000, 1 / 2),
        ("fcql", "tabular", 200_000, 1 / 0.35),
    ):
        ours, theirs = track.medians(partial(timed, learner, steps), partial(timed, peer, steps))
        yield Race(f"`{learner}`, {steps:,} steps of the maze", ours, peer, theirs, limit)


def taxi(track: Track) -> Iterator[Race]:
    def timed(learner: str, seed: int) -> float:
        return cost_of_goal(_run(track, "taxi", learner, seed), SECONDS)

    ours, theirs = track.medians(partial(timed, "fitted"), partial(timed, "tabular-masked"))
    yield Race("Taxi, to a return of 7.0", ours, "the masked table", theirs, 5)


def live(track: Track) -> Iterator[Race]:
    """40,000 decisions with their rewards. Learning is included on both sides."""
    waits = []

    def timed(kind: type, batch: int, seed: int) -> float:
        _, taken, times = play(kind, 40_000, seed, batch)
        if kind is Ours and batch == 1:
            waits.append(times[:, 0])
        return taken

    jobs = partial(timed, Ours, 1), partial(timed, Ours, 100), partial(timed, VowpalWabbit, 1)
    singly, batched, theirs = track.medians(*jobs)
    usual, slow = np.percentile(waits, [50, 99]) * 1e6
    remark = f"`decide` takes {usual:.0f} µs, and {slow:.0f} at the 99th percentile"
    yield Race("`Live`, single calls", singly, "Vowpal Wabbit", theirs, 4, remark)
    yield Race("`Live`, batches of 100", batched, "Vowpal Wabbit", theirs, 1)


class Gauges(gymnasium.Env):
    """Many numbers that drift. Action 1 pays where the first is above 0, and action 0 elsewhere."""

    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, count: int) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (count,), float)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._steps, self._shown = 0, self.np_random.normal(size=self.observation_space.shape)
        return self._shown, {}

    def step(self, action):
        reward = float(action == (self._shown[0] > 0))
        self._shown = 0.6 * self._shown + 0.8 * self.np_random.normal(size=len(self._shown))
        self._steps += 1
        return self._shown, reward, False, self._steps == 20, {}


def growth(track: Track) -> Iterator[Race]:
    """Ten times the attributes, and ten times the steps."""

    def timed(attributes: int, steps: int, seed: int) -> float:
        with fcqldb.Agent(track.path(), Gauges(attributes), seed=seed) as agent:
            return seconds(agent.learn, steps=steps)

    sizes = (10, 1000), (100, 1000), (1000, 1000), (10, 10_000)
    narrow, wide, widest, long = track.medians(*(partial(timed, *size) for size in sizes))
    yield Race("1,000 steps of 100 numbers", wide, "10 numbers", narrow, 10)
    yield Race("1,000 steps of 1,000 numbers", widest, "100 numbers", wide, 10)
    yield Race("10,000 steps of 10 numbers", long, "1,000 steps", narrow, 10)
