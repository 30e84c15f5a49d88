"""The three SQL engines that an export runs in."""

import sqlite3
from contextlib import closing

import duckdb
import pytest
import sqlalchemy as sa


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Engine:
    """Runs a statement over a temporary table."""

    def __init__(self, name, connect):
        self.name, self.connect = name, connect

    def actions(self, sql, names, types, rows, table="observations", added="action"):
        """The last column of the result, for a table with these columns and rows."""
        columns = ", ".join(f"{quoted(n)} {kind}" for n, kind in zip(names, types, strict=True))
        mark = "%s" if self.name == "postgresql" else "?"
        marks = ", ".join([f"({', '.join([mark] * len(names))})"] * len(rows))
        with closing(self.connect()) as connection:
            connection.execute(f"CREATE TEMP TABLE {quoted(table)} ({columns})")
            cells = [cell for row in rows for cell in row]
            connection.execute(f"INSERT INTO {quoted(table)} VALUES {marks}", cells)
            cursor = connection.execute(sql)
            assert [column[0] for column in cursor.description] == [*names, added]
            return [row[-1] for row in cursor.fetchall()]


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def engine(request):
    if request.param != "postgresql":
        module = sqlite3 if request.param == "sqlite" else duckdb
        return Engine(request.param, lambda: module.connect(":memory:"))
    url = sa.make_url(request.getfixturevalue("postgres")).set(drivername="postgresql")
    import psycopg

    return Engine("postgresql", lambda: psycopg.connect(url.render_as_string(hide_password=False)))
