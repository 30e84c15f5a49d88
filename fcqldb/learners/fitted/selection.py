"""Stepwise selection of terms: each must earn, in nats of evidence, what it took to find it."""

from collections.abc import Collection, Sequence
from math import lgamma, log

import numpy as np

from fcqldb.learners.fitted.design import ALL, Design, Term
from fcqldb.learners.fitted.regression import Regression
from fcqldb.learners.fitted.sample import Floats
from fcqldb.learners.fitted.values import Fit
from fcqldb.rules.conditions import Rule

_ACTIONS_PER_RULE = 4
_MOVES = 200
_SPARE_FEATURES = 5
"""How far past the limit a selection may go before the weakest are dropped."""
_RULE_MARGIN = 2.0
_TERM_MARGIN = 1.5
_NEGATION = 2.5
"""What `!=` costs above `=`, so that of two equal accounts the plainer is chosen."""
_KEEP = 0.7
"""A term stays while it earns this share of its cost, so that borderline ones do not flicker."""
_LEAST_PROFIT = 1.0
_INDEPENDENT = 1e-3
"""A term must differ from what the others span by this much weight."""
_TILTS = np.outer([-1, 1], np.geomspace(1e-3, 300, 60)).ravel()


class Selection:
    """A regression on fixed targets, whose terms are added, dropped and exchanged."""

    def __init__(
        self, fit: Fit, candidates: Sequence[Rule], free: Collection[Rule], conditions: int
    ) -> None:
        """`free` rules need no finding; `conditions` is how many there were to choose among."""
        self._sample = sample = fit.design.sample
        self._design = design = Design(sample, [*fit.design.rules, *candidates])
        self._terms = _offered_terms(fit, design)
        located = self._rules, _ = design.locate(self._terms)
        centre = float(np.average(fit.targets, weights=sample.weights))
        self._row_targets = fit.row_targets - centre
        self._regression = Regression(design, located, len(fit.terms), fit.targets - centre)
        # A rare outcome has little weight in a thinned sample, but each of its steps is evidence.
        ratios = self._regression.inverse.diagonal() / np.maximum(fit.covariance.diagonal(), 1e-300)
        self._steps_per_weight = np.ones(len(self._terms))
        self._steps_per_weight[: len(ratios)] = np.clip(ratios, 1, 1 / sample.row_weights.min() + 1)
        self._scatter = sample.scatter(fit.row_targets, fit.targets)
        self._steps = float(sample.weights.sum())
        # Rounding error must not pass for evidence once the fit is exact.
        spread = np.average(self._row_targets**2, weights=sample.row_weights)
        self._least_variance = 1e-6 * spread + fit.least_variance
        self._term_cost = _TERM_MARGIN + log(sample.actions)
        self._is_free = np.array([rule in free for rule in design.rules])
        costs = [rule_cost(rule, conditions) for rule in design.rules]
        self._rule_costs = np.where(self._is_free, 0.0, costs)
        self._open = np.arange(len(self._terms)) >= len(fit.terms)
        """The terms that have not been tried: one that goes does not come back."""
        self.evidence: dict[Rule, float] = {}
        """In nats: what each rule gained when it came in, or lost when it went."""
        self.replaced: dict[Rule, Rule] = {}
        """The rule that took each one's place in an exchange."""
        self.crowded_out: set[Rule] = set()

    def run(self, most_features: int) -> list[Term]:
        """Make the best move until none helps, then drop the weakest rules beyond the limit."""
        self._reckon()
        for _ in range(_MOVES):
            if not (self._drop() or self._add(most_features + _SPARE_FEATURES) or self._exchange()):
                break
        while self._features > most_features:
            self._drop_weakest_rule()
        return [self._terms[index] for index in sorted(self._regression.chosen)]

    def _reckon(self) -> None:
        """Work out what each term would cost to add, and what each chosen one is worth."""
        regression = self._regression
        freedom = max(self._steps - len(regression.chosen), 1)
        self._nat = 2 * max((regression.squares + self._scatter) / freedom, self._least_variance)
        """The fall in the sum of squares that is one nat of evidence."""
        self._losses = regression.coefficients**2 / regression.inverse.diagonal() / self._nat
        self._chosen_rules = self._rules[regression.chosen]
        self._uses = uses = np.bincount(self._chosen_rules, minlength=len(self._rule_costs))
        self._features = int(np.count_nonzero(uses[~self._is_free]))
        self._prices = self._term_cost + (self._rule_costs * (uses == 0))[self._rules]
        self._refunds = self._term_cost + (self._rule_costs * (uses == 1))[self._chosen_rules]

    def _drop(self) -> bool:
        losses = self._losses * self._steps_per_weight[self._regression.chosen]
        slack = np.round(losses - _KEEP * self._refunds, 6)
        slack[0] = np.inf  # The intercept stays.
        weakest = int(slack.argmin())
        if slack[weakest] < 0:
            self._remove(weakest)
        return bool(slack[weakest] < 0)

    def _add(self, most_features: int) -> bool:
        regression = self._regression
        usable = self._open & (regression.own_sizes > _INDEPENDENT)
        if self._features >= most_features:
            usable &= self._prices <= self._term_cost
        sizes = np.maximum(regression.own_sizes, _INDEPENDENT)
        shifts = regression.own_sums / sizes
        gains = np.where(usable, shifts**2 * sizes / self._nat, 0.0)
        hopeful = np.flatnonzero(gains > self._prices)
        if not len(hopeful):
            return False
        gains, sizes, prices = gains[hopeful], sizes[hopeful], self._prices[hopeful]
        sure = np.minimum(gains, sizes * self._rate(shifts[hopeful]))
        best = int(np.round(np.where(sure > prices, gains - prices, -1), 6).argmax())
        if sure[best] > prices[best]:
            self._insert(int(hopeful[best]), float(sure[best]))
        return bool(sure[best] > prices[best])

    def _rate(self, shifts: Floats) -> Floats:
        """Chernoff's bound, in nats a step, on the chance that residuals average so far from 0.

        A t-test takes two rare rewards that meet by chance for overwhelming evidence. This uses
        the residuals' own distribution, and does not.
        """
        sample = self._sample
        residuals = self._row_targets - self._regression.fitted()[sample.row_pairs]
        reach = np.abs(residuals).max() + np.sqrt(self._least_variance)
        bins = (residuals * (100 / reach) + 100.5).astype(np.intp)
        mass = np.bincount(bins, sample.row_weights)
        seen = mass > 0
        means = np.bincount(bins, sample.row_weights * residuals)[seen] / mass[seen] / reach
        cumulants = np.log(np.exp(np.outer(_TILTS, means)) @ mass[seen] / self._steps)
        within = np.clip(shifts / reach, means.min(), means.max())
        rates: Floats = (np.outer(within, _TILTS) - cumulants).max(axis=1)
        return rates

    def _exchange(self) -> bool:
        """Put a term in another's place, where it fits better or is shorter."""
        regression = self._regression
        spanned = regression.projections**2 / regression.inverse.diagonal()[:, None]
        # Only a term that mostly stands in for the old one may take its place without a test.
        needed = np.maximum(regression.own_sizes, _INDEPENDENT)
        old, new = np.nonzero(spanned[1:] > np.where(self._open, needed, np.inf))
        if not len(old):
            return False
        old += 1
        shares = regression.coefficients / regression.inverse.diagonal()
        sums = regression.own_sums[new] + regression.projections[old, new] * shares[old]
        gains = sums**2 / (regression.own_sizes[new] + spanned[old, new]) / self._nat
        same_rule = self._chosen_rules[old] == self._rules[new]
        savings = np.where(same_rule, 0.0, self._refunds[old] - self._prices[new])
        scales = self._steps_per_weight[regression.chosen][old]
        profits = np.round((gains - self._losses[old]) * scales + _KEEP * savings, 6)
        best = int(profits.argmax())
        if profits[best] < _LEAST_PROFIT:
            return False
        rule = self._design.rules[self._chosen_rules[old[best]]]
        self.replaced[rule] = self._terms[new[best]].rule
        self._steps_per_weight[new[best]] = scales[best]
        self._remove(int(old[best]))
        self._insert(int(new[best]), float(gains[best]))
        return True

    def _drop_weakest_rule(self) -> None:
        regression, rules = self._regression, self._chosen_rules
        profits = {}
        for rule in np.unique(rules[~self._is_free[rules]]):
            at = np.flatnonzero(rules == rule)
            values = regression.coefficients[at]
            loss = values @ np.linalg.solve(regression.inverse[at][:, at], values) / self._nat
            loss *= self._steps_per_weight[regression.chosen][at].max()
            profits[rule] = np.round(loss - self._rule_costs[rule] - self._term_cost * len(at), 6)
        weakest = min(profits, key=profits.__getitem__)
        self.crowded_out.add(self._design.rules[weakest])
        for position in np.flatnonzero(rules == weakest)[::-1]:
            self._remove(int(position))

    def _insert(self, index: int, evidence: float) -> None:
        if not self._uses[self._rules[index]]:
            self.evidence[self._terms[index].rule] = evidence
        self._regression.insert(index)
        self._open[index] = False
        self._reckon()

    def _remove(self, position: int) -> None:
        index = self._regression.remove(position)
        if self._uses[self._rules[index]] == 1:
            self.evidence[self._terms[index].rule] = float(self._losses[position])
        self._reckon()


def _offered_terms(fit: Fit, design: Design) -> list[Term]:
    """The present terms, then each rule for all actions and for its most promising ones."""
    weights = design.sample.weights
    promise = design.sums(weights * fit.residuals) ** 2 / (design.sums(weights) + 1)
    best = np.argsort(-promise[:, :ALL], axis=1, kind="stable")[:, :_ACTIONS_PER_RULE]
    offered = [
        Term(rule, action)
        for rule, actions in zip(design.rules, np.sort(best).tolist(), strict=True)
        for action in (ALL, *actions)
    ]
    offered += [Term((), action) for action in range(design.sample.actions)]
    return list(dict.fromkeys([*fit.terms, *offered]))


def rule_cost(rule: Rule, conditions: int) -> float:
    """The log of the number of rules of this length, and a margin for looking every round."""
    arity = len(rule)
    ways = arity * log(max(conditions, 2 * arity, 1)) - lgamma(arity + 1)
    return _RULE_MARGIN + ways + _NEGATION * sum(condition.op == "!=" for condition in rule)
