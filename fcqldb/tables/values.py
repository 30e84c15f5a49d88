"""Decide a column's type from all its values, and read its cells through the one reader."""

import re
from dataclasses import replace
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fcqldb.spaces.attributes import Attribute, are_within_limit
from fcqldb.spaces.values import (
    BOOLEANS,
    EXACT_INTEGERS,
    NOT_AVAILABLE,
    ReadRule,
    meaning,
    read_value,
)
from fcqldb.tables.numerals import as_floats, is_number, plain_numbers
from fcqldb.tables.table import Array, Cells

# Leading zeros, and more digits than a float holds, would be lost in a number.
_DIGITS_AS_TEXT = re.compile(r"^(?:0[0-9]+|[-+]?[0-9]{16,})$", re.MULTILINE)
_DECORATED = re.compile(r"[-−(]?[$€£¥]\s?[-−]?[0-9][0-9.,\s]*\)?|[-−(]?[0-9][0-9.,\s]*[%$€£¥)]")
_TRAILING_ZERO = re.compile(r"^(.*[.,][0-9]*[1-9])0+$", re.MULTILINE)
_VERSION = re.compile(r"[0-9]+(\.(0|[1-9][0-9]*))?")
_VERSION_NAME = re.compile(r"(?<![A-Za-z])(?i:version|firmware|(ver|release)$)|[a-z]Version")
_NO_AND_YES = (("f", "t"), ("no", "yes"), ("n", "y"), ("false", "true"))
FEW_NUMBERS = 10


def recognise(cells: Cells, as_category: bool = False) -> str:
    """A column's type. A typed source keeps its types: only a file's text is interpreted."""
    types = set(map(type, cells.values if cells.values.dtype == object else cells.values[:1]))
    if not types:
        found = "text" if as_category else "mixed"
    elif cells.table.is_text:
        found = _recognise_text(cells, as_category)
    elif types <= {bool, np.bool_}:
        found = "boolean"
    elif all(issubclass(each, date | np.datetime64) for each in types):
        found = "date"
    elif all(issubclass(each, Real | Decimal) for each in types):
        long = cells.values[abs(cells.values) > EXACT_INTEGERS]
        found = "number" if all(isinstance(each, float | np.floating) for each in long) else "mixed"
    else:
        found = "mixed" if any(issubclass(each, Real) for each in types) else "text"
    return "code" if found == "number" and (as_category or cells.dtype == "category") else found


def _recognise_text(cells: Cells, as_category: bool) -> str:
    texts = cells.without(NOT_AVAILABLE).values.tolist()
    if texts and all(text.lower() in BOOLEANS for text in texts):
        return "boolean"
    if texts and all(text[4:5] == "-" and isinstance(meaning(text), str) for text in texts):
        return "date"
    others = [] if as_floats(texts) is not None else [t for t in texts if not is_number(t)]
    if texts and not others:
        joined = "\n".join(texts)
        is_whole = "." not in joined and "," not in joined
        if is_whole and _DIGITS_AS_TEXT.search(joined):
            return "text"
        if as_category:
            plain = {re.sub(r"[.,]0*$", "", text) for text in texts}
            return "text" if len(plain) < len(texts) or _TRAILING_ZERO.search(joined) else "number"
        is_text = sure_version(cells) or (are_versions(cells) and two_spellings(cells))
        return "text" if is_text else "number"
    numeric_looking = len(texts) - sum(not _DECORATED.fullmatch(text) for text in others)
    if not as_category and numeric_looking > max(FEW_NUMBERS, 0.8 * len(texts)):
        raise cells.refuse_value(
            cells.values.tolist().index(others[0]),
            "is not a plain number, in a column of numbers. Correct it, name it with --missing, "
            "or read the column as text with --category.",
        )
    return "text"


def are_versions(cells: Cells) -> bool:
    """Whether a file's numbers are written as 1.9 and 1.10 are, which amounts seldom are."""
    texts = cells.without(NOT_AVAILABLE).values if cells.table.is_text else ()
    return (
        all(map(_VERSION.fullmatch, texts))
        and any(map(_TRAILING_ZERO.match, texts))
        and len({len(text.partition(".")[2]) for text in texts}) > 1
    )


def is_named_as_version(name: str) -> bool:
    """Whether a name is like `app_version`."""
    return bool(_VERSION_NAME.search(name))


def sure_version(cells: Cells) -> str | None:
    """A text such as 1.10, if the column's name or its other texts show that it is a version.

    Versions count on from 1.9 to 1.10. Prices keep their decimals, or leap from 1.5 to 2.50.
    """
    texts = [each for each in cells.values if isinstance(each, str) and each not in NOT_AVAILABLE]
    if not all(map(_VERSION.fullmatch, texts)):
        return None
    minors = {float(text.partition(".")[2]) for text in texts if "." in text}
    counts_on = minors and min(minors) < 10 and max(minors) < 10 + 2 * len(minors)
    is_sure = counts_on or is_named_as_version(cells.name)
    return min(filter(_TRAILING_ZERO.match, texts), default=None) if is_sure else None


def yes_no_labels(cells: Cells) -> tuple[tuple[int, str], ...]:
    """For a column that only says yes or no, in whatever words, its own word for 0 and for 1."""
    raws = cells.without(NOT_AVAILABLE).values.tolist()
    spelled = {text.lower(): text for text in sorted(t for t in raws if isinstance(t, str))}
    for pair in (pair for pair in _NO_AND_YES if spelled.keys() & pair):
        labels = tuple(enumerate(spelled.get(word, word) for word in pair))
        rule = ReadRule("text", labels)
        flags = {rule.words.get(r.lower(), meaning(r)) if isinstance(r, str) else r for r in raws}
        # One letter alone, such as F or N, may stand for anything.
        return labels if flags == {0, 1} or (flags < {0, 1} and len(pair[0]) > 1) else ()
    return ()


def two_spellings(cells: Cells) -> tuple[str, str] | None:
    """Two texts of a file's column that are one number, as 1.1 and 1.10 are."""
    texts = set(cells.values.tolist()) if cells.table.is_text else set()
    padded = (_TRAILING_ZERO.match(text) for text in texts if text[-1] == "0")
    return min(((each[1], each[0]) for each in padded if each and each[1] in texts), default=None)


def read_as(cells: Cells, type_: str) -> Array:
    """Read a column that is no attribute, and so has a type but no stored rule."""
    return read_column(cells, ReadRule(type_, spaces=not cells.table.is_text))


def read_column(cells: Cells, rule: ReadRule) -> Array:
    """Each row's value: numbers with NaN where one is missing, or else objects with None."""
    if rule.type == "any" and cells.table.is_text:  # A file cannot mark "2" as text.
        rule = replace(rule, type="mixed")
    rule = replace(rule, missing=(*rule.missing, *cells.table.dialect.missing))
    raws = cells.values
    if rule.type in ("number", "code") and pd.api.types.infer_dtype(raws) == "string":
        cells = cells.without(rule.missing_texts)
        raws = plain_numbers(cells)
    is_amount = rule.type == "number" and not rule.labels
    # The reader leaves an ordinary number as it is, unless it was named as missing.
    is_plain = is_amount and raws.dtype.kind in "iuf" and are_within_limit(raws).all()
    if not is_plain or pd.Index(raws).isin(rule.spelled).any():
        raws = np.array([_read(cells, index, raw, rule) for index, raw in enumerate(raws)], object)
    if not is_amount:
        return cells.spread(raws, None)
    numbers = raws.astype(float)
    is_whole = ((numbers == np.round(numbers)) & (np.abs(numbers) <= EXACT_INTEGERS)).all()
    return cells.spread(numbers.astype(np.int64) if is_whole else numbers, np.nan)


def _read(cells: Cells, index: int, raw: Any, rule: ReadRule) -> Any:
    try:
        return read_value(raw, rule)
    except ValueError as error:
        raise cells.refuse_value(index, f"{error}.") from None


def read_known_column(cells: Cells, attribute: Attribute) -> Array:
    """Read a column as an attribute that a run has. 1.10 must not silently become 1.1."""
    if attribute.type in ("number", "code") and (version := sure_version(cells)):
        raise cells.refuse_value(
            cells.values.tolist().index(version),
            f"looks like a version, but earlier logs made this a column of numbers. Fit the "
            f"logs into a new file with --category {cells.name}. If it is a number, write it as "
            f"{version.rstrip('0')}.",
        )
    return read_column(cells, attribute.rule)
