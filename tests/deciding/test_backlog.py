"""Which rewarded decisions reach the learner, and in what order."""

import random
from datetime import timedelta

import pytest

from fcqldb import Error, Live

NOW = timedelta(0)


@pytest.fixture
def live(db):
    with Live(db, ["a", "b"], attributes={"x": "category"}) as opened:
        yield opened


def learned(live):
    return live.sql("SELECT key FROM decisions WHERE learned ORDER BY tick")["key"].tolist()


def test_shuffled_rewards_are_learned_in_the_order_of_deciding(live):
    keys = [each.key for each in live.decide([{"x": 0}] * 30)]
    for key in random.Random(0).sample(keys, 30):
        live.reward(key, 1)
    assert learned(live) == keys


def test_successes_alone_teach_nothing_until_the_rest_expire(live):
    for number in range(400):
        live.decide({"x": 0}, number)
        if number % 4 == 3:
            live.reward(number, 1)
    assert live.backlog() == {"decisions": 400, "pending": 300, "held_up": 100, "open_episodes": 0}
    assert live.summary()["steps"] == 0
    assert live.expire(timedelta(days=1)) == 0
    assert live.expire(NOW, reward=0) == 300
    assert live.sql("SELECT avg(reward), count(*) FROM steps").values.tolist() == [[0.25, 400]]
    assert live.summary()["held_up"] == 0
    with pytest.raises(Error, match=r"has expired with the reward 0\.0"):
        live.reward(0, 1)


def test_a_rare_actions_silent_failures_are_not_passed(live):
    """They are 2% of all decisions, but most of that action's."""
    for number in range(600):
        is_rare = number % 40 == 0
        live.decide({"x": 0}, number, allowed=["b" if is_rare else "a"])
        if not is_rare or number % 200 == 160:
            live.reward(number, is_rare)
    assert live.summary()["steps"] == 0


def test_a_few_lost_rewards_are_passed_and_learned_if_they_come(db):
    lost = [0, 1, 250]
    with Live(db, ["a", "b"]) as live:
        for number in range(500):
            live.decide({"x": 0}, number, allowed=["ab"[number % 2]])
            if number not in lost:
                live.reward(number, 1)
        assert live.summary()["steps"] == 497
    with Live(db) as live:
        live.reward(1, 0)
        assert learned(live)[-2:] == ["499", "1"]
        assert live.verify().ok


def test_a_lost_reward_of_an_action_that_is_not_taken_again_is_passed(live):
    live.decide({"x": 0}, allowed=["b"])
    live.reward([each.key for each in live.decide([{"x": 0}] * 520, allowed=["a"])], 1)
    assert live.summary()["steps"] == 520


def test_interleaved_episodes_enter_whole(live):
    for step in range(3):
        for name in "uv":
            live.decide({"x": step}, f"{name}{step}", episode=name)
    live.reward({"v2": 5, "u2": 3}, last=True)
    live.reward(["v1", "u1", "v0", "u0"], 1)
    assert learned(live) == ["u0", "u1", "u2", "v0", "v1", "v2"]
    steps = live.sql("SELECT state_id, next_state_id, terminated FROM steps WHERE episode = 1")
    assert steps.values.tolist() == [[1, 2, 0], [2, 3, 0], [3, 3, 1]]
    assert live.sql("SELECT total_reward FROM episodes")["total_reward"].tolist() == [5, 7]
    with pytest.raises(Error, match="inside episode 2, which was decided live"):
        live.as_of(steps=4)
    assert live.verify().ok


def test_an_open_episode_holds_up_nothing_and_can_end_later(live):
    live.decide({"x": 0}, "first", episode="long")
    live.reward("first", 0)
    live.reward(live.decide({"x": 1}, "other").key, 1)
    assert (learned(live), live.backlog()["open_episodes"]) == (["other"], 1)
    live.reward(live.decide({"x": 2}, "second", episode="long").key, 2)
    with pytest.raises(Error, match=r"cannot be the last .* went on to 'second'"):
        live.reward("first", 0, last=True)
    live.reward("second", 2, last=True)
    live.decide({"x": 0}, "anew", episode="long")
    live.reward("second", 2, last=True)
    live.reward("anew", 0, last=True)
    assert learned(live) == ["other", "first", "second", "anew"]
    assert live.summary()["episodes"] == 3


def test_expire_ends_idle_episodes_unless_told_not_to(live):
    live.decide([{"x": 0}] * 3, ["u0", "u1", "v0"], episode=["u", "u", "v"])
    live.reward("v0", 1)
    assert live.expire(NOW, -1, last=False) == 2
    assert learned(live) == []
    assert live.expire(NOW) == 0
    assert live.sql("SELECT total_reward FROM episodes")["total_reward"].tolist() == [-2, 1]


def test_a_later_reward_teaches_an_earlier_decision_with_history(db):
    with Live(db, ["left", "right"], history=1) as live:
        for chat in range(120):
            first = live.decide({"turn": "first"}, episode=chat)
            second = live.decide({"turn": "second"}, episode=chat)
            live.reward([first.key, second.key], [0, first.action == "right"], last=[False, True])
        assert live.predict({"turn": "first"})[0] == "right"
        assert first.action in live.explain(key=second.key).state["value"].tolist()
        assert live.verify().ok


def serve(live, draws, count, lost=0.0, is_up=True):
    """`a` succeeds 9 times in 10 where x is 0 and `b` elsewhere, and the other once in 10."""
    for _ in range(count // 50):
        seen = [draws.randrange(3) for _ in range(50)]
        decided = live.decide([{"x": x} for x in seen])
        live.reward({
            each.key: draws.random() < (0.9 if (each.action == "a") == (x == 0) else 0.1) and is_up
            for x, each in zip(seen, decided, strict=True)
            if draws.random() >= lost
        })  # fmt: skip


def policy(live):
    return live.predict([{"x": x} for x in range(3)])[0].tolist()


def test_a_block_of_expired_decisions_is_no_change(live):
    draws = random.Random(0)
    for _ in range(3):
        serve(live, draws, 3000, lost=0.02)
        assert live.expire(NOW, reward=0) > 30
    serve(live, draws, 1500)
    assert live.sql("SELECT * FROM changes").empty
    assert len(live.sql("SELECT * FROM late_step")) > 100
    assert policy(live) == ["a", "b", "b"]
    assert live.verify()


def test_an_outage_does_no_lasting_harm_and_is_mostly_set_aside(tmp_path):
    """It lowers both actions, so a short one may pass for a level that drifts."""
    set_aside = 0
    for seed in range(4):
        with Live(tmp_path / f"{seed}.db", ["a", "b"], attributes={"x": "category"}) as live:
            draws = random.Random(seed)
            serve(live, draws, 2000)
            serve(live, draws, 400, is_up=False)
            serve(live, draws, 2000)
            assert policy(live) == ["a", "b", "b"]
            since = live.sql("SELECT since_tick FROM changes")["since_tick"]
            assert all(abs(each - 2000) <= 20 or abs(each - 2400) <= 60 for each in since)
            if len(since):
                set_aside += 1
                assert live.action_values({"x": 0})["a"] == pytest.approx(0.9, abs=0.04)
                estimate = live.assess().iloc[0]
                assert estimate["policy_value"] == pytest.approx(0.9, abs=0.03)
                assert "as the world changed then" in estimate["remarks"]
                assert seed or live.verify()
    assert set_aside >= 2


def test_a_refused_first_decision_fixes_no_attributes(db):
    with Live(db, ["a", "b"]) as live:
        with pytest.raises(Error, match="A key must be"):
            live.decide({"typo": 1}, key=1.5)
        decision = live.decide({"n": 1})
        with pytest.raises(Error, match="last= must be True or False"):
            live.reward(decision.key, 1, last="false")
        live.reward(decision, 1)
        assert live.verify()
        with Live(db):
            assert live.backlog() == {
                "decisions": 1,
                "pending": 0,
                "held_up": 0,
                "open_episodes": 0,
            }
