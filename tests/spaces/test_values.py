"""What the one reader makes of each way of giving a value."""

from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from fcqldb.errors import Error
from fcqldb.spaces.attributes import Attribute, Converter
from fcqldb.spaces.values import ReadRule, odd_spellings, read_value

LONG = 1907199254740993001
TYPES = ["number", "code", "boolean", "date", "text", "mixed", "any"]
DIGITS = ReadRule("text", missing=("-9",), spellings=("01", "1.1", "1.10", "TRUE", "08:00"))


@pytest.mark.parametrize(
    ("rule", "value", "raws"),
    [
        (ReadRule("number"), 2.5, [2.5, "2.5", " 25e-1 ", Decimal("2.50"), np.float32(2.5)]),
        (ReadRule("number"), LONG, [LONG, str(LONG), f"{LONG}.0", Decimal(LONG), np.int64(LONG)]),
        (ReadRule("number", missing=("-9",)), None, [-9, -9.0, "-9", "-9.00", "NA", " "]),
        (ReadRule("code"), 7, [7, 7.0, "7", "007", "7.0", np.array(7)]),
        (ReadRule("boolean"), 1, [True, np.True_, 1, 1.0, "true", "TRUE", "1", "1.0", "yes"]),
        (ReadRule("text"), "Z\u00fcrich", ["Z\u00fcrich", " Zu\u0308rich\t"]),
        (ReadRule("text"), "NA", ["NA"]),
        (ReadRule("text", spaces=True), " a", [" a"]),
        (ReadRule("text", spaces=True), "", [""]),
        (ReadRule("text", spellings=("01",)), "01", ["01", 1, 1.0, Decimal("1.0")]),
        (ReadRule("text", spellings=("TRUE",)), "TRUE", [True, 1]),
        (DIGITS, "20", ["20", 20, 20.0]),
        (DIGITS, "1.10", ["1.10"]),
        (DIGITS, "08:00", [time(8)]),
        (DIGITS, None, ["-9", -9, -9.0, ""]),
        (ReadRule("mixed"), 2, [2, 2.0, "2", "2.0"]),
        (ReadRule("mixed"), "02", ["02"]),
        (ReadRule("mixed", spellings=("2",)), "2", ["2"]),
        (ReadRule("mixed", labels=((1, "food"),)), "food", ["food", " food", 1, 1.0, "1"]),
        (ReadRule("any", spaces=True), "2", ["2"]),
        (
            ReadRule("date"),
            "2024-01-31",
            [
                *("2024-01-31", "2024-01-31T00:00:00.000", "2024-01-30 18:30-05:30"),
                *(date(2024, 1, 31), datetime(2024, 1, 31), pd.Timestamp("2024-01-31", tz="UTC")),
                *(np.datetime64("2024-01-31"), np.datetime64("2024-01-31", "ns")),
            ],
        ),
        (ReadRule("date"), "2024-01-31 08:00:00.5", [datetime(2024, 1, 31, 8, 0, 0, 500_000)]),
    ],
)
def test_each_spelling_is_the_one_value(rule, value, raws):
    assert [repr(read_value(raw, rule)) for raw in raws] == [repr(value)] * len(raws)


@pytest.mark.parametrize("type_", TYPES)
def test_every_library_has_its_missing_value(type_):
    raws = [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s")]
    assert {read_value(raw, ReadRule(type_)) for raw in [*raws, Decimal("NaN")]} == {None}


@pytest.mark.parametrize(
    ("rule", "raw", "message"),
    [
        *((ReadRule("number"), raw, "not a number") for raw in ["abc", "1,5", "1_0", date.min]),
        *((ReadRule("number"), raw, "finite") for raw in [np.inf, "1e999"]),
        *((ReadRule("boolean"), raw, "neither") for raw in [2, "maybe"]),
        *((ReadRule("date"), raw, "not a date") for raw in [20240131, "2023-02-29", "1.2.2024"]),
        *((ReadRule(type_), float(LONG), "lost digits") for type_ in ["code", "text", "mixed"]),
        *((ReadRule("text"), raw, "one number or text") for raw in [b"a", [1], pd.Timedelta(1)]),
        (DIGITS, 1.1, r"'1\.1' or '1\.10'"),
        (DIGITS, 1, "'01' or 'TRUE'"),
    ],
)
def test_what_cannot_be_read_is_refused(rule, raw, message):
    with pytest.raises(ValueError, match=message):
        read_value(raw, rule)


def test_only_the_spellings_that_could_mislead_are_kept():
    texts = ["north", "10", "01", "1.1", "1.10", "1.2", "0", str(LONG), "true"]
    assert odd_spellings(texts, "text") == ["01", "1.1", "1.10", "true"]
    assert odd_spellings(["0", "5"], "text", missing=["00"]) == ["0"]


def test_a_value_is_read_alike_whatever_came_before_it():
    converter = Converter(Attribute("v", "category", type="code"), decode=False)
    assert converter.column([2**60, 1.0, True]) == [2**60, 1, 1]
    with pytest.raises(Error, match="lost digits"):
        converter.one(float(2**60))
