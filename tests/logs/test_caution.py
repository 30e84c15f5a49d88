"""No action is recommended where the log gives it no support."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.logs import predict
from tests.support.decision_logs import dosing_log, rows


def untried_when_heavy():
    log = dosing_log(600)
    heavy = log["weight"] > 85
    log.loc[heavy, ["dose", "outcome"]] = "low", 0.0
    return log


NEW = pd.DataFrame({"weight": [70, 90, 70], "region": ["EU", "EU", "Mars"], "smoker": False})


@pytest.mark.parametrize("actions", [[0, 2, 3], ["b", "c", "a"], [0.5, 1.0, 2.5]])
def test_only_logged_actions_are_recommended_though_all_lose(db, actions):
    log = pd.DataFrame({"s": ["x", "y"] * 30, "a": actions * 20, "r": [-3, -1, -2] * 20})
    with fcqldb.fit(db, log, "a", "r") as knowledge:
        assert set(knowledge.predict(log)[0]) == {actions[1]}
        assert list(knowledge.action_values({"s": "x"}).index) == sorted(actions)


def test_predict_falls_back_where_the_best_action_was_never_tried(db):
    with fcqldb.fit(db, untried_when_heavy(), "dose", "outcome") as knowledge:
        answers = predict(knowledge, NEW)
        assert list(answers["action"]) == list(knowledge.predict(NEW)[0]) == ["high", "low", "high"]
        assert list(answers["fallback"]) == [False, True, True]
        assert answers["note"][1].startswith("no support for high where weight > 8")
        assert answers["note"][2] == "nothing like region = Mars in the log"


def test_a_prohibition_outlives_a_caution_that_said_the_same(db, cli):
    with fcqldb.fit(db, untried_when_heavy(), "dose", "outcome") as knowledge:
        caution, rule = rows(knowledge, "SELECT feature_id, rule FROM cautions")[0]
    forbid = ("steer", db, "forbid", rule, "--action", "high")
    own = int(cli(*forbid).stdout.removeprefix("Made prohibition ").split(":")[0])
    assert f"Prohibition {own} already says that" in cli(*forbid).stderr
    choices = f"{caution} is a caution against high; {own} is a prohibition against high"
    assert choices in cli("steer", db, "lift", rule).stderr
    with fcqldb.fit(db, dosing_log(900, seed=1), "dose", "outcome", key="new") as knowledge:
        assert rows(knowledge, "SELECT feature_id FROM prohibitions") == [(own,)]
        assert knowledge.predict(NEW)[0][1] == "low"
        assert cli("steer", db, "lift", rule).exit_code == 0
    assert cli("verify", db).exit_code == 0


def test_caution_can_be_turned_off(db):
    with fcqldb.fit(db, untried_when_heavy(), "dose", "outcome", min_support=0) as knowledge:
        assert knowledge.predict(NEW)[0][1] == "high"


def test_one_lucky_row_is_no_support(db):
    log = dosing_log()
    log.loc[0, ["dose", "outcome"]] = "double", 9.0
    with fcqldb.fit(db, log, "dose", "outcome", held_out=0) as knowledge:
        assert "double" not in knowledge.predict(log)[0]
        assert rows(knowledge, "SELECT rule, rows, action_rows FROM cautions") == [("TRUE", 300, 1)]


@pytest.mark.parametrize("seed", range(5))
def test_every_state_keeps_an_action_and_a_fixed_logger_is_followed(db, seed):
    random = np.random.default_rng(seed)
    cells = pd.DataFrame(product([1, 2, 3, np.nan], ["p", "q", None]), columns=["x", "y"])
    cells["a"] = random.integers(4, size=len(cells))
    log = cells.sample(900, replace=True, random_state=seed).assign(r=random.normal(size=900))
    strange = pd.DataFrame(product([-9, 1.5, 9, None], ["p", "new", None]), columns=["x", "y"])
    with fcqldb.fit(db, log, "a", "r") as knowledge:
        assert list(knowledge.predict(cells)[0]) == list(cells["a"])
        assert set(knowledge.predict(strange)[0]) <= set(cells["a"])


def test_many_small_categories_that_each_saw_one_action(db):
    shops = pd.DataFrame({"shop": [f"s{n}" for n in range(150)], "a": np.arange(150) % 2})
    log = pd.concat([shops] * 6).assign(r=lambda frame: frame["a"])
    with fcqldb.fit(db, log, "a", "r", held_out=0) as knowledge:
        assert list(knowledge.predict(shops)[0]) == list(shops["a"])
        assert rows(knowledge, "SELECT rows, action_rows FROM cautions") == [(450, 0)] * 2


def test_the_commands_report_the_fit_and_the_fallbacks(db, tmp_path, cli):
    untried_when_heavy().to_csv(tmp_path / "log.csv")
    NEW.assign(case=["a", "b", "c"]).to_csv(tmp_path / "new.csv", sep=";", index=False)
    fitted = cli("fit", db, tmp_path / "log.csv", "--action", "dose", "--reward", "outcome")
    for text in ("600 rows, 120 of them held out", "ignored: no name", "smoker", "Verdict: better"):
        assert text in fitted.stdout
    result = cli("predict", db, tmp_path / "new.csv", "--keep", "case", "--format", "json")
    answers = [(a["row"], a["case"], a["action"], a["fallback"]) for a in json.loads(result.stdout)]
    assert answers == [(2, "a", "high", False), (3, "b", "low", True), (4, "c", "high", True)]
    assert "2 of 3 rows fall back" in result.stderr

    (tmp_path / "new.csv").write_text("weight,region,smoker\nheavy,EU,true\n")
    result = cli("predict", db, tmp_path / "new.csv")
    assert result.exit_code == 1
    assert "row 2, column 'weight': 'heavy' is not a number" in result.stderr
