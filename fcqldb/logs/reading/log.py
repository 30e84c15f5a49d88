"""A log that has been read and checked, whatever it came from."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.tables.table import Array

_PADDING = re.compile(r"\A0*([0-9]+)(\.0*)?\Z")


class LogWarning(UserWarning):
    """Something about a log that its owner should know, though it did not stop the fit."""


class Reading(NamedTuple):
    """How one column was read."""

    name: str
    role: str
    type: str | None = None
    distinct: int | None = None
    missing: int | None = None


class Identifier(NamedTuple):
    """A column that says which row this is or when it was. The table `log_identifier` has more."""

    name: str
    kind: str
    in_key: bool
    digests: Array
    """One for each of the table's rows."""
    seconds: Array | None = None
    """Each row's Unix time, if the column holds times."""


class Circumstance(NamedTuple):
    """A column as the models of a log see it. A time has both numbers and groups."""

    name: str
    numbers: Array | None
    """Rows by one number, or by a time, its time of day and its day of the week."""
    groups: Array | None
    """Each row's category or day as a code, and -1 where it is missing."""

    def at(self, positions: Array) -> "Circumstance":
        """Some of its rows."""
        numbers, groups = (None if part is None else part[positions] for part in self[1:])
        return Circumstance(self.name, numbers, groups)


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
    near_repeats: list[str] = field(default_factory=list)
    """The notes on categories that look like one, typed in two ways. They bear on an estimate."""
    stored_wording: dict[str, str] = field(default_factory=dict)
    """For a note that quotes an id, the words in which it is kept. An id may name a person."""
    identifiers: list[Identifier] = field(default_factory=list)
    environment: tuple[str | None, dict[str, Any]] | None = None
    roles: dict[str, str] = field(default_factory=dict)
    """What the user said of a table's columns. A run or a dataset has none."""
    circumstances: list[Circumstance] = field(default_factory=list)
    """The columns that it is adjusted for besides the attributes."""
    unit: tuple[str, Array] | None = None
    """The column that names each row's unit, and the digests of its values. 0 is a missing one."""
    known_before: Sequence[str] = ()

    def state_hashes(self) -> Array:
        """A hash of each row of the columns."""
        rows = max(self.steps[["state", "next_state"]].to_numpy().max(initial=0) + 1, 1)
        return combined(map(hashed, self.columns or [np.zeros(rows)]))

    def step_hashes(self) -> Array:
        """A hash of each step that does not depend on the format that it was saved in."""
        states = self.state_hashes()
        names = np.array([action.name.lower() for action in self.actions], dtype=object)
        state, action = self.steps["state"].to_numpy(), self.steps["action"].to_numpy()
        return combined([
            states[state], states[self.steps["next_state"].to_numpy()], hashed(names)[action],
            hashed(self.steps["reward"].to_numpy()), hashed(self.steps["ending"].to_numpy()),
            *(each.digests[state] for each in self.identifiers),
        ])  # fmt: skip

    def content_hash(self) -> str:
        """One hash of all the steps, in whatever order."""
        return hashlib.sha256(np.sort(self.step_hashes()).astype("<u8").tobytes()).hexdigest()


def hashed(column: Array) -> Array:
    """A hash of each value. Numbers are cut to single precision, as formats round differently."""
    if column.dtype != object:
        with np.errstate(over="ignore"):
            column = column.astype(np.float32) + np.float32(0)  # Minus zero becomes zero.
    return np.asarray(pd.util.hash_array(column))


def combined(hashes: Iterable[Array]) -> Array:
    """One hash a row, from those of several columns."""
    columns = (each.view(np.uint64) for each in hashes)
    total = next(columns)
    for each in columns:
        total = pd.util.hash_array(total) ^ each
    return total


def digests(values: Iterable[Any]) -> Array:
    """Hashes that can be stored, as no release changes them. 7, 7.0 and "007" have the same."""
    texts = (str(value) for value in values)
    plain = (_PADDING.sub(r"\1", t) if t[:1] == "0" or "." in t else t for t in texts)
    parts = (hashlib.sha256(text.encode(errors="replace")).digest()[:8] for text in plain)
    return np.frombuffer(b"".join(parts), "<i8")
