"""Each row's allowed actions, and what actions cost."""

import json

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.logs import LogWarning
from tests.support.decision_logs import rows

WORTH = {"none": 0.0, "small gift": 1.0, "voucher": 2.0}


def offers(write="|".join, size=400, seed=0):
    random = np.random.default_rng(seed)
    offered = [["none", *(n for n in [*WORTH][1:] if random.random() < 0.5)] for _ in range(size)]
    taken = [random.choice(names) for names in offered]
    return pd.DataFrame(
        {"x": random.random(size), "offered": list(map(write, offered)), "action": taken}
    ).assign(reward=lambda log: log["action"].map(WORTH) + random.normal(0, 0.1, size))


@pytest.mark.parametrize("write", ["|".join, ", ".join, json.dumps, str, list, np.array])
def test_the_allowed_actions_become_masks(db, write):
    with fcqldb.fit(db, offers(write), "action", "reward", allowed="offered") as knowledge:
        masks = [mask for (mask,) in rows(knowledge, "SELECT mask FROM steps")]
        assert knowledge.sql("SELECT * FROM cautions").empty
    assert masks == ["".join("01"[n in names] for n in WORTH) for names in offers(list)["offered"]]


def test_the_estimate_is_of_the_best_allowed_action(db):
    with fcqldb.fit(db, offers(size=2000), "action", "reward", allowed="offered") as knowledge:
        found = knowledge.sql("SELECT * FROM policy_estimates").iloc[0]
        short = knowledge.simplify(db.with_name("list.db"))
    assert found["ci95_low"] < 0.5 * 2 + 0.25 * 1 < found["ci95_high"] < 2
    with short:
        assert short.predict({"x": 0.5, "offered": "none|small gift"})[0] == "small gift"


def test_an_action_that_was_not_allowed_is_refused(db):
    log = offers()
    log.loc[4, ["offered", "action"]] = "none", "voucher"
    with pytest.raises(fcqldb.Error, match=r"row 5.*does not list the action"):
        fcqldb.fit(db, log, "action", "reward", allowed="offered")


def test_costs_come_off_the_rewards_of_every_log(db, tmp_path, cli):
    offers().drop(columns="offered").to_csv(tmp_path / "log.csv", index=False)
    named = ["--action", "action", "--reward", "reward"]
    assert cli("fit", db, tmp_path / "log.csv", *named, "--cost", "voucher=1.5").exit_code == 0
    with pytest.warns(LogWarning, match="--cost voucher=1.5"):
        knowledge = fcqldb.fit(db, offers(seed=1).drop(columns="offered"), "action", "reward")
    with knowledge:
        assert knowledge.predict({"x": 0.5})[0] == "small gift"
        means = dict(rows(knowledge, "SELECT action, avg(reward) FROM steps GROUP BY 1"))
    assert means == pytest.approx({**WORTH, "voucher": 0.5}, abs=0.03)


@pytest.mark.parametrize(
    ("cost", "message"),
    [({"vouchr": 1}, "voucher"), ({"voucher": np.nan}, "must be a number"), (0.1, "each action")],
)
def test_a_bad_cost_is_refused(db, cost, message):
    with pytest.raises(fcqldb.Error, match=message):
        fcqldb.fit(db, offers(), "action", "reward", cost=cost)


def with_a_new_action():
    log = offers(seed=1)
    log["offered"] += "|cash"
    log.loc[::3, ["action", "reward"]] = "cash", 5.0
    return log


@pytest.mark.filterwarnings("ignore:This log disagrees")
def test_a_later_log_may_bring_an_action_that_earlier_masks_lack(db):
    fcqldb.fit(db, offers(), "action", "reward", allowed="offered").close()
    with fcqldb.fit(db, with_a_new_action(), "action", "reward", allowed="offered") as knowledge:
        assert knowledge.predict({"x": 0.5, "offered": "none|cash"})[0] == "cash"
        assert not knowledge.explain(episode=1).actions["allowed"].iloc[-1]
        assert len(knowledge.assess()) == 1
        knowledge.simplify(db.with_name("list.db")).close()


def test_a_live_mask_does_not_allow_an_action_that_came_after_it(db):
    with fcqldb.Live(db, ["none", "voucher"]) as live:
        for number in range(40):
            if number == 20:
                live.add_actions(["gift"])
            allowed = ["none"] if number % 2 else None
            live.reward(live.decide({"x": number / 40}, allowed=allowed).key, number % 3)
        assert len(live.assess()) == 1
    with fcqldb.fit(db.with_name("copy.db"), db) as copy:
        assert rows(copy, "SELECT DISTINCT mask FROM steps WHERE mask NOTNULL") == [("100",)]
    with fcqldb.fit(db, with_a_new_action(), "action", "reward", allowed="offered") as grown:
        assert grown.predict({"x": 0.5, "offered": "none|cash"})[0] == "cash"
        assert grown.verify().ok
