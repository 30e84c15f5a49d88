"""`fitted` gives one value to a rule about each action's own attributes."""

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.training.steering import steer, steering

PRODUCTS = ("tea", "jam", "soap", "rice", "oil")


def shop_log(name=lambda product: f"{product}_on_sale", size=1500):
    """Showing a product earns 1 more where it is on sale."""
    random = np.random.default_rng(0)
    on_sale, shown = random.random((size, 5)) < 0.3, random.integers(5, size=size)
    log = pd.DataFrame(on_sale, columns=list(map(name, PRODUCTS)))
    reward = on_sale[np.arange(size), shown] + random.normal(0, 0.5, size)
    return log.assign(shown=np.array(PRODUCTS)[shown], reward=reward)


GAIN = pytest.approx(0.7 * (1 - 0.7**4) / (1 - 0.7**5), abs=0.05)
"""Where some product is on sale: how often the usual one is not."""


def families(knowledge):
    return (
        knowledge.sql("SELECT family, effect FROM rules WHERE family NOTNULL").to_numpy().tolist()
    )


def test_a_log_gives_one_line_for_all_products(db):
    with fcqldb.fit(db, shop_log(), "shown", "reward") as knowledge:
        assert families(knowledge) == [["ACTION_on_sale = 1", GAIN]]
        assert set(knowledge.features()["rule"]) == {f"{name}_on_sale = 1" for name in PRODUCTS}
        assert knowledge.verify().ok


def test_a_declared_family_serves_where_names_do_not(db):
    columns = dict(zip(PRODUCTS, "pqrst", strict=True))
    log = shop_log(columns.get)
    with fcqldb.fit(db, log, "shown", "reward", families={"cheap": columns}) as knowledge:
        assert families(knowledge) == [["cheap = 1", GAIN]]


def test_names_that_mislead_make_no_family(db):
    log = shop_log()
    log.columns = [*np.roll(log.columns[:5], 1), "shown", "reward"]
    with fcqldb.fit(db, log, "shown", "reward") as knowledge:
        assert families(knowledge) == []
        one_on_sale = pd.DataFrame(np.eye(5, dtype=bool), columns=log.columns[:5])
        assert tuple(knowledge.predict(one_on_sale)[0]) == PRODUCTS


def test_a_ban_breaks_a_family_up(db):
    fcqldb.fit(db, shop_log(), "shown", "reward").close()
    with steering(db) as loop:
        steer(loop, "ban", "tea_on_sale = 1")
    with fcqldb.open(db) as knowledge:
        assert "ACTION_on_sale = 1" not in dict(families(knowledge))
        assert "jam_on_sale" in " ".join(knowledge.features()["rule"])
        assert "tea_on_sale = 1" not in set(knowledge.features()["rule"])
        assert knowledge.verify().ok
