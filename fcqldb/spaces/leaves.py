"""The scalars of an observation space, each with its place and the values that it may take."""

import json
import math
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from fcqldb.errors import Error
from fcqldb.limits import MAX_ATTRIBUTES, MAX_NESTING, MAX_VALUES

Keys = tuple[str | int, ...]

_REMEDY = "pass attributes= a function from (observation, info) to named attributes"


class Leaf(NamedTuple):
    """One scalar of an observation."""

    #: The way through Dicts and Tuples to its array.
    keys: Keys
    #: Its place in that array.
    place: tuple[int, ...]
    #: "code" in a Discrete or MultiDiscrete space, and otherwise "flag", "integer" or "real".
    form: str
    low: Any
    high: Any

    @property
    def path(self) -> str:
        """Where it is, as an attribute records that."""
        return path_text((*self.keys, *self.place))

    @property
    def kind(self) -> str:
        """The kind of attribute that it makes."""
        return "category" if self.form in ("code", "flag") else "number"


def path_text(keys: Keys) -> str:
    """Keys and indices as compact JSON."""
    return json.dumps(keys, separators=(",", ":"), ensure_ascii=False)


def leaves_of(space: Any) -> list[Leaf]:
    """The scalars of a space, in the space's own order."""
    leaves = list(islice(_leaves(space, ()), MAX_ATTRIBUTES + 1))
    check_count(len(leaves))
    return leaves


def check_count(count: int) -> None:
    """Refuse an observation with no attributes, or with too many."""
    if count == 0:
        raise Error("the observation has no attributes")
    if count > MAX_ATTRIBUTES:
        raise Error(f"the observation has more than the limit of {MAX_ATTRIBUTES:,} attributes")


def _leaves(space: Any, keys: Keys) -> Iterator[Leaf]:
    if len(keys) > MAX_NESTING:
        raise Error(f"the observation space is nested deeper than the limit of {MAX_NESTING}")
    if isinstance(space, spaces.Discrete):
        yield _code(keys, (), space.start, space.n)
    elif isinstance(space, spaces.MultiDiscrete):
        for place in _places(space.shape):
            yield _code(keys, place, space.start[place], space.nvec[place])
    elif isinstance(space, spaces.Box) and space.dtype != np.bool_:
        form = "real" if space.low.dtype.kind == "f" else "integer"
        for place in _places(space.shape):
            yield Leaf(keys, place, form, space.low[place].item(), space.high[place].item())
    elif isinstance(space, spaces.MultiBinary | spaces.Box):
        for place in _places(space.shape):
            yield Leaf(keys, place, "flag", 0, 1)
    elif isinstance(space, spaces.Tuple):
        for position, part in enumerate(space.spaces):
            yield from _leaves(part, (*keys, position))
    elif isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            if not isinstance(key, str):
                raise Error(f"the keys of a Dict observation must be text, not {key!r}")
            yield from _leaves(part, (*keys, key))
    else:
        raise Error(
            f"{type(space).__name__} observations are not supported: use Discrete, "
            f"MultiDiscrete, MultiBinary, Box, Tuple or Dict, or {_REMEDY}"
        )


def _places(shape: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if math.prod(shape) > MAX_ATTRIBUTES:
        raise Error(
            f"an observation of shape {shape} has more than the limit of {MAX_ATTRIBUTES:,} "
            f"attributes; for an image or any large array, {_REMEDY}"
        )
    return np.ndindex(shape)


def _code(keys: Keys, place: tuple[int, ...], start: Any, count: Any) -> Leaf:
    if count > MAX_VALUES:
        raise Error(
            f"a discrete observation has {count:,} values, more than the limit of "
            f"{MAX_VALUES:,}; to split it into parts, {_REMEDY}"
        )
    return Leaf(keys, place, "code", int(start), int(start) + int(count) - 1)
