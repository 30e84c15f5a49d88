"""The summary of many runs, whose tables are in `queries/experiments/create_summary.sql`."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

from fcqldb.errors import Error, unknown
from fcqldb.experiments.bootstrap import curve_intervals, final_intervals
from fcqldb.experiments.digest import Digest
from fcqldb.store.database import PathLike
from fcqldb.store.sql import query, statements

FILE_NAME = "summary.db"
AXES = ("episodes", "steps")
_APPLICATION_ID = int.from_bytes(b"FCQS")
_FORMAT = 1
_RESULT_SUFFIXES = (".png", ".csv", ".md")


class Summary:
    """A reader of the summary in a folder. It keeps nothing open."""

    def __init__(self, directory: PathLike) -> None:
        self.directory = Path(directory)
        self.path = self.directory / FILE_NAME

    def table(self) -> pd.DataFrame:
        """A row a variant: its mean final return with a 95% bootstrap interval, and its sizes."""
        table = self.sql("SELECT * FROM comparison")
        unevaluated = [c for c in table if str(c).startswith("eval") and table[c].isna().all()]
        return table.drop(columns=unevaluated)

    def curves(self, axis: str = "episodes") -> pd.DataFrame:
        """Each variant's mean learning curves by episodes or by steps, with their intervals."""
        if axis not in AXES:
            raise unknown("axis", axis, AXES)
        return self.sql("SELECT * FROM curves WHERE axis = ?", [axis])

    def frame(self, name: str, /, **parameters: Any) -> pd.DataFrame:
        """The result of a named query."""
        return self.sql(query(name), parameters)

    def sql(self, text: str, parameters: Mapping[str, Any] | Sequence[Any] = ()) -> pd.DataFrame:
        """The result of one SELECT, with `?` or `:name` parameters."""
        with _connected(self.path, "ro") as connection:
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            return _select(connection, text, parameters)


class SummaryWriter:
    """Each change is one transaction, so a run is either wholly summarised or not at all."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def reached_goal(self, variant: str, seed: int, recipe: str) -> str | None:
        """The goal at which a run was last summarised. Refuses a variant that has changed."""
        found = self._connection.execute(
            query("experiments/find_goal"), {"variant": variant, "seed": seed}
        ).fetchone()
        if found is None:
            return None
        was, now = json.loads(found[0] or "{}"), json.loads(recipe)
        for name in was:
            if was[name] != now.get(name):
                raise Error(
                    f"The variant {variant!r} was run here with {name} {was[name]!r:.200}, not "
                    f"{now.get(name)!r:.200}. Give it another name, or use another folder."
                )
        goal: str | None = found[1]
        return goal

    def list_only(self, runs: Sequence[tuple[str, int]]) -> None:
        """Make the views show these variants and seeds, in this order. Other runs are kept."""
        with self._transaction():
            self._connection.execute("DELETE FROM listed_run")
            self._insert("listed_run", [(index, *run) for index, run in enumerate(runs)])
            self._connection.execute("DELETE FROM interval")

    def is_of_a_sweep(self) -> bool:
        """Whether the runner has written here."""
        return bool(self._connection.execute("SELECT count(recipe) FROM run").fetchone()[0])

    def add(
        self,
        variant: str,
        digest: Digest,
        file: str | None,
        recipe: str | None = None,
        goal: str | None = None,
    ) -> None:
        """Summarise a run, in place of what was known of it."""
        row = {**digest.totals, "variant": variant, "file": file, "recipe": recipe, "goal": goal}
        with self._transaction():
            for statement in statements(query("experiments/write_run")):
                run_id = self._connection.execute(statement, row).lastrowid
            for table, rows in digest.tables.items():
                self._insert(table, [(run_id, *row) for row in rows])

    def conclude(self) -> None:
        """Work out the intervals of the listed runs."""
        with self._transaction():
            finals = _select(self._connection, query("experiments/list_final_values"))
            points = _select(self._connection, "SELECT * FROM run_curves")
            self._connection.execute("DELETE FROM interval")
            self._insert("interval", [*final_intervals(finals), *curve_intervals(points)])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._connection.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    def _insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            marks = ",".join("?" * len(rows[0]))
            self._connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)


@contextmanager
def summary_in(folder: Path) -> Iterator[SummaryWriter]:
    """Become the only writer in a folder of results, making it and its summary if need be."""
    path = folder / FILE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        others = [file.name for file in folder.iterdir() if file.suffix in _RESULT_SUFFIXES]
        if others and not path.exists():
            raise Error(f"{folder} holds {min(others)}, which results might replace: use another.")
        lock = filelock.FileLock(f"{path}.lock").acquire(blocking=False)
    except filelock.Timeout:
        raise Error(f"Another command is already writing results in {folder}.") from None
    except OSError as error:
        raise Error(f"Cannot use {folder} as a folder of results: {error.strerror}.") from error
    with lock, _connected(path, "rwc") as connection:
        yield SummaryWriter(connection)


@contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    address = f"{path.resolve().as_uri()}?mode={mode}"
    try:
        with closing(sqlite3.connect(address, 60, isolation_level=None, uri=True)) as connection:
            ((application, found, objects),) = connection.execute(query("store/read_format"))
            if objects == 0 and mode != "ro":
                connection.executescript(query("experiments/create_summary"))
            elif (application, found) != (_APPLICATION_ID, _FORMAT):
                raise Error(f"{path} is not a summary of runs that this release can read.")
            connection.execute("PRAGMA foreign_keys = ON")
            yield connection
    except sqlite3.Error as error:
        raise Error(f"{path}: {error}.") from error


def _select(
    connection: sqlite3.Connection, text: str, parameters: Mapping[str, Any] | Sequence[Any] = ()
) -> pd.DataFrame:
    cursor = connection.execute(text, parameters)
    if cursor.description is None:
        raise Error("Queries are read-only: give one SELECT statement.")
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])
