"""One learner on one task with one seed, in a process of its own on a single thread."""

import json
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
from benchmarks.learners import Setup, build
from benchmarks.tasks import TASKS, Task

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_WARM_UP_STEPS = 300


@dataclass(frozen=True)
class Result:
    """What one run measured. CPU time leaves out imports and evaluation."""

    task: str
    learner: str
    seed: int
    #: Rows of (steps, CPU seconds, score): one for each stretch if the task is scored greedily,
    #: else one for each episode, with its return.
    curve: list[tuple[int, float, float]]
    steps: int
    seconds: float
    peak_megabytes: float
    size: int
    size_unit: str
    #: Whether it stopped at the goal, in a task whose final return is wanted too.
    cut_short: bool = False

    @classmethod
    def load(cls, path: Path) -> "Result":
        """Read what `launch` wrote."""
        return cls(**json.loads(path.read_text(encoding="utf-8")))


def launch(task: str, learner: str, seed: int, path: Path, **options: int) -> bool:
    """Make a run in a new process and save it at `path`; say whether it succeeded.

    The options are those of `measure`.
    """
    arguments = json.dumps({"name": task, "learner_name": learner, "seed": seed, **options})
    command = [sys.executable, "-m", "benchmarks.run", str(path.resolve()), arguments]
    environment = {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, "1")}
    root = Path(__file__).parent.parent
    return subprocess.run(command, env=environment, cwd=root, check=False).returncode == 0


def measure(
    name: str, learner_name: str, seed: int, steps: int | None = None, quick: bool = False
) -> Result:
    """Make a run in this process.

    `steps` replaces the task's budget. With `quick`, a peer stops when its training return
    reaches the goal.
    """
    task = TASKS[name] if steps is None else replace(TASKS[name], budget=steps, unit="steps")
    _warm_up(task, learner_name)
    stretch = task.stretch or task.budget
    curve = []
    log = Log(stop_at=task.goal if quick and task.score is None else None)
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(build(Setup(learner_name, task, seed, log, Path(scratch)))) as learner,
    ):
        for total in range(stretch, task.budget + 1, stretch):
            learner.train(total)
            seconds = log.seconds()
            if task.score is not None:
                score = task.score(task.make_env, learner.act)
                curve.append((log.steps, seconds, score))
                log.origin = time.process_time() - seconds
                if task.goal is not None and score >= task.goal:
                    break
        size = learner.size()
    curve = curve or log.episodes
    return Result(
        name, learner_name, seed, curve, log.steps, seconds, _peak_megabytes(), *size, log.stopped
    )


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
