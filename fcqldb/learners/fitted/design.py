"""The design matrix of a regression on terms, without ever forming it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fcqldb.learners.fitted.sample import Sample, Slope
from fcqldb.rules.columns import Floats, Integers
from fcqldb.rules.conditions import Rule

ALL = -1
"""In place of an action: a term for all of them, which is part of the baseline."""
RIDGE = 1e-7


class Term(NamedTuple):
    """A column: 1 for the pairs whose state matches the rule and whose action is this, or `ALL`."""

    rule: Rule | Slope
    action: int


Located = tuple[Integers, Integers]
"""Terms as the indices of their rules in a `Design`, and their actions."""


def rules_of(terms: Iterable[Term]) -> list[Rule]:
    """The distinct rules of some terms, without the slopes."""
    return list(dict.fromkeys(rule for rule, _ in terms if not isinstance(rule, Slope)))


def preferences_of(sample: Sample, values: Mapping[Term, float]) -> Floats:
    """Actions by states: the sum of the values of terms that each have an action."""
    table = np.zeros((sample.actions, len(sample.states)))
    for (rule, action), value in values.items():
        table[action] += value * sample.column(rule)
    return table


def inverse_of(gram: Floats) -> Floats:
    """The inverse of a Gram matrix, with the ridge that lets terms coincide."""
    identity = np.eye(len(gram))
    ridge = max(RIDGE, 1e-11 * gram.max())
    return np.asarray(cho_solve(cho_factor(gram + ridge * identity), identity), float)


class Design:
    """The pairs that each rule matches. A term's column is its rule's, on one action's span."""

    def __init__(self, sample: Sample, rules: Iterable[Rule | Slope]) -> None:
        self.sample = sample
        self.rules = list(dict.fromkeys(rules))
        self._rule_index = {rule: index for index, rule in enumerate(self.rules)}
        self._slopes = [index for index, rule in enumerate(self.rules) if isinstance(rule, Slope)]
        self.by_state: Floats = np.array([sample.column(rule) for rule in self.rules], float)
        self._centres: Floats = np.outer(
            [rule != () for rule in self.rules], np.append(sample.centres, 0)
        )
        """Rules by actions: what is taken from a term's column for every action."""
        self._blocks = [
            (action, span, self.by_state.take(sample.pair_states[span], axis=1))
            for action, span in enumerate(sample.spans)
            if span.stop > span.start
        ]

    def locate(self, terms: Sequence[Term]) -> Located:
        """The rule indices and the actions of terms."""
        rules = np.array([self._rule_index[term.rule] for term in terms], np.intp)
        return rules, np.array([term.action for term in terms], np.intp)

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

    def gram(self, left: Located, right: Located, weights: Floats) -> Floats:
        """The weighted inner products of two lists of located terms."""
        gram = np.zeros((len(left[0]), len(right[0])))
        for action, span, block in self._blocks:
            ours, theirs = self._loadings(left, action), self._loadings(right, action)
            rows, columns = np.flatnonzero(ours), np.flatnonzero(theirs)
            if len(rows):
                products = (block[left[0][rows]] * weights[span]) @ block.T
                products = ours[rows, None] * products[:, right[0][columns]] * theirs[columns]
                gram[np.ix_(rows, columns)] += products
        return gram

    def _loadings(self, terms: Located, action: int) -> Floats:
        """What each term's column holds where its rule matches a pair of this action."""
        return np.asarray(((terms[1] == action) | (terms[1] == ALL)) - self._centres[terms])

    def crossed(self, terms: Located, by_state: Floats) -> Floats:
        """The weighted inner products of terms with the columns of an array over the states."""
        sample = self.sample
        weights = np.zeros((sample.actions + 1, len(sample.states)))
        weights[sample.pair_actions, sample.pair_states] = sample.weights
        weights[ALL] = sample.state_weights
        centred = weights[terms[1]] - np.outer(self._centres[terms], weights[ALL])
        return np.asarray((self.by_state[terms[0]] * centred) @ by_state)

    def f_values(self, terms: Located, coefficients: Floats) -> Floats:
        """Rules by actions: each term for all actions is added to every action's value."""
        values = np.zeros((len(self.rules), self.sample.actions + 1))
        values[terms] = coefficients
        values[:, ALL] -= (values * self._centres).sum(axis=1)
        return values[:, :ALL] + values[:, ALL:]

    def predict(self, f_values: Floats) -> Floats:
        """The terms' sum for each pair."""
        return np.concatenate([f_values[:, action] @ block for action, _, block in self._blocks])
