"""A run is in WAL mode while it has a writer, and is one ordinary file afterwards.

Changing the mode rewrites a few bytes of the header. That is done without a rollback journal: a
process killed meanwhile would leave one behind, and no read-only connection could open the file.
"""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from fcqldb.errors import Error


def enter_wal(driver: sqlite3.Connection, path: Path) -> None:
    """Let readers work beside the writer."""
    if driver.execute("PRAGMA journal_mode").fetchone() == ("wal",):
        return
    driver.execute("PRAGMA journal_mode = OFF")
    if driver.execute("PRAGMA journal_mode = WAL").fetchone() != ("wal",):
        raise Error(f"{path} is on a filesystem without SQLite's WAL mode; use a local disk.")


def leave_wal(driver: sqlite3.Connection, path: Path) -> None:
    """Move every commit into the main file, as far as open readers allow. Never wait for one."""
    try:
        driver.execute("PRAGMA busy_timeout = 0")
        driver.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.Error as error:
        raise Error(
            f"Cannot write {path}: {error}. All that was committed is intact, but only together "
            f"with {path}-wal, so keep both. `fcqldb backup` makes one file of them, and so does "
            "the next writer once there is room."
        ) from error
    # An idle reader prevents the change of mode, but not the checkpoint.
    with suppress(sqlite3.Error):
        driver.execute("PRAGMA journal_mode = OFF")


def is_frozen(path: Path) -> bool:
    """Whether a file is whole by itself and on read-only media, where WAL mode cannot work."""
    return not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()


def ends_inside_page(driver: sqlite3.Connection, path: Path) -> bool:
    """Whether a file was cut short. SQLite would read the rest of its last page as zeros."""
    with suppress(FileNotFoundError):
        if Path(f"{path}-wal").stat().st_size:
            return False  # A checkpoint may be unfinished, and then the WAL has that page.
    return bool(path.stat().st_size % driver.execute("PRAGMA page_size").fetchone()[0])
