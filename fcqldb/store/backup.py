"""Copy a run, even a live one, into one self-contained file."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from fcqldb.errors import Error
from fcqldb.store.database import Database, PathLike, check_path
from fcqldb.store.lock import writer_lock
from fcqldb.store.sql import query


def backup(database: Database, path: PathLike, *, overwrite: bool = False) -> Path:
    """Write the whole run as of its last commit. The copy appears complete or not at all."""
    target = Path(path)
    check_path(target)
    place = target.resolve()
    own_files = {f"{database.path.resolve()}{suffix}" for suffix in ("", "-wal", "-shm", ".lock")}
    if str(place) in own_files:
        raise Error(f"{target} is the run's own file; give the copy another name.")
    try:
        with writer_lock(target):
            _check_vacant(target, overwrite)
            with TemporaryDirectory(prefix=".fcqldb-backup-", dir=place.parent) as folder:
                draft = Path(folder, "draft.db")
                _write_copy(database.path, draft)
                draft.replace(place)
    except sqlite3.Error as error:
        raise Error(f"Cannot copy {database.path} to {target}: {error}.") from error
    except OSError as error:
        raise Error(f"Cannot write {target}: {error.strerror or error}.") from error
    return target


def _check_vacant(target: Path, overwrite: bool) -> None:
    if target.exists() and not overwrite:
        raise Error(f"{target} exists. Choose another name, or ask to overwrite it.")
    for suffix in ("-wal", "-journal"):
        # SQLite would take another database's journal for the copy's, and corrupt the copy.
        if Path(f"{target.resolve()}{suffix}").exists():
            raise Error(
                f"{target}{suffix} exists, so a database of that name is open or was not closed. "
                "Choose another name."
            )


def _write_copy(source: Path, draft: Path) -> None:
    # A connection of its own: VACUUM cannot run inside a transaction that the caller has open.
    with closing(Database(source)) as reader:
        reader.driver.set_progress_handler(None, 0)  # It would turn Ctrl-C into an SQLite error.
        reader.driver.execute(query("store/write_backup"), {"path": str(draft)})
    with draft.open("r+b") as written:
        os.fsync(written.fileno())
