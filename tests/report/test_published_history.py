"""Reports and queries about the past show the policy that was published then, and no draft."""

import re

import pytest

import fcqldb
from fcqldb.experiments.comparisons import summarise_files
from tests.report.reading import figures

VALUES = "SELECT feature_id, action_name, value FROM feature_values ORDER BY feature_id, action"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with fcqldb.Agent(tmp_path_factory.mktemp("drafts") / "run.db", max_steps=20) as agent:
        yield agent.learn(steps=3000)


@pytest.fixture(scope="module")
def contested(run):
    """The episodes that ended while a draft was waiting to be published."""
    episodes = run.sql("""
        SELECT DISTINCT episode FROM episodes, contests
        WHERE promoted AND last_tick >= policy_tick AND last_tick < tick ORDER BY 1
    """)["episode"].tolist()
    assert len(episodes) > 3
    return episodes[:: len(episodes) // 3]


def test_past_values_are_those_of_as_of(run, contested):
    for episode in contested:
        with run.as_of(episode) as past:
            expected, now = past.sql(VALUES), past.summary()
            assert past.query("feature_turnover")["live"].tail(1).sum() == now["features"]
            assert past.query("removed_features")["removed_episode"].notna().all()
        found = run.query("features_at_episode", episode=episode)
        assert found[expected.columns].to_numpy().tolist() == expected.to_numpy().tolist()
        for feature, values in expected.groupby("feature_id"):
            history = run.query("value_history", feature=feature).query("tick <= @now['steps']")
            last = history.drop_duplicates("action_name", keep="last").dropna(subset="value")
            assert sorted(last["value"]) == sorted(values["value"])


def test_a_comparison_counts_published_features(run, contested, tmp_path):
    summary = summarise_files([run.path], tmp_path, 100)
    blocks = summary.sql("SELECT * FROM run_block WHERE axis = 'episodes'").set_index("position")
    for episode in contested:
        with run.as_of(episode) as past:
            sizes = past.summary()
        for name in ("features", "table_states"):
            assert blocks[name][episode] == sizes[name]


def test_the_report_names_the_published_draft(run, contested, tmp_path):
    with run.as_of(contested[-1]) as past:
        page = past.report(tmp_path / "page.html").read_text("utf-8")
        contests = past.sql("SELECT * FROM contests")
    holder = contests.query("promoted == 1").iloc[-1]
    kind = {"short": "short policy", "model": "model"}[holder["kind"]]
    assert f"the {kind} of step {holder['policy_tick']:,.0f}, with {holder['way']} actions" in page
    assert len(re.findall(">(not )?published: ", page)) == contests["legs"].count() > 0


def test_rivals_are_shown_by_the_score_that_chose(run, tmp_path):
    best = run.sql("SELECT feature_id, max(score) AS score FROM event_rivals GROUP BY 1")
    own = run.sql("SELECT feature_id, score FROM feature_events WHERE kind = 'adopted'")
    margins = own.set_index("feature_id")["score"] - best.set_index("feature_id")["score"]
    calls = run.query("close_calls")
    assert set(calls["measure"]) == {"score"}
    assert calls["margin"].tolist() == pytest.approx(margins[calls["feature_id"]].tolist())
    page = run.report(tmp_path / "page.html").read_text("utf-8")
    assert 'Rule</th><th class="number">Score</th></tr>' in page


def test_a_return_comes_from_legs_that_did_not_choose_the_policy(run, show):
    contests, legs = run.sql("SELECT * FROM contests"), run.sql("SELECT * FROM legs")
    played = contests.dropna(subset="legs")
    won = played.query("promoted == 1")["tick"].iloc[0]
    with run.as_of(steps=int(won) + 1) as past:
        page = show(past)
    assert "Return of this policy" not in figures(page, "#score")
    assert "no fair test. fcqldb report DB --evaluate" in " ".join(
        page.inner_text("#score").split()
    )

    kept = played.groupby("tick")["promoted"].max().loc[lambda promoted: promoted == 0].index[-1]
    holder = contests.query("promoted == 1 and tick < @kept").iloc[-1]
    later = legs[legs["tick"].between(holder["tick"] + 1, kept)]
    later = later[later["draft_id"] == holder["draft_id"]]
    episodes = run.sql("SELECT * FROM episodes")
    first = episodes[episodes["steps"].cumsum() - episodes["steps"] < 50]
    with run.as_of(steps=int(kept) + 1) as past:
        page = show(past)
    shown = figures(page, "#score")
    assert shown["Return of this policy"] == f"{later['reward'].mean():.4g}"
    assert shown["Near chance"] == f"{first['total_reward'].mean():.4g}"
    assert f"Mean of {len(later)} episode" in page.inner_text("#score")


def test_the_starting_policy_is_the_yardstick_of_its_successor(db, show):
    with fcqldb.Agent(db, "CartPole-v1", start="ALWAYS push_left") as agent:
        page = show(agent.learn(steps=3000))
        legs = agent.sql("""
            SELECT reward FROM legs WHERE draft_id IN
                (SELECT draft_id FROM contests WHERE reason = 'it is the starting policy')
        """)
    shown = figures(page, "#score")
    assert shown["The starting policy"] == f"{legs['reward'].mean():.4g}"
    assert "Near chance" not in shown
