"""The error that users see, and the checks that several modules share."""

import difflib
from collections.abc import Iterable
from numbers import Integral
from typing import Any


class Error(Exception):
    """A problem that the user can act on; the message names its cause."""


def unknown(what: str, name: object, known: Iterable[object]) -> Error:
    """Build the error for a name that is not one of `known`, suggesting the nearest."""
    names = [str(candidate) for candidate in known]
    nearest = difflib.get_close_matches(str(name), names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = f" Choose from: {', '.join(names)}." if 0 < len(names) <= 30 else ""
    return Error(f"Unknown {what} {name!r}.{hint}{choices}")


def whole_number(value: Any, name: str, least: int = 0) -> int:
    """Check a count that a user gave."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not is_whole or not least <= int(value) < 2**63:
        raise Error(f"{name} must be a whole number from {least} to 2**63 - 1, not {value!r}.")
    return int(value)
