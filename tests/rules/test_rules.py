"""Rule text reads back as it was written, and SQL and Python match the same states."""

from contextlib import closing
from itertools import product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fcqldb import Error
from fcqldb.rules.columns import Columns
from fcqldb.rules.conditions import Condition, Derived, conjunction
from fcqldb.rules.text import parse_rule, rule_text
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.database import Database
from fcqldb.store.writer import Evidence
from fcqldb.training.loop import Loop, describe_run

ATTRIBUTES = [
    Attribute("cell", "category", labels=((0, "empty"), (1, "food"))),
    Attribute("dose mg", "number"),
    Attribute("note", "category"),
]

awkward = st.sampled_from(
    ["AND", "true", "missing", "3", "1e5", "it's", '"', "", " ", "a\nb", "(,"]
)
texts = awkward | st.text(max_size=6)
numbers = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False)
values = texts | numbers | st.none()
conditions = st.one_of(
    st.builds(Condition, st.just(0), st.sampled_from(["=", "!="]), values),
    st.builds(Condition, st.just(0), st.just("in"), st.lists(values, min_size=1).map(tuple)),
    st.builds(Condition, st.just(1), st.sampled_from(["=", "!=", "<=", ">"]), numbers),
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(texts, min_size=2, max_size=2, unique=True), st.lists(conditions, max_size=4))
def test_text_round_trip(names, terms):
    attributes = [Attribute(names[0], "category"), Attribute(names[1], "number")]
    rule = conjunction(terms)
    assert parse_rule(rule_text(rule, attributes), attributes) == rule


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ('"dose mg"<=2.50 and cell=1', 'cell = food AND "dose mg" <= 2.5'),
        ('"dose mg" > 1 AND "dose mg" > 3.0', '"dose mg" > 3'),
        ("note in (b, 10, 9, missing, a, b)", "note IN (9, 10, a, b, MISSING)"),
        ("note is not missing AND note = 'it''s'", "note = 'it''s'"),
        ("note = 9223372036854775807", "note = 9223372036854775807"),
        (" true ", "TRUE"),
    ],
)
def test_text_is_made_canonical(typed, written):
    assert rule_text(parse_rule(typed, ATTRIBUTES), ATTRIBUTES) == written


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected an attribute"),
        ("cel = food", "Did you mean 'cell'"),
        ("cell = fod", "Did you mean 'food'"),
        ("cell > 0", "needs a numeric attribute"),
        ("cell = food OR cell = empty", "expected AND"),
        ("note = 'open", "expected a value"),
        ('"dose mg" = high', "not a number"),
        ('"dose mg" > 1e999', "too large"),
        ("note IN (a, b", "at the end"),
        ("note = a; DROP TABLE step", "expected AND"),
        (7, "A rule is text"),
    ],
)
def test_bad_text_names_its_fault(text, message):
    with pytest.raises(Error, match=message):
        parse_rule(text, ATTRIBUTES)


NUMBERS = [-1, 0, 0.1, 0.30000000000000004, 0.3, 2, 2.0, 2**53 + 1, float(2**53)]
DOMAINS = [["empty", "food", None], [*NUMBERS, None], ["2", 2, "", "A", "a", None]]


def random_condition(random):
    attribute = random.randrange(3)
    op = random.choice(["=", "!=", "in", *(["<=", ">"] * 2 if attribute == 1 else [])])
    if op == "in":
        return Condition(attribute, op, tuple(random.sample(DOMAINS[attribute], 2)))
    return Condition(
        attribute, op, random.choice(NUMBERS if op in "<=>" and op != "=" else DOMAINS[attribute])
    )


@pytest.mark.parametrize("seed", range(3))
def test_sql_and_python_match_the_same_states(db, seed):
    random = Random(seed)
    drawn = [[random_condition(random) for _ in range(random.randrange(4))] for _ in range(100)]
    run = describe_run("q-learning", {}, 0, ATTRIBUTES, [Action(0, "wait")])
    with closing(Database(db, write=True)) as database, database.transaction():
        store = Loop(database, run).store
        features = [store.adopt(conjunction(terms), "given", Evidence()) for terms in drawn]
        states = {store.state_ids[state]: state for state in product(*DOMAINS)}
        store.flush()
        by_sql = set(database.driver.execute("SELECT feature_id, state_id FROM feature_matches"))
        reloaded = Loop(database).store.policy
    by_definition = {
        (feature.feature_id, state_id)
        for feature, terms in zip(features, drawn, strict=True)
        for state_id, state in states.items()
        if all(term.holds(state[term.attribute]) for term in terms)
    }
    assert by_sql == by_definition
    for policy in (store.policy, reloaded):
        indexed = {(f.feature_id, i) for i, state in states.items() for f in policy.matching(state)}
        assert indexed == by_definition


PAIRED = [Attribute(name, "number") for name in "xy"] + [Attribute(n, "category") for n in "pq"]
PAIRED_DOMAINS = [
    [0, 0.1, 0.3, -2.5, 3, 1e308, None],
    [0.0, 0.1, 0.2, 3.0, -1e308, None],
    ["2", 2, "a", None],
    [None, "a", "A", 2.0],
]


def derived_value(attribute, state):
    """The definition, written out again."""
    if not isinstance(attribute, Derived):
        return state[attribute]
    first, second = state[attribute.first], state[attribute.second]
    if attribute.weight == 0:
        return 1 if None not in (first, second) and first == second else 0
    return None if None in (first, second) else first + attribute.weight * second


def random_derived_condition(random):
    if random.random() < 0.3:
        return Condition(Derived(*random.choice([(0, 1), (2, 3)]), 0.0), "=", random.randrange(2))
    if random.random() < 0.2:
        return Condition(0, random.choice(["<=", ">"]), 0.1)
    attribute = Derived(*random.sample(range(2), 2), random.choice([-1.0, 1.0, 0.3, -7.0]))
    cut = derived_value(attribute, [random.choice(each[:4]) for each in PAIRED_DOMAINS])
    op = random.choice(["<=", ">"] * 3 + ["=", "!="])
    return Condition(attribute, op, None if op[0] in "=!" and random.random() < 0.5 else cut)


@pytest.mark.parametrize("seed", range(3))
def test_every_matcher_agrees_on_derived_attributes(db, seed):
    random = Random(seed)
    drawn = [[random_derived_condition(random) for _ in range(1 + i % 3)] for i in range(60)]
    rules, states = list(map(conjunction, drawn)), list(product(*PAIRED_DOMAINS))
    expected = [
        [all(c.holds(derived_value(c.attribute, state)) for c in terms) for state in states]
        for terms in drawn
    ]
    run = describe_run("q-learning", {}, 0, PAIRED, [Action(0, "wait")])
    with closing(Database(db, write=True)) as database, database.transaction():
        store = Loop(database, run).store
        ids = [store.adopt(rule, "given", Evidence()).feature_id for rule in rules]
        state_ids = [store.state_ids[state] for state in states]
        store.flush()
        by_sql = set(database.driver.execute("SELECT feature_id, state_id FROM feature_matches"))
        policy = Loop(database).store.policy
    assert [[(i, state_id) in by_sql for state_id in state_ids] for i in ids] == expected
    assert [policy.features[i].rule for i in ids] == rules
    matched = [policy.matching(state) for state in states]
    assert [[policy.features[i] in each for each in matched] for i in ids] == expected
    signatures = policy.matcher.signatures(states)
    assert [[bool(bits >> i & 1) for bits in signatures] for i in range(len(ids))] == expected
    columns, some = Columns(PAIRED, states), random.sample(range(len(states)), 50)
    assert columns.matrix(rules).tolist() == expected
    for rule, row in zip(rules, expected, strict=True):
        assert columns.matching(rule, some).tolist() == [row[i] for i in some]


def test_a_value_on_a_threshold_is_below_it():
    assert Condition(0, "<=", 0.1).holds(0.1)
    assert not Condition(0, ">", 0.1).holds(0.1)
    assert not Condition(0, "<=", 0.1).holds(None)
    assert not Condition(0, ">", 0.1).holds(None)


@pytest.mark.parametrize(
    ("type_", "token", "value"),
    [
        ("boolean", "true", 1),
        ("code", "'007'", 7),
        ("text", "01", "01"),
        ("text", "1.10", "1.10"),
        ("date", "2024-01-31T00:00", "2024-01-31"),
    ],
)
def test_a_value_in_a_rule_is_read_as_its_attribute_is(type_, token, value):
    attributes = [Attribute("v", "category", type=type_)]
    rule = parse_rule(f"v = {token}", attributes)
    assert (
        rule == parse_rule(rule_text(rule, attributes), attributes) == (Condition(0, "=", value),)
    )
