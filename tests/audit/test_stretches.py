"""The replay covers what this learner's version wrote, and rounding is never a difference."""

import itertools
from contextlib import closing

import pytest

import fcqldb
from fcqldb.knowledge import verify
from fcqldb.learners import learner_class, sga
from fcqldb.store.database import Database
from fcqldb.training import loop
from tests.support.audited_runs import ALL_LEARNERS, door_log, open_agent, tamper


def replays(verdict):
    found = verdict.checks.query("check == 'replay'")
    return [(row.detail.partition(":")[0], row.result) for row in found.itertuples()]


def seal_afresh(path):
    with closing(Database(path, write=True, sealing=False)) as database, database.transaction():
        database.rows("seal/remove_chain")
        database.seal_rows(None)


@pytest.mark.parametrize("learner", ALL_LEARNERS)
def test_only_this_versions_stretches_are_replayed(db, learner, monkeypatch):
    kind = learner_class(learner)
    own = kind.version
    for version, steps in ((own, 61), (own + 1, 131), (own, 250)):
        monkeypatch.setattr(kind, "version", version)
        with open_agent(db, learner) as agent:
            agent.forbid(
                "right", f"lock = {steps % 3} AND lamp = {version % 2} AND noise = {steps}"
            )
            agent.learn(steps=steps - 20).lift(agent.forbid("left", "lock = 2"))
            agent.learn(steps=steps)
    spans = ["steps 1 to 61", "steps 62 to 131", "steps 132 to 250"]
    assert replays(verify(db)) == list(zip(spans, ["ok", "not checked", "ok"], strict=True))
    monkeypatch.setattr(kind, "version", own + 1)
    verdict = verify(db)
    assert replays(verdict) == list(zip(spans, ["not checked", "ok", "not checked"], strict=True))
    assert (verdict.ok, "not everything" in verdict.headline) == (True, True)
    tamper(db, "UPDATE step SET probability = 0.123 WHERE tick = 100")
    seal_afresh(db)
    assert verify(db).problems["row"].tolist()[0] == "tick = 100"


def test_a_log_is_replayed_from_the_file_as_an_earlier_version_left_it(db, monkeypatch):
    fcqldb.fit(db, door_log(0, [10, 11]), "door", "pay").close()
    kind = learner_class("fitted")
    monkeypatch.setattr(kind, "version", kind.version + 1)
    fcqldb.fit(db, door_log(1, [10, 11, 12]), "door", "pay", key="new").close()
    assert replays(verify(db)) == [("steps 1 to 400", "not checked"), ("steps 401 to 800", "ok")]


@pytest.mark.parametrize(("error", "within"), [(2e-16, "1e-09"), (1e-10, "0.002")])
def test_another_way_of_summing_is_no_difference(db, monkeypatch, error, within):
    """The larger error stands for what the last bits grow to in a long run."""
    with fcqldb.Agent(db, "fcqldb/AliasedMazeA-v0", "sga", max_steps=100) as agent:
        agent.learn(steps=3000)
    tamper(db, "UPDATE stretch SET arithmetic = NULL")  # As in a run of format 1.
    seal_afresh(db)
    calls = itertools.count()
    monkeypatch.setattr(
        sga, "sum", lambda odds: sum(odds) * (1 + error * 1.002 ** next(calls)), raising=False
    )
    verdict = verify(db)
    assert replays(verdict) == [("steps 1 to 3,000", "ok")]
    assert f"to within {within}" in str(verdict)


def test_a_flipped_choice_is_a_fault_only_under_the_same_arithmetic(db, monkeypatch):
    """The run draws once as if its probabilities had been rounded the other way."""
    draws, honest = iter(range(1, 999)), loop.draw_index

    def flipping(probabilities, draw):
        drawn = honest(probabilities, draw)
        return int(not drawn) if next(draws) == 77 else drawn

    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(loop, "draw_index", flipping)
        with open_agent(db, "fitted") as agent:
            agent.learn(steps=200)
    assert verify(db).problems["row"].tolist() == ["tick = 77"]
    monkeypatch.setattr("fcqldb.audit.stretches.arithmetic", lambda: "other libraries")
    verdict = verify(db)
    assert (verdict.ok, "not everything" in verdict.headline) == (True, True)
    assert replays(verdict) == [
        ("steps 1 to 76", "ok"), ("step 77", "not checked"), ("steps 78 to 200", "ok"),
    ]  # fmt: skip
