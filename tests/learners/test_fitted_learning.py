"""`fitted` finds the rules and values that are there, and none that are not."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.model.iteration import PERSISTENCE


class Bandit(gym.Env):
    """One-step episodes whose reward is `payoff(observation, action, random)`."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, space, payoff):
        self.observation_space, self.payoff = space, payoff

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        space = self.observation_space
        if isinstance(space, gym.spaces.Box):
            self.seen = self.np_random.uniform(space.low, space.high).astype(space.dtype)
        else:
            self.seen = self.np_random.integers(space.nvec)
        return self.seen, {}

    def step(self, action):
        return self.seen, self.payoff(self.seen, action, self.np_random), True, False, {}


class Corridor(gym.Env):
    """Five cells. Leaving the last one to the right pays 1; nothing else pays."""

    observation_space = gym.spaces.Discrete(5)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, pay=1.0):
        self.pay = pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return 0, {}

    def step(self, action):
        done = self.cell == 4 and action == 1
        self.cell = int(np.clip(self.cell + (1 if action else -1), 0, 4))
        return self.cell, self.pay * done, done, False, {}


class Cue(gym.Env):
    """A cue is shown once. One step later, with nothing to see, repeating it pays."""

    observation_space = gym.spaces.Discrete(3)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.asked = int(self.np_random.integers(2)), False
        return self.cue, {}

    def step(self, action):
        done, self.asked = self.asked, True
        return 2, float(done and action == self.cue), done, False, {}


CATEGORIES = gym.spaces.MultiDiscrete([4] * 8)


@pytest.mark.parametrize("pay", [1.0, 1000.0, 1e-9])
def test_a_delayed_reward_gives_the_optimal_values_at_any_scale(db, pay):
    with fcqldb.Agent(db, Corridor(pay), discount=0.9, max_steps=50) as agent:
        agent.learn(steps=1000)
        for cell in range(5):
            left, right = 0.9 ** (5 - max(cell - 1, 0)), 0.9 ** (4 - cell)
            if cell == 0:  # Going left changes nothing, so it is taken to be repeated.
                left *= (1 - PERSISTENCE) / (1 - 0.9 * PERSISTENCE)
            expected = [pay * left, pay * right]
            assert agent.action_values(cell).tolist() == pytest.approx(expected, rel=2e-3)


def test_scaling_the_rewards_changes_no_action(tmp_path):
    def actions(scale):
        env = gym.wrappers.TransformReward(gym.make("fcqldb/FoodMaze-v0"), lambda r: r * scale)
        with fcqldb.Agent(tmp_path / f"{scale}.db", env) as agent:
            return agent.learn(steps=700).sql("SELECT action FROM steps")["action"].tolist()

    assert actions(1) == actions(1000)


def test_a_planted_conjunction_is_the_only_feature(db):
    def payoff(seen, action, random):
        return action * ((seen[2] == 3 and seen[5] != 0) - 0.5) + random.normal(0, 0.1)

    with fcqldb.Agent(db, Bandit(CATEGORIES, payoff)) as agent:
        lines = agent.learn(steps=1500).rules()
    assert lines["text"].tolist() == ["IF x2 = 3 AND x5 != 0 THEN 1", "ELSE 0"]
    assert lines["effect"][0] == pytest.approx(0.5, abs=0.1)
    assert lines["share"][0] == pytest.approx(3 / 16, abs=0.03)


def test_a_threshold_is_learned_from_the_data(db):
    env = Bandit(gym.spaces.Box(0, 10, (3,)), lambda x, action, _: float(action == (x[1] > 3.7)))
    with fcqldb.Agent(db, env) as agent:
        agent.learn(steps=1500)
        conditions = agent.sql("SELECT * FROM feature_conditions JOIN features USING (feature_id)")
        assert agent.predict(np.array([[5, 3.6, 5], [5, 3.8, 5]]))[0].tolist() == [0, 1]
    assert set(conditions["attribute"]) == {"x1"}
    assert conditions["value"].tolist() == pytest.approx([3.7] * len(conditions), abs=0.1)


def test_the_multiplexer_is_learned_exactly_with_few_features(db):
    bits = np.array([[n >> shift & 1 for shift in range(6)] for n in range(64)])
    with fcqldb.Agent(db, "fcqldb/Multiplexer-v0", env_kwargs={"bits": 6}) as agent:
        agent.learn(steps=800)
        answers = bits[np.arange(64), 2 + 2 * bits[:, 0] + bits[:, 1]]
        assert agent.predict(bits)[0].tolist() == answers.tolist()
        assert len(agent.features()) <= 8
        assert agent.evaluate(100)["total_reward"].mean() == 1


@pytest.mark.parametrize(
    "noise",
    [lambda r: r.normal(), lambda r: float(r.random() < 0.01), lambda r: r.standard_cauchy()],
    ids=["normal", "rare", "heavy-tailed"],
)
def test_noise_gives_no_feature(db, noise):
    with fcqldb.Agent(db, Bandit(CATEGORIES, lambda _, __, random: noise(random))) as agent:
        assert agent.learn(steps=2000).features().empty


def test_history_remembers_a_cue(db):
    with fcqldb.Agent(db, Cue(), history=1) as agent:
        agent.learn(episodes=300)
        assert agent.evaluate(30, deterministic=True)["total_reward"].mean() == 1
        assert agent.features()["rule"].str.contains("previous_x0").any()
        for cue in (0, 1):
            _, state = agent.predict(cue)
            assert agent.predict(2, state)[0] == cue


def test_a_full_sample_stays_bounded_and_keeps_a_rare_outcome(db):
    random = np.random.default_rng(0)
    log = pd.DataFrame(random.integers(4, size=(8000, 4)), columns=[*"abcd"]).astype(str)
    log["action"] = random.integers(2, size=len(log))
    is_disaster = (log[[*"abc"]] == "0").all(axis=1) & (log["action"] == 0)
    log["reward"] = np.where(is_disaster, -50, 1 - log["action"] / 2)
    with fcqldb.fit(db, log, "action", "reward", categories=[*"abcd"], sample_size=1000) as fitted:
        assert len(fitted.sql("SELECT * FROM sample")) <= 1000
        assert fitted.predict({name: ["0", "1"] for name in "abcd"})[0].tolist() == [1, 0]


def test_no_more_features_than_the_limit(db):
    env = Bandit(CATEGORIES, lambda seen, action, _: action * (sum(seen[:6] == 0) - 1.5))
    with fcqldb.Agent(db, env, max_features=3) as agent:
        assert len(agent.learn(steps=1500).features()) <= 3
        assert len(agent.set(max_features=60).learn(steps=2000).features()) > 3


class Walk(gym.Env):
    """Stopping pays `consolation`; walking to the end pays 1. A sensor may blur the position."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, length, consolation, blurred):
        self.length, self.consolation, self.blurred = length, consolation, blurred
        box = gym.spaces.Box(0, length + 1, (1,), float)
        self.observation_space = box if blurred else gym.spaces.Discrete(length + 1)

    def seen(self):
        return np.array([self.cell + self.np_random.random()]) if self.blurred else self.cell

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = int(self.np_random.integers(self.length)) if self.blurred else 0
        return self.seen(), {}

    def step(self, action):
        self.cell += action
        arrived = self.cell == self.length
        reward = float(arrived) if action else self.consolation
        return self.seen(), reward, arrived or not action, False, {}


@pytest.mark.parametrize("walk", [(6, 0.1, False), (10, 0.3, True)], ids=["hidden", "continuous"])
def test_a_small_sure_reward_does_not_hide_a_larger_one(db, walk):
    with fcqldb.Agent(db, Walk(*walk), discount=0.99) as agent:
        agent.learn(steps=2500)
        assert agent.evaluate(20, deterministic=True)["total_reward"].mean() == 1


def test_a_threshold_keeps_clear_of_the_values_that_it_parts(db):
    def attributes(seen, info):
        return {"dose": float(np.float32([0.1, 0.2][seen[0] % 2]))}

    env = Bandit(CATEGORIES, lambda seen, action, _: float(action == seen[0] % 2))
    with fcqldb.Agent(db, env, attributes=attributes) as agent:
        agent.learn(steps=300)
        assert agent.predict({"dose": [0.1, 0.2]})[0].tolist() == [0, 1]


@pytest.mark.parametrize("space", [CATEGORIES, gym.spaces.MultiDiscrete([4] * 3)], ids=str)
def test_a_large_batch_gets_the_actions_of_its_single_rows(db, space):
    """Without a Q table, a large batch reads only the attributes that rules name."""
    env = Bandit(space, lambda seen, action, random: (action == seen[1] % 2) + random.normal())
    rows = np.random.default_rng(0).integers(space.nvec, size=(600, len(space.nvec)))
    with fcqldb.Agent(db, env) as agent:
        agent.learn(steps=600).forbid(0, where="x2 = 3")
        assert agent.predict(rows)[0].tolist() == [agent.predict(row)[0] for row in rows]
