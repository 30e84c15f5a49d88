"""Stepwise selection of terms: each must earn, in nats of evidence, what it took to find it."""

from collections.abc import Collection, Sequence
from math import log

import numpy as np

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.choices import Choice, choice_among
from fcqldb.learners.fitted.design import Design
from fcqldb.learners.fitted.fit import Fit
from fcqldb.learners.fitted.prices import Conditions, fineness, rule_cost
from fcqldb.learners.fitted.regression import Regression
from fcqldb.learners.fitted.sample import Slope, totals
from fcqldb.learners.fitted.terms import (
    ALL,
    OWN,
    Line,
    Term,
    Tied,
    size_of,
)
from fcqldb.rules.columns import Floats, Integers
from fcqldb.rules.conditions import Rule

_INDEPENDENT = 1e-3
"""A term must differ from what the others span by this much weight."""
_TILTS = np.outer([-1, 1], np.geomspace(1e-3, 300, 60)).ravel()


class Selection:
    """A regression on fixed targets, whose terms are added, dropped and exchanged.

    The first terms are the actions' overall values, which always stay. A rule's terms for single
    actions compete with its term for all of them, so a level alone makes no feature.
    """

    def __init__(
        self,
        fit: Fit,
        candidates: Sequence[Line | Slope],
        free: Collection[Rule],
        conditions: Conditions,
        rounds_cuts: bool,
    ) -> None:
        """`free` rules need no finding."""
        self._sample = sample = fit.sample
        self._design = design = Design(sample, [*fit.design.rules, *candidates])
        self._terms = _offered_terms(fit, design)
        located = self._rules, _ = design.locate(self._terms)
        self._is_level = np.array([term.action == ALL for term in self._terms])
        self._is_own = np.array([term.action == OWN for term in self._terms])
        self._sizes = np.array(list(map(size_of, design.rules)))
        centre = float(sample.weights @ fit.targets / sample.size)
        self._row_targets = fit.row_targets - centre
        self._regression = Regression(design, located, len(fit.terms), fit.targets - centre)
        self._scatter, self._freedom = fit.scatter, fit.freedom + len(fit.terms)
        self._at_first, self._tilted_at = self._squares, np.inf
        self._calm = _calm(fit, design)[located]
        # A rule that nearly always holds rests on the few steps where it does not, and so does
        # its evidence. They differ from the others in the opposite direction.
        covered, possible = design.coverage(sample.weights)
        self._covered = np.abs(covered[located])
        self._sides = np.where(covered > 0.9 * possible, -1, 1)[located]
        self._steps = design.coverage(sample.pair_steps)[0][located]
        self._steps[[isinstance(term.rule, Slope) for term in self._terms]] = np.inf
        # A rare outcome has little weight in a thinned sample, but each of its steps is evidence.
        ratios = self._regression.inverse.diagonal() / np.maximum(fit.covariance.diagonal(), 1e-300)
        self._scales = self._calm.copy()
        self._scales[: len(ratios)] *= np.clip(ratios, 1, 1 / sample.row_weights.min() + 1)
        # Rounding error must not pass for evidence once the fit is exact.
        spread = sample.row_weights @ self._row_targets**2 / sample.size
        margin = sample.state_weights @ sample.margins(fit.q_values) / sample.size
        borrowed = constants.BORROWED_NOISE * sample.continuing * margin
        borrowed *= max((1 - sample.recurring) * sample.size / constants.BORROWED_STEPS, 1) ** 0.5
        self._least_variance = float(1e-6 * spread + fit.least_variance + borrowed**2)
        self._term_cost = constants.TERM_MARGIN + log(sample.actions)
        self._is_free = np.array([rule in free for rule in design.rules])
        costs = [rule_cost(rule, conditions) for rule in design.rules]
        if rounds_cuts:
            costs = [
                cost + fineness(r, sample) for cost, r in zip(costs, design.rules, strict=True)
            ]
        # A family's term needs no choice of an action.
        saved = log(sample.actions) * np.array([isinstance(rule, Tied) for rule in design.rules])
        self._rule_costs = np.where(self._is_free, 0.0, costs - saved)
        self._open = np.arange(len(self._terms)) >= len(fit.terms)
        """The terms that have not been tried: one that goes does not come back."""
        self.choices: dict[Line | Slope, Choice] = {}
        """How each rule came to have a value for an action."""
        self.replaced: dict[Line | Slope, Line | Slope] = {}
        """The rule that took each one's place in an exchange."""
        self.crowded_out: set[Line | Slope] = set()

    @property
    def _squares(self) -> float:
        return self._regression.squares + self._scatter

    @property
    def share_left(self) -> float:
        """Of the squared residuals that there were at first."""
        return self._squares / self._at_first if self._at_first > 0 else 1.0

    def run(self, most_features: int) -> list[Term]:
        """Make the best move until none helps, then drop the weakest rules beyond the limit."""
        self._reckon()
        for _ in range(constants.MOVES):
            most = most_features + constants.SPARE_FEATURES
            if not (self._drop() or self._add(most) or self._exchange() or self._reword()):
                break
        while self._features > most_features:
            self._drop_weakest_rule()
        return [self._terms[index] for index in sorted(self._regression.chosen)]

    def _reckon(self) -> None:
        """Work out what each term would cost to add, and what each chosen one is worth."""
        regression = self._regression
        freedom = max(self._freedom - len(regression.chosen), 1)
        self._nat = 2 * max(self._squares / freedom, self._least_variance)
        """The fall in the sum of squares that is one nat of evidence."""
        self._losses = regression.coefficients**2 / regression.inverse.diagonal() / self._nat
        chosen, count = self._rules[regression.chosen], len(self._rule_costs)
        self._levels = self._is_level[regression.chosen]
        self._uses = np.bincount(chosen, minlength=count)
        self._acts = np.bincount(chosen[~self._levels], minlength=count)
        self._features = int(self._sizes[(self._acts > 0) & ~self._is_free].sum())
        self._prices = self._price(np.arange(len(self._terms)), 0)
        self._refunds = self._price(np.array(regression.chosen), 1)

    def _price(self, terms: Integers, own: int) -> Floats:
        """What terms cost beside the others, where each is `own` of its rule's chosen terms."""
        rules = self._rules[terms]
        makes_feature = (self._acts[rules] == own) & ~self._is_level[terms] & ~self._is_free[rules]
        finding: Floats = self._rule_costs[rules] * (self._uses[rules] == own)
        return np.asarray(self._term_cost + finding + constants.CONTRAST * makes_feature)

    def _drop(self) -> bool:
        regression = self._regression
        bounds = self._rate(regression.coefficients * self._sides[regression.chosen])
        bounds /= regression.inverse.diagonal()
        # The term has taken its own steps out of the residuals, so the bound is too harsh on it.
        bounds = np.where(np.abs(regression.coefficients) > self._reach, np.inf, 1.5 * bounds)
        losses = np.minimum(self._losses, bounds) * self._scales[regression.chosen]
        slack = np.round(losses - constants.KEEP * self._refunds, 6)
        # Of the terms that do not earn their place, a family goes last: it may stand for the rest.
        slack[self._is_own[regression.chosen] & (slack < 0)] *= 1e-9
        slack[: self._sample.actions] = np.inf
        weakest = int(slack.argmin())
        if slack[weakest] < 0:
            self._remove(weakest)
        return bool(slack[weakest] < 0)

    def _add(self, most_features: int) -> bool:
        regression = self._regression
        usable = self._open & (regression.own_sizes > _INDEPENDENT)
        if self._features >= most_features:
            usable &= self._is_level | ((self._acts > 0) | self._is_free)[self._rules]
        if self._levels.sum() >= constants.MOST_BASELINE_TERMS:
            usable &= ~self._is_level
        sizes = np.maximum(regression.own_sizes, _INDEPENDENT)
        shifts = regression.own_sums / sizes
        gains = np.where(usable, shifts**2 * sizes / self._nat * self._calm, 0.0)
        hopeful = np.flatnonzero(gains > self._prices)
        sure = sizes[hopeful] * self._rate((shifts * self._sides)[hopeful]) > self._prices[hopeful]
        if sure.any():
            self._insert_best(hopeful[sure], (gains - self._prices)[hopeful[sure]])
        return bool(sure.any())

    def _rate(self, shifts: Floats) -> Floats:
        """Chernoff's bound, in nats a step, on the chance that residuals average so far from 0.

        A t-test takes two rare rewards that meet by chance for overwhelming evidence. This uses
        the residuals' own distribution, and does not.
        """
        if self._squares < 0.9 * self._tilted_at:
            self._tilt()
        within = np.clip(shifts / self._reach, self._means.min(), self._means.max())
        rates: Floats = (np.outer(within, _TILTS) - self._cumulants).max(axis=1)
        return rates

    def _tilt(self) -> None:
        sample, self._tilted_at = self._sample, self._squares
        residuals = self._row_targets - self._regression.fitted()[sample.row_pairs]
        self._reach = reach = np.abs(residuals).max() + np.sqrt(self._least_variance)
        bins = (residuals * (100 / reach) + 100.5).astype(np.intp)
        mass = np.bincount(bins, sample.row_weights)
        seen = mass > 0
        self._means = np.bincount(bins, sample.row_weights * residuals)[seen] / mass[seen] / reach
        self._cumulants = np.log(np.exp(np.outer(_TILTS, self._means)) @ mass[seen] / sample.size)

    def _exchange(self) -> bool:
        """Put a term in another's place, where it fits better or is shorter."""
        regression, fixed = self._regression, self._sample.actions
        spanned = regression.projections**2 / regression.inverse.diagonal()[:, None]
        # Only a term that mostly stands in for the old one may take its place without a test.
        needed = np.maximum(regression.own_sizes, _INDEPENDENT)
        old, new = np.nonzero(spanned[fixed:] > np.where(self._open, needed, np.inf))
        old += fixed
        # A family that only one member has yet shown is still the likelier account.
        is_fair = self._is_own[new] >= self._is_own[regression.chosen][old]
        # However far out it lies, one of n steps is no more evidence than the log of n.
        is_fair &= self._steps[new] * log(self._sample.pair_steps.sum() + 1) >= self._prices[new]
        old, new = old[is_fair], new[is_fair]
        if not len(old):
            return False
        shares = regression.coefficients / regression.inverse.diagonal()
        sums = regression.own_sums[new] + regression.projections[old, new] * shares[old]
        gains = sums**2 / (regression.own_sizes[new] + spanned[old, new]) / self._nat
        rules, scales = self._rules[regression.chosen][old], self._scales[regression.chosen][old]
        # In its own rule's place a term pays again what the old one gives back.
        again = self._rule_costs[rules] * (self._uses[rules] == 1)
        stays_feature = (self._acts[rules] == 1) & ~self._levels[old] & ~self._is_level[new]
        again += constants.CONTRAST * (stays_feature & ~self._is_free[rules])
        prices = self._prices[new] + again * (rules == self._rules[new])
        scores = gains * scales - constants.KEEP * prices
        profits = np.round(
            scores - self._losses[old] * scales + constants.KEEP * self._refunds[old], 6
        )
        best = int(profits.argmax())
        if profits[best] < constants.LEAST_PROFIT:
            return False
        self._remove(int(old[best]))
        index = self._insert_best(new[old == old[best]], scores[old == old[best]])
        self.replaced[self._design.rules[rules[best]]] = self._terms[index].rule
        self._scales[index] = scales[best]
        return True

    def _reword(self) -> bool:
        """Put a term in another's place where that fits alike, and leaves much smaller values.

        So a bonus for each of three safe squares becomes one penalty for the fourth.
        """
        regression, fixed, best = self._regression, self._sample.actions, (0.0, 0, 0)
        chosen, values = np.array(regression.chosen), regression.coefficients
        counted = self._covered * ~self._is_level
        total = np.abs(values[fixed:]) @ counted[chosen[fixed:]]
        is_spanned = regression.own_sizes <= _INDEPENDENT
        is_spanned[chosen] = False
        for new in np.flatnonzero(is_spanned & (counted > 0)):
            shares = regression.projections[:, new]
            for old in fixed + np.flatnonzero(
                (np.abs(shares) > 0.2)[fixed:] & ~self._levels[fixed:]
            ):
                value = values[old] / shares[old]
                after = np.abs(values - value * shares)[fixed:] @ counted[chosen[fixed:]]
                saved = round((total - after - abs(value) * counted[new]) / total, 6)
                if self._prices[new] <= self._refunds[old] + 1e-6:
                    best = max(best, (saved, -int(new), int(old)))
        if best[0] < constants.PLAINER:
            return False
        _, index, position = best
        rule = self._design.rules[self._rules[chosen[position]]]
        self._remove(position)
        index = self._insert_best(np.array([-index]), self._losses_of(-index))
        self.replaced[rule] = self._terms[index].rule
        return True

    def _losses_of(self, index: int) -> Floats:
        regression, at = self._regression, [index]
        gains = regression.own_sums[at] ** 2 / regression.own_sizes[at] / self._nat
        return np.asarray(gains - self._prices[at])

    def _drop_weakest_rule(self) -> None:
        regression, rules = self._regression, self._rules[self._regression.chosen]
        profits = {}
        for rule in np.flatnonzero((self._acts > 0) & ~self._is_free):
            at = np.flatnonzero(rules == rule)
            values = regression.coefficients[at]
            loss = values @ np.linalg.solve(regression.inverse[at][:, at], values) / self._nat
            loss *= self._scales[regression.chosen][at].max()
            profits[rule] = np.round(loss - self._rule_costs[rule] - self._term_cost * len(at), 6)
        weakest = min(profits, key=profits.__getitem__)
        self.crowded_out.add(self._design.rules[weakest])
        for position in np.flatnonzero(rules == weakest)[::-1]:
            self._remove(int(position))

    def _insert_best(self, terms: Integers, scores: Floats) -> int:
        index = int(terms[np.round(scores, 6).argmax()])
        if not (self._is_level[index] or self._acts[self._rules[index]]):
            self.choices[self._terms[index].rule] = choice_among(self._terms, terms, scores)
        self._regression.insert(index)
        self._open[index] = False
        self._reckon()
        return index

    def _remove(self, position: int) -> None:
        self._regression.remove(position)
        self._reckon()


def _offered_terms(fit: Fit, design: Design) -> list[Term]:
    """The present terms, then each rule for all actions and for its most promising ones."""
    weights = design.sample.weights
    promise = design.sums(weights * fit.residuals) ** 2 / (design.sums(weights, squared=True) + 1)
    promise = np.round(promise[:, :ALL] / fit.variance, 6)
    best = np.argsort(-promise, axis=1, kind="stable")[:, : constants.ACTIONS_PER_RULE]
    offered = [
        Term(rule, action)
        for rule, actions in zip(design.rules, np.sort(best).tolist(), strict=True)
        for action in (
            (ALL if rule.counts else OWN,) if isinstance(rule, Tied) else (ALL, *actions)
        )
    ]
    return list(dict.fromkeys([*fit.terms, *offered]))


def _calm(fit: Fit, design: Design) -> Floats:
    """Rules by actions: 1, or less as far as the steps that a term covers are noisier than most."""
    sample = fit.sample
    deviations = fit.row_targets - (fit.targets - fit.residuals)[sample.row_pairs]
    squares = design.sums(totals(sample.row_pairs, sample.row_weights * deviations**2), True)
    sizes = design.sums(sample.weights, squared=True) + 1e-9
    within = (squares - design.sums(sample.weights * fit.residuals) ** 2 / sizes) / sizes
    return 1 / np.maximum(within / fit.variance, 1)
