"""Time every command and API call on a small and a large run, and on 10 and 100 attributes.

python -m benchmarks.commands FOLDER [--learner fitted] [--only WORD ...]

Times are CPU seconds, and a command's include starting Python. The runs stay in FOLDER, so a second
call does not train them again. `sweep` and `reproduce` are training, which `speed` measures.
"""

import argparse
import resource
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

import fcqldb

#: Each run's steps, and how many attributes of noise are added to the maze's nine.
RUNS = {
    "small": (5_000, 0),
    "large": (200_000, 0),
    "10 attributes": (10_000, 1),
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

if __name__ != "__main__":  # The environment's id imports this module again, under its own name.
    gymnasium.register("Distracted-v0", "benchmarks.environments:DistractedMaze")


def time_commands(path: Path, wanted: Callable[[str], bool]) -> Iterator[tuple[str, float]]:
    """Run each command in a process of its own. `rows` are 5,000 of the run's steps."""
    with TemporaryDirectory() as folder, fcqldb.open(path) as knowledge:
        names = {"db": path, "feature": knowledge.features()["feature_id"][0]}
        names |= {"copy": knowledge.backup(Path(folder, "copy.db")), "rows": Path(folder, "a.csv")}
        logged_rows(knowledge).to_csv(names["rows"], index=False)
        for index, command in enumerate(COMMANDS):
            if not wanted(command):
                continue
            names["new"] = Path(folder, str(index))
            words = [word.format(**names) for word in shlex.split(command)]
            before = _children_seconds()
            subprocess.run(
                [sys.executable, "-m", "fcqldb", *words], capture_output=True, check=True
            )
            yield f"fcqldb {command.replace(' {db}', '')}"[:40], _children_seconds() - before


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


def time_calls(path: Path, wanted: Callable[[str], bool]) -> Iterator[tuple[str, float]]:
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
        "open": lambda kb: None,
        "Agent (resume)": lambda kb: fcqldb.Agent(path).close(),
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
        "evaluate": lambda kb: kb.evaluate(),
        "export": lambda kb: kb.export(),
    }
    for name, call in calls.items():
        if wanted(name):
            started = time.process_time()
            with fcqldb.open(path) as knowledge:
                call(knowledge)
            yield name, time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--learner", default="fitted")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--skip", nargs="+", default=[], help="leave out what has one of these")
    parser.add_argument("--only", nargs="+", default=[""], help="time what has one of these words")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)

    def wanted(what: str) -> bool:
        is_named = any(word in what for word in arguments.only)
        return is_named and not any(word in what for word in arguments.skip)

    columns = {}
    for name in arguments.runs:
        steps, extra = RUNS[name]
        path = arguments.folder / f"{arguments.learner} {name}.db"
        env = "benchmarks.commands:Distracted-v0" if extra else None
        kwargs = {"extra": extra} if extra else None
        started = time.process_time()
        with fcqldb.Agent(path, env, arguments.learner, env_kwargs=kwargs) as agent:
            agent.learn(steps=steps)
        times = {"learn": time.process_time() - started}
        for timer in (time_commands, time_calls):
            for what, seconds in timer(path, wanted):
                times[what] = seconds
                print(f"{name}: {what}: {seconds:.2f}", file=sys.stderr)
        columns[name] = times
    print(pd.DataFrame(columns).to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
