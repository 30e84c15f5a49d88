"""Derived attributes in rule text, and in a run that is steered by them."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fcqldb
from fcqldb.rules.conditions import Condition, Derived, conjunction
from fcqldb.rules.text import parse_rule, rule_text
from fcqldb.spaces.attributes import Attribute
from tests.support.audited_runs import Doors, tamper
from tests.support.made_policies import made

PARTS = ((0, "round"), (1, "square"), (2, "tail"))
ATTRIBUTES = [
    *(Attribute(name, "number") for name in ("a", "b", "wait-time", "dose mg")),
    *(Attribute(name, "category", labels=PARTS) for name in ("head", "body", "tail")),
    *(Attribute(name, "category", type="text") for name in ("home", "work")),
]

names = st.sampled_from(
    [
        "a",
        "b",
        "a-b",
        "a-",
        "-",
        "+",
        "*",
        "a.b",
        "a b",
        "e5",
        "1e",
        "2",
        "t",
        "AND",
        "in",
        "'",
        '"',
    ]
) | st.text(max_size=4)
cuts = st.sampled_from([0.0, -5e-324, 2.0, 1e16]) | st.floats(allow_nan=False, allow_infinity=False)
thresholds = st.sampled_from(["<=", ">"])
sums = st.builds(Derived, st.just(0), st.just(1), st.sampled_from([1.0, -1.0]) | cuts.filter(bool))
conditions = st.one_of(
    st.builds(Condition, sums, thresholds, cuts),
    st.builds(Condition, sums, st.sampled_from(["=", "!="]), st.sampled_from([None, 2.5])),
    st.builds(
        Condition, st.sampled_from([Derived(1, 0, -1.0), Derived(1, 0, 3.0)]), thresholds, cuts
    ),
    st.builds(
        Condition,
        st.sampled_from([Derived(0, 1, 0), Derived(2, 3, 0)]),
        st.just("="),
        st.integers(0, 1),
    ),
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(names, min_size=4, max_size=4, unique=True),
    st.sampled_from(["any", "text", "code", "boolean", "mixed"]),
    st.lists(conditions, max_size=3),
)
def test_text_round_trip(names, type_, terms):
    attributes = [Attribute(name, "number") for name in names[:2]]
    attributes += [Attribute(name, "category", type=type_) for name in names[2:]]
    terms += [Condition(2, "!=", name) for name in names if type_ == "any"]
    rule = conjunction(terms)
    assert parse_rule(rule_text(rule, attributes), attributes) == rule


@pytest.mark.parametrize(
    ("written", "condition", "typed"),
    [
        ("a <= b", ((0, 1, -1), "<=", 0), ["b >= a", "a-b<=0", "0 >= a - b", "b - a >= -0"]),
        ("b > a", ((1, 0, -1), ">", 0), ["a < b", '"a"<"b"']),
        ("a - b <= 2", ((0, 1, -1), "<=", 2), ["a <= b + 2", "a<=b+2", "a -2 <= b", "-b+a <= 2"]),
        ("b - a <= -2", ((1, 0, -1), "<=", -2), ["a - b >= 2"]),
        ("a + b > 1e+20", ((0, 1, 1), ">", 1e20), ["b+a>1e+20"]),
        (
            "b + 0.3 * a <= 0.01",
            ((1, 0, 0.3), "<=", 0.01),
            ["3e-1*a+b <= .01", "b + a*0.3 <= 0.01"],
        ),
        ("a - 3 * b >= 0", ((0, 1, -3), ">", -5e-324), ["a >= 3*b", "3 * b <= a"]),
        ("a + b < 1", ((0, 1, 1), "<=", 1 - 2**-53), ["1 > a + b"]),
        ("wait-time - a > 1", ((2, 0, -1), ">", 1), ["wait-time-a > 1"]),
        ('a - 2 * "dose mg" > 0', ((0, 3, -2), ">", 0), ['a>2*"dose mg"']),
        ("a - b IS MISSING", ((0, 1, -1), "=", None), ["b - a is missing"]),
        ("a = b", ((0, 1, 0), "=", 1), ["b = a", "a - b = 0"]),
        ("head != body", ((4, 5, 0), "=", 0), ["body != head", 'head != "body"']),
        ('head = "tail"', ((4, 6, 0), "=", 1), ["tail = head"]),
        ("head = tail", (4, "=", "tail"), ["head = 'tail'", "head = 2"]),
        ('home = "work"', ((7, 8, 0), "=", 1), ['work = "home"']),
        ("home = work", (7, "=", "work"), ["home = 'work'"]),
        ("home = a-b", (7, "=", "a-b"), ['home = "a-b"']),
    ],
)
def test_each_way_of_typing_a_condition_is_one_rule(written, condition, typed):
    for text in [written, *typed]:
        rule = parse_rule(text, ATTRIBUTES)
        assert (rule, rule_text(rule, ATTRIBUTES)) == ((condition,), written), text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a + bb > 1", "attribute 'bb'"),
        ("wait-tim > 1", "Did you mean 'wait-time'"),
        ("a <= c", "not a number or an attribute"),
        ("a * b > 1", "not multiplied"),
        ("a + b + wait-time > 1", "two different attributes"),
        ("a <= a", "two different attributes"),
        ("2 * a - a > 1", "two different attributes"),
        ("2 * a + 3 * b > 1", "only one of two"),
        ("a + 0 * b > 1", "may not be 0"),
        ("a + > 1", "expected a number or an attribute after"),
        ("a + * b > 1", "did not expect '[*]'"),
        ("head <= body", "head is a category"),
        ("a = head", "one is numeric and one a category"),
        ("a - b IN (1, 2)", "single attribute"),
        ("a + 1e200 * 1e200 * b > 0", "too large"),
    ],
)
def test_bad_text_names_its_fault(text, message):
    with pytest.raises(fcqldb.Error, match=message):
        parse_rule(text, ATTRIBUTES)


def test_views_and_large_batches_know_both_parts(db, cli):
    attributes = [Attribute(name, "number") for name in "xyz"]
    with made(db, attributes, [0, 1], [("x - 2 * y > 1", [0, 1])]) as knowledge:
        assert knowledge.sql("SELECT * FROM feature_conditions").to_numpy().tolist() == [
            [1, "x - 2 * y", ">", 1, 0]
        ]
        assert knowledge.sql("SELECT * FROM derived_attributes").to_numpy().tolist() == [
            [1, 0, "x - 2 * y", "x", "y", -2]
        ]
        frame = pd.DataFrame({"x": 3, "y": [1, 0.5, None] * 2000, "z": 0})
        assert knowledge.predict(frame)[0].tolist() == [0, 1, 0] * 2000
    usage = cli("query", db, "attribute_usage").output.split()
    assert usage[-6:] == ["x", "1", "y", "1", "z", "0"]


def test_a_steered_run_obeys_verifies_and_has_a_past(db):
    with fcqldb.Agent(db, Doors(), "fcql", delay=3, features=["lamp = lock"]) as agent:
        agent.learn(steps=100).forbid("left", "noise != lamp")
        agent.learn(steps=300)
        taken = agent.sql(
            "SELECT tick > 100 AS later, sum(steps.action_name = 'left') AS times "
            "FROM steps JOIN rule_matches USING (state_id) JOIN prohibitions USING (feature_id) "
            "GROUP BY 1 ORDER BY 1"
        )
        assert (taken.times > 0).tolist() == [True, False]
        assert agent.verify().ok
        with agent.as_of(steps=50) as past:
            assert "lamp = noise" not in set(past.sql("SELECT * FROM derived_attributes").attribute)
            copy = past.backup(db.with_name("past.db"))
    with fcqldb.open(copy) as past:
        assert set(past.sql("SELECT * FROM derived_condition").text) == {"lamp = lock"}
        assert past.verify().ok
    tamper(db, "UPDATE derived_condition SET text = 'lock = noise'")
    with fcqldb.open(db) as knowledge:
        assert "derived_condition" in str(knowledge.verify())
