"""`fcqldb fit`."""

import inspect
import sys
import warnings
from typing import Annotated, Any

import typer

from fcqldb.cli import options
from fcqldb.cli.output import print_rows
from fcqldb.terminal import printable

_SHOWN_EFFECTS = 20


def _column(help_text: str, *names: str) -> Any:
    return typer.Option(*names, metavar="COL", help=help_text)


def fit(
    context: typer.Context,
    database: options.DatabasePath,
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="CSV, Parquet, Excel, a database URL, a Minari folder or a run."
        ),
    ],
    action: Annotated[str | None, _column("What was done.")] = None,
    reward: Annotated[str | None, _column("How well it went; more is better.")] = None,
    propensity: Annotated[str | None, _column("The probability that the action had.")] = None,
    attributes: Annotated[
        list[str] | None, _column("Make rules from these columns alone.", "--attribute")
    ] = None,
    ignore: Annotated[list[str] | None, _column("Make no rules from this column.")] = None,
    categories: Annotated[
        list[str] | None, _column("Its numbers are codes, not amounts.", "--category")
    ] = None,
    key: Annotated[
        list[str] | None, _column("Tells one row from another, or `new` if all rows are new.")
    ] = None,
    episode: Annotated[str | None, _column("The sequence that a row is part of.")] = None,
    order: Annotated[str | None, _column("Sorts an episode's rows.")] = None,
    next_prefix: Annotated[
        str | None, typer.Option(metavar="TEXT", help="How next-state columns start, as next_.")
    ] = None,
    terminated: Annotated[str | None, _column("True where nothing can follow.")] = None,
    truncated: Annotated[str | None, _column("True where an episode was cut short.")] = None,
    ends: Annotated[
        str | None,
        typer.Option(metavar="HOW", help="terminated or truncated, where no column says."),
    ] = None,
    held_out: Annotated[float, typer.Option(help="The share kept back for testing.")] = 0.2,
    min_support: Annotated[
        int, typer.Option(min=0, help="Rows that an action needs; 0 turns caution off.")
    ] = 5,
    seed: Annotated[int | None, typer.Option(min=0, help="The run's seed. [default: 0]")] = None,
    settings: options.Settings = None,
    query: options.Query = None,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    missing: options.Missing = None,
) -> None:
    """Learn rules, with their evidence, from a log of decisions. Repeat it to add another log."""
    from fcqldb.knowledge import fit
    from fcqldb.logs import LogWarning
    from fcqldb.logs.summary import sections

    chosen = options.learner_settings(settings, inspect.signature(fit).parameters, "fit")
    # Each of the other options is the keyword of the same name.
    chosen |= {k: v for k, v in context.params.items() if k not in ("database", "file", "settings")}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LogWarning)
        knowledge = fit(database, file, **chosen)
    with knowledge:
        for text, rows in sections(knowledge, _SHOWN_EFFECTS):
            print(*map(printable, text), sep="\n")
            if rows is not None:
                print_rows(rows)
            print()
    for warning in caught:
        print("Note:", printable(str(warning.message)), file=sys.stderr)
