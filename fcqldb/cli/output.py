"""Print rows so that users' text stays text, in a terminal and in a spreadsheet."""

import csv
import json
from enum import StrEnum
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from fcqldb.errors import Error, unknown
from fcqldb.terminal import plain_rows, printable, table_text

if TYPE_CHECKING:
    import pandas as pd

    from fcqldb.audit.answer import Answer

__all__ = ["Format", "print_answer", "print_rows", "printable", "spreadsheet_text"]


class Format(StrEnum):
    """The forms in which rows can be printed."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def spreadsheet_text(value: Any) -> Any:
    """Mark with an apostrophe any text that a spreadsheet would run as a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{value}" if is_formula else value


def print_rows(frame: "pd.DataFrame", form: Format = Format.TABLE) -> None:
    """Print a DataFrame to standard output."""
    if form == Format.JSON:
        print(_json_text(frame))
    elif form == Format.CSV:
        rows = [list(map(str, frame.columns)), *plain_rows(frame)]
        # The writer quotes a cell that holds a carriage return only if its own lines end with one.
        lines = SimpleNamespace(write=lambda line: print(line.removesuffix("\r\n")))
        csv.writer(lines).writerows(map(spreadsheet_text, row) for row in rows)
    else:
        print(table_text(frame))


def print_answer(answer: "Answer", form: Format, section: str | None) -> None:
    """Print an answer that has several tables, or the one of them that `--section` names."""
    tables = answer.tables()
    if section is not None:
        if section not in tables:
            raise unknown("section", section, tables)
        print_rows(tables[section], form)
    elif form == Format.CSV:
        raise Error(f"CSV holds one table. Choose it with --section: {', '.join(tables)}.")
    elif form == Format.JSON:
        members = [f'"{name}": {_json_text(table)}' for name, table in tables.items()]
        print("{" + ",\n".join([f'"headline": {json.dumps(answer.headline)}', *members]) + "}")
    else:
        print(answer)


def _json_text(frame: "pd.DataFrame") -> str:
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        names = [f"{n}:{i}" if n in names[:i] else n for i, n in enumerate(names)]
    records = (dict(zip(names, row, strict=True)) for row in plain_rows(frame))
    return "[" + ",\n ".join(json.dumps(record, default=str) for record in records) + "]"
