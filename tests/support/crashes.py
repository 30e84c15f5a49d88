"""Short runs of each learner, and killing them at random moments."""

import multiprocessing
import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import fcqldb
from fcqldb.store.database import Database
from fcqldb.training import loop

#: For each learner, an environment and settings under which a short run uses all its tables.
RUNS: dict[str, dict[str, Any]] = {
    "fitted": {"env": "fcqldb/FoodMaze-v0"},
    "fcql": {"env": "fcqldb/FoodMaze-v0", "delay": 20},
    "q-learning": {"env": "fcqldb/FoodMaze-v0"},
    "value-split": {"env": "fcqldb/AliasedMazeA-v0"},
    "sga": {"env": "fcqldb/AliasedMazeA-v0", "max_steps": 100},
    "memory": {"env": "fcqldb/AliasedMazeA-v0", "max_steps": 100, "window": 300},
}
#: The record of starts and stops, and the seal, whose links end where commits fell.
CLOCKED = ("run_event", "seal", "seal_part", "seal_revision")
#: These only multiply out the rows of other views, for every state.
COMPUTED = ("rules", "model_values", "draft_inputs", "draft_scores", "baseline_values")


class Ordeal(NamedTuple):
    """How many files the kills took, and how many fell after their process had committed steps."""

    files: int
    while_learning: int


def contents(path: Path, kind: str = "view") -> dict[str, list[str]]:
    """Every view's rows, or every table's, as text. What depends on the clock is left out."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        listed = connection.execute("SELECT name FROM sqlite_schema WHERE type = ?", (kind,))
        return {
            name: sorted(map(repr, connection.execute(f'SELECT * FROM "{name}"')))
            for (name,) in listed.fetchall()
            if name not in CLOCKED + COMPUTED
        }


def train(path: Path, learner: str, steps: int, **options: Any) -> None:
    """Start or resume a learner's run."""
    with fcqldb.Agent(path, learner=learner, **RUNS[learner], **options) as agent:
        agent.learn(steps=steps)


def spawn(target: Callable[..., None], *arguments: Any) -> Any:
    """Start a process, and return when it is about to call `target`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["fcqldb.agent", "filelock", "scipy.linalg", "scipy.sparse"])
    ready = context.Event()
    process = context.Process(target=_work, args=(ready, target, arguments), daemon=True)
    process.start()
    if not ready.wait(60):
        raise TimeoutError("the process did not start")
    return process


def _work(ready: Any, target: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    # Frequent commits put more of the kills inside one.
    loop.COMMIT_SECONDS = 0.01
    ready.set()
    target(*arguments)


def check_survivor(path: Path) -> int:
    """Check a file as a kill left it, and return its steps. An early kill leaves no run yet."""
    if not path.exists():
        return 0
    try:
        database = Database(path)
    except fcqldb.Error as error:
        assert "holds no run yet" in str(error), error
        return 0
    with closing(database):
        assert database.driver.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with fcqldb.open(path) as knowledge:
        verdict = knowledge.verify()
        assert verdict.ok, verdict
        return int(knowledge.summary()["steps"])


def survive_kills(folder: Path, learner: str, kills: int, steps: int, seed: int = 0) -> Ordeal:
    """Kill and resume runs until so many kills have landed."""
    unbroken = folder / f"{learner}.db"
    process = spawn(train, unbroken, learner, steps)
    started = time.monotonic()
    process.join()
    seconds = time.monotonic() - started
    expected = contents(unbroken), contents(unbroken, "table")
    draws, files, while_learning = random.Random(f"{learner} {seed}"), 0, 0
    while kills:
        files += 1
        path, reached = folder / f"{learner}-{files}.db", 0
        while kills:
            process = spawn(train, path, learner, steps)
            process.join(draws.uniform(0, seconds))
            process.kill()
            process.join()
            assert process.exitcode <= 0, f"{path} could not be resumed"
            if process.exitcode == 0:
                break
            kills -= 1
            before, reached = reached, check_survivor(path)
            assert reached >= before, f"{path} lost committed steps"
            while_learning += reached > before
        train(path, learner, steps)
        assert (contents(path), contents(path, "table")) == expected, f"{path} differs"
    return Ordeal(files, while_learning)
