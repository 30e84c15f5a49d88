"""`fcqldb verify`."""

import typer

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_answer


def verify(
    database: options.DatabasePath,
    form: options.OutputFormat = Format.TABLE,
    section: options.Section = None,
) -> None:
    """Recompute a run from its log, and name the first row that disagrees."""
    from fcqldb.knowledge import verify

    verdict = verify(database)
    print_answer(verdict, form, section)
    if not verdict.ok:
        raise typer.Exit(1)
