"""One connection to a SQLite file: named queries, transactions, and errors in plain words."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import reduce
from operator import iadd
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import pandas as pd
import sqlalchemy as sa

from fcqldb.errors import Error
from fcqldb.store import journal
from fcqldb.store.sql import query, statements

BUSY_SECONDS = 5
_VALUES_PER_INSERT = 500


class Connection:
    """SQLAlchemy Core over one SQLite connection. `driver` is for pragmas and the hot paths."""

    kind = "an fcqldb knowledge base"
    """What the file should be, as messages name it."""

    def __init__(self, path: Path, *, write: bool) -> None:
        self.path = path
        self.write = write

    def _check_format(self) -> None:
        """Refuse a file that is not of the kind that this connection is for."""
        raise NotImplementedError

    def _connect_reader(self, resources: ExitStack) -> None:
        if not self.path.exists():
            raise Error(f"{self.path} does not exist.")
        try:
            self._connect(resources, "mode=ro")
        except sqlite3.OperationalError as error:
            lacks_sidecars = error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READO"))
            if not (lacks_sidecars and journal.is_frozen(self.path.resolve())):
                raise
            self._connect(resources, "mode=ro&immutable=1")
        # Python handles Ctrl-C only when it runs, so a long query must call it now and then.
        self.driver.set_progress_handler(lambda: None, 1_000_000)

    def _connect_writer(self, resources: ExitStack) -> None:
        self._connect(resources, "mode=rwc")
        for statement in statements(query("store/configure_writer")):
            self.driver.execute(statement)
        journal.enter_wal(self.driver, self.path)

    def _connect(self, resources: ExitStack, options: str) -> None:
        self.driver = sqlite3.connect(
            f"{file_uri(self.path.resolve())}?{options}",
            uri=True,
            isolation_level=None,
            timeout=BUSY_SECONDS,
            check_same_thread=False,
        )
        resources.callback(self.driver.close)
        _check_library(self.driver)
        self._check_format()
        if journal.ends_inside_page(self.driver, self.path.resolve()):
            raise self.damaged("it ends in the middle of a page")
        engine = sa.create_engine("sqlite://", creator=lambda: self.driver, poolclass=sa.NullPool)
        # SQLAlchemy takes Ctrl-C for a broken connection, and would close it for good.
        sa.event.listen(engine, "handle_error", lambda c: setattr(c, "is_disconnect", False))
        self._connection = resources.enter_context(engine.connect())
        self.driver.execute("PRAGMA temp_store = MEMORY")

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Turn SQLite's and the system's errors into `Error`. `transaction` does this too."""
        try:
            yield
        except (sqlite3.Error, sa.exc.SQLAlchemyError) as error:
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
            return Error(f"{self.path} is not {self.kind}: it is not a SQLite file.")
        if code == "SQLITE_INTERRUPT":
            return KeyboardInterrupt()
        if code.startswith("SQLITE_CORRUPT"):
            return self.damaged(error)
        if code.startswith("SQLITE_BUSY"):
            remedy = ", or go on in a copy made by `fcqldb backup`" if self.write else ""
            return Error(
                f"{self.path} is locked: another program has a transaction open on it. "
                f"End that transaction{remedy}."
            )
        if self.write and code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return Error(f"Cannot write {self.path}: {error}. All that was committed is intact.")
        return Error(f"{self.path}: {error}.")

    def damaged(self, cause: object) -> Error:
        """The error for a file that does not hold what was written to it."""
        return Error(f"{self.path} is damaged or was copied in part: {cause}. Use a backup.")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit on success and roll back on failure. For a reader this is one snapshot.

        Each live decision is a transaction, so the bare driver begins and ends them.
        """
        with self.explaining_errors():
            if self._connection.closed:
                raise Error(f"{self.path} has been closed.")
            if self.driver.in_transaction:
                yield
                return
            try:
                self._begin()
                yield
                self.driver.commit()
            except BaseException:
                self.driver.rollback()
                raise

    def commit(self) -> None:
        """Inside `transaction`, make the work so far durable and carry on."""
        self.driver.commit()
        self._begin()

    def _begin(self) -> None:
        self.driver.execute("BEGIN IMMEDIATE" if self.write else "BEGIN")

    def rows(self, name: str, /, **parameters: Any) -> list[Any]:
        """Run the statements of a named query, and return the last one's rows, with names."""
        found = []
        with self.transaction():
            for statement in statements(query(name)):
                found = self._run(statement, parameters)
        return found

    def row(self, name: str, /, **parameters: Any) -> Any:
        """The only row of a named query."""
        found = self.rows(name, **parameters)
        if len(found) != 1:
            raise self.damaged(f"the query {name} finds {len(found)} rows in place of one")
        return found[0]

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
            result = self._connection.exec_driver_sql(sql, bound)
            if not result.returns_rows:
                raise Error("The SQL returns no table: give one SELECT statement.")
            return _exact_frame(list(map(tuple, result.all())), list(result.keys()))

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


def file_uri(path: PurePath) -> str:
    """An absolute path as SQLite's URI. SQLite refuses the host that `as_uri` gives a UNC path."""
    text = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{text}" if text.startswith("/") else f"file:///{text}"


def _exact_frame(rows: list[tuple[Any, ...]], names: list[str]) -> pd.DataFrame:
    """pandas makes floats of integers beside NULLs or floats. Undo that where it loses digits."""
    frame = pd.DataFrame(rows, columns=names)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind == "f" and frame.iloc[:, index].abs().max() >= 2**53:
            values = [row[index] for row in rows]
            types = set(map(type, values))
            if int in types:
                frame.isetitem(index, pd.array(values, object if float in types else "Int64"))
    return frame


def _check_library(driver: sqlite3.Connection) -> None:
    if sqlite3.sqlite_version_info < (3, 37):
        raise Error(f"SQLite 3.37 or later is needed; Python has {sqlite3.sqlite_version}.")
    try:
        driver.execute("SELECT ln(1), exp(0)")
    except sqlite3.OperationalError as error:
        if "no such function" not in str(error):
            raise
        raise Error("Python's SQLite was built without the math functions ln and exp.") from None
