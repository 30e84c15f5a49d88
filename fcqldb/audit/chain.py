"""Check a file against its seal, and against a seal that was printed earlier."""

import heapq
import json
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from math import inf
from typing import Any, NamedTuple

from fcqldb.audit.findings import Problem
from fcqldb.store.database import Database
from fcqldb.store.digests import link_digest, rows_digest
from fcqldb.store.layout import DROPPED, WORKING, Row, TableLayout, read_layout
from fcqldb.store.seal import is_sealed_by_rows
from fcqldb.store.sql import query

# The changes that a writer makes to rows of the past: the columns, and when it may change them.
_REVISABLE = {
    "episode": (("steps", "total_reward", "ending"), "old.ending = 0"),
    "run": (
        ("environment", "environment_kwargs", "first_kept_tick", "keep_steps"),
        """old.environment IS NULL OR (
            old.environment IS new.environment AND old.environment_kwargs = new.environment_kwargs
        )""",
    ),
    "attribute": (
        ("kind", "path", "decoder"),
        """old.path = '' AND (old.kind = new.kind OR new.kind = 'number' AND old.name IN (
            SELECT name FROM log_column WHERE source_id = 1 AND distinct_values = 0
        ))""",
    ),
    "action": (
        ("value", "name", "vector"),
        """EXISTS (SELECT 1 FROM log_fit WHERE first_tick = 1) AND (
            old.value = new.value OR old.name = new.name AND typeof(old.value) = 'text'
                AND (new.vector OR typeof(new.value) != 'text')
        )""",
    ),
}
# The rows that joining an environment, or a later log, adds to what describes the run.
_ADDABLE = {
    "action_type": "TRUE",
    "attribute_label": "TRUE",
    "attribute_text": "here.role = 'spelling'",
}


class _SealedPart(NamedTuple):
    table_name: str
    link_id: int
    first: float
    last: float
    rows: int
    digest: str


class Chain:
    """A file's links and parts. A live run has millions, so they are read as they are needed."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._execute = database.driver.execute
        self._tables = [t for t in read_layout(database).values() if is_sealed_by_rows(t.name)]
        self._first_kept = database.row("store/read_retention").first_kept_tick
        self.last = database.row("seal/read_last_link")
        """Its id is 0 if there is no link."""

    def problems(self) -> Iterator[Problem]:
        """The first link that does not follow, and each table that does not match its parts."""
        yield from islice(self._broken_links(), 1)
        for table in self._tables:
            if problem := self._mismatch(table):
                yield Problem(None, table.name, *problem)

    def _broken_links(self) -> Iterator[Problem]:
        previous = ""
        for link, rows in groupby(self._execute(query("seal/list_links")), lambda row: row[:4]):
            parts = [row[4:] for row in rows if row[4] is not None]
            if link[3] != link_digest(previous, link[:3], parts):
                yield Problem(None, "seal", f"link_id = {link[0]}", "the link was changed")
            previous = link[3]
        lost = [row.link_id for row in self._database.rows("seal/find_part_without_link")]
        for link_id in lost if previous else [1]:
            yield Problem(None, "seal", f"link_id = {link_id}", "the link is missing")

    def _parts(self, table: TableLayout) -> Iterator[_SealedPart]:
        """All of a table's parts, in order of position."""
        return map(_SealedPart._make, self._execute(query("seal/list_parts"), (table.name,)))

    def _parts_of(self, table: TableLayout) -> Iterable[_SealedPart]:
        """Those whose rows should still be there."""
        parts = self._parts(table)
        if table.name in WORKING:
            return deque(parts, maxlen=1)
        return (p for p in parts if table.name not in DROPPED or p.first >= self._first_kept)

    def _mismatch(self, table: TableLayout) -> tuple[str, str] | None:
        """Read the table once, and give each part as many rows as it sealed."""
        now, first_sealed = self._revised(table)
        rows: Iterator[Row] = self._execute(table.select())
        if now:
            unrevised = (row for row in rows if not _is_as_revised(table, row, now))
            originals = table.in_order(filter(None, first_sealed))
            rows = heapq.merge(unrevised, originals, key=table.position_of)
        is_revised = bool(now)
        for part in self._parts_of(table):
            found = islice(rows, max(part.rows, 0))
            if rows_digest(table, table.in_order(found) if is_revised else found) != part[2:]:
                span = f"{table.position} from {part.first:.15g} to {part.last:.15g}"
                return span if table.position else "any row", "a row is not as it was sealed"
        for row in rows:
            return table.name_row(row), "the row was not sealed"
        for row in filter(None, now.values()):
            return table.name_row(row), "the row is not as it was sealed"
        return None

    def _revised(self, table: TableLayout) -> tuple[dict[Any, Row | None], list[Row | None]]:
        """What each revised row should be now, by key, and what it was at first."""
        now: dict[Any, Row | None] = {}
        first_sealed: list[Row | None] = []
        for old, new in self._revisions(table, -inf):
            key = table.key_of(old or new)
            # A row that another program changed between two revisions shows as one too many.
            if key not in now or now[key] != old:
                first_sealed += [old, now.get(key)]
            now[key] = new
        return now, first_sealed

    def _revisions(self, table: TableLayout, first: float) -> Iterator[tuple[Any, Any]]:
        for revision in self._database.rows("seal/list_revisions", name=table.name, first=first):
            old, new = (text and tuple(json.loads(text)) for text in revision)
            yield old, new

    def since(self, link: Any, changed: list[str]) -> Iterator[Problem]:
        """What later links did to the history up to this one, which only a forger does.

        The changes that a writer may make are named in `changed`.
        """
        for table in self._tables:
            if table.name in (*WORKING, "state", "seal_revision"):
                continue
            added = self._execute(
                f'SELECT * FROM main."{table.name}" AS here '
                f"WHERE {table.position or 0} >= ? AND {table.when('here')} <= ?",
                (self._first_later(table, link), link.tick),
            )
            revised = self._revisions(table, self._first_later(self._revision_table, link))
            for old, new in [*((None, row) for row in added), *revised]:
                if not self._is_allowed(table, old, new, link.tick, changed):
                    problem = "a later link changed the history that the given seal covers"
                    yield Problem(None, table.name, table.name_row(old or new), problem)
                    break
        for _ in islice(self._revisions(self._revision_table, -inf), 1):
            yield Problem(None, "seal_revision", "any row", "a revision was itself revised")

    @property
    def _revision_table(self) -> TableLayout:
        return next(table for table in self._tables if table.name == "seal_revision")

    def _first_later(self, table: TableLayout, link: Any) -> float:
        """The position at which later links' rows begin. Retention seals old steps again."""
        dropped = max(
            (
                part.last
                for part in self._parts(table)
                if table.name in DROPPED and part.first < self._first_kept
                if part.link_id <= link.link_id
            ),
            default=-inf,
        )
        later = (p for p in self._parts_of(table) if p.link_id > link.link_id and p.last > dropped)
        return min((part.first for part in later), default=inf)

    def _is_allowed(
        self, table: TableLayout, old: Row | None, new: Row | None, tick: int, changed: list[str]
    ) -> bool:
        if all(table.time_of(self._database, row) > tick for row in (old, new) if row):
            return True
        if old is None and table.name in _ADDABLE:
            test = f"SELECT {_ADDABLE[table.name]} FROM {table.as_row('here')}"
            changed.append(f"rows added to {table.name}")
            return bool(self._execute(test, new or ()).fetchone()[0])
        if old is None or new is None or table.name not in _REVISABLE:
            return False
        columns, condition = _REVISABLE[table.name]
        differing = [c for c, a, b in zip(table.columns, old, new, strict=True) if a != b]
        changed += [f"{table.name}.{column}" for column in differing if table.name != "episode"]
        test = f"SELECT {condition} FROM {table.as_row('old')}, {table.as_row('new')}"
        return set(differing) <= set(columns) and self._execute(test, (*old, *new)).fetchone()[0]


def _is_as_revised(table: TableLayout, row: Row, now: dict[Any, Row | None]) -> bool:
    """Whether a row is what its last revision made it. If so, it is ticked off in `now`."""
    key = table.key_of(row)
    return now.get(key) == row and now.pop(key) is not None
