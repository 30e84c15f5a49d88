"""Files of every released format still open, verify and resume. See formats/generate.py."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import fcqldb
from fcqldb.knowledge import verify
from fcqldb.store.database import Database
from tests.formats import logs, services
from tests.support.audited_runs import tamper
from tests.support.crashes import contents, train
from tests.support.whole_runs import every_learner

STORED = Path(__file__).parents[1] / "formats"
RELEASED = sorted({int(path.name.partition("-")[0]) for path in STORED.glob("*.gz")})


def schema(path):
    with closing(sqlite3.connect(path)) as connection:
        return set(connection.execute("SELECT name, sql FROM sqlite_schema"))


def unpack(path, number, name):
    path.write_bytes(gzip.decompress((STORED / f"{number}-{name}.db.gz").read_bytes()))
    return path


@every_learner
@pytest.mark.parametrize("number", RELEASED)
def test_a_stored_run_opens_and_resumes(db, number, learner):
    before = contents(unpack(db, number, learner))
    assert verify(db).ok
    with fcqldb.open(db) as knowledge:
        assert knowledge.summary()["steps"] == len(before["steps"]) > 0
        assert len(knowledge.features()) == len(before["features"])
    with fcqldb.Agent(db) as agent:
        assert agent.learn(steps=500).summary()["steps"] == 500
        assert agent.sql("SELECT * FROM episodes WHERE ending = 'abandoned'").empty
        verdict = agent.verify()
        assert verdict.ok, verdict
    after = contents(db)
    for view in ("steps", "episodes", "feature_events", "feature_value_history"):
        assert set(before[view]) <= set(after[view])
    # A change to a released format's files, in place of a new migration, fails here.
    train(db.with_name("new.db"), learner, 0)
    assert schema(db) == schema(db.with_name("new.db"))


@pytest.mark.parametrize("name", logs.NAMES)
@pytest.mark.parametrize("number", RELEASED)
def test_a_stored_log_run_or_list_decides_as_it_did(db, number, name):
    decided = json.loads((STORED / f"{number}-{name}.json").read_text())
    before = unpack(db, number, name).read_bytes()
    assert {action for action, *_ in decided} == {"low", "high"}
    assert (logs.decisions(db), verify(db).ok, db.read_bytes()) == (decided, True, before)
    Database(db, write=True).close()
    assert (logs.decisions(db), verify(db).ok) == (decided, True)


@pytest.mark.parametrize("name", services.NAMES)
def test_a_stored_service_or_longer_run_decides_as_it_did(db, name):
    decided = json.loads((STORED / f"2-{name}.json").read_text())
    before = unpack(db, 2, name).read_bytes()
    assert len({action for action, *_ in decided}) > 1
    decided = [[action, *(pytest.approx(v, rel=1e-12) for v in row)] for action, *row in decided]
    assert (services.decisions(name, db), verify(db).ok, db.read_bytes()) == (decided, True, before)
    Database(db, write=True).close()
    assert (services.decisions(name, db), verify(db).ok) == (decided, True)


def test_a_stored_live_run_takes_its_pending_rewards_and_goes_on(db):
    with fcqldb.Live(unpack(db, 2, "live")) as live:
        assert live.backlog()["pending"] == len(services.PENDING)
        live.reward(dict.fromkeys(services.PENDING, 0.0))
        services.serve(live, range(300, 500))
        assert (live.backlog()["pending"], live.summary()["steps"]) == (0, 500)
        assert live.predict({"plan": "basic", "age": 30}, action_mask=[1, 1, 1])[0] == "coupon"
        verdict = live.verify()
        assert verdict.ok, verdict


def test_the_upgrade_seals_what_is_there_and_says_from_when(db):
    unsealed = verify(unpack(db, 1, "log"))
    assert (unsealed.seal, "has no seal yet" in unsealed.headline) == (None, True)
    assert not verify(db, "0" * 64).ok
    fcqldb.fit(db, logs.visits(1), "dose", "outcome").close()
    verdict = verify(db)
    assert verdict.ok, verdict
    assert "up to step 600 were sealed when it was upgraded from format 1" in str(verdict)
    tamper(db, "UPDATE log_column SET missing = 7 WHERE source_id = 1")
    assert not verify(db, replay=False).ok


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("log", "UPDATE run SET combine = 'max'"),
        ("log", "UPDATE run SET first_kept_tick = 2"),
        ("log", "INSERT INTO f_value VALUES (1, 0, 600.7, 9, NULL, NULL)"),
        ("log", "UPDATE run SET learner = 'simplified'"),
        ("sga", "UPDATE q_value SET contribution = contribution + 1e-6 WHERE tick > 300"),
        ("list", "UPDATE f_value SET value = value + 0.01"),
        ("list", "DELETE FROM simplification_example; DELETE FROM state_value; DELETE FROM state"),
    ],
)
def test_an_edit_is_caught_without_a_seal(db, name, script):
    tamper(unpack(db, 1, name), script)
    assert not verify(db).ok


def test_open_readers_follow_an_upgrade(db):
    with fcqldb.open(unpack(db, 1, "fcql")) as present, present.as_of(steps=100) as past:
        assert present.sql("SELECT * FROM seal").empty
        with fcqldb.Agent(db) as agent:
            agent.learn(steps=400)
        for reader, steps in ((present, 400), (past, 100)):
            assert reader.sql("SELECT max(tick) FROM seal").iloc[0, 0] == 400
            assert reader.summary()["steps"] == steps


@every_learner
def test_the_past_of_an_unsealed_run_is_copied_and_resumes(db, learner):
    with fcqldb.open(unpack(db, 1, learner)) as knowledge, knowledge.as_of(steps=200) as past:
        copy = past.backup(db.with_name("copy.db"))
    with fcqldb.Agent(copy) as agent:
        assert agent.summary()["steps"] == 200
        assert agent.learn(steps=300).verify().ok
