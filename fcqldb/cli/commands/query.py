"""`fcqldb query`."""

import re
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_rows
from fcqldb.errors import unknown


def query(
    database: options.DatabasePath,
    sql: Annotated[str, typer.Argument(help="A SELECT statement, or a cookbook query's name.")],
    parameters: Annotated[
        list[str] | None, typer.Option("--param", metavar="NAME=VALUE", help="The value of :NAME.")
    ] = None,
    as_of: options.AsOf = None,
    form: options.OutputFormat = Format.TABLE,
) -> None:
    """Run read-only SQL on a run."""
    from fcqldb.store import sql as named

    if re.fullmatch(r"[\w-]*", sql):
        if sql not in named.query_names("cookbook"):
            raise unknown("query", sql, named.query_names("cookbook"))
        sql = named.query(f"cookbook/{sql}")
    with options.open_knowledge(database, as_of) as knowledge:
        print_rows(knowledge.sql(sql, options.assignments(parameters)), form)
