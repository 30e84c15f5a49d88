"""The suite freezes versions, resumes, skips what it cannot run, and survives crashes."""

import subprocess

import pytest

import fcqldb
from benchmarks import tasks
from benchmarks.__main__ import main, parser
from benchmarks.suite import command, results, workers
from benchmarks.suite.arms import Arm, prepare
from benchmarks.suite.measuring import measure

PROJECT = '[tool.setuptools.package-dir]\nfcqldb = "fcqldb"\nfcqldb_schema = "schema"\n'
# It scores a tenth of the seed, and dies on seed 7.
WORKER = """
import json, sys
for line in sys.stdin:
    seed = json.loads(line)["seed"]
    if seed == 7:
        sys.exit(3)
    print(json.dumps({"score": seed / 10, "seconds": 1}), flush=True)
"""


@pytest.fixture
def repository(tmp_path):
    root = tmp_path / "repository"
    for name, text in {"pyproject.toml": PROJECT, "fcqldb/a.py": "", "schema/a.sql": "1"}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "Begin"]):
        subprocess.run(["git", *words], cwd=root, check=True, capture_output=True)
    return root


@pytest.fixture
def suite(repository, tmp_path, monkeypatch):
    """Runs the command with workers that learn nothing, and gives the lines of its results."""
    monkeypatch.setattr(command, "ROOT", repository)
    monkeypatch.setattr(workers, "PROGRAM", ("-c", WORKER))
    path = tmp_path / "results.jsonl"

    def run(words):
        main(["suite", "--results", str(path), "--cache", str(tmp_path / "cache"), *words.split()])
        return path.read_text().splitlines()

    return run


def test_a_version_is_known_by_what_it_installs(repository, tmp_path):
    cache = tmp_path / "cache"
    first = prepare(["tree"], repository, cache).code
    (repository / "README.md").write_text("This is not installed.")
    assert prepare(["tree"], repository, cache).code == first
    (repository / "schema/a.sql").write_text("2")
    edited = prepare(["tree"], repository, cache).code
    (repository / "fcqldb/new.py").touch()
    assert len({first, edited, prepare(["tree"], repository, cache).code}) == 3
    assert prepare(["HEAD"], repository, cache).code == first
    assert prepare([edited], repository, cache).code == edited
    assert (cache / first / "fcqldb_schema/a.sql").read_text() == "1"


def test_only_missing_runs_are_made(suite, repository):
    first = suite("--tasks maze --seeds 1-2")
    assert len(first) == 2
    assert suite("--tasks maze --seeds 1-2 --arm HEAD --arm tree") == first
    assert len(suite("--tasks maze --seeds 1-3")) == 3
    assert len(suite("--tasks maze --seeds 1 --arm tree history=1")) == 4
    assert len(suite("--tasks maze --seeds 1 --again")) == 5
    (repository / "fcqldb/a.py").write_text("edited = True")
    assert len(suite("--tasks maze --seeds 1")) == 6


def test_a_worker_that_dies_costs_one_run(suite, tmp_path, capsys):
    suite("--tasks maze --seeds 6-8 --jobs 1")
    saved = results.read(tmp_path / "results.jsonl").values()
    assert [(run.seed, run.score) for run in saved] == [(6, 0.6), (7, 0), (8, 0.8)]
    assert "7  The process ended with status 3." in capsys.readouterr().out


def test_a_real_worker_runs_the_arms_own_code_and_records_its_error(repository, tmp_path):
    source = "def fit(*_, **settings):\n    raise ValueError(settings['history'])\nAgent = None"
    (repository / "fcqldb/__init__.py").write_text(source)
    (repository / "fcqldb/envs.py").touch()
    arm = prepare(["tree", "history=4"], repository, tmp_path / "cache")
    jobs = [workers.Job(arm, "small-trial", 1)]
    (result,) = workers.run_jobs(jobs, 1, tmp_path / "cache", None)
    assert (result.score, result.error) == (0, "ValueError: 4")


def test_a_policy_that_samples_scores_the_same_again():
    task = tasks.load("harvest")._replace(steps=20)
    first, second = (measure(task, 1, {}) for _ in range(2))
    assert first["score"] == second["score"]


def test_the_longest_runs_start_first():
    jobs = command.plan([Arm("tree", "aaaa", {})], ["harvest", "taxi", "dispatch"], [1], ())
    assert [job.task for job in jobs] == ["dispatch", "taxi", "harvest"]


def test_tasks_are_skipped_without_their_data_or_package(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(tasks, "find_spec", lambda name: None)
    assert set(tasks.TASKS) - set(command.runnable([], None)) == {"lander", "mushroom", "noughts"}
    assert capsys.readouterr().out.count("is skipped, as it needs") == 3
    (tmp_path / "mushroom.csv").touch()
    assert command.runnable(["noughts", "mushroom"], tmp_path) == ["mushroom"]
    assert len(command.runnable(["logs", "linear", "maze"], None)) == 9


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--tasks mase", "Did you mean 'maze'"),
        ("--tasks noughts", "Every task that was asked for is skipped"),
        ("--arm nowhere", "nowhere"),
        ("--arm tree history", "Expected NAME=VALUE"),
    ],
)
def test_bad_input_names_its_cause(suite, words, cause):
    with pytest.raises(SystemExit, match=cause):
        suite(words)


def test_seeds_are_single_or_ranges():
    assert parser().parse_args(["suite", "--seeds", "9,3-5,4"]).seeds == [3, 4, 5, 9]
    with pytest.raises(SystemExit):
        parser().parse_args(["suite", "--seeds", "5-3"])


def test_a_file_of_something_else_is_refused(tmp_path):
    (tmp_path / "notes").write_text("Buy milk.\n")
    with pytest.raises(fcqldb.Error, match="Line 1"):
        results.read(tmp_path / "notes")
