"""A value means the same to a live run however it is given."""

import uuid
from decimal import Decimal
from random import Random

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.limits import MAX_NUMBER

PRICES = [Decimal("9.90"), Decimal("10.00"), Decimal("12.50")]


@pytest.fixture
def live(db):
    with fcqldb.Live(db, ["a", "b"]) as opened:
        yield opened


def types_of(live):
    return {each.name: each.rule.type for each in live.run.observed}


def stored(live, column):
    return dict(live.sql(f"SELECT key, {column} FROM decisions").to_numpy().tolist())


@pytest.mark.parametrize(
    "actions", [PRICES, [0.1, 2.0, 2.0**-20], [True, False], np.float32([0.1, 0.7, 3])]
)
def test_each_listed_action_can_be_allowed_and_comes_back(db, actions):
    for _ in range(2):
        with fcqldb.Live(db, actions, attributes={"x": "number"}) as live:
            assert len(live.run.actions) == len(actions)
            for action in actions:
                assert live.decide({"x": 1}, allowed=[action]).action == action
                assert live.decide({"x": 1}, allowed=[str(action)]).action == action


def test_another_spelling_adds_no_action(db):
    fcqldb.Live(db, PRICES, attributes={"x": "number"}).close()
    with fcqldb.Live(db, ["9.90", "10.00"]) as live:
        live.add_actions([9.9, 12.5, 15])
        assert [each.value for each in live.run.actions] == [9.9, 10, 12.5, 15]


@pytest.mark.parametrize("actions", [[9.5, "9.50"], [1, True], [0.1, np.float32(0.1)]])
def test_two_spellings_are_one_action_listed_twice(db, actions):
    with pytest.raises(fcqldb.Error, match="twice"):
        fcqldb.Live(db, actions)


def test_a_whole_number_is_one_key_in_every_type(live):
    first = live.decide({"x": 1}, key=17)
    for key in ["17", 17.0, np.float32(17), np.uint8(17), Decimal("17.00")]:
        assert live.decide({"x": 2}, key=key) == first
        live.reward(key, Decimal("0.5"))
        assert "'17'" in str(live.explain(key=key))
    assert stored(live, "reward") == {"17": 0.5}


@pytest.mark.parametrize(
    "keys", [[2.5], [2.0**53], [np.True_], [np.nan], pd.Series([2**24 + 1], dtype="float32")]
)
def test_a_key_that_may_stand_for_another_is_refused(live, keys):
    with pytest.raises(fcqldb.Error, match="whole number"):
        live.decide([{"x": 1}], key=keys)


@pytest.mark.parametrize("key", [np.int32(1), np.array(1), uuid.UUID(int=1), 1.0, Decimal(1)])
def test_one_key_cannot_name_a_batch(live, key):
    with pytest.raises(fcqldb.Error, match="list of keys"):
        live.decide([{"x": 1}, {"x": 2}], key=key)


def test_series_are_matched_by_their_index(live):
    frame = pd.DataFrame(
        {"x": [1, 2, 3], "key": list("pqr"), "paid": [10, 20, 30], "last": [True, False, False]},
        index=[7, 5, 6],
    ).assign(offer=[["a"], ["b"], ["b"]], chat=list("PQR"))
    other = frame.sort_index()
    live.decide(frame[["x"]], other["key"], allowed=other["offer"], episode=other["chat"])
    live.reward(frame["key"], other["paid"], last=other["last"])
    assert stored(live, "state ->> 'x'") == {"p": 1, "q": 2, "r": 3}
    assert stored(live, "action") == {"p": "a", "q": "b", "r": "b"}
    assert stored(live, "episode") == {"p": "P", "q": "Q", "r": "R"}
    assert stored(live, "reward") == {"p": 10, "q": 20, "r": 30}
    assert stored(live, "last") == {"p": 1, "q": 0, "r": 0}


@pytest.mark.parametrize("index", [[1, 2], [0, 0], ["p", "q"], [[0, 1], [0, 1]]])
def test_series_with_other_labels_are_refused(live, index):
    frame, keys = pd.DataFrame({"x": [1, 2]}), pd.Series(["p", "q"], index=index)
    live.decide(frame, keys.tolist())
    with pytest.raises(fcqldb.Error, match=r"key=.*index"):
        live.decide(frame, keys)
    with pytest.raises(fcqldb.Error, match="index"):
        live.reward(keys, frame["x"])
    assert live.backlog()["pending"] == 2


def test_a_named_index_is_an_attribute_unless_it_holds_ids(live):
    frame = pd.DataFrame({"order_id": [8, 9], "plan": ["basic", "plus"], "age": [30, 40]})
    live.decide(frame.set_index(["order_id", "plan"]), ["p", "q"])
    live.decide(frame.set_index(["plan", "order_id"])[1:], ["r"])
    assert types_of(live) == {"plan": "text", "age": "number"}
    assert stored(live, "state ->> 'plan'") == {"p": "basic", "q": "plus", "r": "plus"}


def test_amounts_may_come_as_text(live):
    amounts = {"basket": "123.45", "age": " 41", "debt": "-1e3"}
    texts = {"zip": "01234", "shop_id": "7", "app_version": "1.9", "plan": "plus"}
    live.decide([amounts | texts, texts | {"basket": 5, "age": "", "debt": "NA"}], ["p", "q"])
    assert types_of(live) == dict.fromkeys(amounts, "number") | dict.fromkeys(texts, "text")
    assert stored(live, "state ->> 'basket'") == {"p": 123.45, "q": 5}
    with pytest.raises(fcqldb.Error, match="'basket': 'lots' is not a number"):
        live.decide(amounts | texts | {"basket": "lots"})


@pytest.mark.parametrize("huge", [1.7e308, -1e101, "1e300", Decimal("1e200"), 10**101])
def test_a_huge_number_is_refused_before_it_is_written(live, huge):
    live.decide({"x": 1}, "p")
    for observation in [
        {"x": huge},
        [{"x": 1}, {"x": huge}],
        pd.DataFrame({"x": np.array([1, huge])}),
    ]:
        with pytest.raises(fcqldb.Error, match=r"'x'.*1e\+100"):
            live.decide(observation)
    with pytest.raises(fcqldb.Error, match=r"1e\+100"):
        live.reward("p", huge)
    assert stored(live, "status") == {"p": "pending"}


def test_numbers_at_the_limit_are_learned_from(live):
    random = Random(0)
    for _ in range(6):
        rows = [{"x": random.choice([-1, 1]) * MAX_NUMBER, "y": random.random()} for _ in range(50)]
        live.reward({
            made.key: MAX_NUMBER * ((made.action == "a") == (row["x"] > 0))
            for made, row in zip(live.decide(rows), rows, strict=True)
        })  # fmt: skip
    assert list(live.predict({"x": [MAX_NUMBER, -MAX_NUMBER], "y": [0, 0]})[0]) == ["a", "b"]


def test_a_log_may_bring_a_new_action(db):
    with fcqldb.Live(db, ["a", "b"]) as live:
        live.reward(live.decide({"x": 1}).key, 0)
        live.decide({"x": 0}, "pending", allowed=["a"])
    log = pd.DataFrame({"x": np.random.default_rng(0).random(150), "act": list("abc") * 50})
    fcqldb.fit(db, log.assign(paid=1.0 * (log["act"] == "c")), "act", "paid").close()
    with fcqldb.Live(db) as live:
        live.reward("pending", 0)
        assert live.predict({"x": 0.5})[0] == "c"
        assert live.verify()
