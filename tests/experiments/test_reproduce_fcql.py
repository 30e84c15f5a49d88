"""`reproduce fcql` makes the paper's comparisons, here on short runs."""

import pandas as pd

from fcqldb.envs.food_maze import TRUE_FEATURES
from fcqldb.experiments import Job, Summary, run_jobs
from fcqldb.experiments.papers import fcql


def test_every_comparison_is_run_and_written(cli, tmp_path, monkeypatch):
    short = fcql.jobs(runs=1, episodes=3)
    monkeypatch.setattr(fcql, "jobs", lambda _: short)
    result = cli("reproduce", "fcql", tmp_path, "--workers", 1)
    assert "true-features" in result.stdout
    delays = Summary(tmp_path).sql("SELECT value FROM settings WHERE name = 'delay'")["value"]
    assert set(delays) == {0, 100, 200, 300, 400, 500, 700}
    runs = pd.read_csv(tmp_path / "runs.csv", index_col="variant")
    assert len(runs) == 10
    assert runs.loc["true-features", ["features", "push_features"]].tolist() == [12, 4]
    assert runs.loc["q-learning", ["features", "push_features"]].tolist() == [0, 0]
    assert sorted(path.stem[-1] for path in tmp_path.glob("figure-*")) == list("5678")


def test_figure_7_names_the_true_feature_behind_each_rule(tmp_path):
    others = ["up_2 = enemy AND down_1 = obstacle", "left_1 = food AND up_2 = enemy"]
    job = Job("fcql", 0, "fcql", settings={"features": [*TRUE_FEATURES[:3], *others]}, steps=1)
    named = run_jobs([job], tmp_path).frame("papers/list_fcql_features")["true_feature"]
    assert named.tolist() == ["food up", "enemy up", "push up", "none", "food left"]


def test_an_unknown_paper_names_the_nearest(cli, tmp_path):
    result = cli("reproduce", "fcq", tmp_path / "out")
    assert result.exit_code == 1
    assert "Did you mean 'fcql'" in result.stderr
