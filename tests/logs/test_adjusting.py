"""Confounders make no effect, true effects survive them, and no name or order has a say."""

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.logs import LogWarning, predict
from fcqldb.logs.adjusting.units import likeness
from fcqldb.logs.assessing.contrasts import discounted_sums
from tests.support import confounded_logs
from tests.support.decision_logs import rows

BETTER, UNSURE = "better than the logging policy", "too little evidence of any gain"


def fit(db, log, **options):
    return fcqldb.fit(db, log, "action", "reward", **options)


def estimate(knowledge):
    return knowledge.sql("SELECT * FROM policy_estimates").iloc[-1]


def uses(knowledge):
    return dict(rows(knowledge, "SELECT name, use FROM log_columns WHERE use IS NOT NULL"))


def ab_test(size=1000, effect=0.25, seed=0):
    random = np.random.default_rng(seed)
    arms = random.choice(["control", "treat"], size)
    reward = effect * (arms == "treat") + random.normal(size=size)
    return pd.DataFrame({"x": random.normal(size=size).round(1), "action": arms, "reward": reward})


@pytest.mark.parametrize("make", confounded_logs.CONFOUNDED)
def test_a_confounder_makes_no_effect(db, make):
    with fit(db, make(np.random.default_rng(1))) as knowledge:
        found = estimate(knowledge)
        assert knowledge.features().empty
    assert found["verdict"] == UNSURE
    assert found["gain_ci95_low"] < 0 < found["gain_ci95_high"]


@pytest.mark.parametrize("make", [confounded_logs.seasons, confounded_logs.clinics])
def test_a_harm_is_found_where_the_plain_means_show_a_gain(db, make):
    log = make(np.random.default_rng(0), effect=-0.4)
    assert log.groupby("action")["reward"].mean().idxmax() == "treat"
    with fit(db, log) as knowledge:
        found = knowledge.sql("SELECT * FROM contrasts").iloc[0]
        assert (estimate(knowledge)["verdict"], found["action_name"]) == (BETTER, "control")
        assert knowledge.verify().ok
    assert found["ci95_low"] < 0.4 < found["ci95_high"]


def test_an_effect_that_differs_within_a_patient_is_not_understated(db):
    log = confounded_logs.frail_patients(np.random.default_rng(0), size=2000)
    log["reward"] += (log["action"] == "treat") * np.where(log["tenure"] > 29, 3, -3)
    with fit(db, log) as knowledge:
        differences = knowledge.sql("SELECT difference FROM contrasts")["difference"]
    assert differences.tolist() == pytest.approx([3, 3], abs=0.35)


def test_episodes_with_a_hidden_level_are_compared_within_and_get_no_verdict(db):
    random = np.random.default_rng(0)
    case, level = np.arange(2400) // 4, np.repeat(random.normal(size=600), 4)
    treated = random.random(2400) < 1 / (1 + np.exp(-1.5 * level))
    log = pd.DataFrame({"case": case, "x": random.integers(3, size=2400), "action": treated})
    log["reward"] = 2 * level - 0.5 * treated + random.normal(size=2400)
    with fit(db, log, episode="case", ends="terminated") as knowledge:
        assert not knowledge.predict(log)[0].any()
        assert estimate(knowledge)["verdict"] == UNSURE
        assert "a verdict needs --propensity" in estimate(knowledge)["remarks"]


def test_steering_keeps_the_adjustment_and_marks_the_estimate(db):
    fit(db, confounded_logs.seasons(np.random.default_rng(0), effect=-0.4)).close()
    with fcqldb.Agent(db, confounded_logs.Tenures()) as agent:
        agent.pin("tenure > 30")
        assert agent.predict({"tenure": 45})[0] == agent.predict({"tenure": 5})[0] == 0
        assert estimate(agent)["verdict"] == f"for an earlier policy: {BETTER}"
        assert rows(agent, "SELECT current FROM contrasts UNION SELECT current FROM evidence") == [
            (0,)
        ]


def test_a_named_column_is_adjusted_for_and_makes_no_rules(db):
    log = confounded_logs.extremes(np.random.default_rng(0))
    with fit(db, log, adjust="x") as knowledge:
        assert rows(knowledge, "SELECT attribute FROM attributes") == [("tenure",)]
        assert uses(knowledge)["x"].startswith("adjusted for")
        assert estimate(knowledge)["verdict"] == UNSURE


def test_a_time_that_the_outcome_fills_in_is_not_adjusted_for(db):
    log = ab_test(2000, effect=0.6)
    log["reward"] = log["reward"] > 1
    log["bought_at"] = pd.Series(pd.date_range("2026-01-01", periods=2000, freq="h"))[log["reward"]]
    with fit(db, log) as knowledge:
        assert (uses(knowledge), estimate(knowledge)["verdict"]) == ({}, BETTER)


def test_a_unit_stays_on_one_side_in_every_log(db):
    log = confounded_logs.classrooms(np.random.default_rng(0))
    log = log.assign(room=log["room"].str[1:].astype(int), visit_id=range(len(log)))
    fit(db, log[:1200], unit="room").close()
    with pytest.warns(LogWarning, match="--unit room"), fit(db, log[1200:]) as knowledge:
        sides = knowledge.sql("SELECT unit, held_out FROM adjusted_steps").drop_duplicates()
    assert (len(sides), sides["held_out"].sum()) == (100, 20)


def test_repeating_each_row_within_its_unit_adds_no_evidence(tmp_path):
    log = ab_test(300).assign(customer_id=np.arange(300))
    margins = []
    for copies in (1, 8):
        with fit(tmp_path / f"{copies}.db", pd.concat([log] * copies), held_out=0) as knowledge:
            ((margin,),) = rows(knowledge, "SELECT ci95_high - difference FROM contrasts")
        margins.append(margin)
    assert margins == pytest.approx([1.96 * 2 / 300**0.5] * 2, rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_neither_names_nor_the_order_of_rows_decide(tmp_path, seed):
    log = ab_test(600, effect=0, seed=seed)
    log["reward"] = log["reward"] + (log["x"] > 1) * (log["action"] == "treat") > 0
    names = {"control": "z", "treat": "a"}
    other = log.assign(action=log["action"].map(names)).sample(frac=1, random_state=seed)
    with fit(tmp_path / "1.db", log) as first, fit(tmp_path / "2.db", other) as second:
        assert [names[action] for action in first.predict(log)[0]] == list(second.predict(log)[0])
        assert estimate(first)["gain"] == pytest.approx(estimate(second)["gain"], abs=1e-6)


def test_all_the_rows_decide_however_small_the_sample(tmp_path):
    for seed in range(4):
        log = ab_test(1500, effect=0, seed=seed).drop(columns="x")
        log["reward"] -= log.groupby("action")["reward"].transform("mean")
        log["reward"] += 0.15 * (log["action"] == "treat")
        log["x"] = np.arange(1500) / 1500 % 0.37
        with fit(tmp_path / f"{seed}.db", log, held_out=0, sample_size=100) as knowledge:
            assert set(knowledge.predict(log)[0]) == {"treat"}


def test_a_log_without_attributes_is_a_plain_test(db, tmp_path):
    log = ab_test().drop(columns="x")
    with fit(db, log) as knowledge, knowledge.simplify(tmp_path / "list.db") as short:
        found = estimate(knowledge)
        assert (found["verdict"], found["episodes"]) == (BETTER, 1000)
        assert "targeting adds nothing" in found["remarks"]
        assert found["policy_value"] == pytest.approx(
            log["reward"][log["action"] == "treat"].mean(), abs=0.005
        )
        assert (
            set(predict(knowledge, log)["action"])
            == set(predict(short, log)["action"])
            == {"treat"}
        )
        assert knowledge.verify().ok
    with fit(db, ab_test(seed=1).drop(columns="x"), key="new") as knowledge:
        assert estimate(knowledge)["episodes"] == 2000


def test_a_real_tie_is_flagged(db):
    log = pd.DataFrame({"action": [*"aabb"] * 50, "reward": [0, 1] * 100})
    with fit(db, log, held_out=0) as knowledge:
        assert "tie" in predict(knowledge, log)["note"].iloc[0]
        assert "tie" in knowledge.assess(log[:100], key="new")["remarks"].iloc[0]


def collider(effect=0.0):
    log = ab_test(2000, effect).assign(p=0.5)
    noise = np.random.default_rng(1).normal(size=2000)
    return log.assign(recall=2 * (log["action"] == "treat") - log["reward"] + noise > 1)


def test_a_column_from_after_the_decision_is_named_and_left_out(db):
    with (
        pytest.warns(LogWarning, match="'recall'"),
        fit(db, collider(), propensity="p") as knowledge,
    ):
        assert rows(knowledge, "SELECT attribute FROM attributes") == [("x",)]
        assert estimate(knowledge)["verdict"] == UNSURE
        assert "'recall' more than the stated propensities allow" in estimate(knowledge)["remarks"]


def test_no_verdict_rests_on_such_a_column_until_the_user_vouches_for_it(tmp_path):
    log = collider()
    log["reward"] += 3 * (log["recall"] != (log["action"] == "treat"))
    chosen = {"propensity": "p", "attributes": "recall"}
    with pytest.warns(LogWarning), fit(tmp_path / "1.db", log, **chosen) as knowledge:
        found = estimate(knowledge)
    assert (found["gain_ci95_low"] > 0, found["verdict"]) == (True, UNSURE)
    assert "the policy uses 'recall'" in found["remarks"]
    with fit(tmp_path / "2.db", log, known_before="recall", **chosen) as knowledge:
        found = estimate(knowledge)
    assert (found["verdict"], found["propensities"]) == (BETTER, "estimated")


def test_without_propensities_the_assumption_is_said(db):
    with fit(db, collider().drop(columns="p")) as knowledge:
        remarks = estimate(knowledge)["remarks"]
    assert "It is assumed" in remarks
    assert "predicted from 'recall'" in remarks


def test_true_propensities_that_depend_on_a_column_raise_no_suspicion(db):
    log, random = ab_test(4000), np.random.default_rng(2)
    chance = np.select([log["x"] > 1, log["x"] > 0], [0.0, 0.15], 0.7)
    treated = random.random(4000) < chance
    log = log.assign(action=treated, p=np.where(treated, chance, 1 - chance))
    with fit(db, log, propensity="p") as knowledge:
        assert (uses(knowledge), estimate(knowledge)["propensities"]) == ({}, "given")


def test_two_logs_at_different_levels_are_not_compared_with_each_other(db):
    random = np.random.default_rng(0)
    for level, share in ((0, 0.15), (2, 0.85)):
        treated = random.random(1500) < share
        log = ab_test(1500, 0, level).assign(action=np.where(treated, "treat", "control"))
        knowledge = fit(db, log.assign(reward=log["reward"] + level - 0.3 * treated))
        assert set(knowledge.predict(log)[0]) == {"control"}
        assert "disagrees" not in estimate(knowledge)["remarks"]
        knowledge.close()


def test_a_log_that_disagrees_a_little_says_so_and_has_its_own_figure(db):
    fit(db, ab_test(4000, 0.2)).close()
    with pytest.warns(LogWarning, match="rest on all"), fit(db, ab_test(1200, 0.0, 1)) as knowledge:
        found = estimate(knowledge)
        assert rows(knowledge, "SELECT current FROM policy_estimates") == [(0,), (1,)]
    assert found["log_gain_ci95_low"] < 0 < found["log_gain_ci95_high"] < found["gain"]


def test_a_log_that_contradicts_the_earlier_ones_prevails(db):
    fit(db, ab_test(2000, 0.6)).close()
    with pytest.warns(LogWarning, match="disagrees"), fit(db, ab_test(600, -0.6, 1)) as knowledge:
        found = estimate(knowledge)
        assert knowledge.predict({"x": 0})[0] == "control"
        assert rows(knowledge, "SELECT since_tick, rule, action FROM changes") == [
            (2000, "TRUE", "treat")
        ]
        assert (knowledge.summary()["steps"], knowledge.verify().ok) == (2600, True)
    assert (found["episodes"], found["verdict"]) == (600, BETTER)
    assert found["gain_ci95_low"] < 0.3 < found["gain_ci95_high"]


def test_a_log_of_other_people_is_no_change(db):
    fit(db, ab_test(1000, 0.8).assign(x=lambda log: log["x"] - 9)).close()
    with fit(db, ab_test(1000, -0.8, 1)) as knowledge:
        assert [knowledge.predict({"x": x})[0] for x in (-9, 0)] == ["treat", "control"]
        assert knowledge.sql("SELECT * FROM changes").empty


def test_discounted_sums_stay_within_an_episode():
    sums = discounted_sums(np.array([1.0, 2, 4, 8, 1]), np.array([0, 0, 0, 0, 1]), 0.5)
    assert sums.tolist() == [4, 6, 8, 8, 1]


def test_likeness_is_the_correlation_within_groups():
    values = np.array([[2.0], [1], [-1], [-2]])
    assert likeness(values, np.array([0, 0, 1, 1]))[0] == pytest.approx(2 / 2.5)
    assert likeness(values, np.arange(4)) == (0, 0)


@pytest.mark.parametrize("seed", range(4))
def test_an_action_that_follows_a_column_had_no_other_chance(db, seed):
    log = ab_test(seed=seed).assign(plan=lambda log: log["action"].str.upper())
    with fit(db, log) as knowledge:
        assert rows(knowledge, "SELECT min(chance) FROM step_adjustment")[0][0] > 0.99


@pytest.mark.parametrize("seed", range(2))
def test_random_rows_keep_their_weight_among_rows_that_were_nearly_certain(db, seed):
    random = np.random.default_rng(seed)
    is_vip = random.random(1800) < 0.5
    exploring = np.where(np.arange(1800) < 200, 0.5, 0.001)
    is_wrong = random.random(1800) < exploring
    log = pd.DataFrame({
        "vip": is_vip, "action": np.where(is_vip ^ is_wrong, "b", "a"),
        "reward": 1.0 * (random.random(1800) < np.where(is_wrong, 0.2, 0.7)),
        "p": np.where(is_wrong, exploring, 1 - exploring),
    })  # fmt: skip
    with fit(db, log, propensity="p") as knowledge:
        assert list(knowledge.predict(pd.DataFrame({"vip": [False, True]}))[0]) == ["a", "b"]
