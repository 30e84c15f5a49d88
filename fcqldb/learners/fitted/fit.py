"""One regression of the steps' targets on the waves and some terms."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.design import Design, inverse_of, regular
from fcqldb.learners.fitted.sample import totals
from fcqldb.learners.fitted.table import Trust
from fcqldb.learners.fitted.terms import (
    ALL,
    Term,
)
from fcqldb.learners.fitted.waves import Waves
from fcqldb.rules.columns import Floats

_CAUTION = 1.4
"""Plain generalised cross-validation shrinks too little; this is the usual correction."""


class Fit:
    """Arrays over pairs follow the sample's order. `targets` are what the waves leave."""

    def __init__(
        self, design: Design, terms: Sequence[Term], waves: Waves, row_targets: Floats
    ) -> None:
        self.design, self.terms = design, terms
        self._waves, self._given = waves, row_targets
        self.sample = sample = design.sample
        self._located = design.locate(terms)
        targets = sample.pair_means(row_targets)
        self.scatter = sample.scatter(row_targets, targets)
        self._solve(waves, targets)
        self.smooth: Floats = waves.values @ self.wave_weights
        self.q_values: Floats = design.table(self._located, self.coefficients) + self.smooth
        """Actions by states."""
        self.residuals: Floats = targets - sample.at_pairs(self.q_values)
        self.targets: Floats = targets - self.smooth[sample.pair_states]
        self.row_targets: Floats = row_targets - self.smooth[sample.pair_states][sample.row_pairs]
        self._range, self._unsaturated = (self.targets.min(), self.targets.max()), row_targets
        self.least_variance = float(max((1e-6 * np.abs(targets).max()) ** 2, 1e-250))
        """What rounding alone could produce."""
        squares = sample.weights @ self.residuals**2 + self.scatter
        self.variance = max(float(squares / self.freedom), self.least_variance)
        """Of one step's target about its fitted value."""

    def _solve(self, waves: Waves, targets: Floats) -> None:
        """Try each shrinkage of the waves, and none of them at all."""
        design, sample, located = self.design, self.sample, self._located
        weighted = sample.weights * targets
        gram, moments = (
            design.gram(located, located, sample.weights),
            design.sums(weighted)[located],
        )
        cross = np.zeros((len(self.terms), 0))
        if len(waves.sizes):
            cross = design.crossed(located, waves.values) @ waves.directions
        sums = totals(sample.pair_states, weighted, len(sample.states)) @ waves.values
        sums = sums @ waves.directions
        total, best = float(weighted @ targets) + self.scatter, np.inf
        for ridge in sample.size * np.array([0, *constants.RIDGES[: len(sums)]]):
            shrink = 1 / (waves.sizes + ridge) if ridge else np.zeros(len(sums))
            left = regular(gram - (cross * shrink) @ cross.T)
            coefficients = np.linalg.solve(left, moments - cross @ (shrink * sums))
            along = shrink * (sums - coefficients @ cross)
            squares = total - coefficients @ moments - along @ sums - ridge * along @ along
            used = len(self.terms) + waves.sizes @ shrink
            error = float(
                max(squares, 1e-10 * total) / max(sample.size - _CAUTION * used, 1e-3) ** 2
            )
            if error < best:
                best, self.freedom = error, float(max(sample.size - used, 1))
                self.coefficients: Floats = np.asarray(coefficients, float)
                self.wave_weights: Floats = waves.directions @ along

    def with_terms(self, terms: Sequence[Term]) -> "Fit":
        """The fit of other terms to the same targets."""
        design = Design(self.sample, [term.rule for term in terms])
        return Fit(design, terms, self._waves, self._given)

    def saturated(self) -> "Fit":
        """The fit to targets that follow it wherever it goes beyond the largest or the least.

        Two rules that each say "surely" add up to more than any target. That is no error.
        """
        fitted = self.targets - self.residuals
        beyond = fitted - np.clip(fitted, *self._range)
        given = self._unsaturated + beyond[self.sample.row_pairs]
        fit = Fit(self.design, self.terms, self._waves, given)
        fit._range, fit._unsaturated = self._range, self._unsaturated
        return fit

    @property
    def differences(self) -> dict[Term, float]:
        """The values of the terms that are for one action."""
        pairs = zip(self.terms, self.coefficients.tolist(), strict=True)
        return {term: value for term, value in pairs if term.action != ALL}

    @cached_property
    def covariance(self) -> Floats:
        """Of the terms' coefficients, over the variance of a step."""
        return covariance_of(self.design, self.terms)

    @cached_property
    def trust(self) -> Trust:
        """How far the Q table should correct this fit."""
        sample = self.sample
        strain = constants.STRAIN * sample.continuing * len(self.terms) / len(sample.weights)
        least = (strain * sample.usual_gap(self.q_values)) ** 2
        return Trust(sample, self.residuals, self.scatter, self.variance, least)


def covariance_of(design: Design, terms: Sequence[Term]) -> Floats:
    """Of some terms' coefficients, over the variance of a step, allowing for the weights."""
    located, sample = design.locate(terms), design.sample
    inverse = inverse_of(design.gram(located, located, sample.weights))
    return inverse @ design.gram(located, located, sample.squared_weights) @ inverse
