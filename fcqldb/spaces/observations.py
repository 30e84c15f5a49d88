"""Describe an observation space as a flat list of named attributes."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import wrappers

from fcqldb.errors import Error
from fcqldb.spaces.actions import MASK_KEY
from fcqldb.spaces.adapters import checked_names, declared, innermost, known_attributes, layers
from fcqldb.spaces.attributes import Attribute, Converter
from fcqldb.spaces.leaves import Leaf, check_count, leaves_of, path_text

_SPACE = "observation_space"


def describe(env: Any, attributes: Sequence[str] | None = None) -> list[Attribute]:
    """Return the attributes of `env`'s observations. An action mask among them is none.

    Names are the first of: `attributes`, the environment's `attribute_names`, those of a known
    Gymnasium task, Dict keys joined by underscores, and x0, x1 and so on.
    """
    found = _without_mask(_described(env, attributes))
    check_count(len(found))
    checked_names([each.name for each in found], len(found), "the observation's keys")
    if attributes is None and not _declares(env):
        found.sort(key=lambda each: json.loads(each.path))  # A Dict's order must not matter.
    return found


def could_give(env: Any, stored: Sequence[Attribute]) -> bool:
    """Whether a run's attributes, whatever their names and order, describe `env`'s observations.

    A run keeps the description that it began with, which may be that of an inner layer or of the
    space alone.
    """

    def outline(attributes: Sequence[Attribute]) -> object:
        kept = _without_mask(attributes)
        return {(a.path, a.kind, a.decoder) for a in kept}, Counter(a.labels for a in kept)

    bare = SimpleNamespace(observation_space=env.observation_space)
    return any(outline(_described(e)) == outline(stored) for e in (*layers(env, _SPACE), bare))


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
    check_count(len(mapping))
    found = []
    for name in checked_names(list(mapping), len(mapping), "the attributes function"):
        # This refuses what no attribute can hold.
        Converter(Attribute(name, "category"), decode=False).one(mapping[name])
        numeric = np.asarray(mapping[name]).dtype.kind in "iuf"
        found.append(Attribute(name, "number" if numeric else "category"))
    return found


def _described(env: Any, given: Sequence[str] | None = None) -> list[Attribute]:
    """The attributes with those of a mask, in the order of the space or of their names."""
    leaves = leaves_of(env.observation_space)
    layer = innermost(env, _SPACE)
    if _declares(env):
        found = _as_declared(env, leaves)
    elif known := known_attributes(env):
        # A task with one integer for several attributes decodes each of them from it.
        sources = leaves * len(known) if len(leaves) == 1 else leaves
        found = [replace(each, path=leaf.path) for each, leaf in zip(known, sources, strict=True)]
    elif _is_stack(layer) or _is_flat_stack(layer):
        derive = _stacked if _is_stack(layer) else _flattened
        found = derive(layer, _described(layer.env))
        if _length(given) == len(leaves) != len(found):
            found = _unnamed(leaves)  # They name each frame's integer, not what is decoded from it.
        elif given is not None and _length(given) not in (len(found), len(_without_mask(found))):
            return derive(layer, _described(layer.env, given))  # They name one frame.
    else:
        found = _unnamed(leaves)
    return found if given is None else _renamed(found, given, "attributes")


def _length(names: object) -> int | None:
    return len(names) if isinstance(names, Sized) else None


def _declares(env: Any) -> bool:
    return any(declared(env, x, _SPACE) is not None for x in ("attribute_names", "value_names"))


def _without_mask(attributes: Sequence[Attribute]) -> list[Attribute]:
    return [each for each in attributes if not each.path.startswith(f'["{MASK_KEY}"')]


def _unnamed(leaves: Sequence[Leaf]) -> list[Attribute]:
    return [
        Attribute(_key_name(leaf.path) or f"x{position}", leaf.kind, leaf.path)
        for position, leaf in enumerate(leaves)
    ]


def _key_name(path: str) -> str | None:
    """The name that a Dict's keys give."""
    keys = json.loads(path)
    if not any(isinstance(key, str) for key in keys):
        return None
    return ("" if isinstance(keys[0], str) else "x") + "_".join(map(str, keys))


def _renamed(found: list[Attribute], names: Any, whose: str) -> list[Attribute]:
    """Give a name that is a Dict's key to that key, and the others in order. A mask needs none."""
    named = found if _length(names) == len(found) else _without_mask(found)
    names = checked_names(names, len(named), whose)
    under: dict[str | int | None, list[Attribute]] = defaultdict(list)
    for each in named:
        for key in {_key_name(each.path), *json.loads(each.path)}:
            under[key].append(each)
    claims = {under[name][0]: name for name in names if len(under[name]) == 1}
    owners = {name: each for each, name in claims.items()}
    others = (each for each in named if each not in claims)
    renamed = [replace(owners.get(name) or next(others), name=name) for name in names]
    paths = {each.path for each in named}
    return renamed + [each for each in found if each.path not in paths]


def _as_declared(env: Any, leaves: Sequence[Leaf]) -> list[Attribute]:
    found = _unnamed(leaves)
    if (names := declared(env, "attribute_names", _SPACE)) is not None:
        found = _renamed(found, names, "the environment's attribute_names")
    if (value_names := declared(env, "value_names", _SPACE)) is None:
        return found
    count = len(_without_mask(found))
    if not isinstance(value_names, Sequence) or len(value_names) not in (count, len(found)):
        raise Error(
            f"the environment's value_names must be a list of {count} entries: "
            "for each attribute, its labels or None"
        )
    codes = {a.path: range(a.low, a.high + 1) for a in leaves if a.kind == "category"}
    listed = found if len(value_names) == len(found) else _without_mask(found)
    labels = {}
    for position, (each, texts) in enumerate(zip(listed, value_names, strict=True)):
        if texts is not None:
            whose = f"the environment's value_names[{position}]"
            if (own := codes.get(each.path)) is None:
                raise Error(f"{whose} must be None: only discrete attributes have labels")
            labels[each.path] = tuple(zip(own, checked_names(texts, len(own), whose), strict=True))
    return [replace(each, labels=labels.get(each.path, ())) for each in found]


def _is_stack(layer: Any) -> bool:
    return type(layer) is wrappers.FrameStackObservation


def _is_flat_stack(layer: Any) -> bool:
    return type(layer) is wrappers.FlattenObservation and _is_stack(innermost(layer.env, _SPACE))


def _stacked(stack: Any, frame: list[Attribute]) -> list[Attribute]:
    """Each attribute for each frame: `speed` in the newest, `speed_1_ago` in the one before."""
    at, found = _by_path(frame), []
    for leaf in leaves_of(stack.observation_space):
        age = stack.stack_size - 1 - leaf.place[0]
        for each in at[path_text((*leaf.keys, *leaf.place[1:]))]:
            name = f"{each.name}_{age}_ago" if age else each.name
            found.append(replace(each, name=name, path=leaf.path))
    return found


def _flattened(flat: Any, stacked: list[Attribute]) -> list[Attribute]:
    """The same attributes in one array, in which a Discrete part has a flag for each value."""
    at, found, position = _by_path(stacked), [], 0
    for leaf in leaves_of(flat.env.observation_space):
        if leaf.form != "code":
            found += [replace(each, path=f"[{position}]") for each in at[leaf.path]]
            position += 1
            continue
        first = at[leaf.path][0]
        for code in range(leaf.low, leaf.high + 1):
            name = f"{first.name}_is_{dict(first.labels).get(code, code)}"
            name = f"x{position}" if first.decoder else name
            found.append(Attribute(name, "category", f"[{position}]"))
            position += 1
    return found


def _by_path(attributes: Sequence[Attribute]) -> dict[str, list[Attribute]]:
    at = defaultdict(list)
    for each in attributes:
        at[each.path].append(each)
    return at
