"""Print rows so that users' text stays text, in a terminal and in a spreadsheet."""

import csv
import json
import re
import sys
from enum import StrEnum
from io import StringIO
from typing import TYPE_CHECKING, Any

from fcqldb.errors import Error, unknown
from fcqldb.terminal import Rows, plain_rows, printable, table_text

if TYPE_CHECKING:
    import pandas as pd

    from fcqldb.audit.answer import Answer

_NUMBER = re.compile(r"[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?|inf)")
# Where a spreadsheet may start a formula. One that splits on semicolons or tabs does not see a
# cell's quotes, so for it a new cell starts after each of those and after a line break.
_FORMULA = re.compile(r'^(?= *[-=+@\t])|(?<=[;\t\n])(?=[ "]*[-=+@])')
_BETWEEN_BREAKS = re.compile(r"(?:[^\t\r\n]|\r(?!\n))+")


class Format(StrEnum):
    """The forms in which rows can be printed."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def print_utf8(text: str) -> None:
    """Print text that a program will read. It is UTF-8, whatever the console's encoding."""
    sys.stdout.flush()
    sys.stdout.buffer.write(f"{text}\n".encode(errors="backslashreplace"))
    sys.stdout.flush()


def print_rows(frame: "pd.DataFrame | Rows", form: Format = Format.TABLE) -> None:
    """Print a table to standard output."""
    if form == Format.JSON:
        print_utf8(_json_text(frame))
    elif form == Format.CSV:
        print_utf8(_csv_text(frame))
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
        headline = f'"headline": {json.dumps(answer.headline)}'
        print_utf8("{" + ",\n".join([headline, *members]) + "}")
    else:
        print(answer)


def _csv_text(frame: "pd.DataFrame | Rows") -> str:
    text = StringIO()
    rows = [list(map(str, frame.columns)), *plain_rows(frame)]
    csv.writer(text, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)
    return text.getvalue().removesuffix("\n")


def _csv_cell(value: Any) -> Any:
    """Spell out control characters but tabs and line breaks, and put `'` before a formula."""
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    if not value.isprintable():
        value = _BETWEEN_BREAKS.sub(lambda part: printable(part[0]), value)
    return _FORMULA.sub("'", value)


def _json_text(frame: "pd.DataFrame | Rows") -> str:
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        names = [f"{n}:{i}" if n in names[:i] else n for i, n in enumerate(names)]
    records = (dict(zip(names, row, strict=True)) for row in plain_rows(frame))
    return "[" + ",\n ".join(json.dumps(record, default=str) for record in records) + "]"
