"""Data that misleads a plain learner does not mislead `fitted`."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import fcqldb
from tests.learners.test_fitted_learning import CATEGORIES, Bandit

KINDS = np.array([[kind] + [0] * 7 for kind in range(4)])


def test_an_action_is_compared_only_where_it_was_allowed(db):
    """The gift is on offer only to the rich, who pay 5 more, and it earns 1 less than nothing."""
    random = np.random.default_rng(0)
    with fcqldb.Live(db, ["nothing", "gift"]) as live:
        for _ in range(1500):
            is_rich = random.random() < 0.3
            allowed = ["nothing", "gift"] if is_rich else ["nothing"]
            decision = live.decide({"age": int(random.integers(5))}, allowed=allowed)
            live.reward(decision.key, 5 * is_rich - (decision.action == "gift") + random.normal())
        chosen = {live.predict({"age": age}, action_mask=[1, 1])[0] for age in range(5)}
    assert chosen == {"nothing"}


@pytest.mark.parametrize("lucky_action", [0, 1])
def test_one_huge_reward_erases_nothing(db, lucky_action):
    steps, paid = iter(range(10**6)), []

    def payoff(seen, action, random):
        if next(steps) > 700 and action == lucky_action and not paid:
            paid.append(1000.0)
            return paid[0]
        return float(random.random() < (0.8 if action == (seen[0] == 1) else 0.2))

    with fcqldb.Agent(db, Bandit(CATEGORIES, payoff)) as agent:
        assert agent.learn(steps=2000).predict(KINDS)[0].tolist() == [0, 1, 0, 0]
    assert paid


def test_a_weak_rule_of_a_long_log_is_kept(db):
    random = np.random.default_rng(0)
    log = pd.DataFrame(random.integers(4, size=(100_000, 2)), columns=["kind", "other"])
    log["action"] = random.integers(2, size=len(log))
    chance = 0.1 + 0.015 * (log["action"] == (log["kind"] == 1))
    log["reward"] = 1 * (random.random(len(log)) < chance)
    with fcqldb.fit(db, log, "action", "reward", categories=["kind", "other"]) as fitted:
        new = pd.DataFrame({"kind": range(4), "other": 0})
        assert fitted.predict(new)[0].tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(
    "level", [lambda t: t / 500, lambda t: -2.0 * (t > 1500), lambda t: np.sin(t / 150)]
)
def test_a_level_that_drifts_for_all_actions_is_no_change_and_no_rule(db, level):
    steps = iter(range(10**6))
    env = Bandit(CATEGORIES, lambda _, a, r: level(next(steps)) + 0.3 * a + r.normal(0, 0.5))
    with fcqldb.Agent(db, env) as agent:
        assert agent.learn(steps=3000).sql("SELECT * FROM changes").empty
        assert agent.rules()["text"].tolist() == ["ALWAYS 1"]


def test_pure_noise_gives_one_action(tmp_path):
    sizes = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        log = pd.DataFrame(random.normal(size=(800, 5))).add_prefix("x")
        log["action"], log["reward"] = random.integers(3, size=800), random.normal(size=800)
        with fcqldb.fit(tmp_path / f"{seed}.db", log, "action", "reward") as fitted:
            sizes.append(fitted.summary()["policy_size"])
    assert sizes.count(0) >= 9


class Harvest(gym.Env):
    """Watering costs 0.1 a day. Each day of it pays 1, but only after the twentieth day."""

    observation_space, action_space = gym.spaces.Box(0, 20, (2,), float), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day = self.watered = 0
        return np.zeros(2), {}

    def step(self, action):
        self.day, self.watered = self.day + 1, self.watered + action
        is_ripe = self.day == 20
        seen = np.array([self.day, self.watered], float)
        return seen, self.watered * is_ripe - 0.1 * action, is_ripe, False, {}


def test_pay_that_comes_after_twenty_steps_is_found(db):
    with fcqldb.Agent(db, Harvest()) as agent:
        assert agent.learn(steps=2000).evaluate(3)["total_reward"].mean() > 0.9 * 18
