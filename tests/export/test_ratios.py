"""A ratio in a rule or a sum gives one answer by every route."""

import itertools

import pandas as pd

import fcqldb

TEXT = """
IF spent / visits >= 2.5 THEN gift
ELSE the highest score:
    coupon: -1 + 2 * visits / spent
"""


def test_sql_divides_as_python_does(db, engine):
    rows = pd.DataFrame(
        itertools.product((0, 2, 5, -5), (0, 1, 2, -2)), columns=["spent", "visits"]
    )
    expected = [
        "gift" if visits and spent / visits >= 2.5
        else "coupon" if spent and 2 * visits / spent > 1
        else "none"
        for spent, visits in rows.itertuples(index=False)
    ]  # fmt: skip
    types = {"spent": "number", "visits": "number"}
    with fcqldb.Live(db, ["none", "coupon", "gift"], attributes=types, start=TEXT) as live:
        assert live.predict(rows)[0].tolist() == expected
        cells = rows.to_numpy().tolist()
        assert engine.actions(live.export("sql"), list(types), ["INTEGER"] * 2, cells) == expected
