"""No path that a user names, and no forked child, takes a writer's locks or commits from it."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

import fcqldb
from fcqldb import logs
from fcqldb.store.database import is_sqlite
from tests.store.test_reopening import is_locked
from tests.support.crashes import check_survivor, spawn, train
from tests.support.whole_runs import agent_of

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX locks and fork")

PROBE = """
import fcntl, sys
for name in sys.argv[1:]:
    try:
        fcntl.lockf(open(name, "r+b"), fcntl.LOCK_EX | fcntl.LOCK_NB)
        print("free")
    except OSError:
        print("locked")
"""


def sqlite_locks(path):
    """What another process finds on a database and on its shared memory."""
    command = [sys.executable, "-S", "-c", PROBE, path, f"{path}-shm"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def serve(live, keys):
    live.decide([{"x": key % 3} for key in keys], list(keys))
    live.reward({key: key % 2 for key in keys})


@pytest.mark.parametrize("ending", ["", "-shm", "-wal", ".lock"])
def test_naming_an_open_run_as_any_input_or_output_leaves_it_whole(db, cli, ending):
    new, other = db.with_name("new.db"), db.with_name("other.db")
    train(other, "fcql", 5)
    with fcqldb.Live(db, ["a", "b"]) as live, fcqldb.open(other) as knowledge:
        serve(live, range(20))
        assert live.summary()["steps"] == 20
        named = db.with_name(db.name + ending)
        db.with_name("link.html").symlink_to(named)
        uses = {
            "log": lambda: fcqldb.fit(new, named).close(),
            "table": lambda: logs.predict(knowledge, named),
            "criterion": lambda: fcqldb.Agent(db.with_name("c.db"), None, "fcql", criterion=named),
            "plan": lambda: fcqldb.sweep(named, db.parent / "sweep"),
            "reader": lambda: fcqldb.open(named).close(),
            "backup": lambda: knowledge.backup(named, overwrite=True),
            "report": lambda: knowledge.report(db.with_name("link.html"), overwrite=True),
            "export": lambda: cli("export", other, "--output", named, "--overwrite"),
        }
        for name, use in uses.items():
            with suppress(fcqldb.Error):
                use()
            assert (sqlite_locks(db), is_locked(db)) == (["locked", "locked"], True), name
        serve(live, range(20, 40))
    assert new.exists() == (ending == "")
    assert check_survivor(db) == 40


@pytest.mark.parametrize("text", [b"", b"x", b"a,b\n" * 9, b"a,b\n" * 9000])
def test_text_is_no_database_and_half_a_database_is_one(db, text):
    db.write_bytes(text)
    assert not is_sqlite(db)
    db.unlink()
    train(db, "fcql", 5)
    os.truncate(db, 5000)
    assert is_sqlite(db)


FORKING = """
import os, sys, fcqldb
from fcqldb.store.files import scratch_folder

def fork(*_):
    if not os.fork():
        assert live.summary()["decisions"] == 1 and agent.summary()["steps"] >= 0
        try:
            live.decide({"x": 2})
        except fcqldb.Error:
            sys.exit(0)
        sys.exit(1)
    assert os.wait()[1] == 0
    assert os.path.exists("live.db.lock") and os.path.exists("run.db.lock") and folder.exists()

live = fcqldb.Live("live.db", ["a", "b"])  # The child's exit frees this one, and closes the others.
live.decide({"x": 1})
with fcqldb.Agent("run.db", learner="fcql") as agent, scratch_folder() as folder:
    fork()
    agent.learn(episodes=2, callback=fork).learn(steps=500)
live.decide({"x": 3})
os._exit(0)
"""


def test_a_forked_child_reads_and_exits_without_disturbing_its_parent(db):
    command = [sys.executable, "-c", FORKING]
    done = subprocess.run(command, cwd=db.parent, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert check_survivor(db) == 500
    with fcqldb.open(db.with_name("live.db")) as live:
        assert live.sql("SELECT state FROM decisions")["state"].tolist() == ['{"x":1}', '{"x":3}']


def _write_after_the_parent_has_closed(path):
    waiting, closed = os.pipe()
    agent = agent_of(path, "fcql")
    if not (child := os.fork()):
        os.read(waiting, 1)
        try:
            fcqldb.Agent(path)
        except fcqldb.Error as error:
            os._exit("before this process forked" not in str(error))
        os._exit(2)
    agent.close()
    os.write(closed, b"x")
    assert os.waitpid(child, 0)[1] == 0


def test_a_child_does_not_write_with_the_stale_locks_that_it_inherited(db):
    process = spawn(_write_after_the_parent_has_closed, db)
    process.join()
    assert process.exitcode == 0
