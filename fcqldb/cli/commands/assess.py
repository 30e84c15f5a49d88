"""`fcqldb assess`."""

from typing import Annotated

import typer

from fcqldb.cli import log_options, options
from fcqldb.cli.output import Format, print_rows
from fcqldb.terminal import printable


def assess(
    context: typer.Context,
    database: options.DatabasePath,
    file: Annotated[str | None, log_options.Source] = None,
    action: log_options.Action = None,
    reward: log_options.Reward = None,
    propensity: log_options.Propensity = None,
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
    policy: options.Policy = None,
    form: options.OutputFormat = Format.TABLE,
    as_of: options.AsOf = None,
    query: options.Query = None,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    missing: options.Missing = None,
) -> None:
    """Estimate the policy's reward on a log, or on the run's own steps. Writes nothing."""
    from fcqldb.cli.progress import showing_progress
    from fcqldb.logs.summary import verdict_lines

    keywords = log_options.keywords(context, "form", "as_of", "policy")
    with options.open_knowledge(database, as_of) as knowledge, showing_progress("Assessing"):
        estimate = knowledge.assess(file, policy=options.policy_file(policy), **keywords)
    if form == Format.TABLE:
        print(*map(printable, verdict_lines(estimate)), sep="\n")
    else:
        print_rows(estimate, form)
