"""Pairing, intervals and totals, against calculations by hand."""

import numpy as np
import pytest

from benchmarks.suite.arms import Arm
from benchmarks.suite.comparison import Comparison
from benchmarks.suite.intervals import mean_difference
from benchmarks.suite.results import Result

OLD, NEW = Arm("old", "aaaa", {}), Arm("new", "bbbb", {})
# The 97.5th percentiles of Student's t, from a printed table.
T_2, T_4 = 4.303, 2.776


def runs(arm, task, scores, seconds=1.0, sizes=(None,) * 3):
    pairs = enumerate(zip(scores, sizes, strict=True))
    return [Result(arm.key, task, seed, score, seconds, 1, size) for seed, (score, size) in pairs]


def compared(results):
    tasks = list(dict.fromkeys(result.task for result in results))
    return Comparison({each.key: each for each in results}, [OLD, NEW], tasks, range(3))


def test_runs_are_paired_by_seed_whatever_their_order():
    # The differences are 0.1, 0.2 and 0.3, whose standard deviation is 0.1.
    results = runs(OLD, "maze", [0.8, 0.1, 0.4]) + runs(NEW, "maze", [0.9, 0.3, 0.7])[::-1]
    margin = T_2 * 0.1 / 3**0.5
    expected = pytest.approx((0.2, 0.2 - margin, 0.2 + margin), abs=1e-4)
    assert compared(results).difference(NEW, ["maze"]) == expected


def test_the_variances_of_tasks_add_and_their_levels_do_not():
    # Each task's mean has a variance of 0.01 / 3, with 2 degrees of freedom.
    margin = T_4 * (2 * 0.01 / 3) ** 0.5 / 2
    found = mean_difference(np.array([[0.1, 0.2, 0.3], [-0.5, -0.7, -0.6]]))
    assert found == pytest.approx((-0.2, -0.2 - margin, -0.2 + margin), abs=1e-4)


def test_a_task_that_never_differs_adds_no_degrees_of_freedom():
    margin = T_2 * 0.1 / 3**0.5 / 2
    found = mean_difference(np.array([[0.1, 0.2, 0.3], [0, 0, 0]]))
    assert found == pytest.approx((0.1, 0.1 - margin, 0.1 + margin), abs=1e-4)


def test_one_seed_gives_no_interval():
    assert mean_difference(np.array([[0.5], [0.0]])) == (0.25, None, None)


def test_scores_are_cut_before_they_are_compared():
    comparison = compared(runs(OLD, "maze", [-3, 1, 0.5]) + runs(NEW, "maze", [0, 1.4, 0.5]))
    assert comparison.scores(OLD, ["maze"]).tolist() == [[0, 1, 0.5]]
    assert comparison.difference(NEW, ["maze"]) == (0, 0, 0)


def test_a_setback_needs_its_whole_interval_below_the_margin():
    # The intervals end at -0.475, -0.052 and -0.075.
    scores = {"maze": [0.49, 0.5, 0.51], "taxi": [0.6, 0.7, 0.8], "lake": [0.89, 0.9, 0.91]}
    results = []
    for task, new in scores.items():
        results += runs(OLD, task, [1, 1, 1]) + runs(NEW, task, new)
    assert compared(results).setbacks(NEW) == ["maze"]


def test_the_tables_count_a_crash_as_0_and_a_model_as_large():
    results = [
        *runs(OLD, "maze", [0.5] * 3, seconds=2),
        *runs(NEW, "maze", [1] * 3, seconds=3, sizes=[15, 16, None]),
        *runs(OLD, "linear", [0.5] * 3, seconds=4),
        *runs(NEW, "linear", [0.75] * 2, seconds=0.5, sizes=[2, 4]),
        Result(NEW.key, "linear", 2, error="ValueError: no rows"),
    ]
    lines = [" ".join(line.split()) for line in compared(results).text().splitlines()]
    assert "maze 0.500 2.0 model 1.000 3.0 16 +0.500 (+0.500 to +0.500)" in lines
    # The differences 0.25, 0.25 and -0.5 have a standard error of 0.25.
    assert "logs (1) 0.500 4.0 model 0.500 0.5 3 +0.000 (-1.076 to +1.076)" in lines
    assert "all (2) 0.500 3.0 model 0.750 2.0 15 +0.250 (-0.288 to +0.788)" in lines
    # The ratio is 10 to 14, as it leaves out the pair of the crashed run.
    assert "B new bbbb 10 0.71 50%" in lines
    assert "B linear 2 ValueError: no rows" in lines
