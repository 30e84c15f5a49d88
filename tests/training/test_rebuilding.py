"""An environment is rebuilt as it was given, or not at all."""

import sqlite3
from collections import OrderedDict, namedtuple
from contextlib import closing
from http import HTTPStatus

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete, MultiDiscrete
from gymnasium.wrappers import TimeLimit

import fcqldb
from tests.support.toy_envs import Guess


class Endless(gym.Env):
    """Pays 1 a step for ever, and remembers the argument that it was last made with."""

    observation_space = action_space = Discrete(1)
    given = None

    def __init__(self, option="default"):
        Endless.given = option

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 1.0, False, False, {}


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    spec = EnvSpec("Endless-v0", Endless, max_episode_steps=5, disable_env_checker=True)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    monkeypatch.setattr("fcqldb.training.world.DEFAULT_EPISODE_STEPS", 20)


def steps_when_reopened(db):
    with fcqldb.open(db) as knowledge:
        return knowledge.evaluate(1)["steps"][0]


@pytest.mark.parametrize(
    "option",
    [
        None,
        (2, 2),
        [(0, 1), [2, (3,)]],
        {1: "a", (0, 1): (), None: 2.0},
        {"b": 1, "a": {"z": (1,)}},
        {"$tuple": [1]},
        [np.float32(0.1), np.float64(0.1), np.uint8(3), np.True_, np.str_("a")],
    ],
    ids=repr,
)
def test_an_argument_comes_back_with_its_types_and_order(db, option):
    for _ in range(2):
        fcqldb.Agent(db, "Endless-v0", "q-learning", env_kwargs={"option": option}).close()
    for rebuild in (steps_when_reopened, lambda path: fcqldb.Agent(path).close()):
        Endless.given = "stale"
        rebuild(db)
        assert repr(Endless.given) == repr(option)
    with pytest.raises(fcqldb.Error, match="cannot resume"):
        fcqldb.Agent(db, env_kwargs={"option": (9,)})


@pytest.mark.parametrize(
    "option",
    [namedtuple("Cell", "x")(1), OrderedDict(a=1), HTTPStatus.OK, {1}, np.inf, np.zeros(2)],
    ids=repr,
)
def test_an_argument_that_cannot_be_stored_leaves_no_environment_to_rebuild(db, option):
    with fcqldb.Agent(db, "Endless-v0", "q-learning", env_kwargs={"option": option}) as agent:
        assert agent.learn(steps=2).evaluate(1)["steps"][0] == 5
    with pytest.raises(fcqldb.Error, match="names no environment"):
        steps_when_reopened(db)


def test_a_run_that_stored_a_tuple_as_a_list_resumes_with_the_tuple(db):
    fcqldb.Agent(db, "Endless-v0", "q-learning").close()
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE run SET environment_kwargs = ?", ['{"option": [2, 2]}'])
    fcqldb.Agent(db, env_kwargs={"option": (2, 2)}).close()
    assert Endless.given == (2, 2)


@pytest.mark.parametrize(
    ("make", "steps"),
    [
        (lambda: gym.make("Endless-v0", max_episode_steps=-1), 20),
        (lambda: gym.make("Endless-v0").unwrapped, 20),
        (lambda: gym.make("Endless-v0", max_episode_steps=30), 30),
        (lambda: TimeLimit(gym.make("Endless-v0"), 3), 3),
        (lambda: TimeLimit(gym.make("Endless-v0"), 30), 5),
    ],
)
def test_a_step_limit_comes_back_as_it_held(db, make, steps):
    with fcqldb.Agent(db, make(), "q-learning") as agent:
        assert agent.learn(steps=1).evaluate(1)["steps"][0] == steps
    with fcqldb.Agent(db) as agent:
        assert agent.learn(1).summary()["steps"] == steps
    assert steps_when_reopened(db) == steps


def test_a_time_limit_needs_no_spec(db):
    with fcqldb.Agent(db, TimeLimit(Endless(), 30), "q-learning") as agent:
        assert agent.learn(1).summary()["steps"] == agent.evaluate(1)["steps"][0] == 30


def test_a_subclass_of_time_limit_is_a_wrapper_like_any_other(db):
    class Own(TimeLimit):
        pass

    fcqldb.Agent(db, Own(gym.make("Endless-v0"), 3), "q-learning").close()
    with pytest.raises(fcqldb.Error, match="names no environment"):
        steps_when_reopened(db)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64, np.uint64])
@pytest.mark.parametrize(("kind", "size"), [(Discrete, 3), (MultiDiscrete, [2, 2])])
def test_an_action_has_the_type_of_its_space(db, kind, size, dtype):
    space = kind(size, dtype=dtype)
    env = Guess(actions=space)
    env.step = lambda action: (0, float(space.contains(action)), True, False, {})
    with fcqldb.Agent(db, env, "q-learning") as agent:
        assert agent.learn(3).summary()["recent_return"] == 1
    with fcqldb.open(db) as knowledge:
        assert space.contains(knowledge.predict(0)[0])
        assert all(map(space.contains, knowledge.predict(np.array([0, 1]))[0]))


def test_a_run_that_began_as_a_log_learns_the_type_from_its_environment(db):
    log = pd.DataFrame({"x0": [0, 0, 1, 1] * 10, "a": [0, 1] * 20, "r": 0.0})
    fcqldb.fit(db, log, "a", "r").close()
    with fcqldb.Agent(db, Guess(actions=Discrete(3, dtype=np.int8))) as agent:
        assert agent.learn(steps=50).predict(np.array([0, 1]))[0].dtype == np.int8
        assert agent.verify().ok
