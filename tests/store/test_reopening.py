"""A notebook cell can run again: a new writer takes the file from an idle one of its process."""

import gc
import os
import sqlite3
import threading
from contextlib import closing

import filelock
import pytest

import fcqldb
from fcqldb.store.database import Database
from tests.support.audited_runs import Doors, door_log
from tests.support.whole_runs import STEPS, agent_of, assert_unbroken


def is_locked(db):
    try:
        with filelock.FileLock(f"{db}.lock", blocking=False):
            return False
    except filelock.Timeout:
        return True


@pytest.mark.parametrize("learner", ["fcql", "fitted"])
def test_the_older_agent_only_reads_and_nothing_is_lost(db, learner):
    old = agent_of(db, learner).learn(steps=101)
    middle = fcqldb.Agent(db).learn(steps=300)
    with fcqldb.Agent(db) as new:
        for write in (old.learn, lambda: old.set(discount=0.1), lambda: middle.forbid("up")):
            with pytest.raises(fcqldb.Error, match="opened again for writing"):
                write()
        middle.close()
        assert is_locked(db)
        new.learn(steps=STEPS)
        observation = new._world.env.observation_space.sample()
        assert old.action_values(observation).equals(new.action_values(observation))
        assert old.summary()["steps"] == STEPS
        old.close()
    assert [path.name for path in db.parent.iterdir()] == [db.name]
    assert_unbroken(db, learner)


def test_an_older_agent_that_nobody_closes_leaves_the_lock_alone(db):
    agent = agent_of(db, "fcql").learn(steps=101)
    agent = agent_of(db, "fcql")
    gc.collect()
    assert is_locked(db)
    agent.learn(steps=STEPS).close()
    assert_unbroken(db, "fcql")


def test_a_refused_newcomer_leaves_the_agent_as_it_was(db):
    with agent_of(db, "fcql") as agent:
        agent.learn(steps=101)
        for wrong in ({"discount": 0.1}, {"keep_steps": -1}, {"env": "CartPole-v1"}):
            with pytest.raises(fcqldb.Error):
                fcqldb.Agent(db, **wrong)
        with pytest.raises(fcqldb.Error, match="logs need a fitted run"):
            fcqldb.fit(db, door_log(0, [10, 11]), "door", "pay")
        assert is_locked(db)
        agent.learn(steps=STEPS)
    assert_unbroken(db, "fcql")


def test_fit_takes_over_too(db):
    fcqldb.fit(db, door_log(0, [10, 11, 12]), "door", "pay").close()
    with fcqldb.Agent(db, Doors()) as agent:
        with fcqldb.fit(db, door_log(1, [10, 11, 12]), "door", "pay", key="new") as fitted:
            assert fitted.summary()["steps"] == 800
            assert fitted.verify()
        assert not is_locked(db)
        with pytest.raises(fcqldb.Error, match="opened again for writing"):
            agent.learn(steps=900)


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_cell_may_first_delete_or_move_the_file(db, is_moved):
    moved = db.with_name("moved.db")
    old = agent_of(db, "q-learning").learn(steps=101)
    db.rename(moved) if is_moved else db.unlink()
    with agent_of(db, "fcql") as new:
        new.learn(steps=300)
        old.close()
        with fcqldb.open(db) as reader:
            assert reader.summary()["steps"] == 300
        new.learn(steps=STEPS)
    assert_unbroken(db, "fcql")
    if is_moved:
        with closing(sqlite3.connect(moved)) as connection:
            assert connection.execute("SELECT count(*) FROM steps").fetchone() == (101,)


@pytest.mark.parametrize("in_thread", [False, True])
def test_a_learning_agent_keeps_its_file(db, in_thread):
    refusals = []

    def reopen():
        with pytest.raises(fcqldb.Error, match="already has a writer") as refusal:
            fcqldb.Agent(db)
        refusals.append(refusal)

    def callback(_):
        thread = threading.Thread(target=reopen)
        (thread.start(), thread.join()) if in_thread else reopen()
        return False

    with agent_of(db, "fcql") as agent:
        agent.learn(steps=STEPS, callback=callback).learn(steps=STEPS)
    assert len(refusals) == 1
    assert_unbroken(db, "fcql")


def test_a_writer_that_does_not_stand_by_keeps_its_file(db):
    with closing(Database(db, write=True)), pytest.raises(fcqldb.Error, match="has a writer"):
        fcqldb.Agent(db)


def test_a_file_without_a_run_passes_on_and_is_removed_by_the_last_writer(db):
    writers = []
    for _ in range(2):
        writers.append(Database(db, write=True))
        writers[-1].stand_by()
    assert db.exists()
    writers[-1].close()
    assert list(db.parent.iterdir()) == []


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_is_another_process(db):
    with agent_of(db, "fcql"):
        if not (child := os.fork()):
            try:
                fcqldb.Agent(db)
            except fcqldb.Error as error:
                os._exit("another program" not in str(error))
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
