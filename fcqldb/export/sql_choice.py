"""The SQL twin of `Policy.greedy`, `Policy.probabilities` and `draw_index`.

It makes a row for each allowed action, with what each line and the sum of the rest give it. To
narrow the choice line by line is to sort those rows.
"""

import json
from collections import defaultdict
from fractions import Fraction

from fcqldb.export.sql_rules import SqlRules
from fcqldb.export.sql_text import (
    BREAK,
    DOUBLE,
    block,
    by_engine,
    chain,
    contains,
    flag,
    identifier,
    is_numeral,
    listed,
    literal,
    once,
    over,
    text_list,
)
from fcqldb.export.sql_values import SqlValues
from fcqldb.spaces.offers import action_places, usual_spellings
from fcqldb.training.snapshot import Snapshot

_FARTHEST = 600
"""An action this many temperatures below the best weighs 0. PostgreSQL stops at an underflow."""
_QUOTES = text_list("'\"")


class SqlChoice:
    """The `lines` of a subquery that gives a row's action, and the `joins` that they need."""

    def __init__(self, snapshot: Snapshot, rules: SqlRules, draw: str) -> None:
        self._snapshot, self._way, self._rules, self._draw = snapshot, snapshot.way, rules, draw
        self._temperature = self._way.sampled * self._way.drawing["temperature"]
        self._values = SqlValues(snapshot, rules, bool(self._temperature))
        self._order = [f"{name} DESC" for name in self._values.lines]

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
        """The subquery. Each stage of the values adds some columns to `state`."""
        given = {}
        if self._way.offers is not None:
            given["offered"] = self._offered()
        if self._way.sampled:
            given["drawn"] = self._drawn()
        source = self._rules.reading()
        first, *others = self._values.stages
        for stage in filter(None, [given | first, *others]):
            columns = [f"{text} AS {name}" for name, text in stage.items()]
            source = [over(once(["state.*", *columns], source), "state")]
        actions = [action.value for action in self._snapshot.run.actions]
        if any(isinstance(action, str) for action in actions):
            actions = list(map(str, actions))
        cases = " ".join(f"WHEN {rank} THEN {literal(each)}" for rank, each in enumerate(actions))
        choice = [self._values.choices, f"SELECT CASE rank {cases} END"]
        if self._way.sampled:
            choice.append(over(self._sampled(), "chosen"))
        else:
            order = ", ".join([*self._order, "total DESC", "rank"])
            choice += [over(self._valued(), "valued"), f"ORDER BY {order} LIMIT 1"]
        return [block("SELECT (", choice, ")"), *source]

    def _valued(self) -> list[str]:
        """The allowed actions' ranks, with a column for each line and the `total`."""
        values, forbidding = self._values, defaultdict(list)
        for prohibition in self._snapshot.policy.prohibitions:
            forbidding[prohibition.forbids].append(self._rules.all(prohibition.rule))
        tests = [] if self._way.offers is None else ["substr(state.offered, rank + 1, 1) = '1'"]
        if forbidding:
            cases = [f"WHEN {a} THEN {chain(rules, ' OR ')}" for a, rules in forbidding.items()]
            tests.append(block("(CASE rank", cases, "END) IS NOT TRUE"))
        columns = [f"{text} AS {name}" for name, text in values.lines.items()]
        query = block(
            "SELECT", listed(["rank", *columns, f"{values.total} AS total"]), values.source
        )
        return [query, f"WHERE {' AND '.join(tests)}"] if tests else [query]

    def _offered(self) -> str:
        """A flag for each action: whether the row's cell offers it."""
        flags = []
        for names in usual_spellings(self._snapshot.run.actions):
            quoted = {text for n in names for text in (json.dumps(n), f'"{n}"', f"'{n}'")}
            found = [contains("offer.names", f"|{name}|") for name in names]
            found += [contains("offer.cell", text) for text in sorted(quoted)]
            flags.append(flag(f"offer.cell IS NULL OR {' OR '.join(found)}"))
        return block("(", once([chain(flags, f"{BREAK}|| ")], self._offers()), ")")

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
        lines = once([f"{cell} AS cell"], [])
        lines = once(["cell", f"CASE {inside} ELSE cell END AS bare"], [over(lines, "written")])
        return [over(once(["cell", f"{names} AS names"], [over(lines, "opened")]), "offer")]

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

    def _sampled(self) -> list[str]:
        """Under `max` with a temperature, every matching row adds to an action's weight."""
        weight = "CASE WHEN gap = 0 THEN 1 ELSE 0 END"
        if self._temperature:
            in_units = Fraction(self._temperature) / self._values.unit
            scale = float(min(max(in_units, Fraction(1, 2**500)), Fraction(2**500)))
            weight = f"exp(-CAST(gap AS {DOUBLE}) / {literal(scale)})"
            weight = f"CASE WHEN gap <= {literal(_FARTHEST * scale)} THEN {weight} ELSE 0 END"
        epsilon = self._way.drawing["epsilon"]
        chance = f"weight * (CAST({literal(1 - epsilon)} AS {DOUBLE}) / sum(weight) OVER ())"
        if epsilon:
            chance += f" + CAST({literal(epsilon)} AS {DOUBLE}) / count(*) OVER ()"
        lines = self._valued()
        if self._order:
            is_running = f"rank() OVER (ORDER BY {', '.join(self._order)}) = 1"
            running = f"SELECT rank, CASE WHEN {is_running} THEN total END AS total"
            lines = [running, over(lines, "lined")]
        lines = ["SELECT rank, max(total) OVER () - total AS gap", over(lines, "valued")]
        lines = [f"SELECT rank, sum({weight}) AS weight", over(lines, "gaps"), "GROUP BY rank"]
        lines = [f"SELECT rank, {chance} AS chance", over(lines, "weighted")]
        running = "SELECT rank, sum(chance) OVER (ORDER BY rank) AS reach"
        return [
            "SELECT coalesce(min(CASE WHEN reach > state.drawn THEN rank END), max(rank)) AS rank",
            over([running, over(lines, "chances"), "WHERE chance > 0"], "running"),
            "WHERE state.drawn >= 0 AND state.drawn < 1",
        ]
