"""`value-split` enters the internal state whose value is nearest to the predicted one."""

from collections import defaultdict

import pytest

import fcqldb

MAZE = "fcqldb/AliasedMazeB-v0"


def test_the_log_follows_the_papers_three_steps(db):
    settings = {"learning_rate": 0.25, "discount": 0.5, "ties": "first", "max_steps": 30}
    with fcqldb.Agent(db, MAZE, "value-split", **settings) as agent:
        agent.learn(steps=1500)
        states = defaultdict(dict)
        for state_id, attribute, value in agent.sql("SELECT * FROM state_attributes").values:
            states[state_id][attribute] = value
        steps = agent.sql("SELECT * FROM steps ORDER BY tick")
        stored = agent.sql("SELECT state_id, action, value FROM q_values")
    pairs = {}
    for state_id, values in states.items():
        internal = values.pop("internal_state")
        pairs[state_id] = (tuple(sorted(values.items())), internal)

    q = defaultdict(lambda: [0.0] * 4)
    for step in steps.itertuples():
        row, (seen, entered) = q[pairs[step.state_id]], pairs[step.next_state_id]
        predicted = (row[step.action] - step.reward) / 0.5
        assert entered == min(range(3), key=lambda k: abs(max(q[seen, k]) - predicted))
        onward = 0 if step.terminated else max(q[seen, entered])
        row[step.action] += 0.25 * (step.reward + 0.5 * onward - row[step.action])
    assert {internal for _, internal in pairs.values()} == {0, 1, 2}
    assert [q[pairs[s]][a] for s, a in zip(stored["state_id"], stored["action"], strict=True)] == (
        pytest.approx(stored["value"].tolist())
    )


def test_epsilon_falls_in_a_line_to_zero(db):
    settings = {"epsilon": 0.8, "exploration_steps": 20, "max_steps": 5}
    with fcqldb.Agent(db, MAZE, "value-split", **settings) as agent:
        found = [
            agent.learn(steps=steps).sql("SELECT value FROM parameters")["value"].item()
            for steps in (4, 5, 15, 30)
        ]
    assert found == pytest.approx([0.8, 0.6, 0.2, 0])


def test_predict_asks_for_the_reward(db):
    with fcqldb.Agent(db, MAZE, "value-split") as agent:
        _, memory = agent.learn(steps=50).predict([1, 1, 0, 1, 1, 0, 1, 1])
        with pytest.raises(fcqldb.Error, match="reward="):
            agent.predict([0, 0, 0, 1, 1, 1, 1, 1], state=memory)
