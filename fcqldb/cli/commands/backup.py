"""`fcqldb backup`."""

from pathlib import Path
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.terminal import printable


def backup(
    database: options.DatabasePath,
    copy: Annotated[Path, typer.Argument(metavar="COPY", help="The file to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace COPY.")] = False,
    as_of: options.AsOf = None,
) -> None:
    """Copy a run into one file, even while it trains, or as it stood after an episode."""
    with options.open_knowledge(database, as_of) as knowledge:
        written = knowledge.backup(copy, overwrite=overwrite)
    print(f"Wrote {printable(str(written))} ({written.stat().st_size:,} bytes).")
