"""A feature's life, the family tree, and the difference between two policies."""

import json

import pytest

import fcqldb
from tests.support.audited_runs import ALL_LEARNERS, open_agent, scalar


@pytest.fixture(scope="module")
def maze(tmp_path_factory):
    with fcqldb.Agent(tmp_path_factory.mktemp("audit") / "run.db", learner="fcql", delay=60) as a:
        yield a.learn(episodes=150)


def matching_steps(knowledge, feature_id, last_tick):
    """Found with pandas, apart from the matching in SQL and in the evaluator."""
    states = knowledge.sql("SELECT * FROM state_attributes")
    states = states.pivot(index="state_id", columns="attribute", values="value")
    tests = knowledge.sql("SELECT * FROM feature_conditions WHERE feature_id = ?", [feature_id])
    for test in tests.itertuples():
        states = states[states[test.attribute] == test.value]
    steps = knowledge.sql("SELECT * FROM steps WHERE tick <= ? ORDER BY tick", [last_tick])
    return steps[steps["state_id"].isin(states.index)]


@pytest.mark.parametrize("live", [0, 1])
def test_a_life_has_its_evidence_and_its_steps(maze, live):
    lives = maze.sql("SELECT * FROM feature_lives WHERE live = ? ORDER BY feature_id", [live])
    life = lives.iloc[0]
    feature_id, end = int(life["feature_id"]), 10**9 if live else int(life["removed_tick"])
    found = maze.audit(feature_id)
    assert found.life["born_episode"][0] == life["born_episode"]
    assert ("reward class 0" in found.headline) == (not live)
    assert found.rivals["gain_ratio"].max() <= life["gain_ratio"]
    assert found.class_counts["total"].sum() == scalar(
        maze, "SELECT count(*) FROM table_state WHERE tick <= ?", int(life["born_tick"])
    )
    assert len(found.prompting_state) == 9
    steps = matching_steps(maze, feature_id, end)
    by_action = steps.groupby("action")["reward"]
    assert found.support["steps"].tolist() == by_action.size().tolist()
    assert found.support["mean_reward"].tolist() == pytest.approx(by_action.mean().tolist())
    assert found.steps["state_id"].tolist() == steps["state_id"].tail(10).tolist()
    recent = steps["tick"] > min(end, maze.summary()["steps"]) - 300
    assert maze.audit(feature_id, window=300).support["steps"].sum() == recent.sum()


def test_values_over_time_are_those_of_as_of(maze):
    rule = maze.features()["rule"][0]
    found = maze.audit(" and ".join(reversed(rule.split(" AND "))))
    assert found.values["tick"].nunique() > 3
    for tick, values in found.values.groupby("tick"):
        with maze.as_of(steps=tick) as past:
            sql = "SELECT value FROM feature_values WHERE feature_id = ? ORDER BY action"
            assert past.sql(sql, [found.feature_id])["value"].tolist() == values["value"].tolist()


def test_the_tree_puts_each_feature_once_below_its_parent(maze):
    tree = maze.lineage()
    assert sorted(tree["feature_id"]) == maze.sql("SELECT * FROM feature")["feature_id"].tolist()
    assert tree["depth"].max() >= 1
    line = []
    for row in tree.itertuples():
        line[row.depth :] = [row.feature_id]
        if row.depth:
            assert row.parent_id == line[-2]
            child = row
    family = maze.audit(child.feature_id).family
    assert family.loc[family["relation"] == "parent", "feature_id"].tolist() == [child.parent_id]


def test_a_difference_is_that_of_the_two_sets_of_rows(maze):
    def values(knowledge):
        rows = knowledge.sql("SELECT * FROM features JOIN feature_values USING (feature_id)")
        return {(row.rule, row.action_name): row.value for row in rows.itertuples()}

    old, new, found = values(maze.as_of(60)), values(maze), maze.difference(60)
    for change, keys in (("added", new.keys() - old.keys()), ("removed", old.keys() - new.keys())):
        listed = found.features.loc[found.features["change"] == change, "rule"]
        assert set(listed) == {rule for rule, _ in keys} != set()
    changes = {key: new[key] - old[key] for key in old.keys() & new.keys() if new[key] != old[key]}
    assert {(r.rule, r.action_name): r.change for r in found.values.itertuples()} == changes
    assert found.agreement == pytest.approx(1 - found.decisions["visits"].sum() / 2000)
    assert maze.difference(maze).agreement == 1


@pytest.mark.parametrize("learner", ALL_LEARNERS)
def test_a_prohibition_shows_in_the_decisions_of_every_learner(db, learner):
    with open_agent(db, learner) as agent:
        agent.learn(episodes=50).forbid("middle", "lamp = 1")
        agent.forbid("left", "lamp = 1 AND noise = 0")
        found = agent.difference(50)
        for feature_id in agent.sql("SELECT feature_id FROM feature_lives")["feature_id"][-2:]:
            assert f" {feature_id}, " in str(agent.audit(feature_id))
    assert "prohibition of middle" in set(found.features["role"])
    forced = found.decisions[found.decisions["state"].str.match("lamp = 1 .* noise = 0")]
    assert set(forced["after"]) == {"right"}


def test_two_runs_are_compared_by_rule_even_where_they_share_no_state(maze, db, cli):
    with open_agent(db, "fcql", features="lamp = 1", construction=False) as agent:
        agent.learn(episodes=3)
    found = json.loads(cli("audit", db, "--against", maze.path, "--format", "json").stdout)
    assert [row["rule"] for row in found["features"] if row["change"] == "added"] == ["lamp = 1"]
    assert {"name": "setting delay", "before": 60, "after": 3} in found["summary"]
    assert "Decisions are not compared" in found["headline"]


def test_the_command_shows_a_tree_a_life_or_a_cause(maze, cli):
    assert "+- " in cli("audit", maze.path).stdout
    assert cli("audit", maze.path, 1).stdout == f"{maze.audit(1)}\n"
    assert cli("audit", maze.path, "--since", 60).stdout == f"{maze.difference(60)}\n"
    for words, message in [
        ([9999], "no feature 9999"),
        ([1, "--as-of", 0], "no feature 1"),
        (["position = 3"], "No feature has had the rule"),
        (["up1 = food"], "Did you mean 'up_1'"),
        ([1, "--since", 3], "not both"),
        (["--against", "absent.db"], "does not exist"),
    ]:
        assert message in cli("audit", maze.path, *words).stderr
