"""The inspection commands on a run that was fitted from logs, steered, and then trained."""

import gymnasium as gym
import pytest

import fcqldb
from fcqldb.knowledge import verify
from fcqldb.training.steering import steer, steering
from tests.learners.test_fitted_learning import Bandit
from tests.support.audited_runs import Doors, door_log, scalar, tamper

CODES = {"categories": ["lamp", "lock", "noise"]}


@pytest.fixture
def fitted(db):
    with fcqldb.fit(db, door_log(0, [10, 11]), "door", "pay", **CODES) as knowledge:
        yield knowledge


def test_a_row_of_a_log_is_explained_by_the_fitted_policy(fitted):
    log = door_log(0, [10, 11])
    episode = int(log["pay"].idxmax()) + 1
    found = fitted.explain(episode=episode)
    assert "came from a log" in found.headline
    assert found.values.equals(fitted.action_values(log.iloc[episode - 1, :3].to_dict()))
    assert found.values.idxmax() == found.action == log["door"][episode - 1]
    effects = fitted.sql("SELECT * FROM evidence WHERE action = ?", [found.action])
    shown = found.rows.dropna(subset="feature_id").merge(effects, on="feature_id")
    assert (
        shown["held_out_effect_x"].dropna().tolist()
        == shown["held_out_effect_y"].dropna().tolist()
        != []
    )


def test_a_life_has_the_evidence_and_the_source_rows(fitted):
    life = fitted.audit(fitted.features()["feature_id"][0])
    counted = life.log_evidence["rows"] + life.log_evidence["held_out_rows"]
    assert counted.tolist() == life.support["steps"].tolist()
    assert life.steps["source_row"].notna().all()


def test_logs_steering_new_actions_and_training_verify_in_any_mix(fitted, db):
    with steering(db) as loop:
        steer(loop, "ban", "noise = 1")
    fcqldb.fit(db, door_log(1, [10, 11]), "door", "pay", key="new").close()
    with fcqldb.Agent(db, Doors()) as agent:
        agent.forbid(10, "lock = 2")
        agent.learn(steps=803)
    with steering(db) as loop:
        steer(loop, "pin", "noise = 0")
    fcqldb.fit(db, door_log(2, [10, 11, 12]), "door", "pay", key="new").close()
    assert scalar(fitted, "SELECT count(DISTINCT kind) FROM log_event") == 3
    verdict = fitted.verify()
    assert verdict.ok, verdict
    with (
        fitted.as_of(400) as past,
        fcqldb.fit(
            db.with_name("first.db"), door_log(0, [10, 11]), "door", "pay", **CODES
        ) as first,
    ):
        for seen in ({"lamp": lamp, "lock": 0, "noise": 0} for lamp in range(3)):
            assert past.action_values(seen).equals(first.action_values(seen))


@pytest.mark.parametrize(
    ("script", "table"),
    [
        ("UPDATE log_evidence SET effect = effect + 0.1", "log_evidence"),
        ("UPDATE f_value SET value = value + 0.1 WHERE tick = 400", "f_value"),
        ("DELETE FROM step WHERE tick = 77", "step"),
    ],
)
def test_doctored_evidence_is_caught(fitted, db, script, table):
    tamper(db, script)
    assert verify(db).problems["table"][0] == table


def test_a_time_inside_a_log_is_refused(fitted, db, cli):
    for time in ({"episode": 1}, {"episode": 399}, {"steps": 200}):
        with pytest.raises(fcqldb.Error, match=r"fitted whole.*episode 0, .*episode 400, "):
            fitted.as_of(**time)
    assert "fitted whole" in cli("features", db, "--as-of", 200).stderr
    with fitted.as_of(0) as before, fitted.as_of(400) as after:
        assert (len(before.features()), len(after.features())) == (0, len(fitted.features()))


def test_ordered_actions_that_an_environment_names_later_verify(db):
    env = Bandit(
        gym.spaces.MultiDiscrete([3] * 3), lambda seen, door, _: float(door == 10 + seen[0])
    )
    env.attribute_names = CODES["categories"]
    env.action_space, env.action_names = gym.spaces.Discrete(5, start=10), list("vwxyz")
    fcqldb.fit(db, door_log(0, range(10, 15)), "door", "pay", **CODES).close()
    with fcqldb.Agent(db, env) as agent:
        assert agent.learn(steps=800).verify().ok
