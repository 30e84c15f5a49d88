"""Find the short policy that loses least, after a penalty for each condition and term."""

from collections.abc import Sequence
from functools import cache
from math import inf
from typing import NamedTuple

import numpy as np

from fcqldb.policy.candidates import Candidates
from fcqldb.policy.form import Line, ShortPolicy
from fcqldb.policy.losses import Losses
from fcqldb.policy.scorecards import Form, ScorecardFitter, ranking
from fcqldb.rules.scorecard import Input

CAUTION = 10.0
"""A careful line pays so many times for its harm. That suits logic, as in a multiplexer."""
PATIENCE = 3
"""So many more terms are tried after the last one that paid."""


class Limits(NamedTuple):
    """What a short policy may be."""

    length: int
    features: float = inf
    """Each member of a family counts."""
    may_draw: bool = False


class Shortener:
    """Fits a short policy to one table of losses."""

    def __init__(self, candidates: Candidates, limits: Limits) -> None:
        self._candidates, self._limits = candidates, limits
        self._losses: Losses = candidates.losses
        self._penalty = candidates.penalty
        self.cost = cache(self._cost)
        self._searches = 0
        """How many more times the search may be asked for new rules."""

    def _cost(self, policy: ShortPolicy) -> float:
        """At one size it prefers `=` to `!=`, few lines to many, and lines to a scorecard."""
        plain_rules = self._losses.run.families.plain_rules
        if sum(len(plain_rules(rule)) for rule in policy.rules) > self._limits.features:
            return inf
        negations = sum(each.op == "!=" for line in policy.lines for each in line.rule)
        size = policy.size + negations / 10 + len(policy.lines) / 8
        if policy.terms:
            constants = len(policy.scores) - len(policy.terms)
            size += 0.5 + constants / (4 if constants <= 2 else 2)
        return self._losses.loss(policy) + self._penalty * size

    def shortest(
        self, last: Sequence[tuple[Line, ...]], thorough: bool, random: np.random.Generator
    ) -> ShortPolicy:
        """Grow lines above each kind of default, and above the `last` policies' lines.

        Unless it is `thorough` it leaves much to later calls: it tries one fresh start of several,
        and searches once.
        """
        single = ShortPolicy((), ranking(self._losses))
        if self.cost(single) <= self._penalty or self._limits.length < 2:
            return single
        second = ShortPolicy((), ranking(self._losses, 1))
        draws = [ShortPolicy((), ())] if self._limits.may_draw else []
        reads = self._candidates.reads()
        scorecards = []
        if self._losses.run.contrasts.level:
            scorecards = self._scorecard("formula", reads, random)
        # Where a formula wins back half, the order is real, and a score for each level is no help.
        if not any(2 * self._losses.loss(each) < self._losses.loss(single) for each in scorecards):
            scorecards += self._scorecard("highest", reads, random)
        defaults = [single, second, *scorecards, *draws]
        starts = [
            (min((default._replace(lines=lines) for default in defaults), key=self.cost), 1.0)
            for lines in [(), *last]
        ]
        starts += [(draw, 1.0) for draw in draws]
        fresh = [(single, 1.0), (single, CAUTION), (second, CAUTION)]
        starts += fresh if thorough else [fresh[random.integers(len(fresh))]]
        found, self._searches = [single, *scorecards], 1
        for start, caution in dict.fromkeys(starts):
            if thorough:
                self._searches = self._limits.length
            policy = self._pruned(start)
            if caution > 1:
                policy = self._grown(policy, caution)
            found.append(self._pruned(self._grown(policy, 1.0)))
        if draws and self._losses.temperature:
            reads += [line.rule for policy in found for line in policy.lines]
            found += self._scorecard("draw", list(dict.fromkeys(reads)), random)
        return min(found, key=self.cost)

    def _scorecard(
        self, form: Form, reads: Sequence[Input], random: np.random.Generator
    ) -> list[ShortPolicy]:
        """The best of one form, if that has a term."""
        fitter, found = ScorecardFitter(self._losses, reads, form, random), list[ShortPolicy]()
        for scorecard in fitter.growing():
            found.append(scorecard)
            best = min(found, key=self.cost)
            is_hopeless = (scorecard.size - PATIENCE) * self._penalty >= self.cost(best)
            is_full = scorecard.length >= self._limits.length
            if is_hopeless or is_full or best not in found[-PATIENCE:]:
                break
        for scorecard in fitter.shrinking() if found else ():
            found.append(scorecard)
            if scorecard.size < min(found, key=self.cost).size:
                break
        if not found or not (best := min(found, key=self.cost)).terms:
            return []
        return [min(best, best._replace(scores=best.terms), key=self.cost)]

    def _grown(self, policy: ShortPolicy, caution: float) -> ShortPolicy:
        """Add the line that gains most, for as long as one pays for its conditions."""
        is_searched = False
        while policy.length < self._limits.length and self._losses.loss(policy) > self._penalty:
            options = [
                self._placed(policy, each) for each in self._candidates.lines(policy, caution)
            ]
            longer = min([policy, *options], key=self.cost)
            if longer != policy:
                policy, is_searched = longer, False
            elif self._searches and not is_searched:
                self._candidates.search_for(policy)
                self._searches, is_searched = self._searches - 1, True
            else:
                break
        return policy

    def _placed(self, policy: ShortPolicy, line: Line) -> ShortPolicy:
        """The policy with one more line, where that does most good."""
        last = len(policy.lines)
        positions = range(last, -1, -1) if last <= 8 else (last, 0)
        return min((policy.inserted(position, line) for position in positions), key=self.cost)

    def _pruned(self, policy: ShortPolicy) -> ShortPolicy:
        """Drop or polish each line in turn, given the others."""
        for position, line in reversed(list(enumerate(policy.lines))):
            without = policy.without(position)
            options = [without]
            if self._candidates.is_allowed(line.rule) and policy.length <= self._limits.length:
                stakes = self._losses.stakes_of(without, position, line)
                polished = self._candidates.polished(line, stakes)
                options += [policy, without.inserted(position, polished)]
            policy = min(options, key=self.cost)
        return policy
