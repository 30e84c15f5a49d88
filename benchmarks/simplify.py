"""How short `simplify` makes the policies of the suite's simulators, and what that costs them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import pandas as pd

import fcqldb
from benchmarks.tasks.simulators import TASKS
from fcqldb.errors import unknown
from fcqldb.terminal import table_text


def measure(name: str, seed: int, show: bool) -> dict[str, Any]:
    """Learn a task, simplify the policy, and score both as the suite does."""
    task = TASKS[name]
    with (
        TemporaryDirectory() as folder,
        fcqldb.Agent(Path(folder, "run.db"), task.make, seed=seed) as agent,
    ):
        agent.learn(steps=task.steps)
        start = process_time()
        with agent.simplify(Path(folder, "short.db")) as short:
            seconds = process_time() - start
            if show:
                print(table_text(short.rules()), end="\n\n", flush=True)
            return {
                "task": name,
                "seed": seed,
                "score": task.score(partial(agent.predict, generator=Random(seed))),
                "lines": len(agent.rules()),
                "list_score": task.score(partial(short.predict, generator=Random(seed))),
                "list_lines": len(short.rules()),
                "cpu_seconds": round(seconds, 1),
            }


def main(tasks: Sequence[str], seeds: Sequence[int], show: bool) -> None:
    """Print a table for each task."""
    for name in tasks:
        if name not in TASKS:
            raise unknown("simulator", name, TASKS)
    for name in tasks:
        rows = [measure(name, seed, show) for seed in seeds]
        print(table_text(pd.DataFrame(rows)), end="\n\n", flush=True)
