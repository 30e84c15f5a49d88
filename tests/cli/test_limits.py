"""Input past a stated limit is refused at once, in little memory, and input at the limit works."""

import resource
import sys
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

import fcqldb
from fcqldb.limits import MAX_ACTIONS, MAX_ATTRIBUTES, MAX_VALUES
from tests.support.crashes import spawn
from tests.support.toy_envs import Guess


def deep_tuple():
    space = spaces.Discrete(2)
    for _ in range(100):
        space = spaces.Tuple([space])
    return space


def wide_function(observation, info):
    return {f"x{index}": 0 for index in range(50_000)}


def given(rule):
    return {"env": Guess(), "features": [rule]}


TOO_LARGE = {
    "attributes": (lambda: {"env": Guess(spaces.MultiBinary(10**10))}, "1,000 attributes"),
    "image": (lambda: {"env": Guess(spaces.Box(0, 255, (210, 160, 3), np.uint8))}, "1,000 attr"),
    "function": (lambda: {"env": Guess(), "attributes": wide_function}, "1,000"),
    "values": (lambda: {"env": Guess(spaces.Discrete(10**12))}, "100,000"),
    "space nesting": (lambda: {"env": Guess(deep_tuple())}, "limit of 32"),
    "actions": (lambda: {"env": Guess(actions=spaces.Discrete(10**12))}, "1,000 actions"),
    "vectors": (lambda: {"env": Guess(actions=spaces.MultiDiscrete([9] * 40))}, "1,000 actions"),
    "rule length": (lambda: given("x0 = 1 AND " * 10**6), "100,000 characters"),
    "conditions": (lambda: given(" AND ".join(f"x0!={n}" for n in range(7000))), "1,000 cond"),
    "rule nesting": (lambda: given("(" * 40_000 + "x0 = 1" + ")" * 40_000), "do not nest"),
}


def _refuse_under_caps(path, case):
    """The system ends this process if it needs 200 MB more, or two seconds of CPU."""
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 200_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (2, 2))
    make, message = TOO_LARGE[case]
    with pytest.raises(fcqldb.Error, match=message):
        fcqldb.Agent(path, learner="fcql", **make())


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
@pytest.mark.parametrize("case", TOO_LARGE)
def test_past_a_limit(db, case):
    process = spawn(_refuse_under_caps, db, case)
    process.join()
    assert process.exitcode == 0
    assert not db.exists()


def test_at_the_limits(db):
    space = spaces.MultiDiscrete([MAX_VALUES] * MAX_ATTRIBUTES)
    env = Guess(space, lambda _: 0, spaces.Discrete(MAX_ACTIONS))
    with fcqldb.Agent(db, env, "q-learning") as agent:
        agent.learn(steps=3)
        assert len(agent.sql("SELECT * FROM state_attributes")) == 4 * MAX_ATTRIBUTES
        assert len(agent.sql("SELECT * FROM q_values")) == 3 * MAX_ACTIONS
