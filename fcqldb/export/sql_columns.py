"""Read a user's column as `predict` reads an attribute, whatever type the column has.

A number becomes a DOUBLE and a category becomes text, so that no comparison depends on SQLite's
affinities or makes DuckDB cast a literal to the column's type.
"""

from collections.abc import Iterable

from fcqldb.export.sql_text import EXACT_INTEGERS, block, identifier, literal
from fcqldb.rules.conditions import THRESHOLDS, Condition
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import Value
from fcqldb.tables.cell_reading import CellReading
from fcqldb.tables.numerals import NOT_AVAILABLE


class SqlColumn:
    """One attribute in the generated SQL."""

    def __init__(self, attribute: Attribute, named: Iterable[Value], reading: CellReading) -> None:
        """`named` are the values that the policy tells apart."""
        self._attribute = attribute
        self._name = identifier(attribute.name)
        self.reference = f"state.{self._name}"
        values = set(named)
        self._texts = {value for value in values if isinstance(value, str)}
        self._numbers = sorted(value for value in values if isinstance(value, int | float))
        self._is_number = attribute.kind == "number" and not attribute.labels
        self._is_code = reading.types.get(attribute.name) in ("boolean", "code")
        self._flags = reading.flags_in(attribute.name)
        self._missing = reading.missing_in(attribute.name) - self._texts
        # A DataFrame's categories keep their outer spaces, so a rule may name one that has them.
        self._trims = all(text == text.strip(" ") for text in self._texts)
        if attribute.name in reading.verbatim and not (self._is_code or attribute.labels):
            self._trims = False
            self._missing -= {""}

    def definition(self) -> str:
        """The column of `state` that is made from the user's."""
        given = f"input.{self._name}"
        return (
            f"{self._number(given) if self._is_number else self._category(given)} AS {self._name}"
        )

    def _number(self, given: str) -> str:
        # Past 2**53 a DOUBLE would merge neighbouring integers.
        is_huge = any(abs(number) >= EXACT_INTEGERS for number in self._numbers)
        number = f"{given} + 0" if is_huge else f"CAST({given} AS DOUBLE)"
        missing = _list({"", "-nan", *NOT_AVAILABLE, *self._missing})
        return f"CASE WHEN trim(CAST({given} AS TEXT)) NOT IN ({missing}) THEN {number} END"

    def _category(self, given: str) -> str:
        text = f"trim(CAST({given} AS TEXT))" if self._trims else f"CAST({given} AS TEXT)"
        is_text = f"(typeof({given}) IN ('text', 'VARCHAR') OR typeof({given}) LIKE 'ENUM%')"
        renamed = self._renamed_numbers()
        # In a table imported from CSV, numbers are text too.
        as_text = {repr(number) for number in renamed}
        if self._is_code:
            as_text |= {f"{number}.0" for number in self._numbers if isinstance(number, int)}
        if as_text := as_text - self._texts:
            is_text += f" AND {text} NOT IN ({_list(as_text)})"
        branches = [f"WHEN {text} IN ({_list(self._missing)}) THEN NULL"] if self._missing else []
        for flag in sorted(set(self._flags.values())):
            words = _list(word for word, value in self._flags.items() if value == flag)
            branches.append(f"WHEN lower({text}) IN ({words}) THEN {literal(self.spelling(flag))}")
        branches += [f"WHEN {is_text} THEN {text}", f"WHEN {text} LIKE '%nan' THEN NULL"]
        return block("CASE", [*branches, *self._spell_numbers(given), f"ELSE {text}"], "END")

    def _renamed_numbers(self) -> dict[int | float, str]:
        """The numbers that matter and are not spelled by their digits: fractions and codes."""
        renamed = {n: self.spelling(n) for n in self._numbers if self.spelling(n) != str(int(n))}
        for code, label in self._attribute.labels:
            if label in self._texts or str(code) in self._texts:
                renamed[code] = label
        return renamed

    def _spell_numbers(self, given: str) -> list[str]:
        """Branches that turn a number into the text that stands for it."""
        number = f"CAST({given} AS DOUBLE)"
        branches = [
            f"WHEN {number} = {literal(value)} THEN {literal(text)}"
            for value, text in self._renamed_numbers().items()
        ]
        if self._numbers:
            is_whole = f"{number} = round({number}) AND abs({number}) < 9e18"
            branches.append(f"WHEN {is_whole} THEN CAST(CAST({given} AS BIGINT) AS TEXT)")
        return branches

    def spelling(self, value: str | int | float) -> str:
        """The text that stands for a value, in `state` and in the keys of the Q table."""
        if isinstance(value, str):
            return value
        is_plain = value == int(value) and abs(value) < 9e18 and str(int(value)) not in self._texts
        return str(int(value)) if is_plain else f"number {value!r}"

    def key_text(self) -> str:
        """An expression for the `spelling` of the row's value, which is NULL if it is missing."""
        if not self._is_number:
            return self.reference
        unseen = f"WHEN {self.reference} IS NOT NULL THEN 'unseen'"
        return block("CASE", [*self._spell_numbers(self.reference), unseen], "END")

    def test(self, condition: Condition) -> str:
        """An expression that is true where a condition holds, and false or NULL elsewhere."""
        if condition.op in THRESHOLDS:
            return f"{self.reference} {condition.op} {literal(condition.value)}"
        present = [self._literal(member) for member in condition.members if member is not None]
        if not present:
            return f"{self.reference} IS {'NOT ' if condition.op == '!=' else ''}NULL"
        if condition.op == "!=":
            return f"({self.reference} IS NULL OR {self.reference} <> {present[0]})"
        test = f"= {present[0]}" if len(present) == 1 else f"IN ({', '.join(present)})"
        if None in condition.members:
            return f"({self.reference} IS NULL OR {self.reference} {test})"
        return f"{self.reference} {test}"

    def _literal(self, value: str | int | float) -> str:
        return literal(value if self._is_number else self.spelling(value))


def _list(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, sorted(texts)))
