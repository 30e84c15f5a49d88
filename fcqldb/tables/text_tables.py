"""Read CSV files, and other rows of text, as people save them.

The header is the first row that holds the columns which are needed. That one rule finds the
separator and passes over titles, without guessing from what the data look like.

The `csv` module splits the rows, because `pandas.read_csv` pads a short row without a word.
"""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from fcqldb.errors import Error
from fcqldb.spaces.values import tidy
from fcqldb.tables.options import Dialect
from fcqldb.tables.table import Table

HEADER_ROWS = 50
"""How far down the header may be."""

_CHUNK_ROWS = 2000
_JOINT = "\0"
_LONGEST_CELL = 2**31 - 1
"""The most that `csv` can be set to on every system. By default it stops at 131,072 characters."""

Row = Sequence[str]


def read_delimited(path: Path, needed: Sequence[str], dialect: Dialect) -> Table:
    """Read a CSV file, which may be compressed."""
    openers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _unzip}
    csv.field_size_limit(_LONGEST_CELL)
    try:
        with openers.get(path.suffix.lower(), open)(path, "rb") as binary:
            lines = io.TextIOWrapper(binary, encoding=dialect.encoding or "utf-8-sig", newline="")
            top = list(islice(lines, HEADER_ROWS))
            if top and _JOINT in top[0]:  # As in UTF-16.
                raise UnicodeError
            separator = dialect.separator or max(
                ",;\t|", key=lambda mark: find_header(_split(top, mark, False), needed)[0]
            )
            rows = _split(chain(top, lines), separator, True)
            return collect_rows(path.name, rows, needed, replace(dialect, separator=separator))
    except UnicodeError:
        raise Error(
            f"{path.name} is not {dialect.encoding or 'UTF-8'} text. Save it as UTF-8, or name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except LookupError:
        raise Error(f"Unknown encoding {dialect.encoding!r}.") from None
    except csv.Error as error:
        raise Error(f"{path.name}, {error}; look for a stray or unclosed quote.") from None
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise Error(f"{path.name} cannot be decompressed: {error}.") from None


def _unzip(path: Path, _mode: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        files = [name for name in archive.namelist() if name[-1] != "/" and name[:8] != "__MACOSX"]
        if len(files) != 1:
            raise Error(f"{path.name} holds {len(files)} files; an archive must hold just the log.")
        return archive.open(files[0])


def _split(lines: Iterable[str], separator: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    number, line = 1, 0
    try:
        for row in reader:
            if strict and reader.line_num > line + 1 and row[1:] and _holds_rows(row, separator):
                raise csv.Error("a quoted cell takes in the rows below it")
            yield row
            number, line = number + 1, reader.line_num
    except csv.Error as error:
        raise csv.Error(f"row {number}: {error}") from None


def _holds_rows(row: Row, separator: str) -> bool:
    """Whether most lines of a cell would be whole rows, if its quotes were ordinary characters."""
    for index, cell in enumerate(row):
        counts = [line.count(separator) for line in cell.splitlines() if line] or [0]
        whole = [counts[0] + index, *counts[1:-1], counts[-1] + len(row) - 1 - index]
        if ("\n" in cell or "\r" in cell) and whole.count(len(row) - 1) > len(whole) / 2:
            return True
    return False


def find_header(rows: Iterable[Row], needed: Sequence[str]) -> tuple[tuple[int, int], int]:
    """The best header's score, (needed columns, filled cells), and its position."""
    best = (0, 0), 0
    for position, row in enumerate(islice(rows, HEADER_ROWS)):
        cells = [cell.strip().casefold() for cell in row if cell.strip()]
        score = sum(name.casefold() in cells for name in needed), len(cells)
        if score > best[0]:
            best = score, position
        if score[0] == len(needed):
            break
    return best


def collect_rows(
    name: str, rows: Iterator[Row], needed: Sequence[str], dialect: Dialect, pad: bool = False
) -> Table:
    """Make a table of the rows under the header. With `pad`, a row may end early."""
    top = list(islice(rows, HEADER_ROWS))
    (_, filled), position = find_header(top, needed)
    if not filled:
        raise Error(f"{name} is empty: it has no header and no rows.")
    names = [cell.strip() for cell in top[position]]
    chunks: list[list[str]] = []

    def unpack(index: int) -> Any:
        return np.array(_JOINT.join(chunk[index] for chunk in chunks).split(_JOINT), dtype=object)

    table = Table(name, names, np.empty(0, int), unpack, dialect, is_text=True)
    table.respell(needed)
    table.require(needed)
    body = _body(table, top[position], chain(top[position + 1 :], rows), position + 2, pad)
    numbers: list[int] = []
    while chunk := dict(islice(body, _CHUNK_ROWS)):
        numbers += chunk
        chunks.append(
            [_JOINT.join(map(tidy, cells)) for cells in zip(*chunk.values(), strict=True)]
        )
    if not numbers:
        raise Error(f"{name} has a header but no rows.")
    table.rows = np.array(numbers)
    return table


def _body(
    table: Table, header: Row, rows: Iterable[Row], first: int, pad: bool
) -> Iterator[tuple[int, Row]]:
    """The numbered rows under the header, without its repeats, or empty rows unless they count."""
    names, width, usual = table.names, len(header), 0
    last_named = max(index for index, cell in enumerate(header) if cell.strip())
    keeps, empty = table.dialect.keep_empty, []
    for number, row in enumerate(rows, start=first):
        text = "".join(row).strip()
        # Editors and spreadsheets leave empty rows at the end, so those wait for another row.
        # Only a lone "" is never left by accident.
        if not text and not (keeps and width == len(row) == 1):
            if keeps and (width == 1 or len(row) >= width):
                empty.append(number)
            continue
        yield from ((each, [""] * width) for each in empty)
        empty.clear()
        usual = usual or len(row)
        if len(row) != width:
            shape = f"{table.name}, row {number} has {len(row)} cells, but the header has {width}"
            # An empty cell too many is harmless only where every row ends in a separator.
            if "".join(row[width:]).strip() or (len(row) > max(width, usual) and not pad):
                raise Error(
                    f"{shape}: there are cells after the last column, {names[-1]!r}. "
                    "Quote any value that holds the separator."
                )
            if len(row) <= last_named and not pad:
                raise Error(f"{shape}: it ends before the column {names[len(row)]!r}.")
            row = [*row, *[""] * width][:width]
        if _JOINT in text:
            name = names[[_JOINT in cell for cell in row].index(True)]
            raise Error(f"{table.name}, row {number}, column {name!r} holds a NUL character.")
        if row != header:
            yield number, row
