"""Describe an action space as a list of named actions, and read masks over it."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, product
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import spaces

from fcqldb.errors import Error
from fcqldb.limits import MAX_ACTIONS
from fcqldb.spaces.adapters import checked_names, declared, known_action_names, layers

MASK_KEY = "action_mask"
"""Where `info`, or a Dict observation, has a mask."""
PART_JOINER = " AND "
"""It stands between the parts in the name of a vector action."""
_DIGITS = {0: "0", 1: "1"}


@dataclass(frozen=True)
class Action:
    """One thing that an agent can do."""

    #: The environment's own value. For a vector it is JSON text, such as '[1, 0]'.
    value: str | int | float
    name: str
    vector: bool = False
    #: The NumPy type of the action space, unless that is the usual int64.
    dtype: str | None = field(default=None, compare=False)

    def native(self) -> Any:
        """Return what `env.step` takes: for a vector, a new array that the caller may keep."""
        return np.array(_components(self.value), self.dtype) if self.vector else self.value


def describe_actions(env: Any) -> list[Action]:
    """Return every action of `env`. Vectors are listed with the last dimension varying fastest."""
    space = env.action_space
    values: list[int | str]
    if isinstance(space, spaces.Discrete):
        _check_count(int(space.n))
        values = list(range(int(space.start), int(space.start) + int(space.n)))
    elif isinstance(space, spaces.MultiDiscrete) and len(space.shape) == 1:
        starts, sizes = space.start.tolist(), space.nvec.tolist()
        _check_count(math.prod(sizes))
        ranges = [range(start, start + size) for start, size in zip(starts, sizes, strict=True)]
        values = [json.dumps(vector) for vector in product(*ranges)]
    elif isinstance(space, spaces.Box):
        raise Error(
            "continuous (Box) actions are not supported: wrap the environment so that it offers "
            "a few of them, as gymnasium.wrappers.DiscretizeAction does"
        )
    else:
        raise Error(
            f"{type(space).__name__} actions are not supported here: the action space must be "
            "Discrete, or MultiDiscrete with a flat list of sizes"
        )
    names = declared(env, "action_names", "action_space")
    if isinstance(names, Mapping) and isinstance(space, spaces.MultiDiscrete):
        names = _joined_names(names, space.nvec.tolist())
    if names is None:
        names = known_action_names(env) or [str(value) for value in values]
    names = checked_names(names, len(values), "the environment's action_names")
    vector = isinstance(space, spaces.MultiDiscrete)
    dtype = None if space.dtype == np.int64 else str(space.dtype)
    return [Action(value, name, vector, dtype) for value, name in zip(values, names, strict=True)]


def _joined_names(parts: Mapping[str, Any], sizes: Sequence[int]) -> list[str]:
    """From each part's name and its values' names, names such as `web = add AND db = keep`."""
    what, settings = "the environment's action_names", []
    for part, size in zip(checked_names(list(parts), len(sizes), what), sizes, strict=True):
        values = checked_names(parts[part], size, f"{what} for {part!r}")
        settings.append([f"{part} = {value}" for value in values])
    return [PART_JOINER.join(each) for each in product(*settings)]


def could_take(env: Any, stored: Sequence[Action]) -> bool:
    """Whether a run's actions are `env`'s, as it, an inner layer or the space alone names them."""
    bare = SimpleNamespace(action_space=env.action_space)
    return any(describe_actions(e) == list(stored) for e in (*layers(env, "action_space"), bare))


def find_action(action: Action, among: Sequence[Action]) -> int | None:
    """The index of the action that has the same value, or else the same name."""
    for index, other in enumerate(among):
        if other.value == action.value:
            return index
    return next((index for index, other in enumerate(among) if other.name == action.name), None)


def read_mask(mask: Any, actions: Sequence[Action]) -> str | None:
    """Return a mask as a '1' or '0' for each action, or None if it forbids nothing.

    A mask has one flag for each action, counted from zero whatever the space's start. Vector
    actions may instead have a mask for each dimension, in a tuple or joined end to end. Sizes
    (2, 2) give the flat and the joined form the same length; it is read as joined, the form that
    other libraries use.
    """
    if mask is None:
        return None
    flags = _per_action(mask, actions) if actions[0].vector else _flags(mask)
    if len(flags) != len(actions):
        raise Error(f"the action mask has {len(flags)} entries for {len(actions)} actions")
    return _in_listed_order(flags, actions) if "0" in flags else None


def read_observed_mask(observation: Mapping[str, Any], actions: Sequence[Action]) -> str | None:
    """The mask in a Dict observation. It may be shaped as a board, or be a stack of frames."""
    mask = observation[MASK_KEY]
    if getattr(mask, "ndim", 1) > 1 and not actions[0].vector and mask.size % len(actions) == 0:
        mask = mask.ravel()[-len(actions) :]
    return read_mask(mask, actions)


def observed_masks(given: Any, actions: Sequence[Action], rows: int, batched: bool) -> list[Any]:
    """For each row of what `predict` has read, the mask that it carries, or None."""
    if isinstance(given, Mapping) and MASK_KEY in given:
        masks = given[MASK_KEY] if batched else [given[MASK_KEY]]
        is_by_dimension = batched and actions[0].vector and isinstance(masks, tuple)
        if (
            np.isscalar(masks)
            or masks is None
            or len(masks[0] if is_by_dimension else masks) != rows
        ):
            raise Error(f"a batch of {rows} observations needs an action mask for each")
        given = [{MASK_KEY: m} for m in (zip(*masks, strict=True) if is_by_dimension else masks)]
    elif not batched or not isinstance(given, list | tuple) or len(given) != rows:
        return [None] * rows
    return [
        read_observed_mask(row, actions) if isinstance(row, Mapping) and MASK_KEY in row else None
        for row in given
    ]


def narrowed(mask: str | None, other: str | None) -> str | None:
    """The mask that allows only what both do."""
    return "".join(map(min, mask, other)) if mask and other else mask or other


def _in_listed_order(flags: str, actions: Sequence[Action]) -> str:
    """A mask follows the actions' numbers, but a run begun on a log may list them otherwise."""
    numbers: list[Any]
    if actions[0].vector:
        numbers = [_components(action.value) for action in actions]
    else:
        numbers = [action.value for action in actions if isinstance(action.value, int)]
    rising = sorted(numbers)
    if len(numbers) != len(actions) or numbers == rising:
        return flags
    flag_of = dict(zip(rising, flags, strict=True))
    return "".join(flag_of[number] for number in numbers)


def _check_count(count: int) -> None:
    if count > MAX_ACTIONS:
        raise Error(f"the action space has more than the limit of {MAX_ACTIONS:,} actions")


@cache
def _components(value: str) -> tuple[int, ...]:
    return tuple(json.loads(value))


def _flags(mask: Any) -> str:
    try:
        entries = mask.tolist() if isinstance(mask, np.ndarray) else mask
        if not isinstance(entries, dict | set):
            return "".join([_DIGITS[entry] for entry in entries])
    except (KeyError, TypeError):
        pass
    raise Error(f"an action mask must be a flat list of 0 and 1, or of booleans, not {mask!r:.80}")


def _per_action(mask: Any, actions: Sequence[Action]) -> str:
    """Expand the masks of a vector's dimensions: an action needs all its components allowed."""
    vectors = [_components(action.value) for action in actions]
    sizes = [high - low + 1 for low, high in zip(min(vectors), max(vectors), strict=True)]
    nested = isinstance(mask, tuple | list) and len(mask) > 0 and np.ndim(mask[0]) > 0
    if nested or getattr(mask, "ndim", 1) > 1:
        parts = [_flags(part) for part in mask]
        lengths = [len(part) for part in parts]
        if lengths != sizes:
            raise Error(f"the action mask has lengths {lengths} for dimensions of sizes {sizes}")
    else:
        joined = _flags(mask)
        if len(joined) != sum(sizes):
            return joined
        ends = accumulate(sizes)
        parts = [joined[end - size : end] for end, size in zip(ends, sizes, strict=True)]
    return "".join("0" if "0" in flags else "1" for flags in product(*parts))
