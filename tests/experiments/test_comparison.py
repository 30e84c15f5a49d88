"""The summary's numbers are those of the runs, and its intervals are bootstrap intervals."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import bootstrap

import fcqldb
from fcqldb.experiments import Job, Summary, run_jobs
from fcqldb.experiments.bootstrap import mean_intervals
from fcqldb.experiments.comparisons import summarise_files


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    runs = [("fcql", 0, {"delay": 3}), ("fcql", 1, {"delay": 3}), ("fcql", 0, {"delay": 9})]
    paths = [folder / f"{name}.db" for name in "abcd"]
    for path, (learner, seed, settings) in zip(paths, [*runs, ("q-learning", 0, {})], strict=True):
        with fcqldb.Agent(path, None, learner, seed, max_steps=12, **settings) as agent:
            agent.learn(episodes=120)
    return paths


def read(path, sql):
    with fcqldb.open(path) as knowledge:
        return knowledge.sql(sql)


def test_intervals_agree_with_scipy():
    values = np.random.default_rng(1).exponential(size=(30, 3))
    expected = bootstrap((values,), np.mean, method="percentile", random_state=2)
    mean, low, high = np.transpose(mean_intervals(values))
    assert mean == pytest.approx(values.mean(axis=0))
    assert low == pytest.approx(expected.confidence_interval.low, abs=0.03)
    assert high == pytest.approx(expected.confidence_interval.high, abs=0.03)


def test_runs_group_by_what_tells_them_apart(cli, files):
    rows = json.loads(cli("compare", *files, "--last", 50, "--format", "json").stdout)
    assert [(row["variant"], row["runs"]) for row in rows] == [
        ("fcql,delay=3", 2),
        ("fcql,delay=9", 1),
        ("q-learning", 1),
    ]
    finals = [read(path, "SELECT * FROM episodes")["total_reward"][70:].mean() for path in files]
    # A quarter of the resamples of two runs hold only the worse, and a quarter only the better.
    expected = [np.mean(finals[:2]), *sorted(finals[:2])]
    assert [rows[0][name] for name in ("final_return", "low", "high")] == pytest.approx(expected)
    assert rows[1]["low"] is None


@pytest.mark.parametrize(("axis", "column"), [("episodes", "episode"), ("steps", "last_tick")])
def test_curves_are_the_means_of_blocks_of_episodes(files, tmp_path, axis, column):
    curves = summarise_files(files[:1], tmp_path, 100).curves(axis)
    points = curves.pivot(index="position", columns="quantity", values="mean")
    episodes = read(files[0], "SELECT * FROM episodes")
    blocks = episodes.groupby(np.searchsorted(points.index, episodes[column]))
    assert 25 <= len(points) <= 50
    assert points["mean_return"].tolist() == pytest.approx(blocks["total_reward"].mean().tolist())
    for index, tick in enumerate(blocks["last_tick"].max()):
        if index % 13 == 0:
            with fcqldb.open(files[0]) as now, now.as_of(steps=tick) as then:
                sizes = then.summary()
            for name in ("features", "table_states"):
                assert points[name].iloc[index] == sizes[name]


def test_copies_and_empty_runs_are_shown_alone(files, tmp_path, db):
    copy = shutil.copy(files[3], tmp_path / "copy.db")
    fcqldb.Agent(db, learner="fcql").close()
    table = summarise_files([files[3], copy, db], tmp_path / "out", 100).table()
    assert table["variant"].tolist() == ["q-learning (d.db)", "q-learning (copy.db)", "fcql"]
    assert table["final_return"].isna().tolist() == [False, False, True]


def test_a_kept_summary_is_queried_read_only(cli, files, tmp_path):
    cli("compare", *files, "--out", tmp_path)
    assert (tmp_path / "return-by-episodes.png").exists()
    assert cli("compare", tmp_path, "--sql", "DELETE FROM run").exit_code == 1
    counted = cli("compare", tmp_path, "--sql", "SELECT count(*) AS n FROM runs", "--format", "csv")
    assert counted.stdout == "n\n4\n"


@pytest.mark.parametrize(
    "sql", ["CREATE TEMP TABLE t (x)", "ATTACH 'new.db' AS new", "VACUUM INTO 'new.db'", "BEGIN"]
)
def test_a_summary_has_the_guard_of_a_run(files, tmp_path, monkeypatch, sql):
    monkeypatch.chdir(tmp_path)
    summary = summarise_files(files[:1], tmp_path, 100)
    with pytest.raises(fcqldb.Error, match=r"read-only|within a transaction"):
        summary.sql(sql)
    assert [path.name for path in tmp_path.iterdir()] == ["summary.db"]
    assert len(summary.sql("SELECT * FROM runs WHERE seed = ?", [np.int64(0)])) == 1


def test_a_released_summary_is_read_and_continued(tmp_path):
    shutil.copy(Path(__file__).with_name("summary-0.1.sqlite"), tmp_path / "summary.db")
    assert Summary(tmp_path).table()[["variant", "runs"]].to_numpy().tolist() == [["a", 1]]
    summary = run_jobs([Job("b", 0, "fcql", episodes=1)], tmp_path)
    assert summary.sql("SELECT variant FROM run")["variant"].tolist() == ["a", "b"]


def test_a_sweeps_summary_is_not_replaced(cli, files, tmp_path):
    run_jobs([Job("a", 0, "fcql", episodes=1)], tmp_path)
    assert "results of a sweep" in cli("compare", *files, "--out", tmp_path).stderr
