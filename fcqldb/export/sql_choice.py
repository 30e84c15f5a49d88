"""The SQL twin of `Policy.probabilities` and `draw_index`, which also obeys a column of offers.

The subquery `given` has a flag for each row of knowledge that matches, and one for each action that
is allowed. The table `entry` has those rows' values, as integers so that sums and ties are exact.
"""

import json
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from math import isqrt, ldexp

from fcqldb.export.sql_rules import SqlRules
from fcqldb.export.sql_text import (
    BREAK,
    DOUBLE,
    block,
    by_engine,
    chain,
    contains,
    identifier,
    is_numeral,
    listed,
    literal,
    text_list,
    unit_exponent,
)
from fcqldb.rules.policy import Feature
from fcqldb.spaces.offers import action_places, usual_spellings
from fcqldb.training.snapshot import Snapshot

_FARTHEST = 600
"""An action this many temperatures below the best weighs 0. PostgreSQL stops at an underflow."""
_QUOTES = text_list("'\"")


class SqlChoice:
    """The `lines` of a subquery that gives a row's action, and the `joins` that they need."""

    def __init__(self, snapshot: Snapshot, sources: Sequence[str], draw: str) -> None:
        self._snapshot, self._way, self._draw = snapshot, snapshot.way, draw
        self.rules = SqlRules(snapshot, sources, snapshot.table)
        self._count = len(snapshot.run.actions)
        self._temperature = self._way.sampled * self._way.drawing["temperature"]
        self._sums = snapshot.run.combine == "sum"
        self._exponent, self._units = self._integers()
        self._table = {
            self.rules.key(state): [str(self._units(value)) for value in row]
            for state, row in snapshot.table.items()
        }
        self._width = max((len(each) for row in self._table.values() for each in row), default=0)

    def _integers(self) -> tuple[int, Callable[[float], int]]:
        """Values as multiples of a power of two, or as their ranks where only the order counts."""
        table = [value for row in self._snapshot.table.values() for value in row]
        rows = [[0.0, *table], *(feature.values for feature in self._snapshot.features)]
        if not self._sums and not self._temperature:
            distinct = sorted({value for row in rows for value in row})
            return 0, {value: place for place, value in enumerate(distinct)}.__getitem__
        exponent = unit_exponent(rows)
        return exponent, lambda value: round(ldexp(value, -exponent))

    @property
    def joins(self) -> list[str]:
        """They give the name `draw` a meaning where the table has no such column.

        Without the LIMIT, PostgreSQL may find that no row matters, and draw once for them all.
        """
        join = by_engine(
            f"NATURAL LEFT JOIN (SELECT NULL AS {self._draw}) AS absent",
            f"CROSS JOIN (SELECT ARRAY[0] AS zeros LIMIT 1) AS {self._draw}",
        )
        remark = f"-- The column {self._draw} gives the draws, if the table has one."
        return [remark, join] if self._way.sampled else []

    def lines(self) -> list[str]:
        """The subquery."""
        flags, entries = self._entries()
        allowed = [_flag(self._allows(action)) for action in range(self._count)]
        columns = {"matches": chain(flags, f"{BREAK}|| "), "allowed": chain(allowed, f"{BREAK}|| ")}
        if self._way.offers is not None:
            offers = _once([f"{columns['allowed']} AS flags"], self._offers())
            columns["allowed"] = block("(", offers, ")")
        if self._way.sampled:
            columns["drawn"] = self._drawn()
        if self._table:
            columns["stored"] = self._stored()
        given = _once([f"{text} AS {name}" for name, text in columns.items()], self.rules.reading())
        if self._table:
            matches = f"replace(matches, 'q', {_flag('stored IS NOT NULL')}) AS matches"
            given = _once([matches, *list(columns)[1:]], [_over(given, "looked_up")])
        cases = " ".join(f"WHEN {a} THEN {action}" for a, action in enumerate(self.rules.actions))
        choice = [
            block("WITH entry(line, tier_start, rank, units) AS (VALUES", entries, ")"),
            f"SELECT CASE rank {cases} END",
            _over(self._sampled() if self._way.sampled else self._greedy(), "chosen"),
        ]
        return [block("SELECT (", choice, ")"), _over(given, "given")]

    def _entries(self) -> tuple[list[str], list[str]]:
        """The flag of each row of knowledge, lowest tier first, and the lines of `entry`.

        The Q table is one row, with the flag q until it is looked up, and with NULL for its values.
        The last row decides where no other matches.
        """
        rows = self._snapshot.features
        if self._table:
            rows.append(Feature(0, (), self._snapshot.run.table_tier, []))
        rows.sort(key=lambda row: row.tier)
        rows.append(Feature(0, (), rows[-1].tier + 1 if rows else 0, [0.0] * self._count))
        starts: dict[int, int] = {}
        lines = []
        for line, row in enumerate(rows, start=1):
            units = [str(self._units(value)) for value in row.values] or ["NULL"] * self._count
            start = starts.setdefault(row.tier, line)
            lines.append(", ".join(f"({line}, {start}, {a}, {u})" for a, u in enumerate(units)))
        flags = [_flag(self.rules.all(row.rule)) if row.values else "'q'" for row in rows]
        return flags, listed(lines)

    def _stored(self) -> str:
        """The state's Q values side by side, each `_width` long, or NULL.

        No engine would index a VALUES table here, so the sorted states are written on pages.
        """
        mark, keys = self.rules.free_mark, sorted(self._table)
        size, pages = isqrt(len(keys)), []
        for first in range(0, len(keys), size):
            page = keys[first : first + size]
            cells = ["".join(each.rjust(self._width) for each in self._table[k]) for k in page]
            text = "".join(f"{mark}{k}{mark}{each}" for k, each in zip(page, cells, strict=True))
            pages.append(f"WHEN state_key <= {literal(page[-1])} THEN {literal(text)}")
        collation = by_engine("BINARY", '"C"')
        key = block("(", [self.rules.row_key()], f") COLLATE {collation}{BREAK}AS state_key")
        columns = [
            block("CASE", pages, "END AS page"),
            f"'{mark}' || state_key || '{mark}' AS head",
        ]
        place = f"nullif({by_engine('instr', 'strpos')}{BREAK}(page, head), 0)"
        lines = [
            f"SELECT substr(page, {place} + length(head), {self._width * self._count})",
            _over(_once(columns, [_over(_once([key], []), "keyed")]), "paged"),
        ]
        return block("(", lines, ")")

    @cached_property
    def _spellings(self) -> list[list[str]]:
        return usual_spellings(self._snapshot.run.actions)

    def _allows(self, action: int) -> str:
        tests = [self.rules.allows(action)] if action in self.rules.forbidding else []
        if self._way.offers is not None:
            names = self._spellings[action]
            quoted = {text for n in names for text in (json.dumps(n), f'"{n}"', f"'{n}'")}
            found = [contains("offer.names", f"|{name}|") for name in names]
            found += [contains("offer.cell", text) for text in sorted(quoted)]
            tests.append(f"(offer.cell IS NULL OR {' OR '.join(found)})")
        return " AND ".join(tests) or "1 = 1"

    def _offers(self) -> list[str]:
        """The source of `offer`, the twin of `offered_masks`: the `cell`, and its |names|."""
        known = text_list(action_places(self._snapshot.run.actions))
        cell = f"nullif(trim(CAST(input.{identifier(self._way.offers or '')} AS TEXT)), '')"
        ends = "substr(cell, 1, 1) || substr(cell, length(cell)) IN ('[]', '{}', '()')"
        inside = (
            f"WHEN cell NOT IN ({known}) AND {ends} THEN trim(substr(cell, 2, length(cell) - 2))"
        )
        commas = "replace(replace(bare, ',', '|'), ';', '|')"
        branches = [
            f"WHEN bare IN ({known}) OR {contains('bare', '|')} THEN bare",
            f"WHEN {commas} <> bare THEN {commas}",
            f"WHEN substr(bare, 1, 1) NOT IN ({_QUOTES}) THEN replace(bare, ' ', '|')",
        ]
        names = block("'|' || CASE", branches, "END || '|'")
        for spaces in ("    ", "  ", " "):
            names = f"replace(replace({names}, '{spaces}|', '|'), '|{spaces}', '|')"
        lines = _once([f"{cell} AS cell"], [])
        lines = _once(["cell", f"CASE {inside} ELSE cell END AS bare"], [_over(lines, "written")])
        return [_over(_once(["cell", f"{names} AS names"], [_over(lines, "opened")]), "offer")]

    def _drawn(self) -> str:
        """The row's own draw, or a new one. It is NULL if it is no number."""
        draw, text = self._draw, f"CAST({self._draw} AS TEXT)"
        # Before 2.0, DuckDB gives equal rows one draw unless their subquery reads a list.
        fresh = by_engine(f"(random() & {2**53 - 1}) / {2**53}.0", f"random() + {draw}.zeros[1]")
        given = by_engine(f"CAST({draw} AS {DOUBLE})", f"CAST({text} AS {DOUBLE})")
        branches = [
            f"WHEN coalesce(substr({text}, 1, 1), '') IN ('', '(', '{{') THEN {fresh}",
            f"WHEN {is_numeral(text)} THEN {given}",
        ]
        return block("CASE", branches, "END")

    def _deciding(self, combined: bool) -> list[str]:
        """The allowed actions' values in the lowest tier that matches: by row, or `combined`."""
        units = "CAST(units AS BIGINT)"
        if self._table:
            cell = f"substr(given.stored, 1 + rank * {self._width}, {self._width})"
            units = f"coalesce({units}, CAST({cell} AS BIGINT))"
        total = f"{'sum' if self._sums else 'max'}({units})" if combined else units
        return [
            f"SELECT rank, {total} AS total FROM entry",
            "WHERE substr(given.matches, line, 1) = '1'",
            "    AND ltrim(substr(given.matches, 1, tier_start - 1), '0') = ''",
            "    AND substr(given.allowed, rank + 1, 1) = '1'",
            *(["GROUP BY rank"] if combined else []),
        ]

    def _greedy(self) -> list[str]:
        return [*self._deciding(combined=True), "ORDER BY total DESC, rank LIMIT 1"]

    def _sampled(self) -> list[str]:
        """Under `max` with a temperature, every matching row adds to an action's weight."""
        weight = "CASE WHEN gap = 0 THEN 1 ELSE 0 END"
        if self._temperature:
            in_units = Fraction(self._temperature) / Fraction(2) ** self._exponent
            scale = float(min(max(in_units, Fraction(1, 2**500)), Fraction(2**500)))
            weight = f"exp(-CAST(gap AS {DOUBLE}) / {literal(scale)})"
            weight = f"CASE WHEN gap <= {literal(_FARTHEST * scale)} THEN {weight} ELSE 0 END"
        epsilon = self._way.drawing["epsilon"]
        chance = f"weight * (CAST({literal(1 - epsilon)} AS {DOUBLE}) / sum(weight) OVER ())"
        if epsilon:
            chance += f" + CAST({literal(epsilon)} AS {DOUBLE}) / count(*) OVER ()"
        lines = self._deciding(combined=self._sums or not self._temperature)
        lines = ["SELECT rank, max(total) OVER () - total AS gap", _over(lines, "valued")]
        lines = [f"SELECT rank, sum({weight}) AS weight", _over(lines, "gaps"), "GROUP BY rank"]
        lines = [f"SELECT rank, {chance} AS chance", _over(lines, "weighted")]
        running = "SELECT rank, sum(chance) OVER (ORDER BY rank) AS reach"
        return [
            "SELECT coalesce(min(CASE WHEN reach > given.drawn THEN rank END), max(rank)) AS rank",
            _over([running, _over(lines, "chances"), "WHERE chance > 0"], "running"),
            "WHERE given.drawn >= 0 AND given.drawn < 1",
        ]


def _flag(test: str) -> str:
    return f"CASE WHEN {test} THEN '1' ELSE '0' END"


def _once(columns: Sequence[str], source: Sequence[str]) -> list[str]:
    """A query of one row. Its LIMIT keeps the engines from working a column out at each use."""
    return [block("SELECT", listed(columns), BREAK.join([*source, "LIMIT 1"]))]


def _over(query: Sequence[str], name: str) -> str:
    return block("FROM (", query, f") AS {name}")
