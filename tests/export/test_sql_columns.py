"""SQL reads a column of any type as `predict` reads the same values, or gives NULL for an error."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

import fcqldb
from fcqldb.rules.conditions import Condition
from fcqldb.spaces.attributes import Attribute
from tests.support.made_policies import made

LONG = 1907199254740993001
TEXTS = [
    *("", " ", "NA", "nan", "null", "?", "-999", "-999.0", "-999.00", "abc", "5abc", "1,5", "1 2"),
    *("0", "1", "01", "+1", "1.", "1.0", "1.00", "1.1", "1.10", "2", "2.0", "2.50", "2.5", ".5"),
    *("1e0", "25E-1", "1e", "e1", "1e+", "1.2.3", "--1", "+", "1-", "0x1", "1_0", "inf", "1e1.0"),
    *("true", "TRUE", "tRue", "False", "yes", "N", "20", " 20\t", "\u00a020\r\n", "(typed)"),
    *(
        "north",
        " north",
        "North",
        "a b",
        "a\u00a0b",
        "Z\u00fcrich",
        "Zu\u0308rich",
        "food",
        "food ",
    ),
    *(str(LONG), str(LONG + 1), f"{LONG}.0", "08:00", "08:00:00", "2024-01-31", "2024-01-31T00:00"),
    *("2024-01-31 08:00", "2024-01-31T08:00:00.500Z", "2024-01-31 08:00:00.000+00:00"),
    *("2024-02-29", "2023-02-29", "2024-13-01", "2024-01-31 25:00", "31/01/2024", "1900-01-01"),
]
NUMBERS = {
    "INTEGER": [0, 1, 2, 3, 20, -999],
    "BIGINT": [LONG, LONG + 1, -LONG],
    "DOUBLE PRECISION": [0.0, -0.0, 1.0, 1.1, 2.5, 2.5000000000000004, 20.0, -999.0, float("nan")],
    "DECIMAL(24, 2)": [Decimal(text) for text in ("1", "1.1", "2.5", "20", "-999", str(LONG))],
    "BOOLEAN": [True, False],
}
DATES = {
    "DATE": [date(2024, 1, 31), date(2024, 2, 1), date(1900, 1, 1)],
    "TIMESTAMP": [datetime(2024, 1, 31, h, 0, 0, us) for h, us in [(0, 0), (8, 0), (8, 500_000)]],
    "TIME": [time(8), time(9)],
}
LABELS = ((0, "empty"), (1, "food"), (2, "1"))
CASES = {
    "number": ({"type": "number", "missing": ("-999",)}, [1, 2.5, LONG]),
    "code": ({"type": "code", "missing": ("-999",)}, [0, 1, 20]),
    "long code": ({"type": "code"}, [2.5, LONG]),
    "boolean": ({"type": "boolean"}, [0, 1]),
    "text": ({"type": "text", "missing": ("?",)}, ["north", "a b", "Z\u00fcrich"]),
    "exact text": ({"type": "text", "spaces": True}, ["north", " north", "", "Zu\u0308rich"]),
    "digits": (
        {"type": "text", "missing": ("-999",), "spellings": ("01", "1.1", "1.10", "2.50")},
        ["01", "20", "1.10", "2.50", str(LONG)],
    ),
    "times": (
        {"type": "text", "spellings": ("TRUE", "08:00", "2024-01-31T00:00")},
        ["TRUE", "08:00", "2024-01-31T00:00"],
    ),
    "mixed": ({"type": "mixed", "spellings": ("2",)}, [1, 2, "2", "01", "north", LONG]),
    "yes or no": ({"type": "text", "labels": ((0, "No"), (1, "yes"))}, ["No", "yes", "north"]),
    "labels": ({"labels": LABELS}, ["empty", "food", "1"]),
    "date": (
        {"type": "date", "missing": ("1900-01-01",)},
        ["2024-01-31", "2024-01-31 08:00:00", "2024-01-31 08:00:00.5", "08:00:00"],
    ),
}


def answer(knowledge, value):
    try:
        return knowledge.predict({"v": value})[0]
    except fcqldb.Error:
        return None


def as_stored(engine, value):
    """What SQLite, which has no decimals or dates, is given instead."""
    if engine.name != "sqlite" or not isinstance(value, Decimal | date | time):
        return value
    return str(value)


@pytest.mark.parametrize("in_table", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_every_cell_is_read_as_predict_reads_it(db, engine, case, in_table):
    rule, named = CASES[case]
    attribute = Attribute("v", "number" if case == "number" else "category", **rule)
    # Each value that is named has an action of its own, and any other gets the action 0.
    actions = range(len(named) + 2)
    rows = {(v,): [float(a == i) for a in actions] for i, v in enumerate([None, *named], start=1)}
    features = [((Condition(0, "=", value),), values) for (value,), values in rows.items()]
    policy = {"table": rows} if in_table else {"features": features}
    columns = {"TEXT": TEXTS, **(DATES if case in ("times", "date") else NUMBERS)}
    if case in ("text", "exact text"):
        columns = {"TEXT": TEXTS, "VARCHAR(40)": TEXTS}
    elif case in ("number", "long code", "digits"):
        del columns["BOOLEAN"]
    with made(db, [attribute], actions, **policy) as knowledge:
        sql, seen = knowledge.export("sql"), set()
        for kind, values in columns.items():
            cells = [(as_stored(engine, value),) for value in [*values, None]]
            given = [*values, None] if kind.startswith("DECIMAL") else [cell for (cell,) in cells]
            expected = [(value, answer(knowledge, value)) for value in given]
            found = list(zip(given, engine.actions(sql, ["v"], [kind], cells), strict=True))
            assert [pair for pair in found if pair not in expected] == [], kind
            seen |= {action for _, action in found}
    assert seen >= set(actions[1:])


def test_what_cannot_be_read_is_null_and_not_zero(db, engine):
    with made(db, [Attribute("x", "number")], [0, 1], [("x <= 7", [0, 1])]) as knowledge:
        sql = knowledge.export("sql")
    cells = [("abc",), ("5 kg",), ("5",), ("8",), ("",)]
    assert engine.actions(sql, ["x"], ["TEXT"], cells) == [None, None, 1, 0, 0]
    assert engine.actions(sql, ["x"], ["DOUBLE PRECISION"], [(-float("inf"),)]) == [None]


def test_a_time_in_another_zone_is_null(db, engine):
    day = Attribute("v", "category", type="date")
    with made(db, [day], [0, 1], [("v = '2024-01-31'", [0, 1])]) as knowledge:
        sql = knowledge.export("sql")
        assert knowledge.predict({"v": "2024-01-31T01:00+01:00"})[0] == 1
    cells = [("2024-01-31T01:00+01:00",), (str(datetime(2024, 1, 31, tzinfo=UTC)),)]
    assert engine.actions(sql, ["v"], ["TEXT"], cells) == [None, 1]


@pytest.mark.parametrize("type_", ["number", "code", "mixed"])
def test_a_real_is_the_number_that_its_driver_gives(db, engine, type_):
    # As 32 bits, 0.3 is a little more than that, and 0.7 a little less.
    is_number = type_ == "number"
    features = [("x = 0.7", [0, 0, 2]), ("x > 0.3" if is_number else "x != 0.3", [0, 1, 0])]
    attribute = Attribute("x", "number" if is_number else "category", type=type_)
    with made(db, [attribute], range(3), features) as knowledge:
        sql = knowledge.export("sql")
    keeps_32_bits = is_number and engine.name == "duckdb"
    rows = [(0.3,), (0.31,), (0.7,)]
    assert engine.actions(sql, ["x"], ["REAL"], rows) == ([1, 1, 1] if keeps_32_bits else [0, 1, 2])
    assert engine.actions(sql, ["x"], ["DOUBLE PRECISION"], [(0.1 + 0.2,)]) == [1]
