"""Find the split of some states that best tells those with a mark from those without.

A split is scored by its likelihood ratio in nats, less the log of the number of splits like it. It
counts every cut of a number, which the beam search cannot, and so sees a handful of states in many.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, expit, xlogy

from fcqldb.rules.columns import Columns, Flags, Floats, Integers
from fcqldb.rules.conditions import Condition, Derived, Rule
from fcqldb.search.conditions import plain_number, short_number

_BINS = 32
"""The screen counts so many ranges of a number, and a cut is priced as one choice among so many."""
_TRIED = 6
"""The attributes that pass the screen."""
_SCREENED_VALUES = 2_000_000
_TABLED = 10_000
"""The most states in a table of two attributes."""
_UNMARKED = 10
"""More unmarked states than so many for each marked one add next to no evidence."""
_SLOPES = 8.0
"""In units of their spreads, neither term of a sum is over so many times the other."""
_DIGITS = 4
_DIGIT = 4.0
"""The price of each digit of a sum's weight: about the log of the choices that it adds."""
_CHANCE_GAIN = 0.1
"""Some weight or other can always gain a few states, so a weight also costs this share of them."""
_COMPARISON, _WEIGHTED = 1.5, 0.8
"""What `x - y` and `x - 0.7 * y` count for against a single attribute. Loggers often compare two
numbers, and seldom weigh them."""
_LARGEST = 1e100
"""Beyond this a sum's spread could overflow."""
_ENTANGLED = 5.0
"""Two attributes tell the marks together if their table is so many standard errors from chance."""


class Marked(NamedTuple):
    """Places in some columns, each with a mark or without, and how much of a state it counts as."""

    states: Integers
    marks: Flags
    weights: Floats

    def chosen(self, places: Integers | Flags) -> "Marked":
        """Those at some places."""
        return Marked(self.states[places], self.marks[places], self.weights[places])

    def evidence(self, inside: Flags) -> float:
        """How many nats some of them differ by from the rest."""
        return float(_nats(*_counts(inside, self, 2).T))


class Split(NamedTuple):
    """Rules that match no state in common."""

    nats: float
    """Of the side that differs most from the rest."""
    price: float
    sides: Sequence[Rule]

    @property
    def score(self) -> float:
        """Rounded, so that machines agree."""
        return round(float(self.nats - self.price), 6)


class Divider:
    """Splits on some attributes of one set of columns."""

    def __init__(self, columns: Columns, attributes: Sequence[int]) -> None:
        self._columns, self._attributes = columns, attributes

    def best(self, every: Marked, toll: float) -> Split | None:
        """The best split, with a toll added to its price. Some, not all, must have a mark.

        If none is significant but two attributes are entangled, it halves one, with a score of 0.
        """
        marked, unmarked = np.flatnonzero(every.marks), np.flatnonzero(~every.marks)
        some = every.chosen(np.append(marked, evenly(unmarked, _UNMARKED * len(marked))))
        splits = {}
        for attribute in self._screened(some):
            if found := list(self._splits(attribute, some)):
                splits[attribute] = max(found, key=lambda split: split.score)
        if not splits:
            return None
        ranked = sorted(splits, key=lambda attribute: -splits[attribute].score)
        best, numbers = splits[ranked[0]], [a for a in ranked if a not in self._columns.categories]
        if best.score <= toll:
            sample = some.chosen(evenly(np.arange(len(some.states)), _TABLED))
            if (halved := self._entangled(ranked, sample)) is not None:
                values = self._columns.array(halved, some.states)
                distinct = np.unique(values)
                halves = some._replace(marks=np.isin(values, distinct[: len(distinct) // 2]))
                halving = max(self._splits(halved, halves), key=lambda split: split.nats)
                return halving._replace(nats=halving.price + toll, price=halving.price + toll)
        elif len(numbers) > 1:
            diagonals = self._diagonals(min(numbers[:2]), max(numbers[:2]), some)
            diagonal, worth = max(diagonals, key=lambda each: each[0].score, default=(best, 0))
            best = diagonal if worth * diagonal.score > best.score else best
        return best._replace(price=best.price + toll)

    def _splits(self, attribute: int, some: Marked) -> Iterator[Split]:
        is_category = attribute in self._columns.categories
        return self._sets(attribute, some) if is_category else self._ranges(attribute, some)

    @cached_property
    def _bins(self) -> NDArray[np.uint8]:
        """States by attributes. A number's bins are narrow at its ends, where gaps tend to be."""
        size, reach = self._columns.size, log(self._columns.size / 8 + 2)
        edges = (size * expit(np.linspace(-reach, reach, _BINS - 1))).astype(int)
        bins = np.empty((size, len(self._attributes)), np.uint8)
        for place, attribute in enumerate(self._attributes):
            values = self._columns.array(attribute)
            if attribute not in self._columns.categories:
                values = np.sort(values)[edges].searchsorted(values)
            bins[:, place] = values % _BINS
        return bins

    def _screened(self, some: Marked) -> Sequence[int]:
        """The attributes that hint most at the marks, and those with too many values to tell."""
        count = len(self._attributes)
        if count <= _TRIED:
            return self._attributes
        sizes = np.array([len(self._columns.categories.get(a, ())) for a in self._attributes])
        counts = np.zeros((2, count, _BINS))
        for side, chosen in zip(counts, (some.marks, ~some.marks), strict=True):
            states = evenly(some.states[chosen], _SCREENED_VALUES // count)
            cells = self._bins[states] + _BINS * np.arange(count)
            side += np.bincount(cells.ravel(), minlength=side.size).reshape(side.shape)
        totals = counts.sum(axis=2, keepdims=True)
        cuts = _chi_square(counts.cumsum(axis=2), totals).max(axis=1) * (sizes == 0)
        hints = np.maximum(cuts, _chi_square(counts, totals).max(axis=1)) * (sizes <= _BINS)
        places = {*np.argsort(-hints.round(6), kind="stable")[:_TRIED], *np.where(sizes > _BINS)[0]}
        return [self._attributes[place] for place in sorted(places)]

    def _entangled(self, attributes: list[int], some: Marked) -> int | None:
        """An attribute that tells the marks only with another, as on a chessboard."""
        bins = {}
        for attribute in attributes:
            ranks = np.unique(self._columns.array(attribute, some.states), False, True)[1]
            bins[attribute] = ranks * _BINS // (ranks.max() + 1)
        rate = np.average(some.marks, weights=some.weights)
        for first, second in combinations(attributes, 2):
            counts = _counts(_BINS * bins[first] + bins[second], some, _BINS**2)
            sizes = counts.sum(axis=0)
            squares = (counts[0] - rate * sizes)[sizes > 0] ** 2 / sizes[sizes > 0]
            excess = squares.sum() / (rate - rate**2 + 1e-9) - len(squares)
            if excess > _ENTANGLED * (2 * len(squares)) ** 0.5:
                return first
        return None

    def _sets(self, attribute: int, some: Marked) -> Iterator[Split]:
        """The categories with the fewest marks, against the rest."""
        categories = self._columns.categories[attribute]
        counts = _counts(self._columns.array(attribute, some.states), some, len(categories))
        seen = np.flatnonzero(counts.any(axis=0))
        order = seen[np.lexsort((-counts[1, seen], counts[0, seen] / counts[:, seen].sum(axis=0)))]
        low, sizes = counts[:, order].cumsum(axis=1)[:, :-1], np.arange(1, len(order))
        gains = _nats(low, counts.sum(axis=1, keepdims=True) - low)
        prices = -betaln(sizes + 1, len(order) - sizes + 1)
        if len(sizes):
            size = int((gains - prices).argmax()) + 1
            parts = order[:size], np.setdiff1d(range(len(categories)), order[:size])
            sides = [(one_of(attribute, [categories[code] for code in part]),) for part in parts]
            yield Split(gains[size - 1], prices[size - 1], sides)

    def _ranges(self, attribute: int | Derived, some: Marked) -> Iterator[Split]:
        """The best cut, and the widest range without a mark. Missing values are a side too."""
        distinct, codes = np.unique(self._columns.array(attribute, some.states), False, True)
        count = int(np.count_nonzero(~np.isnan(distinct)))
        counts = _counts(codes, some, count + 1)
        below = np.hstack([np.zeros((2, 1)), counts[:, :count].cumsum(axis=1)])
        missing = [(Condition(attribute, "=", None),)] * (count < len(distinct))

        def split(price: float, *gaps: int) -> Split:
            """Gap i lies below the i-th value."""
            inner = sorted(set(gaps) - {0, count})
            cuts = [short_number(distinct[g - 1].item(), distinct[g].item(), False) for g in inner]
            lows = [(), *((Condition(attribute, ">", cut),) for cut in cuts)]
            highs = [*((Condition(attribute, "<=", cut),) for cut in cuts), ()]
            known = (Condition(attribute, "!=", None),)
            sides = [low + high or known for low, high in zip(lows, highs, strict=True)] + missing
            parts = np.hstack([np.diff(below[:, [0, *inner, count]]), counts[:, count:]])
            gains = _nats(parts, counts.sum(axis=1, keepdims=True) - parts)
            if len(inner) > 1:
                return Split(gains[1], log(min(count, _BINS)) + price, sides)
            return Split(gains.max(), log(min(count, _BINS)) * len(inner), sides)

        if count and missing:
            yield split(0)
        if count > 1:
            yield split(0, int(_chi_square(below[:, 1:-1], below[:, -1:]).argmax()) + 1)
            marked = np.concatenate([[-1], np.flatnonzero(counts[0, :count]), [count]])
            starts, ends = marked[:-1] + 1, marked[1:]
            price, widths = log(len(starts)), below[1, ends] - below[1, starts]
            for run in dict.fromkeys([0, len(widths) - 1, int(widths.argmax())]):
                if 0 < ends[run] - starts[run] < count:
                    yield split(price, int(starts[run]), int(ends[run]))

    def _diagonals(self, one: int, other: int, some: Marked) -> Iterator[tuple[Split, float]]:
        """Splits of a sum of two numbers with no mark on one side, and what each counts for."""
        for first, second in ((one, other), (other, one)):
            x, y = self._columns.array(first, some.states), self._columns.array(second, some.states)
            known = (np.abs(x) < _LARGEST) & (np.abs(y) < _LARGEST)
            for weight, digits in _weights(x[known], y[known], some.marks[known]):
                if digits or first < second:
                    tested = Derived(first, second, plain_number(weight))
                    for gain, sides in self._ends(tested, some.chosen(known)):
                        price = log(_BINS) + _DIGIT * digits + _CHANCE_GAIN * gain * bool(digits)
                        yield Split(gain, price, sides), _WEIGHTED if digits else _COMPARISON

    def _ends(self, tested: Derived, some: Marked) -> Iterator[tuple[float, list[Rule]]]:
        """The cuts below all marks and above all marks, each with its evidence."""
        values = self._columns.array(tested, some.states)
        for low in (values < values[some.marks].min(), values <= values[some.marks].max()):
            if low.any() and not low.all():
                cut = short_number(values[low].max().item(), values[~low].min().item(), False)
                tests = ("<=", cut), (">", cut), ("=", None)
                yield some.evidence(low), [(Condition(tested, *test),) for test in tests]


def _weights(x: Floats, y: Floats, marks: Flags) -> Iterator[tuple[float, int]]:
    """Weights for `x + weight * y` that leave many states beyond all marks, with their digits.

    Each refines the last by a digit. A weight of 1 or -1 counts as having none.
    """
    if not (marks.any() and x.std() and y.std()):
        return
    tried = x.std() / y.std() * np.geomspace(1 / _SLOPES, _SLOPES, 30)
    if tried[0] < 1 < tried[-1]:
        yield from [(-1.0, 0), (1.0, 0)]
    tried = np.append(-tried, tried)
    for digits in range(1, _DIGITS + 1):
        weights = np.unique([float(f"{weight:.{digits}g}") for weight in tried])
        sums = x[marks] + weights[:, None] * y[marks]
        least, greatest = sums.min(axis=1, keepdims=True), sums.max(axis=1, keepdims=True)
        sums = x[~marks] + weights[:, None] * y[~marks]
        beyond = np.maximum((sums < least).sum(axis=1), (sums > greatest).sum(axis=1))
        weight = float(weights[beyond.argmax()])
        if abs(weight) != 1:
            yield weight, digits
        tried = weight + np.arange(-9, 10) * 10 ** (np.floor(np.log10(abs(weight))) - digits)


def evenly(places: Integers, most: int) -> Integers:
    """At most so many, evenly spaced."""
    count = min(most, len(places))
    return places[np.arange(count) * len(places) // max(count, 1)]


def one_of(attribute: int | Derived, values: Sequence[object]) -> Condition:
    """The condition that an attribute has one of some values."""
    if len(values) == 1:
        return Condition(attribute, "=", values[0])
    return Condition(attribute, "in", tuple(values))


def _counts(codes: Integers | Flags, some: Marked, size: int) -> Floats:
    """The weight with a mark and the weight without, for each code."""
    counts = np.bincount(codes + size * ~some.marks, some.weights, 2 * size)
    return np.asarray(counts, float).reshape(2, size)


def _chi_square(inside: Floats, totals: Floats) -> Floats:
    """Up to a factor, how far the share of marks inside is from that outside."""
    size, total = inside.sum(axis=0), totals.sum(axis=0)
    return np.asarray((inside[0] * total - totals[0] * size) ** 2 / (size * (total - size) + 1e-3))


def _nats(inside: Floats, outside: Floats) -> Floats:
    """The log of how much likelier the marks are if each side has a rate of its own."""
    parts = np.maximum([inside + outside, inside, outside], 0)
    fits = xlogy(parts, parts).sum(axis=1) - xlogy(parts.sum(axis=1), parts.sum(axis=1))
    return np.asarray(fits[1:].sum(axis=0) - fits[0])
