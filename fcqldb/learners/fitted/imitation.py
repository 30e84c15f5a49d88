"""From a fit to a short policy that decides as the fit does.

A slope is easy to estimate and hard to read, so thresholds take its place where it tips a decision.
Then every rule goes that changes next to no decision.
"""

from collections.abc import Collection, Sequence

import numpy as np

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.choices import Choice, choice_among, evidence_for
from fcqldb.learners.fitted.projection import Projection
from fcqldb.learners.fitted.sample import Sample, softmax
from fcqldb.learners.fitted.terms import (
    Line,
    Term,
    Tied,
    lines_of,
    rules_of,
    size_of,
)
from fcqldb.learners.fitted.variations import affirmed
from fcqldb.rules.columns import Floats, Integers
from fcqldb.rules.conditions import Rule
from fcqldb.search.beam import Search
from fcqldb.search.examples import Examples
from fcqldb.store.writer import Evidence, Store

_REASON = "its threshold follows a slope of the actions' values"


class Imitation:
    """Fits terms to some wanted preferences, in a sample of the states."""

    def __init__(
        self, sample: Sample, wanted: Floats, temperature: float, random: np.random.Generator
    ) -> None:
        """`temperature` is that of a policy which will be published as sampled, and else 0."""
        self._temperature = temperature
        self._sample, self._random = sample, random
        states = sample.pair_states[sample.shuffled]
        states = states[np.sort(np.unique(states, return_index=True)[1])]
        if len(states) > constants.IMITATED_STATES:
            # The states that weigh most are the likeliest to stay.
            every = Examples(states, states, sample.state_weights[states], np.ones(len(states)))
            states, _, visits, _ = every.thinned(constants.IMITATED_STATES, random)
        else:
            visits = sample.state_weights[states]
        self._states = states
        self._visits: Floats = visits / visits.sum()
        self._available = sample.available[:, states]
        self._wanted: Floats = wanted[:, states] - wanted[:, states].mean(axis=0)
        best = self._wanted.max(axis=0, where=self._available, initial=-np.inf)
        self._losses: Floats = np.where(self._available, best - self._wanted, 0.0)
        self._stake = self._visits @ self._losses.mean(axis=0, where=self._available)
        """What the wanted preferences gain over random actions."""
        self._margins = sample.margins(wanted)[states]
        self._weights: Floats = self._visits
        self.arrivals: dict[Rule, Evidence] = {}

    def _regrets(self, table: Floats) -> Floats:
        """What other preferences lose in each state."""
        if self._temperature:
            chances = softmax(table, self._available, self._temperature)
            return np.asarray((chances * self._losses).sum(axis=0))
        # Rounding must not settle a tie, or machines would disagree.
        rounded = np.round(table / (np.abs(table).max() or 1.0), 6)
        choices = np.where(self._available, rounded, -np.inf).argmax(axis=0)
        return np.asarray(self._losses[choices, np.arange(len(choices))])

    def _system(self, terms: Sequence[Term], weights: Floats) -> Projection:
        flags = self._sample.columns.matrix(rules_of(terms))[:, self._states]
        return Projection(terms, flags.astype(float), weights, self._wanted)

    def grown(self, terms: list[Term], store: Store, care: constants.Care) -> list[Term]:
        """Add thresholds, fitted mostly to the states in which the decision is close."""
        near = constants.NEAR * float(self._visits @ self._margins) or 1.0
        self._weights = self._visits * (care.far + 1 / (1 + (self._margins / near) ** 2))
        for _ in range(care.passes):
            table = self._system(terms, self._weights).solve(np.arange(len(terms)))[1]
            lost = self._visits * self._regrets(table)
            if lost.sum() <= constants.GOOD_ENOUGH * self._stake:
                break
            self._weights = self._weights + care.boost * self._weights.sum() * lost / lost.sum()
            known = [line for line in lines_of(terms) if not isinstance(line, Tied)]
            examples = self._examples(table)
            search = Search(store.database, self._sample.columns, examples, known, self._random)
            found = search.beam(known, constants.IMITATION_WORK, constants.IMITATION_DEPTH)
            rules = [affirmed(candidate.rule) for candidate in found]
            terms, choices = self._added(
                terms, [r for r in rules if r not in store.banned], care.terms
            )
            self.arrivals |= evidence_for(choices, search, _REASON)
        return terms

    def _examples(self, table: Floats) -> Examples:
        residuals = self._wanted - table
        residuals -= residuals.mean(axis=0)
        residuals /= np.sqrt(np.average((residuals**2).mean(axis=0), weights=self._weights))
        actions, places = np.nonzero(self._available)
        weights = self._weights[places] * constants.IMITATION_EXAMPLES / self._weights[places].sum()
        every = Examples(
            self._states[places], actions, weights, residuals[actions, places].round(6)
        )
        every = every.chosen(np.lexsort((every.residuals, places)))
        return every.thinned(constants.IMITATION_EXAMPLES, self._random)

    def _added(
        self, terms: list[Term], rules: list[Rule], most: int
    ) -> tuple[list[Term], dict[Rule, Choice]]:
        """Forward selection. A term's score is what it explains, over the price of its length."""
        # With two actions, a value for one says all.
        actions = range(self._sample.actions == 2, self._sample.actions)
        known = [line for line in lines_of(terms) if not isinstance(line, Tied)]
        offered = [Term(rule, action) for rule in [*known, *rules] for action in actions]
        offered = list(dict.fromkeys([*terms, *offered]))
        system = self._system(offered, self._weights)
        unit = constants.CONDITION_PRICE * self._weights @ (self._wanted**2).sum(axis=0)
        prices = unit * np.array([_length(term) for term in offered])
        chosen, choices = list(range(len(terms))), dict[Rule, Choice]()
        for _ in range(most):
            scores = np.round(system.gains(chosen) / prices, 6)
            if scores.max() < 1:
                break
            chosen.append(int(scores.argmax()))
            (rule,) = rules_of([offered[chosen[-1]]])
            if rule not in known:
                hopeful = np.flatnonzero(scores >= 1)
                choices.setdefault(rule, choice_among(offered, hopeful, scores[hopeful]))
        return [offered[index] for index in chosen], choices

    def pruned(
        self, terms: list[Term], kept: Collection[Line], most: int, doubt: float
    ) -> dict[Term, float]:
        """The terms that matter with their values: all of `kept`, and at `most` so many more.

        A rule that only follows a slope must also gain more than chance would give. `doubt` is
        the standard error of a difference between two actions, over all the steps.
        """
        system, rules = self._system(terms, self._weights), lines_of(terms)

        def loss(places: Integers) -> float:
            return float(self._visits @ self._regrets(system.solve(places)[1]))

        chosen = np.arange(len(terms))
        removable = [index for index in system.weakest_first() if rules[index] not in kept]
        left, lost = sum(size_of(rules[index]) for index in removable), loss(chosen)
        by_one = constants.LOSS_OF_ONE * self._stake + constants.LOSS_BESIDE_MISFIT * lost
        by_all = constants.LOSS_OF_ALL * self._stake + (1 + 5 * constants.LOSS_BESIDE_MISFIT) * lost
        for index in removable:
            without = chosen[system.owners[chosen] != index]
            then = loss(without)
            size = size_of(rules[index])
            # A family pays for each member, except where chance has made the allowance wide.
            allowance = by_one * (1 if self._temperature else size)
            if left > most or then <= min(lost + allowance, by_all):
                chosen, left, lost = without, left - size, then
        while doubt:
            guessed = [i for i in np.unique(system.owners[chosen]) if rules[i] in self.arrivals]
            rests = [chosen[system.owners[chosen] != index] for index in guessed]
            regrets = self._regrets(system.solve(chosen)[1])
            changes = [self._regrets(system.solve(rest)[1]) - regrets for rest in rests]
            gains = [self._visits @ c / (self._visits @ (c != 0) + 1e-12) ** 0.5 for c in changes]
            scores = np.round(np.array(gains) / doubt, 6)
            if scores.min(initial=1) >= 1:
                break
            chosen = rests[scores.argmin()]
            lost = loss(chosen)
        terms = [terms[index] for index in chosen]
        # Values fitted to all states alike mean more to a reader, if they decide as well.
        values, table = self._system(terms, self._visits).solve(np.arange(len(terms)))
        if self._visits @ self._regrets(table) > lost + constants.LOSS_OF_ONE * self._stake:
            values = system.solve(chosen)[0]
        return dict(zip(terms, values.tolist(), strict=True))


def _length(term: Term) -> float:
    rule = rules_of([term])[0]
    return max(len(rule), 1) + constants.DERIVED_LENGTH * sum(len(c.sources) - 1 for c in rule)
