"""A live run's page: its backlog, its gain over chance, and the changes in its world."""

from datetime import timedelta
from random import Random

import numpy as np
import pandas as pd
import pytest

import fcqldb
from tests.report.reading import figures


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """`c` is added after 20 decisions, every fifth has no `a`, and the best action changes."""
    path, random, rows = tmp_path_factory.mktemp("live") / "shop.db", Random(0), []
    with fcqldb.Live(path, ["a", "b"]) as live:
        for number in range(900):
            if number == 20:
                live.add_actions(["c"])
            allowed = ["b", "c"] if number > 20 and number % 5 == 0 else None
            decision = live.decide({"user": random.choice(["new", "old"])}, allowed=allowed)
            best = "a" if number < 500 else "b"
            reward = float(random.random() < (0.9 if decision.action == best else 0.1))
            if number != 895:
                live.reward(decision.key, reward)
            rows.append((2 if allowed or number < 20 else 3, decision.probability, reward))
    with fcqldb.open(path) as knowledge:
        yield knowledge, pd.DataFrame(rows[:895], columns=["allowed", "probability", "reward"])


def test_the_backlog_and_the_gain_over_chance(shop, show):
    knowledge, learned = shop
    allowed, probability, reward = learned.to_numpy().T
    others = (1 - probability) / (allowed - 1)
    squares = pd.Series((1 / probability + (allowed - 1) / others) / allowed**2)
    policies = knowledge.sql("SELECT policy_tick FROM decisions ORDER BY decision_id LIMIT 895")
    weights = 1 / allowed / probability / squares.groupby(policies["policy_tick"]).transform("mean")
    chance = np.average(reward, weights=weights)
    gain = reward.mean() - chance
    influence = (reward - reward.mean()) / 895 - weights * (reward - chance) / weights.sum()
    margin = 1.96 * np.linalg.norm(influence)
    page = show(knowledge)
    expected = {"Decisions": "900", "Pending": "1", "Held up": "4"}
    assert figures(page, "#live") == {**expected, "Gain over chance": f"{gain:.4g}"}
    assert f"{gain - margin:.4g} to {gain + margin:.4g}" in page.inner_text("#live")
    true_chance = 0.37  # One of three actions earns 0.9, and the others 0.1.
    assert chance == pytest.approx(true_chance, abs=0.15)
    assert margin < gain
    assert "waits behind those that are pending" in page.inner_text("#live")
    assert page.locator("#stalled").count() == 0


def test_each_change_is_dated_and_marked(shop, show):
    knowledge, _ = shop
    page, changes = show(knowledge), knowledge.sql("SELECT * FROM changes ORDER BY change_id")
    times = knowledge.sql("SELECT tick, time FROM decisions").set_index("tick")["time"]
    assert len(changes) > 0
    for change in changes.itertuples():
        date = times[change.since_tick + 1][:16].replace("T", " ")
        where = "everywhere" if change.rule == "TRUE" else change.rule
        row = f"{date} UTC\t{change.since_tick}\t{change.action_name}\t{where}\t{change.shift:.4g}"
        assert row in page.inner_text("#changes")
    marks = page.locator("#curve .mark").evaluate_all("all => all.map(m => m.getAttribute('x1'))")
    since = changes.drop_duplicates("tick")["since_tick"]
    assert sorted(float(mark[:-1]) for mark in marks) == pytest.approx(
        sorted(since / 8.95), abs=0.01
    )


def test_the_past_has_no_backlog(shop, show):
    with shop[0].as_of(steps=100) as past:
        shown = figures(show(past), "#live")
    assert set(shown) == {"Decisions", "Gain over chance"}
    assert shown["Decisions"] in ("100", "101")


def test_the_advice_is_to_assess(shop, show, cli, tmp_path):
    text = show(shop[0]).inner_text("main")
    assert "evaluate" not in text
    assert "fcqldb report DB --assess" in text
    assert cli("report", shop[0].path, tmp_path / "assessed.html", "--assess").exit_code == 0
    assert "Assessed on shop.db" in (tmp_path / "assessed.html").read_text("utf-8")


def test_a_stalled_run_says_what_to_do(db, show):
    with fcqldb.Live(db, ["a", "b"]) as live:
        for number in range(90):
            decision = live.decide({"age": number})
            if number % 3 == 2:
                live.reward(decision.key, 1)
        page = show(live)
        assert figures(page, "#live") == {"Decisions": "90", "Pending": "60", "Held up": "30"}
        assert "fcqldb expire" in page.inner_text("#stalled")
        assert "Nothing has been learned" not in page.inner_text("main")
        assert "--assess" not in page.inner_text("main")
        live.expire(timedelta(0))
        assert "expire" not in show(live).inner_text("main")
