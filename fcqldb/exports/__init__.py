"""A policy outside its file: as SQL, Python or JSON, as a short rule list, and as a report."""

from typing import TYPE_CHECKING

from fcqldb.errors import unknown

if TYPE_CHECKING:
    from fcqldb.knowledge import KnowledgeBase

FORMATS = ("sql", "python", "json")


def export(
    knowledge: "KnowledgeBase",
    format: str = "sql",
    table: str = "observations",
    column: str = "action",
) -> str:
    """The greedy policy as text. The SQL form adds `column` to the rows of the user's `table`."""
    from fcqldb.exports.document import as_json, as_python
    from fcqldb.exports.snapshot import Snapshot
    from fcqldb.exports.sql import as_sql

    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    snapshot = Snapshot.of(knowledge)
    if format == "sql":
        return as_sql(snapshot, table, column)
    return as_json(snapshot) if format == "json" else as_python(snapshot)
