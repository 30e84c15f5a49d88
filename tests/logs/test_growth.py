"""A fitted knowledge base takes more logs, and goes on in an environment."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.knowledge import verify
from fcqldb.learners.fitted import Fitted
from fcqldb.logs import LogWarning
from tests.support.decision_logs import contents, dosing_log, rows

SUPPORT = "SELECT sum(rows + held_out_rows) FROM evidence WHERE rule = 'TRUE'"


def fit(db, data, **options):
    with fcqldb.fit(db, data, "dose", "outcome", **options) as knowledge:
        return contents(knowledge), rows(knowledge, SUPPORT)[0][0]


def test_the_same_log_counts_once_in_any_order_and_format(db, tmp_path):
    log = dosing_log(80)
    log.sample(frac=1, random_state=0).to_csv(tmp_path / "log.csv", sep=";", decimal=",")
    first = fit(db, log)
    for again in (log, tmp_path / "log.csv"):
        with pytest.warns(LogWarning, match="already in this knowledge base"):
            assert fit(db, again) == first


def test_a_log_that_has_grown_adds_only_its_new_rows(db):
    log = dosing_log(80)
    fit(db, log[:50])
    with pytest.warns(LogWarning, match="50 steps were already here"):
        assert fit(db, log)[1] == 80


def test_a_second_log_adds_evidence_and_actions_and_can_be_verified(db):
    fit(db, dosing_log(100))
    second = dosing_log(100, seed=1).assign(dose="double", outcome=4.0, extra="x")
    assert fit(db, second[second.columns[::-1]])[1] == 200
    with fcqldb.open(db) as knowledge, knowledge.as_of(episode=100) as before:
        assert set(knowledge.predict(second)[0]) == {"double"}
        assert rows(before, SUPPORT) == [(100,)]
    assert verify(db).ok


def test_a_failed_addition_changes_nothing(db, monkeypatch):
    before = fit(db, dosing_log(60))
    with pytest.raises(fcqldb.Error, match="lacks the column 'smoker'"):
        fit(db, dosing_log(60, seed=1).drop(columns="smoker"))
    with pytest.raises(fcqldb.Error, match="discount"):
        fit(db, dosing_log(60, seed=1), discount=0.123)

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Fitted, "settle", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit(db, dosing_log(60, seed=1))
    with fcqldb.open(db) as knowledge:
        assert (contents(knowledge), rows(knowledge, SUPPORT)[0][0]) == before


class Lamps(gym.Env):
    """`wait` earns 0. `press` earns 1 under green, and -1 under red. `pull` always earns 2."""

    observation_space = gym.spaces.MultiDiscrete([2, 2])
    action_space = gym.spaces.Discrete(3)
    attribute_names = ("noise", "lamp")
    value_names = (None, ("red", "green"))
    action_names = ("wait", "pull", "press")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.integers(2, size=2)
        return self.seen, {}

    def step(self, action):
        return self.seen, [0, 2, 2 * self.seen[1] - 1][action], True, False, {}


def lamp_log(labelled):
    noise, lamp, pressed = np.random.default_rng(0).integers(2, size=(3, 100))
    log = pd.DataFrame({"lamp": lamp, "noise": noise, "dose": 2 * pressed})
    if labelled:
        log = log.assign(
            lamp=np.where(lamp, "green", "red"), dose=np.where(pressed, "press", "wait")
        )
    return log.assign(outcome=pressed * (2 * lamp - 1))


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("ignore", [None, "noise"])
def test_learning_goes_on_in_an_environment_that_has_more_actions(db, labelled, ignore):
    fit(db, lamp_log(labelled), ignore=ignore)
    with fcqldb.Agent(db, Lamps()) as agent:
        assert [agent.predict(np.array([0, lamp]))[0] for lamp in (0, 1)] == [0, 2]
        assert set(agent.evaluate(20, deterministic=True)["total_reward"]) == {0, 1}
        agent.learn(episodes=101)
        assert rows(agent, "SELECT rule, action_name FROM cautions") == [("TRUE", "pull")]
        agent.learn(episodes=250)
    with fcqldb.Agent(db, Lamps()) as agent:
        agent.learn(episodes=500)
        assert agent.predict(np.array([1, 0]))[0] == 1
        assert rows(agent, "SELECT rule FROM cautions") == []
    assert verify(db).ok


def test_an_environment_that_does_not_fit_the_log_is_refused(db, tmp_path):
    fit(db, lamp_log(True).rename(columns={"lamp": "light"}))
    with pytest.raises(fcqldb.Error, match="attribute 'light', and the environment has only"):
        fcqldb.Agent(db, Lamps())
    fcqldb.Agent(db, Lamps(), attributes=["noise", "light"]).close()
    fit(tmp_path / "other.db", lamp_log(True).replace("press", "kick"))
    with pytest.raises(fcqldb.Error, match="action 'kick', which the environment does not"):
        fcqldb.Agent(tmp_path / "other.db", Lamps())
