"""Link a table's rows into episodes. An end is never guessed: a column or the user must say."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from fcqldb.errors import Error
from fcqldb.logs.reading.log import Log
from fcqldb.logs.reading.roles import Roles
from fcqldb.store.writer import OPEN, TERMINATED, TRUNCATED
from fcqldb.tables.identifiers import is_timestamp
from fcqldb.tables.table import Array, Table
from fcqldb.tables.values import read_as

_NAMED_EPISODES = 5


def link_rows(table: Table, roles: Roles, log: Log, idle: Array) -> pd.DataFrame:
    """Each step's state, next state and ending, in episode order.

    States are positions in the log's columns, which hold the table's rows and then their next
    states, if it has such columns. `idle` marks rows with neither an action nor a reward.
    """
    size = len(table.rows)
    if not roles.is_sequence:
        every = np.arange(size)
        return pd.DataFrame({"state": every, "next_state": every, "ending": TERMINATED})
    _require_boundaries(table, roles)
    order, last, describe = _arrange(table, roles)
    terminated, truncated = (
        _flags(table, name, idle)[order] for name in (roles.terminated, roles.truncated)
    )
    endings = np.select([terminated, truncated], [TERMINATED, TRUNCATED], OPEN)
    # A last row without an action or a reward is the observation that its episode ended in.
    closing = idle[order] & (last | (roles.episode is None)) & ~np.append(True, last[:-1])
    closed = np.append(closing[1:], False)
    endings[closed] = np.where(endings[closed] == OPEN, endings[closing], endings[closed])
    last = (last | closed) & ~closing
    if roles.episode is None:
        last |= endings != OPEN
    for at in np.flatnonzero((endings != OPEN) & ~last & ~closing)[:1]:
        raise Error(f"{table.where(order[at])} ends {describe(at)}, but more of its rows follow.")

    if roles.next_prefix:
        following = order + size
        observed = ~_is_blank(log, following) | _is_blank(log, order)
        if roles.episode is None:
            breaks = ~_are_equal(log, following, np.roll(order, -1)) & (endings == OPEN) & ~last
            endings[breaks & (roles.ends != "terminated")] = TRUNCATED
            last |= breaks
            _require_endings(table, roles, order, breaks, describe)
        following = np.where(observed, following, np.roll(order, -1))
        observed |= ~last | closed
    else:
        following, observed = np.roll(order, -1), ~last | closed
    unsaid = last & (endings == OPEN)
    _require_endings(table, roles, order, unsaid, describe)
    endings[unsaid] = TERMINATED if roles.ends == "terminated" else TRUNCATED

    cut = ~observed & (endings == TRUNCATED) & ~closing
    if cut.any():
        named = np.flatnonzero(cut)[:_NAMED_EPISODES]
        note = _cut_note([describe(at) for at in named], cut.sum())
        log.notes.append(note)
        by_row = [_ending_at(table, order[at]) for at in named]
        log.stored_wording[note] = _cut_note(by_row, cut.sum())
        endings[np.append(cut[1:], False) & ~last] = TRUNCATED
    following = np.where(observed, following, order)
    kept = ~cut & ~closing
    steps = pd.DataFrame(
        {"state": order[kept], "next_state": following[kept], "ending": endings[kept]}
    )
    if steps.empty:
        raise Error(f"{table.name} has no step to learn from. {' '.join(log.notes[-1:])}")
    return steps


def _require_boundaries(table: Table, roles: Roles) -> None:
    """One column of flags alone does not show where an episode ended in the other way."""
    if roles.episode is not None or roles.next_prefix or (roles.terminated and roles.truncated):
        return
    given, other = ("terminated", "truncated") if roles.terminated else ("truncated", "terminated")
    if roles.ends != given:
        raise Error(
            f"{table.name}: with --{given} alone, an episode that was {other} would be joined to "
            f"the next. Add --episode, --next-prefix or --{other}, or give --ends {given} if "
            f"every episode was {given}."
        )


def _arrange(table: Table, roles: Roles) -> tuple[Array, Array, Callable[[int], str]]:
    """The rows in episode order, which of them is an episode's last, and how to name one."""
    episodes = np.zeros(len(table.rows), int)
    if roles.episode is not None:
        cells = table.cells(roles.episode)
        cells.refuse_any(np.flatnonzero(cells.codes < 0), "names no episode.")
        episodes, labels = cells.codes, cells.values
    times = np.arange(len(episodes)) if roles.order is None else _times(table, roles.order)
    order = np.lexsort((times, episodes))
    last = np.append(np.diff(episodes[order]) != 0, True)
    for at in np.flatnonzero((np.diff(times[order]) == 0) & ~last[:-1])[:1]:
        problem = f"is also that of row {table.rows[order[at]]}, so their order is unknown."
        raise table.cells(str(roles.order)).refuse_row(order[at + 1], problem)

    def describe(at: int) -> str:
        if roles.episode is None:
            return _ending_at(table, order[at])
        return f"episode {labels[episodes[order[at]]]}"

    return order, last, describe


def _ending_at(table: Table, position: int) -> str:
    return f"the episode that ends at row {table.rows[position]}"


def _times(table: Table, name: str) -> Array:
    cells = table.cells(name)
    if is_timestamp(cells):
        parsed = pd.to_datetime(cells.values, format="ISO8601", utc=True, errors="coerce")
        if parsed.isna().any():
            problem = "is not an ISO 8601 time, such as 2024-01-31 13:00."
            raise cells.refuse_value(int(parsed.isna().argmax()), problem)
        times = cells.spread(pd.factorize(parsed, sort=True)[0], np.nan)
    else:
        times = read_as(cells, "number")
    cells.refuse_any(np.flatnonzero(np.isnan(times)), "does not say when the row was.")
    return times


def _flags(table: Table, name: str | None, idle: Array) -> Array:
    if name is None:
        return np.zeros(len(idle), bool)
    cells = table.cells(name)
    flags = read_as(cells, "boolean")
    cells.refuse_any(np.flatnonzero(pd.isna(flags) & ~idle), "is neither true nor false.")
    return np.asarray(flags == 1)


def _require_endings(
    table: Table, roles: Roles, order: Array, unsaid: Array, describe: Callable[[int], str]
) -> None:
    """A `terminated` column that is false does say that an episode was only cut short."""
    if unsaid.any() and roles.ends is None and roles.terminated is None:
        at = int(unsaid.argmax())
        raise Error(
            f"{table.where(order[at])}: nothing says how {describe(at)} ended. Name a column "
            "with --terminated, or give --ends terminated if nothing can follow an episode's last "
            "row, or --ends truncated if the log merely stops there."
        )


def _is_blank(log: Log, positions: Array) -> Array:
    return np.asarray(np.all([pd.isna(column[positions]) for column in log.columns], axis=0))


def _are_equal(log: Log, first: Array, second: Array) -> Array:
    equal = np.ones(len(first), bool)
    for column in log.columns:
        left, right = column[first], column[second]
        equal &= (left == right) | (pd.isna(left) & pd.isna(right))
    return equal


def _cut_note(names: list[str], count: int) -> str:
    rest = f" and {count - _NAMED_EPISODES:,} more" if count > _NAMED_EPISODES else ""
    return (
        f"There is no observation after the last action of {', '.join(names)}{rest}. Each is "
        "taken as truncated, not terminated, and its last action and reward are left out."
    )
