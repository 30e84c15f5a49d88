"""Test a policy's rules in SQL, on the columns of one row of the user's table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain as concatenate
from itertools import count

from fcqldb.errors import Error
from fcqldb.export.sql_columns import CONSTANTS, SqlCategory, SqlColumn, SqlNumber
from fcqldb.export.sql_dates import SqlDate
from fcqldb.export.sql_text import BREAK, DOUBLE, block, chain, decimal, listed, literal
from fcqldb.limits import MAX_NUMBER
from fcqldb.rules.conditions import RATIO, Condition, Derived, Rule
from fcqldb.rules.scorecard import Number, places_read
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State, Value
from fcqldb.training.snapshot import Snapshot


class SqlRules:
    """Expressions over the subquery `state`. `sources` has the user's column for each attribute."""

    def __init__(self, snapshot: Snapshot, sources: Sequence[str]) -> None:
        policy, states = snapshot.policy, snapshot.table
        reads = [feature.rule for feature in [*snapshot.features, *policy.prohibitions]]
        named: dict[int, set[Value]] = defaultdict(set)
        equated: set[int] = set()
        for read in [*reads, *(policy.scorecard.inputs if policy.scorecard else ())]:
            if isinstance(read, Number):
                for index in places_read(read):
                    named.setdefault(index, set())
                continue
            for condition in read:
                tested = condition.attribute
                for index in condition.sources:
                    named[index].update(() if isinstance(tested, Derived) else condition.members)
                if isinstance(tested, Derived) and not tested.weight:
                    equated.update(condition.sources)
        for index, values in enumerate(zip(*states, strict=True)):
            named[index].update(values)
        self._sources, attributes = sources, snapshot.run.attributes
        self._columns = {
            index: _column(
                index,
                replace(attributes[index], name=sources[index]),
                named[index],
                index in equated,
            )
            for index in sorted(named)
        }
        used = set("".join(v for state in states for v in state if isinstance(v, str)))
        marks = (mark for mark in concatenate("|~^", map(chr, count(0xA1))) if mark not in used)
        self._present, self._missing, self.free_mark = next(marks), next(marks), next(marks)
        """Three marks that are in none of the states' values."""

    def reading(self) -> list[str]:
        """The source of `state`.

        A LIMIT keeps PostgreSQL from reading a cell again at each use. The subquery in WHERE keeps
        DuckDB from taking a minute to plan a model.
        """
        columns = self._columns.values()
        if not columns:
            return ["FROM (SELECT 1 AS one) AS state"]
        cells = listed([f"{each.cell()} AS {each.name}" for each in columns])
        values = listed([text for each in columns for text in each.definitions()])
        cell = block("FROM (SELECT", [*cells, f"FROM {CONSTANTS}"], "LIMIT 1) AS cell")
        unreadable = chain([each.unreadable() for each in columns], f"{BREAK}OR ")
        return [
            "-- The rest reads the columns, whatever their types.",
            block("FROM (SELECT", [*values, cell], "LIMIT 1) AS state"),
            block("WHERE (SELECT", [unreadable], ") IS NOT TRUE"),
        ]

    def check_names(self) -> None:
        """Refuse a column that SQLite and DuckDB would take for another attribute's."""
        alike: dict[bytes, list[str]] = defaultdict(list)
        for name in self._sources:
            alike[name.encode().lower()].append(name)
        for index in self._columns:
            first, *others = alike[self._sources[index].encode().lower()]
            if others:
                raise Error(
                    f"SQL takes {first!r} and {others[0]!r} for one column. Give one of them "
                    "another name in your table, and say so with --rename ATTRIBUTE=COLUMN."
                )

    def all(self, rule: Rule) -> str:
        """Whether a rule holds."""
        return chain(list(map(self._test, rule)), " AND ") or "1 = 1"

    def _test(self, condition: Condition) -> str:
        """The SQL twin of `Derived.of` and `Condition.holds`."""
        tested, op, value = condition
        if not isinstance(tested, Derived):
            return self._columns[tested].test(condition)
        first, second = self._columns[tested.first], self._columns[tested.second]
        if not tested.weight:
            return f"({first.equals(second)}) IS {'' if condition.holds(1) else 'NOT '}TRUE"
        total = self._amount(tested)
        if value is None:
            return f"({total}) IS {'NOT ' if op == '!=' else ''}NULL"
        if op == "!=":
            return f"({total} = {literal(value)}) IS NOT TRUE"
        return f"{total} {op} {literal(value)}"

    def _amount(self, attribute: int | Derived) -> str:
        """A numeric attribute, a sum or a ratio."""
        if not isinstance(attribute, Derived):
            return self._columns[attribute].state
        first, second = self._amount(attribute.first), self._amount(attribute.second)
        if attribute.weight == RATIO:
            return f"CAST({first} AS {DOUBLE}) / nullif(CAST({second} AS {DOUBLE}), 0)"
        return f"{first} + CAST({literal(attribute.weight)} AS {DOUBLE}) * {second}"

    def number(self, read: Number) -> str:
        """The SQL twin of `Scorecard.read`. No value passes a bound beyond the limit of numbers."""
        value = f"coalesce({self._amount(read.attribute)}, {decimal(read.usual)})"
        bounds = [
            f"WHEN {value} {op} {decimal(bound)} THEN {decimal(bound)}"
            for op, bound in (("<", read.low), (">", read.high))
            if abs(bound) < MAX_NUMBER
        ]
        return f"CASE {' '.join(bounds)} ELSE {value} END" if bounds else value

    def key(self, state: State) -> str:
        """Text that no other state has."""
        return "".join(
            self._missing if value is None else self._present + column.spelling(value)
            for column, value in zip(self._columns.values(), state, strict=True)
        )

    def row_key(self) -> str:
        """An expression for the `key` of the row's state."""
        terms = [
            f"coalesce('{self._present}' || {column.key_text()}, '{self._missing}')"
            for column in self._columns.values()
        ]
        return chain(terms, f"{BREAK}|| ") or "''"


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
