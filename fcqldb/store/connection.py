"""One connection to a SQLite file: named queries, transactions, and errors in plain words."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import reduce
from operator import iadd
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy as sa

from fcqldb.errors import Error
from fcqldb.store.sql import query, statements

BUSY_SECONDS = 5
_VALUES_PER_INSERT = 500


class Connection:
    """SQLAlchemy Core over one SQLite connection. `driver` is for pragmas and the hot paths."""

    def __init__(self, path: Path, *, write: bool) -> None:
        self.path = path
        self.write = write

    def _check_format(self) -> None:
        """Refuse a file that is not of the kind that this connection is for."""
        raise NotImplementedError

    def _connect(self, resources: ExitStack, options: str) -> None:
        self.driver = sqlite3.connect(
            f"{self.path.resolve().as_uri()}?{options}",
            uri=True,
            isolation_level=None,
            timeout=BUSY_SECONDS,
            check_same_thread=False,
        )
        resources.callback(self.driver.close)
        _check_library(self.driver)
        self._check_format()
        engine = sa.create_engine("sqlite://", creator=lambda: self.driver, poolclass=sa.NullPool)
        begin = "BEGIN IMMEDIATE" if self.write else "BEGIN"
        sa.event.listen(engine, "begin", lambda _: self.driver.execute(begin))
        # SQLAlchemy takes Ctrl-C for a broken connection, and would close it for good.
        sa.event.listen(engine, "handle_error", lambda c: setattr(c, "is_disconnect", False))
        self._connection = resources.enter_context(engine.connect())
        self.driver.execute("PRAGMA temp_store = MEMORY")

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Turn SQLite's and the system's errors into `Error`. `transaction` does this too."""
        try:
            yield
        except (sqlite3.Error, sa.exc.SQLAlchemyError, pd.errors.DatabaseError) as error:
            raise self._explained(error) from error
        except OSError as error:
            raise Error(f"{error.filename or self.path}: {error.strerror or error}.") from error
        except UnicodeEncodeError as error:
            raise Error(f"The text {error.object!a:.80} is not valid Unicode.") from error

    def _explained(self, error: BaseException) -> BaseException:
        while not isinstance(error, sqlite3.Error) and error.__cause__:
            error = error.__cause__
        code = getattr(error, "sqlite_errorname", "")
        if code == "SQLITE_NOTADB":
            return Error(f"{self.path} is not an fcqldb knowledge base: it is not a SQLite file.")
        if code == "SQLITE_INTERRUPT":
            return KeyboardInterrupt()
        if code.startswith("SQLITE_CORRUPT"):
            return Error(f"{self.path} is damaged or was copied in part: {error}. Use a backup.")
        if code.startswith("SQLITE_BUSY"):
            remedy = ", or go on in a copy made by `fcqldb backup`" if self.write else ""
            return Error(
                f"{self.path} is locked: another program has a transaction open on it. "
                f"End that transaction{remedy}."
            )
        if self.write and code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return Error(f"Cannot write {self.path}: {error}. All that was committed is intact.")
        return Error(f"{self.path}: {error}.")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit on success and roll back on failure. For a reader this is one snapshot."""
        with self.explaining_errors():
            if self._connection.closed:
                raise Error(f"{self.path} has been closed.")
            if self._connection.in_transaction():
                yield
                return
            try:
                self._connection.begin()
                yield
                self._connection.commit()
            except BaseException:
                self._connection.rollback()
                self.driver.rollback()
                raise

    def commit(self) -> None:
        """Inside `transaction`, make the work so far durable and carry on."""
        self._connection.commit()
        self._connection.begin()

    def rows(self, name: str, /, **parameters: Any) -> list[Any]:
        """Run the statements of a named query, and return the last one's rows, with names."""
        found = []
        with self.transaction():
            for statement in statements(query(name)):
                found = self._run(statement, parameters)
        return found

    def row(self, name: str, /, **parameters: Any) -> Any:
        """The only row of a named query."""
        (found,) = self.rows(name, **parameters)
        return found

    def _run(self, statement: str, parameters: Mapping[str, Any]) -> list[Any]:
        result = self._connection.exec_driver_sql(statement, parameters)
        return list(result.all()) if result.returns_rows else []

    def frame(self, name: str, /, **parameters: Any) -> pd.DataFrame:
        """The result of a named query of one statement."""
        return self.select(query(name), parameters)

    def select(self, sql: str, parameters: Mapping[str, Any] | Sequence[Any] = ()) -> pd.DataFrame:
        """The result of one SQL statement."""
        bound = dict(parameters) if isinstance(parameters, Mapping) else tuple(parameters)
        with self.transaction():
            return pd.read_sql_query(sql, self._connection, params=bound)

    def insert(self, table: str, rows: Sequence[Sequence[Any]], conflict: str = "") -> None:
        """Insert whole rows, many to a statement, which is twice as fast as one at a time."""
        if not rows:
            return
        width = len(rows[0])
        size = max(1, _VALUES_PER_INSERT // width)
        whole = len(rows) - len(rows) % size
        head, marks = f"INSERT {conflict} INTO {table} VALUES ", f"({','.join('?' * width)})"
        if whole:
            starts = range(0, whole, size)
            batches: Iterator[list[Any]] = (reduce(iadd, rows[i : i + size], []) for i in starts)
            self.driver.executemany(head + ",".join([marks] * size), batches)
        self.driver.executemany(head + marks, rows[whole:])


def _check_library(driver: sqlite3.Connection) -> None:
    if sqlite3.sqlite_version_info < (3, 37):
        raise Error(f"SQLite 3.37 or later is needed; Python has {sqlite3.sqlite_version}.")
    try:
        driver.execute("SELECT ln(1), exp(0)")
    except sqlite3.OperationalError as error:
        if "no such function" not in str(error):
            raise
        raise Error("Python's SQLite was built without the math functions ln and exp.") from None
