"""The table `replay`: the bounded sample of steps that rounds are fitted on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcqldb.errors import Error
from fcqldb.store.state_columns import StateColumns
from fcqldb.store.writer import Store

_MOST_VALUES = 20_000_000
"""A round holds a value for each step and action, so very many actions get a smaller sample."""
_STEPS_AT_A_TIME = 100_000
_TYPES: dict[str, type] = {
    **dict.fromkeys(("tick", "visit", "state_id", "action_id", "next_state_id", "ending"), np.intp),
    **dict.fromkeys(("mask", "next_mask"), object),
}


class Replay:
    """The only writer of `replay`, so that it can remember the rows from one round to the next."""

    def __init__(self, store: Store, sample_size: int) -> None:
        self._store, self._sample_size = store, sample_size
        self._rows: NDArray[Any] | None = None
        self.states = StateColumns(store.database, store.policy.attributes)
        store.state_ids.on_flush = self.states.add

    @property
    def size(self) -> int:
        """The most steps that it holds."""
        return min(self._sample_size, _MOST_VALUES // len(self._store.run.actions))

    @property
    def first_new_tick(self) -> int:
        """That of the first step which the replay has not been offered."""
        return int(self._store.policy.parameters.get("replayed_tick", 0)) + 1

    def updated(self) -> NDArray[Any]:
        """Offer it the new steps, and return its rows in the order of time."""
        store, first = self._store, self.first_new_tick
        store.flush()
        self._add(first, store.tick)
        store.set_parameter("replayed_tick", float(store.tick))
        if self._rows is not None and len(self._rows) + store.tick - first < self.size:
            new = store.database.array("fitted/read_replay", _TYPES, first=first)
            self._rows = np.append(self._rows, new)
        else:
            self._rows = store.database.array("fitted/read_replay", _TYPES, first=0)
        return self._rows

    def _add(self, first: int, last: int) -> None:
        for start in range(first, last + 1, _STEPS_AT_A_TIME):
            end = min(start + _STEPS_AT_A_TIME - 1, last)
            self._store.database.rows("fitted/add_to_replay", first=start, last=end, size=self.size)

    def refill(self) -> None:
        """Fill the table again from the step log."""
        self._store.database.rows("fitted/clear_replay")
        self._rows = None
        self._add(1, self.first_new_tick - 1)

    def resize(self, sample_size: int) -> None:
        """Go on as if it had always had this size."""
        database, size_before = self._store.database, self.size
        self._sample_size, self._rows = sample_size, None
        if database.row("store/read_retention").first_kept_tick == 1:
            self.refill()
        elif database.row("fitted/count_replay").steps >= size_before and self.size > size_before:
            raise Error(
                "sample_size cannot be raised: the sample is full, and the retention limit has "
                "dropped the steps that a larger one would be drawn from."
            )
