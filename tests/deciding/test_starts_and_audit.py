"""Going live from other runs, and looking back at what was decided."""

import random
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb import Error, Live
from fcqldb.audit.chain import Chain
from fcqldb.store.database import Database
from tests.deciding.test_live import serve


def checks(knowledge):
    verdict = knowledge.verify()
    assert verdict.ok, verdict
    return verdict.checks.query("check in ('replay', 'decisions')")["result"].tolist()


@pytest.fixture
def log():
    """`coupon` was never given where x = q."""
    draws = np.random.default_rng(0)
    x = draws.choice(["p", "q"], 400)
    action = np.where(x == "q", "none", draws.choice(["none", "coupon"], 400))
    paid = (action == "coupon") + draws.normal(0, 0.1, 400)
    return pd.DataFrame({"row_id": range(400), "x": x, "action": action, "paid": paid})


def test_a_caution_gets_a_small_share_until_rewards_lift_it(db, log):
    fcqldb.fit(db, log, "action", "paid").close()
    with Live(db) as live:
        first = live.decide({"x": "q", "row_id": 5})
        assert live.explain(key=first.key).probabilities.to_dict() == {"coupon": 0.02, "none": 0.98}
        assert live.decide({"x": "q"}, allowed=["coupon"])[:2] == ("coupon", 1.0)
        assert live.predict({"x": "q"})[0] == "none"
        live.reward(["#1", "#2"], [first.action == "coupon", 1])
        for _ in range(10):
            made = live.decide([{"x": "q"}] * 100)
            live.reward({each.key: each.action == "coupon" for each in made})
        assert live.predict({"x": "q"})[0] == "coupon"
        assert checks(live) == ["ok", "ok"]


def test_a_prohibition_gets_no_share(db, log, cli):
    fcqldb.fit(db, log, "action", "paid").close()
    assert cli("steer", db, "forbid", "x = q", "--action", "coupon").exit_code == 0
    with Live(db) as live:
        assert {each[:2] for each in live.decide([{"x": "q"}] * 200)} == {("none", 1.0)}
        with pytest.raises(Error, match="forbid every available action"):
            live.decide({"x": "q"}, allowed=["coupon"])


def test_a_new_action_is_tried_and_an_unlisted_one_is_not(db):
    with Live(db, ["none", "coupon"]) as live:
        serve(live, 60)
        waiting = live.decide({"x": "p"}, allowed=["coupon"])
        live.add_actions(["gift"])
        live.reward(waiting.key, 1)
        serve(live, 700, lambda x, action: 3.0 * (action == "gift"))
        assert live.predict({"x": "p"})[0] == "gift"
        assert live.explain(key=waiting.key).probabilities.to_dict() == {"none": 0, "coupon": 1}
    with Live(db, ["none", "voucher"]) as live:
        assert {each.action for each in live.decide([{"x": "p"}] * 400)} == {"none", "voucher"}
        assert checks(live) == ["ok", "ok"]


def test_training_goes_on_around_live_decisions(db):
    with fcqldb.Agent(db, "CartPole-v1") as agent:
        agent.learn(steps=333)
    with Live(db) as live:
        for step in range(90):
            decision = live.decide(np.full(4, step / 900), episode=step // 3)
            live.reward(decision.key, 1, last=step % 3 == 2)
        assert live.explain(key="#1").probabilities.max() < 1
        live.decide(np.zeros(4), episode="left open")
        with pytest.raises(Error, match="has its environment's actions"):
            live.add_actions([2])
    with fcqldb.Agent(db) as agent:
        agent.learn(steps=600)
        endings = agent.sql("SELECT ending FROM episodes")["ending"].tolist()
        assert endings.count("abandoned") == 1
        assert checks(agent) == ["ok", "ok"]


def test_other_learners_and_environments_are_refused(tmp_path):
    fcqldb.Agent(tmp_path / "q.db", learner="q-learning").close()
    with pytest.raises(Error, match="only a fitted one can decide live"):
        Live(tmp_path / "q.db")
    with Live(tmp_path / "live.db", ["none", "coupon"]) as live:
        serve(live, 3)
    with pytest.raises(Error, match="pass it as attributes="):
        fcqldb.Agent(tmp_path / "live.db", "CartPole-v1")


def test_a_log_can_follow_live_decisions(db, log):
    with Live(db, ["none", "coupon"]) as live:
        serve(live, 60)
        live.decide({"x": "q"}, "waiting")
    fcqldb.fit(db, log, "action", "paid").close()
    with Live(db) as live:
        live.reward("waiting", 0)
        serve(live, 20)
        assert checks(live) == ["ok", "ok"]


def test_a_decision_is_explained_by_the_policy_that_made_it(db):
    with Live(db, ["none", "coupon"]) as live:
        made = serve(live, 150)
        assert live.assess()["policy_value"][0] == pytest.approx(1, abs=0.1)
        made.append(live.decide({"x": "p"}))
        for decision in (made[0], made[60], made[-1]):
            explanation = live.explain(key=decision.key)
            assert explanation.probabilities[decision.action] == decision.probability
        assert "is pending" in explanation.headline
        assert live.explain(episode=61).headline == live.explain(key="#61").headline
        with live.as_of(20) as past, pytest.raises(Error, match="No decision has the key '#21'"):
            past.explain(key="#21")


def test_decisions_between_two_edits_are_not_called_wrong(db, cli):
    with Live(db, ["a", "b", "c"]) as live:
        serve(live, 5)
    for action in "ab":
        assert cli("steer", db, "forbid", "x = p", "--action", action).exit_code == 0
        with Live(db) as live:
            live.decide({"x": "p"}, action)
    with fcqldb.open(db) as knowledge:
        assert checks(knowledge) == ["ok", "ok", "not checked"]
        assert "both edits" in knowledge.explain(key="a").headline
        assert "both edits" not in knowledge.explain(key="b").headline


def test_a_copy_of_the_past_goes_on(db, tmp_path):
    with Live(db, ["none", "coupon"]) as live:
        keys = [each.key for each in live.decide([{"x": "p"}] * 200)]
        live.reward(keys[3:], random.Random(0).choices([0, 1], k=197))
        live.reward(keys[:3], 1)
        seal = live.verify().seal
        serve(live, 10)
        assert live.verify(seal).ok
        with live.as_of(198) as past:
            past.backup(tmp_path / "past.db")
        assert "coupon" in live.report(tmp_path / "report.html").read_text(encoding="utf-8")
    with Live(tmp_path / "past.db") as copy:
        assert (copy.summary()["steps"], copy.summary()["decisions"]) == (200, 200)
        assert checks(copy) == ["ok", "ok"]


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        ("UPDATE decision SET probability = 0.25 WHERE key = 'open'", "the policy gives 0.5"),
        ("UPDATE decision SET action_id = 1 - action_id WHERE key = 'open'", "its draw gives"),
        ("UPDATE decision SET state = '[\"r\"]' WHERE key = '#2'", "not that of its step"),
        ("UPDATE outcome SET reward = 9 WHERE outcome_id = 2", "not as the decision 2"),
    ],
)
def test_an_edit_is_found_even_under_a_new_seal(db, edit, problem):
    with Live(db, ["none", "coupon"]) as live:
        serve(live, 5)
        live.decide({"x": "p"}, "open")
    with closing(sqlite3.connect(db, isolation_level=None)) as file:
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            file.execute(edit)
        name = f"{edit.split()[1]}_no_update"
        ((guard,),) = file.execute("SELECT sql FROM sqlite_schema WHERE name = ?", (name,))
        file.executescript(f"DROP TRIGGER {name}; {edit}; {guard}")
    with fcqldb.open(db) as knowledge:
        assert "not as it was sealed" in knowledge.verify(replay=False).headline
    with closing(Database(db, write=True, sealing=False)) as copy, copy.transaction():
        copy.rows("seal/remove_chain")
        copy.seal_rows(None)
    with fcqldb.open(db) as knowledge:
        assert problem in knowledge.verify().headline


def test_checking_the_seal_takes_work_in_proportion_to_the_commits(db):
    def work():
        calls = []
        with closing(Database(db)) as reader, reader.transaction():
            reader.driver.set_progress_handler(lambda: calls.append(1), 1000)
            assert list(Chain(reader).problems()) == []
        return len(calls)

    with Live(db, ["none", "coupon"]) as live:
        measured = []
        for more in (300, 900):
            for _ in range(more):
                live.decide({"x": "p"})
            measured.append(work())
    assert measured[1] < 5 * measured[0]
