"""Get a file ready for live decisions."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from fcqldb.deciding.desk import Desk
from fcqldb.deciding.requests import Listed
from fcqldb.errors import Error
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.offers import ActionNames
from fcqldb.store.database import Database, PathLike
from fcqldb.store.lock import HasWriterError
from fcqldb.store.run import Run, read_run
from fcqldb.training.loop import Loop
from fcqldb.training.resuming import check_same_settings

WAIT_SECONDS = 10.0
"""How long to wait for another writer: enough for a few commands, or for a round of learning."""
_RETRY_SECONDS = 0.02


def open_writer(path: PathLike) -> Database:
    """Become the file's writer, waiting a little if it has one."""
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        with suppress(HasWriterError):
            return Database(path, write=True)
        time.sleep(_RETRY_SECONDS)
    return Database(path, write=True)


def check_resumable(
    database: Database,
    seed: int | None,
    settings: Mapping[str, Any],
    declared: Sequence[Attribute] | None,
) -> None:
    """Refuse a stored run that cannot decide live, or that is not as the caller describes it."""
    run = read_run(database)
    if run.learner != "fitted":
        raise Error(
            f"{database.path} is a {run.learner} run, and only a fitted one can decide live. To "
            f"start from its steps, run `fcqldb fit NEW.db {database.path}`."
        )
    check_same_settings(run, None, seed, settings)
    stored = {attribute.name: attribute.kind for attribute in run.observed}
    if declared is not None and stored != {each.name: each.kind for each in declared}:
        listed = ", ".join(f"{name} ({kind})" for name, kind in stored.items())
        raise Error(f"This run has other attributes: {listed:.500}. To change them, start anew.")


def open_desk(database: Database, new_run: Run | None, listed: Listed | None) -> Desk:
    """In a transaction, load or create the run, and add the listed actions that it lacks."""
    loop = Loop(database, new_run)
    run = loop.store.run
    known = ActionNames(run.actions)
    new = [action for action in listed or () if known.find(action.value) is None]
    if new and (run.environment or any(attribute.path for attribute in run.observed)):
        raise Error(
            f"This run has its environment's actions, so {new[0].name!r} cannot be added. To start "
            f"a run that can have more, use `fcqldb fit NEW.db {database.path}`."
        )
    if new:
        from fcqldb.logs.absorbing import add_actions  # It is slow to import, and seldom needed.

        loop = add_actions(loop, new)
    return Desk(loop, listed)
