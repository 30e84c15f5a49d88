"""The evaluator for many states at once."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fcqldb.rules.conditions import RATIO, THRESHOLDS, Condition, Derived, Rule
from fcqldb.rules.policy import Mask, Policy
from fcqldb.rules.scorecard import Input, Number, Scorecard
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import EXACT_INTEGERS, State, Value

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]

_EVERY_STATE = slice(None)
_FEWEST_ROWS = 32
"""Fewer states are quicker one at a time."""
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

    @property
    def is_exact(self) -> bool:
        """Whether no number is so large that it may be an integer which a float has rounded."""
        return not any((np.abs(array) >= EXACT_INTEGERS).any() for array in self._arrays)

    def array(
        self, attribute: int | Derived, states: Integers | slice = _EVERY_STATE
    ) -> NDArray[Any]:
        """An attribute's array. That of a derived one holds `Derived.of` as floats."""
        if not isinstance(attribute, Derived):
            return self._arrays[attribute][states]
        first, second = self.array(attribute.first, states), self.array(attribute.second, states)
        if attribute.weight == RATIO:
            with np.errstate(over="ignore"):
                return np.asarray(first / np.where(second == 0, np.nan, second))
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

    def chosen(self, states: Integers) -> "Columns":
        """Some of the states, in a given order."""
        categories = [self.categories.get(index) for index in range(len(self._arrays))]
        chosen = self.from_arrays(self.attributes, [a[states] for a in self._arrays], categories)
        chosen.size = len(states)
        return chosen

    def states(self, places: Integers) -> list[State]:
        """Some of the states, as tuples."""
        table = np.empty((len(places), len(self.attributes)), object)
        for index in range(table.shape[1]):
            values = self.array(index, places)
            if index in self.categories:
                table[:, index] = np.array(self.categories[index], object)[values]
            else:
                table[:, index] = np.where(np.isnan(values), np.array(None), values)
        return list(map(tuple, table.tolist()))

    def input(self, read: Input) -> Floats | Flags:
        """An input's value in each state, as `Scorecard.read` has it."""
        if not isinstance(read, Number):
            return self.matching(read)
        values = self.array(read.attribute)
        return np.where(np.isnan(values), read.usual, values).clip(read.low, read.high)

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


class ArrayScorecard(Scorecard):
    """A scorecard that is summed by matrix products. It differs only by rounding.

    A product may round two equal rows differently. So actions that have the same factors are of one
    kind, which is summed once, and they tie.
    """

    @cached_property
    def _kinds(self) -> tuple[Floats, Integers]:
        """The factors of each kind of action, and each action's kind."""
        factors, kinds = np.unique(np.transpose(self.contrasts), axis=0, return_inverse=True)
        return factors, kinds.ravel()

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The waves' frequencies and phases, and the inputs' and waves' weights by kind."""
        frequencies = np.zeros((len(self.waves), len(self.inputs)))
        for row, wave in zip(frequencies, self.waves, strict=True):
            for place, frequency in wave.frequencies:
                row[place] += frequency
        weights = np.zeros((len(self.contrasts), len(self.inputs) + len(self.waves)))
        for column, contrast, weight in self.terms:
            weights[contrast, column] += weight
        by_kind = self._kinds[0] @ weights
        of_inputs, of_waves = map(np.ascontiguousarray, np.hsplit(by_kind, [len(self.inputs)]))
        return frequencies, np.array([wave.phase for wave in self.waves]), of_inputs, of_waves

    def values(self, state: State) -> list[float]:
        frequencies, phases, of_inputs, of_waves = self._arrays
        inputs = np.array(self.read(state), float)
        values = of_inputs.dot(inputs)
        if self.waves:
            values += of_waves.dot(np.cos(frequencies.dot(inputs) + phases))
        return list(values[self._kinds[1]].tolist())

    def batch(self, columns: Columns, precision: type = np.float64) -> Floats:
        """Actions by states. A lower `precision` is that of the cosines, which take the time."""
        frequencies, phases, of_inputs, of_waves = self._arrays
        values = np.empty((len(of_inputs), columns.size))
        for first in range(0, columns.size, _ROWS_AT_A_TIME):
            some = np.arange(first, min(first + _ROWS_AT_A_TIME, columns.size))
            inputs = np.array(list(map(columns.chosen(some).input, self.inputs)), float)
            waves = np.cos((frequencies @ inputs + phases[:, None]).astype(precision))
            values[:, some] = of_inputs @ inputs + of_waves @ waves
        return values[self._kinds[1]]


def batch_values(policy: Policy, columns: Columns, precision: type = np.float64) -> Floats:
    """`Policy.values` of a policy that sums, without its Q table, as actions by states."""
    return _rounded(_sums(policy, columns, precision), policy.resolution)


def _sums(policy: Policy, columns: Columns, precision: type) -> Floats:
    features = [each for each in policy.matcher.items if each.tier > policy.line_tiers]
    weights = np.reshape([each.values for each in features], (-1, len(policy.actions)))
    values: Floats = weights.T @ columns.matrix([each.rule for each in features])
    if isinstance(policy.scorecard, ArrayScorecard):
        values += policy.scorecard.batch(columns, precision)
    return values


def _rounded(values: Floats, resolution: float) -> Floats:
    return np.floor(values / resolution + 0.5) * resolution if resolution else values


def batch_narrowed(policy: Policy, columns: Columns, allowed: Flags) -> Flags:
    """`Policy.narrowed`, as actions by states."""
    for tier in range(1, policy.line_tiers + 1):
        features = [each for each in policy.matcher.items if each.tier == tier]
        weights = np.reshape([each.values for each in features], (-1, len(policy.actions)))
        allowed = best_of(weights.T @ columns.matrix([each.rule for each in features]), allowed)
    return allowed


def best_of(values: NDArray[Any], allowed: Flags) -> Flags:
    """For actions by states: the allowed actions that have the largest value."""
    masked = np.where(allowed, values, -np.inf)
    return np.asarray(allowed & (masked == masked.max(axis=0)))


def mask_flags(masks: Sequence[Mask], actions: int) -> Flags:
    """Actions by masks. A stored mask does not allow the actions that were added after it."""
    digits = "".join([mask.ljust(actions, "0") if mask else "1" * actions for mask in masks])
    return np.asarray(np.frombuffer(digits.encode(), "S1").reshape(-1, actions).T == b"1")


def values_batch(policy: Policy, states: Sequence[State]) -> Floats:
    """`Policy.values` for many states, as actions by states."""
    values = np.empty((len(policy.actions), len(states)))
    for rows, columns in _parts(policy, states):
        if columns is None:
            by_state = list(map(policy.values, states[rows]))
            values[:, rows] = np.reshape(by_state, (-1, len(policy.actions))).T
        else:
            values[:, rows] = _values_with_table(policy, columns, states[rows])
    return values


def greedy_batch(policy: Policy, states: Sequence[State], masks: Sequence[Mask]) -> list[int]:
    """`Policy.greedy` for many states."""
    actions: list[int] = []
    for rows, columns in _parts(policy, states):
        if columns is None:
            actions += policy.for_each(policy.greedy, states[rows], masks[rows])
            continue
        running = batch_narrowed(policy, columns, _allowed(policy, states[rows], masks[rows]))
        values = _values_with_table(policy, columns, states[rows])
        actions += best_of(values, running).argmax(axis=0).tolist()
    return actions


def probabilities_batch(
    policy: Policy, states: Sequence[State], masks: Sequence[Mask], drawing: dict[str, float]
) -> Iterator[list[float]]:
    """`Policy.probabilities` for many states, by the temperature and the epsilon in `drawing`."""
    temperature, epsilon = drawing.get("temperature"), drawing.get("epsilon", 0.0)
    for rows, columns in _parts(policy, states):
        if columns is None:
            of_one = partial(policy.probabilities, parameters=drawing)
            yield from (each for _, each in policy.for_each(of_one, states[rows], masks[rows]))
            continue
        allowed = _allowed(policy, states[rows], masks[rows])
        running = batch_narrowed(policy, columns, allowed)
        values = np.where(running, _values_with_table(policy, columns, states[rows]), -np.inf)
        gaps = values.max(axis=0) - values
        weights = np.exp(-gaps / temperature) if temperature else gaps == 0
        by_weight = weights * ((1.0 - epsilon) / weights.sum(axis=0))
        yield from (by_weight + allowed * (epsilon / allowed.sum(axis=0))).T.tolist()


def _parts(policy: Policy, states: Sequence[State]) -> Iterator[tuple[slice, Columns | None]]:
    """Slices of the states, each with its columns if matrix products give its values."""
    if not policy.is_one_sum or len(states) < _FEWEST_ROWS:
        yield _EVERY_STATE, None
        return
    for first in range(0, len(states), _ROWS_AT_A_TIME):
        rows = slice(first, first + _ROWS_AT_A_TIME)
        columns = Columns(policy.attributes, states[rows])
        yield rows, columns if columns.is_exact else None


def _values_with_table(policy: Policy, columns: Columns, states: Sequence[State]) -> Floats:
    values = _sums(policy, columns, np.float64)
    table = {place: row for place, row in enumerate(map(policy.q_row, states)) if row is not None}
    if table:
        values[:, list(table)] += np.transpose(list(table.values()))
    return _rounded(values, policy.resolution)


def _allowed(policy: Policy, states: Sequence[State], masks: Sequence[Mask]) -> Flags:
    if policy.prohibitions or any(masks):
        masks = list(map(policy.allowed, states, masks))
    return mask_flags(masks, len(policy.actions))
