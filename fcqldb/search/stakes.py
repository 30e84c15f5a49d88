"""Polish a rule, where each state that it matches is a gain or a harm.

The beam search tries a few cuts of each number, and one category at a time. Here each condition
becomes the exact range or set that earns most beside the others.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np

from fcqldb.rules.columns import Columns, Floats, Integers
from fcqldb.rules.conditions import THRESHOLDS, Condition, Derived, Rule, conjunction
from fcqldb.search.conditions import plain_number, short_number

CUTS = 20
"""A threshold is priced as one choice among so many, since neighbouring cuts say much the same."""
_DERIVED = 1.5
"""A condition on two attributes costs so many times as much as one on a single attribute."""
_DIGIT = 0.15
"""What each digit after the second adds to the price of a new threshold that is a fraction."""


@dataclass(frozen=True)
class Stakes:
    """Some states, each with what a rule earns by matching it, and the price of conditions."""

    columns: Columns
    states: Integers
    amounts: Floats
    price: Callable[[int, int], float] = lambda named, _: named
    """Of a condition that names so many values, out of so many."""
    known: Sequence[Rule] = ()
    """Rules whose thresholds are preferred to new ones."""

    def cost(self, condition: Condition) -> float:
        """The price of one condition."""
        attribute, op, value = condition
        times = _DERIVED if isinstance(attribute, Derived) else 1
        if op in THRESHOLDS and value % 1 and (attribute, value) not in self._known_cuts:
            times += _DIGIT * max(len(Decimal(str(value)).as_tuple().digits) - 2, 0)
        among = len(self.columns.categories.get(attribute, ())) or CUTS
        return times * self.price(len(condition.members), among)

    def earnings(self, rule: Rule) -> float:
        """The amounts that a rule matches less its price, rounded so that machines agree."""
        matched = self.amounts[self.columns.matching(rule)[self.states]]
        return round(float(matched.sum()) - sum(map(self.cost, rule)), 9)

    def polished(self, rule: Rule) -> Rule:
        """Drop or change the conditions on one attribute at a time, while that earns more."""
        while True:
            attributes = dict.fromkeys(each.attribute for each in rule)
            changed = [other for each in attributes for other in self._changes(rule, each)]
            best = max([rule, *changed], key=self.earnings)
            if best == rule:
                return rule
            rule = best

    def _changes(self, rule: Rule, attribute: int | Derived) -> Iterator[Rule]:
        rest = tuple(condition for condition in rule if condition.attribute != attribute)
        yield rest
        inside = self.columns.matching(rest)[self.states] & (self.amounts != 0)
        values, amounts = self.columns.array(attribute, self.states[inside]), self.amounts[inside]
        if len(values) and (isinstance(attribute, int) or attribute.weight):
            choices = self._sets if attribute in self.columns.categories else self._ranges
            for conditions in choices(attribute, values, amounts):
                yield conjunction([*rest, *conditions])

    def _sets(self, attribute: int | Derived, codes: Integers, amounts: Floats) -> Iterator[Rule]:
        """The categories that earn most, and all but those that lose most."""
        categories = self.columns.categories[attribute]
        sums = np.bincount(codes, amounts).round(9)
        order = np.argsort(-sums, kind="stable")
        if good := int((sums > 0).sum()):
            prices = [self.price(count + 1, len(categories)) for count in range(good)]
            count = (np.cumsum(sums[order[:good]]) - prices).argmax() + 1
            members = tuple(categories[code] for code in order[:count])
            yield (Condition(attribute, *(("in", members) if count > 1 else ("=", members[0]))),)
        bad = np.flatnonzero(sums < -self.price(1, len(categories)))
        if len(bad) < min(good, CUTS):
            yield tuple(Condition(attribute, "!=", categories[code]) for code in bad)

    def _ranges(self, attribute: int | Derived, values: Floats, amounts: Floats) -> Iterator[Rule]:
        """The range that earns most, and whether the value is missing."""
        known = ~np.isnan(values)
        if not known.all():
            yield from [(Condition(attribute, op, None),) for op in ("=", "!=")]
        distinct, codes = np.unique(values[known], return_inverse=True)
        if len(distinct) < 2:
            return
        # Gap i lies below the i-th value. An end in the first or the last gap needs no condition.
        below = np.append(0.0, np.cumsum(np.bincount(codes, amounts[known]))).round(9)
        price = self.cost(Condition(attribute, ">", 0))
        prices = np.pad(np.full(len(distinct) - 1, price), 1)
        starts, ends = -below - prices, below - prices
        end = int((ends[1:] + np.maximum.accumulate(starts[:-1])).argmax()) + 1
        bounds = (">", starts, int(starts[:end].argmax())), ("<=", ends, end)
        yield tuple(
            self._threshold(Condition(attribute, op, None), distinct, earned + prices, gap)
            for op, earned, gap in bounds
            if prices[gap]
        )

    def _threshold(self, test: Condition, distinct: Floats, earned: Floats, gap: int) -> Condition:
        """The test with a cut in the best gap, or a known or rounder one that earns as much."""
        exact = short_number(distinct[gap - 1].item(), distinct[gap].item(), clear=False)
        known = [cut for attribute, cut in self._known_cuts if attribute == test.attribute]
        rounder = (plain_number(float(f"{exact:.{digits}g}")) for digits in range(2, 7))
        return max(
            (test._replace(value=cut) for cut in (*known, exact, *rounder)),
            key=lambda each: earned[distinct.searchsorted(each.value, "right")] - self.cost(each),
        )

    @cached_property
    def _known_cuts(self) -> dict[tuple[int | Derived, float], None]:
        tests = (each for rule in self.known for each in rule if each.op in THRESHOLDS)
        return dict.fromkeys((each.attribute, each.value) for each in tests)
