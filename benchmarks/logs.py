"""Measure `fit` on noise, on a log of sequences and on large files, and check its intervals."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

import gymnasium as gym
import numpy as np
import pandas as pd
from numpy.random import Generator

import fcqldb
from benchmarks.parts import Bench, Rows, run_parts


def as_log(labelled: pd.DataFrame, actions: np.ndarray) -> pd.DataFrame:
    """A labelled table as decisions: 1 for naming a row's class, and otherwise 0."""
    rewards = (labelled["class"].to_numpy() == actions).astype(int)
    return labelled.drop(columns="class").assign(action=actions, reward=rewards)


def noise(bench: Bench) -> Rows:
    """Logs in which there is nothing to find, or too little. docs/logs.md credits their data."""
    table = pd.read_csv(bench.file("mushroom.csv"), na_values="?", keep_default_na=False)
    bandit = bench.file("open-bandit-random-men.csv.gz")
    for seed in bench.seeds:
        random = np.random.default_rng(seed)
        log = as_log(table, random.choice(["e", "p"], len(table)))
        shuffled = bench.fit(log.assign(reward=random.permutation(log["reward"])), seed=seed)
        clicks = fcqldb.fit(
            bench.path(), bandit, "item_id", "click", propensity="propensity_score", seed=seed
        )
        for name, knowledge in (("shuffled mushroom", shuffled), ("Open Bandit", clicks)):
            with knowledge:
                verdict = knowledge.sql("SELECT verdict FROM policy_estimates").iloc[0, 0]
                features = len(knowledge.features())
            yield {"seed": seed, "log": name, "features": features, "verdict": verdict}


def random_maze_log(steps: int, seed: int) -> pd.DataFrame:
    """Random steps in the food maze, each with the observation that followed."""
    env, random = gym.make("fcqldb/FoodMaze-v0"), np.random.default_rng(seed)
    names, rows = env.unwrapped.attribute_names, []
    seen, _ = env.reset(seed=seed)
    for action in random.integers(4, size=steps).tolist():
        after, reward, terminated, truncated, _ = env.step(action)
        rows.append([*seen, action, reward, terminated, truncated, *after])
        seen = env.reset()[0] if terminated or truncated else after
    columns = [*names, "action", "reward", "terminated", "truncated"]
    return pd.DataFrame(rows, columns=[*columns, *(f"next_{name}" for name in names)])


def maze(bench: Bench) -> Rows:
    """The return of what is learned from 50,000 random steps."""
    for seed in bench.seeds:
        flags = {"terminated": "terminated", "truncated": "truncated"}
        with bench.fit(random_maze_log(50_000, seed), next_prefix="next_", **flags) as fitted:
            path, features = fitted.path, len(fitted.features())
        with fcqldb.Agent(path, "fcqldb/FoodMaze-v0") as agent:
            played = agent.evaluate(episodes=500, seed=seed)
        yield {"seed": seed, "features": features, "sampled_return": played["total_reward"].mean()}


def situations(size: int, random: Generator) -> pd.DataFrame:
    """Rows of two numbers and a category."""
    columns = {"x": random.random(size), "y": random.random(size)}
    return pd.DataFrame({**columns, "kind": random.choice(["a", "b", "c"], size)})


def expected_reward(rows: pd.DataFrame, actions: np.ndarray, rate: float) -> np.ndarray:
    """Action 1 suits a large x, and action 2 the kind b. A slope on y keeps the rules inexact."""
    gains = 0.3 * (actions == 1) * (2 * rows["x"] - 1) + 0.2 * (actions == 2) * (
        rows["kind"] == "b"
    )
    return rate * (0.35 + 0.1 * rows["y"] + gains).to_numpy()


def simulated_log(size: int, rate: float, random: Generator) -> pd.DataFrame:
    """The logging policy favours action 1 as y grows, which confounds a plain comparison."""
    rows = situations(size, random)
    middle = 0.15 + 0.5 * rows["y"].to_numpy()
    chances = np.column_stack([(1 - middle) / 2, middle, (1 - middle) / 2])
    actions = (random.random(size)[:, None] > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
    rewards = (random.random(size) < expected_reward(rows, actions, rate)).astype(int)
    return rows.assign(action=actions, reward=rewards, chance=chances[np.arange(size), actions])


def coverage(bench: Bench) -> Rows:
    """How often the interval of the policy's value covers the truth."""
    cases = {
        "propensities given": (1.0, {"propensity": "chance"}),
        "propensities estimated": (1.0, {"ignore": "chance"}),
        "rare rewards": (0.02, {"propensity": "chance"}),
    }
    for name, (rate, options) in cases.items():
        covered, widths = 0, []
        for trial in range(100):
            random = np.random.default_rng([bench.seeds[0], trial])
            with bench.fit(simulated_log(2000, rate, random), seed=trial, **options) as fitted:
                fresh = situations(20_000, random)
                value = expected_reward(fresh, fitted.predict(fresh)[0], rate).mean()
                ((low, high),) = fitted.sql(
                    "SELECT ci95_low, ci95_high FROM policy_estimates"
                ).values
            covered += low <= value <= high
            widths.append(high - low)
        yield {"case": name, "covered_of_100": covered, "mean_width": np.mean(widths)}


def wide_log(size: int, random: Generator) -> pd.DataFrame:
    """20 columns: 6 each of real numbers, counts and text, an action and a reward."""
    rows = {f"real_{i}": random.normal(size=size).round(6) for i in range(6)}
    rows |= {f"count_{i}": random.integers(100, size=size) for i in range(6)}
    rows |= {f"text_{i}": random.choice(["red", "green", "blue", "grey"], size) for i in range(6)}
    actions = random.integers(4, size=size)
    gains = (actions == 1) * (rows["real_0"] > 0.5) + (actions == 2) * (rows["text_0"] == "red") * (
        rows["count_0"] > 30
    ) * 0.5  # fmt: skip
    rewards = (gains + random.normal(size=size)).round(4)
    return pd.DataFrame({**rows, "action": actions, "reward": rewards})


def scale(bench: Bench) -> Rows:
    """The time, memory and file size of `fcqldb fit` on large CSV files."""
    for size in (100_000, 1_000_000):
        file, path = bench.scratch / f"{size}.csv", bench.path()
        for first in range(0, size, 100_000):  # In parts, as a child inherits its parent's peak.
            part = wide_log(100_000, np.random.default_rng([bench.seeds[0], first]))
            part.to_csv(file, index=False, mode="a", header=not first)
        command = ["fit", path, file, "--action", "action", "--reward", "reward"]
        started = perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", "fcqldb", *command], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        with fcqldb.open(path) as fitted:
            features = len(fitted.features())
        yield {
            "rows": size, "cpu_seconds": usage.ru_utime + usage.ru_stime,
            "wall_seconds": perf_counter() - started, "peak_mb": usage.ru_maxrss / 1024,
            "file_mb": path.stat().st_size / 2**20, "features": features,
        }  # fmt: skip


def main(parts: Sequence[str], seeds: Sequence[int], data: Path | None) -> None:
    """Print a table for each part."""
    run_parts([noise, maze, coverage, scale], parts, seeds, data)
