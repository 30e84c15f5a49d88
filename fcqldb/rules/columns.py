"""The evaluator for many states at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcqldb.rules.conditions import THRESHOLDS, Condition
from fcqldb.rules.policy import Mask, Policy
from fcqldb.spaces.values import State, Value

_ROWS_AT_A_TIME = 4096


def passing(
    condition: Condition, column: NDArray[Any], categories: Sequence[Value] | None = None
) -> NDArray[np.bool_]:
    """`Condition.holds` for a column of indices into `categories`, or else of floats and NaN."""
    if categories is not None:
        return np.asarray(np.array([condition.holds(value) for value in categories], bool)[column])
    if condition.op in THRESHOLDS:
        return np.asarray(
            column <= condition.value if condition.op == "<=" else column > condition.value
        )
    named = np.isin(column, np.array(condition.members, dtype=float))
    named |= np.isnan(column) & (None in condition.members)
    return ~named if condition.op == "!=" else named


def greedy_batch(policy: Policy, states: Sequence[State], masks: Sequence[Mask]) -> list[int]:
    """`Policy.greedy` for many states. Where features only add up, that is a matrix product."""
    features = policy.matcher.items
    only_adds = policy.combine == "sum" and len({feature.tier for feature in features}) == 1
    if not only_adds or policy.prohibitions or any(masks):
        return policy.for_each(policy.greedy, states, masks)
    values = np.array([feature.values for feature in features])
    actions: list[int] = []
    for first in range(0, len(states), _ROWS_AT_A_TIME):
        signatures = policy.matcher.signatures(states[first : first + _ROWS_AT_A_TIME])
        actions += (_bit_matrix(signatures, len(features)) @ values).argmax(axis=1).tolist()
    in_table = {state: policy.greedy(state, None) for state in set(filter(policy.q_row, states))}
    return list(map(in_table.get, states, actions)) if in_table else actions


def _bit_matrix(bit_sets: list[int], count: int) -> NDArray[np.uint8]:
    width = count // 8 + 1
    packed = b"".join([bits.to_bytes(width, "little") for bits in bit_sets])
    rows = np.frombuffer(packed, np.uint8).reshape(len(bit_sets), width)
    return np.unpackbits(rows, axis=1, count=count, bitorder="little")
