"""Stored states by attribute, kept in memory so that they need not be read again."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcqldb.rules.columns import Columns, Integers, coded
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State, Value
from fcqldb.store.database import Database
from fcqldb.store.states import read_states

_CHUNK_VALUES = 200_000


class StateColumns:
    """A cache. What it returns does not depend on what it held before."""

    def __init__(self, database: Database, attributes: Sequence[Attribute]) -> None:
        self._database, self._attributes = database, attributes
        self._chunk = _CHUNK_VALUES // (len(attributes) + 1)
        self._ids: list[int] = []
        self._waiting: list[State] = []
        """The last of `_ids`, which are not yet in `_parts`."""
        self._parts: list[list[NDArray[Any]]] = [[] for _ in attributes]
        self._codes: list[dict[Value, int] | None] = [
            None if attribute.kind == "number" else {} for attribute in attributes
        ]

    def add(self, ids: Sequence[int], states: Sequence[State]) -> None:
        """Hold some states. Repeats do no harm."""
        self._ids += ids
        self._waiting += states
        if len(self._waiting) >= self._chunk:
            self._take_waiting()

    def _take_waiting(self) -> None:
        for index, values in enumerate(zip(*self._waiting, strict=True)):
            codes = self._codes[index]
            self._parts[index].append(
                np.array(values, float) if codes is None else coded(values, codes)
            )
        self._waiting.clear()

    def columns(self, ids: Integers, keeps_others: bool = False) -> Columns:
        """The states with these distinct, sorted ids. Unless asked, it then holds only those."""
        absent = ids[~np.isin(ids, self._ids)]
        for first in range(0, len(absent), self._chunk):
            read = read_states(self._database, absent[first : first + self._chunk].tolist())
            self.add(list(read), list(read.values()))
        self._take_waiting()
        held, places = np.unique(self._ids, return_index=True)
        places = places[np.searchsorted(held, ids)]
        arrays, categories = [], []
        for index, (parts, codes) in enumerate(zip(self._parts, self._codes, strict=True)):
            parts[:] = parts if len(parts) == 1 else [np.concatenate(parts)]
            array, values = parts[0][places], None
            if codes is not None:
                array, values = _recoded(array, list(codes))
            if not keeps_others:
                parts[0] = array
                self._codes[index] = (
                    None if values is None else {v: i for i, v in enumerate(values)}
                )
            arrays.append(array)
            categories.append(values)
        if not keeps_others:
            self._ids = ids.tolist()
        columns = Columns.from_arrays(self._attributes, arrays, categories)
        columns.size = len(ids)
        return columns


def _recoded(array: Integers, values: list[Value]) -> tuple[Integers, list[Value]]:
    """Number the values that occur, in the order in which they first do."""
    firsts = np.full(len(values), len(array))
    np.minimum.at(firsts, array, np.arange(len(array)))
    order = firsts.argsort()
    occurring = order[: np.count_nonzero(firsts < len(array))].tolist()
    return order.argsort().astype(array.dtype)[array], [values[code] for code in occurring]
