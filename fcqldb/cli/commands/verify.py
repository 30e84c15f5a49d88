"""`fcqldb verify`."""

from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_answer


def verify(
    database: options.DatabasePath,
    seal: Annotated[
        str | None,
        typer.Option(metavar="HEX", help="A seal printed earlier, whose history must be intact."),
    ] = None,
    replay: Annotated[bool, typer.Option(help="Also learn the run again from its log.")] = True,
    form: options.OutputFormat = Format.TABLE,
    section: options.Section = None,
) -> None:
    """Check a run against its seal and its log, and name the first row that disagrees."""
    from fcqldb.cli.progress import showing_progress
    from fcqldb.knowledge import verify

    with showing_progress("Checking the seal"):
        verdict = verify(database, seal, replay=replay)
    print_answer(verdict, form, section)
    if not verdict.ok:
        raise typer.Exit(1)
