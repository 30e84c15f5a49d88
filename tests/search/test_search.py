"""The search counts as a plain loop does, and finds the rules and attributes that are there."""

from contextlib import closing
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import entropy

from fcqldb.rules.columns import Columns
from fcqldb.rules.conditions import Condition, Derived
from fcqldb.rules.text import parse_rule
from fcqldb.search.attributes import left_out, propose
from fcqldb.search.beam import Search
from fcqldb.search.conditions import conditions_on, short_number
from fcqldb.search.examples import Examples
from fcqldb.search.stakes import Stakes
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.database import Database

ATTRIBUTES = [Attribute(name, "number") for name in "xyz"]
ATTRIBUTES += [Attribute(name, "category") for name in "abc"]
SIZE = 1200
EVERY = np.arange(SIZE)


def drawn_states():
    random = np.random.default_rng(0)
    numbers = random.integers(100, size=(2, SIZE)).tolist()
    gappy = [None if value < -1 else value for value in random.normal(size=SIZE).tolist()]
    return list(zip(*numbers, gappy, *random.choice([*"pqrs"], (3, SIZE)).tolist(), strict=True))


STATES = drawn_states()
COLUMNS = Columns(ATTRIBUTES, STATES)


@pytest.fixture
def database(db):
    with closing(Database(db, write=True)) as opened, opened.transaction():
        yield opened


@pytest.fixture
def random():
    return np.random.default_rng(1)


def rule_of(text):
    return parse_rule(text, ATTRIBUTES)


def matched(rule):
    """The oracle: one state and one condition at a time."""

    def value(state, attribute):
        return attribute.of(state) if isinstance(attribute, Derived) else state[attribute]

    return np.array([all(c.holds(value(s, c.attribute)) for c in rule) for s in STATES])


def planted(text, random):
    """Action 1 does better under a rule, with noise."""
    actions = random.integers(2, size=SIZE)
    residuals = 3 * matched(rule_of(text)) * actions + random.normal(size=SIZE)
    return Examples(EVERY, actions, np.ones(SIZE), residuals - residuals.mean())


@pytest.mark.parametrize("action", [0, 1, -1])
def test_counts_and_gain_ratios_are_those_of_a_plain_loop(database, random, action):
    examples = planted("a = p", random)
    search = Search(database, COLUMNS, examples, (), random)
    texts = [
        "a = p",
        "a != p AND x > 40",
        "z IS MISSING",
        "z > 0 AND b IN (p, q)",
        "x - y <= 0",
        'a = "b"',
    ]
    rules = [*map(rule_of, texts), *(each.rule for each in search.beam([], 10_000)[:10])]
    edge = 0.35 * np.sqrt(np.mean(examples.residuals**2))
    classes = np.select(
        [examples.residuals < -edge, examples.residuals < edge], ["under", "near"], "over"
    )
    own = (examples.actions == action) | (action < 0)
    counted = search.class_counts([(rule, action) for rule in rules])
    for rule in rules:
        members = {name: own & (classes == name) for name in ("near", "over", "under")}
        counts = [(name, (m & matched(rule)).sum(), m.sum()) for name, m in members.items()]
        table = np.array([(inside, total - inside) for _, inside, total in counts])
        split = entropy(table.sum(axis=0))
        gain = entropy(table.sum(axis=1)) + split - entropy(table.ravel())
        assert counted[rule, action].counts == counts
        assert counted[rule, action].gain_ratio == pytest.approx(gain / split, abs=1e-6)


def test_the_beam_finds_a_conjunction_with_its_chi_square(database, random):
    examples = planted("a = p AND b != q", random)
    found = Search(database, COLUMNS, examples, (), random).beam([], 10_000)
    best = max(found, key=lambda candidate: candidate.score)
    assert best.rule == rule_of("a = p AND b != q")
    own = examples.residuals[matched(best.rule) & (examples.actions == 1)]
    assert best.score == pytest.approx(own.sum() ** 2 / (len(own) + 1), rel=0.1)


@pytest.mark.parametrize(
    ("low", "high", "clear", "cut"),
    [
        (80.0, 81.0, True, 80),
        (0.4812, 0.5377, True, 0.5),
        (-0.013, 0.021, True, 0),
        (80.0, 80.1, True, 80.05),
        (80.0, 80.1, False, 80),
        (1e-9, 3e-9, True, 2e-9),
    ],
)
def test_a_cut_has_few_digits(low, high, clear, cut):
    assert short_number(low, high, clear) == cut


@pytest.mark.parametrize("attribute", [0, 2, 3, Derived(0, 1, -1.0), Derived(3, 4, 0.0)])
def test_a_conditions_other_side_is_its_exact_negation(random, attribute):
    offered = list(conditions_on(COLUMNS, attribute, planted("a = p", random), random))
    assert offered
    for condition, negation in offered:
        assert 0 < matched([condition]).sum() < SIZE
        assert negation is None or (matched([condition]) != matched([negation])).all()


@pytest.mark.parametrize("text", ["x - y <= 0", "x + y > 100", 'a = "c"'])
def test_the_telling_pair_is_proposed_first(random, text):
    proposed = propose(COLUMNS, planted(text, random), set(), random)
    assert proposed[0] == rule_of(text)[0].attribute


def stakes(amounts, price):
    return Stakes(COLUMNS, EVERY, amounts, lambda named, _: price * (1 + named) / 2, range(6))


@pytest.mark.parametrize(
    "text",
    [
        "x > 97",
        "x > 33 AND x <= 71 AND a IN (p, s)",
        "y <= 46 AND z IS MISSING AND c != q",
        "z > 0.25",
    ],
)
def test_stakes_give_the_exact_ranges_and_sets(database, text):
    amounts = np.where(matched(rule_of(text)), 1.0, -1.0)
    assert stakes(amounts, 0.5).search(database, depth=4)[0] == rule_of(text)


def test_no_rule_is_found_where_none_earns_its_price(database, random):
    assert stakes(random.choice([-1.0, 1.0], SIZE, p=[0.8, 0.2]), 20).search(database, 4) == []


def test_a_polished_range_earns_as_much_as_any_other(random):
    amounts = random.normal(size=SIZE) - 0.05
    polisher = Stakes(COLUMNS, EVERY, amounts, lambda *_: 1.0, [0])
    x = np.array([state[0] for state in STATES])
    best = max(
        amounts[(x > low) & (x <= high)].sum() - (low >= 0) - (high < 99)
        for low, high in combinations(range(-1, 100), 2)
    )
    assert polisher.earnings(polisher.polished((Condition(0, ">", 50),))) == pytest.approx(best)


def test_of_a_wide_state_the_telling_attributes_are_tried_and_all_are_counted(database, random):
    numbers = random.normal(size=(SIZE, 100))
    attributes = [Attribute(f"x{index}", "number") for index in range(100)]
    columns = Columns(attributes, list(map(tuple, numbers.tolist())))
    residuals = 3.0 * (numbers[:, 71] > 1.9) + 0.6 * (numbers[:, 13] > 0) + random.normal(size=SIZE)
    examples = Examples(EVERY, 0 * EVERY, np.ones(SIZE), residuals - residuals.mean())
    untried = left_out(columns, range(100), examples, {5}, random)
    assert len(untried) == 100 - 17  # 17 numbers of 12 cuts each are the first to pass 200 tests.
    assert untried.keys().isdisjoint({5, 13, 71})
    search = Search(database, columns, examples, (), random)
    assert search.conditions_on(range(100)) == pytest.approx(100 * 12 * 2, rel=0.05)
    assert not left_out(COLUMNS, range(6), examples, set(), random)
