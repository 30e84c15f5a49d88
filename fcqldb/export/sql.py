"""The policy as one SELECT that SQLite, DuckDB and PostgreSQL all run.

The action is NULL where a value cannot be read, and where no action is allowed.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import groupby

from fcqldb.errors import Error, unknown
from fcqldb.export.sql_choice import SqlChoice
from fcqldb.export.sql_rules import SqlRules
from fcqldb.export.sql_text import BREAK, block, chain, identifier, listed, literal, unit_exponent
from fcqldb.rules.policy import Feature
from fcqldb.spaces.adapters import free_name
from fcqldb.spaces.values import State
from fcqldb.training.snapshot import Snapshot


def as_sql(snapshot: Snapshot, table: str, column: str, rename: Mapping[str, str]) -> str:
    """A statement that gives the rows of `table`, in their order, with the action in `column`."""
    snapshot.refuse_memory("SQL export")
    is_plain = not snapshot.way.sampled and snapshot.way.offers is None
    sources = _sources(snapshot, rename)
    taken = sources if snapshot.way.offers is None else [*sources, snapshot.way.offers]
    added = identifier(_added_column(column, taken))
    if is_plain:
        choice: _BestAction | SqlChoice = _BestAction(snapshot, sources)
    else:
        choice = SqlChoice(snapshot, sources, draw=free_name("draw", [*taken, column]))
    choice.rules.check_names()
    probe = f"SELECT {added} FROM {identifier(table)} AS input, (SELECT 1 AS {added}) AS added"
    lines = [
        block("SELECT input.*, (", choice.lines(), f") AS {added}"),
        f"FROM {identifier(table)} AS input",
        *choice.joins,
        '-- If this is "ambiguous", the table has that column. Export with another --column.',
        f"WHERE NOT EXISTS ({probe} WHERE 1 = 0)",
        "ORDER BY row_number() OVER ()",
    ]
    return BREAK.join(lines).replace(BREAK, "\n") + "\n"


def _sources(snapshot: Snapshot, rename: Mapping[str, str]) -> list[str]:
    """The user's column for each attribute."""
    names = [attribute.name for attribute in snapshot.run.attributes]
    if not isinstance(rename, Mapping) or not all(isinstance(n, str) for n in rename.values()):
        raise Error("rename= gives attributes their columns' names, as in {'Age': 'age_2'}.")
    for name in rename.keys() - names:
        raise unknown("attribute", name, names)
    return [rename.get(name, name) for name in names]


def _added_column(column: str, taken: Sequence[str]) -> str:
    """The usual name gives way to a column that the policy reads. One that was chosen cannot."""
    free = free_name(column, taken)
    if column not in (free, "action"):
        raise Error(f"The policy reads a column {column!r}, so --column must be another name.")
    return free


class _BestAction:
    """A shorter and quicker subquery, for a greedy policy whose rules alone say what is allowed.

    The action is the first of: the Q table's, for a state that it holds; that of the lowest tier
    with a matching feature; the first that is allowed.
    """

    joins = ()

    def __init__(self, snapshot: Snapshot, sources: Sequence[str]) -> None:
        self._snapshot = snapshot
        self._exceptions = _exceptions(snapshot)
        self.rules = SqlRules(snapshot, sources, self._exceptions)

    def lines(self) -> list[str]:
        decision = block("CASE", list(self._branches()), "END")
        if self._exceptions:
            decision = block("coalesce(", [f"{self._look_up()},", decision], ")")
        return [f"SELECT {decision}", *self.rules.reading()]

    def _branches(self) -> Iterator[str]:
        for _, members in groupby(self._snapshot.features, key=lambda feature: feature.tier):
            tier = list(members)
            if self._snapshot.run.combine == "max" or len(tier) == 1:
                yield from self._largest_first(tier)
            else:
                applies = self.rules.any([feature.rule for feature in tier])
                yield f"WHEN {applies} THEN {self._largest_sum(tier)}"
            if not all(feature.rule for feature in tier):
                return
        yield from self._largest_first([Feature(0, (), 0, [0.0] * len(self.rules.actions))])

    def _largest_first(self, tier: Sequence[Feature]) -> Iterator[str]:
        """Under `max`, the first (feature, action) pair by value that applies is the greedy one."""
        pairs = []
        for feature in tier:
            for action in sorted(range(len(self.rules.actions)), key=lambda a: -feature.values[a]):
                pairs.append((-feature.values[action], action, feature.feature_id, feature.rule))
                if action not in self.rules.forbidding:
                    break
        for _, action, _, rule in sorted(pairs):
            test = self.rules.all(rule)
            if action in self.rules.forbidding:
                test = f"{test} AND {self.rules.allows(action)}"
            yield f"WHEN {test} THEN {self.rules.actions[action]}"

    def _largest_sum(self, tier: Sequence[Feature]) -> str:
        """The action with the largest sum, added up in integers so that it is exact."""
        exponent = unit_exponent([feature.values for feature in tier])
        scale = Fraction(2) ** -exponent
        terms = []
        for feature in tier:
            # A value that every action has changes no choice.
            units = [round(Fraction(value) * scale) for value in feature.values]
            if len(set(units)) > 1:
                cases = " ".join(f"WHEN {a} THEN {unit}" for a, unit in enumerate(units) if unit)
                by_action = f"CASE choice.rank {cases} ELSE 0 END"
                terms.append(
                    f"CASE WHEN {self.rules.all(feature.rule)} THEN {by_action} ELSE 0 END"
                )
        total = chain(terms, f"{BREAK}+ ", start="CAST(0 AS BIGINT)")
        scored = [
            f"-- Values are in units of 2 ** {exponent}.",
            block("SELECT rank, chosen,", [total], "AS total FROM choice"),
        ]
        masked = [
            f"WHEN {a} THEN {self.rules.allows(a)}" for a in self.rules.forbidding if a is not None
        ]
        if masked:
            scored.append(block("WHERE CASE choice.rank", [*masked, "ELSE 1 = 1"], "END"))
        choices = ", ".join(f"({rank}, {action})" for rank, action in enumerate(self.rules.actions))
        lines = [
            f"WITH choice(rank, chosen) AS (VALUES {choices})",
            block("SELECT chosen FROM (", scored, ") AS scored ORDER BY total DESC, rank LIMIT 1"),
        ]
        return block("(", lines, ")")

    def _look_up(self) -> str:
        """The Q table's action, from a list of states' keys for each action.

        A list after IN is indexed, whereas SQLite would scan a VALUES table for every row.
        """
        keys: dict[int, list[str]] = defaultdict(list)
        for state, action in self._exceptions.items():
            keys[action].append(literal(self.rules.key(state)))
        branches = [
            block("WHEN state_key IN (", listed(keys[a]), f") THEN {self.rules.actions[a]}")
            for a in sorted(keys)
        ]
        lines = [
            "-- The Q-table states in which the features alone would choose otherwise.",
            block("SELECT CASE", branches, "END"),
            block("FROM (SELECT", [self.rules.row_key()], "AS state_key) AS keyed"),
        ]
        return block("(", lines, ")")


def _exceptions(snapshot: Snapshot) -> dict[State, int]:
    """The greedy action of each Q-table state in which the features alone would choose another."""
    policy = snapshot.policy
    without_table = replace(policy, q_row=lambda _: None)
    found = {}
    for state in snapshot.table:
        if len({each.forbids for each in policy.forbidding(state)}) < len(policy.actions):
            allowed = policy.allowed(state, None)
            action = policy.greedy(state, allowed)
            if action != without_table.greedy(state, allowed):
                found[state] = action
    return found
