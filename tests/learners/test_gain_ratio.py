"""The gain-ratio query agrees with a hand calculation and with SciPy."""

import sqlite3
from contextlib import closing
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy

from fcqldb.store.sql import query
from tests.support.whole_runs import agent_of


def by_sql(counts):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(query("construction/create_gain_ratios"))
        rows = [(index, *pair) for index, pair in enumerate(counts)]
        connection.executemany("INSERT INTO class_counts VALUES (1, ?, ?, ?)", rows)
        return connection.execute("SELECT gain_ratio FROM gain_ratios").fetchone()[0]


def by_scipy(counts):
    matched, total = np.array(counts).T
    sides = [side for side in (matched, total - matched) if side.sum()]
    if len(sides) < 2:
        return 0.0
    remaining = sum(side.sum() * entropy(side) for side in sides) / total.sum()
    return (entropy(total) - remaining) / entropy([side.sum() for side in sides])


@pytest.mark.parametrize(
    ("counts", "ratio"),
    [
        # H(9, 5) = 0.940286 bits; the sides leave (6 * 1 + 8 * 0.811278) / 14; H(6, 8) = 0.985228.
        ([(3, 9), (3, 5)], 0.048849),
        ([(4, 4), (0, 6)], 1.0),
        ([(2, 4), (3, 6)], 0.0),
        ([(4, 4), (6, 6)], 0.0),
        ([(0, 4), (0, 6)], 0.0),
        ([(1, 5)], 0.0),
    ],
)
def test_by_hand(counts, ratio):
    assert by_sql(counts) == pytest.approx(ratio, abs=1e-6)


sizes = st.integers(0, 12) | st.integers(0, 1_000_000)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(sizes, sizes), min_size=1, max_size=16))
def test_against_scipy(sides):
    counts = [(matched, matched + rest) for matched, rest in sides]
    assert by_sql(counts) == pytest.approx(by_scipy(counts), abs=1e-7)
    assert by_sql(counts[::-1]) == by_sql(counts)


def test_every_adoption_is_the_best_candidate_on_the_q_table_of_its_time(db):
    with agent_of(db, "fcql") as agent:
        agent.learn(steps=1500)
        states = agent.sql("SELECT * FROM state_attributes")
        table = agent.sql("SELECT * FROM table_state")
        events = agent.sql("SELECT * FROM feature_events WHERE kind = 'adopted'")
        conditions = agent.sql("SELECT * FROM feature_conditions")
        lives = agent.sql("SELECT * FROM feature_lives").fillna({"removed_tick": np.inf})
    states = states.pivot(index="state_id", columns="attribute", values="value")
    rules = {
        feature_id: dict(zip(rows["attribute"], rows["value"], strict=True))
        for feature_id, rows in conditions.groupby("feature_id")
    }
    assert len(events) > 20
    for event in events.itertuples():
        known = table[table["tick"] <= event.tick]
        state = states.loc[event.state_id]
        alike = dict(
            zip(state.index, (states.loc[known["state_id"]] == state).T.to_numpy(), strict=True)
        )
        classes = [(known["reward_class"] == c).to_numpy() for c in set(known["reward_class"])]
        live = lives.query(f"born_tick < {event.tick} < removed_tick")["feature_id"]
        parents = [rules[i] for i in live if rules[i].items() <= state.to_dict().items()]
        candidates = [*combinations(state.index, 2)]
        candidates += [(*rule, name) for rule in parents for name in alike if name not in rule]
        counts = {}
        for names in candidates:
            holds = np.all([alike[name] for name in names], axis=0)
            counts[frozenset(names)] = tuple(((holds & c).sum(), c.sum()) for c in classes)
        ratios = {table: by_scipy(table) for table in set(counts.values())}
        adopted = ratios[counts[frozenset(rules[event.feature_id])]]
        assert event.gain_ratio == pytest.approx(adopted, abs=1e-7)
        assert adopted >= max(ratios.values()) - 1e-7
