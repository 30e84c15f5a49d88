"""Copy a run, even a live one, into one self-contained file."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from fcqldb.errors import Error
from fcqldb.store import journal
from fcqldb.store.connection import BUSY_SECONDS
from fcqldb.store.database import Database, PathLike, check_path
from fcqldb.store.files import keep_private, whole_file
from fcqldb.store.lock import writer_lock
from fcqldb.store.sql import query

_JOURNALS = ("-wal", "-journal")
_JOURNAL_STARTS = (b"", b"\x37\x7f\x06", b"\xd9\xd5\x05")


def backup(
    database: Database,
    path: PathLike,
    *,
    overwrite: bool = False,
    finish: Callable[[Path], None] | None = None,
) -> Path:
    """Write the whole run as of its last commit. The copy appears complete or not at all.

    `finish` may change the draft before it takes its place.
    """
    target = Path(path)
    check_path(target)
    source = database.own_file()
    if target.exists() and target.samefile(source):
        raise Error(f"{target} is the run's own file; give the copy another name.")
    try:
        with (
            writer_lock(target),
            whole_file(target, overwrite=overwrite, source=source, move=_take_place) as draft,
        ):
            _write_copy(source, draft)
            if finish is not None:
                finish(draft)
    except sqlite3.Error as error:
        raise Error(f"Cannot copy {database.path} to {target}: {error}.") from error
    return target


def copy_snapshot(database: Database, path: Path) -> None:
    """Copy, page by page, what a reader's open transaction sees."""
    with closing(sqlite3.connect(path)) as copy:
        database.driver.backup(copy)


def _write_copy(source: Path, draft: Path) -> None:
    # A connection of its own: VACUUM cannot run inside a transaction that the caller has open.
    with closing(Database(source)) as reader:
        reader.driver.set_progress_handler(None, 0)  # It would turn Ctrl-C into an SQLite error.
        reader.driver.execute(query("store/write_backup"), {"path": str(draft)})
        with closing(sqlite3.connect(draft)) as copy:
            (found,) = copy.execute("PRAGMA integrity_check(1)").fetchone()
        if found != "ok":
            raise reader.damaged(found)


def _take_place(draft: Path, target: Path) -> None:
    try:
        Database(target).close()
    except Error:  # There is no run here that a reader could have open.
        _retire_journals(target)
        draft.replace(target.resolve())
    else:
        _restore(draft, target)


def _restore(draft: Path, target: Path) -> None:
    """Write over a run through SQLite, so that its open readers just see one more commit."""

    def stop_if_busy(status: int, *_: int) -> None:
        if status == sqlite3.SQLITE_BUSY:  # Python would wait for ever.
            raise Error(f"{target} is open in another program. Close it first.")

    place = target.resolve()
    keep_private(place, draft)
    with (
        closing(sqlite3.connect(draft)) as copy,
        closing(sqlite3.connect(place, timeout=BUSY_SECONDS)) as replaced,
    ):
        journal.enter_wal(replaced, target)
        try:
            copy.backup(replaced, progress=stop_if_busy)
        finally:
            journal.leave_wal(replaced, target)


def _retire_journals(target: Path) -> None:
    """SQLite would take the journal of a killed run for the copy's, and corrupt the copy."""
    place = target.resolve()
    journals = [path for suffix in _JOURNALS if (path := Path(f"{place}{suffix}")).exists()]
    if not journals:
        return
    if not place.exists() or not all(map(_is_journal, journals)):
        raise Error(
            f"{journals[0]} exists, as if a database of that name was not closed. Remove it if it "
            "is not needed, or choose another name."
        )
    try:
        # Leaving WAL mode moves the commits into the file, and needs the only connection to it.
        with closing(sqlite3.connect(place, timeout=0)) as replaced:
            replaced.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.DatabaseError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise Error(f"{target} is open in another program. Close it first.") from error
    for suffix in (*_JOURNALS, "-shm"):
        Path(f"{place}{suffix}").unlink(missing_ok=True)


def _is_journal(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(3) in _JOURNAL_STARTS
