"""The baseline, and the published policy with its contests."""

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


@pytest.fixture(scope="module")
def cartpole(tmp_path_factory):
    with fcqldb.Agent(tmp_path_factory.mktemp("pole") / "run.db", "CartPole-v1", seed=6) as agent:
        yield agent.learn(steps=3000)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1000, 0), (1, 1000)])
def test_only_what_changes_a_decision_is_a_feature_at_any_scale_or_offset(db, scale, shift):
    with fcqldb.Agent(db, Days(scale, shift)) as agent:
        agent.learn(steps=4000)
        assert agent.features()["rule"].tolist() in (["kind = 1"], ["kind != 1"])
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


def test_a_lost_contest_changes_no_decision_and_a_won_one_publishes_its_draft(cartpole):
    contests = cartpole.sql("SELECT * FROM contests WHERE legs")
    assert set(contests["promoted"]) == {0, 1}
    published = "SELECT draft_id FROM published_policy"
    for tick, entrants in contests.groupby("tick"):
        began = int(entrants["policy_tick"].min())
        with cartpole.as_of(steps=began) as then, cartpole.as_of(steps=int(tick)) as now:
            drafts = [*then.sql(published)["draft_id"], *entrants.query("promoted > 0")["draft_id"]]
            assert now.sql(published).iloc[0, 0] == drafts[-1]


def test_a_contests_score_is_the_mean_of_the_episodes_played_for_it(db):
    with fcqldb.Agent(db, Days()) as agent:
        episodes = agent.learn(steps=1000).sql("SELECT * FROM episodes").set_index("last_tick")
        contest = agent.sql("SELECT * FROM contests WHERE legs AND kind = 'short'").iloc[-1]
        turns = agent.sql("SELECT * FROM turns WHERE player = 'challenger'")
    ends = turns.loc[turns["draft_id"] == contest["draft_id"], "tick"] + 10
    assert len(ends) == contest["legs"]
    assert contest["score"] == pytest.approx(episodes.loc[ends, "total_reward"].mean())


def test_a_published_feature_has_rivals_and_evidence(db):
    with fcqldb.Agent(db, "fcqldb/Multiplexer-v0", env_kwargs={"bits": 6}) as agent:
        features = agent.learn(steps=1000).features()["feature_id"]
        rivalled = agent.sql(
            "SELECT feature_events.* FROM feature_events JOIN event_rivals USING (event_id)"
        )
    assert set(features) <= set(rivalled["feature_id"])
    assert len(features) >= 4


def test_steering_reaches_the_published_policy_at_once(db):
    with fcqldb.Agent(db, Days()) as agent:
        agent.learn(steps=2000).ban("kind = 1")
        assert "kind = 1" not in agent.features()["rule"].tolist()
        agent.add("kind != 0 AND kind != 2")
        assert agent.predict(np.array([[0, kind, 0] for kind in range(3)]))[0].tolist() == [0, 1, 0]


def test_a_comparison_of_two_attributes_is_a_scorecard(db):
    env = Bandit(NUMBERS, lambda x, action, _: float(action == (x[0] <= x[2])))
    rows = np.random.default_rng(0).uniform(0, 10, (1000, 3))
    with fcqldb.Agent(db, env) as agent:
        agent.learn(steps=1500)
        assert set(agent.rules().query("kind == 'score'")["rule"]) in ({"x0, x2"}, {"x2, x0"})
        assert (agent.predict(rows)[0] == (rows[:, 0] <= rows[:, 2])).mean() > 0.97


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
