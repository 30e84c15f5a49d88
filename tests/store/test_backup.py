"""A backup is one whole file that resumes, and it never replaces a file by surprise."""

import os
import signal
import sqlite3
from contextlib import closing

import pytest

import fcqldb
from fcqldb.training import loop
from tests.store.test_formats import unpack
from tests.support.audited_runs import ALL_LEARNERS, Doors, door_log, open_agent, tamper
from tests.support.crashes import check_survivor, contents, spawn, train
from tests.support.whole_runs import STEPS, agent_of, assert_unbroken, every_learner


@pytest.mark.parametrize("learner", ["fitted", "fcql"])
def test_a_copy_of_a_live_run_resumes_exactly(db, cli, learner, monkeypatch):
    monkeypatch.setattr(loop, "COMMIT_SECONDS", 0.002)
    copy = db.parent / "copies" / "it's a copy.db"
    copy.parent.mkdir()

    def back_up(episode):
        if episode.total_steps > 300 and not copy.exists():
            assert cli("backup", db, copy).exit_code == 0

    with agent_of(db, learner) as agent:
        agent.learn(steps=STEPS, callback=back_up)
    assert 0 < len(contents(copy)["steps"]) < STEPS
    assert list(copy.parent.iterdir()) == [copy]
    check_survivor(copy)
    train(copy, learner, STEPS)
    assert_unbroken(copy, learner)
    assert_unbroken(db, learner)


def test_an_existing_file_is_replaced_only_on_request(db, cli):
    train(db, "fcql", 50)
    copy = db.with_name("copy.db")
    copy.write_text("precious")
    assert "exists" in cli("backup", db, copy).stderr
    assert copy.read_text() == "precious"
    assert cli("backup", db, copy, "--overwrite").exit_code == 0
    assert contents(copy, "table") == contents(db, "table")


def test_places_that_are_refused_even_on_request(db, tmp_path):
    (tmp_path / "link.db").symlink_to(db)
    (tmp_path / "crashed.db-wal").write_text("another database's commits")
    refused = {
        "run.db": "own file",
        "link.db": "own file",
        "run.db-wal": "own file",
        "live.db": "already has a writer",
        "crashed.db": "was not closed",
        "absent/copy.db": "does not exist",
        ".": "is a folder",
    }
    with agent_of(db, "fcql") as agent, agent_of(tmp_path / "live.db", "fcql"):
        for name, message in refused.items():
            with pytest.raises(fcqldb.Error, match=message):
                agent.backup(tmp_path / name, overwrite=True)
        agent.learn(steps=STEPS)
    assert_unbroken(db, "fcql")


@every_learner
def test_a_copy_of_the_past_is_a_run_stopped_there_and_resumes_exactly(db, learner):
    stopped, copy = db.with_name("stopped.db"), db.with_name("copy.db")
    train(db, learner, STEPS)
    with fcqldb.open(db) as knowledge:
        for steps in (0, 257, 533):
            train(stopped, learner, steps)
            with knowledge.as_of(steps=steps) as past:
                past.backup(copy, overwrite=True)
            assert contents(copy, "table") == contents(stopped, "table")
    train(copy, learner, STEPS)
    assert contents(copy, "table") == contents(db, "table")
    assert check_survivor(copy) == STEPS


@pytest.mark.parametrize("learner", ALL_LEARNERS)
def test_later_steering_and_abandonment_are_not_in_a_copy_of_the_past(db, learner):
    env = Doors(repeatable=False)
    with open_agent(db, learner, env) as agent:
        steps = agent.learn(episodes=20).summary()["steps"] + 2
        expected = contents(agent.learn(steps=steps).path, "table")
    with open_agent(db, learner, env) as agent:
        agent.forbid("right", "lock = 1")
        agent.learn(steps=200)
        assert not agent.sql("SELECT * FROM episodes WHERE ending = 'abandoned'").empty
        with agent.as_of(steps=steps) as past:
            assert contents(past.backup(db.with_name("copy.db")), "table") == expected


def test_a_later_log_is_not_in_a_copy_of_the_past(db, cli):
    copy = db.with_name("copy.db")
    fcqldb.fit(db, door_log(0, [10, 11]), "door", "pay").close()
    expected = contents(db, "table")
    later = door_log(1, [10, 11, 12])
    fcqldb.fit(db, later, "door", "pay", missing="confidential", key="new").close()
    assert cli("backup", db, copy, "--as-of", 400).exit_code == 0
    assert contents(copy, "table") == expected
    assert b"confidential" not in copy.read_bytes()
    fcqldb.fit(copy, later, "door", "pay", missing="confidential", key="new").close()
    assert contents(copy, "table") == contents(db, "table")
    assert check_survivor(copy) == 800


def test_a_past_that_cannot_be_trusted_or_resumed_is_not_copied(db, cli):
    short, copy = db.with_name("short.db"), db.with_name("copy.db")
    train(db, "fcql", 400)
    tamper(db, "UPDATE step SET probability = 0.123 WHERE tick = 3")
    assert "does not match its seal" in cli("backup", db, copy, "--as-of", 1).stderr
    train(short, "fcql", 1000, keep_steps=100)
    assert "retention limit" in cli("backup", short, copy, "--as-of", 1).stderr
    assert sorted(db.parent.iterdir()) == [db, short]


def _die_while_training(path):
    with agent_of(path, "fcql") as agent:
        agent.learn(steps=700)
        os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_backup_is_restored_over_a_killed_run(db, cli, is_damaged):
    copy = db.with_name("copy.db")
    train(db, "fcql", 300)
    cli("backup", db, copy)
    spawn(_die_while_training, db).join()
    assert db.with_name("run.db-wal").stat().st_size
    if is_damaged:
        db.write_bytes(b"junk" * 2000)
    assert cli("backup", copy, db, "--overwrite").exit_code == 0
    assert sorted(db.parent.iterdir()) == [copy, db]
    assert check_survivor(db) == 300
    train(db, "fcql", STEPS)
    assert_unbroken(db, "fcql")


@pytest.mark.parametrize("is_killed", [False, True])
def test_open_readers_follow_a_restore(db, cli, is_killed):
    copy = db.with_name("copy.db")
    train(copy, "q-learning", 10)
    spawn(_die_while_training, db).join() if is_killed else train(db, "fcql", 700)
    with fcqldb.open(db) as reader, closing(sqlite3.connect(db)) as other:
        assert (reader.run.learner, reader.summary()["steps"]) == ("fcql", 700)
        assert other.execute("SELECT count(*) FROM steps").fetchall() == [(700,)]
        assert cli("backup", copy, db, "--overwrite").exit_code == 0
        assert (reader.run.learner, reader.summary()["steps"]) == ("q-learning", 10)
        train(db, "q-learning", 20)
        assert other.execute("SELECT count(*) FROM steps").fetchall() == [(20,)]
        assert reader.verify().ok


def test_a_reader_follows_a_restore_of_an_older_format(db, cli):
    train(db, "fcql", 10)
    with fcqldb.open(db) as reader:
        for number in (1, 2, 1):
            old = unpack(db.with_name("old.db"), number, "fcql")
            assert cli("backup", old, db, "--overwrite").exit_code == 0
            assert reader.summary()["steps"] == 333
            assert reader.sql("SELECT * FROM seal").empty == (number == 1)


def test_a_run_that_another_program_is_writing_is_not_replaced(db, cli, monkeypatch):
    monkeypatch.setattr("fcqldb.store.backup.BUSY_SECONDS", 0.01)
    copy = db.with_name("copy.db")
    train(copy, "fcql", 10)
    train(db, "fcql", 20)
    for mode in ("DELETE", "WAL"):
        with closing(sqlite3.connect(db, isolation_level=None)) as other:
            other.executescript(f"PRAGMA journal_mode = {mode}; BEGIN IMMEDIATE")
            assert cli("backup", copy, db, "--overwrite").exit_code == 1
        assert check_survivor(db) == 20


@pytest.mark.parametrize("missing", [1, 1000, 4096])
def test_a_run_that_was_cut_short_is_refused_and_replaces_nothing(db, cli, missing):
    copy = db.with_name("copy.db")
    train(db, "fcql", 50)
    cli("backup", db, copy)
    os.truncate(db, db.stat().st_size - missing)
    before = copy.read_bytes(), db.read_bytes()
    for words in (["backup", db, copy, "--overwrite"], ["train", db], ["features", db]):
        result = cli(*words)
        assert (result.exit_code, "is damaged" in result.stderr) == (1, True), result.stderr
    assert (copy.read_bytes(), db.read_bytes()) == before


def test_a_checkpoint_that_stopped_inside_a_page_is_no_damage(db):
    train(db, "fcql", 300)
    spawn(_die_while_training, db).join()
    os.truncate(db, db.stat().st_size + 1000)
    assert check_survivor(db) == 700


@pytest.mark.parametrize(
    ("edit", "message", "is_copied"),
    [
        ("UPDATE step SET reward = 9 WHERE tick = 3", "was not replaced", True),
        ("UPDATE attribute SET kind = 'x'", "is damaged", False),
    ],
)
def test_a_run_with_a_wrong_row_replaces_nothing(db, cli, edit, message, is_copied):
    copy = db.with_name("copy.db")
    train(db, "fcql", 50)
    cli("backup", db, copy)
    before = copy.read_bytes()
    tamper(db, f"PRAGMA ignore_check_constraints = 1; {edit}")
    assert message in cli("backup", db, copy, "--overwrite").stderr
    assert copy.read_bytes() == before
    cli("backup", db, db.with_name("new.db"))
    assert db.with_name("new.db").exists() == is_copied


def test_a_damaged_description_is_an_error_in_python(db):
    train(db, "fcql", 5)
    tamper(db, "PRAGMA ignore_check_constraints = 1; UPDATE setting SET value = '{'")
    with pytest.raises(fcqldb.Error, match="is damaged"):
        fcqldb.open(db)


def test_a_copy_of_the_past_says_why_the_originals_seal_does_not_prove_it(db, cli):
    copy = db.with_name("copy.db")
    train(db, "fcql", 50)
    seal = fcqldb.knowledge.verify(db).seal
    train(db, "fcql", 100)
    with fcqldb.open(db) as knowledge, knowledge.as_of(steps=80) as past:
        past.backup(copy)
    result = cli("verify", copy, "--seal", seal)
    assert result.exit_code == 1
    assert "Check that seal on the original" in " ".join(result.stdout.split())
    assert "disagrees" not in result.stdout
