"""One connection to a run's file, as its only writer or as a reader."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import sqlalchemy as sa

from fcqldb.errors import Error
from fcqldb.store.sql import migrations, query, statements

if TYPE_CHECKING:
    from filelock import BaseFileLock

PathLike = str | os.PathLike[str]

APPLICATION_ID = int.from_bytes(b"FCQL")
_VALUES_PER_INSERT = 500
_BUSY_SECONDS = 5


class Database:
    """A connection that runs named queries. A writer holds the run's lock until it is closed."""

    def __init__(self, path: PathLike, *, write: bool = False) -> None:
        self.path = Path(path)
        self.write = write
        self._lock: BaseFileLock | None = None
        self._made_file = False
        self._check_path()
        try:
            with self._errors():
                if write:
                    self._take_lock()
                self._connect()
        except BaseException:
            self._release()
            raise

    def _check_path(self) -> None:
        try:
            if self.path.is_dir():
                raise Error(f"{self.path} is a folder; give the name of a database file.")
            if not self.write and not self.path.exists():
                raise Error(f"{self.path} does not exist.")
            if not self.path.resolve().parent.is_dir():
                raise Error(f"The folder {self.path.parent} does not exist.")
        except OSError as error:
            raise Error(f"{self.path}: {error.strerror}.") from error

    def _take_lock(self) -> None:
        import filelock  # Readers need no lock, and start faster without the import.

        if self.path.exists():
            # Refuse someone else's file before anything is put beside it.
            with suppress(_EmptyError):
                Database(self.path).close()
        lock = filelock.FileLock(f"{self.path.resolve()}.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise Error(f"{self.path} already has a writer: another agent has it open.") from None
        self._lock = lock
        self._made_file = not self.path.exists()

    def _connect(self) -> None:
        self.driver = sqlite3.connect(
            f"{self.path.resolve().as_uri()}?mode={'rwc' if self.write else 'ro'}",
            uri=True,
            isolation_level=None,
            timeout=_BUSY_SECONDS,
            check_same_thread=False,
        )
        _check_library(self.driver)
        self._check_format()
        engine = sa.create_engine("sqlite://", creator=lambda: self.driver, poolclass=sa.NullPool)
        begin = "BEGIN IMMEDIATE" if self.write else "BEGIN"
        sa.event.listen(engine, "begin", lambda _: self.driver.execute(begin))
        self._connection = engine.connect()
        self.driver.execute("PRAGMA temp_store = MEMORY")
        if self.write:
            for statement in statements(query("store/configure_writer")):
                self.driver.execute(statement)
            if not self.is_new:
                self.migrate()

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
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, sa.exc.SQLAlchemyError, pd.errors.DatabaseError) as error:
            raise self._explained(error) from error
        except OSError as error:
            raise Error(f"{error.filename or self.path}: {error.strerror or error}.") from error

    def _explained(self, error: BaseException) -> Error:
        while not isinstance(error, sqlite3.Error) and error.__cause__:
            error = error.__cause__
        code = getattr(error, "sqlite_errorname", "")
        if code == "SQLITE_NOTADB":
            return Error(f"{self.path} is not an fcqldb knowledge base: it is not a SQLite file.")
        if code.startswith("SQLITE_BUSY"):
            return Error(f"{self.path} is locked: another program has a transaction open on it.")
        if self.write and code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return Error(f"Cannot write {self.path}: {error}. All that was committed is intact.")
        return Error(f"{self.path}: {error}.")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit on success and roll back on failure. For a reader this is one snapshot."""
        with self._errors():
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
            batches = (list(chain(*rows[i : i + size])) for i in range(0, whole, size))
            self.driver.executemany(head + ",".join([marks] * size), batches)
        self.driver.executemany(head + marks, rows[whole:])

    def close(self) -> None:
        """Leave one self-contained file, unless an open reader prevents that.

        A file that was made for a run which then never began is removed.
        """
        unused = False
        if self.write and not self._connection.closed:
            with suppress(sqlite3.Error):
                self.driver.execute("PRAGMA busy_timeout = 0")
                self.driver.execute("PRAGMA journal_mode = DELETE")
                unused = self._made_file and self.is_new
        self._release(remove=unused)

    def _release(self, remove: bool = False) -> None:
        for name in ("_connection", "driver"):
            if hasattr(self, name):
                getattr(self, name).close()
        if remove:
            self.path.unlink(missing_ok=True)
        if self._lock is not None:
            self._lock.release()
            self._lock = None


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
