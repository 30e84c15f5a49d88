"""A policy outside its file: as SQL, Python or JSON."""

from dataclasses import replace
from typing import TYPE_CHECKING

from fcqldb.errors import unknown

if TYPE_CHECKING:
    from fcqldb.training.open_run import OpenRun

FORMATS = ("sql", "python", "json")


def export(
    knowledge: "OpenRun",
    format: str = "sql",
    table: str = "observations",
    column: str = "action",
    deterministic: bool | None = None,
) -> str:
    """The published policy as text. The SQL form adds `column` to the user's `table`."""
    from fcqldb.export.document import as_json, as_python
    from fcqldb.export.sql import as_sql
    from fcqldb.training.snapshot import Snapshot

    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    snapshot = Snapshot.of(knowledge)
    way = snapshot.way._replace(sampled=not snapshot.way.is_greedy(deterministic))
    snapshot = replace(snapshot, way=way)
    if format == "sql":
        return as_sql(snapshot, table, column)
    return as_json(snapshot) if format == "json" else as_python(snapshot)
