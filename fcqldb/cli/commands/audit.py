"""`fcqldb audit`."""

from pathlib import Path
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_answer, print_rows
from fcqldb.errors import Error


def audit(
    database: options.DatabasePath,
    feature: Annotated[
        str | None, typer.Argument(help="A feature's id or rule, or a family's rule.")
    ] = None,
    since: Annotated[
        int | None,
        typer.Option(min=0, metavar="EPISODE", help="Show what changed after this episode."),
    ] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="DB", help="Show how the run differs from this one.")
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(
            min=1, help="Look for the feature's matches in so many recent steps. [default: 50000]"
        ),
    ] = None,
    as_of: options.AsOf = None,
    form: options.OutputFormat = Format.TABLE,
    section: options.Section = None,
) -> None:
    """Show the family tree of the features, one feature's life, or what changed.

    With --against, --since picks the episode of that other run.
    """
    comparing = since is not None or against is not None
    if comparing and feature is not None:
        raise Error("Give a feature, or --since or --against, but not both.")
    if window is not None and feature is None:
        raise Error("--window goes with a feature.")
    with options.open_knowledge(database, as_of) as knowledge:
        if comparing:
            with options.open_knowledge(against or database, since) as before:
                print_answer(knowledge.difference(before), form, section)
        elif feature is not None:
            print_answer(knowledge.audit(options.id_or_rule(feature), window), form, section)
        elif section is not None:
            raise Error("The family tree is one table, and has no sections.")
        else:
            tree = knowledge.lineage()
            if form == Format.TABLE:
                indents = ["   " * (d - 1) + "+- " if d else "" for d in tree.pop("depth")]
                tree["rule"] = [i + rule for i, rule in zip(indents, tree["rule"], strict=True)]
            print_rows(tree, form)
