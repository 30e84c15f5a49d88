"""The beam search. Intersections, counts and gain ratios are the queries of `queries/search/`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fcqldb.rules.columns import Columns
from fcqldb.rules.conditions import Condition, Derived, Rule, conjunction
from fcqldb.search.attributes import left_out, propose
from fcqldb.search.conditions import Sides, conditions_on
from fcqldb.search.examples import Blocks, Examples
from fcqldb.store.database import Database

_DEPTH = 8
"""Some rules, such as a multiplexer's, show little evidence until they are whole."""
_BEAM = 25
_LEAST_PARENTS = 8
_SHORTLISTED = 25
_PER_PARENT = 3
"""One strong effect shows through many parents and tests, so each puts forward only a few."""


class Objective(NamedTuple):
    """What makes one candidate better than another."""

    query: str
    """It scores the extensions of the parents, and keeps the best."""
    toll: float
    """What a condition takes off a score."""
    screened: int
    """How many candidates the query keeps."""
    patience: int
    """How many more conditions are tried after one that did not raise the best score."""


RESIDUALS = Objective("search/screen_candidates", toll=2.0, screened=3 * _SHORTLISTED, patience=0)
"""The chi-square of the residuals, less about what chance alone adds with each condition."""


class Candidate(NamedTuple):
    """A shortlisted rule."""

    rule: Rule
    parent: Rule
    negation: Condition
    """Of the condition that was added."""
    score: float

    @property
    def opposite(self) -> Rule:
        """The rest of the parent."""
        return conjunction([*self.parent, self.negation])


class Counted(NamedTuple):
    """How a rule divides an action's examples."""

    gain_ratio: float
    counts: list[tuple[str, int, int]]
    """(class, matched, total)."""


class Search:
    """One set of examples, held in the working tables of a connection."""

    def __init__(
        self,
        database: Database,
        columns: Columns,
        examples: Examples,
        known: Sequence[Rule],
        random: np.random.Generator,
        objective: Objective = RESIDUALS,
        attributes: Sequence[int | Derived] | None = None,
    ) -> None:
        """`known` are the rules in use, whose conditions stay available.

        Without `attributes`, any may be searched, and derived ones that are in use or show promise.
        """
        self._objective = objective
        self._database, self._columns, self._random = database, columns, random
        self._blocks = blocks = Blocks(examples)
        database.rows("search/create_workspace")
        database.rows("construction/create_gain_ratios")
        database.rows("search/clear_examples")
        described = blocks.actions.tolist(), blocks.classes, blocks.sizes.tolist()
        rows = zip(range(len(blocks.sizes)), *described, blocks.units.tolist(), strict=True)
        database.insert("blocks", list(rows))
        database.rows("search/add_all_examples")
        self._sides: dict[int, Sides] = {}
        self._tests: dict[Condition, tuple[int, int]] = {}
        """Each condition's test, and whether the condition is that test's negation."""
        self._rule_ids: dict[Rule, int] = {(): 0}
        in_use = {index for rule in known for condition in rule for index in condition.sources}
        if attributes is None:
            derived = [c.attribute for rule in known for c in rule if len(c.sources) > 1]
            attributes = [*range(len(columns.attributes)), *derived]
            attributes += propose(columns, examples, in_use, random)
        plain = [each for each in attributes if isinstance(each, int)]
        self._left_out = left_out(columns, plain, examples, in_use, random)
        self._work_per_parent = 1 + sum(
            self._add_test(sides, searched=True)
            for attribute in dict.fromkeys(attributes)
            if attribute not in self._left_out
            for sides in conditions_on(columns, attribute, examples, random)
        )

    def conditions_on(self, places: range) -> int:
        """How many conditions on these single attributes there are to choose among."""
        untried = sum(tests for index, tests in self._left_out.items() if index in places)
        return 2 * untried + sum(each.attribute in places for each in self._tests)

    def _add_test(self, sides: Sides, searched: bool) -> int:
        """Write the set of examples that pass a test, and return how many rows that takes."""
        blocks, test_id = self._blocks, len(self._sides) + 1
        self._sides[test_id] = sides
        for negated, condition in enumerate(sides):
            if condition is not None:
                self._tests.setdefault(condition, (test_id, negated))
        bits = blocks.sets(self._columns.passing(sides[0], blocks.examples.states))
        held = np.flatnonzero(bits)
        parts = np.full(len(held), test_id), blocks.actions[held], held, bits[held]
        self._database.insert("tests", [(test_id, sides[1] is not None, searched)])
        self._database.insert("test_sets", np.column_stack([*parts, blocks.units[held]]).tolist())
        return len(held)

    def _rule_id(self, rule: Rule) -> int:
        """Work out a rule's examples, once, by intersecting those of its conditions."""
        if rule not in self._rule_ids:
            prefix_id = self._rule_id(rule[:-1])
            if rule[-1] not in self._tests:
                self._add_test((rule[-1], None), searched=False)
            test_id, negated = self._tests[rule[-1]]
            rule_id = self._rule_ids[rule] = len(self._rule_ids)
            self._database.rows(
                "search/intersect_rule",
                rule_id=rule_id, prefix_id=prefix_id, test_id=test_id, negated=negated,
            )  # fmt: skip
        return self._rule_ids[rule]

    def _set_parents(self, rules: Iterable[Rule]) -> dict[int, Rule]:
        parents = {self._rule_id(rule): rule for rule in rules}
        self._database.rows("search/clear_candidates")
        self._database.insert("parents", [(key, len(rule)) for key, rule in parents.items()])
        return parents

    def beam(self, pool: Sequence[Rule], work: float, depth: int = _DEPTH) -> list[Candidate]:
        """Extend some rules, then the best of those extensions, reading about `work` rows each."""
        width = max(int(work / self._work_per_parent), _LEAST_PARENTS)
        parents = [(), *self._most_misfit([rule for rule in pool if rule], width // 2)]
        found: dict[Rule, Candidate] = {}
        tried, best, patience = set(pool), -np.inf, self._objective.patience
        for _ in range(depth):
            shortlist = self.shortlist(parents)
            for candidate in shortlist:
                found.setdefault(candidate.rule, candidate)
            top = max((candidate.score for candidate in shortlist), default=-np.inf)
            patience -= top <= best
            if patience < 0 or not shortlist:
                break
            best = max(best, top)
            untried = [candidate.rule for candidate in shortlist if candidate.rule not in tried]
            parents = untried[: min(max(width // 4, 3), _BEAM)]
            tried.update(parents)
        return list(found.values())

    def _most_misfit(self, rules: list[Rule], count: int) -> list[Rule]:
        """Draw parents, favouring the rules whose examples are fitted worst."""
        if len(rules) <= count:
            return rules
        states, _, weights, residuals = self._blocks.examples
        misfit = self._columns.matrix(rules)[:, states] @ (weights * residuals**2)
        keys = np.round(misfit, 6) ** 0.5 / self._random.exponential(size=len(rules))
        return [rules[index] for index in np.argsort(-keys, kind="stable")[:count]]

    def shortlist(self, rules: Sequence[Rule]) -> list[Candidate]:
        """The best of the candidates that add one condition to one of these rules."""
        parents, database = self._set_parents(rules), self._database
        query, toll, most, _ = self._objective
        database.rows(query, step=self._blocks.step, most=most, few=_PER_PARENT, toll=toll)
        database.rows("search/count_classes")
        found: dict[Rule, Candidate] = {}
        for row in database.rows("search/shortlist_candidates", most=_SHORTLISTED):
            parent, sides = parents[row.rule_id], self._sides[row.test_id]
            added = sides[row.negated] or sides[0]
            rule = conjunction([*parent, added])
            found.setdefault(
                rule, Candidate(rule, parent, sides[1 - row.negated] or added, row.score)
            )
        return list(found.values())

    def class_counts(self, asked: Sequence[tuple[Rule, int]]) -> dict[tuple[Rule, int], Counted]:
        """For each rule and action: the gain ratio, and the counts that it comes from."""
        asked, database = list(dict.fromkeys(asked)), self._database
        if not asked:
            return {}
        self._set_parents(rule for rule, _ in asked)
        rows = [(key, self._rule_id(rule), 0, 0, a, 0.0) for key, (rule, a) in enumerate(asked)]
        database.insert("extensions", rows)
        database.rows("search/count_classes")
        counted = {each: Counted(0.0, []) for each in asked}
        for row in database.rows("search/read_class_counts"):
            counts = [*counted[asked[row.candidate_id]].counts, (row.name, row.matched, row.total)]
            counted[asked[row.candidate_id]] = Counted(row.gain_ratio, counts)
        return counted
