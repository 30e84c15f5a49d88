"""The search counts as a plain loop does, and finds the rules and attributes that are there."""

from contextlib import closing
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import entropy

from fcqldb.rules.columns import Columns
from fcqldb.rules.conditions import Condition
from fcqldb.rules.families import Families
from fcqldb.rules.text import parse_rule
from fcqldb.search.beam import search
from fcqldb.search.conditions import conditions_on, short_number
from fcqldb.search.evidence import Contender, evidence_for
from fcqldb.search.examples import Examples, priority_sample
from fcqldb.search.stakes import Stakes
from fcqldb.spaces.actions import Action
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
    return np.array([all(c.holds(state[c.attribute]) for c in rule) for state in STATES])


def searched(database, amounts, random, columns=COLUMNS, **options):
    families = Families(columns.attributes, [Action(0, "only")], {})
    examples = Examples(EVERY, 0 * EVERY, 0 * EVERY + 1, amounts)
    return [
        rule for rule, _ in search(database, columns, families, examples, (), random, **options)
    ]


def gain_ratio(matches, is_over):
    table = np.histogram2d(1 * is_over, 1 * matches, bins=2, range=[(0, 1), (0, 1)])[0]
    split = entropy(table.sum(axis=0))
    return (entropy(table.sum(axis=1)) + split - entropy(table.ravel())) / split


def test_the_evidence_has_the_counts_and_gain_ratios_of_a_plain_loop(database, random):
    amounts = matched(rule_of("a = p")) + random.normal(size=SIZE)
    texts = ["a = p", "a != p AND x > 40", "z IS MISSING", "z > 0 AND b IN (p, q)"]
    ranked = [Contender(text, 1.0, matched(rule_of(text)), amounts) for text in texts]
    found, is_over = evidence_for(database, ranked, ""), amounts > 0
    assert found.class_counts == [
        (name, (members & ranked[0].matches).sum(), members.sum())
        for name, members in (("over", is_over), ("under", ~is_over))
    ]
    ratios = [found.gain_ratio, *(rival.gain_ratio for rival in found.rivals)]
    assert ratios == pytest.approx([gain_ratio(c.matches, is_over) for c in ranked], abs=1e-6)


def test_the_gain_ratio_orders_the_shortlist(database, random):
    """The common rule has the higher gain and chi-square, and the rare one the higher ratio."""
    rare, common = matched(rule_of("z IS MISSING")), matched(rule_of("x > 49"))
    is_over = rare | (random.random(SIZE) < np.where(common, 0.5, 0.02))
    found = searched(database, np.where(is_over, 1.0, -1.0), random, one_sided=True)
    shortlist = [rule for rule in found if len(rule) == 1]
    ratios = [gain_ratio(matched(rule), is_over) for rule in shortlist]
    assert len(shortlist) > 5
    assert ratios == pytest.approx(sorted(ratios, reverse=True), abs=1e-3)


@pytest.mark.parametrize("text", ["a = p AND b != q", "a = q AND b = r AND z IS MISSING"])
def test_the_beam_finds_a_planted_conjunction(database, random, text):
    amounts = 5 * matched(rule_of(text)) + random.normal(size=SIZE)
    assert rule_of(text) in searched(database, amounts - amounts.mean(), random)


def test_a_priority_sample_keeps_large_sizes_and_stands_for_the_rest(random):
    sizes = np.append(random.exponential(size=200), [0, 500])
    totals = np.zeros(len(sizes))
    for _ in range(2000):
        places, stood_for = priority_sample(sizes, 20, random)
        totals[places] += stood_for / 2000
    assert len(places) == 20
    assert totals[200:] == pytest.approx([0, 500])
    assert totals[:100].sum() == pytest.approx(sizes[:100].sum(), rel=0.03)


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


@pytest.mark.parametrize("attribute", [0, 2, 3])
def test_a_conditions_other_side_is_its_exact_negation(random, attribute):
    offered = conditions_on(COLUMNS, attribute, np.ones(SIZE), 10, random)
    assert offered
    for condition, *negation in offered:
        assert 0 < matched([condition]).sum() < SIZE
        assert not negation or (matched([condition]) != matched(negation)).all()


@pytest.mark.parametrize(
    ("rough", "text"),
    [
        ("x > 80 AND y > 10", "x > 97"),
        ("x > 50 AND a = p", "x > 33 AND x <= 71 AND a IN (p, s)"),
        ("y <= 60 AND z IS MISSING AND c = p", "y <= 46 AND z IS MISSING AND c != q"),
        ("z > 0", "z > 0.25"),
    ],
)
def test_polishing_gives_the_exact_ranges_and_sets(rough, text):
    amounts = np.where(matched(rule_of(text)), 1.0, -1.0)
    assert Stakes(COLUMNS, EVERY, amounts).polished(rule_of(rough)) == rule_of(text)


def test_a_polished_range_earns_as_much_as_any_other(random):
    amounts = random.normal(size=SIZE) - 0.05
    polisher = Stakes(COLUMNS, EVERY, amounts, lambda *_: 1.0)
    x = np.array([state[0] for state in STATES])
    best = max(
        amounts[(x > low) & (x <= high)].sum() - (low >= 0) - (high < 99)
        for low, high in combinations(range(-1, 100), 2)
    )
    assert polisher.earnings(polisher.polished((Condition(0, ">", 50),))) == pytest.approx(best)


def test_of_a_wide_state_the_telling_attributes_are_tried(database, random):
    numbers = random.normal(size=(SIZE, 200))
    attributes = [Attribute(f"x{index}", "number") for index in range(200)]
    columns = Columns(attributes, list(map(tuple, numbers.tolist())))
    amounts = 2.0 * (numbers[:, 171] > 0) * (numbers[:, 13] > 0) + random.normal(size=SIZE)
    found = searched(database, amounts - amounts.mean(), random, columns)
    assert {13, 171} in [{condition.attribute for condition in rule} for rule in found]
