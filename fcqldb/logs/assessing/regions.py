"""Search the log for how it chose its actions: where each is rare, and how likely each was."""

from collections.abc import Iterator
from dataclasses import replace
from math import lgamma, log

import numpy as np

from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.rules.conditions import Rule, conjunction
from fcqldb.search.deriving import propose
from fcqldb.search.examples import Examples
from fcqldb.search.stakes import Stakes
from fcqldb.store.database import Database
from fcqldb.tables.table import Array

_SIGNIFICANCE = 0.05
_SEARCHED = 20_000
"""The most steps, or pairs of a step and an action, that one search looks at."""
_DEPTH = 4
_STRAY = 10.0
"""What a step that took the action counts against a gap, in nats. A gap passes over such a step
only to take in a run of others that chance would give once in e^10 times."""


def gaps(
    database: Database, stored: StoredSteps, action: int, steps: Array, within: Rule = ()
) -> Iterator[tuple[Rule, Array]]:
    """Rules under which some steps took an action never or hardly ever, with those steps.

    A step without the action earns its surprise in nats, and a condition costs the log of the
    number of others like it. So a rule earns something only if chance does not explain it.
    """
    columns, random = stored.by_attribute, np.random.default_rng(0)
    plain = range(len(columns.attributes))
    toll = log(stored.action_count * len(plain) / _SIGNIFICANCE)

    def price(named: int, among: int) -> float:
        return toll + lgamma(among + 1) - lgamma(named + 1) - lgamma(among - named + 1)

    def stakes_of(some: Array) -> Stakes:
        taken = stored.actions[some] == action
        amounts = np.where(taken, -_STRAY, _surprise(taken))
        return Stakes(columns, stored.states[some], amounts, price)

    while (taken := stored.actions[steps] == action).any():
        every = stakes_of(steps)
        choices = Examples(every.states, 0 * steps, np.ones(len(steps)), taken - taken.mean())
        sums = [pair for pair in propose(columns, choices, set(), random) if pair.weight]
        some = replace(stakes_of(_sample(steps, _SEARCHED)), attributes=[*plain, *sums])
        polished = map(every.polished, some.search(database, _DEPTH))
        rule = next((each for each in polished if _stands_out(each, every, taken)), None)
        if rule is None:
            return
        inside = stored.matching(rule, every.states)
        yield conjunction([*within, *rule]), steps[inside]
        steps = steps[taken | ~inside]


def _surprise(taken: Array) -> float:
    """Of one step without an action, among steps of which these took it."""
    return -log(1 - taken.sum() / (len(taken) + 1))


def _stands_out(rule: Rule, stakes: Stakes, taken: Array) -> bool:
    """Whether each condition is significant among the steps that pass the others."""
    without = np.count_nonzero(stakes.columns.matching(rule, stakes.states) & ~taken)
    for condition in rule:
        others = tuple(other for other in rule if other != condition)
        around = taken[stakes.columns.matching(others, stakes.states)]
        if without * _surprise(around) <= stakes.cost(condition):
            return False
    return bool(rule)


def _sample(steps: Array, most: int) -> Array:
    return np.random.default_rng(0).permutation(steps)[:most]
