"""Least squares on a changing subset of terms, with each change made by a rank-one update."""

import numpy as np
from scipy.linalg.blas import dger

from fcqldb.learners.fitted.design import RIDGE, Design, Located, inverse_of
from fcqldb.rules.columns import Floats


class Regression:
    """Arrays over the chosen terms follow `chosen`; the others run over every offered term."""

    def __init__(self, design: Design, located: Located, count: int, targets: Floats) -> None:
        """Start with the first `count` of the located terms."""
        self._design = design
        self._located = located
        self.chosen = list(range(count))
        weights = design.sample.weights
        moments = design.sums(weights * targets)[located]
        gram = design.gram(self._at(self.chosen), located, weights)
        self.inverse = inverse_of(gram[:, :count])
        self.coefficients = self.inverse @ moments[:count]
        self._rows = self.inverse @ gram
        spanned = np.einsum("ij,ij->j", gram, self.projections)
        self.own_sizes = design.sums(weights, squared=True)[located] + RIDGE - spanned
        """The weight of each term that the chosen ones do not span."""
        self.own_sums = moments - self.coefficients @ gram
        """Each term's sum of residuals."""
        self.squares = float(weights @ targets**2 - self.coefficients @ moments[:count])

    @property
    def projections(self) -> Floats:
        """Each term's regression on the chosen ones."""
        return self._rows[: len(self.chosen)]

    def _at(self, indices: list[int]) -> Located:
        return self._located[0][indices], self._located[1][indices]

    def fitted(self) -> Floats:
        """The prediction for each pair."""
        return self._design.predict(self._design.f_values(self._at(self.chosen), self.coefficients))

    def insert(self, index: int) -> None:
        """Add an offered term."""
        (products,) = self._design.gram(
            self._at([index]), self._located, self._design.sample.weights
        )
        size, column = self.own_sizes[index], self.projections[:, index].copy()
        row = (products - products[self.chosen] @ self.projections) / size
        coefficient = self.own_sums[index] / size
        border = np.append(column, -1.0)
        inverse = np.outer(border, border / size)
        inverse[:-1, :-1] += self.inverse
        self.inverse = inverse
        self._subtract(column, row)
        if len(self._rows) == len(self.chosen):
            self._rows = np.pad(self._rows, ((0, 32), (0, 0)))
        self._rows[len(self.chosen)] = row
        self.coefficients = np.append(self.coefficients - coefficient * column, coefficient)
        self._shift(row, coefficient, -size)
        self.chosen.append(index)

    def remove(self, position: int) -> int:
        """Drop the chosen term at a position, and return its index."""
        size = 1 / self.inverse[position, position]
        column = self.inverse[position] * size
        row, coefficient = self.projections[position].copy(), self.coefficients[position]
        # The last term moves into the gap, so that no other row has to.
        rest = list(range(len(self.chosen)))
        rest[position] = rest[-1]
        rest.pop()
        self.inverse = (self.inverse - np.outer(column, column / size))[np.ix_(rest, rest)]
        self._subtract(column, row)
        self._rows[position] = self.projections[-1]
        self.coefficients = (self.coefficients - coefficient * column)[rest]
        self._shift(row, coefficient, size)
        index, self.chosen = self.chosen[position], [self.chosen[at] for at in rest]
        return index

    def _subtract(self, column: Floats, row: Floats) -> None:
        """Take an outer product from the projections, in place."""
        dger(-1.0, row, column, a=self.projections.T, overwrite_a=True)

    def _shift(self, row: Floats, coefficient: float, size: float) -> None:
        self.own_sizes += size * row**2
        self.own_sums += size * coefficient * row
        self.squares += size * coefficient**2
