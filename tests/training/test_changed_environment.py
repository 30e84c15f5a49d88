"""A run goes on in another environment of the same attributes and actions, if the user says so."""

import gymnasium as gym
import pytest

import fcqldb
from fcqldb.knowledge import verify
from fcqldb.learners import LEARNERS
from tests.support.audited_runs import Doors, scalar
from tests.support.crashes import contents


class Till(gym.Env):
    """Episodes of ten steps, in each of which the second action earns `pay`."""

    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, pay=1):
        self._pay = pay

    def reset(self, *, seed=None, options=None):
        self._steps = 0
        return 0, {}

    def step(self, action):
        self._steps += 1
        return self._steps % 2, float(self._pay * action), self._steps == 10, False, {}


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    for name, kwargs in (("Till-v0", {}), ("RichTill-v0", {"pay": 3})):
        monkeypatch.setitem(
            gym.registry, name, gym.envs.registration.EnvSpec(name, Till, kwargs=kwargs)
        )


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_open_episode_is_abandoned_and_the_run_resumes_in_the_new_one(tmp_path, cli, learner):
    paths = [tmp_path / "unbroken.db", tmp_path / "broken.db"]
    for path, stops in zip(paths, ([150], [104, 111, 150]), strict=True):
        cli("train", path, "--env", "Till-v0", "--learner", learner, "--steps", 104)
        for steps in stops:
            changed = cli("train", path, "--env-set", "pay=4", "--changed-env", "--steps", steps)
            assert changed.exit_code == 0
        cli("train", path, "--steps", 170)
    assert contents(paths[0]) == contents(paths[1])
    with fcqldb.open(paths[1]) as run:
        assert scalar(run, "SELECT last_tick FROM episodes WHERE ending = 'abandoned'") == 104
        paid = "SELECT DISTINCT tick > 104, reward FROM steps WHERE reward > 0 ORDER BY 1"
        assert run.sql(paid).to_numpy().tolist() == [[0, 1], [1, 4]]
        assert run.sql(
            "SELECT name, old_value, new_value FROM setting_changes"
        ).to_numpy().tolist() == [
            ["env", '"Till-v0"', '"Till-v0"'],
            ["env_kwargs", "{}", '{"pay": 4}'],
        ]
    assert "follows from the log" in verify(paths[1]).headline


def test_evaluate_and_simplify_use_the_environment_of_their_time(db, tmp_path):
    fcqldb.Agent(db, "Till-v0", "q-learning").learn(5).forbid(0)
    fcqldb.Agent(db, "RichTill-v0", changed_env=True).learn(6).close()
    with fcqldb.open(db) as now, now.as_of(5) as past:
        assert (now.run.environment, past.run.environment) == ("RichTill-v0", "Till-v0")
        assert scalar(past, "SELECT value FROM settings WHERE name = 'env'") == "Till-v0"
        assert scalar(now, "SELECT value FROM settings WHERE name = 'env'") == "RichTill-v0"
        assert scalar(now, "SELECT count(*) FROM episodes WHERE ending = 'abandoned'") == 0
        assert now.evaluate(1)["total_reward"][0] == 30
        assert past.evaluate(1)["total_reward"][0] <= 10
        with now.simplify(tmp_path / "short.db", episodes=2) as short:
            assert short.evaluate(1)["total_reward"][0] == 30


def test_an_environment_without_an_id_is_taken_to_have_changed(db):
    fcqldb.Agent(db, "Till-v0", "q-learning").learn(steps=4).close()
    with fcqldb.Agent(db, Till(), changed_env=True) as agent:
        # The new one would have answered as the old one did.
        assert agent.sql("SELECT ending FROM episodes")["ending"].tolist() == ["abandoned"]
        assert agent.learn(3).verify()
    with pytest.raises(fcqldb.Error, match="names no environment"):
        fcqldb.Agent(db)


def test_the_refusals(db, cli):
    cli("train", db, "--env", "Till-v0", "--learner", "sga", "--steps", 4)
    before = contents(db, "table")
    for words in (["--env", "RichTill-v0"], ["--env-set", "pay=2"]):
        assert "--changed-env" in cli("train", db, *words).stderr
    with pytest.raises(fcqldb.Error, match="observation space is not this run's"):
        fcqldb.Agent(db, Doors(), changed_env=True)
    assert contents(db, "table") == before


@pytest.mark.parametrize(
    "steer",
    [lambda agent: agent.set(discount=0.5), lambda agent: agent.pin("x0 = 0")],
    ids=["set", "pin"],
)
def test_a_run_may_be_steered_before_its_first_step_in_a_new_environment(db, steer):
    fcqldb.Agent(db, "Till-v0").learn(steps=300).close()
    with fcqldb.Agent(db, "RichTill-v0", changed_env=True) as agent:
        steer(agent)
        assert agent.learn(steps=600).evaluate(1, deterministic=True)["total_reward"][0] == 30
