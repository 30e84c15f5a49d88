"""Check the texts of the suite's policies, and runs that start from a hand policy."""

from collections.abc import Sequence
from pathlib import Path

import fcqldb
from benchmarks import tasks
from benchmarks.parts import Bench, Rows, run_parts
from benchmarks.tasks.kinds import Logged, Task
from tests.support.follower import disagreements
from tests.support.policy_texts import restarted

HAND_POLICIES = {
    "autoscaling": """
        IF load - 10 * web > -3 THEN action[0] = 2
        IF load - 10 * web <= -13 THEN action[0] = 0
        IF load - 20 * db > -3 THEN action[1] = 2
        IF load - 20 * db <= -23 THEN action[1] = 0
        ELSE [1, 1]""",
    "dispatch": "ALWAYS the highest score:\n ACTION: ACTION_weight / ACTION_time",
    "junction": """
        IF green = 0 AND along = 0 AND across >= 1 THEN switch
        IF green = 1 AND across = 0 AND along >= 1 THEN switch
        ELSE hold""",
    "harvest": "ALWAYS tend",
}


def _learned(bench: Bench, task: Task, seed: int, start: str | None = None) -> fcqldb.KnowledgeBase:
    if isinstance(task, Logged):
        return bench.fit(task.log(seed))
    return fcqldb.Agent(bench.path(), task.make(), seed=seed, start=start).learn(steps=task.steps)


def followed(bench: Bench) -> Rows:
    """On the first seed: in how many of 200 states the text is not what a run does."""
    for name in tasks.TASKS:
        if tasks.lacking(name, bench.data):
            continue
        task = tasks.load(name, bench.data)
        env = None if isinstance(task, Logged) else task.make()
        with _learned(bench, task, bench.seeds[0]) as run, restarted(run, bench.path(), env) as new:
            text, policy = run.export("text"), run.summary()["policy"]
            yield {
                "task": name, "published": policy, "lines": len(run.rules()),
                "against_run": None if policy == "model" else len(disagreements(run, text)),
                "against_new_run": len(disagreements(run, text, predicting=new)),
            }  # fmt: skip


def starts(bench: Bench) -> Rows:
    """The start's score, and the lowest of any policy that was published in its run."""
    for name, text in HAND_POLICIES.items():
        task = tasks.load(name)
        for seed in bench.seeds:
            with _learned(bench, task, seed, text) as run:
                later = run.sql("SELECT tick FROM contests WHERE promoted AND score IS NOT NULL")
                scores = []
                for tick in [0, *later["tick"]]:
                    with run.as_of(steps=int(tick)) as past:
                        scores.append(task.score(past.predict))
            yield {
                "task": name, "seed": seed, "start": scores[0], "replaced": len(later),
                "lowest": min(scores), "last": scores[-1],
            }  # fmt: skip


def plain(bench: Bench) -> Rows:
    """What is published for two tasks that have a plain answer."""
    for name in "dispatch", "pricing":
        task = tasks.load(name)
        for seed in bench.seeds:
            with _learned(bench, task, seed) as run:
                lines = run.rules()["text"]
                score = task.score(run.predict)
            yield {"task": name, "seed": seed, "score": score, "text": " | ".join(lines)}


def main(parts: Sequence[str], seeds: Sequence[int], data: Path | None) -> None:
    """Print a table for each part."""
    run_parts([followed, starts, plain], parts, seeds, data)
