"""`fcqldb export`."""

import sys
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.terminal import printable


def export(
    database: options.DatabasePath,
    form: Annotated[str, typer.Option("--format", help="sql, python or json.")] = "sql",
    table: Annotated[
        str, typer.Option(metavar="NAME", help="For sql: your table, with a column an attribute.")
    ] = "observations",
    column: Annotated[
        str, typer.Option(metavar="NAME", help="For sql: the column that is added.")
    ] = "action",
    as_of: options.AsOf = None,
) -> None:
    """Print the greedy policy as one SQL SELECT, as dependency-free Python, or as JSON."""
    with options.open_knowledge(database, as_of) as knowledge:
        text = knowledge.export(form, table, column)
    if sys.stdout.isatty():
        # SQL has no escapes, so a terminal would act on a value's control characters.
        text = "\n".join(map(printable, text.split("\n")))
    sys.stdout.write(text)
