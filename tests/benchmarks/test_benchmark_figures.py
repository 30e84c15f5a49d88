"""The benchmark's exact scores match known optima, and its table counts as it says."""

from dataclasses import replace

import numpy as np
import pytest

import fcqldb
from benchmarks.environments import Log, logged
from benchmarks.figures import table
from benchmarks.goals import TASKS
from benchmarks.run import Result, measure


def score(name, choose):
    task = TASKS[name]
    return task.score(task.make_env, lambda states, masks: [choose(state) for state in states])


def planned(name, discount):
    """Return the policy that value iteration finds."""
    model = TASKS[name].make_env().unwrapped.P
    outcomes = [[(moves[action] * 3)[:3] for action in moves] for moves in model.values()]
    chance, following, reward, ended = np.moveaxis(np.array(outcomes, dtype=float), -1, 0)
    chance /= chance.sum(axis=-1, keepdims=True)
    values = np.zeros(chance.shape[:2])
    for _ in range(400):
        onward = values.max(axis=1)[following.astype(int)] * (1 - ended)
        values = (chance * (reward + discount * onward)).sum(axis=-1)
    return lambda state: values[state].argmax()


def test_optimal_policies_score_the_known_optima():
    assert score("taxi", planned("taxi", 0.99)) == pytest.approx(7.93)
    assert score("taxi", lambda state: 0) == pytest.approx(-200)
    assert score("frozenlake", planned("frozenlake", 0.99)) == pytest.approx(0.74, abs=0.001)


def test_sutton_and_bartos_blackjack_policy_scores_the_optimum():
    def hit(state):
        total, shown, usable_ace = state
        if usable_ace:
            return total < (19 if shown in (1, 9, 10) else 18)
        return total < {2: 13, 3: 13, 4: 12, 5: 12, 6: 12}.get(shown, 17)

    assert score("blackjack", hit) == pytest.approx(-0.0431, abs=0.00005)


def test_multiplexer_accuracy_is_over_every_instance():
    assert score("multiplexer-11", lambda bits: bits[3 + 4 * bits[0] + 2 * bits[1] + bits[2]]) == 1
    assert score("multiplexer-11", lambda bits: bits[3]) == 1 / 8 + 7 / 8 / 2


def test_the_table_counts_trailing_means_and_runs_that_never_arrive():
    # Episodes take 10 steps and return 0 up to the 200th, then 5: the mean is 4 at the 280th.
    curve = [(10 * n, n / 100, 5.0 * (n > 200)) for n in range(1, 2001)]
    good = Result("maze", "dqn", 1, curve, 20_000, 20.0, 1.0, 7, "weights")
    short = replace(good, curve=curve[:280], cut_short=True)
    never = replace(good, curve=[(steps, seconds, 1.0) for steps, seconds, _ in curve])
    text = table([good, short, never])
    assert "mean of 4 | 2,800 (2,800 to more than 20,000; 3) |" in text
    assert "CPU seconds to that | 2.8 (2.8 to more than 20.0; 3) |" in text
    assert "last 500 of 2,000 episodes | 3.00 (1.00 to 5.00; 2) |" in text


def test_a_run_is_scored_after_each_stretch():
    result = measure("taxi", "fcql", seed=0, steps=2000)
    assert [steps for steps, *_ in result.curve] == [1000, 2000]
    assert result.curve[0][1] < result.curve[1][1] == result.seconds


def test_only_a_peer_stops_at_the_goal_or_the_cap(monkeypatch):
    task = replace(TASKS["taxi"], checks=[300, 600, 900], shown=[600], goal=-9999)
    monkeypatch.setitem(TASKS, "taxi", task)
    assert measure("taxi", "fcql", 0, peer_seconds=0).steps == 600
    assert measure("taxi", "tabular", 0).steps == 300
    monkeypatch.setitem(TASKS, "taxi", replace(task, goal=9999))
    capped = measure("taxi", "tabular", 0, peer_seconds=0)
    assert capped.steps <= 200
    assert f"of 9999 | more than {capped.steps} (1) |" in table([capped])


def test_the_table_counts_the_runs_at_the_goal_at_a_fixed_check():
    def run(early, late):
        curve = [(n, n / 100, early if n < 20_000 else late) for n in TASKS["acrobot"].checks[:15]]
        return Result("acrobot", "fitted", 1, curve, 20_000, 200.0, 1.0, 7, "features")

    text = table([run(-90, -300), run(-500, -100), run(-500, -80)])
    assert "10,000 steps | -500.0 (-500.0 to -90.0; 1 of 3 at the goal) |" in text
    assert "20,000 steps | -100.0 (-300.0 to -80.0; 2 of 3 at the goal) |" in text
    assert "CPU seconds to that | 200.0 (10.0 to 200.0; 3) |" in text


def test_counting_steps_hides_no_names(db):
    log = Log()
    with fcqldb.Agent(db, logged(TASKS["taxi"].make_env(), log), "fcql") as agent:
        agent.learn(steps=5).learn(steps=9)
        assert (len(agent.run.observed), log.steps) == (4, 9)
