"""Find the columns of a table by which its rows can be known again."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from fcqldb.errors import Error
from fcqldb.logs.reading.log import Identifier, Log, digests
from fcqldb.logs.reading.roles import Roles
from fcqldb.tables.identifiers import identifies_rows, is_timestamp, seconds_of
from fcqldb.tables.table import Cells, Table
from fcqldb.tables.values import read_as, recognise


def identifiers_of(
    table: Table, roles: Roles, log: Log, earlier: Mapping[str, str]
) -> list[Identifier]:
    """`earlier` has the kind of each identifier of earlier logs, by its name in lower case."""
    found = []
    for reading in log.readings:
        name, role = reading.name, reading.role
        kind = {"episode": "episode", "order": "order"}.get(role) or earlier.get(name.casefold())
        if role == "ignored: no name":
            kind = "counter"
        elif kind is None and role in ("ignored", "key"):
            with suppress(Error):  # A column may be ignored because it cannot be read.
                cells = table.cells(name)
                numbers = read_as(cells, "number") if recognise(cells) == "number" else None
                role = f"ignored: {identifies_rows(cells, numbers)}"
        kind = kind or {"ignored: row id": "id", "ignored: timestamp": "time"}.get(role)
        if name in roles.key:
            found.append(_identifier(table.cells(name), kind or "id", True))
        elif kind is not None:
            with suppress(Error):
                found.append(_identifier(table.cells(name), kind, False))
    if roles.episode is not None and roles.order is None:
        episodes = pd.Series(table.cells(roles.episode).codes)
        places = episodes.groupby(episodes).cumcount().to_numpy()
        found.append(Identifier("", "order", False, digests(range(places.max() + 1))[places]))
    # An empty column says nothing, and a separator at the end of each row makes one.
    return [each for each in found if each.digests.any()]


def _identifier(cells: Cells, kind: str, in_key: bool) -> Identifier:
    is_time = len(cells.values) and (kind == "time" or is_timestamp(cells))
    seconds = seconds_of(cells) if is_time else None
    hashes = cells.spread(digests(cells.values if seconds is None else seconds), 0)
    times = None if seconds is None else cells.spread(seconds, 0)
    return Identifier(cells.name, kind, in_key, hashes, times)


def drop_repeated_keys(table: Table, roles: Roles, log: Log) -> None:
    """Keep the first of a log's rows that have one key. They must agree in all else."""
    positions = log.steps["state"].to_numpy()
    keys = pd.DataFrame({name: table.cells(name).codes[positions] for name in roles.key})
    for name in roles.key:
        table.cells(name).refuse_any(positions[keys[name] < 0], "cannot be part of the key.")
    groups = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
    firsts = np.unique(groups, return_index=True)[1][groups]
    is_repeat, hashes = firsts != np.arange(len(keys)), log.step_hashes()
    for at in np.flatnonzero(is_repeat & (roles.is_sequence | (hashes != hashes[firsts])))[:1]:
        raise Error(
            f"{table.where(positions[at])} has the same {' and '.join(roles.key)} as row "
            f"{table.rows[positions[firsts[at]]]}. Remove one, or repeat --key with more columns."
        )
    if is_repeat.any():
        log.steps = log.steps[~is_repeat]
        log.notes.append(
            f"{is_repeat.sum():,} rows repeat one with the same key, and were skipped."
        )
