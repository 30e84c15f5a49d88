"""`fcqldb decide`."""

from inspect import signature
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.live_options import note_backlog
from fcqldb.cli.output import Format, print_rows
from fcqldb.terminal import Rows


def decide(
    database: options.DatabasePath,
    observation: Annotated[
        list[str] | None,
        typer.Argument(help="NAME=VALUE for each attribute, or JSON: an observation or a list."),
    ] = None,
    key: Annotated[
        list[str] | None, typer.Option(help="Names the decision. [default: its number]")
    ] = None,
    action: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An action. A new run needs them all.")
    ] = None,
    allowed: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An action on offer. [default: all]")
    ] = None,
    episode: Annotated[
        str | None, typer.Option(metavar="NAME", help="The sequence that it belongs to.")
    ] = None,
    attribute: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=TYPE", help="For a new run: number, category, text, boolean or date."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The run's seed. [default: 0]")] = None,
    settings: options.Settings = None,
    start: options.Start = None,
    form: options.OutputFormat = Format.TABLE,
) -> None:
    """Choose an action and record the decision, so that its reward can come later."""
    from fcqldb.deciding.requests import TypedText
    from fcqldb.live import Live

    words = observation or []
    seen = options.observation(words)
    if isinstance(seen, dict) and words and not words[0].startswith("{"):
        seen = TypedText(seen)
    chosen = options.learner_settings(settings, signature(Live.__init__).parameters, "decide")
    chosen |= options.starting(start)
    types = options.assignments(attribute) or None
    with Live(database, action or None, seed, attributes=types, **chosen) as live:
        keys = key[0] if key and len(key) == 1 else key or None
        decided = live.decide(seen, keys, allowed=allowed or None, episode=episode)
        names = {str(each.native()): each.name for each in live.run.actions}
        rows = [
            (each.key, names[str(each.action)], each.probability)
            for each in (decided if isinstance(decided, list) else [decided])
        ]
        print_rows(Rows(["key", "action", "probability"], rows), form)
        note_backlog(live)
