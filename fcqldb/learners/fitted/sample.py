"""The `sample` table as arrays, for one round."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcqldb.rules.conditions import THRESHOLDS, Condition, Rule
from fcqldb.spaces.values import State, Value
from fcqldb.store.states import read_states
from fcqldb.store.writer import Store

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]

_FEW_VALUES = 32
_FAMILIAR_VISITS = 3
_SEEN_ONCE_SHARE = 0.3


def totals(groups: Integers, values: Floats | Integers, length: int = 0) -> Floats:
    """The sum of the values in each group."""
    return np.asarray(np.bincount(groups, values, length), float)


class Column:
    """One attribute of the sampled states, as codes into its distinct values."""

    def __init__(self, values: Sequence[Value], numeric: bool) -> None:
        distinct: Any = dict.fromkeys(values)
        self.has_missing = distinct.pop(None, False) is None
        self.present: list[Any] = sorted(distinct) if numeric else list(distinct)
        self.values: list[Value] = [*self.present, None] if self.has_missing else self.present
        self.is_continuous = numeric and len(self.present) > _FEW_VALUES
        code_of = dict(zip(self.values, range(len(self.values)), strict=True))
        self.codes: Integers = np.fromiter(map(code_of.__getitem__, values), np.intp, len(values))

    def passing(self, condition: Condition) -> Flags:
        """Which states pass a condition."""
        if condition.op in THRESHOLDS:
            above = condition.op == ">"
            edge = bisect_left(self.present, True, key=lambda v: condition.holds(v) == above)
            if above:
                return (self.codes >= edge) & (self.codes < len(self.present))
            return self.codes < edge
        return np.array([condition.holds(value) for value in self.values])[self.codes]


class Sample:
    """Rows are distinct transitions. Pairs are distinct (action, state), in that order."""

    def __init__(self, store: Store, rows: list[Any], known: dict[int, State]) -> None:
        """`known` is a cache of states by id, which is left holding those of this sample."""
        self.policy = store.policy
        self.actions = len(store.policy.actions)
        *numbers, masks = zip(*rows, strict=True)
        actions, state_ids, next_ids, steps = (np.array(n, np.intp) for n in numbers[:4])
        self.rewards, scatter, self.row_weights = (np.array(n, float) for n in numbers[4:])
        self.reward_scatter = float(scatter @ (self.row_weights / steps))

        self.continues: Integers = np.flatnonzero(next_ids)
        self.state_ids: Integers = np.union1d(state_ids, next_ids[self.continues])
        ids = self.state_ids.tolist()
        known.update(read_states(store.database, set(ids).difference(known)))
        self.states = [known[state_id] for state_id in ids]
        known.clear()
        known.update(zip(ids, self.states, strict=True))

        keys = actions * len(ids) + np.searchsorted(self.state_ids, state_ids)
        self.pair_keys, self.row_pairs = np.unique(keys, return_inverse=True)
        self.pair_actions, self.pair_states = np.divmod(self.pair_keys, len(ids))
        self.pair_steps = totals(self.row_pairs, steps)
        self.weights = totals(self.row_pairs, self.row_weights)
        self.squared_weights = totals(self.row_pairs, self.row_weights**2 / steps)
        """Of each pair's steps. It equals `weights` until the sample is thinned."""
        edges = np.searchsorted(self.pair_actions, np.arange(self.actions + 1))
        self.spans = [slice(*edge) for edge in pairwise(edges)]
        """Each action's pairs."""

        self.next_states = np.searchsorted(self.state_ids, next_ids[self.continues])
        self._passing: dict[Condition, Flags] = {}
        self.next_allowed = self._allowed([masks[row] for row in self.continues])
        """Actions by continuing rows: those that may be taken next. True if all always may."""

        visits = totals(self.pair_states, self.pair_steps, len(ids))
        self.is_small_world = bool((visits == 1).sum() < _SEEN_ONCE_SHARE * (visits > 0).sum())
        """Whether states recur, so that a table over them can be filled."""
        self.familiar: Flags = visits >= (1 if self.is_small_world else _FAMILIAR_VISITS)
        """The states that may have a Q-table row."""

    def _allowed(self, masks: list[str]) -> Flags | bool:
        if not masks or not (any(masks) or self.policy.prohibitions):
            return True
        flags = "".join(mask.ljust(self.actions, "1") for mask in masks)
        allowed = np.frombuffer(flags.encode(), "S1").reshape(-1, self.actions).T == b"1"
        for prohibition in self.policy.prohibitions:
            allowed[prohibition.forbids] &= ~self.matching(prohibition.rule)[self.next_states]
        return np.ascontiguousarray(allowed | ~allowed.any(axis=0))

    @cached_property
    def available(self) -> Flags:
        """Actions by states: those known to be allowed there at times."""
        available = np.full((self.actions, len(self.states)), self.next_allowed is True)
        if not isinstance(self.next_allowed, bool):
            actions, rows = np.nonzero(self.next_allowed)
            available[actions, self.next_states[rows]] = True
            available.ravel()[self.pair_keys] = True
        return available

    @cached_property
    def untried(self) -> Flags:
        """Actions by states: those of familiar states that are available and were never taken."""
        untried = self.available & self.familiar
        untried.ravel()[self.pair_keys] = False
        return untried

    @cached_property
    def standstills(self) -> tuple[Integers, Integers]:
        """The continuing rows whose action changed nothing and may be repeated, and the actions."""
        pairs = self.row_pairs[self.continues]
        allowed = np.broadcast_to(self.next_allowed, (self.actions, len(pairs)))
        same = allowed[self.pair_actions[pairs], np.arange(len(pairs))]
        for column in self.columns[: self.policy.observed]:
            same &= column.codes[self.pair_states[pairs]] == column.codes[self.next_states]
        return np.flatnonzero(same), self.pair_actions[pairs[same]]

    @cached_property
    def columns(self) -> list[Column]:
        """The states, by attribute."""
        by_attribute = zip(*self.states, strict=True)
        return [
            Column(values, attribute.kind == "number")
            for values, attribute in zip(by_attribute, self.policy.attributes, strict=True)
        ]

    def matching(self, rule: Rule) -> Flags:
        """Which states match a rule."""
        matches = np.ones(len(self.states), bool)
        for condition in rule:
            if condition not in self._passing:
                self._passing[condition] = self.columns[condition.attribute].passing(condition)
            matches &= self._passing[condition]
        return matches

    def matrix(self, rules: Sequence[Rule]) -> Flags:
        """Rules by states."""
        return np.array([self.matching(rule) for rule in rules])

    def pair_means(self, row_values: Floats) -> Floats:
        """The weighted mean over each pair's rows."""
        means: Floats = totals(self.row_pairs, self.row_weights * row_values) / self.weights
        return means

    def scatter(self, row_values: Floats, pair_means: Floats) -> float:
        """The weighted sum of squares of the steps about their pairs' means."""
        deviations = row_values - pair_means[self.row_pairs]
        return float(self.row_weights @ deviations**2) + self.reward_scatter
