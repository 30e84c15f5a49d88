"""Later tables are read as the first log was, and a grown log of sequences counts once."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.knowledge import verify
from fcqldb.logs import LogWarning, predict
from tests.support.decision_logs import dosing_log, rows

pytestmark = pytest.mark.filterwarnings("ignore::fcqldb.logs.LogWarning")

LINKS = {"episode": "user", "order": "t", "terminated": "done"}
STEPS = """
    SELECT now.value, action, reward, after.value, terminated FROM steps
    JOIN state_attributes AS now USING (state_id)
    JOIN state_attributes AS after ON after.state_id = next_state_id ORDER BY reward
"""


def walks():
    """Six users take four steps each, and every step has a reward of its own."""
    log = pd.DataFrame([(f"u{u}", t) for u in range(6) for t in range(4)], columns=["user", "t"])
    return log.assign(
        s="s" + log["t"].astype(str), next_s="s" + (log["t"] + 1).astype(str),
        a=np.random.default_rng(0).integers(2, size=24), r=np.arange(24.0), done=log["t"] == 3,
    )  # fmt: skip


def fit(db, log, **options):
    with fcqldb.fit(db, log, "a", "r", **options) as knowledge:
        return rows(knowledge, STEPS)


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("following", [{"next_prefix": "next_"}, {"ignore": "next_s"}])
def test_a_grown_log_of_sequences_has_each_step_once(db, tmp_path, interleaved, following):
    log = walks().sort_values("t", kind="stable") if interleaved else walks()
    log[:15].to_csv(tmp_path / "log.csv", index=False)
    for part in (log[:10], tmp_path / "log.csv", log):
        steps = fit(db, part, **LINKS, **following)
    assert steps == fit(tmp_path / "whole.db", log, **LINKS, **following)
    assert [step[2] for step in steps] == list(range(24))
    assert verify(db).ok


def test_an_episode_that_goes_on_after_its_termination_is_refused(db):
    options = {"episode": "user", "ends": "terminated", "attributes": "s"}
    fit(db, walks()[:10], **options)
    with pytest.raises(fcqldb.Error, match="taken as terminated goes on"):
        fit(db, walks(), **options)


@pytest.mark.parametrize("repeated", [{}, {"episode": "user"}])
def test_a_second_log_is_linked_as_the_first_was(db, tmp_path, repeated):
    log, options = walks(), {**LINKS, "next_prefix": "next_"}
    fit(db, log[:12], **options)
    with pytest.raises(fcqldb.Error, match="last log was read with --episode user"):
        fit(db, log[12:].drop(columns="user"))
    with pytest.warns(LogWarning, match="read as the last log was: .*--order t"):
        steps = fit(db, log[12:][::-1], **repeated)
    assert steps == fit(tmp_path / "whole.db", log, **options)


def test_unlinked_rows_are_not_added_to_sequences_from_elsewhere(db, tmp_path):
    fit(tmp_path / "first.db", walks()[:12], **LINKS, next_prefix="next_")
    fcqldb.fit(db, tmp_path / "first.db").close()
    with pytest.raises(fcqldb.Error, match="nothing links the rows"):
        fit(db, walks()[12:])


def test_missing_texts_are_remembered(db):
    log = dosing_log(200)
    log["smoker"] = np.where(log["smoker"], "?", "no")
    fcqldb.fit(db, log[:100], "dose", "outcome", missing="?").close()
    with fcqldb.fit(db, log[100:], "dose", "outcome") as knowledge:
        assert rows(knowledge, "SELECT 1 FROM state_attributes WHERE value = '?'") == []
        answers = predict(knowledge, log)
        with knowledge.simplify(db.with_name("short.db")) as short:
            assert list(short.predict(log)[0]) == list(answers["action"])
        assert list(knowledge.predict(log)[0]) == list(answers["action"])
    assert list(answers["action"]) == list(np.where(log["smoker"] == "?", "low", "high"))
    assert not answers["note"].astype(str).str.contains("smoker").any()
    assert verify(db).ok


@pytest.mark.parametrize("column", ["dose", "region"])
def test_a_second_log_in_another_letter_case_is_refused(db, column):
    fcqldb.fit(db, dosing_log(40), "dose", "outcome").close()
    second = dosing_log(40, seed=1)
    second[column] = second[column].str.upper()
    with pytest.raises(fcqldb.Error, match=r"'(HIGH|ZÜRICH)' where .* '(high|Zürich)'"):
        fcqldb.fit(db, second, "dose", "outcome")


def test_a_rule_list_reports_the_action_that_it_may_not_take(db, tmp_path):
    log = dosing_log(400).drop(columns="region")
    log.loc[log["weight"] > 82, ["dose", "outcome"]] = "low", 0.0
    new = pd.DataFrame({"weight": [70, 90], "smoker": False})
    with fcqldb.fit(db, log, "dose", "outcome") as full, full.simplify(tmp_path / "s.db") as short:
        answers = predict(short, new)
    assert list(answers["fallback"]) == [False, True]
    assert answers["note"][1].startswith("high is forbidden where weight > 8")


def test_a_fit_records_its_versions(db):
    with fcqldb.fit(db, dosing_log(20), "dose", "outcome") as knowledge:
        ((detail,),) = rows(knowledge, "SELECT detail FROM run_event WHERE kind = 'started'")
    assert f"numpy {np.__version__}" in detail


def fit_values(db, values, name="x", start=0, as_file=True):
    """`b` is better where the value is above 50."""
    log = pd.DataFrame({name: np.repeat(values, 240 // len(values))})
    high = pd.to_numeric(log[name], errors="coerce") > 50
    log = log.assign(a=np.resize(["a", "b"], len(log)), visit_id=log.index + start)
    log["r"] = (log["a"] == "b") * np.where(high, 1, -1)
    log.to_csv(db.with_name("log.csv"), index=False)
    with fcqldb.fit(db, db.with_name("log.csv") if as_file else log, "a", "r") as knowledge:
        return {value for (value,) in rows(knowledge, "SELECT value FROM state_attributes")}


@pytest.mark.parametrize("as_file", [True, False])
@pytest.mark.parametrize(
    ("name", "later"), [("x", ["1.9", "1.10", "1.11"]), ("appVersion", ["1.10", "1.11"])]
)
def test_a_later_version_is_not_merged_with_an_earlier_number(db, name, later, as_file):
    fit_values(db, ["1.1", "1.2", "1.9"], name)
    with pytest.raises(fcqldb.Error, match=rf"'1\.10' looks like a version.*--category {name}"):
        fit_values(db, later, name, 240, as_file)
    with fcqldb.open(db) as knowledge, pytest.raises(fcqldb.Error, match="looks like a version"):
        predict(knowledge, pd.DataFrame({name: later}))


@pytest.mark.parametrize(
    ("first", "later", "values"),
    [
        (["1.9", "1.10"], ["1.1"], {"1.1", "1.9", "1.10"}),
        (["1.1", "1.9"], ["1.10", "1.90"], {1.1, 1.9}),
        (["1.10", "2"], ["1.1", "2.50"], {1.1, 2, 2.5}),
        (["yes", "no"], ["TRUE", "N", "maybe"], {"yes", "no", "maybe"}),
        ([np.nan], ["north"], {None, "north"}),
    ],
)
def test_the_values_of_two_logs(db, first, later, values):
    fit_values(db, first, as_file=first != [np.nan])
    assert fit_values(db, later, start=240) == values


@pytest.mark.parametrize("as_file", [True, False])
def test_a_column_that_began_empty_gets_thresholds(db, as_file):
    fit_values(db, [np.nan], as_file=as_file)
    seal = verify(db).seal
    fit_values(db, np.arange(0.5, 100, 2.5), start=240, as_file=as_file)
    with fcqldb.open(db) as knowledge:
        assert [knowledge.predict({"x": x})[0] for x in (7.7, "77.7", "NA")] == ["a", "b", "a"]
        assert knowledge.verify(seal=seal).ok
        with knowledge.as_of(steps=240) as past:
            assert verify(past.backup(db.with_name("past.db"))).ok


def test_a_conversion_rate_is_no_version(db):
    assert fit_values(db, ["0.10", "0.25"], "conversion") == {0.1, 0.25}


def test_numbers_after_a_column_of_na_are_refused(db):
    fit_values(db, ["NA"])
    with pytest.raises(fcqldb.Error, match=r"had only 'NA'.*--missing NA"):
        fit_values(db, np.arange(0.5, 100, 2.5), start=240)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"s": "other"}, "another value of 's': 'other' in place of 's0'"),
        ({"s": None}, "another value of 's': missing in place of 's0'"),
        ({"r": 2.5}, "another reward: 2.5 in place of 0.0"),
        ({"a": 7}, "another action: '7' in place of '1'"),
    ],
)
def test_a_changed_row_is_refused_with_its_column_and_both_values(db, change, message):
    log = walks()[["s", "a", "r"]].assign(visit=range(24))
    fit(db, log, key="visit")
    log.loc[0, list(change)] = list(change.values())
    with pytest.raises(fcqldb.Error, match=message):
        fit(db, log)


class Door(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)
    attribute_names = ("open",)

    def __init__(self, labels):
        self.value_names = [labels]

    def reset(self, *, seed=None, options=None):
        return 1, {}

    def step(self, action):
        return 1, float(action), True, False, {}


def test_an_environment_must_number_yes_and_no_as_the_log_does(db):
    log = pd.DataFrame({"open": ["Yes", "No"] * 40, "a": [0, 0, 1, 1] * 20})
    fit(db, log.assign(r=log["a"] * np.where(log["open"] == "Yes", 1, -1)))
    with pytest.raises(fcqldb.Error, match="open = 0 is 'yes'"):
        fcqldb.Agent(db, Door(["yes", "no"])).learn(episodes=82)
    with fcqldb.Agent(db, Door(["no", "yes"])) as agent:
        agent.learn(episodes=82)
    with fcqldb.open(db) as knowledge:
        assert [knowledge.predict(code)[0] for code in (0, 1)] == [0, 1]
