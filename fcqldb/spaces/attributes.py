"""Attributes, and how one raw value becomes the value that a user knows."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from fcqldb.errors import Error
from fcqldb.spaces.values import Value

_DECODER = re.compile(r"(?:// ([1-9]\d*))? ?(?:% ([1-9]\d*))?")
_REMEMBERED_VALUES = 4096
_SQLITE_INTEGERS = range(-(2**63), 2**63)


@dataclass(frozen=True)
class Attribute:
    """One named part of a state, with all it takes to read it without the environment."""

    name: str
    #: "category" is compared by = and != alone; "number" by thresholds too.
    kind: str
    #: The keys and indices that lead to it in a raw observation, as a JSON array such as
    #: '["a",0]'. Empty if it comes from a user's function or a log's column.
    path: str = ""
    #: How the raw number becomes the value, such as '// 20 % 5'. Empty if it is the value.
    decoder: str = ""
    #: The label of each code that has one.
    labels: tuple[tuple[int, str], ...] = ()


def plain(raw: Any, name: str) -> Value:
    """Return the attribute `name`'s value as a plain Python one, which SQLite binds faithfully."""
    if isinstance(raw, np.generic | np.ndarray) and raw.ndim == 0 and raw.dtype.kind not in "mM":
        raw = raw.item()
    if isinstance(raw, str):
        return str.__str__(raw)
    if isinstance(raw, int):
        if int(raw) not in _SQLITE_INTEGERS:
            raise Error(f"attribute {name!r} holds an integer that does not fit in 64 bits")
        return int(raw)
    if isinstance(raw, float | Real | Decimal) and not isinstance(raw, np.timedelta64):
        if math.isinf(raw):
            raise Error(f"attribute {name!r} is infinite")
        return None if math.isnan(raw) else float(raw)
    # pandas' missing values and intervals are told by name, to keep that import out of start-up.
    if raw is None or type(raw).__name__ in ("NAType", "NaTType"):
        return None
    if type(raw).__name__ == "Interval":
        return str(raw)
    raise Error(f"attribute {name!r} must be one number or text, not a {type(raw).__name__}")


class Converter(dict[Any, Value]):
    """Look up a raw value to get the attribute's value.

    It is a dict that fills itself, so that a category seen before costs no Python call.
    """

    def __init__(self, attribute: Attribute, *, decode: bool) -> None:
        self._name = attribute.name
        self._numeric = attribute.kind == "number"
        self._labels: dict[Value, str] = dict(attribute.labels)
        decoder = _DECODER.fullmatch(attribute.decoder if decode else "")
        if decoder is None:
            raise Error(f"attribute {self._name!r} has an unknown decoder {attribute.decoder!r}")
        self._divisor, self._modulus = (int(number or 0) for number in decoder.groups())
        self._decodes = bool(self._divisor or self._modulus)
        #: Whether finite numbers are left as they are, so that whole arrays can skip the look-up.
        self.keeps_numbers = self._numeric and not self._decodes and not self._labels

    def __missing__(self, raw: Any) -> Value:
        value = plain(raw, self._name)
        if value is None:
            return None
        if isinstance(value, str) and self._numeric:
            raise Error(f"attribute {self._name!r} is a number, but got the text {value[:40]!r}")
        if self.keeps_numbers:
            return value
        # 3 and 3.0 are one key here, so they must be one value whichever comes first.
        if isinstance(value, float) and value.is_integer() and int(value) in _SQLITE_INTEGERS:
            value = int(value)
        if self._decodes:
            value = self._decode(value)
        value = self._labels.get(value, value)
        if len(self) < _REMEMBERED_VALUES:
            self[raw] = value
        return value

    def take_as_missing(self, texts: Sequence[str]) -> None:
        """Read these texts as missing, and also the numbers that they spell."""
        for text in texts:
            self[text] = None
            with suppress(ValueError):
                self[float(text)] = None

    def one(self, raw: Any) -> Value:
        """Convert a value that may be unhashable, as an array of no dimensions is."""
        try:
            return self[raw]
        except TypeError:
            return self[plain(raw, self._name)]

    def column(self, raws: Any) -> list[Value]:
        """Convert a list, or an array of one dimension."""
        if isinstance(raws, np.ndarray) and raws.dtype.kind not in "mM":
            is_plain = self.keeps_numbers and not self  # An entry here is a sign for missing.
            if is_plain and raws.dtype.kind in "if" and np.isfinite(raws).all():
                return list(raws.tolist())
            raws = raws.tolist()
        try:
            return list(map(self.__getitem__, raws))
        except TypeError:
            return list(map(self.one, raws))

    def _decode(self, code: Value) -> int:
        if not isinstance(code, int):
            raise Error(f"attribute {self._name!r} is decoded from an integer, not from {code!r}")
        if self._divisor:
            code //= self._divisor
        return code % self._modulus if self._modulus else code
