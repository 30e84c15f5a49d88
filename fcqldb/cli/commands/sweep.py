"""`fcqldb sweep`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_rows
from fcqldb.terminal import printable


def sweep(
    plan: Annotated[Path, typer.Argument(metavar="PLAN", help="A TOML file of runs to make.")],
    directory: options.Directory,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    stretch_seconds: Annotated[
        float, typer.Option(min=0, help="How long a worker trains before it hands a run back.")
    ] = 60,
    form: options.OutputFormat = Format.TABLE,
) -> None:
    """Train a grid of settings and seeds, and compare them. Repeat the command to resume."""
    from fcqldb import experiments

    with options.resumable():
        summary = experiments.sweep(
            plan,
            directory,
            workers=workers,
            scheduler=scheduler,
            stretch_seconds=stretch_seconds,
            progress=True,
        )
    print_rows(summary.table(), form)
    print(f"The summary and the curves are in {printable(str(directory))}.", file=sys.stderr)
