"""Time explain, audit, as_of and verify on long runs, and what the seal costs.

The times are CPU seconds once Python has started. Every call opens the file anew, so that nothing
is answered from a cache of the one before.
"""

import resource
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from time import process_time
from unittest.mock import patch

import pandas as pd

import fcqldb
from fcqldb.store.database import Database
from fcqldb.terminal import table_text

Question = Callable[[fcqldb.KnowledgeBase], object]


def train(path: Path, env: str, learner: str, steps: int, sealing: bool) -> dict[str, float]:
    """Train a new run, with or without its seal."""
    with (
        patch("fcqldb.agent.Database", partial(Database, sealing=sealing)),
        fcqldb.Agent(path, env, learner, seed=1) as agent,
    ):
        start = process_time()
        agent.learn(steps=steps)
        return {"train": process_time() - start, "train, peak MB": _peak_megabytes()}


def verify(path: Path, replay: bool) -> dict[str, float]:
    """Verify a run, which must be found sound."""
    with fcqldb.open(path) as knowledge:
        start = process_time()
        verdict = knowledge.verify(replay=replay)
    if not verdict.ok:
        raise SystemExit(str(verdict))
    name = "verify" if replay else "first part"
    return {name: process_time() - start, f"{name}, peak MB": _peak_megabytes()}


def inspect(path: Path) -> dict[str, float]:
    """Time each question, with the text of its answer."""
    times = {}
    for name, ask in _questions(path).items():
        start = process_time()
        with fcqldb.open(path) as knowledge:
            str(ask(knowledge))
        times[name] = process_time() - start
    return times


def _questions(path: Path) -> dict[str, Question]:
    with fcqldb.open(path) as knowledge:
        last = knowledge.summary()["episodes"]
        seen = knowledge.sql("SELECT attribute, value FROM state_attributes WHERE state_id = 1")
        busiest = knowledge.sql(
            "SELECT feature_id FROM feature_value_history GROUP BY 1 ORDER BY count(*) DESC LIMIT 1"
        )
    observation = dict(zip(seen["attribute"], seen["value"], strict=True))
    questions: dict[str, Question] = {
        "explain an observation": lambda kb: kb.explain(observation),
        "explain a step, midway": lambda kb: kb.explain(episode=last // 2, step=1),
        "explain a step, last episode": lambda kb: kb.explain(episode=last, step=1),
        "as_of, then features": lambda kb: kb.as_of(episode=last // 2).features(),
        "as_of, then predict": lambda kb: kb.as_of(episode=last // 2).predict(observation),
        "audit the family tree": lambda kb: kb.lineage(),
        "audit what changed since midway": lambda kb: kb.difference(last // 2),
    }
    for feature_id in busiest["feature_id"]:
        questions["audit the most changed feature"] = lambda kb, i=feature_id: kb.audit(i)
    return questions


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(folder: Path, env: str, steps: int, learners: Sequence[str]) -> None:
    """Train a run of each learner in `folder`, and print a column of times for it."""
    folder.mkdir(parents=True, exist_ok=True)
    results = {}
    # A process for each part gives each its own peak of memory.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for learner in learners:
            path = folder / f"{learner}.db"
            if path.exists():
                raise SystemExit(f"{path} exists, and training must be timed: use another folder.")
            run = (env, learner, steps)
            unsealed = pool.submit(train, path, *run, sealing=False).result()["train"]
            path.unlink()
            found = pool.submit(train, path, *run, sealing=True).result()
            found["step rate lost to the seal"] = 1 - unsealed / found["train"]
            for replay in (False, True):
                found |= pool.submit(verify, path, replay).result()
            for name in ("first part", "verify"):
                found[f"{name} / train"] = found[name] / found["train"]
            results[learner] = found | pool.submit(inspect, path).result()
    print(table_text(pd.DataFrame(results).round(2).reset_index(names="figure")))
