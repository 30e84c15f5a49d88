"""Where a view writes a state as text, the text gives back the very numbers."""

import json
from random import Random

import gymnasium as gym

import fcqldb

AWKWARD = [0.1 + 0.2, 1 / 3, 1e-7 / 3, 1e22 / 3, 0.1, 2.0**53 - 1]


def test_a_decision_shows_the_state_that_it_was_given(db):
    random = Random(0)
    drawn = [random.random() * 10 ** random.randint(-90, 90) for _ in range(99)]
    numbers = [*AWKWARD, None, *drawn]
    texts = ['a "b",null]', "é\\\n1", None]
    rows = [{'x"': x, "text": texts[i % 3], "last": x} for i, x in enumerate(numbers)]
    with fcqldb.Live(db, ["a", "b"]) as live:
        live.decide(rows)
        shown = live.sql("SELECT state FROM decisions ORDER BY decision_id")["state"]
    assert [list(json.loads(text).items()) for text in shown] == [list(r.items()) for r in rows]


def test_the_trace_of_an_episode_shows_every_digit(db):
    with fcqldb.Live(db, ["a", "b"]) as live:
        for number in AWKWARD:
            key = live.decide({"x": number}, episode="one").key
            live.reward(key, 0, last=number == AWKWARD[-1])
        shown = live.query("episode_trace", episode=1)["state"]
    assert [float(text.removeprefix("x = ")) for text in shown] == AWKWARD
    assert shown[4] == "x = 0.1"


def test_an_internal_state_shows_every_digit_of_its_observation(db):
    env = gym.make("fcqldb/AliasedMazeA-v0")

    def thirds(observation, info):
        return {"walls": (1 + 3 * int("".join(map(str, observation)), 2)) / 3}

    with fcqldb.Agent(db, env, "memory", attributes=thirds) as agent:
        agent.learn(steps=1500)
        shown = agent.sql("SELECT observation FROM internal_states")["observation"]
        stored = agent.sql("SELECT value FROM state_attributes WHERE attribute = 'walls'")["value"]
    assert set() < {float(text.removeprefix("walls = ")) for text in shown} <= set(stored)
