"""An open run keeps to its own file, pickles by its path, and keeps its copies private."""

import os
import pickle
import stat

import pytest

import fcqldb
from fcqldb.store.files import scratch_folder
from tests.support.audited_runs import Doors, open_agent
from tests.support.crashes import train

SEEN = {"lamp": 1, "lock": 0, "noise": 0}


@pytest.fixture
def two_folders(tmp_path, monkeypatch):
    for name, steps in (("first", 30), ("second", 60)):
        (tmp_path / name).mkdir()
        train(tmp_path / name / "run.db", "fcql", steps)
    monkeypatch.chdir(tmp_path / "first")
    return tmp_path / "first", tmp_path / "second"


def steps_by_every_route(knowledge, folder):
    with (
        fcqldb.open(knowledge.backup(folder / "copy.db")) as copy,
        pickle.loads(pickle.dumps(knowledge)) as unpickled,
        knowledge.as_of(steps=30) as past,
    ):
        found = {
            each.sql("SELECT count(*) FROM step").iloc[0, 0] for each in (copy, unpickled, past)
        }
        assert knowledge.verify(replay=False).seal == copy.verify(replay=False).seal
    return found


@pytest.mark.parametrize("opening", [fcqldb.open, fcqldb.Agent])
def test_another_working_folder_is_not_another_run(two_folders, monkeypatch, opening):
    with opening("run.db") as knowledge:
        monkeypatch.chdir(two_folders[1])
        assert steps_by_every_route(knowledge, two_folders[0]) == {30}


def test_a_link_that_is_turned_is_not_another_run(two_folders):
    first, second = two_folders
    link = first / "current.db"
    link.symlink_to(first / "run.db")
    with fcqldb.open(link) as knowledge:
        link.unlink()
        link.symlink_to(second / "run.db")
        assert steps_by_every_route(knowledge, first) == {30}


def test_a_file_that_took_the_name_is_refused(two_folders):
    first, second = two_folders
    with fcqldb.open("run.db") as knowledge:
        (second / "run.db").replace(first / "run.db")
        for use in (lambda: knowledge.backup("b.db"), lambda: knowledge.as_of(0), knowledge.verify):
            with pytest.raises(fcqldb.Error, match="replaced after it was opened"):
                use()


def test_a_live_run_begins_or_is_cleared_away_where_it_was_opened(two_folders, monkeypatch):
    first, second = two_folders
    (second / "unused.db").write_text("my own")
    with fcqldb.Live("live.db", ["a", "b"]) as live, fcqldb.Live("unused.db", ["a", "b"]):
        monkeypatch.chdir(second)
        live.decide({"x": 1})
        assert live.summary()["decisions"] == 1
    assert sorted(path.name for path in first.iterdir()) == ["live.db", "run.db"]
    assert (second / "unused.db").read_text() == "my own"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("own", [0o600, 0o640, 0o644])
def test_no_more_people_can_read_what_is_made_from_a_run(db, cli, own, request):
    earlier = os.umask(0o022)
    request.addfinalizer(lambda: os.umask(earlier))
    with open_agent(db, "q-learning") as agent:
        agent.learn(steps=40).backup(db.with_name("older.db"))
    db.chmod(own)
    with fcqldb.open(db) as knowledge, knowledge.as_of(steps=20) as past:
        knowledge.backup(db.with_name("copy.db"))
        knowledge.backup(db.with_name("older.db"), overwrite=True)
        past.backup(db.with_name("past.db"))
        knowledge.simplify(db.with_name("list.db"), rollouts=False).close()
        knowledge.report(db.with_name("page.html"))
    fcqldb.fit(db.with_name("fitted.db"), db).close()
    cli("export", db, "--output", db.with_name("policy.sql"))
    assert [mode(path) for path in db.parent.iterdir()] == [own] * 8


@pytest.mark.parametrize("is_damaged", [False, True])
@pytest.mark.parametrize("own", [0o600, 0o664])
def test_a_restored_run_keeps_its_permissions(db, cli, own, is_damaged):
    copy = db.with_name("copy.db")
    train(copy, "fcql", 5)
    copy.chmod(0o644)
    db.write_text("junk") if is_damaged else train(db, "fcql", 9)
    db.chmod(own)
    assert cli("backup", copy, db, "--overwrite").exit_code == 0
    assert mode(db) == own


def test_scratch_copies_are_private():
    with scratch_folder() as folder:
        assert mode(folder) == 0o700


def test_a_pickle_is_a_reader_at_the_same_horizon(db):
    with open_agent(db, "q-learning") as agent, agent.learn(steps=99).as_of(steps=20) as past:
        now, then = pickle.loads(pickle.dumps([agent, past]))
        with now, then:
            assert type(now) is fcqldb.KnowledgeBase
            assert (now.summary()["steps"], then.summary()["steps"]) == (99, 20)
            assert now.action_values(SEEN).equals(agent.action_values(SEEN))


def test_a_pickled_service_has_every_reward_so_far(db):
    with fcqldb.Live(db, ["a", "b"]) as live:
        with pytest.raises(fcqldb.Error, match="holds no run yet"):
            pickle.dumps(live)
        live.reward(live.decide({"x": 1}).key, 1)
        with pickle.loads(pickle.dumps(live)) as reader:
            assert reader.summary()["steps"] == 1
    with pickle.loads(pickle.dumps(live)) as reader:
        assert reader.summary()["steps"] == 1


def test_an_attribute_function_is_not_lost_in_silence(db):
    agent = fcqldb.Agent(db, Doors(), "q-learning", attributes=lambda seen, _: {"a": seen[2]})
    with agent, agent.as_of(0) as past:
        for each in (agent, past):
            with pytest.raises(fcqldb.Error, match="attribute function"):
                pickle.dumps(each)
