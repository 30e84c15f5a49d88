"""Undo a file's decimal commas and thousands separators, and never guess between the two."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from fcqldb.spaces.values import EXACT_INTEGERS
from fcqldb.tables.table import Array, Cells

_SPACES = " \u00a0\u202f'’"
_OTHER = {".": ",", ",": "."}
_FITS = {
    mark: re.compile(
        rf"[-+−]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_SPACES}][0-9]{{3}})+)"
        rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?|[-+]?(?i:inf|infinity)"
    ).fullmatch
    for mark, other in _OTHER.items()
}
_PLAIN = {
    mark: str.maketrans({mark: ".", "−": "-", **dict.fromkeys(other + _SPACES)})
    for mark, other in _OTHER.items()
}
_AMBIGUOUS = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def is_number(text: str) -> bool:
    """Whether text is a number under either decimal mark."""
    return bool(_FITS["."](text) or _FITS[","](text))


def is_ambiguous(text: str) -> bool:
    """Whether text is one number under a decimal point, and another under a decimal comma."""
    return bool(_AMBIGUOUS.fullmatch(text))


def plain_spellings(text: str, decimal: str | None) -> list[str]:
    """The plain spelling of each number that a text may be."""
    marks = decimal if decimal and is_ambiguous(text) else ".,"
    return [text.translate(_PLAIN[mark]) for mark in marks if _FITS[mark](text)]


def as_floats(texts: list[str]) -> Array | None:
    """The quick way for the usual column, of plain numbers that a float holds."""
    if not re.search(r"[^-+.0-9eE]", "".join(texts)):
        with suppress(ValueError):
            numbers = np.array(texts, dtype=float)
            return numbers if (np.abs(numbers) < EXACT_INTEGERS).all() else None
    return None


def plain_numbers(cells: Cells) -> Array:
    """A column's distinct texts as floats, or else with its numbers spelled the plain way."""
    texts, table = cells.values.tolist(), cells.table
    stored = table.stored_numbers.get(table.names.index(cells.name), set())
    written = {index: text for index, text in enumerate(texts) if text not in stored}
    mark = next(iter(_shown_marks(written.values())), None) or _mark_of_table(cells, written)
    if mark == "." and (numbers := as_floats(texts)) is not None:
        return numbers
    for index, text in written.items():
        if _FITS[mark](text):
            texts[index] = float(text) if "inf" in text.lower() else text.translate(_PLAIN[mark])
        elif is_number(text):
            raise cells.refuse_value(index, "has another decimal mark than the rows above it.")
    return np.array(texts, dtype=object)


def _shown_marks(texts: Iterable[str]) -> Iterable[str]:
    """The decimal mark of each text that is a number under only one."""
    for text in texts:
        if ("." in text or "," in text) and (point := bool(_FITS["."](text))) != bool(
            _FITS[","](text)
        ):
            yield "." if point else ","


def _mark_of_table(cells: Cells, texts: dict[int, str]) -> str:
    """The decimal mark for a column that does not show its own."""
    table = cells.table
    doubtful = [index for index, text in texts.items() if _AMBIGUOUS.fullmatch(text)]
    if table.dialect.decimal or not doubtful:
        return table.dialect.decimal or "."
    if table.shown_marks is None:
        table.shown_marks = set()
        for index in range(len(table.names) if table.is_text else 0):
            written = set(table.unpack(index)) - table.stored_numbers.get(index, set())
            table.shown_marks.update(_shown_marks(written))
    shown = table.shown_marks if len(table.shown_marks) == 1 else set()
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    likely = shown if table.dialect.separator == ";" else shown | {"."}
    for index in doubtful:
        if len(likely) != 1 or not (shown or "." in texts[index]):
            problem = "has either a decimal mark or a thousands separator. Say which with"
            raise cells.refuse_value(index, f"{problem} --decimal . or --decimal ,")
    return min(likely)
