"""The tasks: each one's environment, budget and score, and the peers that have settings for it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import gymnasium

from benchmarks import scores
from benchmarks.environments import DistractedMaze, NoiseMaze
from fcqldb.envs.food_maze import FoodMaze
from fcqldb.envs.multiplexer import Multiplexer


@dataclass(frozen=True)
class Task:
    """One thing to learn."""

    title: str
    #: Which of its settings a peer uses.
    family: str
    make_env: scores.MakeEnv
    #: All that fcqldb is told.
    settings: dict[str, Any]
    #: The most training allowed, in `unit`: "steps" or "episodes".
    budget: int
    unit: str = "steps"
    #: Scores the greedy policy after each `stretch` of training. Without it, the training
    #: returns are the score.
    score: Callable[[scores.MakeEnv, scores.Policy], float] | None = None
    stretch: int | None = None
    #: The score to reach. A run that is scored greedily stops there.
    goal: float | None = None
    peers: tuple[str, ...] = ()
    seeds: range = field(default=range(100, 105))


def _maze(title: str, **changes: Any) -> Task:
    maze = Task(title, "maze", FoodMaze, {"discount": 0.8}, 2000, "episodes", goal=4.0)
    return replace(maze, **changes)


def _multiplexer(bits: int, budget: int, stretch: int) -> Task:
    return Task(
        f"Multiplexer, {bits} bits",
        "multiplexer",
        partial(Multiplexer, bits),
        {},
        budget,
        score=scores.multiplexer_accuracy,
        stretch=stretch,
        goal=0.99,
        peers=("dqn", "xcsf"),
    )


def _gymnasium(env_id: str, discount: float, budget: int, **rest: Any) -> Task:
    make_env = partial(gymnasium.make, env_id)
    return Task(env_id, env_id, make_env, {"discount": discount}, budget, **rest)


_exact = partial(_gymnasium, score=scores.exact_return)
_sampled = partial(_gymnasium, score=scores.sampled_return)

TASKS = {
    "maze": _maze("Food maze", peers=("dqn", "ppo", "xcsf", "tabular")),
    "maze-defaults": _maze("Food maze, no settings", settings={}),
    "maze-history": _maze("Food maze, history=1", settings={"discount": 0.8, "history": 1}),
    "maze-distracted": _maze("Food maze, 20 random attributes", make_env=DistractedMaze),
    "maze-noise": _maze(
        "Food maze, noise for rewards",
        make_env=NoiseMaze,
        budget=500,
        goal=None,
        seeds=range(100, 110),
    ),
    "multiplexer-11": _multiplexer(11, 15_000, 100),
    "multiplexer-20": _multiplexer(20, 50_000, 250),
    "multiplexer-37": _multiplexer(37, 30_000, 1000),
    "taxi": _exact(
        "Taxi-v4", 0.95, 100_000, stretch=1000, goal=7.0, peers=("tabular", "tabular-masked")
    ),
    "frozenlake": _exact("FrozenLake-v1", 0.99, 100_000, stretch=500, goal=0.7, peers=("tabular",)),
    "blackjack": _gymnasium(
        "Blackjack-v1",
        1.0,
        100_000,
        unit="episodes",
        score=scores.blackjack_return,
        stretch=5000,
        peers=("tabular",),
    ),
    "cartpole": _sampled("CartPole-v1", 0.97, 100_000, stretch=1000, goal=475, peers=("ppo",)),
    "acrobot": _sampled("Acrobot-v1", 0.99, 100_000, stretch=10_000, goal=-100),
    "mountaincar": _sampled("MountainCar-v0", 0.99, 200_000, stretch=10_000, goal=-120),
}
