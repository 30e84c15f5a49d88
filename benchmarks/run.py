"""One learner on one task with one seed, in a process of its own on a single thread."""

import json
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchmarks.environments import Log
from benchmarks.goals import TASKS, Task
from benchmarks.learners import OURS, Learner, Setup, build

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_WARM_UP_STEPS = 300


@dataclass(frozen=True)
class Result:
    """What one run measured. CPU time leaves out imports and evaluation."""

    task: str
    learner: str
    seed: int
    #: Rows of (steps, CPU seconds, score): one for each check, or for each episode of a task that
    #: is scored by its training returns.
    curve: list[tuple[int, float, float]]
    steps: int
    seconds: float
    peak_megabytes: float
    size: int
    size_unit: str
    #: Whether it stopped at the goal, in a task whose final return is wanted too.
    cut_short: bool = False
    #: Whether it stopped at the cap on a peer's CPU time.
    capped: bool = False

    @classmethod
    def load(cls, path: Path) -> "Result":
        """Read what `launch` wrote."""
        return cls(**json.loads(path.read_text(encoding="utf-8")))


def launch(
    task: str, learner: str, seed: int, path: Path, folder: Path | None = None, **options: float
) -> bool:
    """Make a run in a new process and save it at `path`; say whether it succeeded.

    External tasks are imported from `folder`. The options are those of `measure`.
    """
    arguments = json.dumps({"name": task, "learner_name": learner, "seed": seed, **options})
    command = [sys.executable, "-m", "benchmarks.run", str(path.resolve()), arguments]
    environment = {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, "1")}
    if folder is not None:
        known = os.environ.get("PYTHONPATH")
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [known, str(folder.resolve())]))
    root = Path(__file__).parent.parent
    return subprocess.run(command, env=environment, cwd=root, check=False).returncode == 0


def measure(
    name: str,
    learner_name: str,
    seed: int,
    steps: int | None = None,
    quick: bool = False,
    peer_seconds: float = math.inf,
) -> Result:
    """Make a run in this process.

    With `steps` it ends there. A peer stops at the goal or after `peer_seconds`, but where training
    returns are the score, it stops at the goal only with `quick`.
    """
    task, is_peer = TASKS[name], learner_name not in OURS
    if steps is not None:
        early = [check for check in task.checks if check < steps and task.unit == "steps"]
        task = replace(task, checks=[*early, steps], shown=[steps], unit="steps")
    _warm_up(task, learner_name)
    curve, has_arrived = [], False
    log = Log(
        stop_at=task.goal if is_peer and quick and task.is_by_episode else None,
        most_seconds=peer_seconds if is_peer else math.inf,
    )
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(build(Setup(learner_name, task, seed, log, Path(scratch)))) as learner,
    ):
        for check in task.checks:
            learner.train(check)
            seconds = log.seconds()
            if task.is_by_episode:
                curve = log.episodes
                continue
            score = log.regret if task.score is None else _score(task, learner, check, has_arrived)
            curve.append((log.steps, seconds, score))
            log.origin = time.process_time() - seconds
            has_arrived |= task.goal is not None and score >= task.goal
            log.capped &= not has_arrived
            if (has_arrived or log.capped) if is_peer else check == task.shown[-1]:
                break
        size = learner.size()
    figures = log.steps, seconds, _peak_megabytes(), *size, log.stopped, log.capped
    return Result(name, learner_name, seed, curve, *figures)


def _score(task: Task, learner: Learner, check: int, has_arrived: bool) -> float:
    """Score in full where the table shows it, and where a glance first suggests the goal."""
    if task.glance is not None and check not in task.shown:
        score = task.glance(task.make_env, learner.act)
        if has_arrived or score < task.goal:
            return score
    return task.score(task.make_env, learner.act)


def _warm_up(task: Task, learner_name: str) -> None:
    """Train a throwaway learner, so that what libraries import on first use is not timed."""
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(learner_name, replace(task, unit="steps"), 0, Log(), Path(scratch))
        with closing(build(setup)) as learner:
            learner.train(_WARM_UP_STEPS)


def _peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return (peak if sys.platform == "darwin" else peak * 1024) / 1e6


if __name__ == "__main__":
    destination = Path(sys.argv[1])
    result = measure(**json.loads(sys.argv[2]))
    # Written whole or not at all, since a file that exists is taken for a finished run.
    unfinished = destination.with_suffix(".part")
    unfinished.write_text(json.dumps(asdict(result)), encoding="utf-8")
    unfinished.replace(destination)
