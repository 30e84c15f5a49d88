"""A table as it was read, before its columns have a type or a role."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fcqldb.errors import Error

Array = NDArray[Any]

MAX_COLUMNS = 5000
TAIL_ROWS = 3
"""How many of the last rows may be a spreadsheet's totals."""

_TOTAL = re.compile(r"\s*((grand |sub-?)?totals?|sum|average|mean)\s*:?\s*", re.IGNORECASE)
_LISTED_COLUMNS = 30


@dataclass
class Table:
    """Columns are unpacked one at a time, so that a large file is never all Python strings."""

    name: str
    names: list[str]
    rows: Array
    """Each row's number: as a spreadsheet shows it for a file of text, otherwise from 1."""
    unpack: Callable[[int], Any]
    is_text: bool
    """Whether the cells are all text, from which numbers and booleans must be recognised."""
    decimal: str | None = None
    """The decimal mark that the user gave."""
    missing: Sequence[str] = ()
    shown_decimal: str | None = None
    """The decimal mark that the file's first rows show."""
    expects_points: bool = True
    """Whether 1.234 has a decimal point if nothing says otherwise."""
    sha256: str | None = None
    labels: "pd.Index[Any] | None" = None
    """A DataFrame's index, by which its owner finds a row."""
    tail: Sequence[Sequence[Any]] = ()
    """The last few rows, as they were read."""

    def require(self, names: Iterable[str]) -> None:
        """Refuse the table unless it has these columns."""
        for name in names:
            if name not in self.names:
                nearest = get_close_matches(name, self.names, n=1, cutoff=0.5)
                hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
                if len(self.names) <= _LISTED_COLUMNS:
                    hint += f" It has: {', '.join(self.names)}."
                raise Error(f"{self.name} lacks the column {name!r}.{hint}")

    def refuse_totals(self) -> None:
        """Stop at a last row that is labelled as a total, by a word that no other row has."""
        first = len(self.rows) - len(self.tail)
        for position, row in enumerate(self.tail if first else (), start=first):
            for name, cell in zip(self.names, row, strict=True):
                if isinstance(cell, str) and _TOTAL.fullmatch(cell):
                    cells = self.cells(name)
                    if (cells.codes == cells.codes[position]).sum() == 1:
                        problem = "marks a row of totals. Delete it, or move it up if it is a step."
                        raise cells.refuse_row(position, problem)

    def cells(self, name: str) -> "Cells":
        """One column, as its distinct values and each row's place among them."""
        self.require([name])
        raw = self.unpack(self.names.index(name))
        if raw.dtype.kind in "mc":
            raise Error(
                f"{self.name}: the column {name!r} holds {raw.dtype} values. "
                "Turn them into plain numbers, or ignore it."
            )
        try:
            codes, distinct = pd.factorize(raw)
        except TypeError:
            raise Error(
                f"{self.name}: the column {name!r} holds lists or other nested values. "
                "Spread them over columns of their own, or ignore it."
            ) from None
        cells = Cells(self, name, codes, np.asarray(distinct), str(raw.dtype))
        if self.is_text:
            texts = list(map(str.strip, cells.values.tolist()))
            if not "".join(texts).isascii():  # Text that looks the same must be the same.
                texts = [normalize("NFC", text).replace("\u00a0", " ") for text in texts]
            cells.values = np.array(texts, dtype=object)
        missing = missing_spellings(self.missing)
        if cells.values.dtype.kind in "iuf" and missing:
            return cells.keeping(~np.isin(cells.values.astype(str), list(missing)))
        return cells.without({"", *missing} if self.is_text else missing)

    def where(self, position: int) -> str:
        """Name a row in a message."""
        label = "" if self.labels is None else f" (index {self.labels[position]})"
        return f"{self.name}, row {self.rows[position]}{label}"


@dataclass
class Cells:
    """A column. Typing looks at each distinct value once."""

    table: Table
    name: str
    codes: Array
    """Each row's index into `values`, or -1 where it is missing."""
    values: Array
    dtype: str

    def without(self, missing: set[str]) -> "Cells":
        """The same column, with these texts as missing values."""
        if not missing or self.values.dtype != object or missing.isdisjoint(self.values.tolist()):
            return self
        return self.keeping(np.array([value not in missing for value in self.values.tolist()]))

    def keeping(self, kept: Array) -> "Cells":
        """The same column, with all but these of its distinct values as missing values."""
        renumbered = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        return Cells(self.table, self.name, renumbered[self.codes], self.values[kept], self.dtype)

    def spread(self, converted: Array, missing: Any) -> Array:
        """Give each row the converted form of its value."""
        if not (self.codes < 0).any():
            return np.asarray(converted[self.codes])
        return np.asarray(np.append(converted, np.array([missing]))[self.codes])

    def refuse_value(self, index: int, problem: str) -> Error:
        """The error for the first row that holds a distinct value."""
        return self.refuse_row(int(np.argmax(self.codes == index)), problem)

    def refuse_row(self, position: int, problem: str) -> Error:
        """The error that names a row, the column and the value there."""
        code = self.codes[position]
        value = self.values[code : code + 1].tolist()
        shown = "an empty or NaN cell" if code < 0 else f"{value[0]!r:.60}"
        return Error(f"{self.table.where(position)}, column {self.name!r}: {shown} {problem}")


def missing_spellings(texts: Sequence[str]) -> set[str]:
    """The texts named as missing, with -999.0 for -999, which is how a float column has it."""
    return {*texts, *(f"{text}.0" for text in texts if re.fullmatch(r"-?[0-9]+", text))}


def checked_header(source: str, header: Iterable[object]) -> list[str]:
    """The column names, where one that is blank is named as pandas would name it."""
    names = [str(name) or f"Unnamed: {index}" for index, name in enumerate(header)]
    if len(names) > MAX_COLUMNS:
        raise Error(f"{source} has more than the limit of {MAX_COLUMNS:,} columns.")
    for name, count in Counter(names).items():
        if count > 1:
            raise Error(f"{source} has {count} columns named {name!r}. Rename all but one.")
    return names
