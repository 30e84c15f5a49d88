"""The SQL twin of `Policy.values` and of the lines, for the action whose index is `rank`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import groupby
from math import gcd, isqrt, ldexp

from fcqldb.export.sql_rules import SqlRules
from fcqldb.export.sql_text import (
    BREAK,
    DOUBLE,
    block,
    by_engine,
    chain,
    decimal,
    flag,
    listed,
    literal,
    once,
    over,
)
from fcqldb.rules.conditions import Rule
from fcqldb.rules.policy import Feature
from fcqldb.rules.scorecard import Number, Scorecard
from fcqldb.training.snapshot import Snapshot

Writer = Callable[[float], str]


class SqlValues:
    """Expressions over `state` and a `source` that has a row for each action.

    A scorecard is summed in doubles. Without one, values are integers, so that ties are exact.
    """

    def __init__(self, snapshot: Snapshot, rules: SqlRules, has_temperature: bool) -> None:
        policy = snapshot.policy
        self._snapshot, self._rules, self._count = snapshot, rules, len(policy.actions)
        self._features = [each for each in snapshot.features if each.tier > policy.line_tiers]
        self.stages: list[dict[str, str]] = [{}, {}, {}]
        """The columns that `state` needs, by name. Each stage may use those of the ones before."""
        self.lines = {
            f"line_{tier}": self._line(list(features))
            for tier, features in groupby(snapshot.features, key=lambda feature: feature.tier)
            if tier <= policy.line_tiers
        }
        self._is_decimal = bool(policy.scorecard or policy.resolution)
        self.unit, self._written = self._numbers(has_temperature)
        """What a `total` of 1 is worth."""
        self._cell = self._table_cell() if snapshot.table else None
        if policy.is_one_sum:
            ranks = ", ".join(f"({rank})" for rank in range(self._count))
            self.choices = f"WITH choice(rank) AS (VALUES {ranks})"
            self.source, self.total = "FROM choice", self._sum()
        else:
            self.choices = self._entries()
            self.source, self.total = over(self._lowest_tier(has_temperature), "choice"), "units"

    def _numbers(self, has_temperature: bool) -> tuple[Fraction, Writer]:
        """A unit, and how to write a value. Where only the order counts, that is as its place."""
        policy = self._snapshot.policy
        if self._is_decimal:
            return Fraction(policy.resolution or 1), decimal
        table = [value for row in self._snapshot.table.values() for value in row]
        rows = [[0.0, *table], *(feature.values for feature in self._features)]
        if policy.combine == "max" and not has_temperature:
            distinct = sorted({value for row in rows for value in row})
            places = {value: str(place) for place, value in enumerate(distinct)}
            return Fraction(1), places.__getitem__
        return _integers(rows)

    def _line(self, features: Sequence[Feature]) -> str:
        _, written = _integers([feature.values for feature in features])
        terms = [self._feature(feature, written) for feature in features]
        return _added(terms, "CAST(0 AS BIGINT)")

    def _feature(self, feature: Feature, written: Writer) -> str:
        return self._where(feature.rule, _by_rank(feature.values, written))

    def _where(self, rule: Rule, value: str) -> str:
        return f"CASE WHEN {self._rules.all(rule)} THEN {value} ELSE 0 END" if rule else value

    def _sum(self) -> str:
        """First the terms that each action has to itself, and then those that actions share."""
        policy, zero = self._snapshot.policy, None if self._is_decimal else "CAST(0 AS BIGINT)"
        own, shared = defaultdict(list), []
        for feature in self._features:
            if (rank := _only_rank(feature.values)) is not None:
                own[rank].append(self._where(feature.rule, self._written(feature.values[rank])))
            elif self._matters(feature.values):
                shared.append(self._feature(feature, self._written))
        if scorecard := policy.scorecard:
            for contrast, terms in self._terms(scorecard).items():
                factors = scorecard.contrasts[contrast]
                if (rank := _only_rank(factors)) is not None:
                    own[rank] += [_times(factors[rank] * weight, text) for weight, text in terms]
                else:
                    self.stages[2][f"sum_{contrast}"] = _added([_times(*term) for term in terms])
                    shared.append(f"state.sum_{contrast} * {_by_rank(factors, decimal)}")
        if own:
            cases = [f"WHEN {rank} THEN {_added(own[rank], zero)}" for rank in sorted(own)]
            shared.insert(0, block("CASE rank", [*cases, "ELSE 0"], "END"))
        if self._cell:
            shared.append(f"coalesce({self._cell}, 0)")
        total = _added(shared, zero)
        if policy.resolution:
            return block("floor((", [total], f") / {literal(policy.resolution)} + 0.5)")
        return total

    def _matters(self, values: Sequence[float]) -> bool:
        """What every action gets changes no choice, except through rounding."""
        return any(values) if self._snapshot.policy.resolution else len(set(values)) > 1

    def _terms(self, scorecard: Scorecard) -> Mapping[int, list[tuple[float, str]]]:
        """For each contrast that matters, its terms' weights and what they multiply."""
        columns = []
        for place, read in enumerate(scorecard.inputs):
            text = self._rules.number(read) if isinstance(read, Number) else self._where(read, "1")
            if scorecard.waves:  # They use each input many times.
                self.stages[0][f"input_{place}"] = f"CAST({text} AS {DOUBLE})"
                text = f"state.input_{place}"
            columns.append(text)
        terms = defaultdict(list)
        for column, contrast, weight in scorecard.terms:
            if not self._matters(scorecard.contrasts[contrast]):
                continue
            if column < len(columns):
                terms[contrast].append((weight, columns[column]))
                continue
            phase, frequencies = scorecard.waves[column - len(columns)]
            angle = [decimal(phase), *(_times(each, columns[i]) for i, each in frequencies)]
            self.stages[1][f"wave_{column}"] = f"cos({chain(angle, ' + ')})"
            terms[contrast].append((weight, f"state.wave_{column}"))
        return terms

    def _entries(self) -> str:
        """The table `entry`, with the values of each row of knowledge, lowest tier first.

        `state.matches` has a flag for each row. The Q table is one row, with NULL for its values.
        The last row decides where no other matches.
        """
        rows = list(self._features)
        if self._cell:
            rows.append(Feature(0, (), self._snapshot.policy.table_tier, []))
        rows.sort(key=lambda row: row.tier)
        rows.append(Feature(0, (), rows[-1].tier + 1 if rows else 0, [0.0] * self._count))
        starts: dict[int, int] = {}
        lines = []
        for line, row in enumerate(rows, start=1):
            units = list(map(self._written, row.values)) or ["NULL"] * self._count
            start = starts.setdefault(row.tier, line)
            lines.append(", ".join(f"({line}, {start}, {a}, {u})" for a, u in enumerate(units)))
        tests = [self._rules.all(r.rule) if r.values else "state.stored IS NOT NULL" for r in rows]
        self.stages[1]["matches"] = chain(list(map(flag, tests)), f"{BREAK}|| ")
        return block("WITH entry(line, tier_start, rank, units) AS (VALUES", listed(lines), ")")

    def _lowest_tier(self, has_temperature: bool) -> list[str]:
        """The values in the lowest tier that matches. Under `max`, a temperature weighs each."""
        combine, units = self._snapshot.policy.combine, "CAST(units AS BIGINT)"
        if self._cell:
            units = f"coalesce({units}, {self._cell})"
        source = [
            "FROM entry WHERE substr(state.matches, line, 1) = '1'",
            "    AND ltrim(substr(state.matches, 1, tier_start - 1), '0') = ''",
        ]
        if combine == "max" and has_temperature:
            return [f"SELECT rank, {units} AS units", *source]
        return [f"SELECT rank, {combine}({units}) AS units", *source, "GROUP BY rank"]

    def _table_cell(self) -> str:
        """The action's Q value, or NULL. `state.stored` has the state's values side by side.

        No engine would index a VALUES table here, so the sorted states are written on pages.
        """
        rules, table = self._rules, self._snapshot.table
        rows = {rules.key(state): list(map(self._written, row)) for state, row in table.items()}
        width = max(len(cell) for row in rows.values() for cell in row)
        mark, keys = rules.free_mark, sorted(rows)
        size, pages = isqrt(len(keys)), []
        for first in range(0, len(keys), size):
            page = keys[first : first + size]
            cells = ["".join(cell.rjust(width) for cell in rows[key]) for key in page]
            text = "".join(f"{mark}{k}{mark}{each}" for k, each in zip(page, cells, strict=True))
            pages.append(f"WHEN state_key <= {literal(page[-1])} THEN {literal(text)}")
        collation = by_engine("BINARY", '"C"')
        key = block("(", [rules.row_key()], f") COLLATE {collation}{BREAK}AS state_key")
        columns = [
            block("CASE", pages, "END AS page"),
            f"'{mark}' || state_key || '{mark}' AS head",
        ]
        place = f"nullif({by_engine('instr', 'strpos')}{BREAK}(page, head), 0)"
        lines = [
            f"SELECT substr(page, {place} + length(head), {width * self._count})",
            over(once(columns, [over(once([key], []), "keyed")]), "paged"),
        ]
        self.stages[0]["stored"] = block("(", lines, ")")
        kind = DOUBLE if self._is_decimal else "BIGINT"
        return f"CAST(substr(state.stored, 1 + rank * {width}, {width}) AS {kind})"


def _integers(rows: Sequence[Sequence[float]]) -> tuple[Fraction, Writer]:
    """The largest unit that the values are multiples of, or else one at which sums fit 63 bits."""
    finest = max(value.as_integer_ratio()[1] for row in rows for value in row).bit_length() - 1
    bound = sum(Fraction(max(map(abs, row))) for row in rows)
    shift = min(finest, 62 + finest - int(bound * 2**finest).bit_length())
    units = {value: round(ldexp(value, shift)) for row in rows for value in row}
    common = gcd(*units.values()) or 1
    return common / Fraction(2) ** shift, lambda value: str(units[value] // common)


def _only_rank(values: Iterable[float]) -> int | None:
    """The action that has a value, if just one has."""
    ranks = [rank for rank, value in enumerate(values) if value]
    return ranks[0] if len(ranks) == 1 else None


def _by_rank(values: Sequence[float], written: Writer) -> str:
    cases = [f"WHEN {rank} THEN {written(value)}" for rank, value in enumerate(values) if value]
    return f"CASE rank {' '.join(cases)} ELSE 0 END" if cases else "0"


def _times(weight: float, column: str) -> str:
    return f"{decimal(weight)} * {column}"


def _added(terms: Sequence[str], zero: str | None = None) -> str:
    """A sum. Its `zero` gives it a type that does not overflow."""
    return chain(terms, f"{BREAK}+ ", zero if len(terms) > 1 else None) or "0"
