"""Find the first row in which a file differs from its replay, table by table."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fcqldb.store.database import Database


class Problem(NamedTuple):
    """A row that disagrees. Its tick is None where the row has no time."""

    tick: float | None
    table: str
    row: str
    problem: str


_EVENT = "(SELECT tick FROM {side}.feature_event WHERE event_id = here.event_id)"
_BIRTH = "(SELECT min(tick) FROM {side}.feature_event WHERE feature_id = here.feature_id)"
_FIRST_SEEN = "(SELECT tick FROM {side}.step WHERE here.state_id IN (state_id, next_state_id))"

# The append-only tables, each with the time at which a row was written. Causes come before their
# effects, and that order decides between rows of one tick.
HISTORY = {
    "state": _FIRST_SEEN,
    "state_value": _FIRST_SEEN,
    "step": "tick",
    "steering": "tick",
    "feature": _BIRTH,
    "feature_condition": _BIRTH,
    "feature_event": "tick",
    "event_class_count": _EVENT,
    "event_rival": _EVENT,
    "table_state": "tick",
    "reward_class": "tick",
    "f_value": "tick",
    "q_value": "tick",
    "parameter": "tick",
}

_ROUNDING = 1e-12
"""Numerical libraries differ in the last digits from one machine to another."""


def compare(database: Database, partial_tick: int | None) -> Iterator[Problem]:
    """Compare `main` with the attached `replay`: wholly, or the history up to a tick."""
    tables = [name for (name,) in database.rows("audit/list_replayed_tables")]
    others = [name for name in tables if name not in HISTORY] if partial_tick is None else []
    for name in [*HISTORY, *others]:
        table = _TablePair(database, name)
        for side, other in (("replay", "main"), ("main", "replay")):
            # If the file has each row of the replay, equal counts leave it no room for another.
            if side == "main" and table.clean and table.count("main") == table.count("replay"):
                continue
            problem = table.first_problem(side, other)
            if problem and (partial_tick is None or _by(problem.tick, partial_tick)):
                yield problem


def _by(tick: float | None, last: int) -> bool:
    return tick is not None and tick <= last


class _TablePair:
    """The comparison is the same for every table, so it is written from the table's columns."""

    def __init__(self, database: Database, name: str) -> None:
        self._execute = database.driver.execute
        self._name = name
        described = database.rows("audit/list_columns", name=name)
        self._columns = [column for column, _, _ in described]
        self._keys = [column for column, _, is_key in described if is_key] or ["rowid"]
        self._reals = {
            column for column, kind, is_key in described if kind == "REAL" and not is_key
        }
        self.clean = True

    def count(self, side: str) -> int:
        return int(self._execute(f'SELECT count(*) FROM {side}."{self._name}"').fetchone()[0])

    def first_problem(self, side: str, other: str) -> Problem | None:
        """The first row of one side that the other lacks, or has with other values."""
        when = HISTORY.get(self._name, "NULL").format(side=side)
        keys = ", ".join(f'"{key}"' for key in self._keys)
        # Rows that differ are all found from the replay's side, so the file's looks at keys alone.
        compared = self._columns if side == "replay" else []
        same = " AND ".join(map(self._same, dict.fromkeys([*self._keys, *compared])))
        found = self._execute(
            f"SELECT {when}, {keys} FROM ("
            f" SELECT {'rowid AS rowid,' * (self._keys == ['rowid'])} *"
            f' FROM {side}."{self._name}" AS here'
            f' WHERE NOT EXISTS (SELECT 1 FROM {other}."{self._name}" AS there WHERE {same})'
            f" ORDER BY {'tick, ' * (when == 'tick')}{keys} LIMIT 1"
            ") AS here"
        ).fetchone()
        if found is None:
            return None
        self.clean = False
        tick, *key = found
        row = ", ".join(f"{name} = {value!r}" for name, value in zip(self._keys, key, strict=True))
        return Problem(tick, self._name, row, self._difference(key))

    def _same(self, column: str) -> str:
        here, there = f'here."{column}"', f'there."{column}"'
        if column in self._reals:
            return f"({there} IS {here} OR abs({there} - {here}) <= {_ROUNDING} * abs({here}))"
        return f"{there} IS {here}"

    def _difference(self, key: list[Any]) -> str:
        where = " AND ".join(f'"{name}" = ?' for name in self._keys)
        columns = ", ".join(f'"{column}"' for column in self._columns)
        logged, replayed = (
            self._execute(
                f'SELECT {columns} FROM {side}."{self._name}" WHERE {where}', key
            ).fetchone()
            for side in ("main", "replay")
        )
        if logged is None:
            return "the replay has this row, and the file lacks it"
        if replayed is None:
            return "the file has this row, and the replay does not make it"
        return "; ".join(
            f"{column} is {found!r:.200}, and the replay gives {expected!r:.200}"
            for column, found, expected in zip(self._columns, logged, replayed, strict=True)
            if found != expected
        )
