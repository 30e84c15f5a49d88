"""What the benchmarks with several parts share: their seeds, data and scratch folder."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from warnings import catch_warnings

import pandas as pd

import fcqldb
from fcqldb.errors import unknown
from fcqldb.terminal import table_text


class MissingData(fcqldb.Error):
    """A part needs a file of public data that is not at hand."""


class Bench:
    """What every part is given."""

    def __init__(self, scratch: Path, seeds: Sequence[int], data: Path | None) -> None:
        self.scratch, self.seeds, self.data = scratch, seeds, data
        self._numbers = count()

    def path(self, suffix: str = ".db") -> Path:
        """A name that is not yet in use."""
        return self.scratch / f"{next(self._numbers)}{suffix}"

    def file(self, name: str) -> Path:
        """A file of public data. Without it the rest of the part is skipped."""
        if self.data is None or not (self.data / name).is_file():
            raise MissingData(f"{name} in the folder that --data names")
        return self.data / name

    def fit(self, log: pd.DataFrame, **options: Any) -> fcqldb.KnowledgeBase:
        """Learn from a log with the columns `action` and `reward`."""
        return fcqldb.fit(self.path(), log, "action", "reward", **options)

    def medians(self, *jobs: Callable[[int], float]) -> list[float]:
        """Each job's median over the seeds. They take turns, so that a busy spell falls on all."""
        rounds = [[job(seed) for job in jobs] for seed in self.seeds]
        return [median(times) for times in zip(*rounds, strict=True)]


Rows = Iterator[Mapping[str, Any]]
Part = Callable[[Bench], Rows]


def run_parts(
    known: Iterable[Part], names: Sequence[str], seeds: Sequence[int], data: Path | None = None
) -> None:
    """Print a table for each of the named parts, or for all. A part is named as its function."""
    parts = {part.__name__.replace("_", "-"): part for part in known}
    for name in names:
        if name not in parts:
            raise unknown("part", name, parts)
    with TemporaryDirectory() as scratch, catch_warnings(action="ignore"):
        bench = Bench(Path(scratch), seeds, data)
        for name in names or parts:
            try:
                table = pd.DataFrame(parts[name](bench))
            except MissingData as need:
                print(f"{name} is skipped, as it needs {need}.", end="\n\n", flush=True)
            else:
                print(name, table_text(table), "", sep="\n", flush=True)
