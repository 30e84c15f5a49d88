"""The value of any policy on any log."""

import json

import numpy as np
import pandas as pd
import pytest

import fcqldb
from tests.support.decision_logs import dosing_log, rows


def noisy(size=1000, seed=0):
    log = dosing_log(size, seed)
    return log.assign(outcome=log["outcome"] + np.random.default_rng(seed + 9).normal(0, 0.5, size))


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    with fcqldb.fit(tmp_path_factory.mktemp("assess") / "run.db", noisy(), "dose", "outcome") as kb:
        yield kb


def covers(found, value):
    return found["ci95_low"].iloc[0] < value < found["ci95_high"].iloc[0]


def test_a_new_log_gives_the_columns_of_the_view_and_writes_nothing(fitted):
    log = noisy(seed=1)
    before, found = fitted.path.read_bytes(), fitted.assess(log)
    assert list(found) == list(fitted.sql("SELECT * FROM policy_estimates"))
    assert (covers(found, 1.5 * (~log["smoker"]).mean()), found["episodes"].iloc[0]) == (True, 1000)
    assert fitted.path.read_bytes() == before


def test_a_world_that_has_turned_gives_worse(fitted):
    log = noisy(seed=1)
    found = fitted.assess(log.assign(outcome=-log["outcome"])).iloc[0]
    assert found["verdict"] == "worse than the logging policy"
    assert "Targeting adds nothing" in found["remarks"]


def test_rows_that_the_policy_has_seen_do_not_flatter_it(fitted):
    stored = fitted.sql("SELECT * FROM policy_estimates")
    for found in (fitted.assess(), fitted.assess(noisy())):
        assert found[["gain", "episodes"]].equals(stored[["gain", "episodes"]])
    grown = fitted.assess(pd.concat([noisy(), noisy(300, 1)])).iloc[0]
    assert (grown["episodes"], "1,000 rows that" in grown["remarks"]) == (300, True)


def test_a_log_without_the_policys_action_gives_no_verdict(fitted):
    log = noisy(seed=1).query("dose == 'low'")
    found = fitted.assess(log).iloc[0]
    assert found["verdict"] == "too little evidence of any gain"
    assert "no similar row" in found["remarks"]


def test_an_action_that_the_policy_lacks_still_counts_for_the_logger(fitted):
    log = noisy(seed=1)
    log.loc[::3, ["dose", "outcome"]] = "double", 5.0
    found = fitted.assess(log)
    assert covers(found, 0.9)
    assert found["logging_value"].iloc[0] == pytest.approx(log["outcome"].mean())


def test_a_rule_list_has_its_own_evidence(fitted, tmp_path):
    with fitted.simplify(tmp_path / "one.db", max_rules=1) as short:
        assert covers(short.sql("SELECT * FROM policy_estimates"), 0.6 * 1.5 - 0.4 * 1.25)
        assert covers(short.assess(noisy(seed=1)), 0.6 * 1.5 - 0.4 * 1.25)
        assert short.verify().ok
    with fitted.simplify(tmp_path / "two.db") as short:
        found = dict(rows(short, "SELECT action_name, difference FROM contrasts"))
    assert found == pytest.approx({"low": 1.25, "high": 1.5}, abs=0.12)


def test_a_trained_run_is_assessed_on_a_table(db):
    random = np.random.default_rng(0)
    with fcqldb.Agent(db, "fcqldb/Multiplexer-v0", env_kwargs={"bits": 6}) as agent:
        names = list(agent.learn(steps=1000).sql("SELECT attribute FROM attributes")["attribute"])
        bits, tried = random.integers(2, size=(500, 6)), random.integers(2, size=500)
        log = pd.DataFrame(bits, columns=names).assign(tried=tried)
        log["won"] = tried == bits[np.arange(500), 2 + 2 * bits[:, 0] + bits[:, 1]]
        assert agent.assess(log, "tried", "won")["policy_value"].iloc[0] == pytest.approx(
            1, abs=0.02
        )
        assert "learned from these steps" in agent.assess()["remarks"].iloc[0]


def test_the_command(fitted, tmp_path, cli):
    noisy(seed=1).to_csv(tmp_path / "next.csv", index=False)
    assert "Verdict: better" in cli("assess", fitted.path, tmp_path / "next.csv").stdout
    result = cli(
        "assess", fitted.path, tmp_path / "next.csv", "--cost", "high=9", "--format", "json"
    )
    assert json.loads(result.stdout)[0]["best_single_action"] == "low"
    result = cli("assess", fitted.path, tmp_path / "next.csv", "--reward", "otcome")
    assert (result.exit_code, "'outcome'" in result.stderr) == (1, True)
