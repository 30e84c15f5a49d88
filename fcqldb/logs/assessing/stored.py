"""The whole step log as arrays, since evidence counts every row and not a sample of them."""

from typing import Protocol

import numpy as np
import pandas as pd

from fcqldb.logs.assessing.decisions import Decisions
from fcqldb.rules.policy import Policy
from fcqldb.store.database import Database
from fcqldb.store.state_columns import StateColumns

_TYPES: dict[str, type] = {
    **dict.fromkeys(("episode", "state", "action", "next_state", "unit"), np.int64),
    **dict.fromkeys(("mask", "next_mask"), object),
}


class Stored(Protocol):
    """A run's file and its policy. A writer must have flushed."""

    @property
    def database(self) -> Database: ...

    @property
    def policy(self) -> Policy: ...


class StoredSteps(Decisions):
    """All the steps that a run has kept."""

    def __init__(self, run: Stored, at_hand: StateColumns | None = None) -> None:
        database, attributes = run.database, run.policy.attributes
        span = database.row("logs/read_kept_ticks")
        steps = pd.DataFrame(
            database.array("logs/read_step_numbers", _TYPES, first=span.first, last=span.last)
        )
        ids, places = np.unique(steps[["state", "next_state"]], return_inverse=True)
        steps[["state", "next_state"]] = places.reshape(-1, 2)
        at_hand = at_hand or StateColumns(database, attributes)
        super().__init__(steps, at_hand.columns(ids), len(run.policy.actions))
