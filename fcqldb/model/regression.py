"""Ridge regression in which each group of terms shrinks as far as its marginal likelihood says."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from fcqldb.rules.columns import Flags, Floats, Integers

OPEN_PRIOR = 0.1
"""The share of the targets' variance that a new group is expected to explain."""
LEAST_PRIOR = 1e-4
"""A group that has shrunk to this share can still come back."""
KEEP = 0.7
"""A feature stays while it earns this share of its cost, so that borderline ones do not flicker."""
MOST_NEW = 12
"""In one fit. The next search sees what these leave, and proposes better."""
_PRECISION = 1e-5
"""Sums in single precision are no more exact."""


def _inverse_root(matrix: Floats) -> Floats:
    """The lower triangle R for which R.T @ R is the inverse of a positive definite matrix."""
    for jitter in 0, 1e-4, 1e-3, 1e-2:  # Rounding can spoil the sums of very similar terms.
        lower, failure = dpotrf(
            matrix + np.diag(jitter * matrix.diagonal()), lower=True, clean=True
        )
        if not failure:
            break
    return np.asarray(dtrtri(lower, lower=True, overwrite_c=True)[0])


class Regression:
    """The first term is the constant. The smooth terms follow, and then the offered features.

    The targets are standardised, so every variance is a share of theirs.
    """

    def __init__(
        self,
        gram: Floats,
        sums: Floats,
        squares: float,
        rows: float,
        groups: Sequence[str],
        least_ridge: float = 0.0,
        least_variance: float = 0.0,
    ) -> None:
        """`sums` are those of each term times the targets. `groups` are the smooth terms'."""
        self._gram = gram + np.diag(_PRECISION * gram.diagonal())
        self._sums, self._squares, self.rows = sums, squares, rows
        self._least_ridge, self._least_variance = least_ridge, max(least_variance, _PRECISION)
        names, self._groups = np.unique(groups, return_inverse=True)
        self._names: list[str] = names.tolist()
        self._sizes = np.bincount(self._groups)
        self.smooth = len(groups)
        self.start(1.0, {}, 0)

    def start(self, variance: float, priors: Mapping[str, float], features: int) -> None:
        """Begin from an earlier fit's noise and priors, and with the first so many features."""
        self.variance = max(variance, self._least_variance)
        self._priors = np.array([priors.get(name, OPEN_PRIOR) for name in self._names])
        self.chosen = list(range(features))

    @property
    def priors(self) -> dict[str, float]:
        """For each group, the sum of its weights' prior variances."""
        return dict(zip(self._names, self._priors.tolist(), strict=True))

    @property
    def _used(self) -> Integers:
        return np.append(np.arange(self.smooth), self.smooth + np.array(self.chosen, np.intp))

    def ridges(self, least_prior: float = 0.0) -> Floats:
        """The penalty on each term in use. A feature may be as large as the targets' spread."""
        of_groups = np.maximum(self._priors, least_prior) / self._sizes
        priors = np.append(of_groups[self._groups], np.ones(len(self.chosen)))
        least = self._least_ridge * self._gram.diagonal()[self._used]
        ridges: Floats = np.maximum(self.variance / priors, least)
        ridges[0] = _PRECISION * self._gram[0, 0]
        return ridges

    def root(self, ridges: Floats) -> Floats:
        """The matrix R for which R.T @ R, times the variance, is the weights' covariance."""
        return _inverse_root(self._gram[np.ix_(self._used, self._used)] + np.diag(ridges))

    def _solve(self) -> None:
        self.posterior = self.root(self.ridges())
        self.solution: Floats = self.posterior.T @ (self.posterior @ self._sums[self._used])

    def settle(self, updates: int) -> None:
        """Apply MacKay's updates of the noise and the priors, and solve."""
        self._solve()
        for _ in range(updates):
            ridges, solution, smooth = self.ridges(), self.solution, slice(self.smooth)
            freedoms = 1 - ridges * self.errors**2 / self.variance
            explained = solution @ self._sums[self._used] + ridges @ solution**2
            left, rows = self._squares - float(explained), self.rows - float(freedoms.sum())
            self.variance = max(left / max(rows, 1), self._least_variance)
            squares = np.bincount(self._groups, solution[smooth] ** 2) * self._sizes
            freedom = np.bincount(self._groups, freedoms[smooth]).clip(0)
            self._priors = ((squares + 1e-9) / (freedom + 1e-9)).clip(LEAST_PRIOR, 10 * self._sizes)
            self._solve()

    @property
    def errors(self) -> Floats:
        """The standard error of each weight."""
        root = self.posterior
        return np.asarray(np.sqrt(self.variance * np.einsum("ij,ij->j", root, root)))

    def evidence(self, terms: Flags) -> tuple[float, Floats]:
        """In nats, against the same regression without some terms: Savage and Dickey's ratio.

        Also gives weights on all the terms, by which a row's sum is its influence on that.
        """
        if not terms.any():
            return 0.0, np.zeros(len(terms))
        part = self.posterior[:, terms]
        root = _inverse_root(part.T @ part)
        scores = root @ self.solution[terms]
        fit = scores @ scores / (2 * self.variance)
        complexity = np.log(root.diagonal()).sum() - np.log(self.ridges()[terms]).sum() / 2
        return float(fit - complexity), self.posterior.T @ (part @ (root.T @ scores))

    def _remainder(self) -> tuple[Floats, Floats, float]:
        """The Gram matrix, the sums and the squares of the features, beyond the smooth terms."""
        smooth, gram = self.smooth, self._gram
        root = _inverse_root(gram[:smooth, :smooth] + np.diag(self.ridges()[:smooth]))
        shared, explained = root @ gram[:smooth, smooth:], root @ self._sums[:smooth]
        rest = gram[smooth:, smooth:] - shared.T @ shared
        rest += np.diag(np.maximum(self.variance, self._least_ridge * gram.diagonal()[smooth:]))
        sums = self._sums[smooth:] - shared.T @ explained
        return rest, sums, float(self._squares - explained @ explained)

    def select(
        self, costs: Floats, unevenness: Floats, sizes: Integers, most: int
    ) -> dict[int, Floats]:
        """Add and drop features in turn, by their gain in log-likelihood against their `costs`.

        `unevenness` is how much noisier than usual each feature's steps are. The `sizes` of the
        chosen add up to at most `most`. For each that came in, returns every feature's gain beyond
        its cost at that time.
        """
        rest, sums, squares = self._remainder()
        chosen, added = self.chosen, dict[int, Floats]()
        is_tried = np.arange(len(rest)) < len(chosen)
        while True:
            covariance = np.linalg.inv(rest[np.ix_(chosen, chosen)])
            effects = covariance @ sums[chosen]
            variance = float(squares - effects @ sums[chosen]) / self.rows
            nat = 2 * unevenness * max(variance, self._least_variance, 10 * _PRECISION)
            earnings = effects**2 / covariance.diagonal() / (nat * costs)[chosen]
            if chosen and (earnings.min() < KEEP or sizes[chosen].sum() > most):
                chosen.pop(int(earnings.argmin()))
                continue
            own = rest.diagonal() - (rest[chosen] * (covariance @ rest[chosen])).sum(axis=0)
            gains = (sums - effects @ rest[chosen]) ** 2 / np.maximum(own, 1e-9) / nat - costs
            gains[is_tried] = -np.inf
            if gains.max() <= 0 or len(added) >= MOST_NEW:
                return {each: added[each] for each in chosen if each in added}
            best = int(gains.argmax())
            chosen.append(best)
            is_tried[best], added[best] = True, gains
