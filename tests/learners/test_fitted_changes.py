"""`fitted` notices a world that changes, and only that."""

import gymnasium as gym
import numpy as np
import pytest

import fcqldb
from tests.support.crashes import contents


class Doors(gym.Env):
    """The sign shows the paying door. Behind the signs in `turned`, the other door pays."""

    attribute_names = ("sign", "weather")
    observation_space, action_space = gym.spaces.MultiDiscrete([4, 50]), gym.spaces.Discrete(2)

    def __init__(self, noise=0.0):
        self.noise, self.turned = noise, ()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.integers([4, 50])
        return self.seen, {}

    def step(self, action):
        pays = (self.seen[0] == 0) != (self.seen[0] in self.turned)
        reward = float(action == pays) + self.np_random.normal(0, self.noise)
        return self.seen, reward, True, False, {}


NEWEST_SUPPORT = """
    SELECT tick, support / share AS fitted FROM drafts JOIN draft_entries USING (draft_id)
    WHERE share > 0 ORDER BY draft_id DESC"""


def doors_taken(agent):
    return [int(agent.predict({"sign": sign, "weather": 7})[0]) for sign in range(4)]


def turning(path, noise, turned, stops=()):
    env = Doors(noise)
    with fcqldb.Agent(path, env) as agent:
        assert doors_taken(agent.learn(steps=2000)) == [1, 0, 0, 0]
    env.turned = turned
    for steps in stops:
        fcqldb.Agent(path, env).learn(steps=steps).close()
    return fcqldb.Agent(path, env).learn(steps=3200)


@pytest.mark.parametrize("noise", [0.0, 0.5])
def test_a_change_is_followed_and_recorded(db, noise):
    with turning(db, noise, range(4)) as agent:
        first = agent.sql("SELECT * FROM changes").iloc[0]
        assert doors_taken(agent) == [0, 1, 1, 1]
        assert (len(agent.sql("SELECT * FROM steps")), agent.verify().ok) == (3200, True)
    assert first["since_tick"] == pytest.approx(2000, abs=15)
    assert first["shift"] == pytest.approx(-1, abs=0.15)


def test_only_the_evidence_under_the_changed_rule_is_set_aside(db):
    with turning(db, 0.3, [0]) as agent:
        assert doors_taken(agent) == [0, 0, 0, 0]
        assert set(agent.sql("SELECT rule FROM changes")["rule"]) == {"sign = 0"}
        support = agent.sql(NEWEST_SUPPORT).iloc[0]
    assert support["fitted"] == pytest.approx(support["tick"] - 2000 / 4, rel=0.03)


def test_stops_and_a_copy_of_the_past_change_nothing(tmp_path):
    whole, parts, copy = (tmp_path / f"{name}.db" for name in ("whole", "parts", "copy"))
    turning(parts, 0.5, range(4), stops=(2100, 2500)).close()
    with turning(whole, 0.5, range(4)) as agent, agent.as_of(steps=2900) as past:
        past.backup(copy)
    env = Doors(0.5)
    env.turned = range(4)
    fcqldb.Agent(copy, env).learn(steps=3200).close()
    for view in ("changes", "feature_value_history", "steps"):
        assert contents(whole)[view] == contents(parts)[view] == contents(copy)[view]


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_large_reward_is_no_change(db, seed):
    def jackpots(reward, random=np.random.default_rng(seed)):  # noqa: B008
        return reward + 100 * (random.random() < 0.003)

    with fcqldb.Agent(db, gym.wrappers.TransformReward(Doors(), jackpots), seed=seed) as agent:
        assert agent.learn(steps=3000).sql("SELECT * FROM changes").empty
