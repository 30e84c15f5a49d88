"""A policy outside its file: as SQL, Python, JSON or its text."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from fcqldb.errors import Error, unknown

if TYPE_CHECKING:
    from fcqldb.training.open_run import OpenRun

FORMATS = ("sql", "python", "json", "text")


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
    from fcqldb.export.document import Document
    from fcqldb.export.sql import as_sql
    from fcqldb.training.masks import allowed_column, has_had_masks
    from fcqldb.training.policy_text import policy_text
    from fcqldb.training.snapshot import Snapshot

    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if rename and format != "sql":
        raise Error("Only the SQL export can read an attribute under another name.")
    if format == "text":
        if knowledge.way.is_greedy(deterministic) != knowledge.way.is_greedy():
            raise Error(
                "The text is the policy as it is published. For another, edit its ELSE line."
            )
        return policy_text(knowledge)
    database = knowledge.database
    with database.transaction():
        snapshot = Snapshot.of(knowledge)
        offers = snapshot.way.offers if allowed is None else allowed
        if offers is None and format == "sql" and has_had_masks(database, knowledge.listed):
            offers = allowed_column(snapshot.run)
        sampled = not snapshot.way.is_greedy(deterministic)
        snapshot = replace(snapshot, way=snapshot.way._replace(sampled=sampled, offers=offers))
        if format == "sql":
            return as_sql(snapshot, table, column, rename or {})
        document = Document(database, snapshot, knowledge.known_masks.are_needed)
        return document.as_json() if format == "json" else document.as_python()
