"""The greedy policy as one SELECT that SQLite, DuckDB and PostgreSQL all run.

The action is the first of: the Q table's, for a state that it holds; that of the lowest tier with a
matching feature; the first that is allowed. It is NULL where a value cannot be read, and where
prohibitions leave no action.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain as concatenate
from itertools import count, groupby

from fcqldb.errors import Error
from fcqldb.export.sql_columns import CONSTANTS, SqlCategory, SqlColumn, SqlDate, SqlNumber
from fcqldb.export.sql_text import BREAK, DOUBLE, block, chain, identifier, literal
from fcqldb.rules.conditions import Condition, Derived, Rule
from fcqldb.rules.policy import Feature
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State, Value
from fcqldb.training.snapshot import Snapshot


def as_sql(snapshot: Snapshot, table: str, column: str) -> str:
    """A statement that gives the rows of `table`, in their order, with the action in `column`."""
    snapshot.refuse_memory("SQL export")
    return _Statement(snapshot).text(table, column).replace(BREAK, "\n") + "\n"


class _Statement:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._exceptions = _exceptions(snapshot)
        named: dict[int, set[Value]] = defaultdict(set)
        equated: set[int] = set()
        for feature in [*snapshot.features, *snapshot.policy.prohibitions]:
            for condition in feature.rule:
                tested = condition.attribute
                for index in condition.sources:
                    named[index].update(() if isinstance(tested, Derived) else condition.members)
                if isinstance(tested, Derived) and not tested.weight:
                    equated.update(condition.sources)
        for index, values in enumerate(zip(*self._exceptions, strict=True)):
            named[index].update(values)
        attributes = snapshot.run.attributes
        self._columns = {
            index: _column(index, attributes[index], named[index], index in equated)
            for index in sorted(named)
        }
        actions = [action.value for action in snapshot.run.actions]
        has_text = any(isinstance(value, str) for value in actions)
        self._actions = [literal(str(value) if has_text else value) for value in actions]
        self._forbidding: dict[int | None, list[Rule]] = defaultdict(list)
        for prohibition in snapshot.policy.prohibitions:
            self._forbidding[prohibition.forbids].append(prohibition.rule)

    def text(self, table: str, column: str) -> str:
        self._check_names(column)
        decision = block("CASE", list(self._branches()), "END")
        if self._exceptions:
            decision = block("coalesce(", [f"{self._look_up()},", decision], ")")
        lines = [f"SELECT {decision}"]
        if self._columns:
            lines += self._reading()
        return BREAK.join([
            block("SELECT input.*, (", lines, f") AS {identifier(column)}"),
            f"FROM {identifier(table)} AS input",
            "ORDER BY row_number() OVER ()",
        ])  # fmt: skip

    def _reading(self) -> list[str]:
        """The source of `state`. A LIMIT keeps PostgreSQL from reading a cell again at each use."""
        columns = self._columns.values()
        cells = _listed([f"{each.cell()} AS {each.name}" for each in columns])
        values = _listed([text for each in columns for text in each.definitions()])
        cell = block("FROM (SELECT", [*cells, f"FROM {CONSTANTS}"], "LIMIT 1) AS cell")
        unreadable = chain([each.unreadable() for each in columns], f"{BREAK}OR ")
        return [
            "-- The rest reads the columns, whatever their types.",
            block("FROM (SELECT", [*values, cell], "LIMIT 1) AS state"),
            block("WHERE (", [unreadable], ") IS NOT TRUE"),
        ]

    def _check_names(self, column: str) -> None:
        seen = {column.encode().lower(): column}
        for index in self._columns:
            name = self._snapshot.run.attributes[index].name
            folded = name.encode().lower()
            if folded == column.encode().lower():
                raise Error(f"An attribute is named {name!r}: name the new column with --column.")
            if folded in seen:
                raise Error(
                    f"SQL takes the attributes {seen[folded]!r} and {name!r} for one column. "
                    "Export as Python."
                )
            seen[folded] = name

    def _branches(self) -> Iterator[str]:
        for _, members in groupby(self._snapshot.features, key=lambda feature: feature.tier):
            tier = list(members)
            if self._snapshot.run.combine == "max" or len(tier) == 1:
                yield from self._largest_first(tier)
            else:
                yield f"WHEN {self._any([f.rule for f in tier])} THEN {self._largest_sum(tier)}"
            if not all(feature.rule for feature in tier):
                return
        yield from self._largest_first([Feature(0, (), 0, [0.0] * len(self._actions))])

    def _largest_first(self, tier: Sequence[Feature]) -> Iterator[str]:
        """Under `max`, the first (feature, action) pair by value that applies is the greedy one."""
        pairs = []
        for feature in tier:
            for action in sorted(range(len(self._actions)), key=lambda a: -feature.values[a]):
                pairs.append((-feature.values[action], action, feature.feature_id, feature.rule))
                if action not in self._forbidding:
                    break
        for _, action, _, rule in sorted(pairs):
            test = self._all(rule)
            if action in self._forbidding:
                test = f"{test} AND {self._allows(action)}"
            yield f"WHEN {test} THEN {self._actions[action]}"

    def _largest_sum(self, tier: Sequence[Feature]) -> str:
        """The action with the largest sum, added up in integers so that it is exact."""
        exponent = _unit_exponent(tier)
        scale = Fraction(2) ** -exponent
        terms = []
        for feature in tier:
            # A value that every action has changes no choice.
            units = [round(Fraction(value) * scale) for value in feature.values]
            if len(set(units)) > 1:
                cases = " ".join(f"WHEN {a} THEN {unit}" for a, unit in enumerate(units) if unit)
                by_action = f"CASE choice.rank {cases} ELSE 0 END"
                terms.append(f"CASE WHEN {self._all(feature.rule)} THEN {by_action} ELSE 0 END")
        total = chain(terms, f"{BREAK}+ ", start="CAST(0 AS BIGINT)")
        scored = [
            f"-- Values are in units of 2 ** {exponent}.",
            block("SELECT rank, chosen,", [total], "AS total FROM choice"),
        ]
        masked = [f"WHEN {a} THEN {self._allows(a)}" for a in self._forbidding if a is not None]
        if masked:
            scored.append(block("WHERE CASE choice.rank", [*masked, "ELSE 1 = 1"], "END"))
        choices = ", ".join(f"({rank}, {action})" for rank, action in enumerate(self._actions))
        lines = [
            f"WITH choice(rank, chosen) AS (VALUES {choices})",
            block("SELECT chosen FROM (", scored, ") AS scored ORDER BY total DESC, rank LIMIT 1"),
        ]
        return block("(", lines, ")")

    def _all(self, rule: Rule) -> str:
        return chain(list(map(self._test, rule)), " AND ") or "1 = 1"

    def _test(self, condition: Condition) -> str:
        """The SQL twin of `Derived.of` and `Condition.holds`."""
        tested, op, value = condition
        if not isinstance(tested, Derived):
            return self._columns[tested].test(condition)
        first, second = self._columns[tested.first], self._columns[tested.second]
        if not tested.weight:
            return f"({first.equals(second)}) IS {'' if condition.holds(1) else 'NOT '}TRUE"
        total = f"{first.state} + CAST({literal(tested.weight)} AS {DOUBLE}) * {second.state}"
        if value is None:
            return f"({total}) IS {'NOT ' if op == '!=' else ''}NULL"
        if op == "!=":
            return f"({total} = {literal(value)}) IS NOT TRUE"
        return f"{total} {op} {literal(value)}"

    def _any(self, rules: Sequence[Rule]) -> str:
        return chain([self._all(rule) for rule in rules], " OR ") if all(rules) else "1 = 1"

    def _allows(self, action: int) -> str:
        return f"({self._any(self._forbidding[action])}) IS NOT TRUE"

    def _look_up(self) -> str:
        """The Q table's action, from a list of states' keys for each action.

        A list after IN is indexed, whereas SQLite would scan a VALUES table for every row.
        A key's two marks occur in none of the table's values, so no other state has the same key.
        """
        columns = list(self._columns.values())
        used = set("".join(v for state in self._exceptions for v in state if isinstance(v, str)))
        marks = (mark for mark in concatenate("|~", map(chr, count(0xA1))) if mark not in used)
        present, missing = next(marks), next(marks)
        keys: dict[int, list[str]] = defaultdict(list)
        for state, action in self._exceptions.items():
            parts = [
                missing if value is None else present + column.spelling(value)
                for column, value in zip(columns, state, strict=True)
            ]
            keys[action].append(literal("".join(parts)))
        terms = [f"coalesce('{present}' || {c.key_text()}, '{missing}')" for c in columns]
        branches = [
            block("WHEN state_key IN (", _listed(keys[action]), f") THEN {self._actions[action]}")
            for action in sorted(keys)
        ]
        lines = [
            "-- The Q-table states in which the features alone would choose otherwise.",
            block("SELECT CASE", branches, "END"),
            block("FROM (SELECT", [chain(terms, f"{BREAK}|| ")], "AS state_key) AS keyed"),
        ]
        return block("(", lines, ")")


def _column(index: int, attribute: Attribute, named: set[Value], equated: bool) -> SqlColumn:
    """The reader of one attribute. `named` are the values that the policy tells apart.

    If it is `equated` with another attribute, every value matters.
    """
    rule = attribute.rule
    if attribute.labels or rule.type in ("text", "mixed", "any"):
        if equated:  # The values that have other spellings. A space may be a no-break space.
            named = {*named, *rule.label_of.values(), *rule.spellings, 0, 1, "a b"}
        return SqlCategory(index, attribute, named)
    if rule.type == "date":
        return SqlDate(index, attribute, named)
    return SqlNumber(index, attribute, named, equated)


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


def _unit_exponent(features: Sequence[Feature]) -> int:
    """The power of two that the values are multiples of, and at which their sum fits 64 bits."""
    values = [Fraction(value) for feature in features for value in feature.values]
    finest = max(value.denominator for value in values).bit_length() - 1
    bound = sum(Fraction(max(map(abs, feature.values))) for feature in features)
    return max(-finest, int(bound * 2**finest).bit_length() - finest - 62)


def _listed(lines: Sequence[str]) -> list[str]:
    return [f"{line}," for line in lines[:-1]] + list(lines[-1:])
