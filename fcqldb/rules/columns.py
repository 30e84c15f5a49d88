"""The evaluator for many states at once."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fcqldb.rules.baseline import FARTHEST, Baseline
from fcqldb.rules.conditions import THRESHOLDS, Condition, Derived, Rule
from fcqldb.rules.policy import Mask, Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State, Value

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]

_EVERY_STATE = slice(None)
_ROWS_AT_A_TIME = 4096
_REMEMBERED_FLAGS = 50_000_000


class Columns:
    """Many states, held by attribute, and which of them a rule matches.

    A numeric attribute's array holds floats, with NaN for a missing value. Any other holds indices
    into its `categories`. Where a method takes `states`, they are indices of the states to look at.
    """

    def __init__(self, attributes: Sequence[Attribute], states: Sequence[State]) -> None:
        self.attributes = attributes
        self.size = len(states)
        self.categories: dict[int | Derived, list[Value]] = {}
        self._arrays: list[NDArray[Any]] = []
        self._passing: dict[Condition, Flags] = {}
        columns = zip(*states, strict=True) if states else [()] * len(attributes)
        for index, (attribute, values) in enumerate(zip(attributes, columns, strict=True)):
            if attribute.kind == "number":
                self._arrays.append(np.array(values, float))
            else:
                codes: dict[Value, int] = {}
                self._arrays.append(coded(values, codes))
                self.categories[index] = list(codes)

    @classmethod
    def from_arrays(
        cls,
        attributes: Sequence[Attribute],
        arrays: Sequence[NDArray[Any]],
        categories: Sequence[list[Value] | None],
    ) -> Self:
        """Take each attribute's array as it is, and its categories, or None if it is numeric."""
        columns = cls(attributes, ())
        columns.size, columns._arrays = len(arrays[0]) if arrays else 1, list(arrays)
        columns.categories = {i: each for i, each in enumerate(categories) if each is not None}
        return columns

    def array(
        self, attribute: int | Derived, states: Integers | slice = _EVERY_STATE
    ) -> NDArray[Any]:
        """An attribute's array. That of a derived one holds `Derived.of` as floats."""
        if not isinstance(attribute, Derived):
            return self._arrays[attribute][states]
        first, second = self.array(attribute.first, states), self.array(attribute.second, states)
        if attribute.weight:
            with np.errstate(over="ignore"):
                return np.asarray(first + attribute.weight * second)
        if attribute.first in self.categories:
            codes = {value: code for code, value in enumerate(self.categories[attribute.first])}
            codes.pop(None, None)
            second = np.array([codes.get(v, -1) for v in self.categories[attribute.second]])[second]
        return np.asarray(first == second, float)

    def passing(self, condition: Condition, states: Integers | slice = _EVERY_STATE) -> Flags:
        """Which states pass a condition, as `Condition.holds` has it."""
        column = self.array(condition.attribute, states)
        if (categories := self.categories.get(condition.attribute)) is not None:
            return np.asarray(np.array(list(map(condition.holds, categories)), bool)[column])
        if condition.op in THRESHOLDS:
            return np.asarray(
                column <= condition.value if condition.op == "<=" else column > condition.value
            )
        named = np.isin(column, np.array(condition.members, dtype=float))
        named |= np.isnan(column) & (None in condition.members)
        return ~named if condition.op == "!=" else named

    def matching(self, rule: Rule, states: Integers | None = None) -> Flags:
        """Which states match a rule."""
        matches = np.ones(self.size if states is None else len(states), bool)
        for condition in rule:
            matches &= self._known(condition) if states is None else self.passing(condition, states)
        return matches

    def matrix(self, rules: Sequence[Rule]) -> Flags:
        """Which states match each rule, as rules by states."""
        return np.array(list(map(self.matching, rules)), bool).reshape(len(rules), self.size)

    def standardised(
        self, attribute: int, centre: float, spread: float, states: Integers | slice = _EVERY_STATE
    ) -> Floats:
        """A number's distance from a centre, in spreads. That of a missing one is 0."""
        with np.errstate(over="ignore"):
            scaled = (self.array(attribute, states) - centre) / spread
        return np.asarray(np.clip(np.nan_to_num(scaled), -FARTHEST, FARTHEST))

    def baseline(self, baseline: Baseline) -> Floats:
        """`Baseline.of` for every state, up to rounding."""
        values = np.zeros(self.size)
        for rule, value in baseline.rules.items():
            values += value * self.matching(rule)
        places = {index: place for place, index in enumerate(baseline.scales)}
        frequencies = np.zeros((len(places), len(baseline.waves)))
        for column, wave in enumerate(baseline.waves):
            for index, frequency in wave.frequencies:
                frequencies[places[index], column] = frequency
        weights, phases = [w.weight for w in baseline.waves], [w.phase for w in baseline.waves]
        for first in range(0, self.size if places else 0, _ROWS_AT_A_TIME):
            rows = slice(first, first + _ROWS_AT_A_TIME)
            scaled = [self.standardised(i, *scale, rows) for i, scale in baseline.scales.items()]
            values[rows] += np.cos(np.transpose(scaled) @ frequencies + phases) @ weights
        return values

    def _known(self, condition: Condition) -> Flags:
        if condition not in self._passing:
            if len(self._passing) * self.size > _REMEMBERED_FLAGS:
                self._passing.clear()
            self._passing[condition] = self.passing(condition)
        return self._passing[condition]


def coded(values: Sequence[Any], codes: dict[Any, int]) -> Integers:
    """Number values in the order in which they first appear, going on from `codes`."""
    for value in dict.fromkeys(values):
        codes.setdefault(value, len(codes))
    return np.fromiter(map(codes.__getitem__, values), np.intp, len(values))


def alike(flags: Flags) -> Integers:
    """For flags by states: a number for each state, which those with the same flags share."""
    kinds = np.zeros(flags.shape[1], np.intp)
    for first in range(0, len(flags), 32):
        some = flags[first : first + 32]
        keys = (kinds << 32) + (1 << np.arange(len(some))) @ some
        kinds = np.unique(keys, return_inverse=True)[1]
    return kinds


def baselines(policy: Policy, states: Sequence[State]) -> Floats:
    """The baseline in each state. Only waves are worth the columns."""
    if len(states) > 1 and policy.baseline.waves:
        return Columns(policy.attributes, states).baseline(policy.baseline)
    return np.array(list(map(policy.baseline.of, states)), float)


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
