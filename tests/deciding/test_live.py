"""Decisions and rewards: what is promised to a caller."""

import math
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb import Error, Live
from fcqldb.deciding.backlog import Backlog
from tests.support.crashes import spawn
from tests.support.live_crashes import survive_live_kills

SEEN = {"plan": "basic", "age": 41}


@pytest.fixture
def live(db):
    with Live(db, ["none", "coupon"]) as opened:
        yield opened


def serve(live, count, pay=lambda x, action: float((x == "p") == (action == "coupon"))):
    """Decide and reward at once, and return the decisions."""
    draws, made = random.Random(0), []
    for _ in range(count):
        x = draws.choice("pq")
        made.append(live.decide({"x": x}))
        live.reward(made[-1].key, pay(x, made[-1].action))
    return made


def test_a_decision_is_in_the_file_when_it_returns(live, db):
    decision = live.decide(SEEN, key=17)
    with fcqldb.open(db) as reader:
        (row,) = reader.sql("SELECT * FROM decisions").to_dict("records")
    assert (row["action"], 0.5, "17") == decision
    assert (row["probability"], row["status"], row["learned"]) == (0.5, "pending", 0)
    assert row["state"] == '{"plan":"basic","age":41}'


def test_a_key_keeps_its_answer_after_learning_and_a_restart(db):
    with Live(db, ["none", "coupon"]) as live:
        first = serve(live, 120)
    with Live(db) as live:
        assert [live.decide({"x": "p"}, each.key) for each in first] == first
        assert live.backlog()["decisions"] == 120
        assert [live.predict({"x": x})[0] for x in "pq"] == ["coupon", "none"]


def test_a_made_up_key_avoids_the_users(live):
    live.decide(SEEN, "#2")
    assert live.decide(SEEN).key == "#2+"


def test_restarts_and_reading_change_no_decision(tmp_path):
    def run(name, pauses):
        made, draws = [], random.Random(0)
        for _ in range(pauses):
            with Live(tmp_path / name, [0, 1], seed=3) as live:
                for _ in range(120 // pauses):
                    x = draws.choice("pq")
                    made.append(live.decide({"x": x}))
                    live.reward(made[-1].key, draws.random() + (x == "p") * made[-1].action)
                    if pauses > 1 and len(made) % 17 == 0:
                        assert live.summary()["steps"] == len(made)
        return made

    assert run("one.db", 1) == run("three.db", 3)


def test_rewards_repeat_but_do_not_change(live):
    live.decide(SEEN, "a")
    live.reward("a", -0.0)
    live.reward("a", np.int64(0))
    with pytest.raises(Error, match=r"already has the reward 0\.0, so it cannot get 1\.0"):
        live.reward("a", 1)
    with pytest.raises(Error, match="No decision has the key 'b'"):
        live.reward("b", 1)
    assert live.summary()["steps"] == 1
    assert live.verify().ok


@pytest.mark.parametrize("value", [math.nan, math.inf, 1e101, None, "much", {}, 10**400])
def test_a_bad_reward_refuses_its_whole_batch(live, value):
    live.decide([SEEN, SEEN], ["a", "b"])
    with pytest.raises(Error, match="A reward must be a number"):
        live.reward(["a", "b"], [1, value])
    assert live.backlog()["pending"] == 2


@pytest.mark.parametrize(
    ("observation", "options", "message"),
    [
        ({**SEEN, "agee": 3}, {}, "Unknown attribute 'agee'. Did you mean 'age'"),
        ({"plan": "basic"}, {}, "no value was given for 'age'"),
        ({"plan": "basic", "age": "old"}, {}, "'old' is not a number"),
        ({"plan": "\ud800", "age": 3}, {}, "not valid Unicode"),
        (SEEN, {"key": "\ud800"}, "not valid Unicode"),
        (SEEN, {"episode": "\ud800"}, "not valid Unicode"),
        (SEEN, {"allowed": ["gift"]}, "Unknown action 'gift'.*add_actions"),
        (SEEN, {"allowed": "none"}, "must be a list of actions"),
        (SEEN, {"allowed": []}, "allows no action"),
        (SEEN, {"key": 1.5}, "A key must be text or a whole number"),
        ([SEEN, SEEN], {"key": "one"}, "needs a list of keys"),
        ([SEEN, SEEN], {"key": ["one"]}, "has 1 entries, and the batch has 2"),
        (7, {}, "give them by name"),
    ],
)
def test_a_bad_request_changes_nothing(live, observation, options, message):
    live.decide(SEEN)
    with pytest.raises(Error, match=message):
        live.decide(observation, **options)
    assert live.decide(SEEN).key == "#2"


def test_types_come_from_the_first_observation_or_are_declared(tmp_path):
    first = {"age": 41, "shop_id": 7, "member": True, "plan": "02"}
    with Live(tmp_path / "a.db", [0, 1]) as live:
        with pytest.raises(Error, match="no value for 'age'"):
            live.decide({**first, "age": None})
        live.decide(first)
        live.decide({"age": None, "shop_id": "web", "member": "no", "plan": "new"})
        assert [each.kind for each in live.run.observed] == ["number", *["category"] * 3]
        states = live.sql("SELECT state FROM decisions")["state"]
    assert states[1] == '{"age":null,"shop_id":"web","member":0,"plan":"new"}'
    Live(tmp_path / "b.db", [0, 1], attributes={"age": "category"}).close()
    with pytest.raises(Error, match=r"other attributes: age \(category\)"):
        Live(tmp_path / "b.db", attributes={"age": "number"})


def test_a_run_that_never_began_leaves_no_file(db):
    with pytest.raises(Error, match="list its actions"):
        Live(db)
    with Live(db, [0, 1]) as live, pytest.raises(Error, match="the first decision begins it"):
        live.rules()
    assert list(db.parent.iterdir()) == []
    with pytest.raises(Error, match="has been closed"):
        live.decide(SEEN)


def test_a_run_without_attributes_learns_the_better_action(live):
    for _ in range(80):
        decision = live.decide({})
        live.reward(decision.key, decision.action == "coupon")
    assert live.predict({})[0] == "coupon"
    assert live.verify().ok


def test_a_batch_decides_as_single_calls_do(tmp_path):
    rows = [{"x": x} for x in range(20)]
    keys = [*range(19), 0]
    offers = [["a"] if x % 3 == 0 else None for x in range(20)]
    with Live(tmp_path / "1.db", ["a", "b"]) as one, Live(tmp_path / "2.db", ["a", "b"]) as two:
        singly = [one.decide(r, k, allowed=a) for r, k, a in zip(rows, keys, offers, strict=True)]
        assert two.decide(pd.DataFrame(rows), np.array(keys), allowed=offers) == singly
        assert singly[3] == ("a", 1.0, "3")
        two.reward(pd.Series(1.0, range(19)))
        assert two.summary()["steps"] == 19
        assert two.decide([]) == []


def test_threads_share_one_run(live):
    def work(number):
        decision = live.decide({"x": number % 3}, number // 2)
        live.reward(decision.key, number // 2 % 2)
        if number % 40 == 0:
            assert live.explain(key=decision.key).action == decision.action
        return decision

    with ThreadPoolExecutor(8) as pool:
        made = list(pool.map(work, range(300)))
    assert made[::2] == made[1::2]
    assert live.summary()["steps"] == 150
    assert live.verify().ok


def test_a_failure_while_learning_loses_no_accepted_reward(live, monkeypatch):
    serve(live, 30)
    key = live.decide({"x": "p"}).key
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Backlog, "_log", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        live.reward(key, 1)
    assert (live.summary()["steps"], live.summary()["pending"]) == (30, 1)
    live.reward(key, 0)
    assert live.summary()["steps"] == 31
    assert live.verify().ok


def test_kills_lose_and_double_nothing(tmp_path):
    assert survive_live_kills(tmp_path, 3, seconds=0.15)[1] > 0


def _decide_often(path, worker):
    for number in range(8):
        with Live(path, ["a", "b"]) as live:
            live.reward(live.decide({"x": number}, f"{worker}-{number}").key, 1)


def test_processes_take_turns(db):
    workers = [spawn(_decide_often, db, worker) for worker in range(3)]
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 3
    with fcqldb.open(db) as knowledge:
        assert knowledge.summary()["steps"] == 24
        assert knowledge.verify().ok


def test_a_cell_can_run_again(live, db):
    first = serve(live, 5)
    with Live(db) as again:
        assert again.summary()["steps"] == 5
        with pytest.raises(Error, match="opened again for writing"):
            live.decide({"x": "p"})
        assert live.explain(key="#1").action == first[0].action
        live.close()
        assert again.decide({"x": "p"}).key == "#6"


def test_a_forked_worker_is_refused(live, monkeypatch):
    live.decide(SEEN)
    with monkeypatch.context() as patch, pytest.raises(Error, match="before this process forked"):
        patch.setattr("os.getpid", lambda: 0)
        live.decide(SEEN)


def test_a_setting_changes_between_decisions_and_a_fitted_log_is_assessed_on_the_live_ones(db):
    log = pd.DataFrame({"x": [0, 1] * 100, "a": [*"aabb"] * 50, "r": [0, 0, 1, 1] * 50})
    fcqldb.fit(db, log, "a", "r").close()
    with fcqldb.Live(db) as live:
        for number in range(120):
            if number == 60:
                live.set(exploration=2)
            live.reward(live.decide({"x": number % 2}).key, 1)
        assert live.sql("SELECT name FROM setting_changes")["name"].tolist() == ["exploration"]
        assert live.assess()["episodes"].iloc[0] == 120
        assert live.verify().ok
