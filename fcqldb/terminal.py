"""Tables as plain text, in which users' text stays text."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Rows(NamedTuple):
    """A table that needs no pandas."""

    columns: list[str]
    rows: Sequence[Sequence[Any]]

    def frame(self) -> "pd.DataFrame":
        """pandas makes floats of integers beside NULLs or floats. This keeps all their digits."""
        import pandas as pd

        frame = pd.DataFrame(self.rows, columns=self.columns)
        for index, dtype in enumerate(frame.dtypes):
            if dtype.kind == "f" and frame.iloc[:, index].abs().max() >= 2**53:
                values = [row[index] for row in self.rows]
                types = set(map(type, values))
                if int in types:
                    frame.isetitem(index, pd.array(values, object if float in types else "Int64"))
        return frame


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def plain_rows(frame: "pd.DataFrame | Rows") -> list[list[Any]]:
    """A table's rows as text, finite numbers and None."""
    if isinstance(frame, Rows):
        return [list(map(_plain, row)) for row in frame.rows]
    cells = frame.astype(object).where(frame.notna(), None)
    return plain_rows(Rows([], cells.to_numpy().tolist()))


def _plain(cell: Any) -> Any:
    if isinstance(cell, bytes):
        return cell.hex()
    if isinstance(cell, float) and math.isinf(cell):
        return str(cell)
    # pandas turns a column of integers with gaps into floats.
    is_integer = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return int(cell) if is_integer else cell


def table_text(frame: "pd.DataFrame | Rows") -> str:
    """Align the columns and never wrap, so that a rule stays on one line and `grep` finds it."""
    from rich.cells import cell_len

    rows, columns = plain_rows(frame), []
    for index, name in enumerate(frame.columns):
        values = [row[index] for row in rows]
        texts = [printable(str(name)), *map(_cell_text, values)]
        width = max(map(cell_len, texts))
        texts.insert(1, "-" * width)
        if any(isinstance(value, str) for value in values):
            columns.append([text + " " * (width - cell_len(text)) for text in texts])
        else:
            columns.append([" " * (width - cell_len(text)) + text for text in texts])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.10g}"
    return "" if value is None else printable(str(value))
