"""The whole step log as arrays, since evidence counts every row and not a sample of them."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from fcqldb.logs.assessing.decisions import Decisions
from fcqldb.rules.columns import Columns
from fcqldb.rules.policy import Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State, Value
from fcqldb.store.database import Database
from fcqldb.store.states import read_states
from fcqldb.tables.table import Array

_CHUNK_VALUES = 400_000
_CHUNK_STEPS = 50_000


class Stored(Protocol):
    """A run's file and its policy. A writer must have flushed."""

    @property
    def database(self) -> Database: ...

    @property
    def policy(self) -> Policy: ...


class StateColumns:
    """States by attribute. Those that are added as they are written need not be read back."""

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        self._attributes = attributes
        self.ids: list[int] = []
        self._parts: list[list[Array]] = [[] for _ in attributes]
        self._codes: list[dict[Value, int] | None] = [
            None if attribute.kind == "number" else {} for attribute in attributes
        ]

    def add(self, states: Mapping[int, State]) -> None:
        """Keep some states, by id. Repeats do no harm."""
        self.ids += states
        for index, values in enumerate(zip(*states.values(), strict=True)):
            codes = self._codes[index]
            part = np.array(values, float) if codes is None else _coded(values, codes)
            self._parts[index].append(part)

    def columns(self, ids: Array) -> Columns:
        """Give up the states with these sorted ids, which must have been added."""
        held, places = np.unique(self.ids, return_index=True)
        places = places[np.searchsorted(held, ids)]
        arrays = []
        while self._parts:
            arrays.append(np.concatenate(self._parts.pop(0))[places])
        categories = [None if codes is None else list(codes) for codes in self._codes]
        columns = Columns.from_arrays(self._attributes, arrays, categories)
        columns.size = len(ids)
        return columns


class StoredSteps(Decisions):
    """All the steps that a run has kept."""

    def __init__(self, run: Stored, at_hand: StateColumns | None = None) -> None:
        database, attributes = run.database, run.policy.attributes
        span = database.row("logs/read_kept_ticks")
        steps = pd.concat(
            database.frame("logs/read_step_numbers", first=first, last=first + _CHUNK_STEPS - 1)
            .astype(dict.fromkeys(("probability", "expected", "chance", "level", "weight"), float))
            for first in range(span.first, span.last + 1, _CHUNK_STEPS)
        )  # fmt: skip
        ids, places = np.unique(steps[["state", "next_state"]], return_inverse=True)
        steps[["state", "next_state"]] = places.reshape(-1, 2)
        at_hand = at_hand or StateColumns(attributes)
        absent, chunk = np.setdiff1d(ids, at_hand.ids), _CHUNK_VALUES // (len(attributes) + 1)
        for first in range(0, len(absent), chunk):
            at_hand.add(read_states(database, absent[first : first + chunk].tolist()))
        super().__init__(steps, at_hand.columns(ids), len(run.policy.actions))


def _coded(values: tuple[Any, ...], codes: dict[Any, int]) -> Array:
    """Number values in the order in which they first appear, going on from `codes`."""
    for value in dict.fromkeys(values):
        codes.setdefault(value, len(codes))
    return np.fromiter(map(codes.__getitem__, values), np.int32, len(values))
