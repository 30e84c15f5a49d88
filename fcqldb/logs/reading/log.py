"""A log that has been read and checked, whatever it came from."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.tables.table import Array


class LogWarning(UserWarning):
    """Something about a log that its owner should know, though it did not stop the fit."""


class Reading(NamedTuple):
    """How one column was read."""

    name: str
    role: str
    type: str | None = None
    distinct: int | None = None
    missing: int | None = None


@dataclass
class Log:
    """Steps in episode order, which point into columns of observed attributes."""

    name: str
    sha256: str | None
    """The file's hash, if the log is one file."""
    attributes: list[Attribute]
    columns: list[Array]
    actions: list[Action]
    steps: pd.DataFrame
    """row, state, action, probability, reward, next_state, ending, mask and next_mask."""
    readings: list[Reading]
    notes: list[str] = field(default_factory=list)
    """What the user should know about rows that were left out, or columns that look misread."""
    identifiers: list[Array] = field(default_factory=list)
    """Hashes of row ids and times, which tell apart two logs that agree in all else."""
    environment: tuple[str | None, dict[str, Any]] | None = None
    roles: dict[str, str] = field(default_factory=dict)
    """What the user said of a table's columns."""
    row_hashes: Array | None = None
    """For a table of sequences, a hash of each row that does not depend on the rows after it."""

    def hash_rows(self, others: list[Array]) -> None:
        """Hash the table's rows, given its columns that are neither attributes nor identifiers."""
        columns = [column[: len(others[0])] for column in self.columns]
        self.row_hashes = _combined([*map(hashed, [*columns, *others]), *self.identifiers])

    def step_hashes(self) -> Array:
        """A hash of each step that does not depend on the format that it was saved in."""
        states = _combined([*map(hashed, self.columns)])
        names = np.array([action.name.lower() for action in self.actions], dtype=object)
        state, action = self.steps["state"].to_numpy(), self.steps["action"].to_numpy()
        return _combined([
            states[state], states[self.steps["next_state"].to_numpy()], hashed(names)[action],
            hashed(self.steps["reward"].to_numpy()), hashed(self.steps["ending"].to_numpy()),
            *(identifier[state] for identifier in self.identifiers),
        ])  # fmt: skip


def hashed(column: Array) -> Array:
    """A hash of each value. Numbers are cut to single precision, as formats round differently."""
    if column.dtype != object:
        with np.errstate(over="ignore"):
            column = column.astype(np.float32)
    return np.asarray(pd.util.hash_array(column))


def _combined(hashes: list[Array]) -> Array:
    total = hashes[0]
    for each in hashes[1:]:
        total = pd.util.hash_array(total) ^ each
    return total


def content_hash(step_hashes: Array) -> str:
    """One hash of some steps, in whatever order."""
    return hashlib.sha256(np.sort(step_hashes).astype("<u8").tobytes()).hexdigest()
