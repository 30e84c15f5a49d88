"""A sweep on a real scheduler and two workers, all on loopback, survives a killed worker."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import fcqldb
from fcqldb.experiments import cluster, run_jobs
from fcqldb.experiments.plans import read_plan
from tests.support.sweep_checks import learned, learned_unbroken, wait_for

pytest.importorskip("distributed")

# Only the workers can import this maze. The first of them to start a run's third episode gives
# its process id and hangs, so that it is killed in the middle of a run that has been handed back.
STALLING_MAZE = """
import os, pathlib, time
import gymnasium
from fcqldb.envs.food_maze import FoodMaze
from fcqldb.training.loop import episode_draws

class Stalling(FoodMaze):
    def reset(self, *, seed=None, options=None):
        note = pathlib.Path(__file__).with_name("stalled")
        if seed == episode_draws(0, 3)[0] and not note.exists():
            note.write_text(str(os.getpid()))
            time.sleep(600)
        return super().reset(seed=seed)

gymnasium.register("Stalling-v0", Stalling)
"""


@pytest.fixture
def dask_cluster(tmp_path):
    """The scheduler's address, and the workers by their process ids."""
    (tmp_path / "stalling.py").write_text(STALLING_MAZE)
    started = []

    def start(role, *arguments):
        folder = tmp_path / f"process-{len(started)}"
        folder.mkdir()
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", f"distributed.cli.dask_{role}", *local, *arguments],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(tmp_path), "TMPDIR": str(folder)},
            stderr=subprocess.DEVNULL,
        )
        started.append(process)
        return process

    def read_address():
        try:
            return json.loads((tmp_path / "scheduler.json").read_text())["address"]
        except (OSError, ValueError):
            return None

    try:
        start("scheduler", "--port", "0", "--scheduler-file", tmp_path / "scheduler.json")
        address = wait_for(read_address)
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        yield address, {worker.pid: worker for worker in workers}
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_killed_worker_costs_one_stretch(dask_cluster, tmp_path, monkeypatch):
    address, workers = dask_cluster
    plan = {"learner": "fcql", "env": "stalling:Stalling-v0", "seeds": 2, "episodes": 5}
    jobs = read_plan(plan | {"settings": {"delay": 3}, "evaluation": {"episodes": 2}})
    files, note = [tmp_path / "out" / job.file for job in jobs], tmp_path / "stalled"
    thread = ThreadPoolExecutor(1)
    sweep = thread.submit(run_jobs, jobs, tmp_path / "out", scheduler=address, stretch_seconds=0)
    thread.shutdown(wait=False)
    stalled = int(wait_for(lambda: note.exists() and note.read_text()))
    with fcqldb.open(files[0]) as reader:
        assert reader.summary()["episodes"] == 2
        workers[stalled].kill()
        summary = sweep.result(timeout=120)
        assert reader.summary()["episodes"] == 5
    assert len(summary.sql("SELECT * FROM evaluations")) == 4
    for seed, file in enumerate(files):
        assert learned(file) == learned_unbroken(tmp_path / f"{seed}.db", seed, 5, delay=3)

    absent = read_plan(plan | {"env": "Absent-v0"})
    with pytest.raises(fcqldb.Error, match=r"(?s)2 of 2 runs failed.*Absent-v0"):
        run_jobs(absent, tmp_path / "failing", scheduler=address)

    monkeypatch.setattr(cluster, "__version__", "99")
    with pytest.raises(fcqldb.Error, match="needs fcqldb 99"):
        run_jobs(jobs, tmp_path / "newer", scheduler=address)


def test_an_unreachable_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(fcqldb.Error, match=f"Cannot reach a Dask scheduler at {address}"):
            run_jobs(read_plan({"learner": "fcql", "steps": 1}), tmp_path, scheduler=address)
