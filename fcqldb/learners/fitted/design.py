"""The design matrix of a regression on terms, without ever forming it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fcqldb.learners.fitted.sample import Floats, Integers, Sample
from fcqldb.rules.conditions import Rule

ALL = -1
RIDGE = 1e-7


class Term(NamedTuple):
    """A column: 1 for the pairs whose state matches the rule and whose action is this, or `ALL`."""

    rule: Rule
    action: int


INTERCEPT = Term((), ALL)

Located = tuple[Integers, Integers]
"""Terms as the indices of their rules in a `Design`, and their actions."""


def inverse_of(gram: Floats) -> Floats:
    """The inverse of a Gram matrix, with the ridge that lets terms coincide."""
    identity = np.eye(len(gram))
    ridge = max(RIDGE, 1e-13 * gram.max())
    return np.asarray(cho_solve(cho_factor(gram + ridge * identity), identity), float)


class Design:
    """The pairs that each rule matches. A term's column is its rule's, on one action's span."""

    def __init__(self, sample: Sample, rules: Sequence[Rule]) -> None:
        self.sample = sample
        self.rules = list(dict.fromkeys(rules))
        self._rule_index = {rule: index for index, rule in enumerate(self.rules)}
        self.by_state = sample.matrix(self.rules)
        self._blocks = [
            (action, span, self.by_state.take(sample.pair_states[span], axis=1).astype(float))
            for action, span in enumerate(sample.spans)
            if span.stop > span.start
        ]

    def locate(self, terms: Sequence[Term]) -> Located:
        """The rule indices and the actions of terms."""
        rules = np.array([self._rule_index[term.rule] for term in terms], np.intp)
        return rules, np.array([term.action for term in terms], np.intp)

    def sums(self, pair_values: Floats) -> Floats:
        """Rules by actions: the sum over matching pairs. The last column, `ALL`, is the total."""
        sums = np.zeros((len(self.rules), self.sample.actions + 1))
        for action, span, block in self._blocks:
            sums[:, action] = block @ pair_values[span]
        sums[:, ALL] = sums.sum(axis=1)
        return sums

    def gram(self, left: Located, right: Located, weights: Floats) -> Floats:
        """The weighted inner products of two lists of located terms."""
        gram = np.zeros((len(left[0]), len(right[0])))
        for action, span, block in self._blocks:
            rows = np.flatnonzero((left[1] == action) | (left[1] == ALL))
            if len(rows):
                columns = np.flatnonzero((right[1] == action) | (right[1] == ALL))
                products = (block[left[0][rows]] * weights[span]) @ block.T
                gram[np.ix_(rows, columns)] += products[:, right[0][columns]]
        return gram

    def f_values(self, terms: Located, coefficients: Floats) -> Floats:
        """Rules by actions: each term for all actions is added to every action's value."""
        values = np.zeros((len(self.rules), self.sample.actions + 1))
        values[terms] = coefficients
        return values[:, :ALL] + values[:, ALL:]

    def predict(self, f_values: Floats) -> Floats:
        """The features' sum for each pair."""
        return np.concatenate([f_values[:, action] @ block for action, _, block in self._blocks])
