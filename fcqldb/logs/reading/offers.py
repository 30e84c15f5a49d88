"""Which actions each row had to choose from, and what each one costs."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fcqldb.errors import Error, unknown
from fcqldb.limits import MAX_REWARD
from fcqldb.spaces.actions import Action
from fcqldb.spaces.values import tidy
from fcqldb.tables.table import Array, Cells, Table

_SEPARATORS = re.compile(r"[|,;]")
_LISTS = (list, tuple, set, frozenset, np.ndarray)


def offer_cells(table: Table, name: str) -> Cells:
    """A column of allowed actions. Lists in a frame or a Parquet file become JSON."""

    def unpack(index: int) -> Any:
        cells = pd.Series(table.unpack(index), dtype=object)
        return cells.map(lambda c: json.dumps(list(map(str, c))) if isinstance(c, _LISTS) else c)

    return replace(table, unpack=unpack).cells(name)


def read_masks(cells: Cells, actions: Sequence[Action]) -> Array:
    """Each row's mask, or None where its cell is empty. Other actions than these are left out."""
    places = _places(actions)
    masks = []
    for text in map(str, cells.values.tolist()):
        named = {places.get(_plain(name)) for name in _names(text, places)}
        masks.append("".join("01"[index in named] for index in range(len(actions))))
    return cells.spread(np.array(masks, dtype=object), None)


def _names(text: str, places: Mapping[str, int]) -> list[str]:
    """The names in `a|b`, `a, b`, `a b`, `{a,b}` or `["a", "b"]`."""
    if _plain(text) in places:
        return [text]
    if text[0] + text[-1] in ("[]", "{}", "()"):
        text = text[1:-1]
        if quoted := re.findall(r"""("(?:[^"\\]|\\.)*")|'([^']*)'""", text):
            return [json.loads(double, strict=False) if double else one for double, one in quoted]
    names = text.split("|") if "|" in text else _SEPARATORS.split(text)
    return names if len(names) > 1 or _plain(text) in places else text.split()


def _places(actions: Sequence[Action]) -> dict[str, int]:
    by_value = {_plain(action.value): index for index, action in enumerate(actions)}
    return by_value | {_plain(action.name): index for index, action in enumerate(actions)}


def _plain(name: Any) -> str:
    return re.sub(r"\A(-?\d+)\.0\Z", r"\1", tidy(str(name)))


def checked_costs(cost: Any) -> dict[str, float]:
    """A user's costs, by the actions' names."""
    if not isinstance(cost, Mapping):
        raise Error(f"cost gives each action's cost, as in {{'mail': 0.07}}, not {cost!r:.80}.")
    for name, amount in cost.items():
        if not (isinstance(amount, Real) and abs(float(amount)) <= MAX_REWARD):
            raise Error(f"The cost of {name!r} must be a number, not {amount!r:.80}.")
    return {str(name): float(amount) for name, amount in cost.items()}


def costs_of(
    cost: Mapping[str, float], actions: Sequence[Action], others: Sequence[Action]
) -> Array:
    """Each action's cost. A cost may also name one of the `others`, which earlier logs had."""
    places, costs = _places([*others, *actions]), np.zeros(len(others) + len(actions))
    for name, amount in cost.items():
        if _plain(name) not in places:
            raise Error(f"cost: {unknown('action', name, [action.name for action in actions])}")
        costs[places[_plain(name)]] = amount
    return costs[len(others) :]
