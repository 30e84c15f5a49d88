"""Give a column a type, and read its cells as that type.

The types are `number`, which rules compare by thresholds; `code`, numbers that are categories;
`boolean`, stored as 1 and 0; `text`; and `mixed`, categories that may be numbers or text.
"""

import re
from decimal import Decimal
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np

from fcqldb.errors import Error
from fcqldb.spaces.attributes import plain
from fcqldb.spaces.values import Value
from fcqldb.tables.numerals import NOT_AVAILABLE, is_number, parse_numbers
from fcqldb.tables.table import Array, Cells

BOOLEANS = {"true": 1, "false": 0}
FLAGS = {**BOOLEANS, "1": 1, "0": 0, "1.0": 1, "0.0": 0, "yes": 1, "no": 0, "t": 1, "f": 0}
FLAGS |= {"y": 1, "n": 0}
# Leading zeros, and more digits than a float holds, would be lost in a number.
_DIGITS_AS_TEXT = re.compile(r"\n(?:0[0-9]+|-?[0-9]{16,})(?=\n)")
_DECORATED = re.compile(r"[-−(]?[$€£¥]\s?[-−]?[0-9][0-9.,\s]*\)?|[-−(]?[0-9][0-9.,\s]*[%$€£¥)]")
_TRAILING_ZERO = re.compile(r"[.,][0-9]*[1-9]0+$")
_ZERO_FRACTION = re.compile(r"[.,]0*$")
_LARGEST_EXACT = 2**53
_PROBED = 1000
_FEW_NUMBERS = 10


def recognise(cells: Cells, as_category: bool = False) -> str:
    """A column's type. A typed source keeps its types: only a file's text is interpreted."""
    if cells.table.is_text:
        found = _recognise_text(cells, as_category)
    elif cells.values.dtype.kind in "iu" and (np.abs(cells.values) > _LARGEST_EXACT).any():
        found = "mixed"
    elif cells.values.dtype.kind in "iuf":
        found = "number"
    else:
        types = set(map(type, cells.values.tolist()))
        if types <= {bool, np.bool_} and types:
            found = "boolean"
        elif all(issubclass(each, Real | Decimal) for each in types):
            found = "number" if types else "mixed"
        else:
            found = "mixed" if any(issubclass(each, Real) for each in types) else "text"
    return "code" if found == "number" and (as_category or cells.dtype == "category") else found


def _recognise_text(cells: Cells, as_category: bool) -> str:
    texts = cells.without(NOT_AVAILABLE).values.tolist()
    if not texts:
        return "text" if len(cells.values) else "mixed"
    # The first values decide. If a later one does not fit, reading it names its row.
    probed = texts[:_PROBED]
    if all(text.lower() in BOOLEANS for text in probed):
        return "boolean"
    numbers = sum(map(is_number, probed))
    if numbers == len(probed):
        if as_category and _would_merge(texts):
            return "text"
        all_whole = not any("." in text or "," in text for text in probed)
        return (
            "text"
            if all_whole and _DIGITS_AS_TEXT.search("\n".join(["", *texts, ""]))
            else "number"
        )
    numeric_looking = numbers + sum(bool(_DECORATED.fullmatch(text)) for text in probed)
    if not as_category and numeric_looking > max(_FEW_NUMBERS, 0.8 * len(probed)):
        stray = next(text for text in probed if not is_number(text))
        raise cells.refuse_value(
            cells.values.tolist().index(stray),
            "is not a plain number, in a column of numbers. Correct it, name it with --missing, "
            "or read the column as text with --category.",
        )
    return "text"


def _would_merge(texts: list[str]) -> bool:
    """Whether codes would lose something as numbers, as the versions 1.10 and 1.1 would."""
    if any(_TRAILING_ZERO.search(text) for text in texts):
        return True
    return len({_ZERO_FRACTION.sub("", text) for text in texts}) < len(set(texts))


def read_as(cells: Cells, type_: str) -> Array:
    """Each row's value: numbers with NaN where one is missing, or else objects with None."""
    if type_ == "number":
        return _numbers(cells)
    if type_ == "code" and not spells_booleans(cells):
        numbers = _numbers(cells)
        distinct, codes = np.unique(numbers, return_inverse=True)
        return np.asarray(_objects([_whole(number) for number in distinct.tolist()])[codes])
    if type_ in ("boolean", "code"):
        cells = cells.without(NOT_AVAILABLE)
        flags = [FLAGS.get(str(value).strip().lower()) for value in cells.values.tolist()]
        if None in flags:
            raise cells.refuse_value(flags.index(None), "is neither true nor false.")
        return cells.spread(_objects(flags), None)
    if type_ == "text" and cells.table.is_text:
        return cells.spread(cells.values, None)
    values = [_category(cells, index, type_) for index in range(len(cells.values))]
    return cells.spread(_objects(values), None)


def spells_booleans(cells: Cells) -> bool:
    """Whether a column that should hold numbers starts with true or false instead."""
    return any(str(value).lower() in BOOLEANS for value in cells.values[:2])


def folded(text: str) -> str:
    """What is left of a category without the ways in which people type it differently."""
    return normalize("NFKC", text).casefold().strip(" .")


def _numbers(cells: Cells) -> Array:
    cells = cells.without(NOT_AVAILABLE)
    if cells.values.dtype.kind in "iufb":
        numbers = cells.values.astype(float)
    elif not cells.table.is_text and all(isinstance(v, Real | np.bool_) for v in cells.values):
        numbers = np.array(cells.values.tolist(), dtype=float)
    else:
        numbers = parse_numbers(cells)
    if np.isinf(numbers).any():
        raise cells.refuse_value(int(np.isinf(numbers).argmax()), "is not a finite number.")
    if (numbers == np.round(numbers)).all() and (np.abs(numbers) <= _LARGEST_EXACT).all():
        numbers = numbers.astype(np.int64)
    return cells.spread(numbers, np.nan)


def _category(cells: Cells, index: int, type_: str) -> Value:
    raw = cells.values[index]
    if type_ == "mixed" and cells.table.is_text:
        if re.fullmatch(r"-?[0-9]{1,18}", raw):
            return int(raw)
        return _whole(float(raw)) if re.fullmatch(r"-?[0-9]{1,18}\.[0-9]+", raw) else str(raw)
    if not isinstance(raw, Real | Decimal | np.bool_):
        return str(raw)
    try:
        value = (
            raw if isinstance(raw, bool | np.bool_) and type_ == "text" else plain(raw, cells.name)
        )
    except Error:
        raise cells.refuse_value(index, "is too large.") from None
    return str(_whole(value)) if type_ == "text" else _whole(value)


def _whole(number: Any) -> Value:
    if isinstance(number, float) and number != number:
        return None
    is_whole = isinstance(number, float) and number.is_integer() and abs(number) <= _LARGEST_EXACT
    whole: Value = int(number) if is_whole else number
    return whole


def _objects(values: list[Any]) -> Array:
    return np.array(values, dtype=object)
