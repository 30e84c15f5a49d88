"""On the suite's tasks, a policy's text is true, and a hand policy is a place to start from."""

import warnings

import gymnasium as gym
import numpy as np
import pytest

import fcqldb
from benchmarks import tasks
from benchmarks.tasks.kinds import Logged
from benchmarks.tasks.workshop import Autoscaling, Dispatch, Harvest, Junction
from benchmarks.texts import HAND_POLICIES
from tests.support.crashes import contents
from tests.support.policy_texts import check_text


def learned(path, task, size=None, seed=0):
    if isinstance(task, Logged):
        with warnings.catch_warnings(action="ignore"):
            return fcqldb.fit(path, task.log(seed)[:size], "action", "reward"), None
    return fcqldb.Agent(path, task.make(), seed=seed).learn(steps=size or task.steps), task.make()


@pytest.mark.parametrize("name", [name for name in tasks.TASKS if not tasks.lacking(name, None)])
def test_following_the_text_gives_the_action_on_every_task(db, name):
    knowledge, env = learned(db, tasks.load(name), 300)
    with knowledge:
        check_text(knowledge, db.parent, env, most=25)


class NamedScaling(Autoscaling):
    action_names = dict.fromkeys(("web_tier", "db_tier"), ("remove", "keep", "add"))


def test_each_part_of_an_action_has_its_own_names(db):
    text = """
    IF web_use >= 0.9 THEN web_tier = add
    IF db_use < 0.5 THEN db_tier=remove
    ELSE db_tier = keep AND web_tier = keep
    """
    with fcqldb.Agent(db, gym.wrappers.TimeLimit(NamedScaling(), 50), start=text) as agent:
        assert agent.rules()["text"].tolist() == [
            "IF web_use >= 0.9 THEN web_tier = add",
            "IF db_use < 0.5 THEN db_tier = remove",
            "ELSE web_tier = keep AND db_tier = keep",
        ]
        seen = np.array([[1, 1, 1, web, db] for web in (0.8, 0.9) for db in (0.4, 0.5)])
        assert agent.predict(seen)[0].tolist() == [[1, 0], [1, 1], [2, 0], [2, 1]]


@pytest.mark.parametrize("world", [Autoscaling, Dispatch, Junction, Harvest])
def test_a_good_start_stays_published_and_its_lines_are_measured(db, world):
    name = f"{world.__name__}-v0"
    with fcqldb.Agent(db, name, start=HAND_POLICIES[world.__name__.lower()]) as agent:
        lines = agent.rules()["text"].tolist()
        agent.learn(steps=800)
        assert agent.rules()["text"].tolist() == lines
        assert agent.rules()["share"].notna().all()
        promoted = agent.sql("SELECT DISTINCT reason FROM contests WHERE promoted")
        assert promoted["reason"].tolist() == ["it is the starting policy"]
        env = gym.make(name)
        seen, info = env.reset(seed=1)
        for _ in range(7):
            action, _ = agent.predict(seen, action_mask=info.get("action_mask"))
            assert np.array_equal(action, world.good(seen))
            seen, *_, info = env.step(action)
        played = agent.evaluate(5).attrs
        assert played["start_return"] == played["mean_return"] > played["chance_return"]


def test_a_poor_start_is_replaced_and_the_run_resumes_and_verifies(tmp_path):
    with fcqldb.Agent(tmp_path / "whole.db", "Harvest-v0", start="ALWAYS rest") as agent:
        agent.learn(steps=4000)
        played = agent.evaluate(10).attrs
        assert played["ci95_low"] > played["start_return"] == 0
        assert agent.verify().ok
        explored = agent.sql("SELECT * FROM steps WHERE tick BETWEEN 51 AND 60").iloc[0]
        answer = agent.explain(episode=int(explored["episode"]), step=int(explored["step"]))
        assert "The starting policy decides with a chance of 79%" in answer.headline
    for steps in 75, 333, 4000:
        with fcqldb.Agent(tmp_path / "parts.db", "Harvest-v0", start="ALWAYS rest") as agent:
            agent.learn(steps=steps)
    assert contents(tmp_path / "parts.db") == contents(tmp_path / "whole.db")
    with pytest.raises(fcqldb.Error, match="cannot resume with 'ALWAYS tend'"):
        fcqldb.Agent(tmp_path / "parts.db", start="ALWAYS tend")


def test_a_ban_takes_only_its_own_line_from_a_start(db):
    with fcqldb.Agent(db, "Junction-v0", start=HAND_POLICIES["junction"]) as agent:
        agent.add("along > 5")
        agent.learn(steps=300).ban("green = 0 AND along = 0 AND across >= 1")
        left = ["IF across = 0 AND along >= 1 AND green = 1 THEN switch", "ELSE hold"]
        assert agent.rules()["text"].tolist() == left
        assert agent.learn(steps=400).rules()["text"].tolist() == left
        assert agent.verify().ok


def test_the_commands_take_a_file(db, cli):
    file = db.with_name("policy.txt")
    file.write_text("ALWAYS rest\n", encoding="utf-8-sig")
    env = "--env", "benchmarks.tasks.workshop:Harvest-v0"
    printed = cli("train", db, *env, "--steps", 100, "--start", file).stdout
    assert "Return of the published policy (greedy): 0 ± 0 in 5 new episodes" in printed
    assert "always tend 20; the starting policy 0." in printed
    file.write_text("ALWAYS tend")
    played = cli("evaluate", db, *env, "--episodes", 3, "--policy", file, "--format", "csv").stdout
    assert played.splitlines()[1].startswith("greedy,20,20,20,")
    file.write_text("ALWAYS tend", encoding="utf-16")
    assert "Save it as UTF-8" in cli("evaluate", db, *env, "--policy", file).stderr
