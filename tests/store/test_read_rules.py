"""The read rules that a file holds: as format 1 implies them, and as later logs extend them."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import fcqldb
from fcqldb.store.database import APPLICATION_ID, Database
from fcqldb.store.sql import migrations

COLUMNS = {
    "amount": [1.5, 2.5, -9],
    "flag": [True, False, True],
    "version": ["1.1", "1.10", "7"],
    "padded": [" a", "a", "b"],
    "doors": [2, "2", "many"],
}
EXPECTED = [
    ("number", False, ()),
    ("boolean", False, ()),
    ("text", False, ("1.1", "1.10")),
    ("text", True, ()),
    ("mixed", False, ("2",)),
]


def copy_as_format_1(source, path):
    with closing(sqlite3.connect(path)) as old:
        old.executescript(migrations()[1])
        tables = old.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        old.execute("ATTACH ? AS newer", (str(source),))
        for (table,) in tables:
            columns = ", ".join(row[1] for row in old.execute(f"PRAGMA main.table_info({table})"))
            old.execute(f"INSERT INTO main.{table} SELECT {columns} FROM newer.{table}")
        old.execute("INSERT INTO log_value VALUES (1, 3, 2, ' a')")  # Format 1 kept such spaces.
        old.executescript(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 1")


@pytest.mark.parametrize("form", ["new", "read as it is", "migrated"])
def test_the_read_rules_of_a_log(db, form):
    log = pd.concat([pd.DataFrame(COLUMNS)] * 20).assign(a=[0, 1] * 30, r=1.0)
    fcqldb.fit(db, log, "a", "r", missing="-9").close()
    path = db if form == "new" else db.with_name("old.db")
    if form != "new":
        copy_as_format_1(db, path)
    if form == "migrated":
        Database(path, write=True).close()
    with fcqldb.open(path) as knowledge:
        expected = [(type_, spaces and form != "new", odd) for type_, spaces, odd in EXPECTED]
        assert [(a.type, a.spaces, a.spellings) for a in knowledge.run.observed] == expected
        assert {attribute.missing for attribute in knowledge.run.observed} == {("-9",)}


def test_a_later_log_can_make_a_number_ambiguous(db):
    log = pd.DataFrame({"version": ["1.1", "beta"] * 20, "a": [0, 0, 1, 1] * 10, "r": 1.0})
    with fcqldb.fit(db, log, "a", "r") as knowledge:
        assert knowledge.explain({"version": 1.1}).state["value"].tolist() == ["1.1"]
        fcqldb.fit(db, log.replace("1.1", "1.10"), "a", "r", key="new", missing="?").close()
        with pytest.raises(fcqldb.Error, match=r"'1\.1' or '1\.10'"):
            knowledge.predict({"version": 1.1})
        assert knowledge.verify().ok
        with knowledge.simplify(db.with_name("short.db")) as short:
            assert short.run.observed[0].rule == knowledge.run.observed[0].rule
            assert short.verify().ok
