"""What one run of many is to be, and what is to be measured at its end."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from fcqldb.learners import DEFAULT
from fcqldb.training.world import DEFAULT_ENVIRONMENT

FINAL_EPISODES = 100
_LONGEST_FOLDER = 80

Count = Annotated[int, Field(ge=1, lt=2**63)]


class Evaluation(BaseModel, frozen=True, extra="forbid", strict=True):
    """Episodes that the frozen policy plays once its training is over."""

    episodes: Count = 100
    deterministic: bool | None = None
    max_steps: Count | None = None


@dataclass(frozen=True)
class Job:
    """One run. The runs of a variant differ only in their seeds."""

    variant: str
    seed: int
    learner: str = DEFAULT
    env: str = DEFAULT_ENVIRONMENT
    env_kwargs: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    episodes: int | None = None
    steps: int | None = None
    last: int = FINAL_EPISODES
    """The final return is the mean over this many training episodes."""
    evaluation: Evaluation | None = None
    measures: Sequence[str] = ()
    """SELECTs on the finished run. Each gives one row, whose columns go into the summary."""
    keep: bool = True
    """Whether the run's file stays once it is summarised."""
    keep_steps: int | None = None
    """The run's retention limit, as `Agent` takes it."""

    @property
    def recipe(self) -> str:
        """All that decides what is learned. A run can never change it."""
        parts = {"learner": self.learner, "env": self.env, "env_kwargs": dict(self.env_kwargs)}
        return json.dumps({**parts, **self.settings}, sort_keys=True)

    @property
    def goal(self) -> str:
        """How far to train and what to measure. A run goes on when this changes."""
        evaluation = self.evaluation and self.evaluation.model_dump()
        return json.dumps([self.episodes, self.steps, self.last, evaluation, list(self.measures)])

    @property
    def file(self) -> Path:
        """The run's place in the sweep's folder, distinct also where file names ignore case."""
        folder = re.sub(r"^[.-]|[^a-z0-9=,._-]+", "_", self.variant.lower())[:_LONGEST_FOLDER]
        if not folder or folder != self.variant:
            folder += "-" + hashlib.sha256(self.variant.encode()).hexdigest()[:8]
        return Path("runs", folder, f"seed-{self.seed}.db")
