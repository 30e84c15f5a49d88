"""One writer, and any number of readers that neither stop it nor see half a step."""

import shutil
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing

import pytest

import fcqldb
from fcqldb.store import connection
from fcqldb.training import loop
from tests.support.crashes import contents, spawn, train
from tests.support.whole_runs import STEPS, agent_of, assert_unbroken, ctrl_c, every_learner  # noqa: F401


def holding(path):
    """A reader in the middle of a transaction."""
    reader = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, check_same_thread=False)
    reader.execute("BEGIN")
    count_steps(reader)
    return closing(reader)


def count_steps(reader):
    return reader.execute("SELECT count(*) FROM steps").fetchone()[0]


def test_a_busy_writer_keeps_its_file_under_any_name(db, cli):
    link = db.with_name("link.db")
    link.symlink_to(db)
    with agent_of(db, "fcql") as agent:
        with agent.learn(steps=100).writing():
            for path in (db, link):
                assert "already has a writer" in cli("train", path).stderr
        agent.learn(steps=STEPS)
    assert_unbroken(db, "fcql")


def _hold(path):
    with agent_of(path, "fcql") as agent:
        agent.learn(steps=100)
        path.with_name("holding").touch()
        time.sleep(60)


def test_another_process_holds_the_lock_until_it_is_killed(db):
    process = spawn(_hold, db)
    while process.is_alive() and not db.with_name("holding").exists():
        time.sleep(0.01)
    with pytest.raises(fcqldb.Error, match="already has a writer"):
        fcqldb.Agent(db)
    process.kill()
    process.join()
    assert len(contents(db)["steps"]) == 100
    train(db, "fcql", STEPS)
    assert_unbroken(db, "fcql")


def test_a_reader_that_never_lets_go_keeps_its_snapshot(db):
    agent = agent_of(db, "fcql").learn(steps=100)
    with holding(db) as reader:
        agent.learn(steps=400).close()
        train(db, "fcql", STEPS)
        assert count_steps(reader) == 100
        assert_unbroken(db, "fcql")
    assert_unbroken(db, "fcql")
    fcqldb.Agent(db).close()
    assert list(db.parent.iterdir()) == [db]


def test_an_idle_reader_follows_the_run_and_the_main_file_ends_whole(db):
    train(db, "fcql", 100)
    with fcqldb.open(db) as knowledge:
        with agent_of(db, "fcql") as agent:
            agent.learn(steps=STEPS)
            assert knowledge.features().equals(agent.features())
        assert knowledge.summary()["steps"] == STEPS
    shutil.copy(db, db.with_name("copy.db"))
    assert_unbroken(db.with_name("copy.db"), "fcql")


def test_a_resume_waits_for_a_transaction_on_a_finished_file(db):
    train(db, "fcql", 100)
    with holding(db) as reader:
        threading.Timer(0.3, reader.rollback).start()
        train(db, "fcql", STEPS)
    assert_unbroken(db, "fcql")


def test_a_transaction_that_outlasts_the_wait_is_named_and_a_copy_goes_on(db, cli, monkeypatch):
    monkeypatch.setattr(connection, "BUSY_SECONDS", 0.05)
    train(db, "fcql", 100)
    before, copy = db.read_bytes(), db.with_name("copy.db")
    with holding(db):
        assert "transaction open" in cli("train", db).stderr
        assert cli("backup", db, copy).exit_code == 0
    assert db.read_bytes() == before
    train(copy, "fcql", STEPS)
    assert_unbroken(copy, "fcql")


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_ends_a_query_and_the_reader_still_works(db):
    train(db, "fcql", 10)
    endless = (
        "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    )
    with fcqldb.open(db) as knowledge:
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            knowledge.sql(endless)
        assert knowledge.summary()["steps"] == 10


def read_with_shell(path):
    """Read every view, and return the number of steps and the episodes' sum of them."""
    script = "".join(f"SELECT * FROM {view} LIMIT 1000;\n" for view in contents(path))
    script += "SELECT count(*), (SELECT sum(steps) FROM episode) FROM steps;"
    command = ["sqlite3", "-bail", "-readonly", str(path)]
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return [int(count or 0) for count in done.stdout.splitlines()[-1].split("|")]


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs the sqlite3 shell")
@every_learner
def test_a_stock_shell_reads_every_view_during_and_after_training(db, learner, monkeypatch):
    monkeypatch.setattr(loop, "COMMIT_SECONDS", 0.002)
    during = []

    def look(episode):
        if episode.total_steps > 300 and not during:
            during.extend(read_with_shell(db))

    with agent_of(db, learner) as agent:
        agent.learn(steps=STEPS, callback=look)
    assert 0 < during[0] == during[1] < STEPS
    assert read_with_shell(db) == [STEPS, STEPS]
    assert_unbroken(db, learner)
