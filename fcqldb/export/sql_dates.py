"""Read a user's column of dates as `read_value` does, in the two steps of `SqlColumn`."""

from fcqldb.export.sql_columns import UNREADABLE_TEXT, SqlColumn
from fcqldb.export.sql_text import (
    block,
    contains,
    literal,
    text_list,
    without_endings,
    without_zeros,
)


class SqlDate(SqlColumn):
    """A date, in its one spelling. SQL has no portable way to turn other zones to UTC."""

    def cell(self) -> str:
        zones = ("Z", "+00:00", "+0000", "+00")
        return self._unless_missing(without_endings(f"replace({self._trimmed}, 'T', ' ')", zones))

    def definitions(self) -> list[str]:
        cell = shape = self._cell
        for digit in "123456789":
            shape = f"replace({shape}, '{digit}', '0')"
        clocks = ("00:00", "00:00:00", "00:00:00.0")
        shapes = text_list(["0000-00-00", *clocks, *(f"0000-00-00 {clock}" for clock in clocks)])
        # Every fraction of a second gets the shape .0.
        shape = f"CASE WHEN {contains(cell, '.')} THEN rtrim({shape}, '0') || '0' ELSE {shape} END"
        day, clock = f"substr({cell}, 6, 5)", f"substr({cell}, 12)"
        leap_years = text_list(f"{year:02}" for year in range(0, 100, 4))
        wrong_day = [
            f"{day} NOT BETWEEN '01-01' AND '12-31'",
            f"substr({cell}, 9, 2) NOT BETWEEN '01' AND '31'",
            f"{day} IN ('02-30', '02-31', '04-31', '06-31', '09-31', '11-31')",
            f"({day} = '02-29' AND substr({cell}, 3, 2) NOT IN ({leap_years}))",
            f"{clock} >= '24'",
        ]
        lacks_seconds = f"WHEN length({cell}) IN (5, 16) THEN {cell} || ':00'"
        padded = f"CASE {lacks_seconds} ELSE {without_zeros(cell)} END"
        value = without_endings(padded, [" 00:00:00"])
        for meant in self._rule.spelled:
            value = f"nullif({value}, {literal(meant)})" if isinstance(meant, str) else value
        branches = [
            f"WHEN {shape} NOT IN ({shapes}) THEN '{UNREADABLE_TEXT}'",
            f"WHEN {contains(cell, '-')} AND ({' OR '.join(wrong_day)}) THEN '{UNREADABLE_TEXT}'",
            f"ELSE {value}",
        ]
        return [block("CASE", branches, f"END AS {self.name}")]
