"""`fcqldb report`."""

from pathlib import Path
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.terminal import printable


def report(
    database: options.DatabasePath,
    path: Annotated[
        Path | None, typer.Argument(metavar="[PAGE]", help="By default, DB's name with .html.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace PAGE.")] = False,
    as_of: options.AsOf = None,
) -> None:
    """Write one HTML page about a run, which works offline."""
    with options.open_knowledge(database, as_of) as knowledge:
        written = knowledge.report(path or database.with_suffix(".html"), overwrite=overwrite)
    print(f"Wrote {printable(str(written))}.")
