"""What the tests of local and of distributed sweeps share."""

import time

import fcqldb


def learned(path):
    """All that a run has done and learned."""
    views = ("steps", "episodes", "feature_events", "feature_value_history", "q_value_history")
    with fcqldb.open(path) as knowledge:
        return {view: knowledge.sql(f"SELECT * FROM {view}").to_csv() for view in views}


def learned_unbroken(path, seed, episodes, **settings):
    """The same of one `fcql` run that is made without the runner."""
    with fcqldb.Agent(path, learner="fcql", seed=seed, **settings) as agent:
        agent.learn(episodes=episodes)
    return learned(path)


def wait_for(condition, seconds=120):
    """Poll until the condition gives something."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition was never met"
        time.sleep(0.01)
    return found
