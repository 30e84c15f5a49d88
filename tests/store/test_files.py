"""Files that are not ours, not of this format, not writable, or on a disk that fills up."""

import os
import resource
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import fcqldb
from fcqldb.store import database
from fcqldb.store.sql import migrations, statements
from fcqldb.training import loop
from tests.support.crashes import check_survivor, contents, spawn, train
from tests.support.whole_runs import STEPS, agent_of, assert_unbroken, every_learner

NEWEST = max(migrations())


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def text_file(path):
    path.write_text("state,action\n" * 100)


def foreign_database(path):
    execute(path, "CREATE TABLE run (note); INSERT INTO run VALUES ('mine')")


def newer_format(path):
    train(path, "fcql", 5)
    execute(path, "PRAGMA user_version = 99")


def half_a_copy(path):
    train(path, "fcql", 5)
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("command", ["train", "features"])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (text_file, "not a SQLite file"),
        (foreign_database, "not an fcqldb knowledge base"),
        (newer_format, f"has format 99, and this release reads up to format {NEWEST}. Upgrade"),
        (half_a_copy, "is damaged"),
    ],
)
def test_a_refused_file_is_untouched(db, cli, command, make, message):
    make(db)
    before = db.read_bytes()
    result = cli(command, db)
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert db.read_bytes() == before
    assert list(db.parent.iterdir()) == [db]


def test_paths_that_hold_no_run(db, cli):
    assert "does not exist" in cli("features", db).stderr
    assert "is a folder" in cli("train", db.parent).stderr
    assert "does not exist" in cli("train", db / "run.db").stderr
    assert list(db.parent.iterdir()) == []
    db.touch()
    assert "holds no run yet" in cli("features", db).stderr
    assert cli("train", db, "--steps", 5).exit_code == 0


@pytest.mark.parametrize("name", ["a b?mode=ro#c%20.db", "迷路.db", ":memory:"])
def test_an_unusual_name_is_just_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    train(name, "fcql", 5)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert len(contents(tmp_path / name)["steps"]) == 5


def test_an_upgrade_is_all_or_nothing(db, monkeypatch):
    train(db, "fcql", 300)
    before = contents(db, "table")
    second = "CREATE TABLE later (x);\nCREATE VIEW laters AS SELECT * FROM later;\n"
    failure = "CREATE INDEX broken ON later (FAIL);"
    with monkeypatch.context() as later_release:
        later_release.setattr(
            database, "migrations", lambda: migrations() | {NEWEST + 1: second + failure}
        )
        with pytest.raises(fcqldb.Error, match="FAIL"):
            fcqldb.Agent(db)
    assert contents(db, "table") == before
    fcqldb.Agent(db).close()
    monkeypatch.setattr(database, "migrations", lambda: migrations() | {NEWEST + 1: second})
    train(db, "fcql", STEPS)
    assert "later" in contents(db, "table")
    monkeypatch.undo()  # The unbroken run is shared with other tests.
    assert_unbroken(db, "fcql")


def test_a_scripts_last_statement_needs_no_semicolon():
    assert statements("SELECT 1;\n-- then\nSELECT 2") == ("SELECT 1;\n", "-- then\nSELECT 2")
    assert statements("SELECT 1;\n-- the end\n") == ("SELECT 1;\n",)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE step SET reward = 9",
        "DELETE FROM step",
        "UPDATE episode SET total_reward = 9",
        "DELETE FROM state_value",
        "UPDATE f_value SET value = 9",
        "DELETE FROM feature_event",
        "DELETE FROM q_value",
    ],
)
def test_the_audit_trail_is_append_only(db, change):
    train(db, "fcql", 400)
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        execute(db, change)


def _read_without_rights(folder):
    def read(path):
        with fcqldb.open(path) as knowledge, knowledge.as_of(episode=1) as past:
            return knowledge.features().to_dict(), past.summary()["episodes"]

    # This first reading also loads the code, which another user may not be allowed to read.
    path, expected = folder / "run.db", read(folder / "warm-up.db")
    if os.geteuid() == 0:
        os.setuid(65534)  # Root may write anywhere.
    assert read(path) == expected
    with pytest.raises(fcqldb.Error, match=r"Cannot write .*run\.db: Permission denied"):
        fcqldb.Agent(path)


@pytest.mark.parametrize("left_in_wal_mode", [False, True])
def test_a_finished_run_opens_from_read_only_media(db, left_in_wal_mode):
    train(db, "fcql", 400)
    with TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(db, folder / "warm-up.db")
        if left_in_wal_mode:
            execute(db, "PRAGMA journal_mode = WAL")
        Path(shutil.copy(db, folder)).chmod(0o444)
        folder.chmod(0o555)
        process = spawn(_read_without_rights, folder)
        process.join()
    assert process.exitcode == 0


@every_learner
def test_a_full_disk_loses_nothing_committed(db, learner, monkeypatch):
    monkeypatch.setattr(loop, "COMMIT_SECONDS", 0.002)
    with agent_of(db, learner) as agent:
        agent.learn(steps=100)
        # SQLite answers a file at its page limit as it does a full disk.
        agent._writer.driver.execute("PRAGMA max_page_count = 1")
        with pytest.raises(fcqldb.Error, match=r"disk is full.*committed is intact"):
            agent.learn(steps=STEPS)
        assert 100 <= agent.summary()["steps"] < STEPS
        agent._writer.driver.execute("PRAGMA max_page_count = 1000000")
        agent.learn(steps=STEPS)
    assert_unbroken(db, learner)


def _train_under_a_quota(path, size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    with pytest.raises(fcqldb.Error, match="Cannot write"):
        train(path, "fcql", 100_000)


def _close_under_a_quota(path):
    agent = fcqldb.Agent(path).learn(steps=2000)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size,) * 2)
    with pytest.raises(fcqldb.Error, match=r"Cannot write .* together with .*run\.db-wal"):
        agent.close()
    assert not Path(f"{path}.lock").exists()


def test_a_last_checkpoint_that_fails_is_an_error_and_loses_nothing(db, cli):
    train(db, "fcql", 100)
    process = spawn(_close_under_a_quota, db)
    process.join()
    assert process.exitcode == 0
    copy = db.with_name("copy.db")
    assert cli("backup", db, copy).exit_code == 0
    fcqldb.Agent(db).close()
    assert sorted(db.parent.iterdir()) == [copy, db]
    assert check_survivor(db) == check_survivor(copy) == 2000


def test_writes_that_the_system_refuses_lose_nothing_committed(db):
    train(db, "fcql", 100)
    process = spawn(_train_under_a_quota, db, db.stat().st_size + 8192)
    process.join()
    assert process.exitcode == 0
    check_survivor(db)
    committed = len(contents(db)["steps"])
    assert committed >= 100
    train(db, "fcql", committed + 100)
    assert_unbroken(db, "fcql", committed + 100)
