"""Shortlist candidates for a fit's residual, by the grouped queries of `queries/fitted/`."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fcqldb.learners.fitted.examples import write_examples
from fcqldb.learners.fitted.values import Fit
from fcqldb.rules.conditions import Condition, Rule, conjunction
from fcqldb.store.database import Database

_MOST_VALUES = 64
_MOST_CODES = 8
"""A number with no more values than this may be a code, so `=` is tried on it too."""
_SCREENED = 150
_SHORTLISTED = 50
_PER_PARENT = 3
_TOLL = 2.0
_NEGATIONS = {"=": "!=", "<=": ">"}


class Candidate(NamedTuple):
    """A shortlisted rule."""

    rule: Rule
    parent: Rule
    opposite: Rule
    """The parent with the added condition negated."""
    action: int
    gain_ratio: float
    score: float


class Search:
    """The examples of one residual, held in the working tables."""

    def __init__(
        self, database: Database, fit: Fit, examples: int, random: np.random.Generator
    ) -> None:
        self._database = database
        self._columns = fit.design.sample.columns
        in_use = [condition for rule in fit.design.rules for condition in rule]
        self._step = write_examples(database, fit, examples, in_use, random)
        self._conditions: dict[tuple[int, int], Condition] = {}
        self._tests: dict[Condition, tuple[int, int]] = {}
        self.work_per_parent = 1
        """How many rows it takes to screen one parent's candidates."""
        codes = [i for i, c in enumerate(self._columns) if 2 < len(c.present) <= _MOST_CODES]
        for test_id, *parts, two_sided, rows in database.rows(
            "fitted/build_test_sets", most=_MOST_VALUES, codes=json.dumps(codes)
        ):
            condition = self._conditions[test_id, 0] = Condition(*parts)
            self._tests[condition] = (test_id, 0)
            if two_sided:
                negation = self._conditions[test_id, 1] = self._negation(condition)
                self._tests.setdefault(negation, (test_id, 1))
            self.work_per_parent += rows
        self._rule_ids: dict[Rule, int | None] = {(): 0}

    @property
    def conditions(self) -> int:
        """How many conditions there are to choose among."""
        return len(self._tests)

    def _negation(self, condition: Condition) -> Condition:
        values = self._columns[condition.attribute].values
        if condition.op == "=" and condition.value is not None and len(values) == 2:
            return condition._replace(value=values[values[0] == condition.value])
        return condition._replace(op=_NEGATIONS[condition.op])

    def _rule_id(self, rule: Rule) -> int | None:
        """Work out a rule's examples, once. None if one of its conditions is not a test."""
        if rule not in self._rule_ids:
            prefix_id, rule_id = self._rule_id(rule[:-1]), None
            if prefix_id is not None and rule[-1] in self._tests:
                rule_id, (test_id, negated) = len(self._rule_ids), self._tests[rule[-1]]
                self._database.rows(
                    "fitted/intersect_rule",
                    rule_id=rule_id, prefix_id=prefix_id, test_id=test_id, negated=negated,
                )  # fmt: skip
            self._rule_ids[rule] = rule_id
        return self._rule_ids[rule]

    def _set_parents(self, rules: Iterable[Rule]) -> dict[int, Rule]:
        parents = {rule_id: rule for rule in rules if (rule_id := self._rule_id(rule)) is not None}
        self._database.rows("fitted/clear_candidates")
        self._database.insert("parents", [(key, len(rule)) for key, rule in parents.items()])
        return parents

    def shortlist(self, rules: Sequence[Rule]) -> list[Candidate]:
        """The best of the candidates that add one condition to one of these rules."""
        parents, database = self._set_parents(rules), self._database
        database.rows(
            "fitted/screen_candidates", step=self._step, most=_SCREENED, few=_PER_PARENT, toll=_TOLL
        )
        database.rows("fitted/count_classes")
        found: dict[Rule, Candidate] = {}
        for _, rule_id, test_id, negated, *scores in database.rows(
            "fitted/shortlist_candidates", most=_SHORTLISTED
        ):
            parent, added = parents[rule_id], self._conditions[test_id, negated]
            rule = conjunction([*parent, added])
            opposite = conjunction([*parent, self._conditions.get((test_id, 1 - negated), added)])
            found.setdefault(rule, Candidate(rule, parent, opposite, *scores))
        return list(found.values())

    def class_counts(
        self, rule: Rule, action: int
    ) -> tuple[float | None, list[tuple[str, int, int]]]:
        """A rule's gain ratio for an action's residual, and the counts that it comes from."""
        for rule_id in self._set_parents([rule]):
            self._database.insert("extensions", [(1, rule_id, 0, 0, action, 0.0)])
            self._database.rows("fitted/count_classes")
            for *_, gain_ratio, _ in self._database.rows("fitted/shortlist_candidates", most=1):
                counts = self._database.rows("construction/read_class_counts", candidate_id=1)
                return gain_ratio, counts
        return None, []
