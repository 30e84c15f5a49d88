"""What a user says about how a table is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fcqldb.errors import Error


@dataclass(frozen=True)
class Dialect:
    """How to get a table out of a file or a database."""

    query: str | None = None
    """The SELECT to run on a SQLAlchemy URL."""
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: Sequence[str] = ()
    """Texts that mean a missing value, besides an empty cell."""
    keep_empty: bool = False
    """Whether empty cells alone make a row, as they do for `predict`, which needs no action."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise Error(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise Error(f"separator must be one character, such as ';', not {self.separator!r}.")


def column_name(option: str, given: Any) -> str:
    """The column that an option names. A DataFrame's columns may be named by numbers or tuples."""
    if isinstance(given, list) or getattr(given, "ndim", 0) > 0:
        raise Error(
            f"{option}= takes a column's name, not its values. If they are not in the DataFrame "
            "yet, add them with data.assign(name=values), and give that name."
        )
    return str(given)


def column_names(option: str, given: Any) -> tuple[str, ...]:
    """The same for an option that names any number of columns."""
    if given is None:
        return ()
    is_one = isinstance(given, str | int) or hasattr(given, "iloc")
    return listed([column_name(option, name) for name in ([given] if is_one else given)])


def listed(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """One name, several or none, as a tuple without repeats."""
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(map(str, names)))
