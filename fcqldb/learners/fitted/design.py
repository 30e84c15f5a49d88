"""The design matrix of a regression on terms, without ever forming it."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fcqldb.learners.fitted.sample import Sample, Slope
from fcqldb.learners.fitted.terms import ALL, Line, Term, Tied
from fcqldb.rules.columns import Flags, Floats, Integers

RIDGE = 1e-7


Located = tuple[Integers, Integers]
"""Terms as the indices of their rules in a `Design`, and their actions."""


def regular(gram: Floats) -> Floats:
    """A Gram matrix with the ridge that lets terms coincide."""
    return np.asarray(gram + max(RIDGE, 1e-11 * gram.max()) * np.eye(len(gram)))


def inverse_of(gram: Floats) -> Floats:
    """The inverse of a Gram matrix, made regular."""
    identity = np.eye(len(gram))
    return np.asarray(cho_solve(cho_factor(regular(gram)), identity), float)


class Design:
    """The pairs that each rule matches. A term's column is its rule's, on one action's span."""

    def __init__(self, sample: Sample, rules: Iterable[Line | Slope]) -> None:
        self.sample = sample
        self.rules = list(dict.fromkeys(rules))
        self._rule_index = {rule: index for index, rule in enumerate(self.rules)}
        self._slopes = [i for i, rule in enumerate(self.rules) if not isinstance(rule, tuple)]
        self._flags = np.zeros((len(self.rules), len(sample.states)), np.uint8)
        """Rules by states. The columns that are not 0 or 1 are in `_numbers`."""
        self._numbers: dict[int, Floats | Flags] = {}
        self._own: dict[int, Flags] = {}
        """A family's column differs by action, so it is kept here, as actions by states."""
        for index, rule in enumerate(self.rules):
            if isinstance(rule, tuple):
                self._flags[index] = sample.columns.matching(rule)
            elif not isinstance(rule, Tied):
                self._numbers[index] = sample.column(rule)
            elif rule.counts:
                self._numbers[index] = rule.matches(sample).sum(axis=0, dtype=np.int16)
            else:
                self._own[index] = rule.matches(sample)
        is_centred = [rule != () for rule in self.rules]
        self._centres: Floats = np.outer(is_centred, np.append(sample.centres, 0))
        """Rules by actions: what is taken from a term's column for every action."""
        by_pair = self._flags.take(sample.pair_states, axis=1).astype(float)
        for index, column in self._numbers.items():
            by_pair[index] = column.take(sample.pair_states)
        for index in self._own:
            by_pair[index] = sample.at_pairs(self._centred(index))
        spans = enumerate(sample.spans)
        self._blocks = [(a, span, by_pair[:, span]) for a, span in spans if span.stop > span.start]

    def _centred(self, family: int) -> Floats | Flags:
        matches = self._own[family]
        return matches - self.sample.centres @ matches if self.sample.is_level else matches

    @cached_property
    def by_state(self) -> Floats:
        """Rules by states. A selection among hundreds of candidates never needs it."""
        table = self._flags.astype(float)
        for index, column in self._numbers.items():
            table[index] = column
        return table

    def locate(self, terms: Sequence[Term]) -> Located:
        """The rule indices and the actions of terms. A family's column spans `ALL` actions."""
        rules = np.array([self._rule_index[term.rule] for term in terms], np.intp)
        return rules, np.array([max(term.action, ALL) for term in terms], np.intp)

    def sums(self, pair_values: Floats, squared: bool = False) -> Floats:
        """Rules by actions: the sum over pairs, times the term's column or its square."""
        sums, centres = self.counts(pair_values, squared), self._centres
        if squared:
            return sums * (1 - 2 * centres) + centres**2 * sums[:, ALL:]
        return sums - centres * sums[:, ALL:]

    def counts(self, pair_values: Floats, squared: bool = False) -> Floats:
        """Rules by actions: the sum over the pairs that match and have the action.

        The last action, `ALL`, has the total.
        """
        sums = np.zeros((len(self.rules), self.sample.actions + 1))
        for action, span, block in self._blocks:
            sums[:, action] = block @ pair_values[span]
            if squared:
                sums[self._slopes, action] = block[self._slopes] ** 2 @ pair_values[span]
        sums[:, ALL] = sums.sum(axis=1)
        return sums

    def coverage(self, weights: Floats) -> tuple[Floats, Floats]:
        """Rules by actions: the weight of the pairs that match, and of those that could.

        A family is not centred here, and can match only the actions that have a member.
        """
        covered = self.counts(weights)
        possible = np.tile(covered[self.rules.index(())], (len(covered), 1))
        for index, matches in self._own.items():
            covered[index, ALL] = weights @ self.sample.at_pairs(matches)
            possible[index, ALL] = possible[index, :ALL] @ matches.any(axis=1)
        return covered, possible

    def gram(self, left: Located, right: Located, weights: Floats) -> Floats:
        """The weighted inner products of two lists of located terms."""
        gram = np.zeros((len(left[0]), len(right[0])))
        ours, theirs = self._loadings(left), self._loadings(right)
        rules, places = np.unique(left[0], return_inverse=True)
        for action, span, block in self._blocks:
            if len(rows := ours[action].nonzero()[0]):
                products = ((block[rules] * weights[span]) @ block.T)[places[rows]]
                gram[rows] += ours[action, rows, None] * products[:, right[0]] * theirs[action]
        return gram

    def _loadings(self, terms: Located) -> Floats:
        """Actions by terms: what each column holds where its rule matches a pair of that action."""
        is_for = (terms[1] == np.arange(self.sample.actions)[:, None]) | (terms[1] == ALL)
        return np.asarray(is_for - self._centres[terms])

    def crossed(self, terms: Located, by_state: Floats) -> Floats:
        """The weighted inner products of terms with the columns of an array over the states."""
        sample = self.sample
        weights = np.zeros((sample.actions + 1, len(sample.states)))
        weights[sample.pair_actions, sample.pair_states] = sample.weights
        weights[ALL] = sample.state_weights
        centred = weights[terms[1]] - np.outer(self._centres[terms], weights[ALL])
        columns = self.by_state[terms[0]] * centred
        for place, index in enumerate(terms[0].tolist()):
            if index in self._own:
                columns[place] = (self._centred(index) * weights[:ALL]).sum(axis=0)
        return np.asarray(columns @ by_state)

    def advantages(self, terms: Located, chances: Floats) -> Floats:
        """Terms by pairs: each column, less its mean in the pair's state under some chances."""
        states, taken = self.sample.pair_states, self.sample.pair_actions == terms[1][:, None]
        columns = self.by_state[terms[0]][:, states] * (taken - chances[terms[1]][:, states])
        for place, index in enumerate(terms[0].tolist()):
            if (own := self._own.get(index)) is not None:
                columns[place] = self.sample.at_pairs(own - (chances * own).sum(axis=0))
        return np.asarray(columns)

    def table(self, terms: Located, coefficients: Floats) -> Floats:
        """Actions by states: the sum of some terms."""
        values = self.f_values(terms, coefficients)
        table = values.T @ self.by_state
        for index in self._own:
            table += values[index, 0] * self._centred(index)
        return table

    def f_values(self, terms: Located, coefficients: Floats) -> Floats:
        """Rules by actions: each term for all actions is added to every action's value."""
        values = np.zeros((len(self.rules), self.sample.actions + 1))
        values[terms] = coefficients
        values[:, ALL] -= (values * self._centres).sum(axis=1)
        return values[:, :ALL] + values[:, ALL:]

    def predict(self, f_values: Floats) -> Floats:
        """The terms' sum for each pair."""
        return np.concatenate([f_values[:, action] @ block for action, _, block in self._blocks])
