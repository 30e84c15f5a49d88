"""`verify` passes an honest file, and names the first row that was changed in another."""

import functools
import random
import shutil

import pytest

import fcqldb
from fcqldb.knowledge import verify
from tests.support.audited_runs import ALL_LEARNERS, Doors, open_agent, scalar, tamper


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    """The path of a learner's finished run, which is trained when first asked for."""
    folder = tmp_path_factory.mktemp("verify")

    @functools.cache
    def path_of(learner):
        with open_agent(folder / f"{learner}.db", learner) as agent:
            return agent.learn(steps=300).path

    return path_of


def first_problem(source, copy, script):
    shutil.copy(source, copy)
    tamper(copy, script)
    verdict = verify(copy)
    assert not verdict.ok
    return verdict.problems.iloc[0]


@pytest.mark.parametrize("learner", ALL_LEARNERS)
def test_a_run_that_was_stopped_steered_and_abandoned_verifies(db, learner):
    env = Doors(repeatable=False)
    for stretch, steps in enumerate((0, 61, 130, 131, 250)):
        with open_agent(db, learner, env) as agent:
            agent.learn(steps=steps)
            prohibition = agent.forbid("right", f"lock = {stretch}")
            if stretch % 2:
                agent.lift(prohibition)
            if learner in ("fcql", "fitted"):
                (agent.add, agent.pin, agent.ban)[stretch % 3](f"noise = {stretch}")
    with fcqldb.open(db) as knowledge:
        verdict = knowledge.verify()
        assert set(verdict.checks["result"]) == {"ok"}, verdict
        assert scalar(knowledge, "SELECT count(*) FROM episodes WHERE ending = 'abandoned'") > 0


@pytest.mark.parametrize("learner", ALL_LEARNERS)
def test_any_edited_value_or_deleted_step_is_named(honest, db, learner):
    source, draws = honest(learner), random.Random(learner)
    with fcqldb.open(source) as knowledge:
        history = {
            (table, key, column): knowledge.sql(f"SELECT * FROM {table} WHERE {column} IS NOT NULL")
            for table, key, column in (
                ("f_value", "feature_id", "value"),
                ("q_value", "state_id", "contribution"),
            )
        }
    assert any(map(len, history.values()))
    for (table, key, column), rows in history.items():
        if len(rows):
            row = rows.astype(object).iloc[draws.randrange(len(rows))]
            where = f"{key} = {row[key]}, action_id = {row['action_id']}, tick = {row['tick']}"
            edit = (
                f"UPDATE {table} SET {column} = {column} + 1e-6 WHERE {where.replace(',', ' AND')}"
            )
            found = first_problem(source, db, edit)
            assert (found["table"], found["row"]) == (table, where)
    tick = draws.randrange(1, 301)
    found = first_problem(source, db, f"DELETE FROM step WHERE tick = {tick}")
    assert (found["row"], found["problem"]) == (f"tick = {tick}", "the step is missing")


INVENTED = """
INSERT INTO feature VALUES (999, 'value', 'noise = 1', 1, 1, NULL);
INSERT INTO feature_condition VALUES (999, 0, 0, 2, '=', 1);
"""
BORN = (
    "INSERT INTO feature_event (tick, episode, step, feature_id, kind) VALUES ({}, 9, 1, 999, {});"
)


@pytest.mark.parametrize(
    ("script", "table", "said"),
    [
        (INVENTED, "feature", "was not sealed"),
        (INVENTED + BORN.format(50, "'adopted'"), "feature", "the replay does not make it"),
        (INVENTED + BORN.format(300.5, "'given'"), "feature", "the replay does not make it"),
        (
            "UPDATE feature_event SET gain_ratio = 0.01 WHERE event_id = 2",
            "feature_event",
            "counts",
        ),
        ("UPDATE event_rival SET gain_ratio = 7", "event_rival", "gain_ratio is 7.0"),
        ("UPDATE event_class_count SET total = total + 5", "feature_event", "class counts give"),
        ("UPDATE feature SET rule = 'TRUE' WHERE feature_id = 2", "feature", "rule is 'TRUE'"),
        ("UPDATE feature_condition SET value = 9", "feature", "its conditions say"),
        ("DELETE FROM f_value WHERE feature_id = 2", "f_value", "the file lacks it"),
        ("UPDATE parameter SET value = 1", "parameter", "the replay gives 0.4"),
        ("UPDATE step SET probability = 0.123 WHERE tick = 40", "step", "probability is 0.123"),
        ("UPDATE step SET action_id = (action_id + 1) % 3 WHERE tick = 40", "step", "policy draws"),
        ("UPDATE step SET state_id = state_id + 1 WHERE tick = 2", "step", "does not start where"),
        ("UPDATE state_value SET value = 5 WHERE state_id = 3", "state", "digest"),
        ("DELETE FROM state_value WHERE state_id = 3 AND attribute_id = 0", "state", "digest"),
        ("DELETE FROM state_value WHERE state_id = 3", "state", "lacks its values"),
        ("UPDATE episode SET total_reward = 99 WHERE episode = 7", "episode", "add up to"),
        ("DELETE FROM step WHERE tick = 300", "step", "missing"),
        (
            "DELETE FROM step WHERE episode > 9; DELETE FROM episode WHERE episode > 9",
            "step",
            "300",
        ),
        ("DROP VIEW horizon; CREATE VIEW horizon AS SELECT 5 AS tick", "sqlite_schema", "changed"),
    ],
)
def test_each_kind_of_doctoring_is_caught(honest, db, script, table, said):
    found = first_problem(honest("fcql"), db, script)
    assert found["table"] == table
    assert said in found["problem"]


def test_a_reward_edited_with_its_total_is_caught_by_what_it_taught(honest, db):
    script = """
        CREATE TEMP TABLE edited AS SELECT tick, episode FROM step WHERE reward = 1 LIMIT 1;
        UPDATE step SET reward = -1 WHERE tick = (SELECT tick FROM edited);
        UPDATE episode SET total_reward = total_reward - 2
        WHERE episode = (SELECT episode FROM edited);
    """
    with fcqldb.open(honest("q-learning")) as knowledge:
        tick = scalar(knowledge, "SELECT min(tick) FROM steps WHERE reward = 1")
    found = first_problem(knowledge.path, db, script)
    assert (found["table"], found["tick"]) == ("q_value", tick)


def test_below_the_retention_watermark_it_says_what_it_cannot_check(db, tmp_path, monkeypatch):
    monkeypatch.setattr("fcqldb.audit.stretches._SAMPLED", 10)
    with open_agent(db, "fcql", keep_steps=20) as agent:
        verdict = agent.learn(steps=3000).verify()
        with pytest.raises(fcqldb.Error, match="retention limit dropped it"):
            agent.explain(episode=1, step=1)
    assert verdict.ok
    assert "not everything could be checked" in verdict.headline
    assert verdict.checks.set_index("check")["result"]["replay"] == "not checked"
    found = first_problem(db, tmp_path / "copy.db", "UPDATE f_value SET value = value / 2")
    assert "the policy gives" in found["problem"]


def test_a_rule_list_is_inspected_and_verified(honest, db, tmp_path, cli):
    with fcqldb.open(honest("fcql")) as original, original.simplify(db) as short:
        found = short.explain([1, 0, 0])
        assert found.action == short.predict([1, 0, 0])[0] == 11
        assert found.rows["decides"].sum() == 1
        assert f"Feature {found.rows['feature_id'][0]}" in str(short.audit(found.rows["rule"][0]))
        assert short.difference(original).agreement > 0.3
        assert short.as_of(0).features().equals(short.features())
        assert short.verify().ok
    assert "cannot learn or be steered" in cli("steer", db, "add", "lamp = 1").stderr
    found = first_problem(db, tmp_path / "copy.db", "UPDATE f_value SET value = value + 0.01")
    assert (found["table"], found["problem"]) == ("f_value", "a row is not as it was sealed")


def test_a_run_verifies_while_it_trains(db):
    verdicts = []
    with open_agent(db, "fcql") as agent:
        agent.learn(episodes=3, callback=lambda _: verdicts.append(agent.verify().ok))
    assert verdicts == [True] * 3


def test_the_command_exits_with_the_verdict_and_changes_nothing(honest, db, cli):
    shutil.copy(honest("fcql"), db)
    before, passed = db.read_bytes(), cli("verify", db)
    assert (passed.exit_code, db.read_bytes()) == (0, before)
    assert passed.stdout.startswith("Verified")
    tamper(db, "DELETE FROM step WHERE tick = 2")
    failed = cli("verify", db)
    assert failed.exit_code == 1
    assert "step (tick = 2), at episode 1, step 2: the step is missing" in failed.stdout
