"""`fcqldb expire`."""

import re
from datetime import timedelta
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.live_options import note_backlog, open_live
from fcqldb.errors import Error

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def expire(
    database: options.DatabasePath,
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Such as 90s, 30m, 12h or 7d.")],
    reward: Annotated[str, typer.Option(metavar="VALUE", help="What they earned.")] = "0",
    keep_episodes: Annotated[
        bool, typer.Option("--keep-episodes", help="Leave idle episodes open.")
    ] = False,
) -> None:
    """Close the decisions whose reward has not come, and learn from them."""
    from fcqldb.spaces.reader import read_amount

    age = re.fullmatch(r"([0-9]{1,8}(?:\.[0-9]+)?)([smhd])", older_than)
    if age is None:
        raise Error(f"--older-than takes an age such as 90s, 30m, 12h or 7d, not {older_than!r}.")
    span, value = timedelta(**{_UNITS[age[2]]: float(age[1])}), read_amount(reward, "A reward")
    with open_live(database) as live:
        print(f"Expired {live.expire(span, value, last=not keep_episodes):,} decision(s).")
        note_backlog(live)
