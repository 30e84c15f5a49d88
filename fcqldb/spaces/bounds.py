"""Refuse an observation that lies outside the space that its environment declares."""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from itertools import groupby, repeat
from operator import getitem, le, mod
from typing import Any

import numpy as np

from fcqldb.errors import Error
from fcqldb.spaces.adapters import task_of
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.leaves import Leaf, leaves_of
from fcqldb.spaces.values import State, scalar

_ROUNDING = 1e-3
"""The share of a real bound, or of 1 if that is more, that even float16 does not round beyond."""
_REMEMBERED_VALUES = 300_000


class Bounds:
    """The limits of the arrays from which attributes are read."""

    def __init__(self, env: Any, attributes: Sequence[Attribute]) -> None:
        self._attributes = attributes
        paths = {attribute.path for attribute in attributes if attribute.path}
        leaves = leaves_of(env.observation_space) if paths else []
        leaves = [leaf for leaf in leaves if leaf.path in paths]
        self._arrays = []
        for keys, group in groupby(leaves, key=lambda leaf: leaf.keys):
            array = list(group)
            lows, highs = zip(*map(_limits, array), strict=True)
            is_whole = array[0].form != "real"
            # Some real bounds of Gymnasium's own tasks are nominal, and no user can mend them.
            if is_whole or (np.isfinite([lows, highs]).any() and not task_of(env.unwrapped)):
                self._arrays.append((keys, lows, highs, is_whole, array))
        self._inside: set[State] = set()
        self._room = _REMEMBERED_VALUES // len(attributes)

    def check(self, raw: Any, state: State) -> None:
        """Check an observation, unless the state that was read from it has passed before."""
        if not self._arrays or state in self._inside:
            return
        for keys, lows, highs, is_whole, leaves in self._arrays:
            part = reduce(getitem, keys, raw)
            array = part if isinstance(part, np.ndarray) else np.array(part, dtype=object)
            values = array.ravel().tolist()
            with suppress(TypeError):
                is_between = all(map(le, lows, values)) and all(map(le, values, highs))
                if is_between and not (is_whole and any(map(mod, values, repeat(1)))):
                    continue
            for leaf, value in zip(leaves, values, strict=True):
                self._check_one(leaf, scalar(value))
        if len(self._inside) < self._room:
            self._inside.add(state)

    def _check_one(self, leaf: Leaf, value: Any) -> None:
        low, high = _limits(leaf)
        is_between = isinstance(value, int | float) and low <= value <= high
        if value is None or (is_between and (leaf.form == "real" or value % 1 == 0)):
            return
        names = [repr(each.name) for each in self._attributes if each.path == leaf.path]
        whose = f"attribute {names[0]}" if len(names) == 1 else f"the code of {', '.join(names)}"
        raise Error(
            f"{whose} is {value!r:.60}, but observation_space declares "
            f"{'numbers' if leaf.form == 'real' else 'integers'} from {leaf.low} to {leaf.high}. "
            "Mend the environment, or widen its space."
        )


def _limits(leaf: Leaf) -> tuple[Any, Any]:
    if leaf.form != "real":
        return leaf.low, leaf.high
    below, above = (_ROUNDING * max(1.0, abs(bound)) for bound in (leaf.low, leaf.high))
    return leaf.low - below, leaf.high + above
