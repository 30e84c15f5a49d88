"""The paper's equations, on scripted steps, against values worked out by hand."""

from math import exp, log

import pytest
from pytest import approx

import fcqldb
from tests.support.toy_envs import Script

A, B, C = (0, 0, 0), (1, 1, 1), (0, 0, 1)


@pytest.fixture
def play(db):
    agents = []

    def run(lines, learner="fcql", **settings):
        agents.append(fcqldb.Agent(db, Script(lines), learner, **settings))
        return agents[-1].learn(steps=len(lines))

    yield run
    for agent in agents:
        agent.close()


def column(agent, sql):
    return agent.sql(sql).iloc[:, 0].tolist()


def test_equation_6_stores_rewarded_states_only_with_their_nearest_class(play):
    agent = play([(A, 0, 0.0, B), (B, 1, 0.4, None)], reward_classes=[-1, 0.5, 1])
    rows = agent.sql("SELECT action, value, reward_class FROM q_values ORDER BY action")
    assert rows.to_numpy().tolist() == [[0, 0.0, 0.5], [1, 0.4, 0.5]]
    assert agent.action_values(B).tolist() == [0.0, 0.4]
    assert column(agent, "SELECT chosen_by FROM steps") == ["random", "random"]


def test_equation_5_updates_q(play):
    agent = play([(A, 0, 0.5, B), (B, 1, 1.0, A), (A, 0, 0.0, B), (B, 1, -1.0, None)])
    # Q(A, 0) = 0.5 + 0.9 (0 + 0.9 * 1 - 0.5), and after termination Q(B, 1) = 1 + 0.9 (-1 - 1).
    assert agent.action_values(A).tolist() == approx([0.86, 0])
    assert agent.action_values(B).tolist() == approx([0, -0.8])
    assert column(agent, "SELECT chosen_by FROM steps")[2:] == ["table", "table"]


def test_q_learning_stores_every_state_and_ignores_masked_actions_in_its_target(play):
    lines = [(B, 0, 1.0, None), (A, 0, 0.0, B), (B, 1, -1.0, None), (C, 0, 0.0, B), (B, 1, 0, None)]
    agent = play(lines, "q-learning")
    assert agent.action_values(A).tolist() == [0, 0]  # Only Q(B, 1) = 0 was allowed, not 0.9.
    assert agent.action_values(C).tolist() == approx([0.9 * 0.9 * -0.9, 0])
    assert agent.summary()["table_states"] == 3


def test_equation_2_updates_f_from_the_next_states_features(play):
    lines = [(B, 1, 1.0, None), (A, 0, 0.5, B), (B, 1, 0.0, (2, 2, 2))]
    agent = play(lines, features=["a = 0", "a = 1"], construction=False)
    assert agent.action_values(A).tolist() == approx([0.9 * (0.5 + 0.9 * 0.9), 0])
    # No feature matches the last state, so the maximum is 0.
    assert agent.action_values(B).tolist() == approx([0, 0.9 - 0.9 * 0.9])
    assert set(column(agent, "SELECT chosen_by FROM steps")) == {"feature"}
    assert agent.summary()["table_states"] == 0


def chances(agent, state):
    """Without the mask by which the script forced its action."""
    return agent.explain(state, action_mask=[1, 1]).probabilities.tolist()


def test_equation_3_draws_a_feature_and_action_pair(play):
    lines = [((0, 1, 1), 0, 1.0, None), ((1, 0, 1), 1, 0.5, None)]
    agent = play(lines, features=["a = 0", "b = 0"], construction=False)
    first, second = exp(0.9 / 0.4) + 1, 1 + exp(0.45 / 0.4)
    assert chances(agent, A)[0] == approx(first / (first + second))
    assert agent.action_values(A).tolist() == approx([0.9, 0.45])
    drawn, _ = agent.predict([A] * 4000, deterministic=False, action_mask=[1, 1])
    assert (drawn == 0).mean() == approx(first / (first + second), abs=0.025)


def test_equation_4_draws_from_q_and_an_unknown_state_is_uniform(play):
    agent = play([(A, 0, 1.0, None)])
    assert chances(agent, A)[0] == approx(exp(2.5) / (exp(2.5) + 1))
    assert chances(agent, B) == [0.5, 0.5]


def test_epsilon_greedy_shares_epsilon_among_all_actions(play):
    agent = play([(A, 1, 1.0, None)], "q-learning", exploration="epsilon-greedy", epsilon=0.2)
    assert chances(agent, A) == approx([0.1, 0.9])


# Of the last state's three pairs, only a = 0 AND b = 0 splits the two classes perfectly.
TABLE = [
    (A, 0, 1.0, None),
    ((0, 1, 1), 0, -1.0, None),
    ((1, 0, 1), 0, -1.0, None),
    (C, 1, 1.0, None),
]


def test_nothing_is_constructed_during_the_delay(play):
    assert play(TABLE, delay=4).features().empty


def test_equation_1_starts_the_best_candidate_at_the_reward(play):
    agent = play(TABLE, delay=3)
    assert agent.sql("SELECT rule, gain_ratio, born_episode FROM features").to_numpy().tolist() == [
        ["a = 0 AND b = 0", 1.0, 4]
    ]
    assert column(agent, "SELECT value FROM feature_values ORDER BY action") == [0.0, 1.0]
    counts = agent.sql("SELECT class, matched, total FROM event_class_counts ORDER BY class")
    assert counts.to_numpy().tolist() == [[-1, 0, 2], [1, 2, 2]]
    # Each rival matches one state of each class, which tells nothing.
    rivals = agent.sql("SELECT rule, gain_ratio FROM event_rivals ORDER BY rank")
    assert rivals.to_numpy().tolist() == [["a = 0 AND c = 1", 0.0], ["b = 0 AND c = 1", 0.0]]
    prompt = "SELECT value FROM feature_events JOIN state_attributes USING (state_id)"
    assert column(agent, f"{prompt} ORDER BY attribute") == list(C)


@pytest.mark.parametrize(("feedback", "value"), [(True, 0.99), (False, 0.9)])
def test_feedback_updates_a_feature_that_is_constructed_again(play, feedback, value):
    agent = play([*TABLE, (A, 0, 1.0, None)], delay=3, feedback=feedback)
    # F goes from 0 to 0.9 for having acted, and then by feedback to 0.9 + 0.9 (1 - 0.9).
    assert agent.action_values(A).tolist() == approx([value, 1.0])
    assert (
        column(agent, "SELECT kind FROM feature_events") == ["adopted", "feedback"][: 1 + feedback]
    )
    assert agent.summary()["table_states"] == 4


def test_a_feature_whose_values_fall_to_class_0_is_removed_and_keeps_its_history(play):
    agent = play([*TABLE, (A, 1, 0.0, None)], delay=3)
    assert agent.features().empty
    assert column(agent, "SELECT kind FROM feature_events") == ["adopted", "removed"]
    history = "SELECT value FROM feature_value_history WHERE action = 1 ORDER BY tick"
    assert column(agent, history) == approx([1.0, 0.1])
    assert agent.action_values(A).tolist() == [1.0, 0.0]  # The Q table decides again.


def test_a_matching_feature_is_extended_by_one_row(play):
    others = [((0, 0, 2), 0, -1.0, None), ((0, 1, 0), 0, -1.0, None), ((1, 0, 0), 0, -1.0, None)]
    with play([(A, 0, 1.0, None), *others], delay=3) as agent:
        assert column(agent, "SELECT rule FROM features") == ["b = 0 AND c = 0"]
        # It matches one state of each class: the gain is H(1/4) - H(1/2) / 2, over H(1/2).
        gain = -(0.25 * log(0.25) + 0.75 * log(0.75)) - log(2) / 2
        assert column(agent, "SELECT gain_ratio FROM features") == approx([gain / log(2)])
    with fcqldb.Agent(agent.path, Script([(A, 1, 1.0, None)])) as agent:
        child = agent.learn(steps=5).sql("SELECT rule, parent_id, gain_ratio FROM features").iloc[1]
        assert child.tolist() == ["a = 0 AND b = 0 AND c = 0", 1, 1.0]
