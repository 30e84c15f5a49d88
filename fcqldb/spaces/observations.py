"""Describe an observation space as a flat list of named attributes."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fcqldb.errors import Error
from fcqldb.limits import MAX_ATTRIBUTES, MAX_NESTING, MAX_VALUES
from fcqldb.spaces.adapters import Field, checked_names, declared, known_fields
from fcqldb.spaces.attributes import Attribute, plain
from fcqldb.spaces.reader import Reader

__all__ = ["Attribute", "Reader", "describe", "describe_mapping"]

_REMEDY = "pass attributes= a function from (observation, info) to named attributes"


class _Leaf(NamedTuple):
    """One scalar of an observation. A discrete one has its possible codes."""

    path: tuple[str | int, ...]
    codes: range | None


def describe(env: Any, attributes: Sequence[str] | None = None) -> list[Attribute]:
    """Return the attributes of `env`'s observations.

    Names are the first of: `attributes`, the environment's `attribute_names`, those of a known
    Gymnasium task, Dict keys joined by underscores, and x0, x1 and so on.
    """
    leaves = list(islice(_leaves(env.observation_space, ()), MAX_ATTRIBUTES + 1))
    _check_count(len(leaves))
    names = declared(env, "attribute_names", "observation_space")
    labels = declared(env, "value_names", "observation_space")
    fields = known_fields(env) if names is None and labels is None else ()
    if names is None and labels is None:
        leaves = _in_key_order(leaves, attributes)
    if fields:
        # A task with one integer for several fields decodes each of them from it.
        sources = leaves * len(fields) if len(leaves) == 1 else leaves
        found = [_from_field(*pair) for pair in zip(fields, sources, strict=True)]
    else:
        found = _from_leaves(leaves, labels)
    if attributes is not None:
        names = checked_names(attributes, len(found), "attributes")
    elif names is not None:
        names = checked_names(names, len(found), "the environment's attribute_names")
    else:
        names = checked_names([each.name for each in found], len(found), "the observation's keys")
    return [replace(each, name=name) for each, name in zip(found, names, strict=True)]


def describe_mapping(mapping: Mapping[str, Any]) -> list[Attribute]:
    """Return the attributes of what a user's function gave for the first observation.

    Numbers are numbers, and text and booleans categories. None, which could become either, is a
    category, since that accepts both; NaN is a missing number.
    """
    if not isinstance(mapping, Mapping):
        raise Error(
            "the attributes function must return a mapping from names to values, "
            f"not a {type(mapping).__name__}"
        )
    _check_count(len(mapping))
    found = []
    for name in checked_names(list(mapping), len(mapping), "the attributes function"):
        plain(mapping[name], name)  # Refuses what no attribute can hold.
        numeric = np.asarray(mapping[name]).dtype.kind in "iuf"
        found.append(Attribute(name, "number" if numeric else "category"))
    return found


def _in_key_order(leaves: list[_Leaf], names: Sequence[str] | None) -> list[_Leaf]:
    """Sort a Dict's parts, so that its order cannot matter, unless `names` go by that order.

    A resumed run passes the names it stored, which may be the sorted keys themselves.
    """
    ordered = sorted(leaves)
    keys = [_default_name(leaf, position) for position, leaf in enumerate(ordered)]
    return ordered if names is None or (isinstance(names, list) and names == keys) else leaves


def _check_count(count: int) -> None:
    if count == 0:
        raise Error("the observation has no attributes")
    if count > MAX_ATTRIBUTES:
        raise Error(f"the observation has more than the limit of {MAX_ATTRIBUTES:,} attributes")


def _leaves(space: Any, path: tuple[str | int, ...]) -> Iterator[_Leaf]:
    from gymnasium import spaces  # Reading a stored run needs no Gymnasium.

    if len(path) > MAX_NESTING:
        raise Error(f"the observation space is nested deeper than the limit of {MAX_NESTING}")
    if isinstance(space, spaces.Discrete):
        yield _Leaf(path, _codes(space.start, space.n))
    elif isinstance(space, spaces.MultiDiscrete):
        for index in _indices(space.shape):
            yield _Leaf((*path, *index), _codes(space.start[index], space.nvec[index]))
    elif isinstance(space, spaces.MultiBinary | spaces.Box):
        binary = isinstance(space, spaces.MultiBinary) or space.dtype == np.bool_
        for index in _indices(space.shape):
            yield _Leaf((*path, *index), range(2) if binary else None)
    elif isinstance(space, spaces.Tuple):
        for position, part in enumerate(space.spaces):
            yield from _leaves(part, (*path, position))
    elif isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            if not isinstance(key, str):
                raise Error(f"the keys of a Dict observation must be text, not {key!r}")
            yield from _leaves(part, (*path, key))
    else:
        raise Error(
            f"{type(space).__name__} observations are not supported: use Discrete, "
            f"MultiDiscrete, MultiBinary, Box, Tuple or Dict, or {_REMEDY}"
        )


def _indices(shape: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if math.prod(shape) > MAX_ATTRIBUTES:
        raise Error(
            f"an observation of shape {shape} has more than the limit of {MAX_ATTRIBUTES:,} "
            f"attributes; for an image or any large array, {_REMEDY}"
        )
    return np.ndindex(shape)


def _codes(start: Any, count: Any) -> range:
    if count > MAX_VALUES:
        raise Error(
            f"a discrete observation has {count:,} values, more than the limit of "
            f"{MAX_VALUES:,}; to split it into parts, {_REMEDY}"
        )
    return range(int(start), int(start) + int(count))


def _from_field(field: Field, leaf: _Leaf) -> Attribute:
    labels = tuple(enumerate(field.labels))
    return Attribute(field.name, field.kind, _path_text(leaf), field.decoder, labels)


def _from_leaves(leaves: list[_Leaf], value_names: Any) -> list[Attribute]:
    if value_names is None:
        value_names = [None] * len(leaves)
    if not isinstance(value_names, Sequence) or len(value_names) != len(leaves):
        raise Error(
            f"the environment's value_names must be a list of {len(leaves)} entries: "
            "for each attribute, its labels or None"
        )
    found = []
    for position, (leaf, names) in enumerate(zip(leaves, value_names, strict=True)):
        labels: tuple[tuple[int, str], ...] = ()
        if names is not None:
            whose = f"the environment's value_names[{position}]"
            if leaf.codes is None:
                raise Error(f"{whose} must be None: only discrete attributes have labels")
            names = checked_names(names, len(leaf.codes), whose)
            labels = tuple(zip(leaf.codes, names, strict=True))
        kind = "number" if leaf.codes is None else "category"
        found.append(Attribute(_default_name(leaf, position), kind, _path_text(leaf), "", labels))
    return found


def _default_name(leaf: _Leaf, position: int) -> str:
    if not any(isinstance(key, str) for key in leaf.path):
        return f"x{position}"
    joined = "_".join(map(str, leaf.path))
    return joined if isinstance(leaf.path[0], str) else f"x{joined}"


def _path_text(leaf: _Leaf) -> str:
    return json.dumps(leaf.path, separators=(",", ":"), ensure_ascii=False)
