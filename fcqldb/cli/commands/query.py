"""`fcqldb query`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_rows
from fcqldb.errors import Error


def query(
    database: Annotated[
        Path | None, typer.Argument(metavar="DB", help="The run. --show needs none.")
    ] = None,
    sql: Annotated[
        str | None,
        typer.Argument(help="A SELECT, or a cookbook query's name. Leave it out to list those."),
    ] = None,
    parameters: Annotated[
        list[str] | None, typer.Option("--param", metavar="NAME=VALUE", help="The value of :NAME.")
    ] = None,
    show: Annotated[
        str | None, typer.Option(metavar="NAME", help="Print a cookbook query's SQL.")
    ] = None,
    as_of: options.AsOf = None,
    form: options.OutputFormat = Format.TABLE,
) -> None:
    """Run read-only SQL on a run."""
    from fcqldb.audit.cookbook import recipe, recipe_text, recipes
    from fcqldb.audit.selecting import select

    if show is not None:
        if sql is not None:
            raise Error("Give either a query to run, or --show NAME.")
        print(recipe_text(show).rstrip())
        return
    if database is None:
        raise Error("Give the run's file, or --show NAME to print a cookbook query's SQL.")
    values = options.assignments(parameters)
    with options.open_knowledge(database, as_of) as knowledge:
        if sql is None:
            print_rows(recipes(), form)
            return
        text = recipe(sql, values) if re.fullmatch(r"[\w-]*", sql) else sql
        rows = select(knowledge.database, text, values)
    print_rows(rows, form)
