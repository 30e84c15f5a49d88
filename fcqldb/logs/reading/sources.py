"""Read a log from wherever it is, as a run's earlier logs were read."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from fcqldb.errors import Error
from fcqldb.logs.reading.columns import log_from_table
from fcqldb.logs.reading.log import Log
from fcqldb.logs.reading.precedents import Precedents, inherit_roles, refuse_respellings
from fcqldb.logs.reading.recordings import choose_attributes, log_from_minari, log_from_run
from fcqldb.logs.reading.roles import Roles
from fcqldb.store.database import Database, is_sqlite
from fcqldb.store.files import keep_private
from fcqldb.store.run import Run
from fcqldb.tables.inputs import read_table
from fcqldb.tables.options import Dialect, listed


def read_log(
    database: Database, run: Run | None, data: Any, roles: Roles, dialect: Dialect, fitting: bool
) -> Log:
    """`run` is None for a new file. Unless `fitting`, the action and the reward are as before."""
    earlier = Precedents() if run is None else Precedents.of(database, run)
    known = earlier.attributes
    is_folder = isinstance(data, str | os.PathLike) and os.path.isdir(data)  # noqa: PTH112
    if not is_folder and not (is_sqlite(data) and dialect.query is None):
        if not fitting:
            last = {row.role: row.value for row in database.rows("logs/read_last_roles")}
            named: dict[str, Any] = {
                role: getattr(roles, role) or last.get(role) for role in ("action", "reward")
            }
            roles = replace(roles, **named)
        if roles.action is None or roles.reward is None:
            raise Error("Name the columns of the action and the reward: --action and --reward.")
        needed = listed([*roles.named.values(), *roles.key, *(known or roles.attributes)])
        if run is None:
            return log_from_table(read_table(data, needed, dialect), roles, earlier)
        texts = (text for attribute in run.observed for text in attribute.missing)
        table = read_table(
            data, needed, replace(dialect, missing=listed([*dialect.missing, *texts]))
        )
        roles, notes = inherit_roles(database, table, roles)
        log = log_from_table(table, roles, earlier)
        refuse_respellings(database, run, log)
        log.notes += notes
        return log
    if is_folder:
        log = log_from_minari(Path(data))
    elif database.place.samefile(data):
        advice = "Give the name of a new file first." if fitting else "Leave the log out."
        raise Error(f"{data} cannot be its own log. {advice}")
    else:
        log = log_from_run(Path(data))
        if run is None:
            keep_private(database.place, Path(data))
    if (
        roles.is_sequence
        or roles.categories
        or roles.key
        or roles.given.keys() - {"action", "reward"}
    ):
        raise Error(f"{data} records its own episodes and types, so name no columns for them.")
    return choose_attributes(log, list(known or roles.attributes), roles.ignore)
