"""`sga` writes its weights late, and still equals Kimura's update made on every step."""

from collections import defaultdict

import numpy as np
import pytest
from scipy.special import softmax

import fcqldb
from tests.support.crashes import contents

RUN = {
    "env": "fcqldb/AliasedMazeB-v0",
    "env_kwargs": {"step_reward": 0, "goal_reward": 1},
    "learner": "sga",
    "learning_rate": 0.5,
    "discount": 0.9,
    "baseline": 0.03,
    "max_steps": 150,
}


def test_weights_and_probabilities_equal_those_of_the_plain_update(db):
    with fcqldb.Agent(db, **RUN) as agent:
        steps = agent.learn(episodes=15).sql("SELECT * FROM steps ORDER BY tick")
        stored = agent.sql("SELECT state_id, action, value FROM q_values")
    assert steps["terminated"].any()
    weights = defaultdict(lambda: np.zeros(4))
    for step in steps.itertuples():
        if step.step == 1:
            trace = defaultdict(lambda: np.zeros(4))
        chances = softmax(weights[step.state_id])
        assert step.probability == pytest.approx(chances[step.action])
        trace[step.state_id] += np.eye(4)[step.action] - chances
        for state_id, row in trace.items():
            weights[state_id] += 0.5 * (step.reward - 0.03) * row
            row *= 0.9
    expected = [weights[row.state_id][row.action] for row in stored.itertuples()]
    assert stored["value"].tolist() == pytest.approx(expected)


def test_a_run_steered_inside_an_episode_resumes_exactly(db, tmp_path):
    for path, stops in ((db, (31, 47, 200)), (tmp_path / "whole.db", (200,))):
        with fcqldb.Agent(path, **RUN) as agent:
            agent.learn(steps=30).forbid("south", "west = wall")
        for steps in stops:
            with fcqldb.Agent(path, **RUN) as agent:
                assert agent.learn(steps=steps).verify().ok
    assert contents(db) == contents(tmp_path / "whole.db")
