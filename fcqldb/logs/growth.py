"""Tell a log's new steps from those that an earlier, shorter copy of it brought."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fcqldb.errors import Error
from fcqldb.logs.absorbing import Source
from fcqldb.logs.reading.log import Log, content_hash
from fcqldb.store.writer import OPEN, TRUNCATED, Store
from fcqldb.tables.table import Array


def new_steps(store: Store, log: Log, hashes: Array, earlier: Sequence[Source]) -> pd.DataFrame:
    """The steps to add. The latest log that this one begins with holds all the others."""
    for source in reversed(earlier):
        for _, rows, sha256 in store.database.rows("logs/read_log_tables", source_id=source[0]):
            if log.row_hashes is not None and content_hash(log.row_hashes[:rows]) == sha256:
                return _after_rows(log, rows, source, bool(store.run.remembered))
        if content_hash(hashes[: source.steps]) == source.content_sha256:
            return log.steps.iloc[source.steps :]
    return log.steps


def _after_rows(log: Log, rows: int, source: Source, has_memory: bool) -> pd.DataFrame:
    """The steps that the first rows do not make. Those that they make must be the stored ones."""
    assert log.row_hashes is not None
    following = log.steps["next_state"].to_numpy()
    # Next-state columns come after the table's rows, and are part of the step's own row.
    is_old = (log.steps["state"].to_numpy() < rows) & (
        (following < rows) | (following >= len(log.row_hashes))
    )
    old = _part(log.steps, is_old)
    grown = f"{log.name} begins with the {rows:,} rows of {source.name}, which is already here, but"
    if content_hash(replace(log, steps=old).step_hashes()) != source.content_sha256:
        raise Error(
            f"{grown} they now make other steps: an episode that was taken as terminated goes on, "
            "a new row belongs between old ones, or the options differ. Fit it into a new file."
        )
    if has_memory and not old["ending"].equals(log.steps["ending"][is_old]):
        raise Error(
            f"{grown} it continues their episodes, whose history would be lost. "
            "Fit it into a new file."
        )
    return _part(log.steps, ~is_old)


def _part(steps: pd.DataFrame, kept: Array) -> pd.DataFrame:
    """Some steps, with an episode truncated where it goes on among the others."""
    endings = steps["ending"].to_numpy().copy()
    endings[(endings == OPEN) & ~np.append(kept[1:], False)] = TRUNCATED
    return steps.assign(ending=endings)[kept]
