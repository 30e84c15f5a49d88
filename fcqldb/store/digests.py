"""The seal's hashes. They depend on the stored values alone, and not on Python or SQLite."""

import json
import struct
from collections.abc import Iterable
from functools import reduce
from hashlib import sha256
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from fcqldb.store.layout import BUFFERED, SINGLY, Row, TableLayout

_as_json = json.JSONEncoder(check_circular=False).encode


class RowsDigest(NamedTuple):
    """The positions of the first and the last of some rows, their number, and their SHA-256."""

    first: float
    last: float
    rows: int
    digest: str


def rows_digest(table: TableLayout, rows: Iterable[Row]) -> RowsDigest:
    """Hash rows in the table's `order`, a column at a time.

    Rows for a table in `BUFFERED` need only be in order of position, and the later of two with
    one key counts. Those of a table in `SINGLY` are hashed as JSON, which is quicker for a few.
    """
    if table.name in SINGLY and (rows := list(rows)):
        hashed = sha256(_as_json(rows).encode()).hexdigest()
        return RowsDigest(float(rows[0][0]), float(rows[-1][0]), len(rows), hashed)
    cells: list[Any] = reduce(iadd, rows, [])
    width = len(table.columns)
    columns = [_column(kind, cells[index::width]) for index, kind in enumerate(table.types)]
    kept: Any = slice(None)
    if table.name in BUFFERED and len(table.order) > 1 and cells:
        ticks, *ids = (columns[table.columns.index(name)] for name in table.order)
        places = [np.cumsum(np.diff(ticks, prepend=ticks[0]) != 0), *ids]
        keys = np.ravel_multi_index(places, [place.max() + 1 for place in places])
        order = np.argsort(keys, kind="stable")
        kept = order[np.append(np.diff(keys[order]) != 0, True)]
    digest = sha256()
    for column in columns:
        digest.update(_encoded(column[kept]))
    span = [table.position_of(row) if cells else 0 for row in (cells[:width], cells[-width:])]
    return RowsDigest(float(span[0]), float(span[1]), len(columns[0][kept]), digest.hexdigest())


def _column(kind: str, values: list[Any]) -> Any:
    count = len(values)
    if kind == "INTEGER":
        return np.frombuffer(struct.pack(f"<{count}q", *values), "<i8")
    is_uniform = values and values[0] in (None, "") and values.count(values[0]) == count
    if kind != "REAL":
        return np.full(count, values[0], object) if is_uniform else np.array(values, object)
    # SQLite stores minus zero as zero, and NaN as NULL.
    numbers = np.array(values[:1] if is_uniform else values, float) + 0.0
    return np.broadcast_to(np.where(np.isnan(numbers), np.nan, numbers).astype("<f8"), count)


def _encoded(column: Any) -> bytes:
    """Numbers as 8 little-endian bytes each, and anything else as JSON."""
    if column.dtype != object:
        return bytes(column.tobytes())
    values = column.tolist()
    if values and values[0] in (None, "") and values.count(values[0]) == len(values):
        return json.dumps({len(values): values[0]}).encode()
    return json.dumps(values, default=list).encode()


def link_digest(previous: str, link: Row, parts: Iterable[Row]) -> str:
    """The digest of a link, given as its id, tick and origin."""
    return sha256(_as_json([previous, [*link], sorted(map(list, parts))]).encode()).hexdigest()
