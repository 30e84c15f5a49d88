"""A policy outside its file: as SQL, Python or JSON."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from fcqldb.errors import Error, unknown

if TYPE_CHECKING:
    from fcqldb.training.open_run import OpenRun

FORMATS = ("sql", "python", "json")


def export(
    knowledge: "OpenRun",
    format: str = "sql",
    table: str = "observations",
    column: str = "action",
    deterministic: bool | None = None,
    allowed: str | None = None,
    rename: Mapping[str, str] | None = None,
) -> str:
    """The published policy as text. The SQL form adds `column` to the user's `table`."""
    from fcqldb.export.document import as_json, as_python
    from fcqldb.export.sql import as_sql
    from fcqldb.training.masks import allowed_column, has_had_masks
    from fcqldb.training.snapshot import Snapshot

    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if rename and format != "sql":
        raise Error("Only the SQL export can read an attribute under another name.")
    snapshot = Snapshot.of(knowledge)
    offers = snapshot.way.offers if allowed is None else allowed
    if offers is None and format == "sql" and has_had_masks(knowledge.database, knowledge.listed):
        offers = allowed_column(snapshot.run)
    way = snapshot.way._replace(sampled=not snapshot.way.is_greedy(deterministic), offers=offers)
    snapshot = replace(snapshot, way=way)
    if format == "sql":
        return as_sql(snapshot, table, column, rename or {})
    write = as_json if format == "json" else as_python
    return write(snapshot, knowledge.known_masks.are_needed)
