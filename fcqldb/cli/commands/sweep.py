"""`fcqldb sweep`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fcqldb.cli import options, runner_options
from fcqldb.cli.output import Format, print_rows, printable


def sweep(
    plan: Annotated[Path, typer.Argument(metavar="PLAN", help="A TOML file of runs to make.")],
    directory: runner_options.Directory,
    workers: runner_options.Workers = None,
    scheduler: runner_options.Scheduler = None,
    stretch_seconds: Annotated[
        float, typer.Option(min=0, help="How long a worker trains before it hands a run back.")
    ] = 60,
    form: options.OutputFormat = Format.TABLE,
) -> None:
    """Train a grid of settings and seeds, and compare them. Repeat the command to resume."""
    from fcqldb import experiments

    with runner_options.resumable():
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
