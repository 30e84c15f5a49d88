"""`fitted` gives one value to a rule about each action's own attributes."""

import numpy as np
import pandas as pd
import pytest

import fcqldb

PRODUCTS = ("tea", "jam", "soap", "rice", "oil")


def shop_log(name=lambda product: f"{product}_on_sale", size=1500):
    """Showing a product earns 1 more where it is on sale."""
    random = np.random.default_rng(0)
    on_sale, shown = random.random((size, 5)) < 0.3, random.integers(5, size=size)
    log = pd.DataFrame(on_sale, columns=list(map(name, PRODUCTS)))
    reward = on_sale[np.arange(size), shown] + random.normal(0, 0.5, size)
    return log.assign(shown=np.array(PRODUCTS)[shown], reward=reward)


def families(knowledge):
    return (
        knowledge.sql("SELECT family, effect FROM rules WHERE family NOTNULL").to_numpy().tolist()
    )


def test_a_log_gives_one_line_for_all_products(db):
    with fcqldb.fit(db, shop_log(), "shown", "reward") as knowledge:
        assert families(knowledge) == [["ACTION_on_sale = 1", pytest.approx(1, abs=0.1)]]
        assert set(knowledge.features()["rule"]) == {f"{name}_on_sale = 1" for name in PRODUCTS}
        assert knowledge.sql("SELECT value FROM feature_values")["value"].nunique() == 1
        assert knowledge.verify().ok


def test_a_declared_family_serves_where_names_do_not(db):
    columns = dict(zip(PRODUCTS, "pqrst", strict=True))
    log = shop_log(columns.get)
    with fcqldb.fit(db, log, "shown", "reward", families={"cheap": columns}) as knowledge:
        assert families(knowledge) == [["cheap = 1", pytest.approx(1, abs=0.1)]]


def test_names_that_mislead_make_no_family(db):
    log = shop_log()
    log.columns = [*np.roll(log.columns[:5], 1), "shown", "reward"]
    with fcqldb.fit(db, log, "shown", "reward") as knowledge:
        assert families(knowledge) == []
        one_on_sale = pd.DataFrame(np.eye(5, dtype=bool), columns=log.columns[:5])
        assert tuple(knowledge.predict(one_on_sale)[0]) == PRODUCTS


def test_the_maze_is_learned_as_families_and_a_ban_breaks_one_up(db):
    with fcqldb.Agent(db, seed=1) as agent:
        values = dict(families(agent.learn(steps=3000)))
        assert values["ACTION_1 = enemy"] < -1
        agent.ban("up_1 = enemy")
        assert "ACTION_1 = enemy" not in dict(families(agent))
        assert "left_1 = enemy" in set(agent.features()["rule"])
        assert "up_1 = enemy" not in set(agent.learn(steps=4000).features()["rule"])
        assert agent.verify().ok
