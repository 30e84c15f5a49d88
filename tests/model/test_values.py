"""The model's values against exact solutions, and what its terms let actions share."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import fcqldb


def log_of(means, actions, rows, noise, seed=0):
    """`means(table, index of the action)` gives the mean rewards."""
    random = np.random.default_rng(seed)
    log = pd.DataFrame(random.random((rows, 3)), columns=["x", "y", "z"])
    taken = random.integers(len(actions), size=rows)
    reward = means(log, taken) + random.normal(0, noise, rows)
    return log.assign(action=np.array(actions)[taken], reward=reward)


@pytest.mark.parametrize("seed", range(2))
def test_a_log_of_recurring_states_gives_the_values_of_exact_value_iteration(db, seed):
    random, states, discount = np.random.default_rng(seed), 8, 0.8
    leads_to, pays = random.integers(states, size=(states, 3)), random.normal(size=(states, 3))
    exact = np.zeros((states, 3))
    for _ in range(200):
        exact = pays + discount * exact.max(axis=1)[leads_to]

    class Graph(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(states), gym.spaces.Discrete(3)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.node = int(self.np_random.integers(states))
            return self.node, {}

        def step(self, action):
            reward, self.node = pays[self.node, action], int(leads_to[self.node, action])
            return self.node, reward, False, False, {}

    with fcqldb.Agent(db, Graph(), discount=discount, max_steps=5) as agent:
        agent.learn(steps=2500)
        found = np.array([agent.action_values(state) for state in range(states)])
    assert found.max(axis=1) == pytest.approx(exact.max(axis=1), abs=0.05)
    assert found.argmax(axis=1).tolist() == exact.argmax(axis=1).tolist()


def test_many_weak_slopes_add_up_though_none_is_significant_alone(db):
    random = np.random.default_rng(0)
    slopes, attributes = random.choice([-0.05, 0.05], 30), random.normal(size=(7000, 30))
    table, effects = pd.DataFrame(attributes).add_prefix("x"), attributes @ slopes
    log = table.iloc[:4000].assign(action=random.integers(2, size=4000))
    log["reward"] = log["action"] * effects[:4000] + random.normal(size=4000)
    with fcqldb.fit(db, log, "action", "reward") as fitted:
        earned = (fitted.predict(table.iloc[4000:])[0] * effects[4000:]).mean()
    assert earned > 0.4 * effects[4000:].clip(0).mean()


@pytest.mark.parametrize("declared", [False, True])
def test_ordered_actions_learn_from_their_neighbours(db, declared):
    """Each of 40 doses has some 40 noisy rows, too few to find its own best place."""
    names = [f"dose_{level}" for level in range(40)]
    if declared:
        names = ["".join("jcfahbidge"[int(digit)] for digit in f"{n:02}") for n in range(40)]
    log = log_of(lambda t, dose: -4 * (dose / 39 - t["x"]) ** 2, names, 1600, 0.5)
    order = {"action_order": names} if declared else {}
    new = pd.DataFrame({"x": np.linspace(0.1, 0.9, 50), "y": 0.5, "z": 0.5})
    with fcqldb.fit(db, log, "action", "reward", **order) as fitted:
        doses = np.array([names.index(name) for name in fitted.predict(new)[0]])
    assert np.abs(doses / 39 - new["x"]).mean() < 0.08


def test_an_order_that_names_no_action_is_refused(db):
    log = log_of(lambda table, _: table["x"], ["low", "mid", "high"], 200, 1)
    with pytest.raises(fcqldb.Error, match="medium"):
        fcqldb.fit(db, log, "action", "reward", action_order=["low", "medium", "high"])


def test_the_parts_of_an_action_learn_together(db):
    """There are 243 actions, and each of their five parts should copy its attribute."""

    class Copying(gym.Env):
        observation_space = action_space = gym.spaces.MultiDiscrete([3] * 5)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.seen = self.np_random.integers(3, size=5)
            return self.seen, {}

        def step(self, action):
            reward = (action == self.seen).sum() + self.np_random.normal(0, 0.5)
            return self.seen, reward, True, False, {}

    rows = np.random.default_rng(0).integers(3, size=(200, 5))
    with fcqldb.Agent(db, Copying()) as agent:
        assert (agent.learn(steps=1000).predict(rows)[0] == rows).mean() > 0.95
