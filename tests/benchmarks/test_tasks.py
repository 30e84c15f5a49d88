"""The tasks' scales mean what they say."""

import numpy as np
import pytest

from benchmarks import tasks
from benchmarks.changes import CHEAP_OPTIMUM
from benchmarks.tasks.exact import reward_per_step
from benchmarks.tasks.kinds import Online, Situation, plain_regret
from benchmarks.tasks.operations import Admission, Machine


@pytest.mark.parametrize("name", [name for name in tasks.TASKS if not tasks.lacking(name, None)])
def test_every_task_can_be_drawn(name):
    task = tasks.load(name)
    if name in tasks.GROUPS["logs"]:
        log = task.log(1)
        assert (len(log), set(log["action"])) == (task.rows, set(task.labels))
    else:
        env = task.make()
        assert env.reset(seed=1)[0] in env.observation_space


def test_the_best_single_action_or_else_chance_sets_the_floor():
    assert plain_regret(np.array([[0, 3], [1, 0]])) == 0.5
    assert plain_regret(np.array([[0, 3], [0, 1]])) == 1


def test_a_log_scores_0_for_the_best_single_action_and_1_for_the_optimum():
    score = tasks.load("small-trial").score
    assert score(lambda rows: ([1] * len(rows), None)) == pytest.approx(0)
    assert score(lambda rows: ((rows["x1"] > 50).astype(int), None)) == 1


def test_every_decision_counts_in_the_regret():
    task = Online(lambda random: Situation(0, np.array([0.0, 2.0]), float), None, 2, steps=4)
    env = task.make()
    for action in (0, 1, 1, 1):
        env.reset()
        env.step(action)
    # A regret of 2 in 4 decisions, where chance loses 1 in each.
    assert task.score(env) == 0.5


def test_a_policys_memory_lasts_one_episode():
    def tend_for_15_days(observation, days, **_):
        days = days or 0
        return int(days < 15), days + 1

    # A crop of 15, between a floor of 10 and a reference of 20.
    assert tasks.load("harvest").score(tend_for_15_days) == 0.5


def test_the_references_of_operations_are_the_best_thresholds():
    levels = np.arange(31)
    admission = max(reward_per_step(Admission(), levels <= limit) for limit in levels)
    machine = max(reward_per_step(Machine(), levels > limit) for limit in levels)
    cheap = max(reward_per_step(Machine(replace=4), levels > limit) for limit in levels)
    assert round(200 * admission) == tasks.load("admission").reference
    assert round(200 * machine) == tasks.load("machine").reference
    assert round(cheap, 3) == CHEAP_OPTIMUM
