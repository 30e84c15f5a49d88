"""Masks are obeyed wherever an environment keeps them, and its spaces are held to."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import fcqldb
from tests.support.toy_envs import Guess, Meddling, Turnstile

SOURCES = ["info", "observation", "method"]
BLOCKED = """
    SELECT DISTINCT value, action FROM steps JOIN state_attributes USING (state_id)
    WHERE attribute = 'blocked' AND tick > ? ORDER BY 1, 2
"""
ALLOWED = [[10, 11], [10, 12], [11, 10], [11, 12], [12, 10], [12, 11]]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: env,
        lambda env: Meddling(wrappers.TimeLimit(env, 7), 1, lambda _: None),
        lambda env: wrappers.FrameStackObservation(env, 2),
    ],
)
def test_a_mask_is_obeyed_from_any_source(db, source, wrap):
    with fcqldb.Agent(db, wrap(Turnstile(source)), "q-learning") as agent:
        assert agent.learn(steps=200).sql(BLOCKED, [0]).to_numpy().tolist() == ALLOWED
        assert {each.name for each in agent.run.observed} <= {"blocked", "blocked_1_ago"}
        assert agent.evaluate(5)["total_reward"].sum() == 0


@pytest.mark.parametrize("frames", [None, 2])
def test_predict_obeys_the_mask_in_an_observation(db, frames):
    env = Turnstile("observation")
    env = wrappers.FrameStackObservation(env, frames) if frames else env
    fcqldb.Agent(db, env, "q-learning").close()
    seen = [env.reset(seed=seed)[0] for seed in range(12)]
    # An untrained policy takes the first allowed action.
    expected = [11 if np.ravel(each["blocked"])[-1] == 10 else 10 for each in seen]
    assert set(expected) == {10, 11}
    batch = {key: np.array([each[key] for each in seen]) for key in seen[0]}
    with fcqldb.open(db) as knowledge:
        assert [knowledge.predict(each, deterministic=True)[0] for each in seen] == expected
        for given in (seen, batch):
            assert knowledge.predict(given, deterministic=True)[0].tolist() == expected
        assert (
            knowledge.predict(seen[expected.index(11)], action_mask=[1, 0, 1], deterministic=True)[
                0
            ]
            == 12
        )
        with pytest.raises(fcqldb.Error, match="action mask for each"):
            knowledge.predict({**batch, "action_mask": batch["action_mask"][1:]})


def test_an_action_must_be_allowed_by_every_source(db):
    env = Guess(None, int, Discrete(3), {"action_mask": [1, 1, 0]})
    env.action_masks = lambda: [False, True, True]
    with fcqldb.Agent(db, env, "q-learning") as agent:
        assert set(agent.learn(steps=30).sql("SELECT mask FROM steps")["mask"]) == {"010"}


def test_a_mask_beneath_a_wrapper_that_converts_actions_is_refused(db):
    env = wrappers.TransformAction(Turnstile("method"), lambda action: 22 - action, None)
    with pytest.raises(fcqldb.Error, match=r"action_masks\(\) of its own"):
        fcqldb.Agent(db, env)
    env.action_masks = lambda: env.unwrapped.action_masks()[::-1]
    with fcqldb.Agent(db, env, "q-learning") as agent:
        assert agent.learn(steps=50).sql("SELECT sum(reward) AS total FROM steps").total[0] == 0


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("logged", [[12, 11], [12.0, 11.0]])
def test_masks_keep_their_order_in_a_run_that_began_as_a_log(db, source, logged):
    log = pd.DataFrame({"blocked": [10] * 40, "a": logged * 20, "r": 0.0})
    fcqldb.fit(db, log, "a", "r", attributes=["blocked"]).close()
    with fcqldb.Agent(db, Turnstile(source)) as agent:
        assert agent.learn(steps=400).sql(BLOCKED, [40]).to_numpy().tolist() == ALLOWED
    with fcqldb.open(db) as knowledge:
        chosen, _ = knowledge.predict({"blocked": [10] * 3}, action_mask=np.eye(3))
        assert chosen.tolist() == [10, 11, 12]


def paying(reward):
    return Meddling(Guess(), 1, lambda _: (0, reward, True, False, {}))


@pytest.mark.parametrize("reward", [np.array([2.5]), np.array([[2.5]], np.float32), [2.5]])
def test_a_reward_may_be_an_array_of_one(db, reward):
    with fcqldb.Agent(db, paying(reward), "q-learning") as agent:
        assert agent.learn(steps=1).summary()["recent_return"] == 2.5


@pytest.mark.parametrize("reward", [np.array([1.0, 2.0]), []])
def test_a_reward_may_be_no_other_array(db, reward):
    with (
        fcqldb.Agent(db, paying(reward), "q-learning") as agent,
        pytest.raises(fcqldb.Error, match="step 1: the reward must be one number"),
    ):
        agent.learn(steps=1)


def showing(space, observation):
    env = gym.make(space) if isinstance(space, str) else Guess(space, lambda _: 0)
    return Meddling(env, 3, lambda outcome: (observation, *outcome[1:]))


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (Discrete(2, start=10), 0, "'x0' is 0, .* integers from 10 to 11"),
        (Discrete(3), 1.5, "'x0' is 1.5"),
        (MultiDiscrete([2, 3]), np.array([1, 3]), "'x1' is 3, .* from 0 to 2"),
        (MultiBinary(2), [-1, 0], "'x0' is -1"),
        (Dict(a=Tuple([Discrete(2), Discrete(2)])), {"a": (0, 2)}, "'a_1' is 2"),
        (Box(0, 9, (2,), int), np.array([10, 0]), "'x0' is 10"),
        (Box(0, np.inf, (2,)), np.array([np.nan, -0.25]), "'x1' is -0.25, .* numbers from 0"),
    ],
)
def test_a_value_outside_its_space_is_an_error(db, space, observation, message):
    with fcqldb.Agent(db, lambda: showing(space, observation)) as agent:
        with pytest.raises(fcqldb.Error, match=f"Episode 1, step 3: attribute {message}"):
            agent.learn(steps=9)
        assert agent.summary()["steps"] == 2
        with pytest.raises(fcqldb.Error, match=f"1 of the evaluation, step 3: attribute {message}"):
            agent.evaluate(1)


def test_a_code_is_checked_before_it_is_decoded(db):
    taxi = gym.make("Taxi-v4", disable_env_checker=True)
    taxi.unwrapped.step = lambda _: (500, 0, False, False, {})
    with (
        fcqldb.Agent(db, taxi, "q-learning") as agent,
        pytest.raises(fcqldb.Error, match=r"code of 'taxi_row', .* is 500, .* from 0 to 499"),
    ):
        agent.learn(steps=1)


@pytest.mark.parametrize(
    ("space", "observation"),
    [
        (Box(-np.pi, np.pi, (2,)), np.array([np.pi + 1e-6, np.nan])),
        (MultiDiscrete([2, 3]), np.array([1.0, np.nan])),
        ("CartPole-v1", np.array([0, 0, 0.5, 0], np.float32)),
    ],
)
def test_rounding_missing_values_and_gymnasiums_nominal_bounds_pass(db, space, observation):
    with fcqldb.Agent(db, showing(space, observation)) as agent:
        assert agent.learn(steps=9).summary()["steps"] == 9
