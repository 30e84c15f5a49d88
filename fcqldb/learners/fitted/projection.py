"""Least squares of terms on preferences, for `imitation.py`."""

from collections.abc import Sequence

import numpy as np

from fcqldb.learners.fitted.sample import Slope, totals
from fcqldb.learners.fitted.terms import Term, lines_of, rules_of
from fcqldb.rules.columns import Floats, Integers


class Projection:
    """Least squares of terms on preferences, where only differences between actions count."""

    def __init__(
        self, terms: Sequence[Term], flags: Floats, weights: Floats, wanted: Floats
    ) -> None:
        """`flags` are the terms' distinct rules by states, and `wanted` actions by states."""
        lines = {line: index for index, line in enumerate(lines_of(terms))}
        self.owners = np.array([lines[line] for line, _ in terms if not isinstance(line, Slope)])
        places = {rule: index for index, rule in enumerate(rules_of(terms))}
        members = [(i, places[r], a) for i, term in enumerate(terms) for r, a in term.members()]
        self._terms, self._rules, self._actions = np.array(members).T
        """For each member. An ordinary term is its own only member."""
        self._flags, self._count = flags, len(wanted)
        self._overlaps = (flags * weights) @ flags.T
        sums = ((flags * weights) @ wanted.T)[self._rules, self._actions]
        self._sums = totals(self._terms, sums)
        self._sizes = totals(
            self._terms, self._overlaps.diagonal()[self._rules] * (1 - 1 / self._count)
        )
        for index in np.flatnonzero(np.bincount(self._terms) > 1)[:, None]:
            self._sizes[index] = self._gram(index, index)[0]

    def _gram(self, rows: Integers, columns: Integers) -> Floats:
        (ours, our_starts), (theirs, their_starts) = self._members(rows), self._members(columns)
        same = self._actions[ours, None] == self._actions[theirs]
        gram = self._overlaps[np.ix_(self._rules[ours], self._rules[theirs])] * (
            same - 1 / self._count
        )
        return np.add.reduceat(np.add.reduceat(gram, our_starts), their_starts, axis=1)

    def _members(self, terms: Integers) -> tuple[Integers, Integers]:
        """The members of some terms, and where each term's begin among those."""
        firsts, ends = (self._terms.searchsorted(terms, side) for side in ("left", "right"))
        starts = np.cumsum(ends - firsts) - (ends - firsts)
        return np.arange((ends - firsts).sum()) + np.repeat(firsts - starts, ends - firsts), starts

    def _regular(self, chosen: Integers) -> Floats:
        """The ridge settles what only differences cannot: a rule's values then add up to 0."""
        ridge: Floats = np.diag(1e-8 * self._sizes[chosen] + 1e-15)
        return self._gram(chosen, chosen) + ridge

    def solve(self, chosen: Integers) -> tuple[Floats, Floats]:
        """The values of some terms, and their preferences as actions by states."""
        solution = np.linalg.solve(self._regular(chosen), self._sums[chosen])
        values = np.zeros((len(self._flags), self._count))
        every, members = np.zeros(len(self._sums)), self._members(chosen)[0]
        every[chosen] = solution
        np.add.at(
            values, (self._rules[members], self._actions[members]), every[self._terms[members]]
        )
        return np.asarray(solution, float), values.T @ self._flags

    def gains(self, chosen: list[int]) -> Floats:
        """What each term would explain beside the chosen ones."""
        gram = self._gram(np.array(chosen), np.arange(len(self._sums)))
        projections = np.linalg.solve(self._regular(np.array(chosen)), gram)
        own = self._sizes - (gram * projections).sum(axis=0)
        left = self._sums - self._sums[chosen] @ projections
        return np.where(own > 1e-6 * self._sizes, left**2 / np.maximum(own, 1e-300), 0.0)

    def weakest_first(self) -> list[int]:
        """The lines' indices, by what they explain beside all the others."""
        inverse = np.linalg.inv(self._regular(np.arange(len(self._sums))))
        worth = np.bincount(self.owners, (inverse @ self._sums) ** 2 / inverse.diagonal())
        return list(np.argsort(np.round(worth / (worth.max() or 1.0), 9), kind="stable").tolist())
