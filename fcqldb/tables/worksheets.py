"""Read a worksheet as Excel shows it, which is more than its cells' stored values."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

from fcqldb.errors import Error
from fcqldb.tables.options import Dialect
from fcqldb.tables.table import Table
from fcqldb.tables.text_tables import Row, collect_rows, find_header

Span = tuple[int, int, int, int]
"""A range's first column and row, and its last, counted from 1."""


def read_worksheet(path: Path, needed: Sequence[str], dialect: Dialect) -> Table:
    """Read the sheet that is named, or else the only one that has the needed columns."""
    import openpyxl

    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {sheet.title: sheet for sheet in workbook.worksheets}
            title = _choose_sheet(path.name, sheets, needed, dialect.sheet)
            name = path.name if len(sheets) == 1 else f"{path.name}, sheet {title}"
            table = _read_sheet(name, sheets[title], needed, dialect)
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError) as error:
            raise Error(f"{path.name} is not a readable Excel workbook: {error}.") from None
    return table


def _choose_sheet(
    name: str, sheets: dict[str, Any], needed: Sequence[str], chosen: str | None
) -> str:
    if chosen is not None:
        if chosen not in sheets:
            raise Error(f"{name} has no sheet {chosen!r}. Choose from: {', '.join(sheets)}.")
        return chosen
    scores = {title: find_header(_sheet_rows(sheet), needed)[0] for title, sheet in sheets.items()}
    complete = [title for title, (found, _) in scores.items() if found == len(needed)]
    if len(complete) > 1:
        raise Error(f"{name} has several such sheets ({', '.join(complete)}): give --sheet.")
    return max(scores, key=scores.__getitem__)


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs write a size that is too small.
    for row in sheet.iter_rows(values_only=True):
        yield ["" if cell is None else str(cell) for cell in row]


def _read_sheet(name: str, sheet: Any, needed: Sequence[str], dialect: Dialect) -> Table:
    header_row = find_header(_sheet_rows(sheet), needed)[1] + 1
    merged, uncomputed = _survey(sheet, header_row)
    table = collect_rows(name, _filled(_sheet_rows(sheet), merged), needed, dialect, pad=True)
    unpack = table.unpack

    def unpack_computed(index: int) -> Any:
        if index + 1 in uncomputed:
            raise Error(
                f"{name}, row {uncomputed[index + 1]}, column {table.names[index]!r} holds a "
                "formula whose result was not saved. Open the workbook in a spreadsheet program "
                "and save it, or ignore the column."
            )
        return unpack(index)

    table.unpack = unpack_computed
    return table


def _survey(sheet: Any, header_row: int) -> tuple[list[Span], dict[int, int]]:
    """Under the header: the merged ranges, and each column's first formula without a result.

    When it streams a sheet, openpyxl gives both as empty cells, so the XML is read for them.
    """
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
    from openpyxl.xml.constants import SHEET_MAIN_NS

    row_tag, merge_tag, formula_tag, value_tag = (
        f"{{{SHEET_MAIN_NS}}}{name}" for name in ("row", "mergeCell", "f", "v")
    )
    merged: list[Span] = []
    uncomputed: dict[int, int] = {}
    row = 0
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag == merge_tag:
                merged.append(range_boundaries(element.attrib["ref"]))
            elif element.tag == row_tag:
                row = int(element.get("r", row + 1))
                for place, cell in enumerate(element if row > header_row else (), start=1):
                    has_result = cell.findtext(value_tag) or cell.get("t") == "str"
                    if not has_result and cell.find(formula_tag) is not None:
                        column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else place
                        uncomputed.setdefault(column, row)
                element.clear()
    return [span for span in merged if span[1] > header_row], uncomputed


def _filled(rows: Iterator[Row], merged: Sequence[Span]) -> Iterator[Row]:
    """Give every cell of a merged range the value that its first one holds."""
    starting: dict[int, list[Span]] = defaultdict(list)
    for span in merged:
        starting[span[1]].append(span)
    current: list[tuple[Span, str]] = []
    for number, row in enumerate(rows, start=1):
        current = [(span, text) for span, text in current if span[3] >= number]
        current += [
            (span, "".join(row[span[0] - 1 : span[0]])) for span in starting.get(number, ())
        ]
        cells = list(row)
        for (first, _, last, _), text in current:
            cells += [""] * (last - len(cells))
            cells[first - 1 : last] = [text] * (last - first + 1)
        yield cells
