"""Read raw observations, batches and named attributes as states."""

import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from operator import getitem
from typing import Any

import numpy as np

from fcqldb.errors import Error
from fcqldb.limits import MAX_NUMBER
from fcqldb.spaces.attributes import Attribute, Converter
from fcqldb.spaces.values import ReadRule, State, Value, read_value

Unused = Callable[[int], Collection[int]]
"""Given a batch's length, the attributes that need only be checked. They come back as missing."""
_NUMBER = ReadRule("number")


@dataclass
class _Part:
    """A part of a raw observation: a dict or sequence of parts, or a scalar."""

    where: str
    children: dict[Any, "_Part"] = field(default_factory=dict)
    attributes: list[int] = field(default_factory=list)
    keyed: bool = False

    def _checked(self, raw: Any) -> Any:
        """Return `raw`, which must have this part's keys or length."""
        if self.keyed:
            if not isinstance(raw, Mapping):
                raise Error(f"{self.where} must be a dict, not {_shape(raw)}")
            for key in self.children:
                if key not in raw:
                    raise Error(f"{self.where} lacks the key {key!r}")
        elif not _is_sequence(raw) or len(raw) != len(self.children):
            raise Error(f"{self.where} must have length {len(self.children)}, not {_shape(raw)}")
        return raw

    def spread(self, raw: Any, found: list[Any], is_batch: bool = False) -> None:
        """Put each scalar of an observation, or each column of a batch, at its place in `found`."""
        for index in self.attributes:
            found[index] = raw
        if self.children:
            parts = self._transposed(raw) if is_batch else self._checked(raw)
            for key, child in self.children.items():
                child.spread(parts[key], found, is_batch)

    def _transposed(self, batch: Any) -> Any:
        """A batch of this part as a batch of each of its children."""
        if isinstance(batch, Mapping) or self._is_tuple_of_batches(batch):
            return self._checked(batch)
        if isinstance(batch, np.ndarray) and batch.ndim > 1 and len(batch) > 0:
            self._checked(batch[0])
            return batch.swapaxes(0, 1)
        if not _is_sequence(batch):
            raise Error(f"{self.where} must be a batch like the rest, not {_shape(batch)}")
        rows = [self._checked(r.tolist() if isinstance(r, np.ndarray) else r) for r in batch]
        return {key: [row[key] for row in rows] for key in self.children}

    def is_batch(self, raw: Any) -> bool:
        """Say whether `raw` has one level more than an observation, on the way to one scalar."""
        if not self.children:
            return _is_sequence(raw)
        key, child = next(iter(self.children.items()))
        if self.keyed and isinstance(raw, Mapping):
            return key in raw and child.is_batch(raw[key])
        return _is_sequence(raw) and (self.keyed or len(raw) == 0 or child.is_batch(raw[0]))

    def _is_tuple_of_batches(self, batch: Any) -> bool:
        """Tell a vector environment's batch of a Tuple space from a sequence of observations."""
        if self.keyed or not isinstance(batch, tuple) or len(batch) != len(self.children):
            return False
        return all(
            isinstance(batch[key], Mapping if child.keyed else np.ndarray)
            or (isinstance(batch[key], tuple) and child._is_tuple_of_batches(batch[key]))
            for key, child in self.children.items()
        )


class Reader:
    """Turns what environments and users give into states, from the attributes alone."""

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        self.attributes = tuple(attributes)
        self._names = [attribute.name for attribute in attributes]
        self._raw = [Converter(attribute, decode=True) for attribute in attributes]
        self._named = [Converter(attribute, decode=False) for attribute in attributes]
        self._layout = _layout(attributes)
        flat = all(attribute.path == f"[{index}]" for index, attribute in enumerate(attributes))
        self._flat_shape = (len(attributes),) if flat else None
        self._all_numbers = all(converter.keeps_numbers for converter in self._raw)

    def read(self, observation: Any) -> State:
        """Read one raw observation. This runs on every step, so flat arrays take a short cut."""
        if type(observation) is np.ndarray and observation.shape == self._flat_shape:
            values = observation.tolist()
            are_numbers = self._all_numbers and observation.dtype.kind in "if"
            if are_numbers and math.hypot(*values) <= MAX_NUMBER:
                return tuple(values)
            if observation.dtype.kind != "O":  # Objects may be unhashable.
                return tuple(map(getitem, self._raw, values))
        values = [None] * len(self._raw)
        self._raw_layout().spread(observation, values)
        return tuple(map(Converter.one, self._raw, values))

    def read_named(self, mapping: Mapping[str, Any]) -> State:
        """Read one state from values by name: a label or its code. Other names are ignored."""
        return tuple(map(Converter.one, self._named, self._by_name(mapping)))

    def read_columns(self, columns: Iterable[Any], rows: Any) -> list[State]:
        """Read some rows of a table's columns, which are in the order of the attributes."""
        return self._rows(self._named, [column[rows] for column in columns], None)

    def read_any(self, given: Any, unused: Unused | None = None) -> tuple[list[State], bool]:
        """Read whatever `predict` takes, and say whether it was a batch.

        That is a raw observation, a mapping or Series of named attributes, a sequence of either,
        a DataFrame or mapping of columns, or a vector environment's batch. A tuple that holds one
        array for each part of the observation is taken for the last.
        """
        if not self.attributes:  # As after a plain A/B test. Only the number of rows matters.
            is_batch = isinstance(given, list | tuple) or hasattr(given, "columns")
            return [()] * (len(given) if is_batch else 1), is_batch
        if hasattr(given, "iloc"):
            given = self._from_pandas(given)
        elif isinstance(given, Mapping):
            given = matched_by_index(given)
        if self._is_named(given):
            values = self._by_name(given)
            if any(map(_is_sequence, values)):
                return self._rows(self._named, values, unused), True
            return [self.read_named(given)], False
        if self._are_named(given):
            return [self.read_named(record) for record in given], True
        layout = self._raw_layout()
        if not layout.is_batch(given):
            return [self.read(given)], False
        columns: list[Any] = [None] * len(self._raw)
        layout.spread(given, columns, is_batch=True)
        return self._rows(self._raw, columns, unused), True

    def _raw_layout(self) -> _Part:
        if self._layout is None:
            raise Error(
                "this knowledge base's attributes come from a function or a log, so give them by "
                f"name, in a mapping or DataFrame: {_listed(self._names)}"
            )
        return self._layout

    def _is_named(self, given: Any) -> bool:
        """Tell named attributes from a Dict space's own observation."""
        if not isinstance(given, Mapping):
            return False
        if self._layout is None or not self._layout.keyed:
            return True
        keys = self._layout.children
        if all(key in given for key in keys):
            # An array of one number has its key's name, and by name it is given without the array.
            arrays = [given[name] for name in self._names if name in keys and keys[name].children]
            return any(hasattr(each, "iloc") or not _is_sequence(each) for each in arrays)
        return any(name in given and name not in keys for name in self._names)

    def _are_named(self, given: Any) -> bool:
        """Tell a sequence of named states from raw observations, such as a Tuple of Dicts."""
        if not isinstance(given, list | tuple) or not all(map(self._is_named, given)):
            return False
        return self._layout is None or not given or any(name in given[0] for name in self._names)

    def _by_name(self, mapping: Any) -> list[Any]:
        if not hasattr(mapping, "keys"):
            raise Error(f"attributes must be given as a mapping by name, not {_shape(mapping)}")
        missing = [name for name in self._names if name not in mapping]
        if missing:
            raise Error(f"no value was given for {_listed(missing)}")
        return [mapping[name] for name in self._names]

    def _from_pandas(self, table: Any) -> Any:
        """Return a DataFrame or Series as a dict by name, or an unnamed Series as an array."""
        if table.ndim == 2:
            table = with_named_index(table).rename(columns=str)
        labels = table.keys()
        if table.ndim == 1 and labels.dtype.kind in "iu":
            return table.to_numpy()
        repeated = [name for name in labels[labels.duplicated()] if name in self._names]
        if repeated:
            raise Error(f"more than one value was given for {_listed(repeated)}")
        return dict(zip(self._names, self._by_name(table), strict=True))

    def _rows(
        self, converters: list[Converter], columns: list[Any], unused: Unused | None
    ) -> list[State]:
        for name, column in zip(self._names, columns, strict=True):
            if not _is_sequence(column) or getattr(column, "ndim", 1) != 1:
                raise Error(f"in a batch, {name!r} needs one value a row, not {_shape(column)}")
            if len(column) != len(columns[0]):
                raise Error(
                    f"the batch has {len(columns[0])} values of {self._names[0]!r} "
                    f"but {len(column)} of {name!r}"
                )
        count = len(columns[0])
        skipped = () if unused is None else unused(count)
        converted: list[Iterable[Value]] = []
        for index, (converter, column) in enumerate(zip(converters, columns, strict=True)):
            if index in skipped:
                converter.check(_unwrapped(column))
                converted.append(repeat(None, count))
            else:
                converted.append(converter.column(_unwrapped(column)))
        return list(zip(*converted, strict=True))


def read_amount(given: Any, what: str) -> float:
    """A reward or a cost, which cannot be missing. SQLite has no minus zero."""
    try:
        is_plain = type(given) is float and abs(given) <= MAX_NUMBER
        value = given if is_plain else read_value(given, _NUMBER)
    except ValueError:
        value = None
    if not isinstance(value, int | float):
        raise Error(f"{what} must be a number within ±{MAX_NUMBER:g}, not {given!r:.80}.")
    return value + 0.0


def with_named_index(frame: Any) -> Any:
    """A named index is a column to a DataFrame's owner, as after `set_index` or `groupby`."""
    for level, name in reversed(list(enumerate(frame.index.names))):
        if name is not None and name not in frame:
            frame = frame.copy(deep=False)
            frame.insert(0, name, frame.index.get_level_values(level))
    return frame


def matched_by_index(parts: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """Put the rows of each Series or DataFrame in the order of the first one's index."""
    indexed = [name for name, part in parts.items() if hasattr(part, "iloc")]
    for name in indexed[1:]:
        wanted, own = parts[indexed[0]].index, parts[name].index
        if own.equals(wanted):
            continue
        is_comparable = own.is_unique and own.nlevels == wanted.nlevels
        rows = own.get_indexer(wanted) if is_comparable else []
        if not np.array_equal(np.sort(rows), np.arange(len(own))):
            raise Error(
                f"The rows of {name} cannot be matched with those of {indexed[0]} by their index. "
                "Give both the same index, or give a list to match them by position."
            )
        parts = {**parts, name: parts[name].iloc[rows]}
    return parts


def _layout(attributes: Sequence[Attribute]) -> _Part | None:
    """Rebuild the shape of a raw observation from the paths; None if there is no such thing."""
    root = _Part("the observation")
    for index, attribute in enumerate(attributes):
        if not attribute.path:
            return None
        part = root
        for key in json.loads(attribute.path):
            part.keyed = isinstance(key, str)
            part = part.children.setdefault(key, _Part(f"{part.where}[{key!r}]"))
        part.attributes.append(index)
    return root


def _unwrapped(column: Any) -> Any:
    """Return a Series as an array, or a list where an array would turn its integers to floats."""
    if not hasattr(column, "iloc"):
        return column
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.tolist()


def _is_sequence(raw: Any) -> bool:
    return isinstance(raw, list | tuple | range) or getattr(raw, "ndim", 0) > 0


def _shape(raw: Any) -> str:
    if isinstance(raw, np.ndarray):
        return f"an array of shape {raw.shape}"
    length = f" of length {len(raw)}" if _is_sequence(raw) else ""
    return f"a value of type {type(raw).__name__}{length}"


def _listed(names: Sequence[str], most: int = 10) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest
