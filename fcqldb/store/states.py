"""States as attribute-value rows, and the Q table over them, each behind a bounded cache."""

import json
from collections.abc import Callable, Iterable
from hashlib import blake2b
from typing import Any

from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.sql import query

CACHED_VALUES = 600_000
"""How many attribute values each cache may hold before it is emptied."""


def digest(state: State) -> int:
    """A 64-bit key that equal states share, whether a number came as 3 or as 3.0."""
    if float in map(type, state):
        state = tuple([int(v) if type(v) is float and v.is_integer() else v for v in state])
    return int.from_bytes(blake2b(ascii(state).encode(), digest_size=8).digest(), signed=True)


def read_states(database: Database, state_ids: Iterable[int]) -> dict[int, State]:
    """The values of stored states, by id."""
    ids = sorted(set(state_ids))
    if not ids:
        return {}
    with database.transaction():
        found = database.driver.execute(query("store/read_states"), {"state_ids": json.dumps(ids)})
        values = [value for (value,) in found]
    width = len(values) // len(ids)
    if not width:
        return dict.fromkeys(ids, ())
    return dict(zip(ids, zip(*[iter(values)] * width, strict=True), strict=True))


def read_q_table(database: Database, actions: int) -> dict[State, list[float]]:
    """The whole Q table."""
    rows: dict[int, list[float]] = {}
    with database.transaction():
        for row in database.rows("policy/read_q_table"):
            rows.setdefault(row.state_id, [0.0] * actions)[row.action_id] = row.contribution
        return {state: rows[state_id] for state_id, state in read_states(database, rows).items()}


class StateIds(dict[State, int]):
    """Index with a state to get its id. A new state's rows wait here until `flush`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._find = query("store/find_state")
        self._last_id: int = database.row("store/read_last_state").state_id
        self._holds_all = self._last_id == 0
        self._new_ids: list[tuple[int, int]] = []
        self._new_values: list[tuple[Any, ...]] = []
        self.on_flush: Callable[[list[int], list[State]], None] | None = None
        """Is told the ids and the values of the states that are written."""

    def __missing__(self, state: State) -> int:
        key = digest(state)
        found = None
        if not self._holds_all:
            found = self._database.driver.execute(self._find, (key,)).fetchone()
        if found is None:
            self._last_id += 1
            self._new_ids.append((self._last_id, key))
        state_id, has_values = found or (self._last_id, False)
        if not has_values:
            self._new_values.append((state_id, *state))
        self[state] = state_id
        return int(state_id)

    def flush(self) -> None:
        """Write the new states."""
        if self._new_values:
            width = len(self._new_values[0]) - 1
            self._database.insert("state", self._new_ids)
            # One statement a state binds its id once, and its attribute ids not at all.
            rows = ",".join(f"(?1,{index},?{index + 2})" for index in range(width))
            statement = f"INSERT INTO state_value VALUES {rows}"
            if width:
                self._database.driver.executemany(statement, self._new_values)
            if self.on_flush:
                self.on_flush(
                    [row[0] for row in self._new_values], [r[1:] for r in self._new_values]
                )
            self._new_ids.clear()
            self._new_values.clear()
        if self and len(self) * len(next(iter(self))) > CACHED_VALUES:
            self.forget()

    def forget(self) -> None:
        """Empty the cache. Every new state must have been written first."""
        self.clear()
        self._holds_all = False


class QTable:
    """The Q-table rows, read one at a time until `load` reads them all."""

    def __init__(self, database: Database, attributes: int, actions: int) -> None:
        self._database = database
        self._actions = actions
        self._capacity = CACHED_VALUES // (attributes + actions) * 2
        self._read_row = query("policy/read_q_row")
        self._holds_all = False
        self.rows: dict[State, list[float] | None] = {}

    def row(self, state: State) -> list[float] | None:
        """A state's contribution to each action's value, or None if it is not in the table."""
        if self._holds_all:
            return self.rows.get(state)
        if state not in self.rows:
            found = self._database.driver.execute(self._read_row, (digest(state),)).fetchall()
            self.rows[state] = self._filled(found) if found else None
        return self.rows[state]

    def _filled(self, values: Iterable[Any]) -> list[float]:
        row = [0.0] * self._actions
        for action, value in values:
            row[action] = value
        return row

    def load(self) -> None:
        """Read the whole table if it fits in the cache, so that no later miss needs a query."""
        if self._holds_all:
            return
        with self._database.transaction():
            if self._database.row("policy/count_table_states").states > self._capacity:
                return
            self.rows = {**read_q_table(self._database, self._actions)}
        self._holds_all = True

    @property
    def is_empty(self) -> bool:
        """Whether the table is known to have no rows."""
        return self._holds_all and not any(self.rows.values())

    def trim(self) -> None:
        """Empty an overfull cache. Every change must have been written first."""
        if len(self.rows) > self._capacity:
            self.rows.clear()
            self._holds_all = False
