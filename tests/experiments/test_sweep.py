"""A sweep makes the runs that an Agent would, resumes, and loses nothing."""

import os
import signal
import subprocess
import sys

import filelock
import pytest

import fcqldb
from fcqldb.experiments import Summary, run_jobs, workers
from fcqldb.experiments.plans import read_plan
from fcqldb.experiments.summary import summary_in
from tests.support.crashes import spawn
from tests.support.sweep_checks import learned, learned_unbroken, wait_for

PLAN = {"learner": "fcql", "seeds": 2, "episodes": 4, "settings": {"delay": 3}}


def run(folder, stretch_seconds=60, **changes):
    jobs = read_plan(PLAN | changes)
    return run_jobs(jobs, folder, workers=1, stretch_seconds=stretch_seconds)


def test_stretches_and_a_raised_target_give_the_unbroken_run(tmp_path, db):
    run(tmp_path / "out", stretch_seconds=0, episodes=2)
    summary = run(tmp_path / "out", stretch_seconds=0)
    assert summary.sql("SELECT episodes FROM runs")["episodes"].tolist() == [4, 4]
    assert learned(tmp_path / "out/runs/fcql/seed-1.db") == learned_unbroken(db, 1, 4, delay=3)


def test_only_summaries_are_kept_and_a_repeat_trains_nothing(tmp_path, db, monkeypatch):
    measures = ["SELECT max(steps) AS longest FROM episodes"]
    plan = {"keep": False, "last": 3, "evaluation": {"episodes": 2}, "measures": measures}
    run(tmp_path / "out", **plan)
    assert not list(tmp_path.glob("out/runs/*/*"))
    monkeypatch.delattr(workers, "train_stretch")
    summary = run(tmp_path / "out", **plan)
    with fcqldb.Agent(db, learner="fcql", seed=1, delay=3) as agent:
        episodes = agent.learn(episodes=4).sql("SELECT * FROM episodes")
        played = agent.evaluate(2)
    row = summary.sql("SELECT * FROM runs JOIN measures USING (run_id) WHERE runs.seed = 1").iloc[0]
    assert row["final_return"] == pytest.approx(episodes["total_reward"][1:].mean())
    assert row["evaluated_return"] == played["total_reward"].mean()
    assert (row["name"], row["value"], row["file"]) == ("longest", episodes["steps"].max(), None)


def test_the_views_follow_the_plan_and_earlier_runs_are_kept(tmp_path):
    run(tmp_path, seeds=1, grid={"delay": [1, 2]})
    summary = run(tmp_path, seeds=1, grid={"delay": [3, 2]})
    assert summary.table()["variant"].tolist() == ["delay=3", "delay=2"]
    assert len(summary.sql("SELECT * FROM run")) == 3


@pytest.mark.parametrize("summarised", [True, False])
def test_a_changed_variant_is_refused(tmp_path, summarised):
    run(tmp_path, seeds=1)
    if not summarised:
        (tmp_path / "summary.db").unlink()
    with pytest.raises(fcqldb.Error, match=r"delay 3.* 400"):
        run(tmp_path, seeds=1, settings={})


def test_a_criterion_is_read_once_and_travels_with_the_job(tmp_path, monkeypatch):
    criterion = tmp_path / "criterion.sql"
    criterion.write_text("SELECT candidate_id, information AS score FROM gain_ratios")
    train = workers.train_stretch

    def train_without_the_file(*arguments):
        criterion.unlink(missing_ok=True)
        return train(*arguments)

    monkeypatch.setattr(workers, "train_stretch", train_without_the_file)
    summary = run(tmp_path / "out", episodes=1, settings={"criterion": str(criterion)})
    assert len(summary.sql("SELECT * FROM settings WHERE value LIKE '%information AS%'")) == 2


def test_a_failing_run_does_not_stop_the_others(tmp_path):
    with pytest.raises(fcqldb.Error, match=r"(?s)2 of 4 runs failed.*1 more: .*Absent-v0"):
        run(tmp_path, variants={"bad": {"env": "Absent-v0"}, "good": {}})
    assert Summary(tmp_path).table()[["variant", "runs"]].to_numpy().tolist() == [["good", 2]]


def test_a_bad_setting_is_refused_before_any_run(tmp_path):
    with pytest.raises(fcqldb.Error, match=r"discount=2.*Bad setting"):
        run(tmp_path / "out", grid={"discount": [0.5, 2]})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["summary.db", "figure-5.png"])
def test_a_folder_with_other_files_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("my own")
    with pytest.raises(fcqldb.Error, match=name):
        run(tmp_path)
    assert (tmp_path / name).read_text() == "my own"


def test_a_run_that_was_there_first_is_not_discarded(tmp_path):
    own = tmp_path / "runs/fcql/seed-0.db"
    own.parent.mkdir(parents=True)
    fcqldb.Agent(own, learner="fcql", delay=3).learn(episodes=1).close()
    before = own.read_bytes()
    for _ in range(2):
        with pytest.raises(fcqldb.Error, match="would not be kept"):
            run(tmp_path, keep=False)
    assert own.read_bytes() == before


def test_files_named_like_locks_outlive_a_sweep(tmp_path):
    own = [tmp_path / "summary.db.lock", tmp_path / "runs/fcql/seed-0.db.lock"]
    own[1].parent.mkdir(parents=True)
    for path in own:
        path.write_text("my own")
    run(tmp_path, keep=False)
    assert [path.read_text() for path in own] == ["my own"] * 2


def _die_while_summarising(folder):
    with summary_in(folder) as summary, summary._database.transaction():
        # With a small cache, the unfinished change reaches the disk.
        summary.driver.execute("PRAGMA cache_size = 1")
        summary.list_only([("other", seed) for seed in range(20_000)])
        os._exit(0)


def test_a_summary_is_read_as_it_was_after_a_kill(tmp_path):
    before = run(tmp_path).table()
    spawn(_die_while_summarising, tmp_path).join()
    assert Summary(tmp_path).table().equals(before)
    assert run(tmp_path).table().equals(before)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["runs", "summary.db"]


def test_a_folder_has_one_writer(tmp_path):
    with summary_in(tmp_path), pytest.raises(fcqldb.Error, match="already has a writer"):
        run(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_workers_leave_with_a_killed_sweep_which_then_resumes(cli, tmp_path, db):
    plan, out = tmp_path / "plan.toml", tmp_path / "out"
    text = 'learner = "fcql"\nseeds = 2\nsettings.delay = 3\nepisodes = {}'
    plan.write_text(text.format(10**6))
    files = [out / f"runs/fcql/seed-{seed}.db" for seed in range(2)]
    command = [sys.executable, "-m", "fcqldb", "sweep", plan, out, "--workers", "2"]
    process = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
    try:
        wait_for(lambda: all(map(episodes_in, files)))
        process.kill()
        for file in files:
            with filelock.FileLock(f"{file}.lock", timeout=60):
                assert not file.with_suffix(".db-wal").exists()
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    target = max(map(episodes_in, files)) + 2
    plan.write_text(text.format(target))
    result = cli("sweep", plan, out, "--workers", 1, "--format", "csv")
    assert result.stdout.splitlines()[1].startswith(f"fcql,2,{target},")
    assert learned(files[0]) == learned_unbroken(db, 0, target, delay=3)
    assert (out / "return-by-steps.png").read_bytes().startswith(b"\x89PNG")


def episodes_in(path):
    try:
        with fcqldb.open(path) as knowledge:
            return knowledge.summary()["episodes"]
    except fcqldb.Error:
        return 0
