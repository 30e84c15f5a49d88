"""Reports and queries about the past show the policy that was published then, and no draft."""

import re

import pytest

import fcqldb
from fcqldb.experiments.comparisons import summarise_files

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


def test_the_report_says_what_the_published_policy_itself_earned(run, show):
    legs = run.sql("""
        SELECT legs.* FROM published_policy JOIN contests USING (contest_id)
        JOIN legs ON legs.draft_id = contests.draft_id AND legs.way = contests.way
    """)
    card = show(run).locator("#score .figures > div").first.inner_text().splitlines()
    assert card[:2] == ["Return of this policy", f"{legs['reward'].mean():.4g}"]
    assert f"{len(legs)} episodes with {legs['way'][0]} actions" in card[2]
