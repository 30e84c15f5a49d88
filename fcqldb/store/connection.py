"""One connection to a SQLite file: named queries, transactions, and errors in plain words."""

import ctypes
import os
import sqlite3
from collections import namedtuple
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, reduce
from itertools import repeat
from operator import iadd
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from fcqldb.errors import Error
from fcqldb.store import journal
from fcqldb.store.sql import query, statements
from fcqldb.terminal import Rows

if TYPE_CHECKING:
    import pandas as pd

BUSY_SECONDS = 5
_VALUES_PER_INSERT = 500

Parameters = Mapping[str, Any] | Sequence[Any]


class Connection:
    """One connection of Python's own driver.

    SQLAlchemy and pandas each take longer to import than a short command takes to run.
    """

    kind = "an fcqldb knowledge base"
    """What the file should be, as messages name it."""

    def __init__(self, path: Path, *, write: bool) -> None:
        self.path = path
        """The name that the user gave, for messages."""
        self.place = path.resolve()
        """Where the file is, whatever the working folder or a link becomes."""
        self.write = write
        self._process = os.getpid()

    @property
    def is_inherited(self) -> bool:
        """Whether this is a forked process's copy of a writer, which it must leave alone."""
        return self.write and self._process != os.getpid()

    def own_file(self) -> Path:
        """The `place`, for a second connection, unless the file is there no more."""
        if not (self.place.exists() and os.path.samestat(self._file, self.place.stat())):
            raise Error(f"{self.path} was moved, removed or replaced after it was opened.")
        return self.place

    def _check_format(self) -> None:
        """Refuse a file that is not of the kind that this connection is for."""
        raise NotImplementedError

    def _connect_reader(self, resources: ExitStack) -> None:
        if not self.place.exists():
            raise Error(f"{self.path} does not exist.")
        try:
            self._connect(resources, "mode=ro")
        except sqlite3.OperationalError as error:
            lacks_sidecars = error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READO"))
            if not (lacks_sidecars and journal.is_frozen(self.place)):
                raise
            self._connect(resources, "mode=ro&immutable=1")

    def _connect_writer(self, resources: ExitStack) -> None:
        if any(writer.is_inherited and writer.place == self.place for writer in _WRITERS):
            raise self._forked()
        self._connect(resources, "mode=rwc")
        _WRITERS.add(self)
        resources.callback(_WRITERS.discard, self)
        for statement in statements(query("store/configure_writer")):
            self.driver.execute(statement)
        journal.enter_wal(self.driver, self.path)

    def _connect(self, resources: ExitStack, options: str) -> None:
        self.driver = sqlite3.connect(
            f"{file_uri(self.place)}?{options}",
            uri=True,
            isolation_level=None,
            timeout=BUSY_SECONDS,
            check_same_thread=False,
        )
        resources.callback(self.driver.close)
        self._is_closed = False
        resources.callback(setattr, self, "_is_closed", True)
        self._file = self.place.stat()
        _check_library(self.driver)
        self._check_format()
        if journal.ends_inside_page(self.driver, self.place):
            raise self.damaged("it ends in the middle of a page")
        self.driver.execute("PRAGMA temp_store = MEMORY")
        # Python handles Ctrl-C only when it runs, so a long query must call it now and then.
        self.driver.set_progress_handler(lambda: None, 1_000_000)

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Turn SQLite's and the system's errors into `Error`. `transaction` does this too."""
        try:
            yield
        except sqlite3.Error as error:
            raise self._explained(error) from error
        except OSError as error:
            raise Error(f"{error.filename or self.path}: {error.strerror or error}.") from error
        except UnicodeEncodeError as error:
            raise Error(f"The text {error.object!a:.80} is not valid Unicode.") from error

    def _explained(self, error: BaseException) -> BaseException:
        code = getattr(error, "sqlite_errorname", "")
        if code == "SQLITE_NOTADB":
            return Error(f"{self.path} is not {self.kind}: it is not a SQLite file.")
        # The seal's functions raise nothing of their own.
        if code == "SQLITE_INTERRUPT" or str(error) == "user-defined function raised exception":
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
        """Commit on success and roll back on failure. For a reader this is one snapshot."""
        with self.explaining_errors():
            if self._is_closed:
                raise Error(f"{self.path} has been closed.")
            if self.driver.in_transaction:
                yield
                return
            try:
                self._begin()
                yield
                self.driver.commit()
            except BaseException:
                if not self.is_inherited:
                    self.driver.rollback()
                raise

    def _forked(self) -> Error:
        return Error(f"{self.path} was opened before this process forked. Open it afterwards.")

    def commit(self) -> None:
        """Inside `transaction`, make the work so far durable and carry on."""
        self.driver.commit()
        self._begin()

    def _begin(self) -> None:
        self.driver.execute("BEGIN IMMEDIATE" if self.write else "BEGIN")

    def rows(self, name: str, /, **parameters: Any) -> list[Any]:
        """Run the statements of a named query, and return the last one's rows, with names."""
        with self.transaction():
            for statement in statements(query(name)):
                cursor = self.driver.execute(statement, parameters)
                found = cursor.fetchall()
        return (
            list(map(tuple.__new__, repeat(_row_type(cursor.description)), found)) if found else []
        )

    def row(self, name: str, /, **parameters: Any) -> Any:
        """The only row of a named query."""
        found = self.rows(name, **parameters)
        if len(found) != 1:
            raise self.damaged(f"the query {name} finds {len(found)} rows in place of one")
        return found[0]

    def array(self, name: str, types: Mapping[str, type], /, **parameters: Any) -> NDArray[Any]:
        """A named query of one statement. Each column is a field: of floats, or of its `types`."""
        with self.transaction():
            cursor = self.driver.execute(query(name), parameters)
            return np.fromiter(cursor, [(c[0], types.get(c[0], float)) for c in cursor.description])

    def table(self, sql: str, parameters: Parameters = ()) -> Rows:
        """The column names and the rows of one SQL statement."""
        bound = dict(parameters) if isinstance(parameters, Mapping) else tuple(parameters)
        with self.transaction():
            cursor = self.driver.execute(sql, bound)
            if cursor.description is None:
                raise Error("The SQL returns no table: give one SELECT statement.")
            return Rows([column[0] for column in cursor.description], cursor.fetchall())

    def frame(self, name: str, /, **parameters: Any) -> "pd.DataFrame":
        """The result of a named query of one statement."""
        return self.table(query(name), parameters).frame()

    def insert(self, table: str, rows: Sequence[Sequence[Any]], conflict: str = "") -> None:
        """Insert whole rows, many to a statement, which is twice as fast as one at a time."""
        if len(rows) == 1:
            self.driver.execute(_insertion(table, conflict, len(rows[0]), 1), rows[0])
        elif rows:
            width = len(rows[0])
            size = max(1, _VALUES_PER_INSERT // width)
            whole = len(rows) - len(rows) % size
            if whole:
                batches: Iterator[list[Any]] = (
                    reduce(iadd, rows[i : i + size], []) for i in range(0, whole, size)
                )
                self.driver.executemany(_insertion(table, conflict, width, size), batches)
            self.driver.executemany(_insertion(table, conflict, width, 1), rows[whole:])


_WRITERS: WeakSet[Connection] = WeakSet()


def _leave_writers_to_parent() -> None:
    """Never free a forked copy. Closing it, as at exit, would act on the parent's WAL."""
    for writer in _WRITERS:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(writer))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_writers_to_parent)


@cache
def _insertion(table: str, conflict: str, width: int, rows: int) -> str:
    marks = f"({','.join('?' * width)})"
    return f"INSERT {conflict} INTO {table} VALUES {','.join([marks] * rows)}"


def file_uri(path: PurePath) -> str:
    """An absolute path as SQLite's URI. SQLite refuses the host that `as_uri` gives a UNC path."""
    text = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{text}" if text.startswith("/") else f"file:///{text}"


@cache
def _row_type(description: tuple[tuple[Any, ...], ...]) -> Any:
    return namedtuple("Row", [column[0] for column in description], rename=True)


def _check_library(driver: sqlite3.Connection) -> None:
    if sqlite3.sqlite_version_info < (3, 37):
        raise Error(f"SQLite 3.37 or later is needed; Python has {sqlite3.sqlite_version}.")
    try:
        driver.execute("SELECT ln(1), exp(0)")
    except sqlite3.OperationalError as error:
        if "no such function" not in str(error):
            raise
        raise Error("Python's SQLite was built without the math functions ln and exp.") from None
