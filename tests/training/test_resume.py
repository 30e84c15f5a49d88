"""A run stopped anywhere and resumed has the rows of one that was never stopped."""

import signal
import time
from unittest.mock import patch

import gymnasium as gym
import pytest

import fcqldb
from fcqldb.learners import LEARNERS
from fcqldb.learners.fitted.round import Round
from fcqldb.training import loop
from tests.support.crashes import contents, spawn, survive_kills, train
from tests.support.toy_envs import Guess, Meddling
from tests.support.whole_runs import RUNS, STEPS, agent_of, assert_unbroken, ctrl_c, every_learner  # noqa: F401

pytestmark = pytest.mark.usefixtures("ctrl_c")


def test_these_tests_cover_every_learner():
    assert set(RUNS) == set(LEARNERS)


@every_learner
def test_smaller_targets_in_and_between_episodes(db, learner):
    for target in ({"steps": 0}, {"steps": 1}, {"steps": 333}, {"episodes": 1}, {"steps": 334}):
        with agent_of(db, learner) as agent:
            agent.learn(**target)
    with fcqldb.Agent(db) as agent:  # Everything is as stored.
        agent.learn(steps=555).learn(steps=STEPS).learn(steps=10)
    assert_unbroken(db, learner)


@every_learner
def test_where_commits_fall_changes_nothing(db, learner, monkeypatch):
    monkeypatch.setattr(loop, "COMMIT_SECONDS", 0)
    train(db, learner, STEPS)
    assert_unbroken(db, learner)


@every_learner
@pytest.mark.parametrize(
    ("number", "leaves_by"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_keeps_the_step_that_it_interrupted(db, learner, number, leaves_by):
    env = Meddling(RUNS[learner]["env"], 437, lambda _: signal.raise_signal(number))
    with pytest.raises(leaves_by), agent_of(db, learner, env=env) as agent:
        agent.learn(steps=STEPS)
    assert len(contents(db)["steps"]) == 437
    assert [path.name for path in db.parent.iterdir()] == [db.name]
    train(db, learner, STEPS)
    assert_unbroken(db, learner)


def test_a_second_ctrl_c_does_not_wait_and_the_agent_goes_on(db):
    def impatient(_):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        pytest.fail("the step went on")

    with agent_of(db, "fcql", env=Meddling("fcqldb/FoodMaze-v0", 437, impatient)) as agent:
        with pytest.raises(KeyboardInterrupt):
            agent.learn(steps=STEPS)
        agent.learn(steps=STEPS)
    assert_unbroken(db, "fcql")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@every_learner
def test_sigkill_at_random_moments(tmp_path, learner):
    assert survive_kills(tmp_path, learner, kills=2, steps=STEPS).files >= 1


def _train_until_signalled(path, number):
    from fcqldb.cli import app

    def make():
        return Meddling(Guess(), 25, lambda _: signal.raise_signal(number))

    signal.signal(signal.SIGINT, signal.default_int_handler)
    gym.register("Signalling-v0", make)
    app(["train", str(path), "--env", "Signalling-v0", "--learner", "q-learning"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_exits_with_the_signals_status(db, number):
    process = spawn(_train_until_signalled, db, number)
    process.join()
    assert process.exitcode == 128 + number
    assert len(contents(db)["steps"]) == 25


@pytest.mark.parametrize(
    ("number", "raised"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_does_not_wait_for_a_long_round(db, number, raised):
    def endless_round(*_):
        signal.raise_signal(number)
        for _ in range(2000):
            time.sleep(0.01)
        pytest.fail("The round was not broken off.")

    with agent_of(db, "fitted") as agent:
        agent.learn(steps=20)
        with patch.object(Round, "fit", endless_round), pytest.raises(raised):
            agent.learn(steps=STEPS)
        assert 20 <= agent.summary()["steps"] < STEPS
        agent.learn(steps=STEPS)
    assert_unbroken(db, "fitted")


def test_repeating_the_command_resumes(db, cli):
    cli("train", db, "--learner", "fcql", "--set", "delay=20", "--steps", 300)
    result = cli("train", db, "--steps", STEPS)
    assert f"{STEPS} steps" in result.stdout
    assert "Mean return" in result.stdout
    assert " AND " in result.stdout
    assert_unbroken(db, "fcql")


def test_an_episode_that_cannot_be_replayed_is_abandoned(db):
    with fcqldb.Agent(db, Guess(), "q-learning") as agent:
        agent.learn(steps=14)
    changed = Meddling(Guess(), 2, lambda outcome: (outcome[0], 7.0, *outcome[2:]))
    with fcqldb.Agent(db, changed) as agent:
        agent.learn(episodes=3)
        episodes = agent.sql("SELECT steps, ending FROM episodes").to_numpy().tolist()
        assert episodes == [[10, "truncated"], [4, "abandoned"], [10, "truncated"]]
        assert agent.sql("SELECT tick FROM steps WHERE truncated")["tick"].tolist() == [10, 14, 24]


def test_the_user_may_play_in_the_environment_between_two_calls(db):
    env = gym.make("fcqldb/FoodMaze-v0")
    with agent_of(db, "fcql", env=env) as agent:
        agent.learn(steps=333)
        env.reset()
        env.step(0)
        agent.learn(steps=STEPS)
    assert_unbroken(db, "fcql")


def test_another_seed_gives_another_run(tmp_path):
    for seed in (0, 1):
        train(tmp_path / f"{seed}.db", "q-learning", 50, seed=seed)
    assert contents(tmp_path / "0.db")["steps"] != contents(tmp_path / "1.db")["steps"]


def test_an_environment_that_never_draws_is_not_replayed_between_two_calls(db):
    class Corridor(gym.Env):
        observation_space = action_space = gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            calls.append("reset")
            return 0, {}

        def step(self, action):
            calls.append("step")
            return 0, 0.0, False, False, {}

    calls = []
    with fcqldb.Agent(db, Corridor(), learner="q-learning") as agent:
        agent.learn(steps=3)
        calls.clear()
        agent.learn(steps=5)
    assert calls == ["step", "step"]
