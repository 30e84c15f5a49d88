"""Read a worksheet as Excel shows it, which is more than its cells' stored values."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

import numpy as np
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.xml.constants import SHEET_MAIN_NS

from fcqldb.errors import Error
from fcqldb.tables.numerals import is_ambiguous
from fcqldb.tables.options import Dialect
from fcqldb.tables.table import Array, Table
from fcqldb.tables.text_tables import Row, collect_rows, find_header

_ROW, _MERGE, _FORMULA, _VALUE = (f"{{{SHEET_MAIN_NS}}}{t}" for t in ("row", "mergeCell", "f", "v"))


def read_worksheet(path: Path, needed: Sequence[str], dialect: Dialect) -> Table:
    """Read the sheet that is named, or else the only one that has the needed columns."""
    try:
        with path.open("rb") as file:
            book = ExcelReader(file, read_only=True, data_only=True)
            book.read()
            sheets = {sheet.title: sheet for sheet in book.wb.worksheets}
            title = dialect.sheet or _find_sheet(path.name, sheets, needed)
            if title not in sheets:
                raise Error(f"{path.name} has no sheet {title!r}. It has: {', '.join(sheets)}.")
            name = path.name if len(sheets) == 1 else f"{path.name}, sheet {title}"
            table = _read_sheet(name, sheets[title], needed, dialect)
            _mend(table, book, title)
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError) as error:
        raise Error(f"{path.name} is not a readable Excel workbook: {error}.") from None
    return table


def _find_sheet(name: str, sheets: dict[str, Any], needed: Sequence[str]) -> str:
    scores = {title: find_header(_sheet_rows(sheet), needed)[0] for title, sheet in sheets.items()}
    complete = [title for title, (found, _) in scores.items() if found == len(needed)]
    if len(complete) > 1:
        raise Error(f"{name} has several such sheets ({', '.join(complete)}): give --sheet.")
    return max(scores, key=scores.__getitem__)


def _read_sheet(name: str, sheet: Any, needed: Sequence[str], dialect: Dialect) -> Table:
    """All cells become text, so note which were numbers: only the others have a decimal mark."""
    numbers: dict[int, set[str]] = defaultdict(set)
    ambiguous: set[tuple[int, str]] = set()

    def rows() -> Iterator[Row]:
        for row in _stored_rows(sheet):
            for index, cell in enumerate(row):
                if isinstance(cell, float):
                    numbers[index].add(str(cell))
                elif isinstance(cell, str) and is_ambiguous(cell.strip()):
                    ambiguous.add((index, cell.strip()))
            yield _as_text(row)

    table = collect_rows(name, rows(), needed, dialect, pad=True)
    table.stored_numbers = numbers
    for index, text in sorted(ambiguous):
        if dialect.decimal == "," and text in numbers[index]:
            table.unreadable[index] = (
                f"{name}, column {table.names[index]!r} has {text} both as a number and as text, "
                "in which the point separates thousands. Make them all numbers."
            )
    return table


def _stored_rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # Some programs write a size that is too small.
    return sheet.iter_rows(values_only=True)


def _as_text(row: Sequence[Any]) -> Row:
    cells = ["" if cell is None else str(cell) for cell in row]
    return cells if any(cells) else []  # Formatting alone makes no row.


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    return map(_as_text, _stored_rows(sheet))


def _mend(table: Table, book: Any, title: str) -> None:
    """Share out the values of merged cells, and mark the formulas that have no result.

    openpyxl shows neither while it streams a sheet, so the XML is read for them.
    """
    header = find_header(_sheet_rows(book.wb[title]), table.names)[1] + 1
    # A program that cannot calculate stores 0 for each result, and asks for a recalculation.
    settings = book.archive.read(book.parser.workbook_part_name)
    no_results = ("", "0") if re.search(rb"fullCalcOnLoad=.(1|true)", settings) else ("",)
    part = next(rel.target for sheet, rel in book.parser.find_sheets() if sheet.name == title)
    merged, row = [], 0
    for _, element in iterparse(book.archive.open(part)):
        if element.tag == _MERGE:
            merged.append(range_boundaries(element.attrib["ref"]))
        elif element.tag == _ROW:
            row = int(element.get("r", row + 1))
            for place, cell in enumerate(element if row > header else (), start=1):
                is_empty = cell.get("t") != "str" and cell.findtext(_VALUE, "") in no_results
                if is_empty and cell.find(_FORMULA) is not None:
                    index = (coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else place) - 1
                    for name in table.names[index : index + 1]:
                        table.unreadable.setdefault(
                            index,
                            f"{table.name}, row {row}, column {name!r} holds a formula whose "
                            "result was not saved. Recalculate the workbook in a spreadsheet "
                            "program and save it, or ignore the column.",
                        )
            element.clear()
    stored = table.unpack

    def unpack(index: int) -> Array:
        column_at = cache(stored)
        column: Array = column_at(index)
        for left, top, right, bottom in merged:
            if left <= index + 1 <= right and top > header:
                first, end = np.searchsorted(table.rows, [top, bottom + 1])
                column[first:end] = column_at(left - 1)[first : first + 1]
        return column

    table.unpack = unpack
