"""Extend the seal by what this connection wrote, and by nothing else.

Rows are hashed as they are written, not read back. So a row that another program has changed, added
or removed never gets a digest that fits it, whatever the writer does afterwards.
"""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import compress
from math import inf
from typing import Any

from fcqldb.errors import Error
from fcqldb.store.connection import Connection
from fcqldb.store.digests import link_digest, rows_digest
from fcqldb.store.layout import BUFFERED, CHAIN, DROPPED, WORKING, Row, TableLayout, read_layout
from fcqldb.store.sql import query

PART_ROWS = 20_000
"""About the most rows in one part, which bounds the memory that writing and checking it take."""


def is_sealed_by_rows(name: str) -> bool:
    """Whether a table has parts. A state's values are sealed by the digest in `state`."""
    return name not in (*CHAIN, "state_value")


class _Gone(tuple[Any, ...]):
    """A row as it was before a change."""


class Sealer:
    """Hears of each change that a writer makes, and turns the changes into links."""

    def __init__(self, database: Connection) -> None:
        self._database = database
        self._execute = database.driver.execute
        layout = read_layout(database).values()
        self._tables = {table.name: table for table in layout if is_sealed_by_rows(table.name)}
        self._changes: dict[str, list[Row]] = {name: [] for name in self._tables}
        self._parts: list[tuple[Any, ...]] = []
        self._marks: dict[str, float] = {}
        self._seen_version: int | None = None
        self._last: Any = None
        """The end of the chain, as `read_last_link` gives it, if that is known."""
        for table in self._tables.values():
            if table.name not in BUFFERED:
                self._listen(table)

    def _listen(self, table: TableLayout) -> None:
        name, note = table.name, self._changes[table.name].append
        old, new, here = (
            ", ".join(f'{row}."{column}"' for column in table.columns)
            for row in ("old", "new", "here")
        )
        self._database.driver.create_function(f"added_{name}", -1, lambda *row: note(row))
        self._database.driver.create_function(f"gone_{name}", -1, lambda *row: note(_Gone(row)))
        same_key = " AND ".join(f'here."{key}" = new."{key}"' for key in table.keys)
        triggers = {
            "AFTER INSERT": f"SELECT added_{name}({new})",
            "AFTER UPDATE": f"SELECT gone_{name}({old}); SELECT added_{name}({new})",
            "AFTER DELETE": f"SELECT gone_{name}({old})",
            # INSERT OR REPLACE removes a row without a DELETE.
            "BEFORE INSERT": f"SELECT gone_{name}({here}), added_{name}({here}) "
            f'FROM "{name}" AS here WHERE {same_key}',
        }
        if name in WORKING:
            changes = ("AFTER INSERT", "AFTER UPDATE", "AFTER DELETE")
            self._database.driver.create_function(f"added_{name}", 0, partial(note, ()))
            triggers = dict.fromkeys(changes, f"SELECT added_{name}()")
        for event, body in triggers.items():
            trigger = f'"seal {event} {name}"'
            self._execute(f"DROP TRIGGER IF EXISTS temp.{trigger}")
            self._execute(
                f'CREATE TEMP TRIGGER {trigger} {event} ON main."{name}" BEGIN {body}; END'
            )

    def inserting(self, name: str, rows: Sequence[Row]) -> None:
        """Hear of rows for a table in `BUFFERED`, for which triggers would be too slow."""
        table, changes = self._tables[name], self._changes[name]
        same_key = " AND ".join(f'"{column}" = ?' for column in table.order)
        for row in rows:
            if table.position_of(row) > self._marks[name]:
                break  # The rows come in order of position, so the rest are new too.
            key = [row[table.columns.index(column)] for column in table.order]
            for replaced in self._execute(table.select(same_key), key):
                changes += [_Gone(replaced), replaced]
        changes += rows

    def begin(self) -> None:
        """Start a transaction. If another program has written, look at the file afresh."""
        (version,) = self._execute("PRAGMA data_version").fetchone()
        if version == self._seen_version:
            return
        for name in self._tables:
            found = self._database.rows("seal/read_last_part", name=name)
            if name in WORKING and [self._whole(name)[-1]] != [part.digest for part in found]:
                raise self._changed(name)
            self._marks[name] = found[0].last if found else -inf
        self._seen_version, self._last = version, None

    def forget(self) -> None:
        """Follow a rollback."""
        for changes in self._changes.values():
            changes.clear()
        self._parts.clear()
        self._seen_version = self._last = None

    def adopt(self, known: Iterable[str] = ()) -> None:
        """Take the rows that are there into the next link, except in tables that are `known`."""
        for name in self._tables.keys() - set(known):
            table = self._tables[name]
            if name in WORKING:
                self._parts.append(self._whole(name))
                continue
            rows: list[Row] = []
            for row in self._execute(table.select()):
                if len(rows) >= PART_ROWS and table.position_of(row) > table.position_of(rows[-1]):
                    self._add_part(table, rows)
                    rows = []
                rows.append(row)
            self._add_part(table, rows)

    def keep_from(self, tick: int) -> None:
        """Before the steps below a tick are dropped, seal the rest of its part again."""
        self.link()
        for name in DROPPED:
            table = self._tables[name]
            for part in self._database.rows("seal/find_split_part", name=name, tick=tick):
                span = (part.first, part.last)
                rows = self._execute(table.select("tick BETWEEN ? AND ?"), span).fetchall()
                if rows_digest(table, rows).digest != part.digest:
                    raise self._changed(name)
                self._add_part(table, [row for row in rows if table.position_of(row) >= tick])

    def link(self, origin: str | None = None) -> None:
        """Add a link over the changes since the last one, if there are any."""
        changed = list(compress(self._changes, self._changes.values()))
        if not self._parts and not changed:
            return
        if self._last is None or "episode" in changed:
            self._last = self._execute(query("seal/read_last_link")).fetchone()
        last_id, last_digest, steps = self._last
        link = (last_id + 1, steps, origin)
        # Settling the other tables adds rows to `seal_revision`.
        for name in [*(name for name in changed if name != "seal_revision"), "seal_revision"]:
            if name in WORKING and self._changes[name]:
                self._parts.append(self._whole(name))
            elif self._changes[name]:
                self._settle(self._tables[name])
            self._changes[name].clear()
        parts = [(name, link[0], *rest) for name, *rest in self._parts]
        self._parts.clear()
        if parts:
            digest = link_digest(last_digest, link, parts)
            self._last = link[0], digest, steps
            self._database.insert("seal", [(*link, digest)])
            self._database.insert("seal_part", parts)

    def _settle(self, table: TableLayout) -> None:
        """Make a part of the rows beyond the last one, and revisions of all other changes."""
        changes, mark = self._changes[table.name], self._marks[table.name]
        if table.name in BUFFERED and table.position_of(changes[0]) > mark:
            self._add_part(table, changes)
            return
        old: dict[Any, Row] = {}
        new: dict[Any, Row] = {}
        for row in changes:
            if type(row) is not _Gone:
                new[table.key_of(row)] = row
            elif new.pop(table.key_of(row), None) is None:
                old.setdefault(table.key_of(row), row)
        rows = table.in_order(new.values())
        late = next((i for i, r in enumerate(rows) if table.position_of(r) > mark), len(rows))
        pairs = [(old.pop(table.key_of(row), None), row) for row in rows[:late]]
        texts = [
            [row and json.dumps(row) for row in pair]
            for pair in [*pairs, *((row, None) for row in old.values())]
        ]
        revisions = [(None, table.name, *pair) for pair in texts if pair[0] != pair[1]]
        self._database.insert("seal_revision", revisions)
        self._add_part(table, rows[late:])

    def _add_part(self, table: TableLayout, rows: Sequence[Row]) -> None:
        if rows:
            part = rows_digest(table, rows)
            self._parts.append((table.name, *part))
            self._marks[table.name] = max(part.last, self._marks.get(table.name, -inf))

    def _whole(self, name: str) -> tuple[Any, ...]:
        table = self._tables[name]
        return name, *rows_digest(table, self._execute(table.select()))

    def _changed(self, name: str) -> Error:
        return Error(
            f"{self._database.path} was changed by another program: the table {name} does not "
            "match its seal. Go on from a backup."
        )
