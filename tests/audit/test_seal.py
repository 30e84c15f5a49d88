"""The seal shows any edit, and a seal that was printed earlier proves the history up to then."""

import shutil
import sqlite3
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from struct import pack

import numpy as np
import pytest

import fcqldb
from fcqldb.knowledge import verify
from fcqldb.store import database as database_module
from fcqldb.store.database import Database
from fcqldb.store.digests import rows_digest
from fcqldb.store.layout import read_layout
from fcqldb.store.sql import migrations
from fcqldb.training import loop
from tests.support.audited_runs import ALL_LEARNERS, Doors, door_log, open_agent, tamper


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seal")
    with open_agent(folder / "run.db", "fcql", Doors(hostile=True)) as agent:
        agent.learn(steps=150).forbid(10, "TRUE")
        agent.learn(steps=203)
    with open_agent(folder / "kept.db", "fcql", keep_steps=50) as agent:
        agent.learn(steps=700)
    log = door_log(0, [10, 11]).query("lamp < 2 or door == 10")
    with fcqldb.fit(folder / "fit.db", log, "door", "pay", missing="none") as knowledge:
        knowledge.simplify(folder / "list.db").close()
    return folder


def edits(path, edited):
    """For every table, the removal of a row, and a change to each column of that row.

    Of a table that is among those already `edited`, only the last column is changed.
    """
    with closing(Database(path)) as database:
        for table in read_layout(database).values():
            keys = ", ".join(table.keys)
            (count,) = database.driver.execute(f"SELECT count(*) FROM {table.name}").fetchone()
            row = f"({keys}) = (SELECT {keys} FROM {table.name} LIMIT 1 OFFSET {count // 2})"
            if not count:
                continue
            yield f"DELETE FROM {table.name} WHERE {row}"
            columns = table.columns[-1:] if table.name in edited else table.columns
            edited.add(table.name)
            for column in columns:
                other = f"""CASE typeof({column})
                    WHEN 'text' THEN {column} || ' ' WHEN 'null' THEN 1
                    WHEN 'real' THEN {column} * (1 - 2e-16) + 1e-300
                    ELSE iif({column} = 1, 0, {column} + 1)
                END"""
                yield f"UPDATE {table.name} SET {column} = {other} WHERE {row}"


def test_any_edited_cell_or_removed_row_fails(files, db):
    edited = set()
    for name in "run.db", "kept.db", "fit.db", "list.db":
        assert verify(files / name, replay=False).ok
        made, passed = 0, []
        for edit in edits(files / name, edited):
            shutil.copy(files / name, db)
            with suppress(sqlite3.IntegrityError):  # The schema itself refuses some.
                tamper(db, edit)
                made += 1
                passed += [edit] * verify(db, replay=False).ok
        assert passed == []
        assert made > 20


def test_every_table_has_a_key_and_a_time(files):
    """If this fails for a new table, give it a `tick` column or a line in `layout.TIMES`."""
    with closing(Database(files / "run.db")) as database:
        assert [table.name for table in read_layout(database).values() if not table.time] == []
        keyed = {
            column.owner for column in database.rows("seal/list_columns") if column.place_in_key
        }
        assert keyed == set(read_layout(database))


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE run SET first_kept_tick = 9; DELETE FROM step WHERE tick < 9",
        "UPDATE run SET learner = 'simplified'",
        "UPDATE stretch SET version = 0",
        "DROP TABLE seal_part",
        "DELETE FROM seal_part; DELETE FROM seal_revision; DELETE FROM seal",
        "DELETE FROM seal WHERE link_id = (SELECT max(link_id) FROM seal)",
        "DROP VIEW prohibitions; CREATE VIEW prohibitions AS SELECT 1 WHERE FALSE",
        "CREATE TRIGGER quiet BEFORE INSERT ON f_value BEGIN SELECT raise(IGNORE); END",
        "INSERT INTO parameter VALUES ('epsilon', 203.7, 1)",
        "UPDATE state_value SET value = x'00' WHERE state_id = 2",
        "UPDATE seal_revision SET old = 'not JSON'",
    ],
)
def test_nothing_in_the_file_switches_a_check_off(files, db, script):
    tamper(shutil.copy(files / "run.db", db), script)
    verdict = verify(db)
    assert (verdict.ok, verdict.seal) == (False, None)


def test_a_sealed_file_cannot_pass_for_format_1(files, db):
    tamper(shutil.copy(files / "run.db", db), "PRAGMA user_version = 1")
    with pytest.raises(fcqldb.Error, match="has a seal, but claims format 1"):
        verify(db)


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE episode SET total_reward = 9 WHERE ending = 0",
        "UPDATE run SET keep_steps = 5000",
        "INSERT INTO parameter VALUES ('other', 300, 1)",
        "UPDATE step SET probability = 0.123 WHERE tick = 100",
    ],
)
def test_a_writer_does_not_seal_over_an_edit(db, script):
    with open_agent(db, "fcql") as agent:
        agent.learn(steps=agent.learn(episodes=35).summary()["steps"] + 1)
    tamper(db, script)
    with open_agent(db, "fcql", keep_steps=9000) as agent:
        assert not agent.learn(steps=400).verify(replay=False).ok


def test_a_writer_stops_where_it_would_have_to_seal_edited_rows_again(db, tmp_path):
    with open_agent(db, "fitted") as agent:
        tamper(agent.learn(steps=100).path, "UPDATE replay SET reward = 5")
        with pytest.raises(fcqldb.Error, match="replay does not match its seal"):
            agent.learn(steps=200)
    with open_agent(tmp_path / "kept.db", "fcql", keep_steps=150) as agent:
        tamper(agent.learn(steps=340).path, "UPDATE step SET probability = 0.123 WHERE tick = 339")
        with pytest.raises(fcqldb.Error, match="step does not match its seal"):
            agent.learn(steps=400)


@pytest.mark.parametrize("learner", ALL_LEARNERS)
def test_every_earlier_seal_holds_as_the_run_goes_on(db, learner, monkeypatch):
    monkeypatch.setattr(loop, "COMMIT_SECONDS", 0.002)
    env, seals = Doors(repeatable=False), []
    for steps in (0, 61, 130):
        with open_agent(db, learner, env) as agent:
            seals.append(agent.learn(steps=steps).verify(replay=False).seal)
            for lock in (0, 1):
                prohibition = agent.forbid("right", f"lock = {lock}")
                seals.append(agent.verify(replay=False).seal)
                agent.lift(prohibition)
    assert len(set(seals)) == 9
    for seal in seals:
        assert set(verify(db, seal, replay=False).checks["result"]) == {"ok"}


def test_a_seal_of_a_log_holds_after_another_log_and_an_environment(db):
    with fcqldb.fit(db, door_log(0, [10, 11]), "door", "pay") as knowledge:
        seal = knowledge.verify().seal
    fcqldb.fit(db, door_log(1, [10, 11]), "door", "pay", missing="none", key="new").close()
    assert set(verify(db, seal).checks["result"]) == {"ok"}
    with fcqldb.Agent(db, Doors()) as agent:
        verdict = agent.learn(steps=850).verify(seal)
    assert verdict.ok, verdict
    assert "has since changed: action.name, attribute.path" in str(verdict)


def test_a_seal_says_what_retention_has_taken_from_it(db):
    with open_agent(db, "fcql", keep_steps=150) as agent:
        seal = agent.learn(steps=300).verify().seal
        verdict = agent.learn(steps=420).verify(seal)
    assert verdict.ok, verdict
    assert "retention has since dropped steps" in str(verdict)


@contextmanager
def forging(path, afresh):
    """A writer without the guards, which adds a link or recomputes the whole chain."""
    with closing(Database(path, write=True, sealing=not afresh)) as database:
        triggers = [row for row in database.rows("store/list_definitions") if row.type == "trigger"]
        with database.transaction():
            for trigger in triggers:
                database.driver.execute(f"DROP TRIGGER {trigger.name}")
            yield database
            for trigger in triggers:
                database.driver.execute(trigger.sql)
            if afresh:
                database.rows("seal/remove_chain")
                database.seal_rows(None)


@pytest.mark.parametrize("afresh", [False, True])
@pytest.mark.parametrize(
    "forgery",
    [
        "UPDATE run SET seed = 7",
        "UPDATE action SET value = -value",
        "UPDATE feature_event SET reason = 'asked for'",
        "DELETE FROM log_column",
        "INSERT INTO missing_text VALUES ('2', 1)",
        "INSERT INTO attribute_text VALUES (0, 'missing', '2')",
        "INSERT INTO parameter VALUES ('other', 5, 1)",
        "INSERT INTO event_rival SELECT max(event_id), 99, 'TRUE', 0 FROM feature_event",
        None,
    ],
)
def test_a_recomputed_chain_does_not_have_the_earlier_seal(files, db, forgery, afresh):
    seal = verify(shutil.copy(files / "fit.db", db), replay=False).seal
    with forging(db, afresh) as database:
        if forgery:
            database.driver.execute(forgery)
        else:
            *key, value, support, error = database.driver.execute(
                "SELECT * FROM f_value"
            ).fetchone()
            database.insert("f_value", [(*key, value + 1, support, error)], "OR REPLACE")
    assert verify(db, replay=False).ok
    assert not verify(db, seal, replay=False).ok


def test_a_new_table_is_sealed_and_cut_without_code(db, monkeypatch):
    later = "CREATE TABLE remark (tick ANY, text TEXT, PRIMARY KEY (tick, text)) STRICT;\n"
    with open_agent(db, "q-learning") as agent:
        agent.learn(steps=10)
    formats = migrations() | {max(migrations()) + 1: later}
    monkeypatch.setattr(database_module, "migrations", lambda: formats)
    monkeypatch.setattr("fcqldb.audit.soundness.migrations", lambda: formats)
    with open_agent(db, "q-learning") as agent:
        for steps in (20, 30):
            with agent.learn(steps=steps).writing() as open_loop:
                open_loop.store.database.insert("remark", [(steps + 0.5, "seen")])
        with agent.as_of(steps=25) as past, fcqldb.open(past.backup(db.with_name("b.db"))) as copy:
            assert copy.sql("SELECT tick FROM remark")["tick"].tolist() == [20.5]
        assert agent.verify().ok
    tamper(db, "UPDATE remark SET text = 'unseen'")
    assert verify(db).problems["table"].tolist() == ["remark"]


def test_a_digest_is_of_the_stored_values_whatever_their_python_types(files):
    with closing(Database(files / "run.db")) as database:
        table = read_layout(database)["f_value"]
    written = [
        (2, True, 5, 9.0, 1, None),
        (1, 0, 5, -0.0, 3, None),
        (2, 1, 5, np.float64(0.1), 4, None),
    ]
    expected = (
        pack("<4q4d", 1, 2, 0, 1, 5, 5, 0, 0.1) + b"[3, 4]" + pack("<2Q", *[0x7FF8 << 48] * 2)
    )
    assert rows_digest(table, written) == (5, 5, 2, sha256(expected).hexdigest())


def test_the_command_prints_the_seal_and_takes_it(files, cli):
    path = files / "run.db"
    seal = verify(path).seal
    quick = cli("verify", path, "--no-replay", "--seal", seal.upper())
    assert (quick.exit_code, seal in quick.stdout, "replay" in quick.stdout) == (0, True, False)
    assert cli("verify", path, "--seal", seal[::-1]).exit_code == 1
    for wrong in ("", "abc"):
        assert "64 hexadecimal digits" in cli("verify", path, "--seal", wrong).stderr
