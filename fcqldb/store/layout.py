"""What the seal, the replay and a copy of the past need to know of each table.

It is read from the schema. A table with a `tick` column, or one that refers to another table,
needs no line here.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any

from fcqldb.store.connection import Connection

Row = Sequence[Any]

WORKING = ("replay", "replay_stratum", "sample", "sample_stratum", "fitted_term")
"""Tables that a learner rewrites, and can rebuild from the history."""
CHAIN = ("seal", "seal_part")
DROPPED = ("step", "source_row", "step_adjustment")
"""Tables whose rows below the retention watermark are gone."""
SINGLY = ("decision", "outcome")
"""Tables that take one row a commit, thousands of times a second."""
BUFFERED = (
    *DROPPED, *SINGLY, "decision_step", "late_step", "state", "f_value", "q_value", "draft_member",
    "draft_wave", "draft_term", "draft_cell",
)  # fmt: skip
"""Tables that take many rows, and all of them through `Database.insert`."""

TIMES = {
    **dict.fromkeys(("run", "setting", "attribute", "simplification_figure", "list_role"), "0"),
    "list_mask": "0",
    # A state is older than every row that refers to it, and so never decides that row's time.
    **dict.fromkeys(("state", *WORKING, *CHAIN, "seal_revision"), "0"),
    "episode": "{row}.first_tick",
    **dict.fromkeys(("run_event", *SINGLY, "decision_end"), "{row}.tick + 0.5"),
    "stretch": "iif({row}.stretch_id = 1, 0, {row}.tick + 0.5)",
    "feature": "(SELECT min(tick) FROM feature_event WHERE feature_id = {row}.feature_id)",
    "log_fit": "{row}.last_tick",
    "log_event": "{row}.tick + iif({row}.kind = 'fit', 1, 0.5)",
    "source": "(SELECT last_tick FROM log_fit WHERE source_id = {row}.source_id)",
    "action": """(
        SELECT max(tick) + 0.5 FROM log_event WHERE kind = 'actions' AND subject <= {row}.action_id
    )""",
    "attribute_text": """(
        SELECT min(last_tick) FROM log_fit WHERE source_id IN (
            SELECT source_id FROM missing_text WHERE {row}.role = 'missing' AND text = {row}.text
            UNION ALL SELECT source_id FROM log_value WHERE {row}.role = 'spelling'
                AND attribute_id = {row}.attribute_id AND value = {row}.text
        )
    )""",
}
"""The tick at which a row was written, where neither its `tick` nor its references tell."""


@dataclass(frozen=True)
class TableLayout:
    """One table's columns, and how its rows are ordered and dated."""

    name: str
    columns: tuple[str, ...]
    types: tuple[str, ...]
    """As declared, but `ANY` for an integer that may be NULL, and `REAL` for a tick of any type."""
    keys: tuple[str, ...]
    position: str | None
    """A column that grows as rows are added, if there is one."""
    time: str | None
    """SQL for the tick at which `{row}` was written. None if nothing tells."""

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The columns by which the seal sorts the rows. They tell any two rows apart."""
        return tuple(dict.fromkeys(filter(None, [self.position, *self.keys])))

    @cached_property
    def key_of(self) -> Any:
        """Gives a row's values of `order`."""
        return itemgetter(*map(self.columns.index, self.order))

    def position_of(self, row: Row) -> float:
        """Where a row stands. All rows of a table without a position stand at 0."""
        position: float = row[self.columns.index(self.position)] if self.position else 0
        return position

    def in_order(self, rows: Iterable[Row]) -> list[Row]:
        """Sort rows by `order` as SQLite does: numbers come before text."""
        places = [self.columns.index(column) for column in self.order]
        if all(self.types[place] != "ANY" for place in places):
            return sorted(rows, key=self.key_of)
        return sorted(rows, key=lambda r: [(isinstance(r[i], str), r[i]) for i in places])

    def select(self, where: str = "TRUE") -> str:
        """The statement that reads rows in the order in which `rows_digest` takes them."""
        needed = self.order[:1] if self.name in BUFFERED else self.order
        order = ", ".join(f'"{column}"' for column in needed)
        return f'SELECT * FROM main."{self.name}" WHERE {where} ORDER BY {order}'

    def when(self, row: str) -> str:
        """SQL for the tick at which the row with this alias was written."""
        return f"coalesce({(self.time or '0').format(row=row)}, 0)"

    def as_row(self, alias: str) -> str:
        """SQL for one row of this table, whose values are bound as parameters."""
        named = ", ".join(f'? AS "{column}"' for column in self.columns)
        return f"(SELECT {named}) AS {alias}"

    def time_of(self, database: Connection, row: Row) -> float:
        """The tick at which a row was written."""
        statement = f"SELECT {self.when('here')} FROM {self.as_row('here')}"
        time: float = database.driver.execute(statement, row).fetchone()[0]
        return time

    def name_row(self, row: Row) -> str:
        """A row's key, as a person reads it."""
        return ", ".join(f"{key} = {row[self.columns.index(key)]!r:.80}" for key in self.keys)


def read_layout(database: Connection) -> dict[str, TableLayout]:
    """Every table of the file, in the order in which they were made."""
    described: dict[str, list[Any]] = {}
    for column in database.rows("seal/list_columns"):
        described.setdefault(column.owner, []).append(column)
    tables: dict[str, TableLayout] = {}
    for name, columns in described.items():
        names = tuple(column.name for column in columns)
        keys = sorted((c for c in columns if c.place_in_key), key=lambda c: c.place_in_key)
        is_numbered = bool(keys) and keys[0].type == "INTEGER"
        position = keys[0].name if is_numbered else None
        if "tick" in names and not (is_numbered and len(keys) == 1 and not keys[0].parent):
            position = "tick"
        time = TIMES.get(name, "{row}.tick" if "tick" in names else _inherited(columns, tables))
        types = tuple(column.type for column in columns)
        key_names = tuple(key.name for key in keys) or names
        position = None if name in WORKING else position
        tables[name] = TableLayout(name, names, types, key_names, position, time)
    return tables


def _inherited(columns: list[Any], tables: dict[str, TableLayout]) -> str | None:
    """A row is as old as the youngest row that it refers to."""
    times = []
    for column in columns:
        parent = tables.get(column.parent)
        if parent is not None and parent.time is not None:
            alias = f"{parent.name}_of_{column.owner}"
            is_referred_to = f'"{parent.keys[0]}" = {{row}}."{column.name}"'
            found = f'FROM "{parent.name}" AS {alias} WHERE {is_referred_to}'
            times.append(f"coalesce((SELECT {parent.when(alias)} {found}), 0)")
    return f"max(0, {', '.join(times)})" if times else None
