"""Who wins a contest, given the scores."""

from math import inf

import numpy as np
import pytest
from scipy.stats import ttest_rel

from fcqldb.learners.fitted.contests import lead, winner
from fcqldb.store.turns import CHALLENGER, PUBLISHED, Turn

SHORT, MODEL, HOLDER = Turn(CHALLENGER, 3), Turn(CHALLENGER, 2), Turn(PUBLISHED, 1)
LUCK = np.array([30.0, -20, 5, -15])
"""Of the episodes, which all the entrants play."""
JITTER = np.array([0.1, -0.1, 0.1, -0.1])


def test_a_lead_is_the_paired_t_statistic():
    first, second = np.random.default_rng(0).normal(size=(2, 9))
    assert lead(first, second) == pytest.approx(ttest_rel(first, second).statistic, abs=1e-4)


@pytest.mark.parametrize(
    ("short", "model", "holder", "holder_size", "expected"),
    [
        (100, 100, 90, 5, SHORT),
        (98.5, 100, 90, 5, SHORT),  # Within 2% of what the best gains over chance.
        (97.5, 100, 90, 5, MODEL),
        (90, 95, 100, 5, HOLDER),
        (90, 100, 99, 5, HOLDER),  # A short holder has the same allowance.
        (90, 100, 99, inf, MODEL),
        (99, 90, 100, inf, SHORT),
        (99, 90, 100, 9, HOLDER),  # Between two short policies there is none.
        (100, 90, 100, 5, SHORT),  # The newer has seen more.
    ],
)
def test_the_short_policy_wins_unless_it_is_measurably_behind(
    short, model, holder, holder_size, expected
):
    scores = {SHORT: short + LUCK + JITTER, MODEL: model + LUCK - JITTER, HOLDER: holder + LUCK}
    assert winner(scores, {SHORT: 5, MODEL: inf, HOLDER: holder_size}, chance=0) == expected


@pytest.mark.parametrize(("size", "expected"), [(4, SHORT), (5, HOLDER), (6, HOLDER)])
def test_an_exact_tie_replaces_only_a_longer_policy(size, expected):
    scores = {SHORT: LUCK, MODEL: LUCK - 50, HOLDER: LUCK}
    assert winner(scores, {SHORT: size, MODEL: inf, HOLDER: 5}, chance=-100) == expected


def test_noise_is_no_reason_to_publish_the_model():
    scores = {SHORT: 90 + 3 * LUCK, MODEL: 100 - LUCK, HOLDER: 0 * LUCK}
    assert winner(scores, {SHORT: 5, MODEL: inf, HOLDER: 5}, chance=0) == SHORT


@pytest.mark.parametrize(
    ("size", "score", "expected"),
    [(5, 101, SHORT), (9, 101, HOLDER), (9, 110, SHORT), (30, 101, HOLDER)],
)
def test_a_longer_policy_must_be_measurably_better(size, score, expected):
    scores = {SHORT: score + LUCK + JITTER, MODEL: LUCK, HOLDER: 100 + LUCK}
    assert winner(scores, {SHORT: size, MODEL: inf, HOLDER: 5}, chance=0) == expected
