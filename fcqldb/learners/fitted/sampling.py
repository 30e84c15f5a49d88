"""Keep the table `sample` up to date with the step log."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcqldb.errors import Error
from fcqldb.learners.fitted import constants
from fcqldb.store.state_columns import StateColumns
from fcqldb.store.writer import Store

_STEPS_AT_A_TIME = 100_000
_TYPES = {"action_id": np.intp, "state_id": np.intp, "next_state_id": np.intp, "next_mask": object}


class Sampler:
    """The only writer of `sample`, so that it can remember the rows from one round to the next."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows: NDArray[Any] | None = None
        self.states = StateColumns(store.database, store.policy.attributes)
        store.state_ids.on_flush = self.states.add

    @property
    def rows(self) -> NDArray[Any]:
        """Those of the query `read_sample`, with its columns as fields."""
        if self._rows is None:
            self._rows = self._store.database.array("fitted/read_sample", _TYPES)
        return self._rows

    @property
    def first_new_tick(self) -> int:
        """That of the first step which the sample has not been offered."""
        return int(self._store.policy.parameters.get("sampled_tick", 0)) + 1

    @property
    def first_needed_tick(self) -> int:
        """That, or soon after a change the first step since then."""
        changed = int(self._store.policy.parameters.get("changed_tick", 0))
        is_recent = changed and self.first_new_tick - changed <= constants.RECHECKED
        return min(changed + 1, self.first_new_tick) if is_recent else self.first_new_tick

    def take(self, first: int, last: int, size: int) -> None:
        """Take in some steps, and at each change among them set aside what it has made void."""
        if first > last:
            return
        database, self._rows = self._store.database, None
        for change in database.rows("fitted/list_changes", tick=last):
            self._add(first, change.since_tick, size)
            database.rows("fitted/set_aside", feature_id=change.feature_id, tick=last)
            first = max(first, change.since_tick + 1)
        self._add(first, last, size)

    def _add(self, first: int, last: int, size: int) -> None:
        database, usual = (
            self._store.database,
            self._store.policy.parameters.get("usual_reward", 0.0),
        )
        for start in range(first, last + 1, _STEPS_AT_A_TIME):
            end = min(start + _STEPS_AT_A_TIME - 1, last)
            database.rows("fitted/add_to_sample", first=start, last=end, size=size, usual=usual)

    def draw_again(self, size: int, is_larger: bool) -> None:
        """Thinning is for good, so fill the table again, as if it had always had this size."""
        database = self._store.database
        if database.row("store/read_retention").first_kept_tick == 1:
            database.rows("fitted/clear_sample")
            self._rows = None
            for taken in database.rows("fitted/list_samplings"):
                self.take(taken.first, taken.last, size)
        elif is_larger and database.rows("fitted/find_thinned_stratum"):
            raise Error(
                "sample_size cannot be raised: the sample is full, and the retention limit has "
                "dropped the steps that a larger one would be drawn from."
            )
