"""What each action costs."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from fcqldb.errors import Error, unknown
from fcqldb.limits import MAX_REWARD
from fcqldb.spaces.actions import Action
from fcqldb.spaces.offers import action_places
from fcqldb.spaces.values import tidy
from fcqldb.tables.table import Array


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
    places, costs = action_places([*others, *actions]), np.zeros(len(others) + len(actions))
    for name, amount in cost.items():
        if tidy(name) not in places:
            raise Error(f"cost: {unknown('action', name, [action.name for action in actions])}")
        costs[places[tidy(name)]] = amount
    return costs[len(others) :]
