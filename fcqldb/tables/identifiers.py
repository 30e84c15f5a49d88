"""Recognise the columns that say which row this is or when it was, and so must not become rules.

Only the set of a column's values and their number count, never their order.
"""

import re
import warnings
from datetime import date, time

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from fcqldb.tables.table import Array, Cells

# pandas also takes "May", "3-4" and "1.2.10" for dates, so a text must first have a date's shape.
_CLOCK = re.compile(r"\d\d?:\d\d")
_DAY = re.compile(r"\d{4}[-/.]\w+[-/.]\d|\w[-/. ]+\w+,?[-/. ]+\d\d")
_DOTTED = re.compile(r"\d+\.\d+\.\d")
_DOTTED_DAY = re.compile(r"(\d\d?\.\d\d?\.(19|20)\d\d|(\d\d){1,2}\.\d\d\.\d\d)($|[ ,T])")
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "row", "rowid", "idx"}
_TIME_WORDS = {"time", "ts", "date", "datetime", "timestamp", "epoch", "at", "created", "updated"}
_DIGIT_DAYS, _SPREADSHEET_DAYS = (19900101, 21001231), (32874, 55000)
_SPANS = [*((6.3e8 * n, 4.1e9 * n) for n in (1, 1e3, 1e6, 1e9)), _DIGIT_DAYS, _SPREADSHEET_DAYS]
"""What a clock's numbers are from 1990 on: Unix time in each usual unit, and two kinds of day."""
_SAMPLED = 200
_ENOUGH_ROWS = 20
_MOST_SLOTS = 24
_ROWS_IN_A_SLOT = 5
_EXPECTED_REPEATS = 14
"""Amounts that should repeat this often fail to do so once in a million columns."""


def is_timestamp(cells: Cells) -> bool:
    """Whether most of a column's values are dates or times, as such or as text."""
    if cells.values.dtype != object:
        return bool(cells.values.dtype.kind == "M")
    if all(isinstance(value, date | time) for value in cells.values):
        return len(cells.values) > 0
    texts = [text for text in map(str, cells.values) if _CLOCK.search(text) or _DAY.search(text)]
    dotted = [text for text in texts if _DOTTED.match(text)]
    # Versions such as 10.11.12 have no leading zeros and no year.
    is_padded = any(re.search(r"\b0\d|\d{4}", text) for text in dotted)
    if 2 * len(texts) <= len(cells.values) or (
        dotted and not (is_padded and all(map(_DOTTED_DAY.match, dotted)))
    ):
        return False
    sample = sorted(texts)[:: len(texts) // _SAMPLED + 1]
    return bool(np.mean(_parsed(sample, "mixed").notna()) * len(texts) > len(cells.values) / 2)


def are_time_slots(cells: Cells) -> bool:
    """Whether a column has a few times of day that recur. Unlike dates, they will come again."""
    return len(cells.values) <= min(_MOST_SLOTS, len(cells.codes) / _ROWS_IN_A_SLOT) and all(
        _CLOCK.match(str(value)) for value in cells.values
    )


def is_named_as_id(name: str) -> bool:
    """Whether a name ends as `user_id` and `rowKey` do."""
    words = [word.lower() for word in _WORDS.findall(name)]
    return bool(words) and (words[-1] in _ID_WORDS or words == ["index"])


def identifies_rows(cells: Cells, numbers: Array | None, are_codes: bool = False) -> str | None:
    """'row id' or 'timestamp' if a column is one. `numbers` are its rows, if it holds numbers."""
    rows, distinct = int((cells.codes >= 0).sum()), len(cells.values)
    if numbers is None and is_timestamp(cells):
        return None if are_time_slots(cells) else "timestamp"
    if is_named_as_id(cells.name) and (
        distinct == rows > 2 or distinct > max(_ENOUGH_ROWS, rows / 5)
    ):
        return "row id"
    if numbers is None or are_codes:
        least = min(max(_ENOUGH_ROWS, 0.9 * rows), max(10 * _ENOUGH_ROWS, 0.45 * rows))
        return "row id" if distinct > least else None
    if np.isnan(numbers).all():
        return None
    low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
    words = {word.lower() for word in _WORDS.findall(cells.name)}
    suggests_time = words & _TIME_WORDS or words == {"day"}
    is_named = (suggests_time and _span_of(low, high)) or "timestamp" in words
    is_only_named = words and words <= _TIME_WORDS and distinct > max(_ENOUGH_ROWS, 0.9 * rows)
    # Without a telling name, only days like 20240131 and Unix times within some years count.
    is_narrow = distinct > _ENOUGH_ROWS and low > 1e7 and high < 1.2 * low
    if is_named or is_only_named or (is_narrow and _clock_seconds(numbers) is not None):
        return "timestamp"
    if numbers.dtype.kind != "i" or distinct <= _ENOUGH_ROWS:
        return None
    span = high - low + 1
    counts_rows = distinct == rows and (span == rows or rows**2 / 2 > _EXPECTED_REPEATS * span)
    counts_cases = low in (0, 1) and span == distinct >= rows / 2
    return "row id" if counts_rows or counts_cases else None


def seconds_of(cells: Cells) -> Array | None:
    """Each distinct value in whole seconds of Unix time, if all are dates in one notation."""
    with_numbers = pd.to_numeric(cells.values.astype(object), errors="coerce")
    if cells.values.dtype.kind != "M" and not np.isnan(with_numbers).any():
        seconds = _clock_seconds(with_numbers)
    else:
        seconds = _date_seconds(cells.values)
    # A spreadsheet keeps milliseconds, and many exports cut them off.
    return None if seconds is None else np.floor(np.round(seconds, 3)).astype(np.int64)


def _date_seconds(values: Array) -> Array | None:
    times = _parsed(values, "ISO8601")
    if times.hasnans:
        with warnings.catch_warnings(action="ignore"):
            notations = {
                guess_datetime_format(min(map(str, values)), first) for first in (False, True)
            }
        readings = [_parsed(values, notation) for notation in sorted(filter(None, notations))]
        # 01/02 to 12/02 are twelve days in a row, not one day of each month.
        whole = [each for each in readings if not each.hasnans]
        times = min(whole, key=lambda each: each.max() - each.min(), default=times)
    return None if times.hasnans else times.as_unit("us").astype("int64").to_numpy() / 1e6


def _span_of(low: float, high: float) -> tuple[float, float] | None:
    return next((span for span in _SPANS if span[0] <= low and high <= span[1]), None)


def _clock_seconds(numbers: Array) -> Array | None:
    span = _span_of(np.nanmin(numbers), np.nanmax(numbers))
    if span == _DIGIT_DAYS:
        return _date_seconds(np.array([f"{n:.0f}" for n in numbers if n == n]))
    if span == _SPREADSHEET_DAYS:
        return np.asarray((numbers - 25569) * 86400.0)
    return None if span is None else np.asarray(numbers / (span[0] / 6.3e8))


def _parsed(values: Array | list[str], notation: str) -> pd.DatetimeIndex:
    with warnings.catch_warnings(action="ignore"):
        return pd.DatetimeIndex(pd.to_datetime(values, format=notation, utc=True, errors="coerce"))
