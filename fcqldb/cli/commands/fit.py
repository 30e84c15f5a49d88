"""`fcqldb fit`."""

import inspect
import sys
import warnings
from typing import Annotated

import typer

from fcqldb.cli import log_options, options
from fcqldb.cli.output import print_rows
from fcqldb.terminal import printable

_SHOWN_EFFECTS = 20


def fit(
    context: typer.Context,
    database: options.DatabasePath,
    file: Annotated[str, log_options.Source],
    action: log_options.Action = None,
    reward: log_options.Reward = None,
    propensity: log_options.Propensity = None,
    attributes: Annotated[
        list[str] | None, log_options.column("Make rules from these columns alone.", "--attribute")
    ] = None,
    categories: Annotated[
        list[str] | None, log_options.column("Its numbers are codes, not amounts.", "--category")
    ] = None,
    ignore: log_options.Ignore = None,
    adjust: log_options.Adjust = None,
    unit: log_options.Unit = None,
    known_before: log_options.KnownBefore = None,
    allowed: log_options.Allowed = None,
    cost: log_options.Cost = None,
    key: log_options.Key = None,
    episode: log_options.Episode = None,
    order: log_options.Order = None,
    next_prefix: log_options.NextPrefix = None,
    terminated: log_options.Terminated = None,
    truncated: log_options.Truncated = None,
    ends: log_options.Ends = None,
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
    from fcqldb.cli.progress import showing_progress
    from fcqldb.knowledge import fit
    from fcqldb.logs import LogWarning
    from fcqldb.logs.summary import sections

    chosen = options.learner_settings(settings, inspect.signature(fit).parameters, "fit")
    chosen |= log_options.keywords(context, "settings")
    with warnings.catch_warnings(record=True) as caught, showing_progress("Reading the log"):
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
