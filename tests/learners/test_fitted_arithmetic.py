"""`fitted`'s shortcuts against plain arithmetic: counts held in bits, and rank-one updates."""

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.learners.fitted.design import ALL, INTERCEPT, Design, Term
from fcqldb.learners.fitted.regression import Regression
from fcqldb.learners.fitted.sample import Sample
from fcqldb.learners.fitted.search import Search
from fcqldb.learners.fitted.values import Iteration
from fcqldb.rules.conditions import Condition


def matches(rule, state):
    return all(condition.holds(state[condition.attribute]) for condition in rule)


def mixed_attributes(observation, info):
    """The maze, with a number that is sometimes missing."""
    position, up, _, down, *_ = observation.tolist()
    return {"place": position / 7 if position % 5 else None, "up": "abcd"[up], "down": down}


@pytest.fixture(params=[0, 1], ids=["categories", "numbers"])
def round_(request, db):
    attributes = mixed_attributes if request.param else None
    with fcqldb.Agent(db, attributes=attributes, seed=request.param) as agent:
        agent.learn(steps=800)
        with agent.writing() as loop:
            database = loop.store.database
            yield database, Sample(loop.store, database.rows("fitted/read_sample"), {})


def test_shortlisted_class_counts_equal_a_count_of_the_examples(round_):
    database, sample = round_
    fit = Iteration(sample, 0.5, 100, exploring=False).run([INTERCEPT])
    search = Search(database, fit, 500, np.random.default_rng(0))
    examples = database.select("SELECT * FROM examples JOIN blocks USING (block)")
    states = dict(zip(sample.state_ids.tolist(), sample.states, strict=True))
    first = search.shortlist([()])
    second = search.shortlist([candidate.rule for candidate in first[:6]])
    assert max(len(candidate.rule) for candidate in second) == 2
    for candidate in [*first[:15], *second[:25]]:
        mine = examples
        if candidate.action != ALL:
            mine = examples[examples["action_id"] == candidate.action]
        matched = pd.Series([matches(candidate.rule, states[i]) for i in mine["state_id"]])
        counted = matched.groupby(mine["class"].to_numpy()).agg(["sum", "size"])
        gain_ratio, counts = search.class_counts(candidate.rule, candidate.action)
        assert counts == list(counted.itertuples(name=None))
        assert gain_ratio == candidate.gain_ratio


def test_rank_one_updates_equal_a_fresh_least_squares_fit(round_):
    _, sample = round_
    random = np.random.default_rng(1)
    rules = [(Condition(1, "=", value),) for value in sample.columns[1].present[:2]]
    terms = [INTERCEPT, *(Term(rule, action) for rule in [(), *rules] for action in (0, 1, 2))]
    design = Design(sample, [term.rule for term in terms])
    targets = random.normal(size=len(sample.weights))
    regression = Regression(design, design.locate(terms), 3, targets)
    for _ in range(30):
        absent = sorted(set(range(len(terms))) - set(regression.chosen))
        if absent and (len(regression.chosen) < 3 or random.random() < 0.5):
            regression.insert(random.choice(absent))
        else:
            regression.remove(random.integers(1, len(regression.chosen)))
        columns = np.array([
            [
                matches(terms[index].rule, sample.states[state])
                and terms[index].action in (action, ALL)
                for index in regression.chosen
            ]
            for state, action in zip(sample.pair_states, sample.pair_actions, strict=True)
        ])  # fmt: skip
        roots = np.sqrt(sample.weights)
        expected, (squares,), *_ = np.linalg.lstsq(columns * roots[:, None], targets * roots)
        assert regression.coefficients == pytest.approx(expected, abs=1e-5)
        assert regression.squares == pytest.approx(squares)
