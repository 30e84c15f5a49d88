"""How boldly to act until the next round. It follows the doubt about a value, not the noise."""

import numpy as np

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.fit import Fit
from fcqldb.learners.fitted.sample import softmax, totals
from fcqldb.learners.fitted.terms import (
    ALL,
    Term,
)
from fcqldb.rules.columns import Flags, Floats

_JUST_BELOW = 1e-4


def untried_actions(fit: Fit) -> Flags:
    """Actions by states: those that no step has taken in a state of the Q table."""
    sample = fit.sample
    in_table = np.zeros(len(sample.states), bool)
    in_table[sample.pair_states[fit.trust.shares > 0]] = True
    untried = sample.available & in_table
    untried.ravel()[sample.pair_keys] = False
    return untried


def benefit_of_doubt(fit: Fit, values: Floats) -> Floats:
    """Raise an untried action toward the best, so that it is drawn and yet is not greedy."""
    untried = untried_actions(fit)
    best = values.max(axis=0, where=fit.sample.available, initial=-np.inf)
    short = best - _JUST_BELOW * np.abs(values).max() - values
    return np.where(untried, np.clip(short, 0, constants.UNTRIED_DOUBT * fit.trust.misfit**0.5), 0)


def suspicions(fit: Fit) -> dict[Term, float]:
    """Blame the action for a low baseline where only one was tried, so that another will be."""
    steps = fit.design.counts(fit.sample.pair_steps)[fit.design.locate(fit.terms)[0], :ALL]
    return {
        Term(rule, int(tried.argmax())): constants.SUSPICION * value
        for (rule, action), value, tried in zip(fit.terms, fit.coefficients, steps, strict=True)
        if action == ALL and value < 0 and np.count_nonzero(tried) == 1 and isinstance(rule, tuple)
    }


def boldness(
    fit: Fit, values: Floats, steps: int, warmth: float, factor: float
) -> tuple[float, float]:
    """The temperature, and the chance of a uniform action."""
    sample, trust = fit.sample, fit.trust
    # A pair that was seen once says nothing of how well the table foresees its next step.
    unforeseen = fit.residuals * (1 - trust.shares * (sample.pair_steps > 1))
    variance = float(sample.weights @ unforeseen**2 + fit.scatter) / fit.freedom
    of_rules = variance * len(fit.differences) / steps
    # The table pools nothing, so there an action that is seldom taken stays in doubt.
    by_pair, visits = trust.shares * trust.noise / sample.pair_steps, sample.state_weights
    of_table = np.average(by_pair, weights=visits[sample.pair_states])
    doubt = factor * constants.DOUBT * (of_rules + of_table) ** 0.5
    temperature = max(doubt, factor * warmth * sample.continuing * variance**0.5)
    # A few thresholds leave wide gaps, across which a softmax never looks. So other actions than
    # the best get a share of the steps that costs about the doubt, as in inverse-gap weighting.
    wanted = doubt / sample.usual_gap(values) * (1 + sample.continuing) / 2
    best = softmax(values, sample.available, temperature).max(axis=0)
    short = wanted - (1 - sample.state_weights @ best / sample.size)
    # Where one try tells all, the way to the untried actions is worth wandering for.
    sureness = max(2 * trust.misfit / (trust.misfit + trust.noise) - 1, 0) * trust.shares.mean()
    untried = untried_actions(fit).sum() / len(trust.shares)
    mapping = 2 * untried**0.5 * sureness * sample.continuing
    # A softmax spends that share on the runners-up. An action that chance has put far behind may
    # still be the best somewhere, and in single decisions nothing else would bring it up again.
    # That matters most while one has had too few steps to show where.
    least = totals(sample.pair_actions, sample.weights, sample.actions).min() / sample.size
    starved = max(1 - least * sample.actions, 0) * max(1 - least * steps / constants.FAIR_TRIAL, 0)
    even = (constants.EVEN_SHARE + constants.STARVED * starved) * wanted * (1 - sample.continuing)
    epsilon = max(short, even, mapping, constants.LEAST_EPSILON / steps**0.5)
    return float(f"{temperature:.4g}"), float(f"{min(epsilon, constants.GREATEST_EPSILON):.4g}")
