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
from fcqldb.rules.columns import greedy_batch
from fcqldb.rules.conditions import Condition
from fcqldb.rules.policy import Feature, Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.store import states
from fcqldb.training import loop
from tests.support.crashes import contents, train
from tests.support.made_policies import made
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
        agent.learn(steps=2500 if learner == "fitted" else 400)
        rows = agent.sql("SELECT * FROM state_attributes")
        seen = rows.pivot(index="state_id", columns="attribute", values="value")
        strange = pd.DataFrame(unseen(learner, 50), columns=env.unwrapped.attribute_names)
        frame = pd.concat([seen, strange] * 4)
        records = frame.to_dict("records")[: len(frame) // 4]
        singles = [knowledge.predict(record, deterministic=True)[0] for record in records]
        if learner != "fitted":  # A short policy may pass over the best action of its model.
            assert singles == [knowledge.action_values(record).idxmax() for record in records]
        assert len(set(singles)) > 1
        for source in (agent, knowledge):
            assert source.predict(frame, deterministic=True)[0].tolist() == singles * 4
            assert (
                source.predict(strange.to_numpy(), deterministic=True)[0].tolist() == singles[-50:]
            )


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
        assert greedy_batch(policy, grid, masks) == singles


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


def paid_log(actions, best, size=300, **columns):
    """Only the best action earns anything."""
    random = np.random.default_rng(len(actions))
    log = pd.DataFrame({"g": random.choice(["p", "q"], size), "a": random.choice(actions, size)})
    return log.assign(r=1.0 * (log["a"] == best), **columns)


@pytest.mark.parametrize("rows", [1, 600])
@pytest.mark.parametrize("bad", ["abc", np.inf])
def test_a_column_that_no_rule_uses_is_checked_in_a_batch_of_any_size(db, rows, bad):
    attributes = [Attribute("x", "number"), Attribute("idle", "number")]
    frame = pd.DataFrame({"x": 1, "idle": [0.5] * (rows - 1) + [bad]})
    with made(db, attributes, [0, 1], [("x > 0", [0, 1])]) as knowledge:
        assert knowledge.predict(frame.assign(idle=0.5))[0].tolist() == [1] * rows
        with pytest.raises(fcqldb.Error, match=f"'idle': '?{bad}'? is not a"):
            knowledge.predict(frame)


def test_action_values_of_a_batch_are_a_frame_with_its_index(db):
    frame = pd.DataFrame({"x": [1, 0, 5]}, index=["a", "b", "c"])
    features = [("x > 0", [0, 1]), ("x > 2", [3, 0.5])]
    with made(db, [Attribute("x", "number")], ["no", "yes"], features) as knowledge:
        values = knowledge.action_values(frame)
        assert values.to_dict("index") == {
            "a": {"no": 0, "yes": 1}, "b": {"no": 0, "yes": 0}, "c": {"no": 3, "yes": 1.5},
        }  # fmt: skip
        assert knowledge.action_values({"x": 5}).to_dict() == {"no": 3, "yes": 1.5}
        assert knowledge.action_values(frame[:0]).shape == (0, 2)


def test_an_open_reader_follows_new_actions_and_missing_texts(db):
    first = paid_log(["a", "b"], "a")
    with fcqldb.fit(db, first, "a", "r") as knowledge:
        assert knowledge.predict({"g": "p"})[0] == "a"
        fcqldb.fit(db, first.assign(a="c", r=2.0), "a", "r", missing="?").close()
        assert knowledge.predict({"g": "p"})[0] == "c"
        assert list(knowledge.action_values({"g": "p"}).index) == ["a", "b", "c"]
        assert knowledge.explain({"g": "?"}).state["value"].tolist() == [None]
        with knowledge.as_of(steps=len(first)) as past:
            assert past.explain({"g": "?"}).state["value"].tolist() == ["?"]


def test_masks_and_values_have_one_order_after_a_smaller_action_is_added(db):
    fcqldb.fit(db, paid_log([0, 2], 2), "a", "r").close()
    with fcqldb.fit(db, paid_log([0, 1, 2], 2), "a", "r", key="new") as knowledge:
        module, row = {}, {"g": "p"}
        exec(knowledge.export("python"), module)
        values = knowledge.action_values(row)
        assert list(values.index) == list(knowledge.explain(row).values.index) == [0, 1, 2]
        assert [each["action"] for each in module["POLICY"]["actions"]] == [0, 1, 2]
        assert module["action_values"](row) == pytest.approx(values.tolist(), abs=1e-12)
        assert values.idxmax() == 2
        for action, mask in enumerate(np.eye(3, dtype=int)):
            assert knowledge.predict(row, action_mask=mask)[0] == action
            assert module["predict"](row, mask) == action


def test_an_attribute_function_keeps_its_text_and_its_numbers_apart(db):
    def named(seen, info):
        return {"word": str(seen), "flag": bool(seen)}

    env = Guess(spaces.Discrete(2), int)
    with fcqldb.Agent(db, env, "q-learning", attributes=named, discount=0) as agent:
        agent.learn(steps=100)
        for row in ({"word": "1", "flag": True}, {"word": 1, "flag": "true"}):
            assert agent.explain(row).state["value"].tolist() == ["1", 1]
            assert agent.predict(row, deterministic=True)[0] == 1
        assert agent.as_of(steps=90).predict(1, deterministic=True)[0] == 1
