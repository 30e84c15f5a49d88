"""Other starts for construction. A better account may need all its rules before any one pays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.choices import Choice, evidence_for
from fcqldb.learners.fitted.construction import Construction
from fcqldb.learners.fitted.fit import Fit
from fcqldb.learners.fitted.prices import Conditions, rule_cost
from fcqldb.learners.fitted.sample import totals
from fcqldb.learners.fitted.terms import (
    ALL,
    Term,
    lines_of,
)
from fcqldb.rules.conditions import Rule
from fcqldb.search.stakes import Stakes
from fcqldb.store.writer import Store

_REASON = "its action nearly always does well where it holds"


class _Sure(NamedTuple):
    rule: Rule
    choice: Choice


def plainest(construction: Construction, fit: Fit, work: float) -> Fit:
    """The fit, or a shorter one that is chosen afresh among its rules and their parts."""
    empty = fit.with_terms([Term((), action) for action in range(fit.sample.actions)])
    fits = fit, construction.reselect(empty, fit, work)
    return min(fits, key=lambda each: _length(each, construction.conditions))


def best_of_restarts(store: Store, construction: Construction, fit: Fit, work: float) -> Fit:
    """Start again from nothing, and from the sure rules of some actions. Keep the shortest."""
    overall = [Term((), action) for action in range(fit.sample.actions)]
    empty = fit.with_terms(overall)
    fits = [plainest(construction, fit, work)]
    is_foreseeable = fit.variance <= constants.FORESEEABLE * empty.variance
    squares = totals(fit.sample.pair_actions, fit.sample.weights * empty.residuals**2)
    telling = (
        np.flatnonzero((squares / squares.sum()).round(6) >= constants.TELLING)
        if is_foreseeable and squares.any()
        else ()
    )
    starts = [list(_sure_rules(store, fit, int(action))) for action in telling]
    starts.sort(key=lambda start: -sum(each.choice.score for each in start))
    for start in filter(None, starts[: constants.RESTARTS]):
        search = construction.search(empty, work)
        construction.arrivals = evidence_for(dict(start), search, _REASON) | construction.arrivals
        terms = [Term(rule, action) for rule, choice in start for action in (choice.action, ALL)]
        first = fit.with_terms([*overall, *terms])
        fits.append(construction.improve(first, work, fit.with_terms))
        loose = _loosened(first)
        improved = construction.improve(loose, work, lambda terms: _loosened(fit.with_terms(terms)))
        fits.append(fit.with_terms(improved.terms))

    def length(each: Fit) -> float:
        return _length(each, construction.conditions)

    best = min(fits, key=length)
    # A rule that only takes back what two sure ones add up to is no part of the account.
    for line in lines_of(best.terms)[:0:-1] if any(starts) else ():
        if line not in construction.free:
            rest = best.with_terms([term for term in best.terms if term.rule != line])
            best = min(best, rest, key=length)
    return best


def _loosened(fit: Fit) -> Fit:
    for _ in range(constants.SATURATING):
        fit = fit.saturated()
    return fit


def _sure_rules(store: Store, fit: Fit, action: int) -> Iterator[_Sure]:
    """Rules that between them cover the steps on which an action did better than its mean."""
    sample, span = fit.sample, fit.sample.spans[action]
    states, targets, weights = sample.pair_states[span], fit.targets[span], sample.weights[span]
    is_better = np.round((targets * weights.sum() - weights @ targets) / fit.variance**0.5, 6) > 0
    amounts = sample.pair_steps[span] * np.where(is_better, 1, -constants.EXCEPTION)
    for _ in range(constants.MOST_SURE_RULES):
        stakes = Stakes(
            sample.columns, states, amounts, lambda named, _: constants.SURE_STEPS * named,
            range(len(sample.columns.attributes)),
        )  # fmt: skip
        found = stakes.search(store.database, constants.SURE_DEPTH)
        scored = [
            (rule, action, stakes.earnings(rule)) for rule in found if rule not in store.banned
        ]
        if not scored:
            return
        (rule, _, score), *rivals = scored
        yield _Sure(rule, Choice(action, score, rivals))
        amounts = np.where(sample.columns.matching(rule)[states] & is_better, 0.0, amounts)


def _length(fit: Fit, conditions: Conditions) -> float:
    """The nats that it takes to say the rules, and then the targets with their help."""
    sample = fit.sample
    targets = fit.targets + fit.smooth[sample.pair_states]
    loose = _loosened(fit)
    fitted = loose.targets - loose.residuals + loose.smooth[sample.pair_states]
    misses = targets - np.clip(fitted, targets.min(), targets.max())
    variance = (sample.weights @ misses**2 + fit.scatter) / sample.size
    variance += constants.EXACT * targets.var() + fit.least_variance
    rules = sum(rule_cost(rule, conditions) for rule in lines_of(fit.terms))
    terms = constants.TERM_MARGIN * len(fit.terms)
    return round(float(sample.size / 2 * np.log(variance) + rules + terms), 3)
