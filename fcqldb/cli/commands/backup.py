"""`fcqldb backup`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import printable


def backup(
    database: options.DatabasePath,
    copy: Annotated[Path, typer.Argument(metavar="COPY", help="The file to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace COPY.")] = False,
) -> None:
    """Copy a run into one file, even while it trains."""
    from fcqldb.store.backup import backup
    from fcqldb.store.database import Database

    with closing(Database(database)) as source:
        written = backup(source, copy, overwrite=overwrite)
    print(f"Wrote {printable(str(written))} ({written.stat().st_size:,} bytes).")
