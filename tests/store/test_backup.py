"""A backup is one whole file that resumes, and it never replaces a file by surprise."""

import pytest

import fcqldb
from fcqldb.training import loop
from tests.support.crashes import check_survivor, contents, train
from tests.support.whole_runs import STEPS, agent_of, assert_unbroken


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
