"""Own attributes are found by their names, and a family matches as its members do."""

import numpy as np
import pytest

from fcqldb import Error
from fcqldb.rules.columns import Columns
from fcqldb.rules.families import Families
from fcqldb.rules.text import parse_rule, rule_text
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute


def families(attributes, actions, kind="number", **declared):
    named = [Action(index, name) for index, name in enumerate(actions.split())]
    return Families([Attribute(name, kind) for name in attributes.split()], named, declared)


@pytest.mark.parametrize(
    ("attributes", "actions", "own"),
    [
        ("position up_1 up_2 down_1 down_2", "up down", "ACTION_1 ACTION_2"),
        ("up down previous_up previous_down", "up down", "ACTION previous_ACTION"),
        ("queue_a queue_b queue_c", "send_a send_b send_c wait", "queue_ACTION"),
        ("c1 c2 c3", "c1 c2 c3", "ACTION"),
        ("load0 load1", "0 1", "loadACTION"),
        ("priceRedWine priceRedTea", "red_wine red_tea", "priceACTION"),
        ("x0 x1 x2", "0 1", ""),
        ("age income", "treat control", ""),
    ],
)
def test_names_show_the_own_attributes(attributes, actions, own):
    found = families(attributes, actions)
    assert [found.attributes[place].name for place in found.own] == own.split()


def test_a_declared_family_has_a_member_for_each_action_that_it_names():
    found = families("x y z", "left right stay", gap={"left": "z", "right": "x"})
    members = found.members(parse_rule("gap > 2 AND y <= 0", found.attributes))
    texts = {action: rule_text(rule, found.attributes) for action, rule in members.items()}
    assert texts == {0: "y <= 0 AND z > 2", 1: "x > 2 AND y <= 0"}


@pytest.mark.parametrize(
    ("own", "message"),
    [({"lft": "x", "right": "y"}, "lft"), ({"left": "w", "right": "y"}, "'w'"), ({}, "two")],
)
def test_a_wrong_declaration_is_refused(own, message):
    with pytest.raises(Error, match=message):
        families("x y", "left right", gap=own)


@pytest.mark.parametrize("text", ["at_ACTION = 1", "at_ACTION != 2 AND z = 0", 'at_ACTION = "z"'])
def test_the_columns_of_pairs_match_as_the_members_do(text):
    found, random = families("at_a z at_b", "a b", "category"), np.random.default_rng(0)
    columns = Columns(found.attributes[:3], list(map(tuple, random.integers(3, size=(40, 3)))))
    states, actions = random.integers(40, size=200), random.integers(2, size=200)
    rule = parse_rule(text, found.attributes)
    by_member = columns.matrix(list(found.members(rule).values()))[actions, states]
    assert by_member.any()
    assert (found.columns(columns, states, actions).matching(rule) == by_member).all()
