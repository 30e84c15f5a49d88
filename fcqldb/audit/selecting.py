"""Run a user's own SQL, which may do nothing but read."""

import sqlite3
from collections.abc import Mapping
from typing import Any

import numpy as np

from fcqldb.errors import Error
from fcqldb.store.connection import Connection, Parameters
from fcqldb.terminal import Rows

_READS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
    sqlite3.SQLITE_PRAGMA,
}


def select(database: Connection, text: str, parameters: Parameters) -> Rows:
    """The result of one SELECT."""
    if isinstance(parameters, Mapping):
        parameters = {name: _bindable(value) for name, value in parameters.items()}
    else:
        parameters = [_bindable(value) for value in parameters]
    with database.transaction():
        database.driver.set_authorizer(_only_reads)
        try:
            return database.table(text, parameters)
        except Error as error:
            if "not authorized" in str(error) or "authorization denied" in str(error):
                raise Error("Queries are read-only: give one SELECT statement.") from None
            raise
        except OverflowError:
            raise Error("A parameter is beyond the 64 bits of SQLite's integers.") from None
        finally:
            database.driver.set_authorizer(None)


def _only_reads(operation: int, first: str | None, second: str | None, *_: object) -> int:
    # SQLite itself touches its schema table when it first opens a table-valued function.
    is_setting = (
        operation == sqlite3.SQLITE_PRAGMA
        and second
        and not str(first).endswith(("_info", "_xinfo", "_list"))
    )
    if (operation in _READS and not is_setting) or (
        operation == sqlite3.SQLITE_UPDATE and first == "sqlite_master"
    ):
        return sqlite3.SQLITE_OK
    return sqlite3.SQLITE_DENY


def _bindable(value: Any) -> Any:
    """NumPy scalars would bind as blobs, which equal nothing."""
    return value.item() if isinstance(value, np.generic) else value
