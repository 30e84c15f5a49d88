"""Add, pin, ban, forbid and lift change what is learned and done, and leave a record."""

import pytest

import fcqldb
from tests.support.audited_runs import ALL_LEARNERS, Doors, open_agent, scalar

CONSTRUCTING = ["fcql", "fitted"]
LEFT_WHEN_UNLIT = """
    SELECT count(*) FROM steps JOIN state_attributes USING (state_id)
    WHERE attribute = 'lamp' AND value = 0 AND action = 10 AND tick BETWEEN ? AND ?
"""


def rules(knowledge):
    return set(knowledge.features()["rule"])


@pytest.mark.parametrize("learner", ALL_LEARNERS)
def test_a_forbidden_action_is_never_taken_until_it_is_lifted(db, learner):
    with open_agent(db, learner) as agent:
        prohibition = agent.learn(steps=101).forbid(10, "lamp = 0", reason="wet paint")
    with open_agent(db, learner) as agent:
        agent.learn(steps=250)
        assert agent.predict([0, 0, 0])[0] != 10
        assert agent.lift("lamp = 0") == prohibition
        agent.learn(steps=500)
        counts = [scalar(agent, LEFT_WHEN_UNLIT, *span) for span in ((102, 250), (251, 500))]
        assert counts[0] == 0 < counts[1]
        events = agent.audit(prohibition).events
    assert events[["kind", "reason"]].to_numpy().tolist() == [
        ["forbidden", "wet paint"],
        ["removed", "lifted"],
    ]


@pytest.mark.parametrize("learner", CONSTRUCTING)
def test_a_banned_rule_is_removed_and_stays_out(db, learner):
    with open_agent(db, learner) as agent:
        best = agent.learn(steps=600).features().iloc[0]
        ban = agent.ban(best["feature_id"], reason="not allowed")
        assert "banned: not allowed" in agent.audit(best["feature_id"]).headline
    with open_agent(db, learner) as agent:
        agent.learn(steps=1200)
        born = "SELECT count(*) FROM feature_lives WHERE rule = ? AND role = 'value'"
        assert scalar(agent, born + " AND born_tick > 600", best["rule"]) == 0
        with pytest.raises(fcqldb.Error, match="Lift the ban first"):
            agent.add(best["rule"])
        agent.lift(ban)
        agent.add(best["rule"])
        assert best["rule"] in rules(agent)


@pytest.mark.parametrize("learner", CONSTRUCTING)
def test_a_useless_feature_stays_only_if_it_is_pinned(tmp_path, learner):
    useless = "lamp = 0 AND noise = 1"
    for pinned in (False, True):
        with open_agent(tmp_path / f"{pinned}.db", learner) as agent:
            added = agent.add(useless)
            if pinned:
                assert agent.pin(useless) == added
            agent.learn(steps=600)
            assert agent.audit(added).life["live"][0] == pinned


@pytest.mark.parametrize("learner", CONSTRUCTING)
def test_an_added_feature_learns_its_values(db, learner):
    alone = {"construction": False} if learner == "fcql" else {"max_features": 1}
    with open_agent(db, learner, **alone) as agent:
        agent.pin("lamp = 1 AND lock = 0")
        best = agent.learn(steps=300).features().set_index("rule")["best_action"]
    assert best["lamp = 1 AND lock = 0"] == "middle"


@pytest.mark.parametrize("learner", sorted(set(ALL_LEARNERS) - set(CONSTRUCTING)))
def test_a_learner_without_given_features_refuses_them(db, learner):
    with open_agent(db, learner) as agent:
        for steer in (agent.add, agent.pin, agent.ban):
            with pytest.raises(fcqldb.Error, match=f"The {learner} learner takes no features"):
                steer("lamp = 1")


def test_the_command_needs_no_environment_and_equals_the_methods(tmp_path, cli):
    commands = [
        ("add", "noise = 1"),
        ("pin", "noise = 1"),
        ("ban", "lock = 2"),
        ("forbid", "lock = 1", "--action", "12"),
        ("lift", "lock = 2"),
    ]
    with open_agent(tmp_path / "methods.db", "fcql") as agent:
        agent.learn(steps=50)
        for verb, rule, *_ in commands:
            getattr(agent, verb)(*(["right"] if verb == "forbid" else []), rule, reason="why")
        expected = (
            agent.learn(steps=200).sql("SELECT * FROM steps"),
            agent.query("steering_history"),
        )
    with open_agent(tmp_path / "command.db", "fcql") as agent:
        assert agent.learn(steps=50).run.environment is None
    for command in commands:
        assert command[1] in cli("steer", agent.path, *command, "--reason", "why").stdout
    with open_agent(agent.path, "fcql") as agent:
        assert agent.learn(steps=200).sql("SELECT * FROM steps").equals(expected[0])
        assert agent.query("steering_history").equals(expected[1])
    assert expected[1]["verb"].tolist() == [command[0] for command in commands]


def test_a_refused_command_changes_nothing(db, cli):
    with fcqldb.Agent(db, Doors(), "fcql", features="lamp = 1") as agent:
        agent.learn(steps=100).forbid("left", "lamp = 2")
        agent.forbid("right", "lamp = 2")
        agent.forbid("left", "lock = 1")
        agent.ban("noise = 0")
        events = agent.sql("SELECT * FROM feature_events")
    for words, message in [
        (["add", "lamp = 1"], "already feature 1"),
        (["pin", "1"], "already pinned"),
        (["pin", "77"], "no feature 77"),
        (["ban", "noise = 0"], "already banned"),
        (["add", "TRUE"], "at least one condition"),
        (["add", "lump = 1"], "Did you mean 'lamp'"),
        (["add", "lamp = 0", "--action", "left"], "goes with forbid"),
        (["forbid", "lamp = 0"], "which action"),
        (["forbid", "lamp = 0", "--action", "lft"], "Did you mean 'left'"),
        (["forbid", "lamp = 2", "--action", "left"], "already says that"),
        (["forbid", "TRUE", "--action", "middle"], "every action where lamp = 2"),
        # Here the environment's mask takes away the last action.
        (["forbid", "lamp = 0 AND noise = 2", "--action", "middle"], "leave no action in state"),
        (["lift", "lamp = 2"], "matches 2, 3"),
        (["lift", "1"], "No prohibition or ban"),
        (["forbit", "1"], "Did you mean 'forbid'"),
    ]:
        result = cli("steer", db, *words)
        assert result.exit_code == 1
        assert message in result.stderr
    with fcqldb.open(db) as knowledge:
        assert knowledge.sql("SELECT * FROM feature_events").equals(events)
    assert "does not exist" in cli("steer", db.with_name("no.db"), "add", "lamp = 1").stderr
    assert not db.with_name("no.db").exists()
