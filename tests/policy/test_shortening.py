"""A short policy is fitted to a known table of values, and decides as its stored form does."""

import re
from contextlib import closing
from itertools import product

import numpy as np
import pytest

from fcqldb.policy.candidates import Candidates
from fcqldb.policy.drafting import as_draft, lines_of
from fcqldb.policy.gains import Gains
from fcqldb.policy.losses import Losses
from fcqldb.policy.shortening import Limits, Shortener
from fcqldb.rules.columns import Columns
from fcqldb.rules.policy import Policy
from fcqldb.rules.text import parse_rule
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.database import Database
from fcqldb.training.loop import describe_run


class Table:
    """`values` and `allowed` are states by actions."""

    def __init__(self, attributes, actions, states, values, allowed=None, temperature=0.0):
        actions = [Action(name, name) for name in actions]
        self.run = describe_run("fitted", {}, 0, attributes, actions)
        self.states, self.values = list(map(tuple, np.array(states).tolist())), np.array(values)
        self.allowed = np.ones(self.values.shape, bool) if allowed is None else allowed
        columns, visits = Columns(attributes, self.states), np.ones(len(states))
        self.losses = Losses(self.run, columns, self.values.T, self.allowed.T, visits, temperature)

    def shortened(self, db, limits=Limits(30), penalty=0.002, banned=()):  # noqa: B008
        random = np.random.default_rng(0)
        banned = {parse_rule(text, self.run.attributes) for text in banned}
        with closing(Database(db, write=True)) as database, database.transaction():
            candidates = Candidates(database, self.losses, penalty, [], banned, random)
            self.policy = Shortener(candidates, limits).shortest([], True, random)
        self.draft = as_draft(
            self.losses.run, self.policy, Gains(self.losses, np.ones(len(self.states)))
        )
        return [entry.text for entry in self.draft.entries]

    def lost(self):
        """By the evaluator, one state at a time."""
        bounds = Policy(self.run.attributes, 0, self.run.actions, "sum", 1, lambda _: None)
        policy, lost = self.draft.policy(bounds), []
        for state, values, allowed in zip(self.states, self.values, self.allowed, strict=True):
            taken = policy.greedy(state, "".join("01"[int(flag)] for flag in allowed))
            lost.append(values[allowed].max() - values[taken])
        return np.mean(lost)


def numbers(*names):
    return [Attribute(name, "number") for name in names]


def multiplexer():
    states = list(product((0, 1), repeat=6))
    answers = [bits[2 + 2 * bits[0] + bits[1]] for bits in states]
    attributes = [Attribute(f"b{index}", "category") for index in range(6)]
    return Table(attributes, ["no", "yes"], states, np.eye(2)[answers])


def test_logic_becomes_lines(db):
    table = multiplexer()
    table.shortened(db)
    assert not table.policy.terms
    assert table.policy.size <= 12  # One line of three conditions for each address has as many.
    assert table.lost() == 0
    assert lines_of(table.run, table.draft) == table.policy.lines


def test_a_corner_becomes_one_line(db):
    states = np.random.default_rng(0).integers(20, size=(1500, 3))
    inside = (states[:, 0] > 11) & (states[:, 2] <= 6)
    table = Table(numbers(*"xyz"), ["wait", "act"], states, np.eye(2)[1 * inside])
    assert table.shortened(db) == ["IF x > 11 AND z <= 6 THEN act", "ELSE wait"]
    assert table.draft.entries[0].share == pytest.approx(inside.mean())


def test_a_slanted_border_becomes_a_scorecard(db):
    states = np.random.default_rng(0).normal(size=(1500, 4))
    values = np.column_stack([np.zeros(1500), states @ [2, -1, 0.5, 0]])
    table = Table(numbers(*"wxyz"), ["wait", "act"], states, values)
    table.shortened(db)
    slopes = {"wxyz"[each.read.attribute]: each.weight for each in table.policy.terms}
    assert {name: slope / slopes["w"] for name, slope in slopes.items()} == pytest.approx(
        {"w": 1, "x": -0.5, "y": 0.25}, abs=0.05
    )
    assert table.lost() < 0.002


def test_ordered_actions_become_a_formula(db):
    states = np.random.default_rng(0).random((1500, 3))
    values = -(((states @ [6, 0, -3] + 4)[:, None] - np.arange(1, 11)) ** 2)
    table = Table(numbers(*"xyz"), [f"price {level}" for level in range(1, 11)], states, values)
    heading, *_ = table.shortened(db, penalty=0.02)
    formula = re.fullmatch(r"ALWAYS the action nearest to (.+) \+ (.+) \* x - (.+) \* z", heading)
    assert list(map(float, formula.groups())) == pytest.approx([4, 6, 3], abs=0.3)
    assert table.lost() < 0.02


def test_a_family_is_one_line_and_equal_actions_are_drawn(db):
    names, random = ["north", "east", "south", "west"], np.random.default_rng(0)
    states = random.choice(["free", "wall", "pit"], (800, 4), p=[0.4, 0.4, 0.2])
    attributes = [Attribute(f"{name}_cell", "category") for name in names]
    table = Table(attributes, names, states, -1.0 * (states == "pit"), temperature=0.1)
    assert table.shortened(db, Limits(30, may_draw=True)) == [
        "AVOID ACTION IF ACTION_cell = pit",
        "ELSE any action, at random",
    ]


@pytest.mark.parametrize("length", [1, 2, 3])
def test_the_limits_and_bans_hold(db, tmp_path, length):
    table = multiplexer()
    table.shortened(db, Limits(length))
    assert table.policy.length <= length
    table.shortened(tmp_path / "few.db", Limits(30, features=length - 1))
    assert len(table.policy.rules) <= length - 1
    table.shortened(tmp_path / "free.db")
    banned = [entry.rule for entry in table.draft.entries[:length]]
    table.shortened(tmp_path / "banned.db", banned=banned)
    assert not {entry.rule for entry in table.draft.entries} & set(banned)


@pytest.mark.parametrize("seed", range(6))
def test_the_stored_policy_loses_what_the_search_reckoned(db, seed):
    random, names = np.random.default_rng(seed), ["red", "green", "blue"]
    states = random.integers(8, size=(400, 5))
    values = states @ random.normal(size=(5, 3)) * (seed % 2) + 4 * (states[:, :3] > 4)
    values = values + 6 * (states[:, 3:4] == random.integers(8, size=3))
    allowed = random.random((400, 3)) < 0.8
    allowed[np.arange(400), random.integers(3, size=400)] = True
    attributes = numbers(*(f"{name}_load" for name in names), "x", "y")
    table = Table(attributes, names, states, values, allowed)
    table.shortened(db, penalty=0.02)
    assert table.policy.size
    assert table.lost() == pytest.approx(table.losses.loss(table.policy))
