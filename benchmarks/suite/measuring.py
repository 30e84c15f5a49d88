"""A worker's program: it reads a line of JSON for each run, and answers with the run's figures.

It runs on an arm's version of fcqldb, so it uses only the public names that release 0.2 has.
"""

import json
import sys
import time
import traceback
import warnings
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

# These are otherwise imported on first use, which would count as the first run's CPU time.
import sklearn.ensemble  # noqa: F401
import sqlalchemy  # noqa: F401

from benchmarks import tasks
from benchmarks.tasks.kinds import Logged, Online, Task
from fcqldb import Agent, fit


def measure(task: Task, seed: int, settings: dict[str, Any]) -> dict[str, Any]:
    """Learn a task, and score what was learned."""
    given = task.log(seed) if isinstance(task, Logged) else task.make()
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "run.db")
        began = time.process_time()
        if isinstance(task, Logged):
            kb = fit(path, given, action="action", reward="reward", **settings)
        else:
            kb = Agent(path, given, seed=seed, **settings)
        with kb:
            if not isinstance(task, Logged):
                kb.learn(steps=task.steps)
            seconds = time.process_time() - began
            if isinstance(task, Online):
                score = task.score(given)
            else:
                # A policy that samples would otherwise score differently each time.
                score = task.score(partial(kb.predict, generator=Random(seed)))
            size = kb.summary().get("policy_size")
            return {
                "score": float(score),
                "seconds": round(seconds, 3),
                "lines": len(kb.rules()),
                "size": None if size is None else int(size),
            }


def _answer(task: str, seed: int, settings: dict[str, Any], data: str | None) -> dict[str, Any]:
    try:
        return measure(tasks.load(task, Path(data) if data else None), seed, settings)
    except Exception as error:
        traceback.print_exc()
        return {"error": f"{type(error).__name__}: {error}"}


if __name__ == "__main__":
    for request in sys.stdin:
        with redirect_stdout(sys.stderr):
            figures = _answer(**json.loads(request))
        print(json.dumps(figures), flush=True)
