"""No row is dropped and no two values are merged without a word, whatever the order of the rows."""

import csv
import sqlite3
import zipfile
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import fcqldb
from fcqldb.logs import LogWarning
from tests.support.decision_logs import rows

LONG = [2**60 + 1, 2**60 + 2, None]


def log_of(values, size=60):
    column = pd.Series((list(values) * size)[: max(size, len(values))], dtype=object)
    return pd.DataFrame({"v": column, "k": "same", "a": column.index % 2, "r": 1.5})


def stored(db, data, **options):
    with fcqldb.fit(db, data, "a", "r", **options) as knowledge:
        found = rows(knowledge, "SELECT quote(value) FROM state_attributes WHERE attribute = 'v'")
    return {text for (text,) in found}


def reading(db, data):
    with fcqldb.fit(db, data, "a", "r") as knowledge:
        ((role, type_),) = rows(knowledge, "SELECT role, type FROM log_columns WHERE position = 0")
    return type_ or role


@pytest.mark.parametrize("form", ["object", "Int64", "Decimal", "parquet", "sql", "csv", "xlsx"])
def test_long_integers_beside_nulls_keep_their_digits(db, tmp_path, form):
    log, data, options = log_of(LONG), tmp_path / f"log.{form}", {}
    if form == "parquet":
        pq.write_table(pa.table(log.to_dict("list")), data)
    elif form == "sql":
        with closing(sqlite3.connect(data)) as connection:
            log.to_sql("t", connection, index=False)
        data, options = f"sqlite:///{data}", {"query": "SELECT * FROM t"}
    elif form in ("csv", "xlsx"):
        log = log_of([each and str(each) for each in LONG])
        (log.to_csv if form == "csv" else log.to_excel)(data, index=False)
    else:
        data = (
            log_of([n and Decimal(n) for n in LONG])
            if form == "Decimal"
            else log.astype({"v": form})
        )
    assert {text.strip("'") for text in stored(db, data, **options)} == {
        *map(str, LONG[:2]),
        "NULL",
    }


def test_long_codes_that_a_spreadsheet_has_rounded_are_not_taken_silently(db, tmp_path):
    log_of(LONG).to_excel(tmp_path / "log.xlsx", index=False)
    with pytest.raises(fcqldb.Error, match=r"row 2, column 'v'.* lost digits"):
        stored(db, tmp_path / "log.xlsx", categories="v")
    with pytest.warns(LogWarning, match="last digits may be lost"):
        stored(db, tmp_path / "log.xlsx")


def test_two_spellings_of_a_number_stay_apart_or_are_pointed_out(db, tmp_path):
    log_of(["1.1", "1.10", "1.2"]).to_csv(tmp_path / "versions.csv", index=False)
    assert stored(db, tmp_path / "versions.csv") == {"'1.1'", "'1.10'", "'1.2'"}
    log_of(["1.1", "1.10", "1.05"]).to_csv(tmp_path / "prices.csv", index=False)
    with pytest.warns(LogWarning, match=r"1\.1 and 1\.10 as one number"):
        assert stored(tmp_path / "prices.db", tmp_path / "prices.csv") == {"1.1", "1.05"}


@pytest.mark.parametrize(
    ("logs", "actions"),
    [
        ([["1.1", "1.10"]], ["1.1", "1.10"]),
        ([["1.9", "1.10"], ["1.1"], ["1.10"]], ["1.10", "1.9", "1.1"]),
        ([["0.25", "0.50"]], [0.25, 0.5]),
    ],
)
def test_actions_that_are_versions_stay_text(db, tmp_path, logs, actions):
    for number, texts in enumerate(logs):
        log = log_of(texts).rename(columns={"v": "a", "a": "v"}).assign(r=number)
        log.to_csv(tmp_path / "log.csv", index=False)
        stored(db, tmp_path / "log.csv")
    with fcqldb.open(db) as knowledge:
        assert [action.value for action in knowledge.run.actions] == actions


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("closing_row", [11, 40])
@pytest.mark.parametrize("columns", ["v k a r", "k a r v"])
def test_stray_quotes_that_take_in_rows_are_refused(db, tmp_path, separator, closing_row, columns):
    log = log_of(["nut", "bolt"])[columns.split()]
    log.loc[10, "v"], log.loc[closing_row, "v"] = '"odd', 'pipe 2"'
    options = {"sep": separator, "index": False, "quoting": csv.QUOTE_NONE, "quotechar": "'"}
    log.to_csv(tmp_path / "log.csv", **options)
    with pytest.raises(fcqldb.Error, match=r"row 12: .*quote"):
        stored(db, tmp_path / "log.csv")


def test_a_quoted_cell_may_hold_lines_and_separators(db, tmp_path):
    address = "1 Main St, Apt 2\nTown, Land"
    log_of([address, "none"]).to_csv(tmp_path / "log.csv", index=False)
    assert stored(db, tmp_path / "log.csv") == {f"'{address}'", "'none'"}


def test_a_zero_is_a_formulas_result_only_if_it_was_calculated(db, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate([["v", "a", "r"], [5, 0, 1], ["=1-1", 1, 1]]):
            sheet.write_row(number, 0, row)
    with pytest.raises(fcqldb.Error, match="row 3, column 'v' holds a formula"):
        stored(db, tmp_path / "log.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "log.xlsx") as old,
        zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'fullCalcOnLoad="1"', b""))
    assert stored(db, tmp_path / "saved.xlsx") == {"5", "0"}


RANDOM = np.random.default_rng(0)
COLUMNS = {
    "age_at_visit": (RANDOM.integers(20, 90, 200), "number"),
    "salary": (RANDOM.integers(33_000, 55_000, 200), "number"),
    "wait_time": (RANDOM.random(200), "number"),
    "n": (np.delete(np.arange(260), np.s_[::4]), "ignored: row id"),
    "logged": (1_700_000_000 + RANDOM.integers(10**6, size=200), "ignored: timestamp"),
    "day": (
        pd.date_range("2024-01-01", periods=50).strftime("%Y%m%d").repeat(3),
        "ignored: timestamp",
    ),
    "time": (RANDOM.random(200) * 900, "ignored: timestamp"),
    "flag": (["true", "false"] * 50 + ["maybe"], "text"),
    "code": ([*range(1100), *(f"x{n}" for n in range(400))] * 3, "ignored: many values"),
    "app": (["1.2.10", "1.10.22", "2.1.13"] * 20, "text"),
    "system": (["10.11.12", "10.12.10", "11.10.11"] * 20, "text"),
    "release": (["2024.1.5", "2023.12.1"] * 20, "text"),
    "month": (["May", "June"] * 20, "text"),
    "short": (["05.01.24", "17.11.23"] * 20, "ignored: timestamp"),
    "german": (["5.1.2024", "17.11.2023"] * 20, "ignored: timestamp"),
    "spelled": (["Jan 5, 2024", "17 Nov 2023", "3-Feb-24"] * 20, "ignored: timestamp"),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_is_read_alike_sorted_or_shuffled(tmp_path, name):
    values, expected = COLUMNS[name]
    log = log_of(values, len(values)).rename(columns={"v": name})
    by_size = log.iloc[np.argsort([str(v).zfill(30) for v in values], kind="stable")]
    for way, ordered in enumerate([by_size, by_size[::-1], log.sample(frac=1, random_state=0)]):
        ordered.to_csv(tmp_path / "log.csv", index=False)
        assert reading(tmp_path / f"{way}.db", tmp_path / "log.csv") == expected


def test_the_last_row_may_show_the_decimal_mark(db, tmp_path):
    lines = ["v;a;r", *["1.250;0;1"] * 2500, "2;1;0,5"]
    (tmp_path / "log.csv").write_text("\n".join(lines))
    assert stored(db, tmp_path / "log.csv") == {"1250", "2"}


@pytest.mark.parametrize("form", ["frame", "csv", "xlsx", "parquet"])
def test_a_date_that_is_an_attribute_has_one_spelling(db, tmp_path, form):
    log, data = (
        log_of(pd.to_datetime(["2024-01-31", "2024-02-01"])).infer_objects(),
        tmp_path / f"l.{form}",
    )
    if form != "frame":
        getattr(log, "to_excel" if form == "xlsx" else f"to_{form}")(data, index=False)
    found = stored(db, log if form == "frame" else data, attributes="v")
    assert found == {"'2024-01-31'", "'2024-02-01'"}
