"""Every column of a view has a type, so that a filter may pass its value as text."""

import sqlite3
from contextlib import closing

import pytest

from fcqldb.store.sql import migrations
from tests.support.crashes import train

# These hold numbers and text alike. A type would turn the text '01' into the number 1.
OF_ANY_TYPE = {
    "state_attributes": {"value"},
    "feature_conditions": {"value"},
    "simplification": {"value"},
    "settings": {"value"},
    "event_class_counts": {"class"},
}


def empty():
    connection = sqlite3.connect(":memory:")
    connection.executescript("".join(migrations().values()))
    return closing(connection)


with empty() as _connection:
    VIEWS = [
        name
        for (name,) in _connection.execute("SELECT name FROM sqlite_schema WHERE type = 'view'")
    ]


def typed_columns(connection, view):
    """The columns that should have a type, each with the one that it has."""
    # Before SQLite 3.41, only a table made from a view shows the type of a CAST.
    connection.execute(f"CREATE TEMP TABLE copy_of_{view} AS SELECT * FROM {view} LIMIT 0")
    columns = connection.execute(f"SELECT name, type FROM pragma_table_info('copy_of_{view}')")
    exempt = {"action", *OF_ANY_TYPE.get(view, ())}
    return {name: kind for name, kind in columns if name not in exempt}


@pytest.mark.parametrize("view", VIEWS)
def test_every_column_has_a_type(view):
    with empty() as connection:
        assert [name for name, kind in typed_columns(connection, view).items() if not kind] == []


@pytest.mark.parametrize("learner", ["fitted", "memory"])
def test_a_filter_finds_the_same_rows_by_text_as_by_value(db, learner):
    train(db, learner, 350)
    compared = 0
    with closing(sqlite3.connect(db)) as connection:
        for view in VIEWS:
            cursor = connection.execute(f"SELECT * FROM {view} LIMIT 1")
            row = dict(
                zip([each[0] for each in cursor.description], cursor.fetchone() or (), strict=False)
            )
            for name in typed_columns(connection, view).keys() & row.keys():
                if isinstance(row[name], int | float) and row[name] % 0.5 == 0:
                    found = f'SELECT EXISTS (SELECT 1 FROM {view} WHERE "{name}" = ?)'
                    assert connection.execute(found, [str(row[name])]).fetchone()[0], (view, name)
                    compared += 1
    assert compared > 50


@pytest.mark.parametrize(
    ("sql", "lookup"),
    [
        ("steps WHERE episode = '3'", "step USING INTEGER PRIMARY KEY (rowid>? AND rowid<?)"),
        ("steps WHERE tick = '3'", "step USING INTEGER PRIMARY KEY (rowid=?)"),
        ("feature_value_history WHERE feature_id = '3'", "f_value USING PRIMARY KEY (feature_id=?"),
        ("q_value_history WHERE state_id = '3'", "q_value USING PRIMARY KEY (state_id=?"),
        ("policy_values", "f_value USING PRIMARY KEY (feature_id=? AND action_id=? AND tick<?)"),
        ("q_values", "q_value USING PRIMARY KEY (state_id=? AND action_id=? AND tick<?)"),
    ],
)
def test_types_cost_the_long_tables_no_index(sql, lookup):
    with empty() as connection:
        plan = connection.execute(f"EXPLAIN QUERY PLAN SELECT * FROM {sql}").fetchall()
    assert any(lookup in step[3] for step in plan), plan
