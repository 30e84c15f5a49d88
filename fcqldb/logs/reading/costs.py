"""What each action costs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fcqldb.errors import Error, unknown
from fcqldb.spaces.actions import Action
from fcqldb.spaces.offers import ActionNames
from fcqldb.spaces.reader import read_amount
from fcqldb.tables.table import Array


def checked_costs(cost: Any) -> dict[str, float]:
    """A user's costs, by the actions' names."""
    if not isinstance(cost, Mapping):
        raise Error(f"cost gives each action's cost, as in {{'mail': 0.07}}, not {cost!r:.80}.")
    return {str(name): read_amount(each, f"The cost of {name!r}") for name, each in cost.items()}


def costs_of(
    cost: Mapping[str, float], actions: Sequence[Action], others: Sequence[Action]
) -> Array:
    """Each action's cost. A cost may also name one of the `others`, which earlier logs had."""
    names, costs = ActionNames([*others, *actions]), np.zeros(len(others) + len(actions))
    for name, amount in cost.items():
        if (index := names.find(name)) is None:
            raise Error(f"cost: {unknown('action', name, [action.name for action in actions])}")
        costs[index] = amount
    return costs[len(others) :]
