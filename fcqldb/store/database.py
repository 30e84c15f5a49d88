"""One connection to a run's file, as its only writer or as a reader."""

import os
import re
import sqlite3
from contextlib import ExitStack, suppress
from pathlib import Path

from fcqldb.errors import Error
from fcqldb.store import journal
from fcqldb.store.connection import Connection
from fcqldb.store.lock import writer_lock
from fcqldb.store.sql import migrations, query, statements

PathLike = str | os.PathLike[str]

APPLICATION_ID = int.from_bytes(b"FCQL")
_CREATION = re.compile(r"^CREATE (TABLE|VIEW)", re.MULTILINE)
_FOR_WRITERS = re.compile(r"^(CREATE|DROP) (TRIGGER|INDEX|UNIQUE INDEX)", re.MULTILINE)


class Database(Connection):
    """A writer holds the run's lock until it is closed."""

    def __init__(self, path: PathLike, *, write: bool = False) -> None:
        super().__init__(Path(path), write=write)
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
        if self.format < max(migrations()):
            self._overlay_newer_formats()
        # Python handles Ctrl-C only when it runs, so a long query must call it now and then.
        self.driver.set_progress_handler(lambda: None, 1_000_000)

    def _overlay_newer_formats(self) -> None:
        """Show a reader an older file in the newest format, without writing to it.

        A migration only adds tables and replaces views, so TEMP ones can stand in for them.
        """
        with self.transaction():
            self.copy_views()
            for number, script in migrations().items():
                for statement in statements(script) if number > self.format else ():
                    if not _FOR_WRITERS.search(statement):
                        self.driver.execute(_CREATION.sub(r"CREATE TEMP \1", statement))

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
            for number, script in migrations().items():
                if number > current:
                    for statement in statements(script):
                        self.driver.execute(statement)
                    self.driver.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                    self.driver.execute(f"PRAGMA user_version = {number}")
        self.format = max(migrations())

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
