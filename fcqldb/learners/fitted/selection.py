"""Stepwise selection of terms: each must earn, in nats of evidence, what it took to find it."""

from collections.abc import Collection, Sequence
from math import lgamma, log

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import logsumexp

from fcqldb.learners.fitted.design import ALL, INTERCEPT, RIDGE, Design, Term
from fcqldb.learners.fitted.knobs import K
from fcqldb.learners.fitted.sample import Floats
from fcqldb.learners.fitted.values import Fit
from fcqldb.rules.conditions import Rule

_ACTIONS_PER_RULE = 4
_MOVES = 200
_INDEPENDENT = 1e-3
"""A term must differ from what the others span by this much weight."""


class Selection:
    """A regression on fixed targets, whose terms are added, dropped and exchanged."""

    def __init__(
        self, fit: Fit, candidates: Sequence[Rule], free: Collection[Rule], conditions: int
    ) -> None:
        """`free` rules need no finding; `conditions` is how many there were to choose among."""
        self._sample = sample = fit.design.sample
        self._fit = fit
        self._design = design = Design(sample, [*fit.design.rules, *candidates])
        sizes = design.sums(sample.weights)
        self._terms = self._offered_terms(sizes)
        self._located = self._rules, _ = design.locate(self._terms)
        self._sizes = sizes[self._located]
        centre = float(np.average(fit.targets, weights=sample.weights))
        self._targets, self._row_targets = fit.targets - centre, fit.row_targets - centre
        self._moments = design.sums(sample.weights * self._targets)[self._located]
        self._squares = sample.weights @ self._targets**2
        self._squares += sample.scatter(fit.row_targets, fit.targets)
        self._steps = float(sample.weights.sum())
        # Rounding error must not pass for evidence once the fit is exact.
        self._least_variance = (
            1e-6 * self._squares / self._steps + (1e-6 * centre) ** 2 + np.finfo(float).tiny ** 0.5
        )
        self._term_cost = K.termcost + log(sample.actions)
        self._rule_costs = np.array(
            [0.0 if rule in free else rule_cost(len(rule), conditions) for rule in design.rules]
        )
        self._is_free = np.array([rule in free for rule in design.rules])
        self._chosen = list(range(len(fit.terms)))
        self._gram = design.gram(design.locate(fit.terms), self._located)
        self._barred = np.zeros(len(self._terms), bool)
        self.evidence: dict[Rule, float] = {}
        """In nats: what each rule gained when it came in, or lost when it went."""
        self.replaced: dict[Rule, Rule] = {}
        """The rule that took each one's place in an exchange."""
        self.crowded_out: set[Rule] = set()

    def _offered_terms(self, sizes: Floats) -> list[Term]:
        """The present terms, then each rule for all actions and for its most promising ones."""
        design, fit = self._design, self._fit
        sums = design.sums(self._sample.weights * (fit.targets - fit.features_sums))
        promise = (sums**2 / (sizes + 1))[:, :ALL]
        best = np.argsort(-promise, axis=1, kind="stable")[:, :_ACTIONS_PER_RULE]
        offered = [
            Term(rule, action)
            for rule, actions in zip(design.rules, np.sort(best).tolist(), strict=True)
            for action in (ALL, *actions)
        ]
        offered += [Term((), action) for action in range(self._sample.actions)]
        return list(dict.fromkeys([*fit.terms, *offered]))

    def run(self, most_features: int) -> list[Term]:
        """Make the best move until none helps, then drop the weakest rules beyond the limit."""
        for _ in range(_MOVES):
            self._solve()
            if not (self._drop() or self._add(most_features + K.over) or self._exchange()):
                break
        while self._features() > most_features:
            self._solve()
            self._drop_weakest_rule()
        return sorted((self._terms[index] for index in self._chosen), key=self._terms.index)

    def _features(self) -> int:
        return int((~self._is_free[np.unique(self._rules[self._chosen])]).sum())

    def _solve(self) -> None:
        """Fit the chosen terms, and find what adding or dropping each term would change."""
        chosen, gram = self._chosen, self._gram
        identity = np.eye(len(chosen))
        self._inverse = cho_solve(cho_factor(gram[:, chosen] + RIDGE * identity), identity)
        self._coefficients = self._inverse @ self._moments[chosen]
        residual_squares = self._squares - self._coefficients @ self._moments[chosen]
        variance = residual_squares / max(self._steps - len(chosen), 1)
        self._nat = 2 * max(variance, self._least_variance)
        """The fall in the sum of squares that is one nat of evidence."""
        self._projections = self._inverse @ gram
        self._own_sizes = self._sizes - np.einsum("ij,ij->j", gram, self._projections)
        self._own_sums = self._moments - self._coefficients @ gram
        self._losses = self._coefficients**2 / self._inverse.diagonal() / self._nat
        uses = np.bincount(self._rules[chosen], minlength=len(self._rule_costs))
        self._prices = self._term_cost + (self._rule_costs * (uses == 0))[self._rules]
        self._refunds = self._term_cost + (self._rule_costs * (uses == 1))[self._rules[chosen]]
        self._open = ~self._barred
        self._open[chosen] = False

    def _drop(self) -> bool:
        slack = np.round(self._losses - K.keep * self._refunds, 6)
        slack[0] = np.inf
        weakest = int(slack.argmin())
        if slack[weakest] >= 0:
            return False
        self._remove(weakest)
        return True

    def _add(self, most_features: int) -> bool:
        usable = self._open & (self._own_sizes > _INDEPENDENT)
        if self._features() >= most_features:
            usable &= self._prices <= self._term_cost
        sizes = np.maximum(self._own_sizes, _INDEPENDENT)
        gains = np.where(usable, self._own_sums**2 / sizes / self._nat, 0.0)
        hopeful = np.flatnonzero(gains > self._prices)
        if not len(hopeful):
            return False
        shifts = self._own_sums[hopeful] / sizes[hopeful]
        sure = np.minimum(gains[hopeful], sizes[hopeful] * self._rate(shifts))
        profits = np.where(sure > self._prices[hopeful], gains[hopeful] - self._prices[hopeful], -1)
        best = int(np.round(profits, 6).argmax())
        if profits[best] < 0:
            return False
        self._insert(int(hopeful[best]), float(sure[best]))
        return True

    def _rate(self, shifts: Floats) -> Floats:
        """Chernoff's bound, in nats a step, on the chance that residuals average so far from 0.

        A t-test takes two rare rewards that meet by chance for overwhelming evidence. This uses
        the residuals' own distribution, and does not.
        """
        sample, chosen = self._sample, self._chosen
        located = self._located[0][chosen], self._located[1][chosen]
        fitted = self._design.predict(self._design.f_values(located, self._coefficients))
        residuals = self._row_targets - fitted[sample.row_pairs]
        reach = np.abs(residuals).max() + np.sqrt(self._least_variance)
        bins = np.rint(residuals / reach * 100 + 100).astype(np.intp)
        mass = np.bincount(bins, sample.row_weights)
        seen = mass > 0
        means = np.bincount(bins, sample.row_weights * residuals)[seen] / mass[seen] / reach
        tilts = np.geomspace(1e-3, 300, 60)
        tilts = np.concatenate([-tilts, tilts])
        cumulants = logsumexp(tilts[:, None] * means + np.log(mass[seen] / self._steps), axis=1)
        within = np.clip(shifts / reach, means.min(), means.max())
        rates: Floats = (within[:, None] * tilts - cumulants).max(axis=1)
        return rates

    def _exchange(self) -> bool:
        """Put a term in another's place, where it fits better or is shorter."""
        diagonal = self._inverse.diagonal()[:, None]
        sizes = self._own_sizes + self._projections**2 / diagonal
        sums = self._own_sums + self._projections * (self._coefficients[:, None] / diagonal)
        gains = sums**2 / np.maximum(sizes, _INDEPENDENT) / self._nat
        same_rule = self._rules[self._chosen][:, None] == self._rules
        savings = np.where(same_rule, 0.0, self._refunds[:, None] - self._prices)
        # Only a term that mostly stands in for the old one may take its place without a test.
        stands_in = self._open & (sizes > _INDEPENDENT) & (self._own_sizes < K.standin * sizes)
        profits = np.where(stands_in, gains - self._losses[:, None] + K.keep * savings, 0.0)
        profits[0] = 0.0
        old, new = np.unravel_index(np.round(profits, 6).argmax(), profits.shape)
        if profits[old, new] < K.swap:
            return False
        self.replaced[self._terms[self._chosen[old]].rule] = self._terms[new].rule
        self._remove(int(old))
        self._insert(int(new), float(gains[old, new]))
        return True

    def _drop_weakest_rule(self) -> None:
        rules = self._rules[self._chosen]
        losses = {}
        for rule in np.unique(rules[~self._is_free[rules]]):
            at = np.flatnonzero(rules == rule)
            values = self._coefficients[at]
            loss = values @ np.linalg.solve(self._inverse[np.ix_(at, at)], values) / self._nat
            losses[rule] = round(loss - self._rule_costs[rule] - self._term_cost * len(at), 6)
        weakest = min(losses, key=losses.__getitem__)
        self.crowded_out.add(self._design.rules[weakest])
        for position in np.flatnonzero(rules == weakest)[::-1]:
            self._remove(int(position))

    def _insert(self, index: int, evidence: float) -> None:
        if self._rules[index] not in self._rules[self._chosen]:
            self.evidence[self._terms[index].rule] = evidence
        self._chosen.append(index)
        row = self._design.gram(self._design.locate([self._terms[index]]), self._located)
        self._gram = np.vstack([self._gram, row])

    def _remove(self, position: int) -> None:
        index = self._chosen.pop(position)
        assert self._terms[index] != INTERCEPT
        if self._rules[index] not in self._rules[self._chosen]:
            self.evidence[self._terms[index].rule] = float(self._losses[position])
        self._gram = np.delete(self._gram, position, axis=0)
        self._barred[index] = True


def rule_cost(arity: int, conditions: int) -> float:
    """The log of the number of rules of this length, and a margin for looking every round."""
    ways = max(conditions, 2 * arity)
    return K.margin + K.bonf * (arity * log(ways) - lgamma(arity + 1)) if arity else 0.0
