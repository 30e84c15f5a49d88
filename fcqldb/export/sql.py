"""The policy as one SELECT that SQLite, DuckDB and PostgreSQL all run.

The action is NULL where a value cannot be read, and where no action is allowed.
"""

from collections.abc import Mapping, Sequence

from fcqldb.errors import Error, unknown
from fcqldb.export.sql_choice import SqlChoice
from fcqldb.export.sql_rules import SqlRules
from fcqldb.export.sql_text import BREAK, block, identifier
from fcqldb.spaces.adapters import free_name
from fcqldb.training.snapshot import Snapshot


def as_sql(snapshot: Snapshot, table: str, column: str, rename: Mapping[str, str]) -> str:
    """A statement that gives the rows of `table`, in their order, with the action in `column`."""
    snapshot.refuse_memory("SQL export")
    sources = _sources(snapshot, rename)
    taken = sources if snapshot.way.offers is None else [*sources, snapshot.way.offers]
    added = identifier(_added_column(column, taken))
    rules = SqlRules(snapshot, sources)
    rules.check_names()
    choice = SqlChoice(snapshot, rules, draw=free_name("draw", [*taken, column]))
    probe = f"SELECT {added} FROM {identifier(table)} AS input, (SELECT 1 AS {added}) AS added"
    lines = [
        block("SELECT input.*, (", choice.lines(), f") AS {added}"),
        f"FROM {identifier(table)} AS input",
        *choice.joins,
        '-- If this is "ambiguous", the table has that column. Export with another --column.',
        f"WHERE NOT EXISTS ({probe} WHERE 1 = 0)",
        "ORDER BY row_number() OVER ()",
    ]
    return BREAK.join(lines).replace(BREAK, "\n") + "\n"


def _sources(snapshot: Snapshot, rename: Mapping[str, str]) -> list[str]:
    """The user's column for each attribute."""
    names = [attribute.name for attribute in snapshot.run.attributes]
    if not isinstance(rename, Mapping) or not all(isinstance(n, str) for n in rename.values()):
        raise Error("rename= gives attributes their columns' names, as in {'Age': 'age_2'}.")
    for name in rename.keys() - names:
        raise unknown("attribute", name, names)
    return [rename.get(name, name) for name in names]


def _added_column(column: str, taken: Sequence[str]) -> str:
    """The usual name gives way to a column that the policy reads. One that was chosen cannot."""
    free = free_name(column, taken)
    if column not in (free, "action"):
        raise Error(f"The policy reads a column {column!r}, so --column must be another name.")
    return free
