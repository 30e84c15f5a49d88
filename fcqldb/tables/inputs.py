"""Get a table from a DataFrame, a file or a database."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from fcqldb.errors import Error
from fcqldb.spaces.reader import with_named_index
from fcqldb.store.database import is_sqlite
from fcqldb.tables.options import Dialect
from fcqldb.tables.table import Table
from fcqldb.tables.text_tables import read_delimited

_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    **dict.fromkeys(["postgresql", "oracle"], "SET TRANSACTION READ ONLY"),
    **dict.fromkeys(["mysql", "mariadb"], "SET SESSION TRANSACTION READ ONLY"),
}
_REFUSE_SCRIPTS = {"pysqlite", "psycopg"}
"""The drivers that run only one statement when they stream its rows."""


def read_table(data: Any, needed: Sequence[str], dialect: Dialect) -> Table:
    """Read a table that must have the `needed` columns and at least one row."""
    if isinstance(data, pd.DataFrame):
        table = _from_frame("the DataFrame", data, dialect)
        table.labels = data.index
    elif isinstance(data, sa.URL) or (isinstance(data, str) and "://" in data):
        table = _from_database(data, dialect)
    elif isinstance(data, str | os.PathLike):
        table = _from_file(Path(data), needed, dialect)
    else:
        raise Error(
            f"Give a DataFrame, a file's name or a database's URL, not a {type(data).__name__}."
        )
    table.require(needed)
    return table


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Turn the absence of a heavy reader into advice."""
    try:
        yield
    except ImportError as error:
        raise Error(f"This input needs an extra: pip install 'fcqldb[{name}]'.") from error


@contextmanager
def _file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror or error}.") from None


def _from_file(path: Path, needed: Sequence[str], dialect: Dialect) -> Table:
    suffix = path.suffix.lower()
    if dialect.query is not None or is_sqlite(path):
        raise Error("To read a database, give its URL, such as sqlite:///file.db, and a query.")
    if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".zst", ".tar"):
        raise Error(f"{suffix} files are not read. Save {path.name} as CSV, .xlsx or Parquet.")
    with _file_errors(path):
        if path.exists() and not path.is_file():
            raise Error(f"{path} is not a regular file. Save the rows in one and give its name.")
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        if suffix in (".parquet", ".pq"):
            table = _from_parquet(path, dialect)
        elif suffix in (".xlsx", ".xlsm"):
            with extra("excel"):
                from fcqldb.tables.worksheets import read_worksheet
            table = read_worksheet(path, needed, dialect)
        else:
            table = read_delimited(path, needed, dialect)
    table.sha256 = sha256
    return table


def _from_parquet(path: Path, dialect: Dialect) -> Table:
    with extra("parquet"):
        import pyarrow

    try:
        # With NumPy's own types, integers beside a null would become floats and lose digits.
        frame = pd.read_parquet(path.resolve(), dtype_backend="numpy_nullable")
    except pyarrow.ArrowException as error:
        raise Error(f"{path.name} is not a readable Parquet file: {error}") from None
    return _from_frame(path.name, frame, dialect)


def _from_database(given: str | sa.URL, dialect: Dialect) -> Table:
    if dialect.query is None:
        raise Error("A database's URL needs a query, such as --query 'SELECT * FROM decisions'.")
    try:
        url = sa.make_url(given)
        engine = sa.create_engine(url, poolclass=sa.NullPool)
    except (sa.exc.SQLAlchemyError, ImportError, ValueError) as error:
        raise Error(f"Cannot use the database's URL: {error}.") from None
    # The name is stored, so it keeps neither a password nor options, which may hold one.
    name = url.set(query={}).render_as_string(hide_password=True)
    is_file = url.get_backend_name() == "sqlite" and "uri" not in url.query
    if is_file and not Path(url.database or "").is_file():
        raise Error(f"{name}: there is no such file.")
    # A second statement could follow a COMMIT, which ends the read-only transaction.
    if engine.driver not in _REFUSE_SCRIPTS and ";" in dialect.query.rstrip("; \t\r\n"):
        raise Error(f"{name}: the query must be one statement, with no semicolon inside it.")
    try:
        with engine.connect() as connection:  # It is never committed.
            if engine.name in _READ_ONLY:
                connection.exec_driver_sql(_READ_ONLY[engine.name])
            connection.execution_options(no_parameters=True, stream_results=True)
            with connection.exec_driver_sql(dialect.query) as result:
                frame = pd.DataFrame(result.all(), columns=list(result.keys()), dtype=object)
    except (sa.exc.SQLAlchemyError, sqlite3.Warning) as error:
        problem = getattr(error, "orig", error)
        raise Error(f"{name}: the query, which must be one SELECT, failed: {problem}") from None
    return _from_frame(f"{name} ({dialect.query})", frame, dialect)


def _from_frame(name: str, frame: pd.DataFrame, dialect: Dialect) -> Table:
    if frame.empty:
        raise Error(f"{name} is empty: it has no rows.")
    frame = with_named_index(frame)
    names, rows = list(map(str, frame.columns)), np.arange(1, len(frame) + 1)
    table = Table(name, names, rows, lambda index: frame.iloc[:, index], dialect, is_text=False)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind in "mc":
            table.unreadable[index] = (
                f"{name}: the column {names[index]!r} holds {dtype} values. "
                "Turn them into plain numbers, or ignore it."
            )
    return table
