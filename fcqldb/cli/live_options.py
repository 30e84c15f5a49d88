"""What the commands `decide`, `reward` and `expire` share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from fcqldb.errors import Error

if TYPE_CHECKING:
    from fcqldb.live import Live


def open_live(database: Path) -> "Live":
    """Open a run that must exist."""
    from fcqldb.live import Live

    if not database.exists():
        raise Error(f"{database} does not exist.")
    return Live(database)


def note_backlog(live: "Live") -> None:
    """Say so if pending decisions keep rewarded ones from the learner."""
    backlog = live.backlog()
    if backlog["held_up"]:
        print(
            f"Note: {backlog['held_up']:,} rewarded decision(s) are not yet learned from, as "
            f"{backlog['pending']:,} are pending. Report the failures too, or run `fcqldb expire`.",
            file=sys.stderr,
        )
