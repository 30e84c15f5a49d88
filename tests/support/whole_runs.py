"""Each learner's short, unbroken run, which is what every disturbed run must equal."""

import signal
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import fcqldb
from tests.support.crashes import RUNS, contents, train

STEPS = 800

every_learner = pytest.mark.parametrize("learner", RUNS)


@pytest.fixture
def ctrl_c():
    """Give Ctrl-C its usual meaning. A shell starts its background jobs with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def agent_of(path, learner, **changes):
    return fcqldb.Agent(path, learner=learner, **RUNS[learner] | changes)


def learned(path):
    """All views, except the settings: a wrapped environment has no id."""
    return {name: rows for name, rows in contents(path).items() if name != "settings"}


@cache
def unbroken(learner, steps=STEPS):
    with TemporaryDirectory() as folder:
        train(Path(folder, "run.db"), learner, steps)
        return learned(Path(folder, "run.db"))


def assert_unbroken(path, learner, steps=STEPS):
    found, expected = learned(path), unbroken(learner, steps)
    assert [name for name in expected if found[name] != expected[name]] == []
