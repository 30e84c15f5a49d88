"""Table 1 of Goto and Matsuo's Learning Method with State Values in POMDPs."""

from typing import Any, NamedTuple

import pandas as pd

from fcqldb.experiments import Evaluation, Job, Summary
from fcqldb.store.files import whole_file

RUNS = 100
GOAL_ONLY = {"step_reward": 0, "goal_reward": 1}
EVERY_STEP = {"step_reward": -1, "goal_reward": -1}
SAMPLED = Evaluation(episodes=20, deterministic=False, max_steps=1000)
GREEDY = Evaluation(episodes=1, deterministic=True, max_steps=100)


class Experiment(NamedTuple):
    """One cell of the table: the paper's figures, and the settings that the paper does not give."""

    paper_mean: float
    paper_minimum: int
    rewards: dict[str, int]
    steps: int
    evaluation: Evaluation
    settings: dict[str, Any]


_Q_LEARNING = {
    "learning_rate": 0.1,
    "discount": 0.9,
    "exploration": "epsilon-greedy",
    "epsilon": 0.5,
}
_SGA_A = {"learning_rate": 0.2, "discount": 0.95, "baseline": 0.02, "max_steps": 1000}
_SGA_B = {"learning_rate": 0.2, "discount": 0.93, "baseline": 0.015, "max_steps": 1000}
_SPLIT_A = {"max_steps": 30}
_SPLIT_B = {
    "learning_rate": 0.1,
    "epsilon": 0.85,
    "exploration_steps": 38_000,
    "ties": "first",
    "max_steps": 20,
}
EXPERIMENTS = {
    ("q-learning", "A"): Experiment(33.74, 11, GOAL_ONLY, 5000, SAMPLED, _Q_LEARNING),
    ("q-learning", "B"): Experiment(195.58, 22, GOAL_ONLY, 5000, SAMPLED, _Q_LEARNING),
    ("sga", "A"): Experiment(13.36, 9, GOAL_ONLY, 30_000, SAMPLED, _SGA_A),
    ("sga", "B"): Experiment(30.96, 8, GOAL_ONLY, 30_000, SAMPLED, _SGA_B),
    ("value-split", "A"): Experiment(12.85, 9, EVERY_STEP, 20_000, GREEDY, _SPLIT_A),
    ("value-split", "B"): Experiment(11.08, 8, EVERY_STEP, 40_000, GREEDY, _SPLIT_B),
}


def jobs(runs: int) -> list[Job]:
    """Every run of the table. Only their summaries are kept."""
    return [
        Job(
            f"{learner}-{maze}",
            seed,
            learner,
            f"fcqldb/AliasedMaze{maze}-v0",
            experiment.rewards,
            experiment.settings,
            steps=experiment.steps,
            evaluation=experiment.evaluation,
            keep=False,
        )
        for (learner, maze), experiment in EXPERIMENTS.items()
        for seed in range(runs)
    ]


def write_results(summary: Summary) -> dict[str, pd.DataFrame]:
    """Write the table beside the summary, and return it to be shown."""
    paper = pd.DataFrame(
        [
            (f"{learner}-{maze}", cell.paper_mean, cell.paper_minimum)
            for (learner, maze), cell in EXPERIMENTS.items()
        ],
        columns=["variant", "paper_mean", "paper_minimum"],
    )
    table = paper.merge(summary.frame("papers/compare_value_split"))
    with whole_file(summary.directory / "table-1.csv", overwrite=True) as draft:
        table.to_csv(draft, index=False)
    return {"Table 1. Steps to the goal": table}
