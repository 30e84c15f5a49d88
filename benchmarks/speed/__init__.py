"""CPU time beside each peer, over equal work. `python -m benchmarks.speed` runs it all."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Race(NamedTuple):
    """One job, with the CPU seconds of fcqldb and of what it is compared with."""

    job: str
    ours: float
    peer: str
    theirs: float
    limit: float | None = None
    """The most that `ours / theirs` is meant to be."""
    remark: str = ""


@dataclass
class Track:
    """What every part is given."""

    scratch: Path
    seeds: list[int]
    data: Path | None
    definitions: Path | None

    def __post_init__(self) -> None:
        self._numbers = count()

    def path(self, suffix: str = ".db") -> Path:
        """A name that is not yet in use."""
        return self.scratch / f"{next(self._numbers)}{suffix}"

    def medians(self, *jobs: Callable[[int], float]) -> list[float]:
        """Each job's median over the seeds. They take turns, so that a busy spell falls on all."""
        rounds = [[job(seed) for job in jobs] for seed in self.seeds]
        return [median(times) for times in zip(*rounds, strict=True)]


def seconds(job: Callable[..., object], *arguments: object, **options: object) -> float:
    """The CPU time of one call."""
    started = time.process_time()
    job(*arguments, **options)
    return time.process_time() - started
