"""One interface to fcqldb and its peers. Each is imported only by the run that uses it."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from benchmarks.environments import Env, Log, logged
from benchmarks.goals import Task

_CLASSES = {
    "fitted": ("rules", "Rules"),
    "fcql": ("rules", "Rules"),
    "dqn": ("networks", "Dqn"),
    "ppo": ("networks", "Ppo"),
    "xcsf": ("classifiers", "Xcsf"),
    "tabular": ("tabular", "Tabular"),
    "tabular-masked": ("tabular", "Tabular"),
}
NAMES = tuple(_CLASSES)
OURS = ("fitted", "fcql")


@dataclass(frozen=True)
class Setup:
    """What a learner is given."""

    learner: str
    task: Task
    seed: int
    log: Log
    scratch: Path

    def make_env(self) -> Env:
        """Return a training environment, whose every step is counted."""
        return logged(self.task.make_env(), self.log)


class Learner(Protocol):
    """What a run asks of a learner."""

    def train(self, total: int) -> None:
        """Go on until the log holds `total` of the task's unit."""

    def act(self, observations: Sequence[Any], masks: Any) -> Sequence[int]:
        """Return the actions that a user would get, and learn nothing."""

    def size(self) -> tuple[int, str]:
        """Return how much has been learned, and of what."""

    def close(self) -> None:
        """Finish any writing."""


def build(setup: Setup) -> Learner:
    """Return the untrained learner that `setup` names."""
    module, name = _CLASSES[setup.learner]
    learner: Learner = getattr(import_module(f"{__name__}.{module}"), name)(setup)
    return learner
