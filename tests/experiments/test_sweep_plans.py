"""A plan expands into the jobs that it describes, or is refused with the cause."""

import numpy as np
import pytest

from fcqldb import Error
from fcqldb.experiments import Evaluation, Job
from fcqldb.experiments.plans import read_plan

PLAN = """
learner = "fcql"
seeds = [3, 7]
episodes = 20
settings = { discount = 0.5 }
evaluation = { episodes = 4 }

[grid]
delay = [0, 10]
env_kwargs.bits = [6]

[variants.plain]

[variants.cold]
settings = { temperature = 0.1, delay = 5 }
"""


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_variants_cross_with_the_grid_and_the_seeds(tmp_path, encoding, newline):
    path = tmp_path / "plan.toml"
    path.write_text(PLAN, encoding=encoding, newline=newline)
    jobs = read_plan(path)
    assert [job.seed for job in jobs] == [3, 7] * 3
    assert {job.variant: job.settings for job in jobs} == {
        "plain,delay=0,bits=6": {"discount": 0.5, "delay": 0},
        "plain,delay=10,bits=6": {"discount": 0.5, "delay": 10},
        "cold,bits=6": {"discount": 0.5, "delay": 5, "temperature": 0.1},
    }
    for job in jobs:
        assert (job.env_kwargs, job.episodes) == ({"bits": 6}, 20)
        assert job.evaluation == Evaluation(episodes=4)


def test_a_mapping_may_hold_ranges_tuples_and_arrays():
    grid = {"learner": ("fcql", "q-learning"), "discount": np.array([0.5])}
    jobs = read_plan({"steps": np.int64(9), "seeds": range(1, 2), "grid": grid})
    assert [(job.variant, job.learner, job.seed, job.steps) for job in jobs] == [
        ("discount=0.5,learner=fcql", "fcql", 1, 9),
        ("discount=0.5,learner=q-learning", "q-learning", 1, 9),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("episode = 5", "Did you mean 'episodes'"),
        ("steps = 5\ndiscount = 0.5", "go under `settings`"),
        ("seeds = 2", "either episodes or steps"),
        ("steps = 5\nepisodes = 5", "either episodes or steps"),
        ("steps = true", "Bad steps"),
        ("steps = 5\nseeds = [-1]", "Bad seeds.0"),
        ("steps = 5\nseeds = '2'", "a count from 1, or a list"),
        ("steps = 5\ngrid.delay = 3", "Bad grid.delay = 3"),
        ("steps = 5\ngrid.delay = []", "at least 1 item"),
        ("steps = 5\nseeds = 1_000_000_000_000", "at most 10,000 runs"),
        ("steps = 5\n" + "".join(f"grid.a{i} = [1, 2]\n" for i in range(99)), "at most 10,000"),
        ("steps = 5\nsettings.day = 2020-01-01", "is not a number"),
        ("steps = ", "at end of document"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a." * 5000 + "a = 1", "at most 1,000 dots"),
        ("#" * 1_000_001, "at most 1,000,000 bytes"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_plan_is_refused_before_anything_is_written(cli, tmp_path, text, cause):
    (tmp_path / "plan.toml").write_text(text)
    result = cli("sweep", tmp_path / "plan.toml", tmp_path / "out")
    assert result.exit_code == 1
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_missing_plan_is_named(tmp_path):
    with pytest.raises(Error, match=r"absent\.toml: No such file"):
        read_plan(tmp_path / "absent.toml")


def test_every_variant_has_its_own_folder_inside_the_sweep():
    names = ["a", "A", "a/b", "a b", "..", "../a", "", "é" * 300, "é" * 301]
    files = [Job(name, 0).file for name in names]
    assert len({str(file).lower() for file in files}) == len(names)
    for file in files:
        assert len(file.parts) == 3
        assert file.parts[1] != ".."
        assert len(file.parts[1]) < 100
