"""Without a mask, a run goes by those of its steps or refuses. No route picks a masked action."""

import json
import sqlite3
from contextlib import closing
from itertools import cycle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Discrete

import fcqldb
from fcqldb import logs
from tests.support.toy_envs import Turnstile


class Shelf(gym.Env):
    """Single decisions, which show these (observation, mask) in turn. Action n pays n."""

    observation_space, action_space = Discrete(9), Discrete(3)

    def __init__(self, *cases):
        self._cases = cycle(cases)

    def reset(self, *, seed=None, options=None):
        seen, mask = next(self._cases)
        return seen, {"action_mask": [int(flag) for flag in mask]}

    def step(self, action):
        return 0, float(action), True, False, {}


BY_STATE = (0, "111"), (1, "110"), (2, "100")


def trained(db, *cases, steps=120, **options):
    with fcqldb.Agent(db, Shelf(*cases), **options) as agent:
        agent.learn(steps=steps)
    return fcqldb.open(db)


def in_sqlite(sql, rows):
    with closing(sqlite3.connect(":memory:")) as connection:
        pd.DataFrame(rows).to_sql("observations", connection, index=False)
        return [row[-1] for row in connection.execute(sql)]


def test_every_way_of_asking_uses_the_mask_of_the_state(db, cli, tmp_path):
    (tmp_path / "rows.csv").write_text("x0\n0\n1\n2\n")
    with trained(db, *BY_STATE) as knowledge:
        assert [knowledge.predict(seen)[0] for seen in range(3)] == [2, 1, 0]
        assert knowledge.predict(np.tile([0, 1, 2], 200))[0].tolist() == [2, 1, 0] * 200
        assert set(knowledge.predict(np.full(200, 2), deterministic=False)[0]) == {0}
        assert knowledge.explain(1).actions["allowed"].tolist() == [True, True, False]
        assert knowledge.predict(2, action_mask=[0, 1, 0])[0] == 1
    answers = json.loads(cli("predict", db, tmp_path / "rows.csv", "--format", "json").stdout)
    assert [answer["action"] for answer in answers] == [2, 1, 0]


def test_a_new_observation_is_refused_unless_it_comes_with_its_mask(db):
    with trained(db, *BY_STATE) as knowledge:
        asked = pd.DataFrame({"x0": [7]})
        for ask in (knowledge.predict, lambda x: logs.predict(knowledge, x)):
            with pytest.raises(fcqldb.Error, match="no mask for this observation"):
                ask(asked)
        assert "holds if every action is allowed" in str(knowledge.explain(asked))
        assert knowledge.predict({"x0": 7, "action_mask": [1, 1, 1]})[0] == 2
        assert logs.predict(knowledge, asked.assign(allowed="0|1"))["action"][0] == 1
        assert logs.predict(knowledge, asked.assign(on="0"), allowed="on")["action"][0] == 0


@pytest.mark.parametrize(("masks", "best"), [(["110"], 1), (["011", "101"], 2)])
def test_a_choice_that_no_known_mask_would_change_needs_none(db, masks, best):
    with trained(db, *((0, mask) for mask in masks)) as knowledge:
        assert knowledge.predict(np.array([0, 7]))[0].tolist() == [best, best]


def test_masks_that_do_not_follow_the_observation_are_not_guessed(db):
    cases = [(0, "111"), (0, "110"), (1, "100")] * 40 + [(2, "110")]
    with trained(db, *cases, steps=len(cases)) as knowledge:
        with pytest.raises(fcqldb.Error, match="this observation came with different masks"):
            knowledge.predict(0)
        with pytest.raises(fcqldb.Error, match="seldom met"):
            knowledge.predict(2)
        assert knowledge.predict(1)[0] == 0


def test_a_reader_follows_new_steps_and_a_new_environment(db):
    with trained(db, (0, "111"), learner="q-learning", steps=5) as reader:
        assert reader.explain(1).actions["allowed"].all()
        trained(db, (0, "111"), (1, "010"), steps=10).close()
        assert reader.predict(1)[0] == 1
        trained(db, (0, "111"), (1, "100"), steps=15, changed_env=True).close()
        assert reader.predict(1)[0] == 0
        with reader.as_of(steps=10) as past:
            assert past.predict(1)[0] == 1


def test_memory_does_not_hide_an_observation_that_was_met(db):
    with fcqldb.Agent(db, Turnstile("info"), history=2) as agent:
        agent.learn(steps=15)
        carried = None
        for blocked in np.random.default_rng(0).integers(10, 13, 60):
            action, carried = agent.predict({"blocked": blocked}, carried, deterministic=False)
            assert action != blocked


def test_a_fit_to_a_run_and_a_rule_list_keep_its_masks(db, tmp_path):
    with trained(db, *BY_STATE) as knowledge:
        short = knowledge.simplify(tmp_path / "list.db")
    with short, fcqldb.fit(tmp_path / "copy.db", db) as copy:
        assert copy.explain(1).actions["allowed"].tolist() == [True, True, False]
        assert short.predict(np.arange(3))[0].tolist() == [2, 1, 0]
        with pytest.raises(fcqldb.Error, match="no mask for this observation"):
            short.predict(7, deterministic=False)
        assert short.verify().ok
        assert in_sqlite(short.export("sql"), {"x0": [2], "allowed": "0"}) == [0]


def test_the_exports_need_the_allowed_actions(db):
    with trained(db, *BY_STATE) as knowledge:
        sql, other, module = knowledge.export("sql"), knowledge.export("sql", allowed="on"), {}
        exec(knowledge.export("python"), module)
    offers = ["0", "0|1", None]
    assert in_sqlite(sql, {"x0": 0, "allowed": offers}) == [0, 1, 2]
    assert in_sqlite(other, {"x0": 0, "on": offers}) == [0, 1, 2]
    with pytest.raises(sqlite3.OperationalError, match=r"no such column: input\.allowed"):
        in_sqlite(sql, {"x0": [0]})
    assert module["predict"](0, [1, 1, 0]) == 1
    with pytest.raises(ValueError, match="pass action_mask="):
        module["predict"](0)


def served(db, allowed=None):
    """A live run in which c pays most, then b, then a."""
    with fcqldb.Live(db, ["a", "b", "c"], seed=0) as live:
        for _ in range(10):
            made = live.decide([{"x": 1}] * 20)
            live.reward({each.key: "abc".index(each.action) for each in made})
        live.reward(live.decide({"x": 2}, allowed=allowed).key, 0)


def test_what_one_live_decision_allowed_does_not_bind_predict(db):
    served(db, allowed=["a"])
    with fcqldb.open(db) as knowledge:
        assert knowledge.predict({"x": [1, 2, 3]})[0].tolist() == ["c"] * 3
        assert in_sqlite(knowledge.export("sql"), {"x": 1, "allowed": ["a|b", ""]}) == ["b", "c"]


def test_a_retired_action_is_chosen_by_no_route(db):
    served(db)
    with fcqldb.Live(db, ["a", "b"]) as live:
        live.reward(live.decide({"x": 1}).key, 1)
        row, module = {"x": 1}, {}
        exec(live.export("python"), module)
        assert live.predict(row)[0] == live.explain(row).action == module["predict"](row) == "b"
        assert live.predict(row, action_mask=[1, 0, 1])[0] == "a"
        assert logs.predict(live, pd.DataFrame([row]))["action"][0] == "b"
        assert in_sqlite(live.export("sql"), [row]) == ["b"]
        with live.simplify(db.with_name("list.db")) as short:
            assert short.predict(row)[0] == "b"
        live.add_actions(["c"])
        assert live.predict(row)[0] == "c"
