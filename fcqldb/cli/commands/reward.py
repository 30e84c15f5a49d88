"""`fcqldb reward`."""

from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.live_options import note_backlog, open_live


def reward(
    database: options.DatabasePath,
    key: Annotated[str, typer.Argument(help="The decision's key.")],
    value: Annotated[str, typer.Argument(help="Its reward.")],
    last: Annotated[bool, typer.Option("--last", help="It ends its episode.")] = False,
) -> None:
    """Record a decision's reward, and learn from it."""
    with open_live(database) as live:
        live.reward(key, value, last=last)
        note_backlog(live)
