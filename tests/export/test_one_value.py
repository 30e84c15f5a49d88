"""The exports read prices and float32 categories as `predict` does."""

import numpy as np
import pandas as pd
import pytest

from fcqldb import logs
from fcqldb.rules.conditions import Condition
from fcqldb.spaces.attributes import Attribute
from tests.support.made_policies import made

LONG = float(np.float32(0.1))


def by_every_route(knowledge, engine, rows, types):
    frame, module = pd.DataFrame(rows), {}
    exec(knowledge.export("python"), module)
    chosen = knowledge.predict(frame)[0].tolist()
    assert logs.predict(knowledge, frame)["action"].tolist() == chosen
    assert list(map(module["predict"], frame.to_dict("records"))) == chosen
    cells = frame.to_numpy().tolist()
    assert engine.actions(knowledge.export("sql"), list(frame), types, cells) == chosen
    return chosen


@pytest.mark.parametrize("type_", ["code", "mixed"])
@pytest.mark.parametrize("stored", [0.1, LONG], ids=["format 3", "format 2"])
@pytest.mark.parametrize("column", ["REAL", "DOUBLE PRECISION"])
def test_a_float32_category(db, engine, type_, stored, column):
    features = [((Condition(0, "=", stored),), [0, 1])]
    with made(db, [Attribute("rate", "category", type=type_)], [0, 1], features) as knowledge:
        rows = {"rate": [0.1, LONG, 0.1000001, 0.2]}
        assert by_every_route(knowledge, engine, rows, [column]) == [1, 1, 0, 0]


def test_prices_on_offer(db, engine):
    features = [("x > 0", [1, 2, 3])]
    with made(db, [Attribute("x", "number")], [1, 9.5, 12], features, offers="on") as knowledge:
        rows = {"x": 1, "on": ["1.00|9.50", "9.5000|12.00", '["9.50"]', "true", "1|9.55"]}
        assert by_every_route(knowledge, engine, rows, ["REAL", "TEXT"]) == [9.5, 12, 9.5, 1, 1]


def test_sql_gives_no_action_past_the_limit(db, engine):
    with made(db, [Attribute("x", "number")], [0, 1], [("x > 0", [0, 1])]) as knowledge:
        rows = [(1e100,), (1.1e100,), (-1e200,)]
        found = engine.actions(knowledge.export("sql"), ["x"], ["DOUBLE PRECISION"], rows)
    assert found == [1, None, None]
