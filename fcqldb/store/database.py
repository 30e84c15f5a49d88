"""One connection to a run's file, as its only writer or as a reader."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import reduce
from operator import iadd
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy as sa

from fcqldb.errors import Error
from fcqldb.store import journal
from fcqldb.store.lock import writer_lock
from fcqldb.store.sql import migrations, query, statements

PathLike = str | os.PathLike[str]

APPLICATION_ID = int.from_bytes(b"FCQL")
BUSY_SECONDS = 5
_VALUES_PER_INSERT = 500


class Database:
    """A connection that runs named queries. A writer holds the run's lock until it is closed."""

    def __init__(self, path: PathLike, *, write: bool = False) -> None:
        self.path = Path(path)
        self.write = write
        check_path(self.path)
        with self.explaining_errors(), ExitStack() as resources:
            if write:
                self._become_writer(resources)
            else:
                self._become_reader(resources)
            self._resources = resources.pop_all()

    def _become_writer(self, resources: ExitStack) -> None:
        if self.path.exists():
            # Refuse someone else's file before anything is put beside it.
            with suppress(_EmptyError):
                Database(self.path).close()
        resources.enter_context(writer_lock(self.path))
        self._unused = not self.path.exists()
        resources.callback(self._remove_if_unused)
        self._connect(resources, "mode=rwc")
        for statement in statements(query("store/configure_writer")):
            self.driver.execute(statement)
        journal.enter_wal(self.driver, self.path)
        resources.callback(self._finish_writing)
        if not self.is_new and self.format < max(migrations()):
            self.migrate()

    def _become_reader(self, resources: ExitStack) -> None:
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

    def _check_format(self) -> None:
        ((application, self.format, objects),) = self.driver.execute(query("store/read_format"))
        if application == 0 and objects == 0:
            if not self.write:
                raise _EmptyError(f"{self.path} is empty: it holds no run yet.")
        elif application != APPLICATION_ID:
            raise Error(f"{self.path} is a SQLite file, but not an fcqldb knowledge base.")
        elif self.format > max(migrations()):
            raise Error(
                f"{self.path} has format {self.format}, and this release reads up to format "
                f"{max(migrations())}. Upgrade fcqldb to open it."
            )

    @property
    def is_new(self) -> bool:
        """Whether the file has no tables yet."""
        return not self.driver.execute("PRAGMA application_id").fetchone()[0]

    def migrate(self) -> None:
        """Bring the file to the newest format, all or nothing."""
        with self.transaction():
            current = 0 if self.is_new else self.format
            for number, script in migrations().items():
                if number > current:
                    for statement in statements(script):
                        self.driver.execute(statement)
                    self.driver.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                    self.driver.execute(f"PRAGMA user_version = {number}")
        self.format = max(migrations())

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
        """Run the statements of a named query, and return the rows of the last."""
        found = []
        with self.transaction():
            for statement in statements(query(name)):
                found = self.driver.execute(statement, parameters).fetchall()
        return found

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

    def close(self) -> None:
        """Leave one self-contained file, unless an open reader prevents that.

        A file that was made for a run which then never began is removed.
        """
        self._resources.close()

    def _finish_writing(self) -> None:
        unused, self._unused = self._unused, False
        with suppress(sqlite3.Error):
            self.driver.rollback()
            self._unused = unused and self.is_new
            journal.leave_wal(self.driver)

    def _remove_if_unused(self) -> None:
        if self._unused:
            self.path.resolve().unlink(missing_ok=True)


def check_path(path: Path) -> None:
    """Refuse a path at which there cannot be a database."""
    try:
        if path.is_dir():
            raise Error(f"{path} is a folder; give the name of a database file.")
        if path.exists() and not path.is_file():
            raise Error(f"{path} is a pipe or a device; give the name of a database file.")
        if not path.resolve().parent.is_dir():
            raise Error(f"The folder {path.parent} does not exist.")
    except (OSError, ValueError, RuntimeError) as error:
        raise Error(f"{path} cannot be used: {error}.") from error


class _EmptyError(Error):
    """The file has no tables, as after a crash before the first commit."""


def _check_library(driver: sqlite3.Connection) -> None:
    if sqlite3.sqlite_version_info < (3, 37):
        raise Error(f"SQLite 3.37 or later is needed; Python has {sqlite3.sqlite_version}.")
    try:
        driver.execute("SELECT ln(1), exp(0)")
    except sqlite3.OperationalError as error:
        if "no such function" not in str(error):
            raise
        raise Error("Python's SQLite was built without the math functions ln and exp.") from None
