"""`fitted`'s rank-one updates against plain least squares."""

import numpy as np
import pytest

import fcqldb
from fcqldb.learners.fitted.design import Design
from fcqldb.learners.fitted.regression import Regression
from fcqldb.learners.fitted.sample import Sample
from fcqldb.learners.fitted.terms import ALL, Term
from fcqldb.rules.conditions import Condition
from fcqldb.store.states import read_states


def matches(rule, state):
    return all(condition.holds(state[condition.attribute]) for condition in rule)


def mixed_attributes(observation, info):
    """The maze, with a number that is sometimes missing."""
    position, up, _, down, *_ = observation.tolist()
    return {"place": position / 7 if position % 5 else None, "up": "abcd"[up], "down": down}


@pytest.fixture(params=[0, 1], ids=["categories", "numbers"])
def sample(request, db):
    attributes = mixed_attributes if request.param else None
    with fcqldb.Agent(db, attributes=attributes, seed=request.param) as agent:
        agent.learn(steps=800)
        with agent.writing() as loop:
            sample = Sample(loop.store, loop.learner.sampler)
            sample.values = list(read_states(loop.store.database, sample.states.tolist()).values())
            yield sample


def test_rank_one_updates_equal_a_fresh_least_squares_fit(sample):
    random = np.random.default_rng(1)
    rules = [
        (Condition(2, "=", value),)
        for value in list(dict.fromkeys(s[2] for s in sample.values))[:2]
    ]
    terms = [Term((), ALL), *(Term(rule, action) for rule in [(), *rules] for action in (0, 1, 2))]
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
                matches(terms[index].rule, sample.values[state])
                and terms[index].action in (action, ALL)
                for index in regression.chosen
            ]
            for state, action in zip(sample.pair_states, sample.pair_actions, strict=True)
        ])  # fmt: skip
        roots = np.sqrt(sample.weights)
        expected, (squares,), *_ = np.linalg.lstsq(columns * roots[:, None], targets * roots)
        assert regression.coefficients == pytest.approx(expected, abs=1e-5)
        assert regression.squares == pytest.approx(squares)
