"""How often `memory`, on its defaults, ends on the shortest route."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import fcqldb
from fcqldb.envs.aliased_maze import AliasedMaze
from fcqldb.errors import unknown
from tests.support.mazes import detour, random_maze, t_maze

CHEESE = "SSSSS/S#S#S/S#G#S"
CHEESE_DETOUR = 2
"""The least that any policy adds to the shortest routes of all ten starts together. Two starts in
the top row look alike and need opposite moves, so one of them must go a step astray and back."""
#: Each task's layout for a seed, and its slip in training.
TASKS: dict[str, tuple[Callable[[int], str], float]] = {
    "A": (lambda seed: "A", 0.0),
    "B": (lambda seed: "B", 0.0),
    "random": (random_maze, 0.0),
    "cheese": (lambda seed: CHEESE, 0.0),
    "t-maze": (lambda seed: t_maze(10), 0.0),
    "A-slip": (lambda seed: "A", 0.1),
    "B-slip": (lambda seed: "B", 0.1),
}


def measure(task: str, seed: int, budgets: Sequence[int]) -> list[tuple[bool, int]]:
    """After each number of steps: whether the route is the best, and the internal states."""
    make_layout, slip = TASKS[task]
    layout, results = make_layout(seed), []
    least = CHEESE_DETOUR if layout == CHEESE else 0
    with (
        TemporaryDirectory() as folder,
        fcqldb.Agent(Path(folder, "run.db"), AliasedMaze(layout, slip), "memory", seed) as agent,
    ):
        for steps in budgets:
            agent.learn(steps=steps)
            results.append((detour(agent, AliasedMaze(layout)) <= least, len(agent.features())))
    return results


def main(tasks: Sequence[str], seeds: Sequence[int], budgets: Sequence[int]) -> None:
    """Print a line for each task and number of steps."""
    for task in tasks:
        if task not in TASKS:
            raise unknown("task", task, TASKS)
    budgets = sorted(budgets)
    for task in tasks or TASKS:
        began = time.process_time()
        runs = [measure(task, seed, budgets) for seed in seeds]
        seconds = (time.process_time() - began) / len(seeds)
        for steps, results in zip(budgets, zip(*runs, strict=True), strict=True):
            missed = [seed for seed, (best, _) in zip(seeds, results, strict=True) if not best]
            states = median(states for _, states in results)
            print(
                f"{task:8} {steps:6} steps: {len(seeds) - len(missed):3} of {len(seeds)} shortest, "
                f"median {states:g} internal states, missed seeds {missed[:10]}"
            )
        print(f"{task:8} {seconds:.2f} CPU seconds a run", flush=True)
