"""`fcqldb query`."""

import re
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_rows


def query(
    database: options.DatabasePath,
    sql: Annotated[
        str | None,
        typer.Argument(help="A SELECT, or a cookbook query's name. Leave it out to list those."),
    ] = None,
    parameters: Annotated[
        list[str] | None, typer.Option("--param", metavar="NAME=VALUE", help="The value of :NAME.")
    ] = None,
    as_of: options.AsOf = None,
    form: options.OutputFormat = Format.TABLE,
) -> None:
    """Run read-only SQL on a run."""
    from fcqldb.audit.cookbook import recipes

    values = options.assignments(parameters)
    with options.open_knowledge(database, as_of) as knowledge:
        if sql is None:
            print_rows(recipes(), form)
        elif re.fullmatch(r"[\w-]*", sql):
            print_rows(knowledge.query(sql, **values), form)
        else:
            print_rows(knowledge.sql(sql, values), form)
