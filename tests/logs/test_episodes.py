"""Rows become episodes, and termination is told from truncation."""

import pandas as pd
import pytest

import fcqldb
from fcqldb.logs import LogWarning
from tests.support.decision_logs import rows

STEPS = """
    SELECT episode, now.value, reward, after.value, terminated, truncated FROM steps
    JOIN state_attributes AS now USING (state_id)
    JOIN state_attributes AS after ON after.state_id = next_state_id ORDER BY tick
"""


def steps_of(db, columns, data, **options):
    log = pd.DataFrame(data, columns=columns.split())
    with fcqldb.fit(db, log, "a", "r", held_out=0, **options) as knowledge:
        return rows(knowledge, STEPS)


@pytest.mark.parametrize(("ends", "value"), [("truncated", 10), ("terminated", 1 / (1 - 0.72))])
def test_truncation_bootstraps_and_termination_does_not(db, ends, value):
    """One state, reward 1, discount 0.9. Ending every fifth step gives V = 1 + 0.9 * 0.8 * V."""
    log = pd.DataFrame({"e": [n // 5 for n in range(50)], "s": "x", "next_s": "x", "a": 0, "r": 1})
    options = {"episode": "e", "next_prefix": "next_", "ends": ends, "discount": 0.9}
    with fcqldb.fit(db, log, "a", "r", **options) as knowledge:
        assert knowledge.action_values({"s": "x"})[0] == pytest.approx(value, rel=0.01)


def test_an_end_is_never_guessed(db):
    data = [("first", "x", 0, 1), ("first", "y", 0, 2)]
    with pytest.raises(fcqldb.Error, match="nothing says how episode first ended"):
        steps_of(db, "e s a r", data, episode="e")
    assert steps_of(db, "e s a r", data, episode="e", ends="terminated") == [
        (1, "x", 1, "y", 0, 0),
        (1, "y", 2, "y", 1, 0),
    ]


def test_one_column_of_flags_does_not_join_episodes_silently(db):
    data = [("x", 0, 1, False), ("y", 0, 2, True), ("x", 0, 3, True)]
    for role in ("terminated", "truncated"):
        with pytest.raises(fcqldb.Error, match=f"with --{role} alone"):
            steps_of(db, "s a r done", data, **{role: "done"})
    steps = steps_of(db, "s a r done", data, terminated="done", ends="terminated")
    assert [step[0] for step in steps] == [1, 1, 2]


def test_an_episode_without_its_last_observation_is_named_and_not_terminated(db):
    data = [(7, "x", 0, 1, False), (7, "y", 0, 2, False), (8, "x", 0, 3, True)]
    with pytest.warns(LogWarning, match="last action of episode 7. Each is taken as truncated"):
        steps = steps_of(db, "e s a r done", data, episode="e", terminated="done")
    assert steps == [(1, "x", 1, "y", 0, 1), (2, "x", 3, "x", 1, 0)]


def test_a_row_without_action_and_reward_is_the_last_observation(db):
    data = [(1, "x", 0, 1, 0, 1), (1, "y", None, None, None, None)]
    data += [(2, "x", 0, 2, 0, 0), (2, "z", None, None, 1, 0)]
    options = {"episode": "e", "terminated": "done", "truncated": "cut"}
    assert steps_of(db, "e s a r done cut", data, **options) == [
        (1, "x", 1, "y", 0, 1),
        (2, "x", 2, "z", 1, 0),
    ]


def test_interleaved_episodes_are_put_in_order(db):
    data = [("p", "2024-01-02", "y", 0, 2), ("q", "2024-01-01", "z", 0, 3)]
    data += [("p", "2024-01-01", "x", 0, 1)]
    assert steps_of(db, "e t s a r", data, episode="e", order="t", ends="terminated") == [
        (1, "x", 1, "y", 0, 0),
        (1, "y", 2, "y", 1, 0),
        (2, "z", 3, "z", 1, 0),
    ]


def test_transitions_are_chained_only_where_they_join(db):
    data = [("x", 0, 1, "y", 0), ("y", 0, 2, "z", 0), ("x", 0, 3, None, 1)]
    assert steps_of(db, "s a r next_s done", data, next_prefix="next_", terminated="done") == [
        (1, "x", 1, "y", 0, 0),
        (1, "y", 2, "z", 0, 1),
        (2, "x", 3, "x", 1, 0),
    ]


def test_rows_after_an_end_are_refused(db):
    data = [(4, "x", 0, 1, True), (4, "y", 0, 2, True)]
    with pytest.raises(fcqldb.Error, match=r"row 1 .* ends episode 4, but more"):
        steps_of(db, "e s a r done", data, episode="e", terminated="done")


def test_whole_episodes_are_held_out(db):
    log = pd.DataFrame({"e": [n // 3 for n in range(30)], "s": "x", "a": 0, "r": 1})
    with fcqldb.fit(db, log, "a", "r", episode="e", ends="terminated") as knowledge:
        held = rows(knowledge, "SELECT sum(held_out) FROM steps GROUP BY episode ORDER BY 1")
    assert held == [(0,)] * 8 + [(3,)] * 2
