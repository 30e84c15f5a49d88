"""What the checks of `verify` give."""

from collections.abc import Sequence
from typing import NamedTuple

NOT_CHECKED = "not checked"


class Problem(NamedTuple):
    """A row that disagrees. Its tick is None where the row has no time."""

    tick: float | None
    table: str
    row: str
    problem: str


class Check(NamedTuple):
    """A line of the verdict."""

    name: str
    result: str
    detail: str
    problems: Sequence[Problem] = ()

    @classmethod
    def of(cls, name: str, detail: str, problems: Sequence[Problem]) -> "Check":
        """A check that was made."""
        return cls(name, "FAILED" if problems else "ok", detail, problems)
