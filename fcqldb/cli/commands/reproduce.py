"""`fcqldb reproduce`."""

from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import print_rows
from fcqldb.terminal import printable


def reproduce(
    paper: Annotated[str, typer.Argument(metavar="PAPER", help="fcql or value-split.")],
    directory: options.Directory,
    runs: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Seeds. [default: as in the paper]")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Repeat a paper's experiments. Repeat the command to resume."""
    from fcqldb.experiments import papers

    with options.resumable():
        tables = papers.reproduce(
            paper, directory, runs, workers=workers, scheduler=scheduler, progress=True
        )
    for title, table in tables.items():
        print(title)
        print_rows(table)
        print()
    print(f"The results are in {printable(str(directory))}.")
