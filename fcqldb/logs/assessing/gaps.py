"""Find the gaps of a log: the rules under which an action was taken never, or hardly ever.

The steps are split for as long as a split tells whether they took the action. A part that lacks
the action is a gap, and its rule is then widened as far as the steps that took the action allow.
"""

from collections.abc import Callable, Iterator, Sequence
from math import log

import numpy as np
import pandas as pd

from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.rules.columns import Columns, Flags, Floats, Integers
from fcqldb.rules.conditions import Condition, Rule, conjunction
from fcqldb.rules.families import Families
from fcqldb.search.splits import Divider, Marked, evenly
from fcqldb.search.stakes import Stakes

_SIGNIFICANCE = 0.01
_RARE = 10
"""A few rows are no support only where another action has this many times as many."""
_CREDIT = 11.0
"""Some gaps show only after a split that tells nothing. Splits may fall short of significance by so
many nats in all, about two splits' worth, if a later one makes that up."""
_PAIR_VALUES = 4_000_000
"""The most values in the pairs of a step and an action from which a family's gaps are found."""
_EXCEPTIONS = 0.1
"""A family's gap need not hold for this share of the actions."""
_STRAY = 10.0
"""In nats, what a step that took the action counts against the gap that it lies in."""
_KEPT = 0.75
"""A new wording may give up a gap's edge, for a round number or a stray, but keeps this share."""


class Gaps:
    """What the fitted steps say of support. Held-out steps have no say."""

    def __init__(self, log: StoredSteps, min_support: int) -> None:
        self._log, self._min_support, self._columns = log, min_support, log.by_attribute
        steps = np.flatnonzero(~log.held_out)
        self.steps = steps[np.argsort(_digests(self._columns)[log.states[steps]], kind="stable")]
        """In an order that follows from their values, so that every sample of them does too."""
        masks = "".join(mask.ljust(log.action_count, "1") for mask in log.masks).encode()
        self._offers = np.frombuffer(masks, "S1").reshape(-1, log.action_count) == b"1"
        self._weights = _weights(log.units, log.actions)
        self._divider = Divider(self._columns, range(len(self._columns.attributes)))

    def under(self, rule: Rule) -> Integers:
        """The steps that match a rule."""
        return np.asarray(self.steps[self._log.matching(rule)[self._log.states[self.steps]]])

    def offering(self, steps: Integers, action: int) -> Integers:
        """Of some steps, those whose mask allowed an action. The others say nothing of it."""
        return np.asarray(steps[self._offers[:, action][self._log.mask_codes[steps]]])

    def lack(self, steps: Integers, action: int) -> bool:
        """Whether some steps give an action no support."""
        counts = self._log.action_counts(self.offering(steps, action))
        return not counts[action] or counts[action] < min(self._min_support, counts.max() / _RARE)

    def untried(self, rules: Sequence[Rule]) -> Iterator[tuple[Rule, int]]:
        """Those of some rules under which no step took an action, where that is no chance."""
        toll = log(max(len(rules), 1) * self._log.action_count / _SIGNIFICANCE)
        offered, taken = self._totals(self.steps)
        for rule in rules:
            offers, takes = self._totals(self.under(rule))
            surprises = -offers * np.log1p(-taken / (offered + 1))
            yield from ((rule, int(a)) for a in np.flatnonzero((takes == 0) & (surprises > toll)))

    def _totals(self, steps: Integers) -> tuple[Floats, Floats]:
        """For each action, the weight of the steps that allowed it, and of those that took it."""
        log, weights = self._log, self._weights[steps]
        by_mask = np.bincount(log.mask_codes[steps], weights, len(self._offers))
        takes = np.bincount(log.actions[steps], weights, log.action_count)
        return by_mask @ self._offers, np.asarray(takes, float)

    def of_action(self, action: int, uncovered: Integers) -> list[Rule]:
        """An action's gaps among those steps that allowed it and that no caution covers."""
        log = self._log

        def marked(steps: Integers) -> Marked:
            return Marked(log.states[steps], log.actions[steps] == action, self._weights[steps])

        choices = log.action_count * len(self._columns.attributes)
        parts = _parts(
            self._columns, self._divider, marked(uncovered), choices,
            lambda places: self.lack(uncovered[places], action),
        )  # fmt: skip
        return _widened(self._columns, marked(self.offering(self.steps, action)), list(parts))

    def of_families(self, families: Families) -> list[dict[int, Rule]]:
        """The gaps that the actions share, such as `ACTION_stock <= 0`, as each action's rule.

        With many actions, each one's own steps are too few to show such a gap.
        """
        if not families.own or self._log.action_count < 2:
            return []
        log, count = self._log, self._log.action_count
        # Each step is set against itself with an action that it did not take.
        steps = evenly(self.steps, _PAIR_VALUES // (2 * len(families.attributes)))
        ranked = np.argsort(log.action_counts(self.steps), kind="stable")
        shifts = np.random.default_rng(0).integers(1, count, len(steps))
        others = ranked[(ranked.argsort()[log.actions[steps]] + shifts) % count]
        is_offered = self._offers[log.mask_codes[steps], others]
        actions = np.append(log.actions[steps], others[is_offered])
        steps = np.append(steps, steps[is_offered])
        columns = families.columns(self._columns, log.states[steps], actions)
        pairs = Marked(np.arange(len(steps)), actions == log.actions[steps], self._weights[steps])

        def is_gap(places: Integers) -> bool:
            takers = actions[places[pairs.marks[places]]]
            is_rare = len(takers) < min(self._min_support, len(places) / _RARE)
            return is_rare or len(np.unique(takers)) <= _EXCEPTIONS * count

        members = (families.members((Condition(own, "=", None),)) for own in families.own)
        owned = {rule[0].attribute for each in members for rule in each.values()}
        searched = [place for place in range(len(families.attributes)) if place not in owned]
        parts = _parts(columns, Divider(columns, searched), pairs, len(searched), is_gap)
        rules = _widened(columns, pairs, list(parts))
        # That an own attribute is not missing may only tell which actions have one.
        telling = (tuple(each for each in rule if each[1:] != ("!=", None)) for rule in rules)
        return [families.members(rule) for rule in telling if families.is_family(rule)]


def _parts(
    columns: Columns,
    divider: Divider,
    every: Marked,
    choices: int,
    is_gap: Callable[[Integers], bool],
) -> Iterator[tuple[Rule, float]]:
    """The parts that are gaps, each with the surprise of one step in it, given those beside it.

    The search starts again without the gaps that it found, since smaller ones then stand out.
    """
    is_left, searched = np.ones(len(every.states), bool), 0
    waiting: list[tuple[Rule, Integers, float]] = []
    while choices and (waiting or is_left.sum() != searched):
        if not waiting:
            waiting, searched = [((), np.flatnonzero(is_left), 0.0)], is_left.sum()
        rule, places, owed = waiting.pop()
        some = every.chosen(places)
        if some.marks.all() or not some.marks.any():
            continue
        split = divider.best(some, log(choices / _SIGNIFICANCE * len(every.states) / len(places)))
        if split is None or owed - split.score > _CREDIT:
            continue
        for side in split.sides:
            inside = columns.matching(side, some.states)
            if not inside.any() or inside.all():
                continue
            if some.evidence(inside) > owed + split.price and is_gap(places[inside]):
                beside = some.marks[~inside]
                is_left[places[inside & ~some.marks]] = False
                yield conjunction([*rule, *side]), -log(1 - beside.sum() / (len(beside) + 1))
            else:
                waiting.append(((*rule, *side), places[inside], max(owed - split.score, 0.0)))


def _widened(columns: Columns, every: Marked, parts: list[tuple[Rule, float]]) -> list[Rule]:
    """Few and short rules that cover the parts, and take in no further mark. The widest first."""

    def matching(rule: Rule) -> Flags:
        return np.asarray(columns.matching(rule)[every.states])

    def price(named: int, among: int) -> float:
        return 1 + named * log(among + 1)

    def size(rule: Rule) -> int:
        return int(matching(rule).sum())

    rules, covers = [], np.zeros(len(every.states), int)
    for part, surprise in sorted(parts, key=lambda each: -size(each[0])):
        inside = matching(part)
        if not covers[inside].all():
            harms = np.where(inside, _STRAY, surprise * len(inside))
            amounts = np.where(every.marks, -harms, surprise)
            amounts[(covers > 0) & ~inside & ~every.marks] = 0.0
            exact = np.ceil(64 * amounts) / 64  # So that they add up alike in any order.
            rule = Stakes(columns, every.states, exact, price).polished(part)
            wider = matching(rule)
            is_sound = wider[inside].mean() >= _KEPT and not (wider & ~inside)[every.marks].any()
            rules.append(rule if is_sound else part)
            covers += matching(rules[-1])
    for rule in sorted(rules, key=size):
        if (covers[matching(rule)] > 1).all():
            covers -= matching(rule)
            rules.remove(rule)
    return sorted(rules, key=size, reverse=True)


def _weights(units: Integers, actions: Integers) -> Floats:
    """A unit that had one action throughout may have been given it by one draw, and counts once."""
    _, firsts, codes, sizes = np.unique(units, True, True, True)
    is_mixed = np.bincount(codes, actions != actions[firsts][codes]) > 0
    return np.asarray(np.where(is_mixed, 1.0, 1 / sizes)[codes])


def _digests(columns: Columns) -> Integers:
    """A hash of each state's values."""
    digests = np.zeros(columns.size, np.uint64)
    for attribute in range(len(columns.attributes)):
        values = columns.array(attribute)
        if attribute in columns.categories:
            texts = np.array(list(map(repr, columns.categories[attribute])), object)
            values = pd.util.hash_array(texts)[values]
        digests = 31 * digests + pd.util.hash_array(values)
    return digests.view(np.intp)
