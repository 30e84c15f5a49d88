"""A table as it was read, before its columns have a type or a role."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fcqldb.errors import Error
from fcqldb.spaces.values import ReadRule, tidy
from fcqldb.tables.options import Dialect

Array = NDArray[Any]

MAX_COLUMNS = 5000
_TAIL_ROWS = 3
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
    dialect: Dialect
    is_text: bool
    """Whether the cells are all text, from which numbers and booleans must be recognised."""
    sha256: str | None = None
    labels: "pd.Index[Any] | None" = None
    """A DataFrame's index, by which its owner finds a row."""
    unreadable: dict[int, str] = field(default_factory=dict)
    """The error to give for a column, but only if it is used."""
    stored_numbers: dict[int, set[str]] = field(default_factory=dict)
    """For a worksheet's columns, the fractions that it stores as numbers, which have no dialect."""
    shown_marks: set[str] | None = None
    """The decimal marks that the whole table shows, once a column has needed them."""

    def __post_init__(self) -> None:
        # A blank name becomes the one that pandas would give.
        self.names = [name or f"Unnamed: {index}" for index, name in enumerate(self.names)]
        if len(self.names) > MAX_COLUMNS:
            raise Error(f"{self.name} has more than the limit of {MAX_COLUMNS:,} columns.")
        self._refuse_repeated_names()

    def _refuse_repeated_names(self) -> None:
        for name, count in Counter(self.names).items():
            if count > 1:
                raise Error(f"{self.name} has {count} columns named {name!r}. Rename all but one.")

    def respell(self, wanted: Collection[str]) -> None:
        """Give a file's columns these names, where they differ from them only in letter case."""
        absent = {name.casefold(): name for name in wanted if name not in self.names}
        if self.is_text:
            self.names = [
                name if name in wanted else absent.get(name.casefold(), name) for name in self.names
            ]
            self._refuse_repeated_names()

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
        if len(self.rows) <= _TAIL_ROWS:
            return
        tail = np.arange(len(self.rows))[-_TAIL_ROWS:]
        for index, name in enumerate(self.names):
            for position, cell in zip(tail, self.unpack(index).take(tail), strict=True):
                if isinstance(cell, str) and _TOTAL.fullmatch(cell):
                    cells = self.cells(name)
                    if (cells.codes == cells.codes[position]).sum() == 1:
                        problem = "marks a row of totals. Delete it, or move it up if it is a step."
                        raise cells.refuse_row(position, problem)

    def cells(self, name: str, exact: bool = False) -> "Cells":
        """One column, as its distinct values and each row's place among them.

        Text is made `tidy`, as a file's already is, unless a typed source's is wanted `exact`.
        """
        self.require([name])
        index = self.names.index(name)
        if index in self.unreadable:
            raise Error(self.unreadable[index])
        raw = self.unpack(index)
        try:
            codes, distinct = pd.factorize(raw)
        except TypeError:
            raise Error(
                f"{self.name}: the column {name!r} holds lists or other nested values. "
                "Spread them over columns of their own, or ignore it."
            ) from None
        values = np.asarray(distinct)
        if values.dtype == object and not (exact or self.is_text):
            tidied = (tidy(each) or None if isinstance(each, str) else each for each in values)
            merged, values = pd.factorize(np.fromiter(tidied, object))
            codes = np.append(merged, -1)[codes]
        if pd.api.types.infer_dtype(values) in ("integer", "floating"):
            values = pd.Series(values).infer_objects().to_numpy()
        rule = ReadRule(
            "text", missing=tuple(self.dialect.missing), spaces=exact and not self.is_text
        )
        cells = Cells(self, name, codes, values, str(raw.dtype))
        return cells.without({*rule.missing_texts, *rule.spelled})

    def where(self, position: int) -> str:
        """Name a row in a message."""
        label = "" if self.labels is None else f" (index {self.labels[position]})"
        return f"{self.name}, row {self.rows[position]}{label}"


@dataclass
class Cells:
    """A column. Each distinct value is looked at once."""

    table: Table
    name: str
    codes: Array
    """Each row's index into `values`, or -1 where it is missing."""
    values: Array
    dtype: str

    def without(self, missing: Collection[Any]) -> "Cells":
        """The same column, with these values as missing ones."""
        kept = ~pd.Index(self.values, dtype=self.values.dtype).isin(missing)
        renumbered = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        return replace(self, codes=renumbered[self.codes], values=self.values[kept])

    def spread(self, converted: Array, missing: Any) -> Array:
        """Give each row the converted form of its value."""
        if (self.codes < 0).any():
            converted = np.append(converted, np.array([missing]))
        return np.asarray(converted[self.codes])

    def refuse_any(self, positions: Array, problem: str) -> None:
        """Raise the error for the first of these rows, if there are any."""
        if len(positions):
            raise self.refuse_row(int(positions.min()), problem)

    def refuse_value(self, index: int, problem: str) -> Error:
        """The error for the first row that holds a distinct value."""
        return self.refuse_row(int(np.argmax(self.codes == index)), problem)

    def refuse_row(self, position: int, problem: str) -> Error:
        """The error that names a row, the column and the value there."""
        value = self.values[self.codes[position]] if self.codes[position] >= 0 else None
        shown = repr(value) if isinstance(value, str) else str(value)
        shown = "an empty or NaN cell" if value is None else f"{shown:.60}"
        return Error(f"{self.table.where(position)}, column {self.name!r}: {shown} {problem}")
