"""Print rows so that users' text stays text, in a terminal and in a spreadsheet."""

import csv
import json
import math
import re
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Format(StrEnum):
    """The forms in which rows can be printed."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def spreadsheet_text(value: Any) -> Any:
    """Mark with an apostrophe any text that a spreadsheet would run as a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{value}" if is_formula else value


def print_rows(frame: "pd.DataFrame", form: Format = Format.TABLE) -> None:
    """Print a DataFrame to standard output."""
    names = [str(name) for name in frame.columns]
    cells = frame.astype(object).where(frame.notna(), None)
    rows = [[_plain(cell) for cell in row] for row in cells.to_numpy().tolist()]
    if form == Format.JSON:
        if len(set(names)) < len(names):
            names = [f"{n}:{i}" if n in names[:i] else n for i, n in enumerate(names)]
        records = (json.dumps(dict(zip(names, row, strict=True)), default=str) for row in rows)
        print("[" + ",\n ".join(records) + "]")
    elif form == Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows(map(spreadsheet_text, row) for row in [names, *rows])
    else:
        _print_table(names, rows)


def _plain(cell: Any) -> Any:
    if isinstance(cell, bytes):
        return cell.hex()
    if isinstance(cell, float) and math.isinf(cell):
        return str(cell)
    # pandas turns a column of integers with gaps into floats.
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _print_table(names: list[str], rows: list[list[Any]]) -> None:
    """Align the columns and never wrap, so that a rule stays on one line and `grep` finds it."""
    from rich.cells import cell_len

    columns = []
    for index, name in enumerate(names):
        values = [row[index] for row in rows]
        texts = [printable(name), *map(_cell_text, values)]
        width = max(map(cell_len, texts))
        texts.insert(1, "-" * width)
        if any(isinstance(value, str) for value in values):
            columns.append([text + " " * (width - cell_len(text)) for text in texts])
        else:
            columns.append([" " * (width - cell_len(text)) + text for text in texts])
    print("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.10g}"
    return "" if value is None else printable(str(value))
