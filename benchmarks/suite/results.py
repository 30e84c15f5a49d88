"""The file of results, which has a line of JSON for each run."""

import json
from pathlib import Path
from typing import NamedTuple

from fcqldb.errors import Error

Key = tuple[str, str, int]
"""An arm's key, a task and a seed."""


class Result(NamedTuple):
    """What one run measured. One that crashed has its error, a score of 0 and no other figure."""

    arm: str
    task: str
    seed: int
    #: Not yet cut to the range from 0 to 1.
    score: float = 0.0
    #: The CPU time of learning, without scoring.
    seconds: float | None = None
    #: The lines of `rules()`.
    lines: int | None = None
    #: The published policy's conditions and terms, or None where the model itself is published.
    size: int | None = None
    error: str | None = None

    @property
    def key(self) -> Key:
        """What a run is known by."""
        return self.arm, self.task, self.seed


def read(path: Path) -> dict[Key, Result]:
    """The saved results. Of a run that was made twice, the later one counts."""
    if not path.exists():
        return {}
    results = {}
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        try:
            result = Result(**json.loads(line))
        except (ValueError, TypeError):
            raise Error(f"Line {number} of {path} is not a result of the suite.") from None
        results[result.key] = result
    return results


def append(path: Path, result: Result) -> None:
    """Add a line in one write, so that two commands can share a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(result._asdict()) + "\n")
