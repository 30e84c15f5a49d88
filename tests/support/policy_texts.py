"""Check a policy's text against its run, and against a new run that starts from it."""

import fcqldb
from tests.support.follower import disagreements


def restarted(knowledge, path, env=None):
    """A new run of the same task that starts from a run's text."""
    text, run = knowledge.export("text"), knowledge.run
    if env is not None:
        return fcqldb.Agent(path, env, start=text)
    types = {each.name: each.kind for each in run.observed}
    return fcqldb.Live(path, [each.value for each in run.actions], attributes=types, start=text)


def check_text(knowledge, folder, env=None, most=100):
    """Where the model is published, its text is that of the nearest short policy."""
    text = knowledge.export("text")
    if knowledge.summary()["policy"] == "model":
        assert text.startswith("# The model decides")
        assert "it loses" in text or "In their contest" in text
    else:
        assert disagreements(knowledge, text, most=most) == []
    with restarted(knowledge, folder / "new.db", env) as new:
        assert disagreements(knowledge, text, predicting=new, most=most) == []
        assert new.verify().ok
