"""The evidence and the estimates, against calculations from the table itself."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fcqldb
from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.rules.conditions import Condition
from fcqldb.store.database import Database
from fcqldb.store.writer import Store
from tests.support.decision_logs import contents, dosing_log, rows


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A noisy log with each row's `held` flag, and its knowledge base."""
    log = dosing_log(1000).assign(p=0.5)
    log["weight"] += np.arange(1000) * 1e-4  # Equal situations are told apart by their rewards.
    log["outcome"] += np.random.default_rng(1).normal(0, 0.3, len(log))
    path = tmp_path_factory.mktemp("evidence") / "run.db"
    with fcqldb.fit(path, log, "dose", "outcome", propensity="p") as knowledge:
        held = knowledge.sql("SELECT held_out FROM steps ORDER BY source_row")["held_out"] == 1
        yield log.assign(held=held), knowledge


def test_an_auditor_can_follow_a_rule_to_its_rows(fitted):
    log, knowledge = fitted
    found = knowledge.sql("SELECT * FROM evidence WHERE rule != 'TRUE' AND action = 'high'").iloc[0]
    for_smokers = found["rule"] in ("smoker = 1", "smoker != 0")
    matched = log[(log["smoker"] == for_smokers) & (log["dose"] == "high")]
    query = "SELECT source_row FROM evidence_rows WHERE feature_id = ? AND action = 'high'"
    assert [n for (n,) in rows(knowledge, query, found["feature_id"])] == list(matched.index + 1)

    held = matched["outcome"][matched["held"]]
    assert (found["rows"], found["held_out_rows"]) == (len(matched) - len(held), len(held))
    assert found["mean_reward"] == pytest.approx(matched["outcome"][~matched["held"]].mean())
    both = knowledge.sql("SELECT * FROM evidence WHERE feature_id = ?", [found["feature_id"]])
    lead = found["effect"] - both.set_index("action")["effect"]["low"]
    assert lead == pytest.approx(-1.25 if for_smokers else 1.5, abs=0.1)
    steps = knowledge.sql("SELECT * FROM adjusted_steps ORDER BY source_row")
    values = knowledge.action_values(log)
    taken = np.where(log["dose"] == "high", values["high"], values["low"])
    left = (steps["reward"] - steps["level"] - taken)[log["smoker"] == for_smokers]
    effects = left[held.index] - left[~log["held"]].mean() + found["effect"]
    interval = stats.t.interval(0.95, len(held) - 1, effects.mean(), stats.sem(effects))
    bounds = found["held_out_ci95_low"], found["held_out_ci95_high"]
    assert bounds == pytest.approx(interval, abs=0.002)


def test_a_contrast_is_the_difference_of_two_weighted_means(fitted):
    log, knowledge = fitted
    steps = knowledge.sql("SELECT * FROM adjusted_steps ORDER BY source_row")
    steps["left"] = steps["reward"] - steps["expected"]
    for found in knowledge.sql("SELECT * FROM contrasts").itertuples():
        smokes = found.action_name == "low"
        held = steps[log["held"] & (log["smoker"] == smokes)]
        ours, theirs = (
            held[held["action"] == name] for name in (found.action_name, found.against_name)
        )
        means = [np.average(side["left"], weights=side["weight"]) for side in (ours, theirs)]
        assert found.held_out_difference == pytest.approx(means[0] - means[1])
        assert found.held_out_units == len(held)
        welch = stats.ttest_ind(ours["left"], theirs["left"], equal_var=False).confidence_interval()
        assert (found.held_out_ci95_low, found.held_out_ci95_high) == pytest.approx(welch, abs=0.01)
        assert found.ci95_low < (1.25 if smokes else 1.5) < found.ci95_high


def test_the_estimate_is_the_doubly_robust_mean(fitted):
    log, knowledge = fitted
    steps = knowledge.sql("SELECT * FROM adjusted_steps ORDER BY source_row")
    held = steps.assign(wanted=knowledge.predict(log)[0])[log["held"]]
    held = held.assign(left=held["reward"] - held["expected"])
    followed = held[held["wanted"] == held["action"]].groupby("wanted")["left"]
    means = held["wanted"].map(followed.sum() / (followed.size() + 5))
    corrections = (held["wanted"] == held["action"]) / 0.5 * (held["left"] - means)
    found = knowledge.sql("SELECT * FROM policy_estimates").iloc[0]
    assert found["policy_value"] == pytest.approx((held["expected"] + means + corrections).mean())
    assert found["logging_value"] == pytest.approx(held["reward"].mean())
    assert found["effective_sample_size"] == pytest.approx(followed.size().sum())
    assert found["ci95_low"] < 0.6 * 1.5 < found["ci95_high"]
    assert found["best_single_action"] == "high"
    assert found["targeting_ci95_low"] < 0.4 * 1.25 < found["targeting_ci95_high"]
    assert (found["propensities"], found["verdict"]) == ("given", "better than the logging policy")


def test_held_out_rewards_teach_nothing(db, fitted):
    log, knowledge = fitted
    spoiled = log.assign(outcome=log["outcome"].mask(log["held"], 50.0)).drop(columns="held")
    with fcqldb.fit(db, spoiled, "dose", "outcome", propensity="p") as other:
        assert contents(other)[2] == contents(knowledge)[2]


def test_the_estimate_for_sequences_covers_the_known_value(db):
    """Action 1 twice earns 1 at the second step: 0.9 at best, and a quarter of that at random."""
    first, second = np.random.default_rng(0).integers(2, size=(2, 1500))
    starts = pd.DataFrame({"s": "start", "a": first, "r": 0})
    ends = pd.DataFrame({"s": np.where(first, "good", "bad"), "a": second, "r": first * second})
    log = pd.concat([starts, ends]).reset_index(names="e")
    with fcqldb.fit(db, log, "a", "r", episode="e", ends="terminated", discount=0.9) as knowledge:
        found = knowledge.sql("SELECT * FROM policy_estimates").iloc[0]
    assert 0.8 < found["ci95_low"] < 0.9 < found["ci95_high"] < 1
    assert found["logging_ci95_low"] < 0.225 < found["logging_ci95_high"]


def test_a_few_clicks_are_too_little_evidence(db):
    random = np.random.default_rng(0)
    log = dosing_log(3000).assign(dose=random.integers(10, size=3000))
    log["outcome"] = random.random(3000) < 0.005
    with fcqldb.fit(db, log, "dose", "outcome") as knowledge:
        found = knowledge.sql("SELECT * FROM policy_estimates").iloc[0]
    assert found["verdict"] == "too little evidence of any gain"
    assert found["ci95_low"] < 0.005 < found["ci95_high"]


def test_whole_columns_match_as_single_values_do(db):
    values = [1, 2.5, 3, None]
    log = pd.DataFrame({"x": values, "y": ["p", None, "q", "p"], "a": 0, "r": 0})
    fcqldb.fit(db, log, "a", "r").close()
    with closing(Database(db)) as database, database.transaction():
        stored = StoredSteps(Store(database))
    for attribute, column in enumerate([values, ["p", None, "q", "p"]]):
        tests = [(op, value) for op in ("=", "!=") for value in column]
        tests += [("in", tuple(column[:2])), ("in", tuple(column[2:]))]
        tests += [(op, cut) for op in ("<=", ">") for cut in (1, 2.5, 2.7) if attribute == 0]
        for condition in (Condition(attribute, *test) for test in tests):
            assert list(stored.passing(condition)) == [condition.holds(v) for v in column]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("size", [100, 400])
def test_a_clear_effect_in_two_kinds_of_row_is_a_rule(db, size, seed):
    random = np.random.default_rng(seed)
    plan, coupon = random.choice(["basic", "plus"], size), random.integers(2, size=size)
    profit = np.where(plan == "basic", 1, -1) * coupon + random.normal(0, 0.3, size)
    log = pd.DataFrame({"plan": plan, "coupon": coupon, "profit": profit})
    with fcqldb.fit(db, log, "coupon", "profit") as knowledge:
        assert knowledge.predict({"plan": ["basic", "plus"]})[0].tolist() == [1, 0]


@pytest.mark.parametrize("seed", range(3))
def test_one_lucky_row_makes_no_rule(db, seed):
    """Clicks are rare and random. Most items have a column that is nearly always 0."""
    random, size = np.random.default_rng(seed), 4000
    log = pd.DataFrame({f"likes_i{n}": 1 * (random.random(size) < 0.002) for n in range(18)})
    log["item"] = random.choice([f"i{n}" for n in range(30)], size)
    log["click"] = 1 * (random.random(size) < 0.005)
    log.loc[:3, "likes_i5"] = 2
    log.loc[0, ["likes_i3", "item", "click"]] = 1, "i3", 1
    with fcqldb.fit(db, log, "item", "click", held_out=0) as knowledge:
        assert knowledge.features().empty
