"""`fcqldb export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import print_utf8
from fcqldb.errors import Error
from fcqldb.terminal import printable


def export(
    database: options.DatabasePath,
    form: Annotated[str, typer.Option("--format", help="sql, python, json or text.")] = "sql",
    table: Annotated[
        str, typer.Option(metavar="NAME", help="For sql: your table of observations.")
    ] = "observations",
    column: Annotated[
        str, typer.Option(metavar="NAME", help="For sql: the column that is added.")
    ] = "action",
    allowed: Annotated[
        str | None,
        typer.Option(metavar="COL", help="This column lists each row's allowed actions."),
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="ATTRIBUTE=COL", help="For sql: read an attribute from this column."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write this file, and print nothing.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE.")] = False,
    greedy: Annotated[
        bool, typer.Option("--greedy", help="Always the best action, even if the policy samples.")
    ] = False,
    as_of: options.AsOf = None,
) -> None:
    """Print the published policy as one SQL SELECT, dependency-free Python, JSON or its text."""
    from fcqldb.store.files import whole_file

    with options.open_knowledge(database, as_of) as knowledge:
        renamed = {name: str(new) for name, new in options.assignments(rename).items()}
        text = knowledge.export(
            form, table, column, deterministic=greedy or None, allowed=allowed, rename=renamed
        )
    if output is not None:
        own = [Path(f"{database.resolve()}{ending}") for ending in ("", "-wal", "-shm", ".lock")]
        if output.resolve() in own or (output.exists() and output.samefile(database)):
            raise Error(f"{output} belongs to the run itself. Give the export another name.")
        with whole_file(output, overwrite=overwrite, source=database) as draft:
            draft.write_bytes(text.encode())
        return
    if sys.stdout.isatty():
        # SQL has no escapes, so a terminal would act on a value's control characters.
        text = "\n".join(map(printable, text.split("\n")))
    print_utf8(text.removesuffix("\n"))
