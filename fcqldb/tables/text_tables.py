"""Read CSV files, and other rows of text, as people save them.

The header is the first row that holds the columns which are needed. That one rule finds the
separator and passes over titles, without guessing from what the data look like.
"""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from fcqldb.errors import Error
from fcqldb.tables.numerals import decimal_mark
from fcqldb.tables.options import Dialect
from fcqldb.tables.table import TAIL_ROWS, Array, Table, checked_header

HEADER_ROWS = 50
"""How far down the header may be."""

_SEPARATORS = ",;\t|"
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CHUNK_ROWS = 2000
_JOINT = "\0"

Row = Sequence[str]


def read_delimited(path: Path, needed: Sequence[str], dialect: Dialect) -> Table:
    """Read a CSV file, which may be compressed."""
    try:
        with ExitStack() as stack:
            binary = _open(path, stack)
            lines = io.TextIOWrapper(binary, encoding=dialect.encoding or "utf-8-sig", newline="")
            top = list(islice(lines, HEADER_ROWS))
            if top and _JOINT in top[0]:  # As in UTF-16.
                raise UnicodeError
            separator = dialect.separator or max(
                _SEPARATORS, key=lambda mark: find_header(_split(top, mark), needed)[0]
            )
            rows = _split(chain(top, lines), separator, strict=True)
            table = collect_rows(path.name, rows, needed, dialect)
    except UnicodeError:
        raise Error(
            f"{path.name} is not {dialect.encoding or 'UTF-8'} text. Save it as UTF-8, or name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except LookupError:
        raise Error(f"Unknown encoding {dialect.encoding!r}.") from None
    except csv.Error as error:
        raise Error(f"{path.name}, {error}.") from None
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise Error(f"{path.name} cannot be decompressed: {error}.") from None
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    table.expects_points = separator != ";"
    return table


def _open(path: Path, stack: ExitStack) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        opened: IO[bytes] = _OPENERS.get(path.suffix.lower(), open)(path, "rb")
        return stack.enter_context(opened)
    archive = stack.enter_context(zipfile.ZipFile(path))
    members = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    members = [name for name in members if not name.endswith("/")]
    if len(members) != 1:
        raise Error(f"{path.name} holds {len(members)} files; an archive must hold just the log.")
    return stack.enter_context(archive.open(members[0]))


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Row]:
    done = 0
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
            done += 1
            yield row
    except csv.Error as error:
        raise csv.Error(f"row {done + 1}: {error}; look for a stray or unclosed quote") from None


def find_header(rows: Iterable[Row], needed: Sequence[str]) -> tuple[tuple[int, int], int]:
    """The best header's score, (needed columns, filled cells), and its position."""
    best = (0, 0), 0
    for position, row in enumerate(islice(rows, HEADER_ROWS)):
        cells = Counter(cell.strip().casefold() for cell in row if cell.strip())
        score = sum(name.casefold() in cells for name in needed), cells.total()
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
    header = [cell.strip() for cell in top[position]]
    respelled = {wanted.casefold(): wanted for wanted in needed if wanted not in header}
    names = checked_header(name, [respelled.get(cell.casefold(), cell) for cell in header])
    packed: list[list[str]] = [[] for _ in names]

    def unpack(index: int) -> Any:
        return np.array(_JOINT.join(packed[index]).split(_JOINT), dtype=object)

    table = Table(name, names, np.empty(0, int), unpack, True, dialect.decimal, dialect.missing)
    table.require(needed)
    body = _body(table, enumerate(chain(top, rows), start=1), position, pad)
    numbers: list[Array] = []
    while chunk := list(islice(body, _CHUNK_ROWS)):
        chunk_numbers, chunk_rows = zip(*chunk, strict=True)
        if not numbers:
            table.shown_decimal = decimal_mark(chain(*chunk_rows))
        numbers.append(np.array(chunk_numbers))
        table.tail = [*table.tail, *chunk_rows][-TAIL_ROWS:]
        for index, cells in enumerate(zip(*chunk_rows, strict=True)):
            packed[index].append(_JOINT.join(cells))
            if packed[index][-1].count(_JOINT) >= len(cells):
                row = next(number for number, row in chunk if _JOINT in row[index])
                raise Error(f"{name}, row {row}, column {names[index]!r} holds a NUL character.")
    if not numbers:
        raise Error(f"{name} has a header but no rows.")
    table.rows = np.concatenate(numbers)
    return table


def _body(
    table: Table, rows: Iterator[tuple[int, Row]], header_position: int, pad: bool
) -> Iterator[tuple[int, Row]]:
    """The numbered rows under the header, without empty ones and repeats of the header."""
    names, width = table.names, len(table.names)
    _, header = next(islice(rows, header_position, None))
    last_named = max(index for index, cell in enumerate(header) if cell.strip())
    usual = 0
    for number, row in rows:
        if not (row and row[0].strip()) and not "".join(row).strip():
            continue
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
        if row != header:
            yield number, row
