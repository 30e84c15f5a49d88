"""Fit the best ordered list of each length: grow long lists, prune them, and refine the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fcqldb.rules.policy import Feature, Policy
from fcqldb.simplify.cells import Grid, Tests
from fcqldb.simplify.examples import Examples, Floats
from fcqldb.simplify.search import RuleSearch
from fcqldb.store.database import Database
from fcqldb.training.snapshot import Snapshot

_ALWAYS: Tests = frozenset()
_DEPTH = 8
_BOLD, _PURE = 1.0, 30.0
"""How many times a growing rule pays for its harm.

Bold rules with exceptions above them suit smooth policies, and pure rules suit logical ones.
"""
_ACTIONS_TRIED = 3
_FEW_ATTRIBUTES = 30
_VISITS_A_RULE = 3
"""A rule of four conditions must put right so many visits, or is taken for the original's noise."""
_PRICE = 0.005
"""What a condition must earn, as a share of the loss that is left."""


class _Line(NamedTuple):
    tests: Tests
    action: int


_Lines = tuple[_Line, ...]
"""A list in order. Its last line is the default."""


@dataclass(frozen=True, eq=False)
class RuleList:
    """A fitted list, as features of one tier each."""

    features: list[Feature]
    supports: list[int]
    examples: Examples
    loss: float
    """What its disagreements cost, where those of the best single action cost 1."""

    def policy(self, original: Policy) -> Policy:
        """The list as a policy, under the original's prohibitions."""
        features = {feature.feature_id: feature for feature in self.features}
        spaces = (original.attributes, original.observed, original.actions)
        tier = len(features) + 1
        return Policy(*spaces, "max", tier, lambda _: None, features, original.prohibitions)


def _relevant_attributes(original: Snapshot) -> list[int]:
    """Those that the features test. A Q table tests all, which counts unless they are many."""
    policy = original.policy
    rules = [feature.rule for feature in [*original.features, *policy.prohibitions]]
    tested = sorted({index for rule in rules for condition in rule for index in condition.sources})
    if not tested or (original.table and len(policy.attributes) <= _FEW_ATTRIBUTES):
        return list(range(len(policy.attributes)))
    return tested


class Fitter:
    """Fits lists to one set of examples."""

    def __init__(self, database: Database, snapshot: Snapshot, examples: Examples) -> None:
        original = snapshot.policy
        self._examples = examples
        self._cells = Grid(original, examples.states)
        self._search = RuleSearch(database, self._cells, _relevant_attributes(snapshot))
        self._matches = cache(self._cells.matches)
        self._length = cache(self._cells.length)
        self._ready = [self._cells.tests(feature.rule) for feature in original.features.values()]
        self._own = set(self._ready)
        costs = examples.cost * examples.visits[:, None]
        self._defaults = np.argsort(costs.sum(axis=0), kind="stable")[:2].tolist()
        self._costs = costs / (costs[:, self._defaults[0]].sum() or 1.0)
        wrong_visits = examples.visits[costs[:, self._defaults[0]] > 0].sum()
        self._least_gain = min(0.02, _VISITS_A_RULE / max(1, int(wrong_visits)))

    def lists(self, max_rules: int) -> list[RuleList]:
        """The best list found of each length that is better than all shorter ones."""
        # At depth 0, a list is made of the original's own features alone.
        pure = product(self._defaults, [_PURE], [0, _DEPTH])
        styles = [*pure, (self._defaults[0], _BOLD, _DEPTH)]
        found = [
            lines
            for default, caution, depth in styles
            for lines in self._prunings(self._grown(default, caution, depth, max_rules * 3 // 2))
        ]
        length = min(max_rules, len(min(found, key=self._score)))
        refined: list[_Lines] = []
        while length:
            best = min((lines for lines in found if len(lines) <= length), key=self._score)
            best = min(best, self._refined(best), key=self._score)
            found += self._prunings(best)
            refined.append(best)
            length = len(best) - 1
        kept = [refined.pop()]
        for lines in reversed(refined):
            if self._score(lines) < self._score(kept[-1]):
                kept.append(lines)
        return [self._finished(lines) for lines in kept]

    def _grown(self, default: int, caution: float, depth: int, most: int) -> _Lines:
        """Put the rule that gains most on top of the list, until none gains enough."""
        lines: _Lines = (_Line(_ALWAYS, default),)
        while len(lines) < most:
            losses = self._losses(lines)
            stakes = losses[:, None] - self._costs
            price = self._price(losses.sum() / caution)
            hopes = np.maximum(stakes, 0).sum(axis=0)
            for action in np.argsort(-hopes, kind="stable")[:_ACTIONS_TRIED].tolist():
                stake = stakes[:, action]
                tests = self._search.best(stake, [_ALWAYS], depth, caution, price, self._ready)
                if tests and stake @ self._matches(tests) > self._charge(tests, 0.0):
                    lines = (_Line(tests, action), *lines)
                    break
            else:
                break
        return lines

    def _prunings(self, lines: _Lines) -> Iterator[_Lines]:
        """The list, and each that is left as the rule that is missed least is dropped."""
        lines = self._relabelled(lines)
        yield lines
        while len(lines) > 1:
            shorter = (lines[:i] + lines[i + 1 :] for i in range(len(lines) - 1))
            lines = self._relabelled(min(shorter, key=self._score))
            yield lines

    def _refined(self, lines: _Lines) -> _Lines:
        """Let each rule drop, change or add one condition, given the rules around it."""
        for _ in range(3):
            before = lines
            for index, (tests, action) in enumerate(before[:-1]):
                stakes = self._losses(lines[index + 1 :]) - self._costs[:, action]
                stakes[self._owners(lines) < index] = 0.0
                starts = [tests, *(tests - {test} for test in sorted(tests, key=lambda t: t[0]))]
                price = self._price(self._losses(lines).sum())
                better = self._search.best(stakes, starts, 1, 1.0, price) or tests
                lines = (*lines[:index], _Line(better, action), *lines[index + 1 :])
            lines = self._relabelled(lines)
            if self._score(lines) > 0.97 * self._score(before):
                break
        return lines

    def _tightened(self, lines: _Lines) -> _Lines:
        """Narrow a set of categories to one value wherever that loses nothing: it reads better."""
        for index in range(len(lines) - 1):
            for attribute, cells in sorted(lines[index].tests, key=lambda test: test[0]):
                tests, action = lines[index]
                seen = self._cells.of_examples[attribute, self._owners(lines) == index]
                if len(cells) > 1 and self._cells.is_category(attribute) and len(seen):
                    narrow = self._cells.narrowed(tests, "in", [int(np.bincount(seen).argmax())])
                    changed = (*lines[:index], _Line(narrow, action), *lines[index + 1 :])
                    if self._losses(changed).sum() <= self._losses(lines).sum():
                        lines = changed
        return lines

    def _owners(self, lines: _Lines) -> NDArray[np.int64]:
        """For each example, the first line that matches it."""
        owners = np.full(len(self._costs), len(lines) - 1)
        for index in reversed(range(len(lines) - 1)):
            owners[self._matches(lines[index].tests)] = index
        return owners

    def _losses(self, lines: _Lines) -> Floats:
        actions = np.array([line.action for line in lines])[self._owners(lines)]
        return np.asarray(self._costs[np.arange(len(actions)), actions])

    def _price(self, loss: float) -> float:
        return max(self._least_gain / 6, _PRICE * loss)

    def _score(self, lines: _Lines) -> float:
        """The loss, and a charge for all that there is to read."""
        loss = float(self._losses(lines).sum())
        return loss + sum(self._charge(line.tests, loss) for line in lines)

    def _charge(self, tests: Tests, loss: float) -> float:
        """What a rule must earn.

        One of the original's own has passed its learner's test, and is likelier than a new one to
        agree with the original on unseen states, so it is not suspected of fitting noise.
        """
        if tests in self._own:
            return self._least_gain / 6 + _PRICE * loss * self._length(tests)
        return self._least_gain / 3 + self._price(loss) * self._length(tests)

    def _relabelled(self, lines: _Lines) -> _Lines:
        """Give each line the best action for its own examples, and drop those that have none."""
        owners = self._owners(lines)
        kept = [
            _Line(lines[index].tests, int(self._costs[owners == index].sum(axis=0).argmin()))
            for index in np.unique(owners).tolist()
        ]
        return (*kept[:-1], kept[-1]._replace(tests=_ALWAYS))

    def _finished(self, lines: _Lines) -> RuleList:
        visits, worth = self._examples.visits, self._examples.worth
        lines = self._tightened(lines)
        # Neighbours with one action may change places, and read best with the widest first.
        ordered = [
            line
            for _, run in groupby(lines[:-1], key=lambda line: line.action)
            for line in sorted(run, key=lambda line: -visits[self._matches(line.tests)].sum())
        ]
        lines = self._relabelled((*ordered, lines[-1]))
        owners = self._owners(lines)
        features, supports = [], []
        for index, line in enumerate(lines):
            own = owners == index
            values = np.average(worth[own], axis=0, weights=visits[own])
            # The rule's action must win outright, or a sampled policy would draw among the tied.
            if (values >= values[line.action]).sum() > 1:
                values[line.action] = np.nextafter(values.max(), np.inf)
            rule = self._cells.rule(line.tests)
            features.append(Feature(index + 1, rule, index + 1, values.tolist()))
            supports.append(int(visits[own].sum()))
        return RuleList(features, supports, self._examples, float(self._losses(lines).sum()))
