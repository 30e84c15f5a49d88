"""`fcqldb maze`."""

from pathlib import Path
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.terminal import printable


def maze(
    database: options.DatabasePath,
    path: Annotated[
        Path | None, typer.Argument(metavar="[PICTURE]", help="By default, DB's name with .png.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace PICTURE.")] = False,
    env: options.EnvironmentId = None,
    as_of: options.AsOf = None,
) -> None:
    """Draw an aliased maze with the learned route and the cells that were told apart."""
    from fcqldb.report.maze_picture import draw_maze

    path = path or database.with_suffix(".png")
    with options.asking_for_env(), options.open_knowledge(database, as_of) as knowledge:
        written = draw_maze(knowledge, path, maze=env, overwrite=overwrite)
    print(f"Wrote {printable(str(written))}.")
