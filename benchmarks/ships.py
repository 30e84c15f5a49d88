"""What ships: the food maze's mean return under `predict` and each export, on their defaults.

`training` is the run's own mean return over its last 100 episodes, and `early` that of episodes
11 to 50. `list` is what `simplify` makes of the run.
"""

import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import gymnasium as gym
import numpy as np
import pandas as pd

import fcqldb
from fcqldb.export.standalone import Exported
from fcqldb.terminal import table_text

MAZE = "fcqldb/FoodMaze-v0"
_FIRST_SEED = 10**6

Route = Callable[[pd.DataFrame], Sequence[Any]]


def mean_return(route: Route, names: list[str], episodes: int) -> float:
    """Play the episodes side by side, so that each step of them all is one table."""
    worlds = [gym.make(MAZE) for _ in range(episodes)]
    seen = {world: world.reset(seed=_FIRST_SEED + i)[0] for i, world in enumerate(worlds)}
    total = 0.0
    while seen:
        actions = route(pd.DataFrame(np.array(list(seen.values())), columns=names))
        for world, action in zip(list(seen), actions, strict=True):
            seen[world], reward, terminated, truncated, _ = world.step(action)
            total += float(reward)
            if terminated or truncated:
                del seen[world]
    return total / episodes


def _in_sqlite(sql: str, observations: pd.DataFrame) -> list[Any]:
    with closing(sqlite3.connect(":memory:")) as connection:
        observations.to_sql("observations", connection, index=False)
        return [row[-1] for row in connection.execute(sql)]


def _in_duckdb(sql: str, observations: pd.DataFrame) -> list[Any]:
    with duckdb.connect() as connection:
        connection.register("observations", observations)
        return [row[-1] for row in connection.execute(sql).fetchall()]


def _by_row(predict: Callable[[Any], Any], observations: pd.DataFrame) -> list[Any]:
    return list(map(predict, observations.to_dict("records")))


def measure(folder: Path, seed: int, training: int, episodes: int) -> dict[str, Any]:
    """Train one run, and play each route."""
    with fcqldb.Agent(folder / f"{seed}.db", MAZE, seed=seed) as agent:
        agent.learn(episodes=training)
        module: dict[str, Any] = {}
        exec(agent.export("python"), module)
        routes: dict[str, Route] = {
            "predict": lambda observations: agent.predict(observations)[0],
            "python": partial(_by_row, module["predict"]),
            "json": partial(_by_row, Exported(json.loads(agent.export("json"))).predict),
            "sqlite": partial(_in_sqlite, agent.export("sql")),
            "duckdb": partial(_in_duckdb, agent.export("sql")),
        }
        names = [attribute.name for attribute in agent.run.observed]
        returns = {name: mean_return(route, names, episodes) for name, route in routes.items()}
        trained = agent.summary()["recent_return"]
        early = agent.sql("SELECT avg(total_reward) FROM episodes WHERE episode BETWEEN 11 AND 50")
        with agent.simplify(folder / f"{seed}-list.db") as short:
            listed = mean_return(lambda rows: short.predict(rows)[0], names, episodes)
            list_lines = len(short.rules())
        return {
            "seed": seed, "policy": agent.way.name(), "early": early.iloc[0, 0],
            "training": trained, "lines": len(agent.rules()), **returns,
            "list": listed, "list_lines": list_lines,
        }  # fmt: skip


def main(seeds: Sequence[int], training: int, episodes: int) -> None:
    """Print a row for each seed, and the medians."""
    with TemporaryDirectory() as name:
        rows = [measure(Path(name), seed, training, episodes) for seed in seeds]
    medians = pd.DataFrame(rows).drop(columns="seed").median(numeric_only=True)
    print(table_text(pd.DataFrame([*rows, {"seed": "median", **medians.to_dict()}])))
