"""Search the log for how it chose its actions: where each is rare, and how likely each was."""

from collections.abc import Iterator
from dataclasses import replace
from math import lgamma, log

import numpy as np

from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.rules.conditions import Rule, conjunction
from fcqldb.search.beam import Search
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
_MOST_SPLITS = 8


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


def propensities(database: Database, stored: StoredSteps, rules: list[Rule]) -> Array:
    """For each step, the share of the steps like it that took its action.

    Steps are alike if they match the same of these rules, and of those that the search adds for as
    long as they tell the action significantly better.
    """
    count, cells, rules = stored.action_count, np.zeros(len(stored.actions), int), list(rules)
    steps = _sample(np.flatnonzero(~stored.held_out), _SEARCHED // count)
    taken = stored.actions[steps, None] == np.arange(count)
    places, actions = np.nonzero(np.ones_like(taken))
    random = np.random.default_rng(0)
    for _ in range(_MOST_SPLITS + 1):
        while rules:
            halves = 2 * cells + stored.matching(rules.pop())[stored.states]
            cells = np.unique(halves, return_inverse=True)[1]
        counts = np.zeros((cells.max() + 1, count))
        np.add.at(counts, (cells, stored.actions), 1)
        shares = counts / counts.sum(axis=1, keepdims=True)
        residuals = ((taken - shares[cells[steps]]) / (taken.std(axis=0) + 0.01)).ravel().round(6)
        examples = Examples(stored.states[steps][places], actions, np.ones(len(places)), residuals)
        search = Search(database, stored.by_attribute, examples, (), random)
        best = max(search.shortlist([()]), key=lambda each: each.score, default=None)
        if best is None or best.score < 2 * log((search.conditions + 1) / _SIGNIFICANCE):
            break
        rules.append(best.rule)
    return np.asarray(shares[cells, stored.actions])


def _sample(steps: Array, most: int) -> Array:
    return np.random.default_rng(0).permutation(steps)[:most]
