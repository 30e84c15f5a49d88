"""The terms of the regression: each is a column over the states, times a contrast of actions."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fcqldb.model.batch import Batch
from fcqldb.rules.columns import Columns, Floats, Integers
from fcqldb.rules.conditions import Condition, Rule
from fcqldb.rules.contrasts import EVERY_ACTION
from fcqldb.rules.scorecard import Input, Number, Wave, places_read
from fcqldb.search.conditions import common_values
from fcqldb.store.run import Run

Singles = NDArray[np.float32]

MOST_INPUTS = 200
"""Of a wider state, the attributes that alone tell most are used. Features may test any."""
MOST_SLOPES = 700
"""Inputs times contrasts. The regression's time grows with the square of its terms."""
WAVES = 256
"""For the level, and as many terms again for the actions. Fewer do not hold a pendulum's values."""
FREQUENCIES = (0.5, 1.0, 2.0)
"""In radians for each standard deviation. Each is a group of its own."""
WAVE_INPUTS = 4
"""A wave depends on one input, or on up to so many."""
REACH = 5.0
"""A number counts as at most so many standard deviations from its mean."""
DORMANT = 1e-3
"""A group of waves that explained less than this share has a quarter of its terms, to save time."""

_LEVEL = {EVERY_ACTION: 1.0}


class Effect(NamedTuple):
    """A feature: a rule with one weight on a contrast. A family has `EVERY_ACTION`."""

    rule: Rule
    contrast: int


class _Direction(NamedTuple):
    """A way in which actions can differ, as a sum of contrasts that is 0 on average."""

    group: str
    is_smooth: bool
    shares: dict[int, float]


class Basis:
    """Chooses the inputs and the waves for a batch, and lays out the terms in groups."""

    def __init__(
        self,
        run: Run,
        batch: Batch,
        attributes: Sequence[int],
        last: Mapping[str, float],
        banned: Collection[Rule],
    ) -> None:
        """`attributes` come most telling first, and `last` has the last model's figures."""
        self._run, self._batch, self._last = run, batch, last
        self.inputs: list[Input] = [()]
        self._scales = [(0.0, 1.0)]
        """Each input's mean and spread."""
        self.waves: list[Wave] = []
        """Over the standardised inputs."""
        self.groups: list[str] = []
        """That of each term."""
        self._parts: list[tuple[int, int, int, float]] = []
        """A term, with one of the columns and contrasts that it sums, and the coefficient."""
        self._random = np.random.default_rng(run.seed)
        for attribute in attributes:
            for read in _inputs_of(batch.columns, attribute):
                if len(self.inputs) < MOST_INPUTS and read not in banned:
                    self._add_input(read, _scale_of(batch.columns, read))
        plain = np.arange(1, len(self.inputs))
        own = self._add_own_inputs(banned)
        directions = _directions(run)
        self._add_slopes(plain, directions)
        self._add_waves(plain, [each for each in directions if each.is_smooth])
        self._add_own_terms(own)
        self._smooth_terms, self._smooth_parts = len(self.groups), len(self._parts)
        self._smooth_columns = self._evaluated()

    def _add_input(self, read: Input, scale: tuple[float, float]) -> int:
        self.inputs.append(read)
        self._scales.append(scale)
        return len(self.inputs) - 1

    def _add_term(self, group: str, columns: Sequence[int], shares: dict[int, float]) -> None:
        term = len(self.groups)
        self.groups.append(group)
        self._parts += [(term, column, *share) for column in columns for share in shares.items()]

    def _add_wave(self, phase: float, inputs: Sequence[int], frequencies: Sequence[float]) -> int:
        self.waves.append(Wave(phase, tuple(zip(inputs, frequencies, strict=True))))
        return len(self.inputs) + len(self.waves) - 1

    def _drawn(self, count: int, chances: Floats) -> list[tuple[float, Integers, list[float]]]:
        """Phases, inputs and frequencies. The inputs are drawn by their chances."""
        if not len(chances):
            return []
        random = self._random
        phases = random.uniform(0, 2 * np.pi, WAVES)
        normals = random.normal(size=(WAVES, WAVE_INPUTS))
        orders = (random.exponential(size=(len(chances), WAVES)).T / chances).argsort(axis=1)
        drawn = []
        for wave in range(count):
            turn, band = divmod(wave, len(FREQUENCIES))
            used = 1 + turn % min(len(chances), WAVE_INPUTS)
            frequencies = normals[wave, :used] * FREQUENCIES[band] / used**0.5
            drawn.append((float(phases[wave]), orders[wave, :used], frequencies.tolist()))
        return drawn

    def _add_slopes(self, plain: Integers, directions: Sequence[_Direction]) -> None:
        """The level, and each direction of the actions, get a constant and a slope by input."""
        self._add_term("level constant", [0], _LEVEL)
        for direction in directions:
            self._add_term(f"{direction.group} constant", [0], direction.shares)
        if len(plain) * len(directions) >= MOST_SLOPES // 7:
            directions = [each for each in directions if each.is_smooth]
        for place in plain.tolist():
            kind = "slopes" if isinstance(self.inputs[place], Number) else "indicators"
            self._add_term(f"level {kind}", [place], _LEVEL)
            if place == 1 or place * len(directions) <= MOST_SLOPES:
                for direction in directions:
                    self._add_term(f"{direction.group} {kind}", [place], direction.shares)

    def _add_waves(self, plain: Integers, directions: Sequence[_Direction]) -> None:
        """They mostly read the attributes with which the last model's values changed steeply."""
        attributes = [_attribute_of(self.inputs[place]) for place in plain]
        steepness = [self._last.get(self._steepness_name(each), 1.0) for each in attributes]
        chances = np.divide(steepness, [attributes.count(each) for each in attributes])
        has_numbers = any(isinstance(read, Number) for read in self.inputs)
        pairs = len(self._batch.cells)
        count = min(WAVES if has_numbers else WAVES // 4, pairs // 2)
        for_each_direction = min(WAVES, pairs / 2) / max(len(directions), 1)
        rooms = [("level", _LEVEL, float(count))]
        rooms += [(each.group, each.shares, for_each_direction) for each in directions]
        for wave, (phase, inputs, frequencies) in enumerate(self._drawn(count, chances)):
            terms = []
            for name, shares, room in rooms:
                group = f"{name} waves of frequency {FREQUENCIES[wave % len(FREQUENCIES)]:g}"
                if wave + 1 <= (room / 4 if self._last.get(group, 1.0) < DORMANT else room):
                    terms.append((group, shares))
            if terms:
                column = self._add_wave(phase, plain[inputs].tolist(), frequencies)
                for group, shares in terms:
                    self._add_term(group, [column], shares)

    def _add_own_inputs(self, banned: Collection[Rule]) -> list[dict[int, int]]:
        """For each input on an own attribute: its place, by action."""
        families, batch = self._run.families, self._batch
        if not families.own:
            return []
        pairs = families.columns(batch.columns, batch.pair_states, batch.pair_actions)
        own = []
        for attribute in families.own:
            places = families.places(attribute)
            for read in _inputs_of(pairs, attribute)[: MOST_INPUTS // len(places) + 1]:
                scale = _scale_of(pairs, read)
                if isinstance(read, Number):
                    members: dict[int, Input] = {
                        action: read._replace(attribute=place) for action, place in places.items()
                    }
                else:
                    members = {**families.members(read)}
                if not any(each in banned for each in members.values()):
                    own.append({a: self._add_input(each, scale) for a, each in members.items()})
        return own

    def _add_own_terms(self, own: list[dict[int, int]]) -> None:
        """All actions share a weight on their own input or wave, and the level has their sum."""
        columns = [("own inputs", places) for places in own]
        numbers = [each for each in own if isinstance(self.inputs[min(each.values())], Number)]
        count = WAVES // max(len(self._run.actions), 8)
        for phase, inputs, frequencies in self._drawn(count, np.ones(len(numbers))):
            used = [numbers[index] for index in inputs]
            waves = {
                action: self._add_wave(phase, [each[action] for each in used], frequencies)
                for action in used[0]
                if all(action in each for each in used)
            }
            if waves:
                columns.append(("own waves", waves))
        for group, places in columns:
            self._add_family(group, places)
            summed = {EVERY_ACTION: len(places) ** -0.5}
            self._add_term(f"level {group}", list(places.values()), summed)

    def _add_family(self, group: str, places: dict[int, int]) -> None:
        term, singles = len(self.groups), self._run.contrasts.singles
        self.groups.append(group)
        self._parts += [(term, column, singles[action], 1.0) for action, column in places.items()]

    def _evaluated(self) -> Singles:
        """Columns by states."""
        columns = np.empty((len(self.inputs) + len(self.waves), self._batch.size), np.float32)
        for row, read, (mean, spread) in zip(columns, self.inputs, self._scales, strict=False):
            row[:] = (self._batch.columns.input(read) - mean) / spread
        inputs, waves = np.vsplit(columns, [len(self.inputs)])
        angles = np.zeros((len(self.waves), len(self.inputs)), np.float32)
        for row, (phase, frequencies) in zip(angles, self.waves, strict=True):
            row[0] = phase
            for place, frequency in frequencies:
                row[place] = frequency
        np.cos(np.matmul(angles, inputs, out=waves), out=waves)
        return columns

    def use(self, features: Sequence[Effect]) -> None:
        """Put a term for each feature after the smooth terms, in place of earlier features."""
        del self.groups[self._smooth_terms :], self._parts[self._smooth_parts :]
        families, rules = self._run.families, list[Rule]()
        for rule, contrast in features:
            first = len(self._smooth_columns) + len(rules)
            if families.is_family(rule):
                members = families.members(rule)
                self._add_family("features", {a: first + i for i, a in enumerate(members)})
                rules += members.values()
            else:
                self._add_term("features", [first], {contrast: 1.0})
                rules.append(rule)
        self._matches = self._batch.columns.matrix(rules).astype(np.float32)
        terms, columns, contrasts, coefficients = map(np.array, zip(*self._parts, strict=True))
        self._terms, self._columns, self._contrasts = terms, columns, contrasts
        self._coefficients = coefficients
        self.width = len(self._smooth_columns) + len(rules)
        shape = len(self._run.contrasts.names) * self.width, len(self.groups)
        self._spread = csr_array((coefficients, (contrasts * self.width + columns, terms)), shape)

    def design(self, states: Integers, actions: Integers) -> Singles:
        """Terms by pairs, which must be in the order of their actions."""
        design = np.empty((len(self.groups), len(states)), np.float32)
        starts = np.searchsorted(self._terms, np.arange(len(self.groups) + 1))
        for action in np.unique(actions):
            span = slice(*np.searchsorted(actions, [action, action + 1]))
            factors = self._run.contrasts.factors[self._contrasts, action] * self._coefficients
            parts = (factors.astype(np.float32), self._columns, starts)
            columns = [each.take(states[span], axis=1) for each in self._blocks]
            design[:, span] = csr_array(parts, (len(self.groups), self.width)) @ np.vstack(columns)
        return design

    @property
    def _blocks(self) -> tuple[Singles, Singles]:
        return self._smooth_columns, self._matches

    def values(self, solutions: Floats, states: Integers | None = None) -> Singles:
        """For several rows of weights on the terms: actions by some states, or by all."""
        factors = self._run.contrasts.factors
        by_contrast = (self._spread @ solutions.T).T.reshape(len(solutions), -1, self.width)
        weights = (factors.T @ by_contrast).reshape(-1, self.width).astype(np.float32)
        smooth, matches = np.hsplit(weights, [len(self._smooth_columns)])
        columns, holds = (each if states is None else each[:, states] for each in self._blocks)
        values: Singles = smooth @ columns + matches @ holds
        return values.reshape(len(solutions), -1, values.shape[1])

    def sums(self, by_pair: Floats) -> Floats:
        """For several rows of amounts: the sum over the pairs of each term times the amount."""
        factors, batch = self._run.contrasts.factors, self._batch
        cells = np.zeros((len(by_pair), factors.shape[1] * batch.size), np.float32)
        cells[:, batch.cells] = by_pair
        by_action = cells.reshape(-1, batch.size).T
        by_column = np.vstack([block @ by_action for block in self._blocks]).T
        by_contrast = factors @ by_column.reshape(len(by_pair), -1, self.width)
        return np.asarray((self._spread.T @ by_contrast.reshape(len(by_pair), -1).T).T)

    def in_own_units(self, solutions: Floats) -> tuple[list[Wave], Floats]:
        """The waves, and rows of weights by contrast and column, for inputs in their own units."""
        means, spreads = np.transpose(self._scales)
        waves = [
            Wave(
                float(phase - sum(f * means[i] / spreads[i] for i, f in frequencies)),
                tuple((i, float(f / spreads[i])) for i, f in frequencies),
            )
            for phase, frequencies in self.waves
        ]
        weights = (self._spread @ solutions.T).T.reshape(len(solutions), -1, self.width)
        weights = weights[:, :, : len(self._smooth_columns)].copy()
        weights[:, :, : len(means)] /= spreads
        weights[:, :, 0] -= weights[:, :, : len(means)] @ means
        return waves, weights

    def _steepness_name(self, attribute: int) -> str:
        return f"steepness in {self._run.attributes[attribute].name}"

    def steepness(self, solution: Floats) -> dict[str, float]:
        """For each attribute, how steeply some weights' values change with it. Their mean is 1."""
        weights = (self._spread @ solution).reshape(-1, self.width)
        by_action = self._run.contrasts.factors.T @ weights
        shares = np.zeros(len(self.inputs))
        for part in (by_action.mean(axis=0, keepdims=True), by_action - by_action.mean(axis=0)):
            squares = (part**2).mean(axis=0)
            slopes = squares[: len(self.inputs)].copy()
            for square, wave in zip(squares[len(self.inputs) :], self.waves, strict=False):
                for place, frequency in wave.frequencies:
                    slopes[place] += square * frequency**2 / 2
            slopes *= self._smooth_columns[: len(self.inputs), :1000].var(axis=1)
            shares += slopes / (slopes.sum() or 1.0)
        attributes = np.array([_attribute_of(read) for read in self.inputs[1:]], np.intp)
        steepness = np.sqrt(np.bincount(attributes, shares[1:]))
        steepness = steepness / (steepness.sum() or 1.0) * len(steepness) + 0.05
        return {
            self._steepness_name(each): float(steepness[each]) for each in np.unique(attributes)
        }


def is_targeting(group: str) -> bool:
    """Whether a group's terms can favour one action in one state and another elsewhere."""
    return not group.startswith("level") and not group.endswith("constant")


def _attribute_of(read: Input) -> int:
    return places_read(read)[0]


def _inputs_of(columns: Columns, attribute: int) -> list[Input]:
    """A number and whether it is missing, or an indicator for each value of a category."""
    if attribute in columns.categories:
        values = common_values(columns, attribute)
        needed = values[1:] if len(values) == 2 else values
        return [(Condition(attribute, "=", value),) for value in needed]
    numbers = columns.array(attribute)
    known = numbers[~np.isnan(numbers)]
    inputs: list[Input] = []
    if len(known) and known.min() < known.max():
        mean, reach = float(known.mean()), REACH * float(known.std())
        inputs.append(Number(attribute, mean, mean - reach, mean + reach))
    if 0 < len(known) < len(numbers):
        inputs.append((Condition(attribute, "=", None),))
    return inputs


def _scale_of(columns: Columns, read: Input) -> tuple[float, float]:
    values = columns.input(read)
    spread = float(values.std()) if isinstance(read, Number) else 1.0
    return float(values.mean()), spread or 1.0


def _directions(run: Run) -> list[_Direction]:
    """Only the smooth ones get waves. Many ordered actions leave those to their slow cosines."""
    contrasts, found = run.contrasts, []
    for part, values in enumerate(contrasts.choices):
        if part in contrasts.leads:
            found.append(_Direction("action", True, {contrasts.leads[part]: 2**0.5}))
        elif len(values) > 2:
            centred = ({value: 1.0, EVERY_ACTION: -1 / len(values)} for value in values)
            is_smooth = len(values) <= 12 or contrasts.level is None
            found += [_Direction("action", is_smooth, shares) for shares in centred]
    for first, *others in contrasts.cosines:
        found.append(_Direction("trend", True, {first: 1.0}))
        found += [_Direction("bend", True, {cosine: 1.0}) for cosine in others[:2]]
        found += [_Direction("ripple", False, {cosine: 1.0}) for cosine in others[2:]]
    return found
