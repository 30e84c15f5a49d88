"""One connection to a run's file, as its only writer or as a reader."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from fcqldb.errors import Error
from fcqldb.store import journal
from fcqldb.store.connection import Connection, file_uri
from fcqldb.store.layout import BUFFERED, WORKING, read_layout
from fcqldb.store.lock import Hold
from fcqldb.store.seal import Sealer
from fcqldb.store.sql import migrations, query, statements

PathLike = str | os.PathLike[str]

APPLICATION_ID = int.from_bytes(b"FCQL")
FIRST_SEALED_FORMAT = 2
SIDECARS = ("-wal", "-shm", "-journal", ".lock")
"""The endings of the files that are kept beside a database."""
_CREATION = re.compile(r"^CREATE (TABLE|VIEW)", re.MULTILINE)
_FOR_WRITERS = re.compile(
    r"^(CREATE|DROP) (TRIGGER|INDEX|UNIQUE INDEX)|^ALTER TABLE sample ", re.MULTILINE
)


class Database(Connection):
    """A writer holds the run's lock until it is closed, and seals what it commits.

    `sealing=False` is for a scratch copy, and for one that is sealed afresh when it is finished.
    """

    def __init__(self, path: PathLike, *, write: bool = False, sealing: bool = True) -> None:
        check_path(Path(path))
        super().__init__(Path(path), write=write)
        self.sealer: Sealer | None = None
        self._sealing = sealing
        self._hold: Hold | None = None
        self._in_transaction = False
        self._schema_version: int | None = None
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
        self._hold = Hold(self.path, self)
        resources.callback(self._hold.release)
        self._unused = not self.path.exists()
        resources.callback(self._remove_if_unused)
        self._connect_writer(resources)
        resources.callback(self._finish_writing)
        resources.callback(self._hold.keep_if_written)
        if self._sealing and self.format >= FIRST_SEALED_FORMAT:
            self.sealer = Sealer(self)
        if not self.is_new and self.format < max(migrations()):
            self.migrate()

    def stand_by(self) -> None:
        """Let the next writer in this process take over, at any time outside a transaction.

        An object that a user keeps open calls this once it is made.
        """
        assert self._hold is not None
        self._unused = self._unused or self._hold.is_borrowed  # The lender may have made the file.
        self._hold.offer()

    @property
    def is_taken_over(self) -> bool:
        """Whether another writer has the file, so that `transaction` is refused."""
        return self._hold is not None and (self._hold.is_taken or self.is_inherited)

    def data_version(self) -> int:
        """A number that changes when another connection commits."""
        return int(self.driver.execute("PRAGMA data_version").fetchone()[0])

    def _become_reader(self, resources: ExitStack) -> None:
        self._connect_reader(resources)
        self._schema_version = self._read_schema_version()
        if self.format < max(migrations()):
            self._overlay_newer_formats()

    def _overlay_newer_formats(self) -> None:
        """Show a reader an older file in the newest format, without writing to it.

        A migration only adds tables and replaces views, so TEMP ones can stand in for them.
        """
        with self.transaction():
            if self.format < FIRST_SEALED_FORMAT and "seal" in read_layout(self):
                raise self.damaged(f"it has a seal, but claims format {self.format}")
            self.copy_views()
            for number, script in migrations().items():
                for statement in statements(script) if number > self.format else ():
                    if not _FOR_WRITERS.search(statement):
                        self.driver.execute(_CREATION.sub(r"CREATE TEMP \1", statement))

    def _read_schema_version(self) -> int:
        return int(self.driver.execute("PRAGMA schema_version").fetchone()[0])

    def _follow_schema(self) -> None:
        """Make a reader's TEMP views afresh after an upgrade or a restore. A horizon stays."""
        if (version := self._read_schema_version()) == self._schema_version:
            return
        self._check_format()
        self._schema_version = version
        with self.transaction():
            for stand_in in self.rows("store/list_stand_ins"):
                self.driver.execute(stand_in.removal)
            self.copy_views()
        if self.format < max(migrations()):
            self._overlay_newer_formats()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit on success, with a link of the seal. For a reader this is one snapshot."""
        if self.is_inherited:
            raise self._forked()
        if self._in_transaction:
            with self.explaining_errors():
                yield
            return
        if not self.write and not self._is_closed:
            with self.explaining_errors():
                self._follow_schema()
        with nullcontext() if self._hold is None else self._hold.busy(), self._sealed():
            yield

    @contextmanager
    def _sealed(self) -> Iterator[None]:
        self._in_transaction, sealer = True, self.sealer
        try:
            with super().transaction():
                if self.sealer:
                    self.sealer.begin()
                yield
                if self.sealer:
                    self.sealer.link()
        except BaseException:
            self.sealer = sealer  # A migration that is rolled back takes its triggers with it.
            if sealer:
                sealer.forget()
            raise
        finally:
            self._in_transaction = False

    def commit(self) -> None:
        """Inside `transaction`, seal the work so far, make it durable, and carry on."""
        if self.sealer:
            self.sealer.link()
        super().commit()
        if self.sealer:
            self.sealer.begin()

    def insert(self, table: str, rows: Sequence[Sequence[Any]], conflict: str = "") -> None:
        """Insert whole rows."""
        if self.sealer and table in BUFFERED:
            self.sealer.inserting(table, rows)
        super().insert(table, rows, conflict)

    def seal_rows(self, origin: str | None, sealed: Sequence[str] = ()) -> None:
        """Seal what is in the tables, except those that are `sealed`, and say how it got there."""
        self.sealer = Sealer(self)
        self.sealer.adopt(sealed)
        self.sealer.link(origin)
        self.sealer.begin()

    def copy_views(self) -> None:
        """Give this connection views of its own, which it may then replace."""
        for view in self.rows("store/copy_views"):
            self.driver.execute(view.statement)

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
            # Working tables may gain columns, so they are sealed again.
            sealed = list(read_layout(self).keys() - WORKING) if self.sealer else []
            for number, script in migrations().items():
                if number > current:
                    for statement in statements(script):
                        self.driver.execute(statement)
                    self.driver.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                    self.driver.execute(f"PRAGMA user_version = {number}")
            if self.sealer:
                self.sealer.link()
            if self._sealing:
                was_unsealed = 0 < current < FIRST_SEALED_FORMAT
                self.seal_rows(f"upgraded from format {current}" if was_unsealed else None, sealed)
        self.format = max(migrations())

    def close(self) -> None:
        """Leave one self-contained file, unless an open reader prevents that.

        A file that was made for a run which then never began is removed.
        """
        if not self.is_inherited:
            self._resources.close()

    def _finish_writing(self) -> None:
        unused, self._unused = self._unused, False
        with suppress(sqlite3.Error):
            self.driver.rollback()
            self._unused = unused and self.is_new
        journal.leave_wal(self.driver, self.path)

    def _remove_if_unused(self) -> None:
        if self._unused and not self.is_taken_over:
            self.place.unlink(missing_ok=True)


def check_path(path: Path) -> None:
    """Refuse a path at which there cannot be a database."""
    try:
        if path.is_dir():
            raise Error(f"{path} is a folder; give the name of a database file.")
        if path.exists() and not path.is_file():
            raise Error(f"{path} is a pipe or a device; give the name of a database file.")
        if not path.resolve().parent.is_dir():
            raise Error(f"The folder {path.parent} does not exist.")
        _refuse_sidecar(path)
    except (OSError, ValueError, RuntimeError) as error:
        raise Error(f"{path} cannot be used: {error}.") from error


def is_sqlite(path: Any) -> bool:
    """Whether `path` names a SQLite file. Ask before you `open()` any file that a user named.

    Only SQLite may open such a file: closing it would drop this process's locks on it.
    """
    if not isinstance(path, str | os.PathLike) or not os.path.isfile(path):  # noqa: PTH113
        return False
    _refuse_sidecar(Path(path))
    uri = f"{file_uri(Path(path).resolve())}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            return bool(connection.execute("PRAGMA page_count").fetchone()[0])
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname.startswith("SQLITE_CORRUPT")


def _refuse_sidecar(path: Path) -> None:
    place = str(path.resolve())
    for ending in SIDECARS:
        if place.endswith(ending) and is_sqlite(owner := Path(place.removesuffix(ending))):
            raise Error(f"{path} is the database {owner.name}'s own file; give another name.")


class _EmptyError(Error):
    """The file has no tables, as after a crash before the first commit."""
