"""`reproduce value-split` sets the paper's table beside ours, and failed runs count."""

from dataclasses import replace

import pandas as pd
import pytest

from fcqldb.experiments import Evaluation, run_jobs
from fcqldb.experiments.papers import value_split


def test_the_table_counts_every_run_and_keeps_no_run_file(tmp_path):
    short = Evaluation(episodes=3, deterministic=False, max_steps=60)
    jobs = [replace(job, steps=200, evaluation=short) for job in value_split.jobs(2)]
    summary = run_jobs(jobs, tmp_path, workers=1)
    (table,) = value_split.write_results(summary).values()
    table = table.set_index("variant")
    episodes = summary.sql("SELECT * FROM evaluations")
    first = episodes[episodes["episode"] == 1]
    assert (episodes["ending"] == "truncated").any()
    assert table["paper_mean"].tolist() == [33.74, 195.58, 13.36, 30.96, 12.85, 11.08]
    assert table["mean"].to_dict() == pytest.approx(
        episodes.groupby("variant")["steps"].mean().to_dict(), abs=0.006
    )
    assert table["minimum"].to_dict() == first.groupby("variant")["steps"].min().to_dict()
    assert table["arrived"].sum() == (first["ending"] == "terminated").sum()
    assert len(pd.read_csv(tmp_path / "table-1.csv")) == 6
    assert [path.name for path in tmp_path.rglob("*.db")] == ["summary.db"]
