"""Factories make environments, and a file alone has no module imported."""

import importlib
import shlex
import sqlite3
import sys
from contextlib import closing

import gymnasium as gym
import pytest

import fcqldb
from tests.support.toy_envs import Guess, Meddling, OneState

MODULE = "corridor_of_a_stranger"
NAME = f"{MODULE}:Corridor-v0"
COMMANDS = [
    ["train", "--steps", "80"],
    ["evaluate", "--episodes", "2", "--max-steps", "9"],
    ["simplify", "short.db", "--episodes", "2", "--max-rules", "2"],
    ["maze", "a picture.svg"],
]


def forget_the_module():
    sys.modules.pop(MODULE, None)
    gym.registry.pop("Corridor-v0", None)


@pytest.fixture
def strangers_run(tmp_path, monkeypatch):
    """A run whose environment is registered by a module that has not been imported."""
    (tmp_path / f"{MODULE}.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('Corridor-v0', 'fcqldb.envs.aliased_maze:AliasedMaze')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    with fcqldb.Agent("run.db", NAME, env_kwargs={"layout": "B"}, max_steps=9) as agent:
        agent.learn(steps=40)
    forget_the_module()
    yield "run.db"
    forget_the_module()


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[0])
def test_a_command_imports_a_module_only_when_told_to(strangers_run, cli, monkeypatch, words):
    words = [words[0], strangers_run, *words[1:]]
    monkeypatch.setattr(sys, "argv", ["fcqldb", *words])
    refused = cli(*words)
    assert refused.exit_code == 1
    assert "{'layout': 'B'}" in refused.stderr
    assert MODULE not in sys.modules
    offered = shlex.split(refused.stderr.split("run: fcqldb ")[1])
    assert offered == [words[0], "--env", NAME, *words[1:]]
    assert cli(*offered).exit_code == 0


def test_python_imports_a_module_only_when_told_to(strangers_run):
    with fcqldb.open(strangers_run) as original, fcqldb.fit("copy.db", strangers_run) as copy:
        calls = [
            lambda: fcqldb.Agent(strangers_run).close(),
            lambda: original.evaluate(1),
            lambda: copy.evaluate(1, max_steps=5),
            lambda: original.simplify("short.db", episodes=2, max_rules=2).close(),
            lambda: fcqldb.draw_maze(original, "a.svg"),
        ]
        for call in calls:
            with pytest.raises(fcqldb.Error, match=rf"import_module\('{MODULE}'\)"):
                call()
        assert MODULE not in sys.modules
        importlib.import_module(MODULE)
        for call in calls:
            call()


def rename_environment(db, name, kwargs="{}"):
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE run SET environment = ?, environment_kwargs = ?", (name, kwargs))


def test_a_registered_id_needs_no_import(db):
    fcqldb.Agent(db, "Taxi-v4", "q-learning").close()
    rename_environment(db, "no_such_module:Taxi-v4")
    with fcqldb.Agent(db) as agent:
        assert len(agent.learn(steps=5).evaluate(2, max_steps=3)) == 2


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        ("GymV26Environment-v0", '{"env_id": "other:Thing-v0"}', "other:Thing-v0.*If you trust"),
        ("Thing-v0", "{}", "not registered.*--env MODULE:Thing-v0"),
    ],
)
def test_other_ids_that_need_an_import_are_refused(db, name, kwargs, message):
    fcqldb.Agent(db, "Taxi-v4", "q-learning").close()
    rename_environment(db, name, kwargs)
    with pytest.raises(fcqldb.Error, match=message):
        fcqldb.Agent(db)


def test_a_factory_gives_each_evaluation_a_fresh_copy(db):
    made, closed = [], []

    class Watched(OneState):
        def __init__(self, ending):
            super().__init__(ending)
            made.append(self)

        def close(self):
            closed.append(self)

    with fcqldb.Agent(db, Watched, "q-learning", env_kwargs={"ending": "terminated"}) as agent:
        for steps in (5, 7):
            assert agent.learn(steps=steps).evaluate(3)["total_reward"].tolist() == [5, 5, 5]
        assert (made[0].steps, closed) == (2, made[1:])
    assert closed == [made[1], made[2], made[0]]


def test_a_factory_that_returns_one_object_trains_as_that_object_does(tmp_path):
    env, steps = Guess(), []
    for name, given in (("object", Guess()), ("factory", lambda: env)):
        with fcqldb.Agent(tmp_path / name, given, "q-learning") as agent:
            agent.learn(steps=15).evaluate(2)
            steps.append(agent.learn(steps=40).sql("SELECT * FROM steps"))
    assert steps[0].equals(steps[1])


@pytest.mark.parametrize(
    ("env", "message"),
    [(dict, "must return a Gymnasium environment"), (OneState, "Cannot make"), (7, "not int")],
)
def test_what_makes_no_environment_is_refused(db, env, message):
    with pytest.raises(fcqldb.Error, match=message):
        fcqldb.Agent(db, env)


def test_evaluate_lets_a_writer_in_and_keeps_to_one_policy(db, cli, monkeypatch):
    written = []

    def steer(_):
        written.append(cli("steer", db, "forbid", "x0 = 0", "--action", "0").exit_code)
        written.append(cli("train", db, "--steps", "200").exit_code)

    def make():
        # Only the first environment of an evaluation interrupts it.
        return Meddling(Guess(), 3, meddlers.pop() if meddlers else lambda _: None)

    meddlers = []
    monkeypatch.setitem(gym.registry, "Guess-v0", gym.envs.registration.EnvSpec("Guess-v0", make))
    with fcqldb.Agent(db, "Guess-v0", "q-learning", discount=0) as agent:
        agent.learn(steps=100)
    command = ("evaluate", db, "--episodes", "5", "--format", "json")
    undisturbed = cli(*command).stdout
    meddlers.append(steer)
    assert cli(*command).stdout == undisturbed
    assert written == [0, 0]
    assert cli(*command).stdout != undisturbed


def test_observations_on_a_drifting_scale_are_refused(db):
    env = gym.wrappers.TimeLimit(gym.wrappers.NormalizeObservation(gym.make("CartPole-v1")), 50)
    with pytest.raises(fcqldb.Error, match="Remove the wrapper"):
        fcqldb.Agent(db, env)
    assert not db.exists()
    env.env.update_running_mean = False
    fcqldb.Agent(db, env).close()
