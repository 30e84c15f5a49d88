"""Attributes, each with its read rule, and a fast way to read many values of one."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fcqldb.errors import Error
from fcqldb.spaces.values import EXACT_INTEGERS, ReadRule, Value, decoded, read_value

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


def plain(raw: Any, name: str) -> Value:
    """Return a value of the attribute `name` as it is, but as a plain Python one."""
    return Converter(Attribute(name, "category"), decode=False).one(raw)


class Converter(dict[Any, Value]):
    """Look up a raw value to get what `read_value` makes of it, or an error that names it.

    It is a dict that fills itself, so that a category seen before costs no Python call.
    """

    def __init__(self, attribute: Attribute, *, decode: bool) -> None:
        self._name, self._rule = attribute.name, attribute.rule
        self._decoder = attribute.decoder if decode else ""
        rule = self._rule
        #: Whether finite numbers are left as they are, so that whole arrays can skip the look-up.
        self.keeps_numbers = rule.type == "number" and not (
            self._decoder or rule.labels or rule.spelled
        )

    def __missing__(self, raw: Any) -> Value:
        if self.keeps_numbers and type(raw) is float and raw - raw == 0.0:
            return raw
        value = self._read(raw)
        # 3 and 3.0 are one key, so a value is kept only where both are read alike.
        is_alike = isinstance(raw, str) or (
            self._rule.type != "number"
            and isinstance(raw, int | float)
            and abs(raw) < EXACT_INTEGERS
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
            if self.keeps_numbers and raws.dtype.kind in "if" and np.isfinite(raws).all():
                return list(raws.tolist())
            raws = raws.tolist()
        try:
            return list(map(self.__getitem__, raws))
        except TypeError:
            return list(map(self.one, raws))
