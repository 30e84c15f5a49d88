"""Attributes, each with its read rule, and a fast way to read many values of one."""

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np

from fcqldb.errors import Error
from fcqldb.limits import MAX_NUMBER
from fcqldb.spaces.values import EXACT_INTEGERS, ReadRule, Value, decoded, read_value, scalar

_REMEMBERED_VALUES = 4096


@dataclass(frozen=True)
class Attribute:
    """One named part of a state, with all it takes to read it without the environment.

    The last five fields make its `ReadRule`, which explains them. An environment is compared with
    a run without the last four, since a log may add to them.
    """

    name: str
    #: "category" is compared by = and != alone; "number" by thresholds too.
    kind: str
    #: The keys and indices that lead to it in a raw observation, as a JSON array such as
    #: '["a",0]'. Empty if it comes from a user's function or a log's column.
    path: str = ""
    #: How the raw number becomes the value, such as '// 20 % 5'. Empty if it is the value.
    decoder: str = ""
    labels: tuple[tuple[int, str], ...] = ()
    #: If it is left out, the type is that of an environment's attribute.
    type: str = field(default="", compare=False)
    missing: tuple[str, ...] = field(default=(), compare=False)
    spaces: bool = field(default=False, compare=False)
    spellings: tuple[str, ...] = field(default=(), compare=False)

    @cached_property
    def rule(self) -> ReadRule:
        """How its values are read."""
        category = "mixed" if self.labels else "code" if self.path else "any"
        type_ = self.type or ("number" if self.kind == "number" else category)
        return ReadRule(
            type_, self.labels, self.missing, self.spaces or type_ == "any", self.spellings
        )


class Converter(dict[Any, Value]):
    """Look up a raw value to get what `read_value` makes of it, or an error that names it.

    It is a dict that fills itself, so that a category seen before costs no Python call.
    """

    def __init__(self, attribute: Attribute, *, decode: bool) -> None:
        self._name, self._rule = attribute.name, attribute.rule
        self._decoder = attribute.decoder if decode else ""
        rule = self._rule
        self._is_number = rule.type == "number" and not (self._decoder or rule.labels)
        self._missing_numbers = [each for each in rule.spelled if not isinstance(each, str)]
        #: Whether ordinary numbers are left as they are, so that whole arrays can skip the look-up.
        self.keeps_numbers = self._is_number and not self._missing_numbers

    def __missing__(self, raw: Any) -> Value:
        if self.keeps_numbers and type(raw) in (float, int) and abs(raw) < EXACT_INTEGERS:
            number: int | float = raw
            return number
        value = self._read(raw)
        # 3 and 3.0 are one key, so a number is kept only where both are read alike.
        is_alike = not isinstance(raw, Number | np.bool_) or (
            not self._is_number
            and value is not None
            and -EXACT_INTEGERS < scalar(raw) < EXACT_INTEGERS
        )
        if is_alike and len(self) < _REMEMBERED_VALUES:
            self[raw] = value
        return value

    def _read(self, raw: Any) -> Value:
        try:
            return read_value(decoded(raw, self._decoder) if self._decoder else raw, self._rule)
        except ValueError as error:
            shown = repr(raw) if isinstance(raw, str) else str(raw)
            raise Error(f"attribute {self._name!r}: {shown:.60} {error}") from None

    def one(self, raw: Any) -> Value:
        """Convert a value that may be unhashable, as an array of no dimensions is."""
        try:
            return self[raw]
        except TypeError:
            return self._read(raw)

    def column(self, raws: Any) -> list[Value]:
        """Convert a list, or an array of one dimension."""
        if isinstance(raws, np.ndarray) and raws.dtype.kind not in "mM":
            if self._is_number and raws.dtype.kind in "if":
                values: list[Value] = raws.tolist()
                for index in np.flatnonzero(self._are_odd(raws)).tolist():
                    values[index] = None if values[index] != values[index] else self[values[index]]
                return values
            raws = raws.tolist()
        try:
            return list(map(self.__getitem__, raws))
        except TypeError:
            return list(map(self.one, raws))

    def check(self, raws: Any) -> None:
        """Refuse what `column` would refuse, in less time."""
        if isinstance(raws, np.ndarray) and raws.dtype.kind in "ifb":
            is_number = self._is_number and raws.dtype.kind != "b"
            raws = raws[self._are_odd(raws)] if is_number else np.unique(raws)
        self.column(raws)

    def _are_odd(self, numbers: Any) -> Any:
        is_missing = np.isin(numbers, np.array(self._missing_numbers, float))
        return is_missing | ~are_within_limit(numbers)


def are_within_limit(numbers: Any) -> Any:
    """For each number of an array, whether the reader takes it as it is. NaN is not."""
    return np.abs(numbers) <= np.float64(MAX_NUMBER)  # A plain float would be cut to float32.
