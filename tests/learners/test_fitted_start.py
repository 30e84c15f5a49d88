"""A starting policy is published, explored around, and replaced only by a better one."""

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.learners.fitted.contests import falls_short, is_proven


def served(path, text, seed, decisions):
    """A coupon pays 0.3 more than none under the age of 40, and 0.3 less from there on."""
    random, rows = np.random.default_rng(seed), []
    live = fcqldb.Live(path, ["none", "coupon"], seed, attributes={"age": "number"}, start=text)
    for _ in range(decisions // 50):
        ages = random.integers(20, 60, 50)
        decided = live.decide(pd.DataFrame({"age": ages}))
        gives = np.array([each.action == "coupon" for each in decided])
        rewards = random.random(50) < 0.5 + 0.3 * gives * np.where(ages < 40, 1, -1)
        live.reward([each.key for each in decided], rewards.tolist())
        rows += zip(ages, gives, strict=True)
    return live, pd.DataFrame(rows, columns=["age", "gives"])


def test_live_decisions_follow_a_good_start(db):
    text = "NEVER coupon IF age > 58\nIF age < 40 THEN coupon\nELSE none"
    live, decided = served(db, text, 0, 1500)
    with live:
        assert live.rules()["text"].tolist() == text.splitlines()
        line = live.rules().iloc[1]
        assert line["share"] == pytest.approx(0.5, abs=0.05)
        assert line["effect"] == pytest.approx(0.3, abs=3 * line["standard_error"])
        assert 0.8 < (decided["gives"] == (decided["age"] < 40))[:300].mean() < 1
        assert not decided["gives"][decided["age"] > 58].any()
        assert live.verify().ok


def test_live_decisions_leave_a_poor_start_and_a_text_can_be_assessed(db):
    live, _ = served(db, "IF age >= 40 THEN coupon\nELSE none", 0, 1500)
    with live:
        assert live.predict([{"age": 25}, {"age": 55}])[0].tolist() == ["coupon", "none"]
        random = np.random.default_rng(1)
        ages, gives = random.integers(20, 60, 2000), random.random(2000) < 0.5
        rewards = random.random(2000) < 0.5 + 0.3 * gives * np.where(ages < 40, 1, -1)
        log = pd.DataFrame(
            {"age": ages, "offer": np.where(gives, "coupon", "none"), "won": rewards}
        )
        estimate = live.assess(log, "offer", "won", policy="IF age >= 40 THEN coupon\nELSE none")
        assert estimate["policy_value"].item() == pytest.approx(0.35, abs=0.05)


def test_assessing_a_text_uses_every_row_and_names_a_value_that_none_has(db):
    random = np.random.default_rng(0)
    log = pd.DataFrame({
        "region": random.choice(["north", "south"], 400), "offer": random.choice(["a", "b"], 400),
        "won": random.random(400),
    })  # fmt: skip
    with fcqldb.fit(db, log, "offer", "won") as fitted:
        estimate = fitted.assess(log, policy="IF region = suoth THEN a\nELSE b").iloc[0]
    assert estimate["episodes"] == 400
    assert "No row has region = suoth." in estimate["remarks"]


def test_proof_needs_students_t_at_one_in_a_thousand():
    """With 5 legs that is 7.2. These differences have a standard error of 0.707."""
    spread, held = np.array([-2.0, -1, 0, 1, 2]), np.zeros(5)
    assert is_proven(spread + 5.2, held)
    assert not is_proven(spread + 4.9, held)
    assert not is_proven(np.array([9.0, 9.0]), held[:2])


def test_one_disaster_falls_short_and_the_same_loss_in_noise_does_not():
    others = np.full(20, 10.0)
    assert falls_short(others - 20 * (np.arange(20) == 0), others, 0.2)
    assert not falls_short(others - 1 + 6 * (-1.0) ** np.arange(20), others, 0.2)
    assert not falls_short(others - 0.1, others, 0.2)
