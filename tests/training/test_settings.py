"""A setting can change during a run. The change has its effect, and is on record."""

import gzip
import json
import re
import shutil
from pathlib import Path

import gymnasium as gym
import pytest

import fcqldb
from fcqldb.knowledge import verify
from fcqldb.learners import learner_class
from tests.support.audited_runs import Doors, door_log, open_agent, scalar, tamper
from tests.support.crashes import RUNS, contents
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
FAMILY = {"turned": {"up": "left_1", "left": "up_1"}, "far": {"up": "down_2", "down": "up_2"}}
OTHER_VALUES = {
    "fitted": {
        "discount": 0.5, "max_features": 1, "sample_size": 100, "exploration": 3,
        "families": FAMILY, "action_order": ["up", "left", "down", "right"],
    },
    "fcql": {
        "learning_rate": 0.3, "discount": 0.2, "temperature": 2, "delay": 900, "feedback": False,
        "construction": False, "criterion": SECOND,
    },
    "q-learning": {
        "learning_rate": 0.3, "discount": 0.2, "exploration": "epsilon-greedy", "temperature": 2,
        "epsilon": 0.7,
    },
    "value-split": {
        "learning_rate": 0.9, "discount": 0.8, "epsilon": 0.1, "exploration_steps": 500,
        "ties": "first",
    },
    "sga": {"learning_rate": 0.5, "discount": 0.5, "baseline": 0.1},
    "memory": {"discount": 0.5, "epsilon": 0.7, "evidence": 500, "lookahead": 1, "window": 100},
}  # fmt: skip
NEEDED = {("q-learning", "epsilon"): {"exploration": "epsilon-greedy"}}


class Constant(gym.Env):
    """One state and one action, which always earns 1."""

    observation_space = action_space = gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 1.0, False, False, {}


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


@pytest.mark.parametrize("learner", RUNS)
def test_every_setting_changes_what_is_learned_or_is_refused(tmp_path, learner):
    others = OTHER_VALUES[learner] | {"max_steps": 3}
    kind = learner_class(learner).Settings
    assert {*others, *kind.FIXED} == set(kind.model_fields)
    # A short run in the food maze is too sparse for some settings of these two to matter.
    env = Doors() if learner in ("fcql", "q-learning") else None
    with (open_agent if env else agent_of)(tmp_path / "start.db", learner) as agent:
        agent.learn(steps=100 if learner == "fitted" else 400)  # Its rules soon settle.

    def learned(name, changes):
        copy = shutil.copy(agent.path, tmp_path / name)
        with fcqldb.Agent(copy, env) as branch:
            (branch.set(**changes) if changes else branch).learn(steps=700)
        tables = contents(copy, "table")
        return [tables[table] for table in ("step", "f_value", "q_value", "feature_event")]

    unchanged = learned("unchanged", {})
    for name, value in others.items():
        before = unchanged
        needed = NEEDED.get((learner, name), {})
        if needed:
            before = learned(f"without-{name}", needed)
        assert learned(name, needed | {name: value}) != before, name


def test_the_new_values_count_from_the_next_step(db):
    with fcqldb.Agent(db, Constant(), "q-learning", learning_rate=0.5, discount=0) as agent:
        agent.learn(steps=1).set(learning_rate=0.25, discount=0.5).learn(steps=2)
        # 0.5 * 1, and then 0.5 + 0.25 * (1 + 0.5 * 0.5 - 0.5).
        assert agent.action_values(0).tolist() == [0.6875]


def test_a_discount_and_a_limit_on_features_reach_the_published_policy_at_once(tmp_path):
    with fcqldb.Agent(tmp_path / "constant.db", Constant(), discount=0.9) as agent:
        assert agent.learn(steps=200).action_values(0)[0] == pytest.approx(10, rel=0.01)
        assert agent.set(discount=0.5).action_values(0)[0] == pytest.approx(2, rel=0.01)
    with fcqldb.Agent(
        tmp_path / "bits.db", "fcqldb/Multiplexer-v0", env_kwargs={"bits": 6}
    ) as agent:
        assert agent.learn(steps=600).summary()["features"] > 1
        assert agent.set(max_features=1).summary()["features"] <= 1
        assert agent.learn(steps=900).summary()["features"] <= 1
        assert agent.verify()


def test_a_sample_that_was_thinned_grows_again_and_a_branch_rebuilds_it(db, tmp_path):
    size = "SELECT count(*) FROM replay"
    with open_agent(db, "fitted", sample_size=100) as agent:
        assert scalar(agent.learn(steps=500), size) <= 100
        assert scalar(agent.set(sample_size=200), size) > 150
        agent.learn(steps=700)
        for steps in (450, 600):
            with agent.as_of(steps=steps) as past:
                copy = past.backup(tmp_path / f"{steps}.db")
            with fcqldb.Agent(copy, Doors()) as branch:
                branch.learn(steps=max(steps, 500)).set(sample_size=200).learn(steps=700)
            assert contents(copy)["steps"] == contents(db)["steps"]
            assert contents(copy, "table")["replay"] == contents(db, "table")["replay"]


@pytest.mark.parametrize(
    ("learner", "name", "value"), [("fitted", "sample_size", 100), ("memory", "window", 100)]
)
def test_a_setting_cannot_bring_back_dropped_steps(db, learner, name, value):
    with open_agent(db, learner, keep_steps=50, **{name: value}) as agent:
        agent.learn(steps=700)
        with pytest.raises(fcqldb.Error, match="retention limit"):
            agent.set(**{name: 5000})
        assert agent.learn(steps=720).run.settings[name] == value


def test_the_past_the_history_and_a_branch_show_the_change(db, tmp_path, cli):
    with open_agent(db, "q-learning") as agent:
        agent.learn(20).forbid("left", "lamp = 1")
        agent.set(discount=0.5, reason="sooner").set(discount=0.5).lift("lamp = 1")
        agent.learn(40)
        with agent.as_of(20) as past:
            assert setting(past, "discount") == past.run.settings["discount"] == 0.9
            assert past.query("steering_history").empty
        assert setting(agent, "discount") == agent.run.settings["discount"] == 0.5
        history = agent.query("steering_history")
        assert history["verb"].tolist() == ["forbid", "set", "lift"]
        shown = history.loc[1, ["after_episode", "setting", "old_value", "new_value", "reason"]]
        assert shown.tolist() == [20, "discount", "0.9", "0.5", "sooner"]
    with pytest.raises(fcqldb.Error, match=r"has discount 0\.5.*steer DB set discount="):
        open_agent(db, "q-learning", discount=0.9)
    branch = tmp_path / "branch.db"
    cli("backup", db, branch, "--as-of", 20)
    assert cli("steer", branch, "set", "discount=0.7", "epsilon=0.1").stdout.splitlines() == [
        "Set discount from 0.9 to 0.7.",
        "epsilon already has that value.",
    ]
    compared = cli("audit", branch, "--against", db).stdout
    assert "Settings that differ: discount." in compared
    assert re.search(r"setting discount +0\.5 +0\.7", compared)


@pytest.mark.parametrize("name", ["fitted", "log"])
def test_a_file_of_format_1_takes_a_setting_that_it_never_stored(db, cli, name):
    stored = Path(__file__).parents[1] / "formats" / f"1-{name}.db.gz"
    db.write_bytes(gzip.decompress(stored.read_bytes()))
    with fcqldb.open(db) as old:
        family = {"own": {action.name: old.run.observed[0].name for action in old.run.actions}}
    words = ["discount=0.5", "sample_size=150", "max_features=1", f"families={json.dumps(family)}"]
    assert cli("steer", db, "set", *words).exit_code == 0
    with fcqldb.open(db) as new:
        assert json.loads(setting(new, "families")) == new.run.settings["families"] == family
        assert new.summary()["features"] <= 1
        assert new.verify()


def test_verify_notices_a_change_that_is_not_the_one_made(db):
    with open_agent(db, "q-learning") as agent:
        agent.learn(steps=50).set(discount=0.5).learn(steps=100)
    tamper(db, "UPDATE setting_change SET new_value = '0.6'")
    assert {"setting_change", "q_value"} <= set(verify(db).problems["table"])


def test_changes_between_logs_and_steering_are_replayed_in_their_order(db):
    fcqldb.fit(db, door_log(0, [10, 11]), "door", "pay").close()
    with fcqldb.Agent(db, Doors()) as agent:
        agent.set(max_features=1).pin("noise = 1")
        agent.set(max_features=5, discount=0.3)
    with fcqldb.fit(
        db, door_log(1, [10, 11, 12]), "door", "pay", key="new", discount=0.3
    ) as fitted:
        assert "follows from the log" in fitted.verify().headline


@pytest.mark.parametrize(
    ("learner", "words", "message"),
    [
        ("fitted", ["discount=0.1", "history=1"], "which attributes a state has"),
        ("fitted", ["features=lamp = 1"], "Use pin or ban"),
        ("fitted", ['families={"own": {"left": "lump", "right": "lock"}}'], "Did you mean 'lamp'"),
        ("fitted", ["discount=2"], "Bad setting discount=2"),
        ("fitted", ["discont=1"], "Did you mean 'discount'"),
        ("fitted", ["discount"], "Expected NAME=VALUE"),
        ("fitted", ["seed=1"], "keeps its seed"),
        ("fitted", ["env=CartPole-v1"], "--changed-env"),
        ("fitted", ["discount=0.1", "--action", "left"], "not with set"),
        ("fcql", ["reward_classes=[1]"], "stored with its class"),
        ("fcql", ["criterion=SELECT random() AS score, 1 AS candidate_id"], "uses random"),
        ("q-learning", ["epsilon=0.5"], "Set exploration too"),
        ("value-split", ["internal_states=2"], "stored by internal state"),
        ("value-split", ["epsilon=0.1", "exploration_steps=5"], "no effect after step 5"),
    ],
)
def test_a_refused_change_says_why_and_changes_nothing(db, cli, learner, words, message):
    open_agent(db, learner).learn(steps=20).close()
    before = contents(db, "table")
    result = cli("steer", db, "set", *words)
    assert result.exit_code == 1
    assert message in result.stderr
    assert contents(db, "table") == before
