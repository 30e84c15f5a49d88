"""A value means the same in a log, in a table to predict for, and in Python."""

from decimal import Decimal
from random import Random

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fcqldb
from fcqldb import logs
from fcqldb.logs.reading.offers import masks_of
from fcqldb.spaces.actions import Action
from fcqldb.spaces.offers import ActionNames
from fcqldb.spaces.values import ReadRule, read_value
from fcqldb.tables.inputs import read_table
from fcqldb.tables.options import Dialect
from fcqldb.tables.values import read_as


def actions_of(*values):
    return [Action(value, str(value)) for value in values]


def log_of(values, actions=("a", "b")):
    """The first action pays for the first value of `x`, and the second for the second."""
    places, taken = np.tile([0, 0, 1, 1], 40), np.tile([0, 1], 80)
    paid = (places == taken) + np.random.default_rng(0).normal(0, 0.01, 160)
    return pd.DataFrame({"x": values[places], "act": np.array(actions)[taken], "paid": paid})


def test_a_float32_category_is_its_decimal_and_other_fractions_stay():
    random, rule = Random(0), ReadRule("code")
    for _ in range(2000):
        decimal = random.randint(-99_999, 99_999) / 10 ** random.randint(1, 5)
        for raw in (decimal, np.float32(decimal), float(np.float32(decimal))):
            assert read_value(raw, rule) == decimal
        other = random.choice([random.random(), 3 * 2.0 ** -random.randint(1, 200)])
        assert read_value(other, rule) == other


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float64"])
def test_float32_categories_and_actions_by_every_route(db, dtype):
    log = log_of(np.array([0.1, 0.7]), [0.3, 9.9]).astype({"x": dtype, "act": dtype})
    with fcqldb.fit(db, log, "act", "paid", categories="x", cost={"9.90": Decimal(0)}) as kb:
        for rows in (log[1:3], *(pd.DataFrame({"x": [0.1, 0.7]}, dtype=t) for t in "fd")):
            assert logs.predict(kb, rows)["action"].tolist() == [0.3, 9.9]
            assert kb.predict(rows)[0].tolist() == [0.3, 9.9]
            assert kb.predict(rows.to_dict("records"))[0].tolist() == [0.3, 9.9]


@pytest.mark.parametrize(
    ("values", "index", "spellings"),
    [
        ((9.5, 10), 0, ["9.50", " 9.5", Decimal("9.500"), np.float32(9.5), "95e-1"]),
        ((9.5, 10), 1, ["10.00", 10.0, Decimal("1E+1"), np.int8(10)]),
        ((0, 1), 1, [True, np.True_, "TRUE", "true", 1.0]),
        ((0.1, float(np.float32(0.2))), 1, [0.2, "0.20", np.float32(0.2)]),
        (("9.50", "12"), 0, ["9.50", 9.5, Decimal("9.5")]),
        (("1.1", "01"), None, ["1.10", "1", "x", None, 2, "1e999"]),
    ],
)
def test_an_action_is_found_by_each_of_its_spellings(values, index, spellings):
    names = ActionNames(actions_of(*values))
    assert [names.find(each) for each in spellings] == [index] * len(spellings)


@pytest.mark.parametrize(
    ("values", "cell", "mask"),
    [
        ((9.5, 10, 12), "9.50|10.00", "110"),
        ((9.5, 10, 12), "[9.50, 12.00]", "101"),
        ((9.5, 10, 12), "9,50|12,00", "101"),
        ((9.5, 10, 12), "9,50", "100"),
        ((9.5, 10, 12), "10,12", "011"),
        ((1, 2, 1.2), "1,2", "110"),
        ((500, 1500), "1,500", "01"),
        ((0, 1), "false", "10"),
    ],
)
def test_offers_in_a_file(tmp_path, values, cell, mask):
    (tmp_path / "log.csv").write_text(f"x;offers\n1;{cell}\n")
    table = read_table(tmp_path / "log.csv", ["offers"], Dialect())
    assert masks_of(table, "offers", actions_of(*values)) == [mask]


def test_a_later_log_may_pad_its_prices(db, tmp_path):
    log = log_of(np.array([1, 2]), [9.5, 12])
    fcqldb.fit(db, log, "act", "paid").close()
    later = log.assign(act=log["act"].map({9.5: "9.50", 12: "12"}), paid=log["paid"] + 0.01)
    later.to_csv(tmp_path / "later.csv", index=False)
    with fcqldb.fit(db, tmp_path / "later.csv", "act", "paid", key="new") as kb:
        assert [each.value for each in kb.run.actions] == [9.5, 12]


def test_a_file_that_stores_a_float32s_digits_takes_later_logs(db, monkeypatch):
    log = log_of(np.float32([0.1, 0.7]), np.float32([0.3, 9.9]))
    with monkeypatch.context() as patch:
        patch.setattr("fcqldb.spaces.values.before_float32", float)  # As format 2 was written.
        fcqldb.fit(db, log, "act", "paid", categories="x").close()
    later = log_of(np.array([0.1, 0.7]), [0.3, 9.9])
    with fcqldb.fit(db, later.assign(paid=later["paid"] + 0.01), "act", "paid", key="new") as kb:
        actions = np.float32([0.3, 9.9]).tolist()
        assert [each.value for each in kb.run.actions] == actions
        assert len(kb.sql("SELECT DISTINCT value FROM state_value")) == 2
        assert kb.predict({"x": [0.1, 0.7]})[0].tolist() == actions


def worksheet(path, decimal, *rows):
    book = openpyxl.Workbook()
    for row in [("x", "y"), *rows]:
        book.active.append(row)
    book.save(path / "log.xlsx")
    return read_table(path / "log.xlsx", ["x"], Dialect(decimal=decimal))


@pytest.mark.parametrize(
    ("decimal", "rows", "numbers"),
    [
        (",", [(1.125, "1,5"), (2.375, "2,5")], [1.125, 2.375]),
        (None, [(1.125, "1,5"), (2.375, "2,5")], [1.125, 2.375]),
        (",", [(1.125, 0), ("2,5", 0), ("3.000", 0), (0.5, 0)], [1.125, 2.5, 3000, 0.5]),
    ],
)
def test_a_worksheets_own_numbers_have_no_dialect(tmp_path, decimal, rows, numbers):
    assert read_as(worksheet(tmp_path, decimal, *rows).cells("x"), "number").tolist() == numbers


@pytest.mark.parametrize(
    ("decimal", "rows", "message"),
    [(None, [("1,500", 2.5)], "--decimal"), (",", [(1.125, 0), ("1.125", 0)], "both as a number")],
)
def test_a_worksheets_numbers_do_not_settle_its_text(tmp_path, decimal, rows, message):
    with pytest.raises(fcqldb.Error, match=message):
        read_as(worksheet(tmp_path, decimal, *rows).cells("x"), "number")


def test_predict_reads_a_named_index_and_matches_series(db):
    log = log_of(np.array(["p", "q"])).assign(y=0)
    with fcqldb.fit(db, log.set_index("x"), "act", "paid") as kb:
        rows = log[1:3]
        assert kb.predict(rows.set_index(["x", "y"]))[0].tolist() == ["a", "b"]
        assert kb.predict({"y": rows["y"], "x": rows["x"][::-1]})[0].tolist() == ["a", "b"]
        for masks in (pd.DataFrame, pd.Series):
            crossed = masks([[1, 0], [0, 1]], index=[2, 1])
            assert kb.predict(rows, action_mask=crossed)[0].tolist() == ["b", "a"]
        with pytest.raises(fcqldb.Error, match="index"):
            kb.predict({"y": log["y"][:2], "x": rows["x"]})


@pytest.mark.parametrize("option", ["action", "propensity", "unit", "key", "adjust", "ignore"])
def test_values_in_place_of_a_columns_name_are_explained(db, option):
    log = log_of(np.array([1, 2]))
    for values in (log["x"], [log["x"]], log[["x"]]):
        with pytest.raises(fcqldb.Error, match=f"{option}= takes a column's name"):
            fcqldb.fit(db, log, **{"action": "act", "reward": "paid", option: values})


@pytest.mark.parametrize("column", ["x", "paid"])
def test_a_huge_number_in_a_log_is_refused(db, column):
    log = log_of(np.array([1.5, 2.5]))
    log.loc[3, column] = -1.5e308
    with pytest.raises(fcqldb.Error, match=rf"row 4.*'{column}'.*1e\+100"):
        fcqldb.fit(db, log, "act", "paid")


def test_a_huge_number_may_be_named_as_missing(db):
    log = log_of(np.array([1.5, 1e308]))
    with fcqldb.fit(db, log, "act", "paid", missing="1e308") as kb:
        assert kb.predict({"x": [1.5, None, 1e308]})[0].tolist() == ["a", "b", "b"]


@pytest.mark.parametrize("piece", ["x", "7", "some words ", '{"a": 1},\n'])
def test_a_long_cell_in_an_ignored_column(db, tmp_path, piece):
    log = log_of(np.array([1, 2])).assign(text="")
    log.loc[[0, 159], "text"] = piece * (200_000 // len(piece))
    log.to_csv(tmp_path / "log.csv", index=False)
    with fcqldb.fit(db, tmp_path / "log.csv", "act", "paid", ignore="text") as kb:
        assert logs.predict(kb, tmp_path / "log.csv")["action"].tolist() == list("aabb") * 40


def test_a_later_file_may_write_its_header_in_capitals(db, tmp_path):
    log = log_of(np.array(["basic", "plus"])).assign(on="a|b", p=0.5)
    later = log.assign(paid=log["paid"] + 0.01, x=["BASIC", *log["x"][1:]])
    later.rename(columns=str.upper).to_csv(tmp_path / "later.csv", index=False)
    with fcqldb.fit(db, log, "act", "paid", allowed="on", propensity="p") as kb:
        assert logs.predict(kb, tmp_path / "later.csv")["action"][1:3].tolist() == ["a", "b"]
        estimate = kb.assess(tmp_path / "later.csv", key="new").iloc[0]
    assert estimate["propensities"] == "given"
    assert "both 'BASIC' and 'basic'" in " ".join(map(str, estimate))


def test_a_spreadsheets_day_numbers_make_no_rules(db):
    log = log_of(np.array([1, 2])).assign(day=45_300 + np.arange(160) % 7)
    with fcqldb.fit(db, log, "act", "paid") as kb:
        assert [each.name for each in kb.run.observed] == ["x"]
