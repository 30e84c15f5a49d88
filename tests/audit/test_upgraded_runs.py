"""A run by several releases verifies, and an old stretch excuses no forgery in a new one."""

import shutil

import pytest

import fcqldb
from fcqldb.knowledge import verify
from fcqldb.learners import learner_class
from fcqldb.store import database
from fcqldb.store.layout import WORKING
from fcqldb.store.sql import migrations
from fcqldb.training import loop
from tests.audit.test_stretches import replays, seal_afresh
from tests.formats import logs, services
from tests.store.test_formats import RELEASED, unpack
from tests.support.audited_runs import door_log, open_agent, tamper

STORED_STEPS = 333


def raise_version(monkeypatch, learner):
    kind = learner_class(learner)
    monkeypatch.setattr(kind, "version", kind.version + 1)


def forged(path, script):
    copy = shutil.copyfile(path, path.with_name("forged.db"))
    tamper(copy, script)
    seal_afresh(copy)
    return verify(copy)


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    with fcqldb.Agent(tmp_path_factory.mktemp("drafts") / "run.db", "Taxi-v4") as agent:
        return agent.learn(steps=700).path


@pytest.mark.parametrize("is_raised", [False, True])
@pytest.mark.parametrize(("learner", "steps"), [("fitted", 550), ("fcql", 450)])
@pytest.mark.parametrize("number", RELEASED)
def test_a_forged_value_after_an_upgrade_is_found(
    db, monkeypatch, number, learner, steps, is_raised
):
    for module in ("training.loop", "audit.stretches"):
        monkeypatch.setattr(f"fcqldb.{module}.arithmetic", lambda: "a later release")
    if is_raised:
        raise_version(monkeypatch, learner)
    with fcqldb.Agent(unpack(db, number, learner)) as agent:
        agent.learn(steps=steps)
    honest = verify(db)
    assert honest.ok, honest
    assert replays(honest)[-1] == (f"steps {STORED_STEPS + 1} to {steps}", "ok")
    # So small a change would pass as rounding under other libraries.
    table, script = (
        "f_value",
        f"""
        UPDATE f_value SET value = value * 1.0001
        WHERE tick = (SELECT max(tick) FROM f_value WHERE value) AND tick > {STORED_STEPS + 1}
    """,
    )
    if learner == "fitted":  # It need not have published anything since.
        table, script = "draft_term", "UPDATE draft_term SET weight = weight * 1.0001"
    assert table in forged(db, script).problems["table"].tolist()


@pytest.mark.parametrize(
    ("table", "change"),
    [
        ("draft_term", "weight = weight + 1"),
        ("draft_member", "value = value + 1"),
        ("draft_cell", "value = value + 1"),
        ("draft_entry", "text = 'ALWAYS up'"),
    ],
)
def test_a_forged_and_resealed_draft_is_found(drafted, table, change):
    newest = f"draft_id = (SELECT max(draft_id) FROM {table})"
    verdict = forged(drafted, f"UPDATE {table} SET {change} WHERE {newest}")
    assert verdict.problems["table"].tolist()[:1] == [table]


def test_the_steps_around_an_upgrade_are_explained_by_what_took_them(db):
    with fcqldb.Agent(unpack(db, 2, "maze")) as agent:
        last = agent.summary()["steps"]
        steps = agent.learn(steps=last + 3).sql("SELECT * FROM steps WHERE tick >= ?", [last])
        for step in steps.itertuples():
            found = agent.explain(episode=step.episode, step=step.step)
            assert found.probabilities[step.action] == pytest.approx(step.probability)


@pytest.mark.parametrize("number", RELEASED)
def test_a_later_log_is_replayed_under_a_new_version(db, monkeypatch, number):
    raise_version(monkeypatch, "fitted")
    fcqldb.fit(unpack(db, number, "log"), logs.visits(1), "dose", "outcome").close()
    verdict = verify(db)
    assert (verdict.ok, replays(verdict)[-1]) == (True, ("steps 601 to 1,200", "ok")), verdict


def test_a_live_run_goes_on_under_a_new_version(db, monkeypatch):
    raise_version(monkeypatch, "fitted")
    with fcqldb.Live(unpack(db, 2, "live")) as live:
        live.reward(dict.fromkeys(services.PENDING, 0.0))
        services.serve(live, range(300, 400))
    verdict = verify(db)
    assert (verdict.ok, replays(verdict)[-1][1]) == (True, "ok"), verdict


def test_a_new_version_inherits_no_working_rows(db, monkeypatch):
    """The old version's replay is made unlike any that the new one would draw."""
    with open_agent(db, "fitted") as agent:
        agent.learn(steps=200)
    tamper(db, "UPDATE replay SET reward = 7; INSERT INTO fitted_term VALUES (1, 0)")
    seal_afresh(db)
    assert not verify(db).ok
    raise_version(monkeypatch, "fitted")
    with open_agent(db, "fitted") as agent:
        agent.learn(steps=400)
    verdict = verify(db)
    assert (verdict.ok, replays(verdict)[-1]) == (True, ("steps 201 to 400", "ok")), verdict
    assert "replay" in forged(db, "UPDATE replay SET reward = 7").problems["table"].tolist()


def test_a_working_table_that_release_0_2_left_behind_is_no_difference(db):
    with fcqldb.Agent(unpack(db, 1, "fitted")) as agent:
        agent.learn(steps=400)
    assert forged(db, "INSERT OR IGNORE INTO fitted_term VALUES (1, 0)").ok


def test_working_rows_stay_where_the_log_could_not_give_them_again(db, monkeypatch):
    with open_agent(db, "fitted", keep_steps=50) as agent:
        before = agent.learn(steps=700).sql("SELECT * FROM replay")
        assert agent.sql("SELECT min(tick) FROM steps").iloc[0, 0] > 1
    raise_version(monkeypatch, "fitted")
    with fcqldb.Agent(db, agent._world.env) as agent:
        assert len(before)
        assert agent.sql("SELECT * FROM replay").equals(before)


def test_a_migration_may_add_a_column_to_a_working_table(db, monkeypatch):
    seal = verify(unpack(db, 2, "fitted"), replay=False).seal
    later = {max(migrations()) + 1: f"ALTER TABLE {WORKING[0]} ADD COLUMN more REAL;"}
    for module in ("store.database", "audit.soundness"):
        monkeypatch.setattr(f"fcqldb.{module}.migrations", lambda: migrations() | later)
    database.Database(db, write=True).close()
    verdict = verify(db, seal, replay=False)
    assert verdict.ok, verdict
    assert "were sealed when" not in str(verdict)


@pytest.mark.parametrize("libraries", [("other", None), (None, "other")])
def test_steering_and_fits_where_the_libraries_change_are_replayed(db, monkeypatch, libraries):
    for seed, name in enumerate(libraries):
        with monkeypatch.context() as patch:
            if name:
                patch.setattr(loop, "arithmetic", lambda: "other")
            if seed:
                with fcqldb.Live(db) as live:
                    live.set(discount=0.5)
            fcqldb.fit(
                db, door_log(seed, [10, 11, 12][: 2 + seed]), "door", "pay", key="new"
            ).close()
    assert replays(verify(db)) == [("steps 1 to 400", "ok"), ("steps 401 to 800", "ok")]


def test_a_row_slipped_in_between_two_stretches_is_found(db):
    tamper(
        unpack(db, 1, "fcql"), f"INSERT INTO f_value VALUES (1, 0, {STORED_STEPS}.5, 9, NULL, NULL)"
    )
    with fcqldb.Agent(db) as agent:
        agent.learn(steps=400)
    assert verify(db).problems["tick"].tolist()[:1] == [STORED_STEPS + 0.5]
