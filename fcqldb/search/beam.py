"""The beam search. Intersections, counts and gain ratios are the queries of `queries/search`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fcqldb.rules.columns import Columns
from fcqldb.rules.conditions import Condition, Rule, conjunction
from fcqldb.rules.families import Families
from fcqldb.search.conditions import Sides, conditions_on
from fcqldb.search.examples import SHARED, Blocks, Examples
from fcqldb.store.database import Database

EXAMPLES = 4000
"""The search only shortlists, so it needs no more than these. Its callers choose on all."""
TESTS = 100
"""What one search can afford. A state that offers more gets other ones tried each time."""
WORK = 800
"""The candidates of one level: parents times tests. So the beam is wider where tests are few."""
DEPTH = 8
"""Some rules, such as a multiplexer's, show little evidence until they are whole."""
PENALTY = 2.0
"""In nats: about what chance alone adds with each further condition."""


class Candidate(NamedTuple):
    """A rule, in a group of the examples."""

    rule: Rule
    group: int


def search(
    database: Database,
    columns: Columns,
    families: Families,
    examples: Examples,
    known: Sequence[Candidate],
    random: np.random.Generator,
    one_sided: bool = False,
) -> list[Candidate]:
    """Rules that part the examples of positive amount from the others.

    It extends each group's empty rule, some `known` rules with a condition dropped or not, and some
    conditions on own attributes. Then it extends the shortlist, while that gets better. With
    `one_sided`, a rule must hold where the amounts are positive.
    """
    examples = examples.thinned(EXAMPLES, random)
    if not len(examples.amounts):
        return []
    workspace = _Workspace(database, columns, families, Blocks(examples), random)
    groups = np.unique(examples.groups).tolist()
    pool = [
        Candidate(rule[:k] + rule[k + 1 :], group)
        for rule, group in known
        for k in range(len(rule) + 1)
    ]
    parents = [Candidate((), group) for group in groups]
    # What is known may account for two conditions singly, so that neither leads to their pair.
    own = [Candidate((each,), SHARED) for each in workspace.own_conditions if SHARED in groups]
    for offered in pool, own:
        parents += [offered[each] for each in random.permutation(len(offered))[: workspace.width]]
    found: dict[Candidate, None] = {}
    best = -np.inf
    for _ in range(DEPTH):
        shortlist = workspace.shortlist(parents, one_sided)
        parents = [candidate for candidate in shortlist if candidate not in found]
        found |= dict.fromkeys(parents)
        score = max((shortlist[candidate] for candidate in parents), default=-np.inf)
        if score <= best:
            break
        best = score
    return list(found)


class _Workspace:
    """One set of examples, held in the working tables of a connection."""

    def __init__(
        self,
        database: Database,
        columns: Columns,
        families: Families,
        blocks: Blocks,
        random: np.random.Generator,
    ) -> None:
        self._database, self._blocks, self._families = database, blocks, families
        self._columns = families.columns(columns, blocks.examples.states, blocks.examples.actions)
        self._sides: list[Sides] = []
        self._tests: dict[Condition, tuple[int, int]] = {}
        """Each condition's test, and whether the condition is that test's negation."""
        self._rule_ids: dict[Candidate, int] = {}
        database.rows("construction/create_gain_ratios")
        database.rows("search/create_workspace")
        database.insert("blocks", blocks.rows.tolist())
        database.insert("tests", [(0, False, False, False)])
        database.insert("test_sets", [(block, -1) for block in range(len(blocks.rows))])
        self._add_tests(list(self._affordable(random)), searched=True)
        self.width = int(np.clip(WORK // (len(self._sides) + 1), 8, 40))
        """The length of a shortlist. Its rules are the next parents."""

    def _affordable(self, random: np.random.Generator) -> Iterator[Sides]:
        """The tests of the most telling attributes. Chance gives the others a turn."""
        columns, examples = self._columns, self._blocks.examples
        examples = examples._replace(states=np.arange(columns.size))
        attributes = list(range(len(columns.attributes)))
        scores = [examples.relevance(columns, each) + random.exponential() for each in attributes]
        room = TESTS
        for attribute in sorted(attributes, key=lambda each: -scores[each]):
            most = max(TESTS // len(attributes), TESTS // 25)
            tests = conditions_on(columns, attribute, np.abs(examples.amounts), most, random)
            yield from tests
            room -= len(tests)
            if room <= 0:
                return

    def _add_tests(self, tests: Sequence[Sides], searched: bool) -> None:
        """Write the set of examples that pass each test."""
        described, sets, blocks = [], [], np.arange(len(self._blocks.rows))
        for sides in tests:
            self._sides.append(sides)
            test_id = len(self._sides)
            for negated, condition in enumerate(sides):
                self._tests.setdefault(condition, (test_id, negated))
            described.append((test_id, len(sides) > 1, searched, self._scope(sides[:1], SHARED)))
            bits = self._blocks.sets(self._columns.passing(sides[0]))
            sets += np.column_stack([(test_id << 16) + blocks, bits]).tolist()
        self._database.insert("tests", described)
        self._database.insert("test_sets", sets)

    def _scope(self, rule: Rule, group: int) -> int:
        """1 for a family, -1 for a rule about particular actions, and 0 if it may become either."""
        if self._families.is_family(rule):
            return 1
        tested = {place for condition in rule for place in condition.sources}
        return 0 if group == SHARED and tested <= set(self._families.seen) else -1

    @property
    def own_conditions(self) -> list[Condition]:
        """Those that are searched on each action's own attributes."""
        return [sides[0] for sides in self._sides if self._families.is_family(sides[:1])]

    def _rule_id(self, candidate: Candidate) -> int:
        """Work out a rule's examples, once, by intersecting those of its conditions."""
        if candidate in self._rule_ids:
            return self._rule_ids[candidate]
        rule, group = candidate
        rule_id = self._rule_ids[candidate] = len(self._rule_ids)
        if not rule:
            self._database.rows("search/add_group", rule_id=rule_id, group_id=group)
            return rule_id
        prefix_id = self._rule_id(Candidate(rule[:-1], group))
        if rule[-1] not in self._tests:
            self._add_tests([(rule[-1],)], searched=False)
        test_id, negated = self._tests[rule[-1]]
        self._database.rows(
            "search/intersect_rule",
            rule_id=rule_id, prefix_id=prefix_id, test_id=test_id, negated=negated,
        )  # fmt: skip
        return rule_id

    def shortlist(self, parents: Sequence[Candidate], one_sided: bool) -> dict[Candidate, float]:
        """The best of the rules that add a condition to a parent, each with its score in nats."""
        database, by_id = self._database, {self._rule_id(parent): parent for parent in parents}
        database.rows("search/clear_candidates")
        described = [(key, p.group, len(p.rule), self._scope(*p)) for key, p in by_id.items()]
        database.insert("parents", described)
        database.rows(
            "search/count_candidates",
            step=self._blocks.step, most=2 * self.width, penalty=PENALTY, one_sided=one_sided,
        )  # fmt: skip
        found: dict[Candidate, float] = {}
        for row in database.rows("search/shortlist_candidates", most=self.width):
            rule, group = by_id[row.rule_id]
            added = self._sides[row.test_id - 1][row.negated]
            found.setdefault(Candidate(conjunction([*rule, added]), group), row.score)
        return found
