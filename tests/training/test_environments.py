"""Gymnasium's conventions, as the learners meet them."""

import numpy as np
import pytest
from gymnasium import spaces

import fcqldb
from tests.support.crashes import RUNS, contents
from tests.support.toy_envs import Guess, Meddling, OneState

every_learner = pytest.mark.parametrize("learner", RUNS)


@pytest.mark.parametrize("learner", ["fitted", "fcql", "q-learning", "memory"])
def test_truncation_bootstraps_and_termination_does_not(tmp_path, learner):
    values = {}
    for ending in ("truncated", "terminated"):
        with fcqldb.Agent(tmp_path / ending, OneState(ending), learner, discount=0.9) as agent:
            values[ending] = agent.learn(steps=600).action_values(0)[0]
            assert set(agent.sql("SELECT ending FROM episodes")["ending"]) == {ending}
    assert values["truncated"] == pytest.approx(10, abs=0.05)
    assert values["terminated"] < 5


def test_an_environment_without_a_step_limit_gets_one(db, tmp_path):
    with fcqldb.Agent(db, OneState("never"), "q-learning") as agent:
        assert agent.learn(episodes=1).summary()["steps"] == 10_000
    with fcqldb.Agent(tmp_path / "short.db", "CliffWalking-v1", "fcql", max_steps=7) as agent:
        assert agent.learn(episodes=3).summary()["steps"] == 21


@every_learner
def test_discrete_spaces_keep_their_start(db, learner):
    env = Guess(spaces.Discrete(2, start=10), actions=spaces.Discrete(2, start=10))
    with fcqldb.Agent(db, env, learner) as agent:
        agent.learn(steps=300)
        assert set(agent.sql("SELECT action FROM steps")["action"]) <= {10, 11}
        values = agent.sql("SELECT value FROM state_attributes WHERE attribute = 'x0'")["value"]
        assert set(values) == {10, 11}
        assert agent.action_values(10).index.tolist() == [10, 11]
        assert agent.predict(11)[0] in (10, 11)


def test_rules_name_the_environments_own_values(db):
    env = Guess(spaces.Discrete(2, start=10), actions=spaces.Discrete(2, start=10))
    with fcqldb.Agent(db, env, "fcql", features=["x0 = 10", "x0 = 11"], discount=0) as agent:
        rules = agent.learn(steps=100).features().sort_values("rule")
        assert rules[["rule", "best_action"]].to_numpy().tolist() == [
            ["x0 = 10", "10"],
            ["x0 = 11", "11"],
        ]
        assert agent.predict(np.array([11, 10]), deterministic=True)[0].tolist() == [11, 10]


def nested():
    inner = spaces.Dict(lamp=spaces.Discrete(2), door=spaces.Discrete(3))
    space = spaces.Dict(room=inner, pair=spaces.Tuple([spaces.Discrete(2)] * 2))
    return Guess(space, lambda seen: seen["room"]["lamp"])


def test_nested_observations_are_read_by_name(db):
    with fcqldb.Agent(db, nested(), "q-learning", discount=0) as agent:
        agent.learn(steps=400)
    with fcqldb.open(db) as knowledge:
        names = set(knowledge.sql("SELECT attribute FROM attributes")["attribute"])
        assert names == {"room_lamp", "room_door", "pair_0", "pair_1"}
        for lamp in (0, 1):
            assert (
                knowledge.predict(
                    {"pair": (0, 1), "room": {"door": 2, "lamp": lamp}}, deterministic=True
                )[0]
                == lamp
            )
            assert (
                knowledge.predict(
                    {"room": {"lamp": lamp, "door": 2}, "pair": (0, 1)}, deterministic=True
                )[0]
                == lamp
            )


def test_a_resume_finds_dict_keys_in_another_order(db):
    keys = [("lamp", spaces.Discrete(2)), ("door", spaces.Discrete(3))]
    for order, steps in ((keys, 100), (keys[::-1], 200)):
        env = Guess(spaces.Dict(order), lambda seen: seen["lamp"])
        with fcqldb.Agent(db, env, "q-learning", discount=0) as agent:
            agent.learn(steps=steps)
            assert [
                agent.predict({"door": 2, "lamp": lamp}, deterministic=True)[0] for lamp in (0, 1)
            ] == [0, 1]
            assert agent.summary()["table_states"] == 6


def test_an_attribute_function_names_the_attributes_and_is_needed_to_resume(db):
    def parity(observation, info):
        return {"parity": "odd" if observation % 2 else "even"}

    env = Guess(spaces.Discrete(1000), lambda seen: seen % 2)
    with fcqldb.Agent(db, env, "q-learning", attributes=parity, discount=0) as agent:
        agent.learn(steps=95)
        assert agent.predict(np.array([998, 999]), deterministic=True)[0].tolist() == [0, 1]
    with pytest.raises(fcqldb.Error, match="attributes="):
        fcqldb.Agent(db, env)
    with fcqldb.Agent(db, env, attributes=parity) as agent:
        assert agent.learn(steps=100).summary()["episodes"] == 10
    with fcqldb.open(db) as knowledge:
        assert knowledge.predict({"parity": "odd"}, deterministic=True)[0] == 1


@every_learner
def test_a_masked_action_is_never_explored_or_chosen(db, learner):
    info = {"action_mask": np.array([1, 0, 1], dtype=np.int8)}
    with fcqldb.Agent(db, Guess(None, lambda _: 1, spaces.Discrete(3), info), learner) as agent:
        agent.learn(steps=200)
        steps = agent.sql("SELECT action, mask FROM steps")
        assert (set(steps["action"]), set(steps["mask"])) == ({0, 2}, {"101"})
        assert agent.evaluate(episodes=3)["total_reward"].sum() == 0
        for deterministic in (True, False):
            chosen, _ = agent.predict([0] * 20, deterministic=deterministic, action_mask=[0, 0, 1])
            assert set(chosen) == {2}
        with pytest.raises(fcqldb.Error, match="allows no action"):
            agent.predict(0, action_mask=[0, 0, 0])


@pytest.mark.parametrize("terminated", [False, True])
def test_an_empty_mask_is_an_error_unless_the_episode_is_over(db, terminated):
    env = Meddling(Guess(), 3, lambda _: (0, 0.0, terminated, False, {"action_mask": [0, 0]}))
    with fcqldb.Agent(db, env, "fcql") as agent:
        if terminated:
            assert agent.learn(episodes=1).summary()["steps"] == 3
        else:
            with pytest.raises(fcqldb.Error, match=r"step 3: .* allows no action"):
                agent.learn(episodes=1)


def test_a_callback_sees_each_episode_and_may_stop_the_run(db):
    seen = []

    def watch(episode):
        seen.append((*episode, agent.summary()["episodes"]))
        return episode.episode < 3

    with fcqldb.Agent(db, OneState("terminated"), "fcql") as agent:
        agent.learn(episodes=10, callback=watch)
    assert seen == [(1, 5, 5.0, 5, 1), (2, 5, 5.0, 10, 2), (3, 5, 5.0, 15, 3)]


def test_a_failing_callback_loses_no_step_and_may_not_learn(db):
    with fcqldb.Agent(db, Guess(), "fcql") as agent:
        with pytest.raises(ZeroDivisionError):
            agent.learn(episodes=5, callback=lambda episode: 1 / (2 - episode.episode))
        assert len(contents(db)["steps"]) == 20
        with pytest.raises(fcqldb.Error, match="callback may read"):
            agent.learn(episodes=5, callback=lambda _: agent.learn(episodes=9))
        assert agent.learn(episodes=5).summary()["steps"] == 50
