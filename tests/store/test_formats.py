"""A stored run of every released format still opens and resumes. See formats/generate.py."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import fcqldb
from tests.support.crashes import contents, train
from tests.support.whole_runs import every_learner

STORED = Path(__file__).parents[1] / "formats"
RELEASED = sorted({int(path.name.partition("-")[0]) for path in STORED.glob("*.gz")})


def schema(path):
    with closing(sqlite3.connect(path)) as connection:
        return set(connection.execute("SELECT name, sql FROM sqlite_schema"))


@every_learner
@pytest.mark.parametrize("number", RELEASED)
def test_a_stored_run_opens_and_resumes(db, number, learner):
    stored = STORED / f"{number}-{learner}.db.gz"
    db.write_bytes(gzip.decompress(stored.read_bytes()))
    before = contents(db)
    with fcqldb.open(db) as knowledge:
        assert knowledge.summary()["steps"] == len(before["steps"]) > 0
        assert len(knowledge.features()) == len(before["features"])
    with fcqldb.Agent(db) as agent:
        assert agent.learn(steps=500).summary()["steps"] == 500
        assert agent.sql("SELECT * FROM episodes WHERE ending = 'abandoned'").empty
    after = contents(db)
    for view in ("steps", "episodes", "feature_events", "feature_value_history"):
        assert set(before[view]) <= set(after[view])
    # A change to a released format's files, in place of a new migration, fails here.
    train(db.with_name("new.db"), learner, 0)
    assert schema(db) == schema(db.with_name("new.db"))
