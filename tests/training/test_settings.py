"""A setting can change during a run. The change has its effect, and is on record."""

import pytest

from fcqldb.knowledge import verify
from tests.support.audited_runs import scalar
from tests.support.crashes import contents
from tests.support.whole_runs import agent_of

SECOND = "SELECT candidate_id, -gain_ratio AS score FROM gain_ratios"
CHANGES = {
    "fitted": {"discount": 0.5, "sample_size": 100, "exploration": 3, "max_steps": 9},
    "fcql": {"learning_rate": 0.3, "temperature": 2, "criterion": SECOND, "delay": 5},
    "q-learning": {"exploration": "epsilon-greedy", "epsilon": 0.4, "discount": 0.2},
    "value-split": {"discount": 0.8, "ties": "first", "epsilon": 0.9},
    "sga": {"learning_rate": 0.5, "discount": 0.5, "baseline": 0.1},
    "memory": {"window": 150, "epsilon": 0.5, "discount": 0.5},
}


def setting(knowledge, name):
    return scalar(knowledge, "SELECT value FROM settings WHERE name = ?", name)


@pytest.mark.parametrize("learner", CHANGES)
def test_a_changed_run_resumes_as_an_unbroken_one_and_verifies(tmp_path, cli, learner):
    changes = CHANGES[learner]
    with agent_of(tmp_path / "unbroken.db", learner) as agent:
        agent.learn(steps=333).set(**changes, reason="why").learn(steps=600)
    broken = tmp_path / "broken.db"
    with agent_of(broken, learner) as agent:
        agent.learn(steps=333)
    pairs = [f"{name}={value}" for name, value in changes.items()]
    assert cli("steer", broken, "set", *pairs, "--reason", "why").stdout.count("Set ") == len(pairs)
    for steps in (335, 600):
        with agent_of(broken, learner, **changes) as agent:
            agent.learn(steps=steps)
    assert contents(broken) == contents(tmp_path / "unbroken.db")
    assert "follows from the log" in verify(broken).headline
