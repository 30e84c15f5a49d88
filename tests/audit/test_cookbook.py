"""Each named query gives what pandas, or the Python interface, works out separately."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import fcqldb
from fcqldb.store.sql import query, query_names
from tests.support.audited_runs import scalar

CHECKS = {}


def checks(function):
    """Register the check of a query. It returns a column's name and the values expected in it."""
    CHECKS[function.__name__] = function
    return function


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with fcqldb.Agent(tmp_path_factory.mktemp("cook") / "run.db", learner="fcql", delay=60) as a:
        a.learn(episodes=50).forbid("up", "up_1 = enemy", reason="safety")
        a.learn(episodes=120)
        a.steps, a.lives = a.sql("SELECT * FROM steps"), a.lineage().sort_values("feature_id")
        a.rewards = a.steps.groupby("episode")["reward"].sum()
        a.top = int(a.features()["feature_id"][0])
        yield a


def parameters(run, name):
    state = scalar(run, "SELECT max(state_id) FROM steps WHERE chosen_by = 'feature'")
    known = {"episode": 70, "feature": run.top, "action": "up", "state": state}
    return {key: value for key, value in known.items() if f":{key}" in query(f"cookbook/{name}")}


@checks
def learning_curve(run):
    return "mean_return", [run.rewards[:100].mean(), run.rewards[100:].mean()]


@checks
def reward_curve(run):
    return "reward_per_step", run.steps.groupby((run.steps["tick"] - 1) // 1000)["reward"].mean()


@checks
def best_episodes(run):
    return "total_reward", run.rewards.nlargest(10)


@checks
def episode_trace(run):
    return "reward", run.steps.query("episode == 70")["reward"]


@checks
def worst_steps(run):
    return "probability", run.steps.query("reward == -1")["probability"].nlargest(20)


@checks
def action_usage(run):
    return "share", run.steps["action"].value_counts(normalize=True).sort_index()


@checks
def who_decides(run):
    return "by_feature", run.steps["chosen_by"].eq("feature").groupby(
        run.steps.episode > 100
    ).mean()


@checks
def rules_for_action(run):
    values = run.sql("SELECT * FROM feature_values")
    values = values.pivot(index="feature_id", columns="action_name", values="value")
    return "advantage", sorted(values.pop("up") - values.max(axis="columns"), reverse=True)


@checks
def attribute_usage(run):
    uses = [run.features()["rule"].str.contains(a.name).sum() for a in run.run.attributes]
    return "features", sorted(uses, reverse=True)


@checks
def feature_coverage(run):
    matches = run.steps.merge(run.sql("SELECT * FROM feature_matches"), on="state_id")
    steps = matches.groupby("feature_id").size()[run.features()["feature_id"]]
    return "share", [count / len(run.steps) for count in sorted(steps, reverse=True)]


@checks
def feature_outcomes(run):
    return "mean_reward", run.audit(run.top).support["mean_reward"]


@checks
def value_history(run):
    rows = run.sql("SELECT * FROM f_value").query("feature_id == @run.top")
    return "value", rows.sort_values(["tick", "action_id"])["value"]


@checks
def removed_features(run):
    return "removed_episode", sorted(run.lives["removed_episode"].dropna())


@checks
def feature_turnover(run):
    return "live", [len(run.as_of(100).features()), len(run.features())]


@checks
def close_calls(run):
    best = run.sql("SELECT * FROM event_rivals").groupby("event_id").first()
    rivals = best.groupby("feature_id")["gain_ratio"].first()
    margins = run.features().set_index("feature_id")["gain_ratio"] - rivals
    return "margin", margins.dropna().nsmallest(20)


@checks
def features_at_episode(run):
    sql = "SELECT value FROM feature_values ORDER BY feature_id, action"
    return "value", run.as_of(70).sql(sql)["value"]


@checks
def rows_for_state(run):
    seen = run.sql(
        "SELECT attribute, value FROM state_attributes WHERE state_id = :state",
        parameters(run, "rows_for_state"),
    )
    rows = run.explain(dict(seen.to_numpy().tolist())).contributions
    return "value", rows.sort_values(["row", "action_name"])["value"]


@checks
def steering_history(run):
    return "reason", ["safety"]


@pytest.mark.parametrize("name", query_names("cookbook"))
def test_a_query_is_right_runs_on_plain_sqlite_and_is_documented(run, name):
    found = run.query(name, **parameters(run, name))
    column, expected = CHECKS[name](run)
    assert len(found) > 0
    assert found[column].tolist() == pytest.approx(list(expected))
    with closing(sqlite3.connect(f"{run.path.as_uri()}?mode=ro", uri=True)) as plain:
        rows = plain.execute(query(f"cookbook/{name}"), parameters(run, name)).fetchall()
    assert len(rows) == len(found)
    assert f"`{name}`" in (Path(__file__).parents[2] / "docs/cookbook.md").read_text("utf-8")


def test_the_command_lists_the_queries_and_checks_their_parameters(run, cli):
    listed = cli("query", run.path).stdout
    assert all(name in listed for name in CHECKS)
    assert "position = " in cli("query", run.path, "episode_trace", "--param", "episode=3").stdout
    assert "parameter 'episode'" in cli("query", run.path, "episode_trace").stderr
    assert "Did you mean" in cli("query", run.path, "episode_trace", "--param", "epsode=3").stderr
    assert "Did you mean 'close_calls'" in cli("query", run.path, "close_call").stderr


def test_show_prints_a_query_without_a_run(cli):
    printed = cli("query", "--show", "best_episodes").stdout
    assert printed == (Path(__file__).parents[2] / "queries/cookbook/best_episodes.sql").read_text()
    assert cli("query", "absent.db", "--show", "best_episodes").stdout == printed
    assert "Did you mean 'best_episodes'" in cli("query", "--show", "best_episode").stderr
    assert cli("query").exit_code == 1
