"""Find a few conjunctions that cover the winning rows of a yes-or-no decision, and no others."""

from dataclasses import dataclass
from math import log

import numpy as np

from fcqldb.tables.table import Array

MAX_RULES = 16
_MAX_CONDITIONS = 5
_BEAM = 40
_LEAST_ROWS = 3
_MANY_ROWS = 20
_PER_CONDITION = 0.9
"""A rule with one more condition must cover a ninth more rows to be preferred."""

Tests = tuple[int, ...]
"""A conjunction, as indices of conditions."""


@dataclass
class Covering:
    """Sequential covering with a beam search. Earlier conditions win ties."""

    passes: Array
    """Conditions by rows: 1.0 where the row passes."""
    wins: Array
    is_negation: Array
    """For each condition, whether it says only what a value is not."""

    def find(self) -> list[Tests]:
        """The rules, or none if they would be too many or say little more than the rows do."""
        rules: list[Tests] = []
        while len(rules) <= MAX_RULES and (rule := self._best(self.wins & ~self.covered(rules))):
            rules.append(rule)
        for rule in reversed(rules.copy()):
            others = [other for other in rules if other != rule]
            if (self.matching(rule) & ~self.covered(others)).sum() < _LEAST_ROWS:
                rules = others
        length = sum(map(len, rules)) * log(len(self.passes))
        if len(rules) > MAX_RULES or 2 * length > self._information(self.covered(rules)):
            return []
        for index, rule in enumerate(rules):
            rule = self._plainer(rule, self.covered(rules[:index] + rules[index + 1 :]))
            rules[index] = self._apart(rule, self.covered(rules[:index]))
        return rules

    def matching(self, rule: Tests) -> Array:
        """Which rows pass all of a rule's conditions."""
        return np.asarray(self.passes[list(rule)].all(axis=0))

    def covered(self, rules: list[Tests]) -> Array:
        """Which rows match any of the rules."""
        nothing = np.zeros(len(self.wins), bool)
        return np.asarray(np.any([nothing, *map(self.matching, rules)], axis=0))

    def _information(self, covered: Array) -> float:
        """In nats, how much of the outcomes a cover explains."""

        def entropy(wins: Array) -> float:
            counts = (int(wins.sum()), int((~wins).sum()))
            return -sum(count * log(count / len(wins)) for count in counts if count)

        return entropy(self.wins) - entropy(self.wins[~covered])

    def _best(self, wanted: Array) -> Tests:
        """The rule that matches the most wanted rows for its length, and no losing row."""
        sides = self.passes[:, wanted], self.passes[:, ~self.wins]
        prior = max(wanted.sum(), 1) / (wanted.sum() + sides[1].shape[1] + 1)
        beam: list[Tests] = [()]
        best: tuple[float, Tests] = (0.0, ())
        for length in range(1, _MAX_CONDITIONS + 1):
            won, lost = (
                np.array([side[list(rule)].prod(axis=0) for rule in beam]) @ side.T
                for side in sides
            )
            worth = np.where(won >= _LEAST_ROWS, won * _PER_CONDITION**length, 0)
            parent, test = np.unravel_index((worth * (lost == 0)).argmax(), won.shape)
            if worth[parent, test] > best[0] and not lost[parent, test]:
                best = float(worth[parent, test]), (*beam[parent], int(test))
            hopeful = (lost > 0) & (worth * _PER_CONDITION > best[0])
            # Quinlan's information gain for growing a rule.
            gains = np.round(won * np.log((won + 1e-9) / (won + lost + 1e-9) / prior), 3)
            beam = _widest(beam, np.where(hopeful, gains, -np.inf))
            if not beam:
                break
        return best[1]

    def _plainer(self, rule: Tests, others: Array) -> Tests:
        """Say `= x` for `!= o`, where the many rows that only this rule covers allow it."""
        own = self.matching(rule) & ~others
        usable = self.passes[:, own].all(axis=1) & ~self.is_negation & (own.sum() >= _MANY_ROWS)
        tests = []
        for test in rule:
            narrower = usable & (self.passes <= self.passes[test]).all(axis=1)
            tests.append(
                int(narrower.argmax()) if self.is_negation[test] and narrower.any() else test
            )
        return tuple(dict.fromkeys(tests))

    def _apart(self, rule: Tests, earlier: Array) -> Tests:
        """Narrow a rule that mostly repeats earlier ones, since values that overlap add up."""
        matched = self.matching(rule)
        own = matched & ~earlier
        overlaps = self.passes[:, matched & earlier].sum(axis=1)
        usable = self.passes[:, own].all(axis=1) & (overlaps <= own.sum() / 4)
        if (matched & earlier).sum() <= own.sum() / 2 or not usable.any():
            return rule
        return (*rule, int((usable * self.passes[:, ~earlier].sum(axis=1)).argmax()))


def _widest(parents: list[Tests], gains: Array) -> list[Tests]:
    """The best distinct extensions of some rules."""
    beam: dict[Tests, None] = {}
    for place in np.argsort(-gains, axis=None, kind="stable").tolist():
        parent, test = divmod(place, gains.shape[1])
        if len(beam) == _BEAM or gains[parent, test] == -np.inf:
            break
        if test not in parents[parent]:
            beam[tuple(sorted((*parents[parent], test)))] = None
    return list(beam)
