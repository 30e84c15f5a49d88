"""Read numbers from text, with a decimal point or comma, and never guess between the two."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from fcqldb.tables.table import Array, Cells

NOT_AVAILABLE = {
    *("NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "None"),
    *("\\N", "?", "-", "–", "—", "."),
}
"""What stands for a missing value among numbers or booleans. Among text it is a category."""

_SPACES = " \u00a0\u202f'’"
_OTHER = {".": ",", ",": "."}
_PATTERNS = {
    mark: re.compile(
        rf"[-+−]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_SPACES}][0-9]{{3}})+)"
        rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?|[-+]?(?i:inf|infinity)"
    )
    for mark, other in _OTHER.items()
}
_PLAIN = {
    mark: str.maketrans({mark: ".", "−": "-", **dict.fromkeys(other + _SPACES)})
    for mark, other in _OTHER.items()
}
_PLAIN_CHARACTERS = str.maketrans(dict.fromkeys("0123456789.eE+-"))
_AMBIGUOUS = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The one decimal mark that some of a file's cells show beyond doubt, if there is one."""
    marks = set()
    for text in set(texts):
        fitting = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text.strip())]
        if len(fitting) == 1 and fitting[0] in text:
            marks.add(fitting[0])
    return marks.pop() if len(marks) == 1 else None


def is_number(text: str) -> bool:
    """Whether text is a number under either decimal mark."""
    return any(pattern.fullmatch(text) for pattern in _PATTERNS.values())


def parse_numbers(cells: Cells) -> Array:
    """The distinct texts of a column as floats. The error names the first that is not one."""
    table, texts = cells.table, [str(value) for value in cells.values.tolist()]
    usual = "." if table.expects_points else None
    likely = {table.decimal} if table.decimal else {table.shown_decimal, usual} - {None}
    if likely == {"."} and not "".join(texts).translate(_PLAIN_CHARACTERS):
        with suppress(ValueError):
            return np.array(texts, dtype=float)
    misfits = {
        mark: next((index for index, text in enumerate(texts) if not pattern.fullmatch(text)), None)
        for mark, pattern in _PATTERNS.items()
    }
    marks = [mark for mark, misfit in misfits.items() if misfit is None]
    if not marks:
        index = max(misfit or 0 for misfit in misfits.values())
        mixed = "has another decimal mark than the rows above it."
        raise cells.refuse_value(index, mixed if is_number(texts[index]) else "is not a number.")
    mark = next((mark for mark in marks if mark in likely), marks[0])
    if len(marks) == 2 and table.decimal is None:
        for index, text in enumerate(texts):
            is_settled = len(likely) == 1 and (table.shown_decimal or mark in text)
            if not is_settled and _AMBIGUOUS.fullmatch(text):
                raise cells.refuse_value(
                    index,
                    "has either a decimal mark or a thousands separator. "
                    "Say which with --decimal . or --decimal ,",
                )
    return np.array([text.translate(_PLAIN[mark]) for text in texts], dtype=float)
