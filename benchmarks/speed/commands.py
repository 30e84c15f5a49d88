"""Every command and Python call, on a small and a large run, and on 9 and 100 attributes."""

import resource
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

import fcqldb
from benchmarks.parts import Bench, Rows
from benchmarks.speed import race, seconds
from fcqldb.envs.food_maze import FoodMaze

#: Each run's steps, and how many attributes of noise are added to the maze's nine.
RUNS = {
    "5,000 steps": (5_000, 0),
    "200,000 steps": (200_000, 0),
    "100 attributes": (10_000, 91),
}
BATCH = 100_000
COMMANDS = [
    "--help",
    "train {db} --steps 0",
    "features {db}",
    "features {db} --as-of 20",
    "query {db} learning_curve",
    "evaluate {db}",
    "explain {db} --episode 20",
    "audit {db}",
    "audit {db} {feature}",
    "audit {db} --since 20",
    "verify {db}",
    "export {db}",
    "report {db} {new}.html",
    "simplify {db} {new}.db --no-rollouts",
    "compare {db}",
    "backup {db} {new}.db",
    "steer {copy} pin {feature}",
    "predict {db} {rows} --format csv",
    "fit {new}.db {rows} --action action --reward reward",
]

_STARTS = 5


class DistractedMaze(gymnasium.ObservationWrapper[Any, Any, Any]):
    """The maze with further attributes of four values each, drawn afresh on every step."""

    def __init__(self, extra: int) -> None:
        maze = FoodMaze()
        super().__init__(maze)
        self._extra = extra
        self.observation_space = gymnasium.spaces.MultiDiscrete([49] + [4] * (8 + extra))
        self.attribute_names = (*maze.attribute_names, *(f"noise_{n}" for n in range(extra)))
        self.value_names = (*maze.value_names, *[None] * extra)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return np.concatenate([observation, self.np_random.integers(4, size=self._extra)])


gymnasium.register("Distracted-v0", f"{__name__}:DistractedMaze")


def _python(*words: object) -> float:
    """The CPU time of a new process."""
    before = _children_seconds()
    subprocess.run([sys.executable, *map(str, words)], capture_output=True, check=True)
    return _children_seconds() - before


def start(bench: Bench) -> Rows:
    """The commands that a script would call again and again."""
    run, shop = bench.path(), bench.path()
    with fcqldb.Agent(run) as agent:
        agent.learn(steps=20_000)
    with fcqldb.Live(shop, ["none", "coupon"]) as live:
        for number in range(2000):
            decision = live.decide({"plan": "abc"[number % 3], "age": number % 70})
            live.reward(decision.key, (decision.action == "coupon") == (number % 70 > 40))
    for words in (
        ["features", run],
        ["query", run, "SELECT * FROM features"],
        ["decide", shop, "plan=a", "age=41"],
    ):
        pairs = [
            (_python("-m", "fcqldb", *words), _python("-c", "import numpy")) for _ in range(_STARTS)
        ]
        ours, theirs = np.median(pairs, axis=0)
        yield race(f"`fcqldb {words[0]}`", ours, "Python with NumPy", theirs)


def everything(bench: Bench) -> Rows:
    """Each beside the training of its run. A command's time includes starting Python."""
    for name, (steps, extra) in RUNS.items():
        path, env = bench.path(), f"{__name__}:Distracted-v0" if extra else None
        with fcqldb.Agent(path, env, env_kwargs={"extra": extra} if extra else None) as agent:
            training = seconds(agent.learn, steps=steps)
        for job, ours in (*_time_commands(bench, path, env), *_time_calls(path, env)):
            yield race(f"`{job}`, {name}", ours, "training", training)


def _time_commands(bench: Bench, path: Path, env: str | None) -> Iterator[tuple[str, float]]:
    with fcqldb.open(path) as knowledge:
        names = {"db": path, "feature": knowledge.features()["feature_id"][0]}
        names |= {"copy": knowledge.backup(bench.path()), "rows": bench.path(".csv")}
        logged_rows(knowledge).to_csv(names["rows"], index=False)
    for command in COMMANDS:
        words = [word.format(new=bench.path(""), **names) for word in shlex.split(command)]
        if env and words[0] in ("train", "evaluate"):
            words += ["--env", env]
        title = " ".join(word for word in command.split() if "{" not in word or "feature" in word)
        yield f"fcqldb {title}", _python("-m", "fcqldb", *words)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def logged_rows(knowledge: fcqldb.KnowledgeBase) -> pd.DataFrame:
    """The first 5,000 steps as a table of attributes, action and reward."""
    rows = knowledge.sql(
        "SELECT tick, action, reward, attribute, value "
        "FROM steps JOIN state_attributes USING (state_id) WHERE tick <= 5000"
    )
    wide = rows.pivot(index=["tick", "action", "reward"], columns="attribute", values="value")
    return wide.reset_index().drop(columns="tick").infer_objects()


def _time_calls(path: Path, env: str | None) -> Iterator[tuple[str, float]]:
    """Make each call on a knowledge base that has just been opened."""
    with fcqldb.open(path) as knowledge:
        feature = int(knowledge.features()["feature_id"][0])
        names = [attribute.name for attribute in knowledge.run.observed]
    # Random observations nearly all differ, so no cache of states helps.
    batch = np.random.default_rng(0).integers(
        [49] + [4] * (len(names) - 1), size=(BATCH, len(names))
    )
    frame = pd.DataFrame(batch, columns=names)
    calls: dict[str, Callable[[fcqldb.KnowledgeBase], Any]] = {
        "open": lambda kb: fcqldb.open(path).close(),
        "Agent (resume)": lambda kb: fcqldb.Agent(path, env).close(),
        "features": lambda kb: kb.features(),
        "summary": lambda kb: kb.summary(),
        "sql (all steps)": lambda kb: kb.sql("SELECT * FROM steps"),
        "predict x 1,000": lambda kb: [kb.predict(row) for row in batch[:1000]],
        "action_values x 1,000": lambda kb: [kb.action_values(row) for row in batch[:1000]],
        f"predict array of {BATCH:,}": lambda kb: kb.predict(batch),
        f"predict frame of {BATCH:,}": lambda kb: kb.predict(frame),
        f"predict sampled {BATCH:,}": lambda kb: kb.predict(batch, deterministic=False),
        "explain": lambda kb: kb.explain(batch[0]),
        "as_of, features": lambda kb: kb.as_of(episode=20).features(),
        "audit": lambda kb: kb.audit(feature),
        "lineage": lambda kb: kb.lineage(),
        "difference": lambda kb: kb.difference(20),
        "export": lambda kb: kb.export(),
    }
    for name, call in calls.items():
        with fcqldb.open(path) as knowledge:
            yield name, seconds(call, knowledge)
