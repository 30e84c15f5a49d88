"""Families, lines that avoid, draws and prohibitions, and the shorter list where trials tie."""

import gzip
from itertools import product
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import fcqldb
from fcqldb.spaces.actions import describe_actions
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.observations import describe
from fcqldb.training.world import Environment
from tests.support.made_policies import made

WAYS = ["north", "east", "south"]
AHEAD = [Attribute(f"{way}_cell", "category") for way in WAYS]
QUEUES = [Attribute(f"queue_{name}", "number") for name in "abc"]
SEND = [f"send_{name}" for name in "abc"]


@pytest.fixture
def new(tmp_path):
    return tmp_path / "short.db"


def texts(short):
    return short.sql("SELECT text FROM rule_list")["text"].tolist()


def figures(short):
    return dict(short.database.rows("simplify/read_figures"))


def simplified(db, new, attributes, actions, table, prohibitions=(), **options):
    visited = list(table) * 4
    with made(
        db, attributes, actions, table=table, visited=visited, prohibitions=prohibitions
    ) as kb:
        return kb.simplify(new, **options)


def test_a_family_is_one_line(db, new, cli):
    worth = {"gold": 5, "grass": 0, "sand": 0, "pit": -9}
    table = {cells: [worth[cell] for cell in cells] for cells in product(worth, repeat=3)}
    with simplified(db, new, AHEAD, WAYS, table) as short:
        assert set(texts(short)[:2]) == {
            "IF ACTION_cell = gold THEN ACTION",
            "AVOID ACTION IF ACTION_cell = pit",
        }
        assert (len(texts(short)), figures(short)["value_lost"]) == (3, 0)
        members = short.sql("SELECT rule, action FROM family_members WHERE value < 0")
        assert set(map(tuple, members.to_numpy())) == {(f"{w}_cell = pit", w) for w in WAYS}
        default = texts(short)[2].removeprefix("ELSE ").split(",")[0]
        assert short.predict(dict.fromkeys([a.name for a in AHEAD], "pit"))[0] == default
        assert short.verify().ok
    assert "ACTION stands for" in cli("simplify", db, db.with_name("again.db")).stdout


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_shortest_queue_is_one_term_and_respects_masks(db, new, sign):
    table = {queues: [sign * q for q in queues] for queues in product(range(6), repeat=3)}
    with simplified(db, new, QUEUES, SEND, table) as short:
        lines = short.sql("SELECT kind, family FROM rule_list WHERE text NOT LIKE 'a missing%'")
        assert (lines["kind"].tolist(), lines["family"][1]) == (["else", "score"], "queue_ACTION")
        unseen = {"queue_a": -70 * sign, "queue_b": -50 * sign, "queue_c": -60 * sign}
        assert short.predict(unseen)[0] == "send_b"
        assert short.predict(unseen, action_mask=[1, 0, 1])[0] == "send_c"


def test_a_slanted_boundary_is_a_scorecard_whose_terms_count_as_lines(db, new, cli):
    attributes = [Attribute(name, "number") for name in ("stock", "due")]
    table = {(s, d): [0, 11.5 - s - d] for s, d in product(range(15), repeat=2)}
    with simplified(db, new, attributes, ["wait", "order"], table) as short:
        assert (texts(short)[0], figures(short)["rules"]) == ("ALWAYS the highest score:", 3)
        chosen = short.predict([{"stock": stock, "due": due} for stock, due in table])[0]
        assert chosen.tolist() == ["order" if sum(state) <= 11 else "wait" for state in table]
        assert short.verify().ok
    with fcqldb.open(db) as kb, kb.simplify(db.with_name("two.db"), max_rules=2) as two:
        assert figures(two)["rules"] == 2
    assert "* stock " in cli("simplify", db, db.with_name("again.db")).stdout


def test_prohibitions_come_first_and_a_family_of_them_is_one_line(db, new):
    table = {cells: [1, 0, 0] for cells in product(["grass"], ["grass"], ["grass", "wall"])}
    walls = [(f"{way}_cell = wall", index) for index, way in enumerate(WAYS)]
    with simplified(db, new, AHEAD, WAYS, table, [*walls, ("north_cell = fire", 1)]) as short:
        assert texts(short) == [
            "NEVER ACTION IF ACTION_cell = wall",
            "NEVER east IF north_cell = fire",
            "ALWAYS north",
        ]
        assert short.rules()["text"].tolist() == texts(short)
        taken = short.sql("SELECT position, action FROM rule_list WHERE action IS NOT NULL")
        assert taken.to_numpy().tolist() == [[3, "north"]]


def test_a_run_without_attributes_is_its_default(db, new, cli):
    made(db, [], ["a", "b", "c"], [("TRUE", [0, 2, 1])], visited=[()] * 5).close()
    assert cli("simplify", db, new).stdout.startswith("ALWAYS b, failing that c  # decides 100%\n")


def test_a_list_of_format_1_has_its_text(db):
    stored = Path(__file__).parents[1] / "formats" / "1-list.db.gz"
    db.write_bytes(gzip.decompress(stored.read_bytes()))
    with fcqldb.open(db) as short:
        *first, last = short.sql("SELECT * FROM rule_list").itertuples()
    assert [row.text for row in first] == [f"IF {r.rule} THEN {r.action_name}" for r in first]
    assert (len(first) > 0, last.text) == (True, f"ELSE {last.action_name}")


class Doors(gym.Env):
    """Opening another door than last time earns 1, and a barred one costs 5. Only bars are seen."""

    attribute_names = tuple(f"{way}_barred" for way in WAYS)
    action_names = tuple(WAYS)
    observation_space, action_space = gym.spaces.MultiBinary(3), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bars, self.last, self.steps = np.eye(3, dtype=np.int8)[seed % 3], None, 0
        return self.bars, {}

    def step(self, action):
        reward = -5.0 if self.bars[action] else float(action != self.last)
        self.last, self.steps = action, self.steps + 1
        return self.bars, reward, self.steps == 20, False, {}


class Gate(gym.Env):
    """Admitting pays 1 while the queue is at most 3, and else costs 1. It never exceeds 9."""

    attribute_names, action_names = ("queue",), ("reject", "admit")
    observation_space = gym.spaces.Box(0, 30, (1,), np.int64)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.queue = self.np_random.integers(10, size=1)
        return self.queue, {}

    def step(self, action):
        return self.queue, action * (1.0 if self.queue[0] <= 3 else -1.0), True, False, {}


def played(db, new, env, features, visited, **options):
    with made(db, describe(env), describe_actions(env), features, visited=visited) as kb:
        return kb.simplify(new, world=Environment(env, None), **options)


@pytest.mark.parametrize(("deterministic", "way"), [(None, "sampled"), (True, "greedy")])
def test_a_list_draws_where_that_earns_more(db, new, deterministic, way):
    bars = [(f"{name}_barred = 1", -5 * np.eye(3)[index]) for index, name in enumerate(WAYS)]
    options = {"episodes": 60, "deterministic": deterministic}
    with played(db, new, Doors(), bars, [(1, 0, 0), (0, 1, 0), (0, 0, 1)] * 9, **options) as short:
        found = figures(short)
        taken = set(short.predict(np.array([[1, 0, 0]] * 50))[0].tolist())
        assert (found["way"], found["original_way"]) == (way, "greedy")
        # A fair draw changes the door in half of the 19 later steps.
        assert found["original_sampled_return"] == pytest.approx(10.5, abs=1)
        assert found["original_return"] == found["original_greedy_return"] == 1
        if deterministic:
            assert (found["return"], len(taken)) == (1, 1)
        else:
            assert texts(short)[1:] == ["ELSE any action, at random"]
            assert (found["return"], taken) == (pytest.approx(10.5, abs=1), {1, 2})


def test_a_condition_goes_that_the_trials_do_not_miss(db, new):
    features = [("TRUE", [0, 1]), ("queue > 3 AND queue <= 13", [2, 0])]
    visited = [(queue,) for queue in range(20)] * 5
    with played(db, new, Gate(), features, visited, episodes=200) as short:
        assert texts(short) in (
            ["IF queue > 3 THEN reject", "ELSE admit"],
            ["IF queue <= 3 THEN admit", "ELSE reject"],
        )
