"""Using a policy changes nothing, follows Stable-Baselines3's convention, and needs no cache."""

from itertools import product
from random import Random

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import fcqldb
from fcqldb.rules import matching
from fcqldb.rules.conditions import Condition
from fcqldb.rules.policy import Feature, Policy
from fcqldb.store import states
from fcqldb.training import loop
from tests.support.crashes import contents, train
from tests.support.toy_envs import Guess
from tests.support.whole_runs import RUNS, STEPS, agent_of, assert_unbroken, every_learner


def unseen(learner, count):
    space = gym.make(RUNS[learner]["env"]).observation_space
    space.seed(0)
    return np.array([space.sample() for _ in range(count)])


@every_learner
def test_looking_leaves_the_file_and_the_rest_of_training_unchanged(db, learner):
    observations = unseen(learner, 20)

    def look(episode=None):
        if episode is None or episode.episode % 20 == 1:
            agent.predict(observations, deterministic=False)
            agent.explain(observations[0])
            agent.evaluate(episodes=1, max_steps=20)

    with agent_of(db, learner) as agent:
        agent.learn(steps=333, callback=look)
        before = contents(db, "table")
        look()
        assert contents(db, "table") == before
        agent.learn(steps=STEPS)
    assert_unbroken(db, learner)


@every_learner
def test_caches_that_overflow_change_nothing(db, learner, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(states, "CACHED_VALUES", 40)
        patch.setattr(matching, "_REMEMBERED_VALUES", 1)
        patch.setattr(matching, "_REMEMBERED_MATCHES", 1)
        patch.setattr(loop, "COMMIT_SECONDS", 0.002)
        train(db, learner, 333)
        train(db, learner, STEPS)
    assert_unbroken(db, learner)


@pytest.mark.parametrize("learner", ["fitted", "fcql", "q-learning"])
def test_a_batch_a_frame_and_single_calls_agree(db, learner):
    env = gym.make("fcqldb/FoodMaze-v0")
    with agent_of(db, learner) as agent, fcqldb.open(db) as knowledge:
        agent.learn(steps=400)
        rows = agent.sql("SELECT * FROM state_attributes")
        seen = rows.pivot(index="state_id", columns="attribute", values="value")
        strange = pd.DataFrame(unseen(learner, 50), columns=env.unwrapped.attribute_names)
        frame = pd.concat([seen, strange] * 4)
        records = frame.to_dict("records")[: len(frame) // 4]
        singles = [knowledge.predict(record)[0] for record in records]
        assert singles == [knowledge.action_values(record).idxmax() for record in records]
        assert len(set(singles)) > 1
        for source in (agent, knowledge):
            assert source.predict(frame)[0].tolist() == singles * 4
            assert source.predict(strange.to_numpy())[0].tolist() == singles[-50:]


@pytest.mark.parametrize("combine", ["sum", "max"])
@pytest.mark.parametrize("seed", range(10))
def test_batches_decide_as_single_states_do_on_random_policies(combine, seed):
    random = Random(seed)
    grid = list(product(range(3), repeat=3))

    def values():
        return [random.randrange(-2, 3) / 4 for _ in range(3)]

    def rule():
        return tuple(Condition(a, "=", random.randrange(3)) for a in random.sample(range(3), 2))

    table = {state: values() for state in random.sample(grid, 5)}
    features = {i: Feature(i, rule(), 1 + i % 2 * (seed % 2), values()) for i in range(seed * 4)}
    prohibitions = [Feature(99, rule(), 0, [], forbids=0)] * (seed == 8)
    policy = Policy([], 3, [None] * 3, combine, seed % 3, table.get, features, prohibitions)
    for masks in ([None] * len(grid), random.choices([None, "011", "110"], k=len(grid))):
        singles = [policy.greedy(s, policy.allowed(s, m)) for s, m in zip(grid, masks, strict=True)]
        assert policy.greedy_batch(grid, masks) == singles


@pytest.mark.parametrize("copies", [1, 2, 3])
@pytest.mark.parametrize(
    ("make_space", "answer"),
    [
        (lambda: spaces.Discrete(2), int),
        (lambda: spaces.MultiDiscrete([2, 2]), lambda seen: seen[1]),
        (lambda: spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2)]), lambda seen: seen[1]),
        (lambda: spaces.Dict(a=spaces.Discrete(2), b=spaces.MultiBinary(2)), lambda s: s["b"][1]),
    ],
)
def test_the_calls_that_evaluate_policy_makes(db, make_space, answer, copies):
    vector = gym.vector.SyncVectorEnv([lambda: Guess(make_space(), answer)] * copies)
    with fcqldb.Agent(db, Guess(make_space(), answer), "q-learning", discount=0) as agent:
        agent.learn(steps=150)
        observations, _ = vector.reset(seed=0)
        state, starts = None, np.ones(copies, dtype=bool)
        for _ in range(9):
            actions, state = agent.predict(
                observations, state=state, episode_start=starts, deterministic=True
            )
            observations, rewards, starts, *_ = vector.step(actions)
            assert rewards.tolist() == [1.0] * copies
