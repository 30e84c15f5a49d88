"""The tasks: each one's environment, checks and score, and the peers that have settings for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import gymnasium

from benchmarks import scores
from benchmarks.environments import (
    Battery,
    Decisions,
    DistractedMaze,
    NoiseMaze,
    operations_env,
    pendulum,
)
from fcqldb.envs.food_maze import FoodMaze
from fcqldb.envs.multiplexer import Multiplexer

Score = Callable[[scores.MakeEnv, scores.Policy], float]

_GLANCE = partial(scores.sampled_return, episodes=10)
_NEAR_ENOUGH = 0.03


@dataclass(frozen=True)
class Task:
    """One thing to learn."""

    title: str
    #: Which of its settings a peer uses.
    family: str
    make_env: scores.MakeEnv
    #: After how much training a run is scored, in `unit`: "steps" or "episodes". A peer goes on
    #: until it reaches the goal or the last check.
    checks: Sequence[int]
    #: The checks whose scores are in the table. fcqldb always trains to the last, and no further.
    shown: Sequence[int]
    unit: str = "steps"
    #: Scores the policy. Without it, what was earned or lost in training is the score.
    score: Score | None = None
    #: A cheaper score for the checks that are not shown. It never decides that a goal is reached.
    glance: Score | None = None
    #: "return", "reward a step", "accuracy" or "regret".
    measure: str = "return"
    goal: float | None = None
    #: How the table writes a score.
    style: str = ".1f"
    #: All that `fitted` is told.
    settings: dict[str, Any] = field(default_factory=dict)
    peers: tuple[str, ...] = ()
    #: Whether it needs the folder that holds `operations.py` and `offers.py`.
    is_external: bool = False

    @property
    def is_by_episode(self) -> bool:
        """Whether its curve is the return of each training episode."""
        return self.score is None and self.measure == "return"


def _every(*stretches: tuple[int, int]) -> list[int]:
    """List checks from pairs of a gap and where it ends."""
    checks = [0]
    for gap, end in stretches:
        checks += range(checks[-1] + gap, end + 1, gap)
    return checks[1:]


def _maze(title: str, episodes: int = 2000, **changes: Any) -> Task:
    maze = Task(title, "maze", FoodMaze, [episodes], [episodes], "episodes", goal=4.0)
    return replace(maze, **changes)


def _multiplexer(bits: int, checks: Sequence[int], shown: Sequence[int]) -> Task:
    return Task(
        f"Multiplexer, {bits} bits",
        "multiplexer",
        partial(Multiplexer, bits),
        checks,
        shown,
        score=scores.multiplexer_accuracy,
        measure="accuracy",
        goal=0.99,
        style=".3f",
        peers=("dqn", "xcsf"),
    )


def _gymnasium(env_id: str, checks: Sequence[int], shown: Sequence[int], **rest: Any) -> Task:
    return Task(env_id, env_id, partial(gymnasium.make, env_id), checks, shown, **rest)


def _operations(
    title: str, name: str, best: float, score: Score = scores.exact_rate, **arguments: int
) -> Task:
    return Task(
        title,
        name,
        partial(operations_env, name, **arguments),
        [5000, 10_000, 20_000, 30_000, 50_000],
        [50_000],
        score=score,
        measure="reward a step",
        goal=best - _NEAR_ENOUGH * abs(best),
        style=".3f",
        is_external=True,
    )


def _decisions(name: str, steps: int) -> Task:
    checks, make_env = _every((steps // 20, steps)), partial(Decisions, name)
    return Task(
        name, name, make_env, checks, [steps], measure="regret", style=",.0f", is_external=True
    )


_exact = partial(_gymnasium, score=scores.exact_return, style=".3f", peers=("tabular",))
_control = partial(_gymnasium, score=scores.sampled_return, glance=_GLANCE, peers=("dqn",))
_SWINGING = _every((1000, 10_000), (2000, 20_000), (4000, 200_000)), [5000, 10_000, 20_000]

TASKS = {
    "maze": _maze("Food maze", peers=("dqn", "ppo", "xcsf", "tabular")),
    "maze-history": _maze("Food maze, history=1", settings={"history": 1}),
    "maze-distracted": _maze("Food maze, 20 random attributes", make_env=DistractedMaze),
    "maze-noise": _maze("Food maze, noise for rewards", 500, make_env=NoiseMaze, goal=None),
    "multiplexer-11": _multiplexer(11, _every((100, 15_000)), [500, 1000, 2000]),
    "multiplexer-20": _multiplexer(20, _every((250, 50_000)), [2000, 4000, 8000]),
    "multiplexer-37": _multiplexer(37, _every((1000, 30_000)), [20_000, 30_000]),
    "taxi": _exact(
        "Taxi-v4",
        _every((1000, 100_000)),
        [15_000, 40_000],
        goal=7.0,
        peers=("tabular", "tabular-masked"),
    ),
    "frozenlake": _exact("FrozenLake-v1", _every((500, 100_000)), [5000, 20_000], goal=0.7),
    "blackjack": _exact(
        "Blackjack-v1",
        _every((5000, 100_000)),
        [50_000, 100_000],
        unit="episodes",
        score=scores.blackjack_return,
        style=".4f",
    ),
    "cartpole": _control(
        "CartPole-v1",
        _every((1000, 15_000), (5000, 30_000), (10_000, 100_000)),
        [30_000, 100_000],
        goal=475,
        peers=("ppo",),
    ),
    "acrobot": _control("Acrobot-v1", *_SWINGING, goal=-100),
    "mountaincar": _control("MountainCar-v0", *_SWINGING, goal=-125),
    "lunarlander": _control("LunarLander-v3", _every((20_000, 100_000)), [100_000], goal=200),
    "machine": _operations("Machine, 3 sensors", "Machine", -2.736, sensors=3),
    "admission": _operations("Admission", "Admission", 4.239),
    "lost-sales": _operations("Lost sales", "LostSales", -4.391),
    "four-queues": _operations(
        "Four queues",
        "Routing",
        -25.37,
        partial(scores.sampled_return, episodes=30, per_step=True),
        queues=4,
    ),
    "offers": _decisions("offers", 40_000),
    "mushroom": _decisions("mushroom", 20_000),
    # No constant was chosen on these two.
    "battery": Task(
        "Battery", "battery", Battery, [10_000, 50_000], [10_000, 50_000], style=".3f",
        score=partial(scores.sampled_return, episodes=30, per_step=True), measure="reward a step",
    ),
    "pendulum": Task(
        "Pendulum, 3 torques", "pendulum", pendulum, [10_000, 30_000], [10_000, 30_000],
        score=scores.sampled_return,
    ),
}  # fmt: skip
