"""The baseline, the published policy and its contests, and trial policies."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import fcqldb
from tests.learners.test_fitted_learning import CATEGORIES, Bandit

NUMBERS = gym.spaces.Box(0, 10, (3,), float)


class Days(gym.Env):
    """Ten decisions. A high level pays whatever is done, and action 1 suits the kind 1."""

    observation_space = gym.spaces.MultiDiscrete([3, 3, 3])
    action_space = gym.spaces.Discrete(2)
    attribute_names = ("level", "kind", "noise")

    def __init__(self, scale=1.0, shift=0.0):
        self.scale, self.shift = scale, shift

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.seen = 10, self.np_random.integers(3, size=3)
        return self.seen, {}

    def step(self, action):
        level, kind, _ = self.seen
        reward = 3 * level + (action == (kind == 1)) + self.np_random.normal(0, 0.2)
        self.left, self.seen = self.left - 1, self.np_random.integers(3, size=3)
        return self.seen, self.scale * reward + self.shift, not self.left, False, {}


class Hike(gym.Env):
    """Only 30 steps in a row with the wind pay, which chance does once in a billion tries."""

    observation_space = gym.spaces.MultiDiscrete([2, 31])
    action_space = gym.spaces.Discrete(2)
    attribute_names = ("wind", "place")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps, self.wind = 0, 0, int(self.np_random.integers(2))
        return np.array([self.wind, 0]), {}

    def step(self, action):
        self.place = self.place + 1 if action == self.wind else max(self.place - 3, 0)
        self.steps, self.wind = self.steps + 1, int(self.np_random.integers(2))
        arrived = self.place == 30
        return np.array([self.wind, self.place]), float(arrived), arrived, self.steps == 80, {}


@pytest.fixture(scope="module")
def cartpole(tmp_path_factory):
    with fcqldb.Agent(tmp_path_factory.mktemp("pole") / "run.db", "CartPole-v1", seed=6) as agent:
        yield agent.learn(steps=3000)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1000, 0), (1, 1e6)])
def test_only_what_changes_a_decision_is_a_feature_at_any_scale_or_offset(db, scale, shift):
    with fcqldb.Agent(db, Days(scale, shift)) as agent:
        agent.learn(steps=2000)
        assert agent.features()["rule"].tolist() == ["kind = 1"]
        assert agent.predict(np.array([[2, kind, 0] for kind in range(3)]))[0].tolist() == [0, 1, 0]
        earned = agent.evaluate(200)["total_reward"].mean() / 10
        assert (earned - shift) / scale == pytest.approx(4, abs=0.25)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1000, 0), (1, 1e6)])
def test_a_log_gives_the_same_rule_and_values_at_any_scale_or_offset(db, scale, shift):
    random = np.random.default_rng(0)
    log = pd.DataFrame(random.integers(3, size=(3000, 2)), columns=["level", "kind"])
    log["action"] = random.integers(2, size=len(log))
    means = 3 * log["level"] + (log["action"] == (log["kind"] == 1))
    log["reward"] = scale * (means + random.normal(0, 0.2, len(log))) + shift
    with fcqldb.fit(db, log, "action", "reward", categories=["level", "kind"]) as fitted:
        assert fitted.features()["rule"].tolist() == ["kind = 1"]
        values = (fitted.action_values({"level": 2, "kind": 1}) - shift) / scale
        assert values.tolist() == pytest.approx([6, 7], abs=0.1)


def test_a_smooth_level_makes_no_feature_and_the_view_gives_it(db):
    env = Bandit(NUMBERS, lambda x, _, random: np.sin(x[0] / 2) + random.normal(0, 0.05))
    with fcqldb.Agent(db, env) as agent:
        assert agent.learn(steps=1500).features().empty
        found = agent.sql(
            "SELECT baseline_values.value, state_attributes.value AS x FROM baseline_values "
            "JOIN state_attributes USING (state_id) WHERE attribute = 'x0' AND state_id < 50"
        )
    assert found["value"].tolist() == pytest.approx(np.sin(found["x"] / 2).tolist(), abs=0.15)


def test_the_views_add_up_to_the_values_that_python_gives(cartpole):
    for state_id in (1, 500, 2500):
        asked = f"WHERE state_id = {state_id}"
        seen = dict(cartpole.sql(f"SELECT attribute, value FROM state_attributes {asked}").values)
        level = cartpole.sql(f"SELECT value FROM baseline_values {asked}").iloc[0, 0]
        sums = cartpole.sql(
            "SELECT action, total(value) AS value FROM policy_values "
            f"JOIN rule_matches USING (feature_id) {asked} GROUP BY action"
        ).set_index("action")["value"]
        expected = level + sums.reindex([0, 1], fill_value=0)
        assert cartpole.action_values(seen).tolist() == pytest.approx(expected.tolist())


def test_a_lost_contest_changes_no_decision_and_a_won_one_publishes_its_draft(cartpole):
    contests = cartpole.sql("SELECT * FROM contests WHERE score IS NOT NULL AND way = 'greedy'")
    assert set(contests["promoted"]) == {0, 1}
    for contest in contests.itertuples():
        ticks = int(contest.policy_tick), int(contest.tick)
        with cartpole.as_of(steps=ticks[0]) as then, cartpole.as_of(steps=ticks[1]) as now:
            values = "SELECT rule, action, value FROM policy_values ORDER BY 1, 2"
            assert now.sql(values).equals(then.sql(values)) != contest.promoted
            published = now.sql("SELECT policy_tick FROM published_policy").iloc[0, 0]
            assert published == (contest.policy_tick if contest.promoted else contest.holder_tick)


def test_a_contests_score_is_the_mean_of_the_episodes_played_for_it(db):
    with fcqldb.Agent(db, Days()) as agent:
        episodes = agent.learn(steps=600).sql("SELECT * FROM episodes")
        contest = agent.sql("SELECT * FROM contests WHERE legs AND way = 'greedy'").iloc[-1]
    episodes = episodes.set_index("last_tick")["total_reward"]
    played = episodes.loc[int(contest["policy_tick"]) + 1 : int(contest["tick"])]
    assert contest["score"] == pytest.approx(played.iloc[-int(contest["legs"]) :].mean())


def test_no_rival_scored_better_than_the_feature_that_was_chosen(cartpole):
    found = cartpole.sql(
        "SELECT feature_events.score - event_rivals.score AS margin "
        "FROM feature_events JOIN event_rivals USING (event_id)"
    )
    assert len(found) > 10
    assert found["margin"].min() >= 0


def test_steering_reaches_the_published_policy_at_once(db):
    with fcqldb.Agent(db, Days()) as agent:
        agent.learn(steps=1000).ban("kind = 1")
        assert "kind = 1" not in agent.features()["rule"].tolist()
        agent.add("kind != 0 AND kind != 2")
        assert agent.predict(np.array([[0, kind, 0] for kind in range(3)]))[0].tolist() == [0, 1, 0]


def test_steering_publishes_no_rule_of_a_draft_that_lost(cartpole, db):
    lost = cartpole.sql("SELECT max(tick) FROM contests WHERE NOT promoted").iloc[0, 0]
    with cartpole.as_of(steps=int(lost)) as past:
        past.backup(db)
    with fcqldb.Agent(db) as agent:
        assert not agent.sql(
            "SELECT * FROM feature_lives WHERE NOT live AND removed_tick IS NULL"
        ).empty
        values, rules = agent.sql("SELECT * FROM policy_values"), agent.features()["rule"].tolist()
        agent.pin(rules[0])
        assert agent.sql("SELECT * FROM policy_values").equals(values)
        agent.ban(rules[0])
        assert set(agent.features()["rule"]) <= set(rules[1:])


def test_trial_policies_find_a_goal_that_chance_does_not(db):
    with fcqldb.Agent(db, Hike()) as agent:
        agent.learn(steps=8000)
        assert agent.evaluate(20)["total_reward"].mean() > 0.9
        trial = agent.sql("SELECT * FROM turns WHERE player = 'trial'").iloc[0]
        step = agent.sql(f"SELECT * FROM steps WHERE tick = {trial['tick'] + 1}").iloc[0]
        found = agent.explain(episode=step["episode"], step=step["step"])
        assert trial["rule"] in found.headline
        assert found.probabilities[step["action"]] == pytest.approx(step["probability"])


def test_a_comparison_of_two_attributes_is_one_feature(db):
    env = Bandit(NUMBERS, lambda x, action, _: float(action == (x[0] <= x[2])))
    rows = np.random.default_rng(0).uniform(0, 10, (1000, 3))
    with fcqldb.Agent(db, env) as agent:
        agent.learn(steps=1500)
        assert len(agent.features()) == 1
        assert (agent.predict(rows)[0] == (rows[:, 0] <= rows[:, 2])).mean() > 0.99


def test_an_action_that_fails_where_no_other_was_tried_gives_way(db):
    """Halfway, the usual action stops paying for one kind, and the other one starts to."""
    steps = iter(range(10**6))

    def payoff(seen, action, _):
        return float(action == (next(steps) > 800 and seen[0] == 1))

    with fcqldb.Agent(db, Bandit(CATEGORIES, payoff)) as agent:
        agent.learn(steps=5000)
        assert agent.predict(np.array([[0] * 8, [1] * 8]))[0].tolist() == [0, 1]


def test_rare_clicks_beside_rarely_set_numbers_make_no_feature(db):
    random = np.random.default_rng(0)
    log = pd.DataFrame((random.random((4000, 8)) < 0.01) * random.random((4000, 8))).add_prefix("x")
    log["item"], log["click"] = random.integers(20, size=4000), 1 * (random.random(4000) < 0.02)
    with fcqldb.fit(db, log, "item", "click") as fitted:
        assert fitted.features().empty


def test_a_noisy_log_of_three_in_a_row_gives_the_rows(db):
    random = np.random.default_rng(0)
    boards = pd.DataFrame(random.choice(["x", "o"], (1200, 9)), columns=list("abcdefghi"))
    lines = ("abc", "def", "ghi", "adg", "beh", "cfi")
    wins = np.any([(boards[list(line)] == "x").all(axis=1) for line in lines], axis=0)
    log = boards.assign(action=random.integers(2, size=len(boards)))
    log["reward"] = ((log["action"] == wins) ^ (random.random(len(log)) < 0.02)).astype(int)
    with fcqldb.fit(db, log, "action", "reward") as fitted:
        assert (fitted.predict(boards)[0] == wins).mean() >= 0.99
