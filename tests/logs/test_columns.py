"""How columns get their roles and types."""

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.logs import LogWarning, predict
from tests.support.decision_logs import dosing_log, rows


def readings(knowledge):
    found = rows(knowledge, "SELECT name, role, type FROM log_columns")
    return {name: type_ if role == "attribute" else role for name, role, type_ in found}


def values_of(knowledge, attribute):
    query = "SELECT DISTINCT value FROM state_attributes WHERE attribute = ?"
    return {value for (value,) in rows(knowledge, query, attribute)}


@pytest.mark.parametrize("as_file", [False, True])
def test_ids_and_times_are_passed_over_though_they_predict_the_reward(db, tmp_path, as_file):
    size, random = 100, np.random.default_rng(0)
    times = pd.date_range("2024-01-01", periods=size, freq="7h")
    passed_over = {
        "n": np.arange(size),
        "orderId": random.permutation(size) * 7,
        "ticket": [f"T-{number}" for number in range(size)],
        "when": times,
        "day": times.strftime("%d/%m/%Y"),
        "logged": 1_700_000_000 + 60.5 * np.arange(size),
    }
    log = dosing_log(size).assign(**passed_over, shop_id=random.integers(3, size=size))
    log["outcome"] = (log["n"] > 50) * 1.0
    log.to_csv(tmp_path / "log.csv", index=False)
    with fcqldb.fit(db, tmp_path / "log.csv" if as_file else log, "dose", "outcome") as knowledge:
        assert readings(knowledge) == {
            "weight": "number", "region": "text", "smoker": "boolean", "shop_id": "code",
            "dose": "action", "outcome": "reward",
            **dict.fromkeys(["n", "orderId", "ticket"], "ignored: row id"),
            **dict.fromkeys(["when", "day", "logged"], "ignored: timestamp"),
        }  # fmt: skip
        assert knowledge.features().empty


def test_the_user_picks_drops_and_retypes_columns(db, tmp_path):
    log = dosing_log(60).assign(n=range(60), ward=[1, 2, 3] * 20)
    with fcqldb.fit(db, log, "dose", "outcome", attributes=["n", "smoker"]) as knowledge:
        assert rows(knowledge, "SELECT attribute FROM attributes") == [("n",), ("smoker",)]
    options = {"ignore": "weight", "categories": "ward"}
    with fcqldb.fit(tmp_path / "other.db", log, "dose", "outcome", **options) as knowledge:
        assert (readings(knowledge)["weight"], readings(knowledge)["ward"]) == ("ignored", "code")
    with pytest.raises(fcqldb.Error, match="both reward and attribute"):
        fcqldb.fit(db, log, "dose", "outcome", attributes=["outcome"])
    with pytest.raises(fcqldb.Error, match="Did you mean 'weight'"):
        fcqldb.fit(db, log, "dose", "outcome", ignore="wieght")


def test_na_is_a_category_among_text_and_missing_among_numbers(db, tmp_path):
    (tmp_path / "log.csv").write_text(
        "region,age,zip,root,a,r\nNA,NA,01234,?,x,1\nEU,3,98765,b,y,0\n,4.5,01234,b,y,0\n"
    )
    with fcqldb.fit(db, tmp_path / "log.csv", "a", "r", missing="?") as knowledge:
        assert values_of(knowledge, "region") == {"NA", "EU", None}
        assert values_of(knowledge, "age") == {None, 3, 4.5}
        assert values_of(knowledge, "zip") == {"01234", "98765"}
        assert values_of(knowledge, "root") == {None, "b"}


def test_a_rule_can_name_a_missing_value(db):
    log = dosing_log(200).drop(columns="smoker")
    log.loc[::3, "weight"] = np.nan
    log["outcome"] = (log["dose"] == "high") * np.where(log["weight"].isna(), -1.0, 1.0)
    with fcqldb.fit(db, log, "dose", "outcome") as knowledge:
        assert any("MISSING" in rule for rule in knowledge.features()["rule"])
        expected = np.where(log["weight"].isna(), "low", "high")
        assert list(knowledge.predict(log)[0]) == list(expected)


def test_a_stray_text_does_not_turn_numbers_into_categories(db, tmp_path):
    log = dosing_log(60).astype({"weight": object})
    log.loc[40, "weight"] = "80 kg"
    log.to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(fcqldb.Error, match="row 42, column 'weight': '80 kg'"):
        fcqldb.fit(db, tmp_path / "log.csv", "dose", "outcome")


def test_a_column_that_looks_like_another_role_is_pointed_out(db):
    with pytest.warns(LogWarning, match="--terminated done"):
        fcqldb.fit(db, dosing_log(30).assign(done=True), "dose", "outcome").close()


def test_too_many_actions_and_nested_values_are_refused(db):
    with pytest.raises(fcqldb.Error, match="limit of 1,000 actions"):
        fcqldb.fit(db, dosing_log(1001).assign(dose=np.arange(1001) / 7), "dose", "outcome")
    with pytest.raises(fcqldb.Error, match="'tags' holds lists"):
        fcqldb.fit(db, dosing_log(3).assign(tags=[[1], [2], []]), "dose", "outcome")


def test_a_rule_list_reads_new_rows_as_its_log_was_read(db, tmp_path):
    log = dosing_log().assign(region=["01", "1", "x"] * 100)
    log["outcome"] = (log["dose"] == "high") * np.where(
        log["smoker"] | (log["region"] == "01"), -1, 1
    )
    (tmp_path / "new.csv").write_text("weight,region,smoker\n70,1,TRUE\n70,1,FALSE\n70,01,FALSE\n")
    with fcqldb.fit(db, log, "dose", "outcome") as full, full.simplify(tmp_path / "s.db") as short:
        for knowledge in (full, short):
            assert list(predict(knowledge, tmp_path / "new.csv")["action"]) == [
                "low",
                "high",
                "low",
            ]
