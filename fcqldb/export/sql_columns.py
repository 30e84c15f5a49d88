"""Read a user's column as `read_value` does, whatever type the column has.

This takes two steps. The subquery `cell` has each column as text, or NULL where it is missing,
since every engine can cast every type to text. `state` then has the value: a double, or text.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from typing import Any
from unicodedata import normalize

from fcqldb.export.sql_text import (
    BREAK,
    DIGITS,
    DOUBLE,
    block,
    by_engine,
    contains,
    identifier,
    is_numeral,
    is_plain_numeral,
    literal,
    text_list,
    without_endings,
    without_zeros,
)
from fcqldb.limits import MAX_NUMBER
from fcqldb.rules.conditions import THRESHOLDS, Condition
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import (
    BOOLEANS,
    EXACT_INTEGERS,
    SPACES,
    Value,
    as_float32,
    before_float32,
    meaning,
    read_value,
    tidy,
)

UNREADABLE_TEXT = "(unreadable)"
_UNREADABLE_NUMBER = "1.7e308"
_TYPED = "(typed) "
"""Marks a cell that was a number or a date in the user's table, and not text."""
_TYPES = (
    "integer,real,boolean,tinyint,smallint,bigint,hugeint,utinyint,usmallint,uinteger,ubigint,"
    "float,double,double precision,numeric,decimal,date,time,time without time zone,timestamp,"
    "timestamp_s,timestamp_ms,timestamp_ns,timestamp with time zone,timestamp without time zone"
)
CONSTANTS = f"(SELECT {literal(''.join(sorted(SPACES)))} AS spaces, ',{_TYPES},' AS types) AS known"
"""The table that `cell` is selected from."""


class SqlColumn:
    """One attribute in the generated SQL. Its value is text, unless a subclass says otherwise."""

    def __init__(self, index: int, attribute: Attribute, named: Iterable[Value]) -> None:
        self._index, self._rule = index, attribute.rule
        self._named = {value for value in named if value is not None}
        self.name = identifier(f"{index} {attribute.name}")
        """Its name in the subqueries. The number keeps it apart from all their other names."""
        self._given, self._cell = f"input.{identifier(attribute.name)}", f"cell.{self.name}"
        self.state = f"state.{self.name}"
        self._text = f"CAST({self._given} AS TEXT)"
        self._trimmed = f"trim({self._text}, known.spaces)"
        typeof = by_engine("typeof", "pg_typeof")
        self._type = block(f"CAST({typeof}", [f"({self._given}) AS TEXT"], ")")
        # PostgreSQL gives Python a REAL as its shortest decimal. SQLite's own `real` is a double.
        is_single = f"{by_engine('1 = 0', '1 = 1')}{BREAK}AND {self._type} = 'real'"
        casts = f"THEN CAST({self._text} AS {DOUBLE}) ELSE CAST({self._given} AS {DOUBLE})"
        self._double = block("CASE", [f"WHEN {is_single}", casts], "END")

    def cell(self) -> str:
        """The expression for the column of `cell`."""
        return self._unless_missing(self._trimmed)

    def _unless_missing(self, text: str) -> str:
        missing = text_list(self._rule.missing_texts)
        return block(
            "CASE", [f"WHEN {self._trimmed} IN ({missing}) THEN NULL", f"ELSE {text}"], "END"
        )

    def _float32_twins(self, numbers: Iterable[Value]) -> dict[float, float]:
        """For each fraction that is a category, the other float that is read as that category."""
        if self._rule.type == "number":
            return {}
        twins = {}
        for fraction in sorted(n for n in numbers if isinstance(n, float) and n % 1):
            for twin in {as_float32(fraction), before_float32(fraction)} - {fraction}:
                if before_float32(twin) == before_float32(fraction):
                    twins[fraction] = twin
        return twins

    def definitions(self) -> list[str]:
        """The columns of `state` that are made from the cell."""
        raise NotImplementedError

    def unreadable(self) -> str:
        """An expression that is true where the cell could not be read."""
        return f"{self.state} = '{UNREADABLE_TEXT}'"

    def spelling(self, value: str | int | float) -> str:
        """The text that stands for a value in the keys of the Q table."""
        return value if isinstance(value, str) else _TYPED + _plain(value)

    def key_text(self) -> str:
        """An expression for the `spelling` of the row's value, which is NULL if it is missing."""
        return self.state

    def equals(self, other: "SqlColumn") -> str:
        """An expression that is true where both attributes have one value."""
        return f"{self._any_spelling()} = {other._any_spelling()}"

    def _any_spelling(self) -> str:
        """The row's value as text, named or not. A number is marked, so that no text equals it."""
        return self.state

    def test(self, condition: Condition) -> str:
        """The SQL twin of `Condition.holds`. It is false or NULL where that is false."""
        if condition.op in THRESHOLDS:
            return self._compared(condition.op, condition.value)
        present = [member for member in condition.members if member is not None]
        if not present:
            return f"{self.state} IS {'NOT ' if condition.op == '!=' else ''}NULL"
        test = self._compared("=", present[0]) if len(present) == 1 else self._among(present)
        if condition.op == "!=":
            return f"({test}) IS NOT TRUE"
        return f"({self.state} IS NULL OR {test})" if None in condition.members else test

    def _compared(self, op: str, value: Any) -> str:
        return f"{self.state} {op} {literal(self.spelling(value))}"

    def _among(self, values: list[Any]) -> str:
        return f"{self.state} IN ({text_list(map(self.spelling, values))})"


class SqlNumber(SqlColumn):
    """A number, a code or a boolean, as a double.

    If the policy names an integer that a double cannot tell from the next, long integers are also
    kept exactly, in a second column.
    """

    def __init__(self, index: int, attribute: Attribute, named: set[Value], equated: bool) -> None:
        super().__init__(index, attribute, named)
        self._numbers = sorted(value for value in self._named if not isinstance(value, str))
        self._exact = f'"integer {index}"' if equated or any(map(_is_long, self._numbers)) else None

    def _unless_stored(self, value: str, otherwise: str) -> str:
        """SQLite is slow to write a number as text, so one that it stores as such is not read."""
        if self._exact or self._rule.spelled:
            return otherwise
        is_sqlite = by_engine("1 = 1", "1 = 0")
        test = f"WHEN {is_sqlite}{BREAK}AND {self._type} IN ('integer', 'real')"
        return block("CASE", [test, f"THEN {value} ELSE {otherwise}"], "END")

    def cell(self) -> str:
        return self._unless_stored("NULL", super().cell())

    def definitions(self) -> list[str]:
        cell, words = self._cell, self._rule.words
        number = f"CAST({cell} AS {DOUBLE})"
        # Text drops digits of a float. But PostgreSQL cannot cast a boolean column to a double.
        if self._rule.type == "number" or any(n % 1 or abs(n) >= 1e15 for n in self._numbers):
            number = f"CASE WHEN {cell} = {self._text} THEN {self._double} ELSE {number} END"
        for meant in self._rule.spelled:
            number = (
                number if isinstance(meant, str | None) else f"nullif({number}, {literal(meant)})"
            )
        branches = [f"WHEN {is_numeral(cell)} THEN {number}"]
        for flag in (0, 1):
            spelled = text_list(word for word, meant in words.items() if meant == flag)
            value = "NULL" if flag in self._rule.spelled else flag
            branches.append(f"WHEN lower({cell}) IN ({spelled}) THEN {value}")
        branches.append(f"WHEN {cell} IS NOT NULL THEN CAST({_UNREADABLE_NUMBER} AS {DOUBLE})")
        stored = f"CAST(CAST({self._given} AS {by_engine('REAL', 'TEXT')}{BREAK}) AS {DOUBLE})"
        value = self._unless_stored(stored, block("CASE", branches, "END"))
        if twins := self._float32_twins(self._numbers):
            cases = [f"WHEN {literal(twin)} THEN {literal(named)}" for named, twin in twins.items()]
            value = block(f"CASE {value}", [*cases, f"ELSE {value}"], "END")
        found = [f"{value} AS {self.name}"]
        if self._exact:
            whole = without_zeros(cell)
            digits = f"ltrim({whole}, '+-0')"
            tests = [
                f"WHEN NOT ({is_numeral(cell)}) OR ltrim({digits}, {DIGITS}) <> '' THEN NULL",
                f"WHEN length({digits}) = 19 AND {digits} > '{2**63 - 1}' THEN NULL",
                f"WHEN length({digits}) BETWEEN 16 AND 19 THEN CAST({whole} AS BIGINT)",
            ]
            found.append(block("CASE", tests, f"END AS {self._exact}"))
        return found

    def unreadable(self) -> str:
        if self._rule.type == "boolean":
            return f"{self.state} NOT IN (0, 1)"
        if self._rule.type == "code" and self._exact:
            return f"(abs({self.state}) >= {EXACT_INTEGERS} AND state.{self._exact} IS NULL)"
        return f"abs({self.state}) > {literal(MAX_NUMBER)}"

    def spelling(self, value: str | int | float) -> str:
        return _plain(value)

    def key_text(self) -> str:
        state = self.state
        branches = [
            f"WHEN {state} = {literal(number)} THEN '{number}'"
            for number in self._numbers
            if isinstance(number, float) and _plain(number) == str(number)
        ]
        is_whole = f"{state} = round({state}) AND abs({state}) < {2**63}.0"
        branches.append(f"WHEN {is_whole} THEN CAST(CAST({state} AS BIGINT) AS TEXT)")
        text = block("CASE", [*branches, f"WHEN {state} IS NOT NULL THEN 'unseen'"], "END")
        return f"coalesce(CAST(state.{self._exact} AS TEXT), {text})" if self._exact else text

    def equals(self, other: SqlColumn) -> str:
        if not isinstance(other, SqlNumber):
            return super().equals(other)
        return f"coalesce(state.{self._exact} = state.{other._exact}, {self.state} = {other.state})"

    def _any_spelling(self) -> str:
        text = without_zeros(f"CAST({self.state} AS TEXT)")
        return f"'{_TYPED}' || coalesce(nullif({self.key_text()}, 'unseen'), {text})"

    def _compared(self, op: str, value: Any) -> str:
        if isinstance(value, str):
            return "1 = 0"
        if not _is_long(value):
            return f"{self.state} {op} {literal(value)}"
        below = float(value) if float(value) <= value else math.nextafter(value, -math.inf)
        as_double = "1 = 0" if op == "=" and below != value else f"{self.state} {op} {int(below)}"
        return f"coalesce(state.{self._exact} {op} {int(value)}, {as_double})"

    def _among(self, values: list[Any]) -> str:
        short = [literal(v) for v in values if not isinstance(v, str) and not _is_long(v)]
        long = [literal(v) for v in values if not isinstance(v, str) and _is_long(v)]
        tests = [f"{self.state} IN ({', '.join(short) or 'NULL'})"]
        if long:
            doubles = ", ".join(each for each in long if float(each) == int(each)) or "NULL"
            exact = f"state.{self._exact} IN ({', '.join(long)})"
            tests.append(f"coalesce({exact}, {self.state} IN ({doubles}))")
        return f"({' OR '.join(tests)})" if long else tests[0]


class SqlCategory(SqlColumn):
    """Text, labels, or numbers among text.

    `read_value` itself is asked about each way of writing a value that matters, and the SQL lists
    its answers.
    """

    def __init__(self, index: int, attribute: Attribute, named: Iterable[Value]) -> None:
        super().__init__(index, attribute, named)
        rule = self._rule
        self._texts = {each for each in self._named if isinstance(each, str)} | set(rule.missing)
        codes = {code for code, label in rule.labels if {label, str(code)} & self._texts}
        ambiguous = {meant for meant, texts in rule.spelled.items() if len(texts) > 1}
        meant = {*(self._named - self._texts), *codes, *ambiguous, *map(meaning, self._texts)}
        self._meant = {each for each in meant if each is not None}
        """The numbers and dates that matter."""
        if rule.spaces or any(label != tidy(label) for _, label in rule.labels):
            self._trimmed = f"{self._text} || ''"  # Unlike a cast, this drops a column's collation.
        elif any(" " in text for text in self._texts):
            self._trimmed = f"replace({self._trimmed}, '\u00a0', ' ')"

    def cell(self) -> str:
        if not self._meant:
            return self._trimmed
        type_ = f"',' || rtrim(lower({self._type}), '0123456789(), ') || ','"
        text, number = self._text, self._double
        branches = [
            f"WHEN replace(known.types, {type_}, '') = known.types THEN {self._trimmed}",
            f"WHEN ltrim({text}, {DIGITS}) = '' THEN '{_TYPED}' || {text}",
            f"WHEN lower({text}) IN ('nan', '-nan') THEN NULL",
            f"WHEN {text} = 'true' THEN '{_TYPED}1'",
            f"WHEN {text} IN ('false', '-0', '-0.0') THEN '{_TYPED}0'",
        ]
        # Text drops digits of a float.
        if fractions := sorted(each for each in self._meant if isinstance(each, float)):
            twins = self._float32_twins(fractions).items()
            for fraction, given in [*zip(fractions, fractions, strict=True), *twins]:
                branches.append(
                    f"WHEN {number} = {literal(given)} THEN '{self.spelling(fraction)}'"
                )
            branches.append(f"WHEN {number} <> round({number}) THEN '{_TYPED}fraction'")
        # That leaves out infinity, floats so large that they have an exponent, and other zones.
        has_dates = any(isinstance(each, str) for each in self._meant)
        plain = without_endings(text, ["+00", " 00:00:00"]) if has_dates else text
        tests = [
            contains(f"lower({text})", "inf"),
            contains(plain, "+"),
            contains(f"substr({text}, 12)", "-"),
        ]
        branches.append(f"WHEN {' OR '.join(tests)} THEN '{UNREADABLE_TEXT}'")
        return block("CASE", [*branches, f"ELSE '{_TYPED}' || {without_zeros(plain)}"], "END")

    def definitions(self) -> list[str]:
        cells: dict[str, list[str]] = defaultdict(list)
        for cell, raw in self._ways_of_writing():
            if (value := self._value(raw)) != literal(cell) or cell.lower() in self._rule.words:
                cells[value].append(cell)
        branches = [f"WHEN {self._cell} IN ({text_list(cells[v])}) THEN {v}" for v in sorted(cells)]
        for word, flag in self._rule.words.items():
            if flag in self._meant and (self._rule.type == "mixed" or flag in self._rule.label_of):
                branches.append(f"WHEN lower({self._cell}) = '{word}' THEN {self._value(flag)}")
        if not branches:
            return [f"{self._cell} AS {self.name}"]
        return [block("CASE", [*branches, f"ELSE {self._cell}"], f"END AS {self.name}")]

    def _any_spelling(self) -> str:
        text = f"replace({self.state}, '{_TYPED}', '')"
        if self._rule.type == "text":
            return text
        is_number = f"{is_plain_numeral(text)} AND {self.state} NOT IN ({text_list(self._texts)})"
        if self._rule.type == "any":
            is_number += f" AND {self.state} <> {text}"
        return f"CASE WHEN {is_number} THEN '{_TYPED}' || {without_zeros(text)} ELSE {text} END"

    def _ways_of_writing(self) -> Iterator[tuple[str, Any]]:
        """The cells that may stand for a value that matters, each with the raw value that it is."""
        flags = [text for text in self._rule.spellings if text.lower() in BOOLEANS]
        for text in {*self._texts, *self._rule.missing_texts, *flags}:
            yield from ((each, each) for each in {text, normalize("NFD", text)})
        for meant in self._meant:
            if isinstance(meant, str):
                yield _TYPED + meant, (datetime if "-" in meant else time).fromisoformat(meant)
            else:
                yield self.spelling(meant), meant
                yield from ((each, each) for each in (_plain(meant), f"{_plain(meant)}.0"))

    def _value(self, raw: Any) -> str:
        try:
            value = read_value(raw, self._rule)
        except ValueError:
            value = UNREADABLE_TEXT
        return "NULL" if value is None else literal(self.spelling(value))


def _plain(value: str | int | float) -> str:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
    return str(int(value) if is_whole else value)


def _is_long(number: int | float) -> bool:
    return EXACT_INTEGERS <= abs(number) < 2**63
