"""Recognise the columns that say which row this is or when it was, and so must not become rules."""

import re
from datetime import date, time

import numpy as np

from fcqldb.tables.table import Array, Cells

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?))?"
_DAY = (
    r"(?:[a-z]{3,9},? )?(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/]\d{1,2}[-/]\d{2,4}"
    rf"|\d{{1,2}}\.\d{{1,2}}\.(?:\d\d){{1,2}}|\d{{1,2}}\.?[- ]{_MONTH}[- ]\d{{2,4}}"
    rf"|{_MONTH} \d{{1,2}},? \d{{4}})"
)
_TIMESTAMP = re.compile(rf"{_DAY}(?:,?[ T]{_CLOCK})?|{_CLOCK}", re.IGNORECASE)
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "row", "rowid", "idx"}
_TIME_WORDS = {"time", "ts", "date", "datetime", "timestamp", "epoch", "at", "created", "updated"}
_PROBED = 200
_ENOUGH_ROWS = 20
_MOST_SLOTS = 24
_ROWS_IN_A_SLOT = 5


def is_timestamp(cells: Cells) -> bool:
    """Whether a column holds dates or times, as such or as text."""
    if cells.values.dtype.kind == "M":
        return True
    probed = cells.values[:_PROBED].tolist()
    dated = [isinstance(v, date | time) or bool(_TIMESTAMP.fullmatch(str(v))) for v in probed]
    return sum(dated) > len(dated) / 2


def are_time_slots(cells: Cells) -> bool:
    """Whether a column has a few times of day that recur. Unlike dates, they will come again."""
    return len(cells.values) <= min(_MOST_SLOTS, len(cells.codes) / _ROWS_IN_A_SLOT) and all(
        re.fullmatch(_CLOCK, str(value), re.IGNORECASE) for value in cells.values.tolist()
    )


def is_named_as_id(name: str) -> bool:
    """Whether a name ends as `user_id` and `rowKey` do."""
    words = [word.lower() for word in _WORDS.findall(name)]
    return bool(words) and (words[-1] in _ID_WORDS or words == ["index"])


def identifies_rows(cells: Cells, values: Array) -> str | None:
    """'row id' or 'timestamp' if a column that has been read as `values` is one."""
    rows, distinct = int((cells.codes >= 0).sum()), len(cells.values)
    if is_named_as_id(cells.name) and (
        distinct == rows > 2 or distinct > max(_ENOUGH_ROWS, rows / 5)
    ):
        return "row id"
    if values.dtype == object:
        return (
            "row id"
            if distinct > max(_ENOUGH_ROWS, 0.9 * rows)
            or distinct > max(10 * _ENOUGH_ROWS, 0.45 * rows)
            else None
        )
    numbers = values[~np.isnan(values)]
    if not len(numbers):
        return None
    steps = np.diff(numbers)
    in_order = distinct > _ENOUGH_ROWS and bool((steps >= 0).all() or (steps <= 0).all())
    words = {word.lower() for word in _WORDS.findall(cells.name)}
    if "timestamp" in words or (words & _TIME_WORDS and in_order):
        return "timestamp"
    if (words & _TIME_WORDS or in_order) and _are_clock_readings(numbers):
        return "timestamp"
    if values.dtype.kind != "i" or distinct <= _ENOUGH_ROWS:
        return None
    is_dense = int(numbers.max() - numbers.min()) + 1 == distinct
    counts_rows = distinct == rows and (is_dense or in_order)
    counts_cases = in_order and is_dense and distinct >= rows / 2
    return "row id" if counts_rows or counts_cases else None


def _are_clock_readings(numbers: Array) -> bool:
    """Unix time from 1990 to 2100 in any usual unit, 20240131, or a spreadsheet's day count."""
    low, high = float(numbers.min()), float(numbers.max())
    spans = [(6.3e8 * unit, 4.1e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]
    spans += [(19900101, 21001231), (32874, 55000)]
    return any(first <= low and high <= last for first, last in spans)
