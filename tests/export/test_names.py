"""No name of an attribute, or of another column, breaks an export or hides its answer."""

import json
import re

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb import logs
from fcqldb.rules.conditions import Condition
from fcqldb.spaces.attributes import Attribute
from tests.support.made_policies import made


def above_one(db, names, **options):
    """Takes the action that is numbered as the last attribute over 1, and 0 if there is none."""
    actions = range(len(names) + 1)
    features = [
        ((Condition(index, ">", 1),), [action * (action == index + 1) for action in actions])
        for index in range(len(names))
    ]
    features.append(((Condition(0, "=", 2**60),), [0] * len(actions)))
    return made(db, [Attribute(name, "number") for name in names], actions, features, **options)


@pytest.mark.parametrize("options", [{}, {"drawing": {}, "offers": "on offer"}])
def test_an_attribute_may_have_any_name_that_the_statement_uses(db, engine, options):
    with above_one(db.with_name("plain.db"), ["x"], table={(5,): [9, 0]}, **options) as plain:
        aliases = re.findall(r'\bAS "?([a-z][\w ]*?)["(),\n]', plain.export("sql"))
    names = sorted({*aliases, "input", "rank", "select", "draw", "0 input", "action_mask"})
    assert {"cell", "state", "action", "integer 0"} <= set(names)
    rows = [[2 * (name == high) for name in names] for high in names]
    expected = list(range(1, len(names) + 1))
    with above_one(db, names, **options) as knowledge:
        sql, module = knowledge.export("sql"), {}
        exec(knowledge.export("python"), module)
        assert json.loads(knowledge.export("json")) == module["POLICY"]
    names, rows = [*names, "on offer"], [[*row, None] for row in rows]
    assert [module["predict"](dict(zip(names, row, strict=True))) for row in rows] == expected
    assert engine.actions(sql, names, ["INTEGER"] * len(names), rows, added="action_") == expected


def test_names_that_differ_only_in_case_are_read_from_renamed_columns(db, engine, cli):
    above_one(db, ["age", "Age"]).close()
    assert "--rename" in cli("export", db).stderr
    sql = cli("export", db, "--rename", "Age=age_2").stdout
    assert engine.actions(sql, ["age", "age_2"], ["INTEGER"] * 2, [(2, 0), (0, 2)]) == [1, 2]


@pytest.mark.parametrize("options", [{}, {"drawing": {}}])
def test_a_table_that_has_the_added_column_stops_the_statement(db, engine, options):
    with above_one(db, ["x"], **options) as knowledge:
        usual, other = knowledge.export("sql"), knowledge.export("sql", column="draw")
    table = ["x", "action"], ["INTEGER"] * 2, [(2, 0)]
    with pytest.raises(Exception, match=r"(?i)ambiguous"):
        engine.actions(usual, *table)
    assert engine.actions(other, *table, added="draw") == [1]


def test_kept_columns_do_not_hide_the_answer_of_predict(db):
    rows = pd.DataFrame({"x": [2], "action": "old", "input_action": "older"})
    with above_one(db, ["x"]) as knowledge:
        (answer,) = logs.predict(knowledge, rows, keep=["action", "input_action"]).itertuples()
    assert (answer.action, answer.input_action_, answer.input_action) == (1, "old", "older")


class Till(gym.Env):
    """Its amount is an array of one number, and pays for `check` if it is above 5."""

    attribute_names, action_names = ("amount", "known"), ("accept", "check")
    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Dict(
        amount=gym.spaces.Box(0, 9, (1,), np.int64), known=gym.spaces.Discrete(2)
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = {"amount": self.np_random.integers(10, size=1), "known": 0}
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == (self.seen["amount"][0] > 5)), True, False, {}


def test_an_array_of_one_number_may_be_given_by_its_name(db):
    with fcqldb.Agent(db, Till(), "q-learning") as agent:
        agent.learn(steps=300)
        module = {}
        exec(agent.export("python"), module)
        for amount in 2, 8:
            for given in amount, np.array([amount]):
                seen = {"amount": given, "known": 0}
                assert agent.predict(seen, deterministic=True)[0] == (amount > 5)
                assert module["predict"](seen, deterministic=True) == (amount > 5)
        table = pd.DataFrame({"amount": [2, 8], "known": 0})
        assert list(agent.predict(table, deterministic=True)[0]) == [0, 1]
