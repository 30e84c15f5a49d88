"""The whole step log as arrays, since evidence counts every row and not a sample of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fcqldb.rules.columns import Columns
from fcqldb.spaces.values import State, Value
from fcqldb.store.states import read_states
from fcqldb.store.writer import Store
from fcqldb.tables.table import Array

_CHUNK_VALUES = 400_000
_CHUNK_STEPS = 50_000


class StateColumns:
    """States by attribute. Those that are added as they are written need not be read back."""

    def __init__(self, store: Store) -> None:
        self._database = store.database
        self._ids: list[int] = []
        self._parts: list[list[Array]] = [[] for _ in store.policy.attributes]
        self._codes: list[dict[Value, int] | None] = [
            None if attribute.kind == "number" else {} for attribute in store.policy.attributes
        ]

    def add(self, states: Mapping[int, State]) -> None:
        """Keep some states, by id. Repeats do no harm."""
        self._ids += states
        for index, values in enumerate(zip(*states.values(), strict=True)):
            codes = self._codes[index]
            part = np.array(values, float) if codes is None else _coded(values, codes)
            self._parts[index].append(part)

    def complete(self, ids: Array) -> tuple[list[Array], list[list[Value] | None]]:
        """The columns of the states with these sorted ids, and each attribute's categories."""
        absent, chunk = np.setdiff1d(ids, self._ids), _CHUNK_VALUES // len(self._parts)
        for first in range(0, len(absent), chunk):
            self.add(read_states(self._database, absent[first : first + chunk].tolist()))
        held, places = np.unique(self._ids, return_index=True)
        places = places[np.searchsorted(held, ids)]
        columns = []
        while self._parts:
            columns.append(np.concatenate(self._parts.pop(0))[places])
        return columns, [None if codes is None else list(codes) for codes in self._codes]


class StoredSteps:
    """Steps point into `by_attribute`, which holds their distinct states."""

    def __init__(self, store: Store, at_hand: StateColumns | None = None) -> None:
        store.flush()
        numbers, masks = [], []
        self.masks: dict[str, int] = {"": 0}
        for first in range(1, store.tick + 1, _CHUNK_STEPS):
            last = first + _CHUNK_STEPS - 1
            if rows := store.database.rows("logs/read_step_numbers", first=first, last=last):
                *values, mask, next_mask = zip(*rows, strict=True)
                numbers.append(np.array(values, dtype=float))
                masks.append([_coded(mask, self.masks), _coded(next_mask, self.masks)])
        episodes, states, actions, chances, rewards, next_states, endings, logged, held_out = (
            np.concatenate(numbers, axis=1)
        )
        self.episodes, self.actions = episodes.astype(int), actions.astype(int)
        self.probabilities, self.rewards = chances.copy(), rewards.copy()
        self.endings = endings.astype(np.int8)
        self.logged, self.held_out = logged.astype(bool), held_out.astype(bool)
        self.mask_codes, self.next_mask_codes = np.concatenate(masks, axis=1)
        ids, places = np.unique(np.array([states, next_states], dtype=int), return_inverse=True)
        self.state_ids: Array = ids
        self.states, self.next_states = places.reshape(2, -1)
        self.action_count = len(store.policy.actions)
        self.columns, self.categories = (at_hand or StateColumns(store)).complete(ids)
        self.by_attribute = Columns.from_arrays(
            store.policy.attributes, self.columns, self.categories
        )
        self.passing, self.matching = self.by_attribute.passing, self.by_attribute.matching

    def action_counts(self, steps: Array) -> Array:
        """How many of some steps took each action."""
        return np.bincount(self.actions[steps], minlength=self.action_count)


def _coded(values: tuple[Any, ...], codes: dict[Any, int]) -> Array:
    """Number values in the order in which they first appear, going on from `codes`."""
    for value in dict.fromkeys(values):
        codes.setdefault(value, len(codes))
    return np.fromiter(map(codes.__getitem__, values), np.int32, len(values))
