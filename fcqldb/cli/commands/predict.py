"""`fcqldb predict`."""

import sys
from random import Random
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_rows


def predict(
    database: options.DatabasePath,
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="CSV, Parquet, Excel or a database URL.")
    ],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Copy this column, such as an id.")
    ] = None,
    allowed: Annotated[
        str | None,
        typer.Option(metavar="COL", help="This column lists each row's allowed actions."),
    ] = None,
    greedy: Annotated[
        bool, typer.Option("--greedy", help="Always the best action, even if the policy samples.")
    ] = False,
    seed: Annotated[
        int | None, typer.Option(help="Makes the draws of a policy that samples repeatable.")
    ] = None,
    form: options.OutputFormat = Format.TABLE,
    as_of: options.AsOf = None,
    query: options.Query = None,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    missing: options.Missing = None,
) -> None:
    """Recommend an action for each row of a table, and say where that is a fallback."""
    from fcqldb import logs

    with options.open_knowledge(database, as_of) as knowledge:
        answers = logs.predict(
            knowledge, file, keep=keep, query=query, sheet=sheet, separator=separator,
            decimal=decimal, encoding=encoding, missing=missing, deterministic=greedy or None,
            generator=None if seed is None else Random(seed), allowed=allowed,
        )  # fmt: skip
        samples = not knowledge.way.is_greedy(greedy or None)
        cause = "their best action lacks support, or training had nothing like them"
        if knowledge.run.learner == "simplified":
            cause = "their best action is forbidden"
    if answers["action"].astype(str).equals(answers["action_name"]):
        answers = answers.drop(columns="action_name")
    print_rows(answers, form)
    if samples:
        print("Note: this policy samples. --greedy gives each row's best action.", file=sys.stderr)
    if fallbacks := int(answers["fallback"].sum()):
        print(
            f"Note: {fallbacks:,} of {len(answers):,} rows fall back, as {cause}.",
            file=sys.stderr,
        )
