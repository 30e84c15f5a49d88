"""A user's own selection criterion for `fcql`: one SELECT that gives each candidate a score."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from fcqldb.errors import Error
from fcqldb.store.database import Database, is_sqlite
from fcqldb.store.sql import query

MAX_LENGTH = 100_000
MAX_INSTRUCTIONS = 100_000_000
"""Of SQLite's, for one selection: a few seconds. A count, unlike a clock, is the same on replay."""

# Exact resume and `verify` need the same choice from the same log.
_UNREPEATABLE = {
    *("random", "randomblob", "changes", "total_changes", "last_insert_rowid", "run_event"),
    *("date", "time", "datetime", "julianday", "strftime", "unixepoch"),
    *("current_date", "current_time", "current_timestamp"),
}


def _text(given: Any) -> Any:
    """Read a file's text, so that the run holds the criterion and needs the file no more."""
    is_name = isinstance(given, str) and "\n" not in given and given.lower().endswith(".sql")
    if is_name or isinstance(given, os.PathLike):
        if is_sqlite(given):
            raise Error(f"The criterion {given} is a database. Give a file of SQL text.")
        try:
            with Path(given).open(encoding="utf-8-sig") as file:
                text = file.read(MAX_LENGTH + 1)
        except OSError as error:
            raise Error(f"Cannot read the criterion {given}: {error.strerror}.") from None
        except UnicodeError:
            raise Error(f"The criterion {given} is not UTF-8 text. Save it as UTF-8.") from None
        given = text
    if not isinstance(given, str):
        return given
    if len(given) > MAX_LENGTH:
        raise Error(f"A criterion may be at most {MAX_LENGTH:,} characters long.")
    return given.rstrip() + "\n"


CriterionText = Annotated[str | None, BeforeValidator(_text)]
"""A setting that is the name of a .sql file, or the SQL itself."""


def install_criterion(database: Database, text: str | None) -> None:
    """Make the view `criterion`. As a view, it can do nothing but read."""
    driver = database.driver
    driver.execute("DROP VIEW IF EXISTS temp.criterion")
    if text is None:
        driver.execute(f"CREATE TEMP VIEW criterion AS {query('fcql/default_criterion')}")
        return
    used: set[str] = set()

    def note(operation: int, first: str | None, second: str | None, *_: object) -> int:
        used.add(str(second if operation == sqlite3.SQLITE_FUNCTION else first).lower())
        return sqlite3.SQLITE_OK

    try:
        driver.execute(f"CREATE TEMP VIEW criterion AS {text}")
        driver.set_authorizer(note)
        driver.execute("EXPLAIN SELECT candidate_id, score FROM criterion").fetchall()
    except (sqlite3.Error, ValueError) as error:
        raise Error(
            "The criterion must be a .sql file, or SQL, of one SELECT that gives candidate_id and "
            f"score. SQLite says: {str(error).rstrip('.')}."
        ) from None
    finally:
        driver.set_authorizer(None)
    for name in sorted(used & _UNREPEATABLE):
        raise Error(f"The criterion uses {name}, so the run could not be resumed or verified.")


@contextmanager
def bounded(database: Database) -> Iterator[None]:
    """Stop a user's criterion that runs on and on, and name it as the cause of a failure."""
    rounds = iter(range(MAX_INSTRUCTIONS // 100_000))
    database.driver.set_progress_handler(lambda: next(rounds, None) is None, 100_000)
    try:
        yield
    except sqlite3.Error as error:
        cause = "it did not finish" if error.sqlite_errorname == "SQLITE_INTERRUPT" else error
        raise Error(f"The criterion failed: {cause}. What was committed is intact.") from None
    finally:
        database.driver.set_progress_handler(None, 0)
