"""A cell means the same to `fit`, `predict`, `explain` and the SQL export, or is refused."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

import fcqldb
from fcqldb.logs import predict
from fcqldb.spaces.attributes import Attribute
from tests.support.decision_logs import rows
from tests.support.made_policies import made

GROUPS = "SELECT DISTINCT value FROM state_attributes WHERE attribute = 'g'"


def grouped(texts, size=90):
    """`yes` earns 1 in the first of three groups and -1 in the others. `no` earns 0."""
    group, acted = np.arange(size) % 3, np.arange(size) % 2
    return pd.DataFrame(
        {
            "g": np.array(texts, dtype=object)[group],
            "a": np.where(acted, "yes", "no"),
            "r": acted * np.where(group == 0, 1, -1),
        }
    )


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (["TRUE", "FALSE", "false"], {}),
        (["", "b", "c"], {}),
        (["NA", "3", "7"], {}),
        ([" a", "b", "c"], {}),
        (["1.0", "0.0", ""], {}),
        (["?", "b", "c"], {"missing": "?"}),
        (["-999", "3", "7"], {"missing": "-999"}),
        (["1.10", "1.1", "1.2"], {"categories": "g"}),
        (["08:00", "12:00", "18:00"], {}),
    ],
)
def test_text_cells_are_read_alike_everywhere(db, tmp_path, cli, texts, options):
    log, path = grouped(texts), tmp_path / "log.csv"
    log.to_csv(path, index=False)
    with fcqldb.fit(db, path, "a", "r", **options) as knowledge:
        assert list(predict(knowledge, path)["action"]) == ["yes", "no", "no"] * 30
        sql = knowledge.export("sql", table="t")
    for connect in (sqlite3.connect, duckdb.connect):
        with closing(connect(":memory:")) as connection:
            connection.execute("CREATE TABLE t (g TEXT)")
            connection.execute("INSERT INTO t VALUES (?), (?), (?)", texts)
            assert [row[-1] for row in connection.execute(sql).fetchall()] == ["yes", "no", "no"]
    assert "action is yes" in cli("explain", db, f"g={texts[0].strip()}").stdout
    assert "action is no" in cli("explain", db, f"g={texts[1]}").stdout


@pytest.mark.parametrize("form", ["frame", "parquet", "xlsx"])
def test_padded_and_empty_text_is_read_as_in_a_csv_file(db, tmp_path, form):
    log = grouped(["", "b  ", " c"], 120).assign(visit_id=[f"v{n} " for n in range(120)])
    log["a"] += " "
    first = log[:90] if form == "frame" else tmp_path / f"log.{form}"
    if form != "frame":
        (log[:90].to_parquet if form == "parquet" else log[:90].to_excel)(first, index=False)
    log[30:].to_csv(tmp_path / "later.csv", index=False)
    fcqldb.fit(db, first, "a", "r").close()
    with pytest.warns(UserWarning, match="60 steps were already here"):
        knowledge = fcqldb.fit(db, tmp_path / "later.csv", "a", "r")
    with knowledge:
        assert set(rows(knowledge, GROUPS)) == {(None,), ("b",), ("c",)}
        for data in (first, tmp_path / "later.csv"):
            assert list(predict(knowledge, data)["action"]) == ["yes", "no", "no"] * 30
        assert predict(knowledge, log, keep="visit_id")["visit_id"][0] == "v0 "


def test_an_attribute_whose_spaces_count_gets_them_from_a_frame(db):
    exact = Attribute("g", "category", type="text", spaces=True)
    with made(db, [exact], [0, 1], [("g IN (' a', '')", [0, 1])]) as knowledge:
        new = pd.DataFrame({"g": [" a", "a", "", None]})
        assert list(predict(knowledge, new)["action"]) == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("texts", "options", "values"),
    [
        (["Yes", "N", "TRUE"], {}, {"Yes", "no"}),
        (["y", 0, True], {}, {"y", "n"}),
        (["T", "F", "NA"], {}, {"T", "F", "NA"}),
        (["f", "n", "y"], {}, {"f", "n", "y"}),
        (["yes", "Y", "maybe"], {}, {"yes", "Y", "maybe"}),
        (["yes", "Y", "no"], {"categories": "g"}, {"yes", "Y", "no"}),
    ],
)
@pytest.mark.filterwarnings("ignore::fcqldb.logs.LogWarning")
def test_only_a_column_of_yes_and_no_has_its_spellings_merged(db, texts, options, values):
    with fcqldb.fit(db, grouped(texts), "a", "r", **options) as knowledge:
        assert {value for (value,) in rows(knowledge, GROUPS)} == values


def test_a_number_in_a_frame_can_be_named_as_missing(db):
    log = grouped([-999, 3, 7]).astype({"g": float})
    with fcqldb.fit(db, log, "a", "r", missing="-999") as knowledge:
        assert set(rows(knowledge, GROUPS)) == {(None,), (3,), (7,)}


@pytest.mark.parametrize("form", ["frame", "parquet", "xlsx"])
def test_a_named_index_is_a_column_and_merged_cells_share_their_value(db, tmp_path, form):
    log = grouped(["p", "q", "r"]).sort_values("g", kind="stable").set_index(["g", "a"])
    data = log if form == "frame" else tmp_path / f"log.{form}"
    if form != "frame":
        (log.to_parquet if form == "parquet" else log.to_excel)(data)
    with fcqldb.fit(db, data, "a", "r") as knowledge:
        assert set(rows(knowledge, GROUPS)) == {("p",), ("q",), ("r",)}
        assert list(predict(knowledge, data)["action"]) == ["yes"] * 30 + ["no"] * 60


def test_a_formula_without_a_result_is_refused_unless_it_is_ignored(db, tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["g", "f", "a", "r"], ["p", 1, "no", 0], ["q", "=1+1", "yes", 1]):
        workbook.active.append(row)
    workbook.save(tmp_path / "log.xlsx")
    with pytest.raises(fcqldb.Error, match="row 3, column 'f' holds a formula"):
        fcqldb.fit(db, tmp_path / "log.xlsx", "a", "r")
    fcqldb.fit(db, tmp_path / "log.xlsx", "a", "r", ignore="f").close()


def test_a_row_of_totals_is_refused_but_a_category_of_that_name_is_not(db, tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(grouped(["p", "q", "r"]).to_csv(index=False) + "Total,90,12.3\n")
    for data in (path, pd.read_csv(path)):
        with pytest.raises(fcqldb.Error, match="column 'g': 'Total' marks a row of totals"):
            fcqldb.fit(db, data, "a", "r")
    with fcqldb.fit(db, grouped(["none", "partial", "total"]), "a", "r") as knowledge:
        assert ("total",) in rows(knowledge, GROUPS)
        with pytest.raises(fcqldb.Error, match=r"lacks the column 'g'\. It has: x\."):
            predict(knowledge, pd.DataFrame({"x": [1]}))


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ('g\nb\n""\nc\n""\n', {2: "no", 3: "yes", 4: "no", 5: "yes"}),
        ("g\n\nb\n\n\nc\n\n\n", {2: "yes", 3: "no", 4: "yes", 5: "yes", 6: "no"}),
        ("g,n\nb,1\n,\n\nc,2\n,\n\n", {2: "no", 3: "yes", 5: "no"}),
    ],
)
def test_predict_answers_a_row_of_missing_values(db, tmp_path, text, answers):
    (tmp_path / "new.csv").write_text(text)
    with fcqldb.fit(db, grouped([None, "b", "c"]), "a", "r") as knowledge:
        found = predict(knowledge, tmp_path / "new.csv")
    assert dict(zip(found["row"], found["action"], strict=True)) == answers


def test_a_sheet_of_one_column_has_missing_values_but_ends_at_its_last_value(db, tmp_path):
    pd.DataFrame({"g": ["b", None, "c", None]}).to_excel(tmp_path / "new.xlsx", index=False)
    with fcqldb.fit(db, grouped([None, "b", "c"]), "a", "r") as knowledge:
        assert list(predict(knowledge, tmp_path / "new.xlsx")["action"]) == ["no", "yes", "no"]
