"""`fit`: from a user's log to a knowledge base, in one transaction."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fcqldb.errors import Error, unknown, whole_number
from fcqldb.logs.absorbing import Source, SourceStep, absorb, add_actions
from fcqldb.logs.reading.columns import log_from_table
from fcqldb.logs.reading.log import Log
from fcqldb.logs.reading.precedents import Precedents, inherit_roles, refuse_respellings
from fcqldb.logs.reading.recordings import choose_attributes, log_from_minari, log_from_run
from fcqldb.logs.reading.roles import Roles
from fcqldb.logs.repeats import new_steps
from fcqldb.spaces.actions import find_action
from fcqldb.spaces.reader import Reader
from fcqldb.store.database import Database, PathLike
from fcqldb.store.run import Run, extend_read_rules, read_run
from fcqldb.store.writer import OPEN
from fcqldb.tables.inputs import is_sqlite, read_table
from fcqldb.tables.options import Dialect, listed
from fcqldb.tables.table import Array
from fcqldb.training.joining import began_as_log
from fcqldb.training.loop import Loop, describe_run
from fcqldb.training.resuming import check_same_settings
from fcqldb.versions import versions

_CHUNK_VALUES = 200_000
_CHUNK_STEPS = 10_000
_LOGGED_TYPES = {"date": "text", "any": "mixed"}
"""The table `log_column` has fewer types than a read rule."""


def fit_log(
    path: PathLike,
    data: Any,
    roles: Roles,
    dialect: Dialect,
    held_out: float,
    min_support: int,
    seed: int | None,
    settings: dict[str, Any],
) -> list[str]:
    """Add a log to a file, which may be new, and return what the user should be told."""
    if not isinstance(held_out, int | float) or not 0 <= held_out < 1:
        raise Error(f"held_out must be a share from 0 up to, but not, 1; it is {held_out!r}.")
    min_support = whole_number(min_support, "min_support")
    seed = None if seed is None else whole_number(seed, "seed")
    learner = settings.pop("learner", "fitted")
    if learner != "fitted":
        raise Error(f"Only the fitted learner learns from logs, not {learner!r}.")
    if "new" in roles.key:
        roles = replace(roles, key=[name for name in roles.key if name != "new"], all_new=True)
    with closing(Database(path, write=True)) as database:
        stored = None if database.is_new else read_run(database)
        if stored is not None:
            if stored.learner != "fitted":
                raise Error(
                    f"{path} is a {stored.learner} run; logs need a fitted run or a new file."
                )
            check_same_settings(stored, None, seed, settings)
        earlier = Precedents() if stored is None else Precedents.of(database, stored)
        log = _read_log(database, stored, earlier, data, roles, dialect)
        with database.transaction():
            for attribute in log.attributes:
                if attribute.name in earlier.empty and attribute.kind == "number":
                    database.rows("logs/write_number_attribute", name=attribute.name)
            new_run = None
            if stored is None:
                described = (log.attributes, log.actions, log.environment)
                new_run = describe_run("fitted", settings, seed or 0, *described)
            loop = Loop(database, new_run)
            _add(loop, log, roles.all_new, held_out, min_support, dialect.missing)
    return log.notes


def _read_log(
    database: Database,
    stored: Run | None,
    earlier: Precedents,
    data: Any,
    roles: Roles,
    dialect: Dialect,
) -> Log:
    known = earlier.attributes
    is_folder = isinstance(data, str | os.PathLike) and os.path.isdir(data)  # noqa: PTH112
    if not is_folder and not (is_sqlite(data) and dialect.query is None):
        if roles.action is None or roles.reward is None:
            raise Error("Name the columns of the action and the reward: --action and --reward.")
        needed = listed([*roles.named.values(), *roles.key, *(known or roles.attributes)])
        if stored is None:
            return log_from_table(read_table(data, needed, dialect), roles, earlier)
        named = (text for attribute in stored.observed for text in attribute.missing)
        dialect = replace(dialect, missing=listed([*dialect.missing, *named]))
        table = read_table(data, needed, dialect)
        roles, notes = inherit_roles(database, table, roles)
        log = log_from_table(table, roles, earlier)
        refuse_respellings(database, stored, log)
        log.notes += notes
        return log
    if is_folder:
        log = log_from_minari(Path(data))
    elif database.path.samefile(data):
        raise Error(f"{data} cannot be its own log. Give the name of a new file first.")
    else:
        log = log_from_run(Path(data))
    if roles.is_sequence or roles.propensity or roles.categories or roles.key:
        raise Error(f"{data} records its own episodes and types, so name no columns for them.")
    return choose_attributes(log, list(known or roles.attributes), roles.ignore)


def _add(
    loop: Loop, log: Log, all_new: bool, held_out: float, min_support: int, missing: Sequence[str]
) -> None:
    """Fit the steps of a log that the run does not yet have, and record how they were read."""
    database = loop.store.database
    earlier = database.rows("logs/read_sources")
    source_id, steps, content = len(earlier) + 1, len(log.steps), log.content_hash()
    is_known = any(
        content == each.content_sha256 or (log.sha256, log.name) == (each.sha256, each.name)
        for each in earlier
    )
    if not is_known and not all_new:
        log.steps = new_steps(loop.store, log)
    if is_known or log.steps.empty:
        log.notes = [f"{log.name} is already in this knowledge base, so nothing was added."]
        return
    if repeated := steps - len(log.steps):
        log.notes.append(f"{repeated:,} steps were already here, and were skipped.")
    # Two sheets of one workbook have the same file.
    sha256 = content if log.sha256 in (None, *(each.sha256 for each in earlier)) else log.sha256
    new = [a for a in log.actions if find_action(a, loop.store.run.actions) is None]
    if new and (loop.store.run.environment or (loop.store.tick and not began_as_log(database))):
        raise unknown("action", new[0].value, [a.name for a in loop.store.run.actions])
    loop = add_actions(loop, new)
    random = np.random.default_rng([loop.store.run.seed, source_id])
    held = _hold_out(log.steps["ending"].to_numpy(), held_out, random)
    source = Source(source_id, log.name, str(sha256), content, steps, min_support)
    loop.store.note("started", versions())
    log.notes += absorb(loop, source, _logged_steps(log, loop.store.run, held))
    extend_read_rules(database, source_id, missing)
    _record_identifiers(database, source_id, log, loop.store.tick - len(log.steps) + 1)
    readings = [r._replace(type=_LOGGED_TYPES.get(str(r.type), r.type)) for r in log.readings]
    database.insert("log_role", [(source_id, *each) for each in log.roles.items()])
    database.insert("log_column", [(source_id, i, *each) for i, each in enumerate(readings)])
    database.insert("log_note", [(source_id, *each) for each in enumerate(log.notes)])


def _record_identifiers(database: Database, source_id: int, log: Log, first_tick: int) -> None:
    first_id = len(database.rows("logs/read_identifiers")) + 1
    numbered = list(enumerate(log.identifiers, start=first_id))
    described = [(n, source_id, each.name, each.kind, int(each.in_key)) for n, each in numbered]
    database.insert("log_identifier", described)
    positions = log.steps["state"].to_numpy()
    for first in range(0, len(positions), _CHUNK_STEPS):
        chunk = positions[first : first + _CHUNK_STEPS]
        rows = [
            (tick, number, digest)
            for number, each in numbered
            for tick, digest in enumerate(each.digests[chunk].tolist(), start=first_tick + first)
        ]
        database.insert("step_identifier", sorted(rows))
        if database.sealer:
            database.sealer.link()  # Or it would hold every row until the commit.


def _hold_out(endings: Array, share: float, random: np.random.Generator) -> Array:
    """Whole episodes are held out, since the steps of one are not independent."""
    episodes = np.append(0, np.cumsum(endings != OPEN)[:-1])
    count = episodes[-1] + 1
    return np.asarray((random.permutation(count) < int(share * count))[episodes])


def _logged_steps(log: Log, run: Run, held_out: Array) -> Iterator[SourceStep]:
    """The steps in the run's own terms. The log's columns are let go once they are read."""
    reader = Reader(run.observed)
    indices = [find_action(action, run.actions) for action in log.actions]

    def masks(texts: list[Any]) -> list[str | None]:
        known = {text: _in_run_order(text, indices, len(run.actions)) for text in set(texts)}
        return [known.get(text) for text in texts]

    size = _CHUNK_VALUES // len(run.observed)
    for first in range(0, len(log.steps), size):
        steps = log.steps.iloc[first : first + size]
        now, then = steps["state"].to_numpy(), steps["next_state"].to_numpy()
        seen = reader.read_columns(log.columns, now)
        yield from zip(
            seen,
            np.array(indices)[steps["action"].to_numpy()].tolist(),
            [None if chance != chance else chance for chance in steps["probability"].tolist()],
            steps["reward"].tolist(),
            seen if np.array_equal(now, then) else reader.read_columns(log.columns, then),
            steps["ending"].tolist(),
            masks(steps["mask"].tolist()),
            masks(steps["next_mask"].tolist()),
            steps["row"].tolist(),
            held_out[first : first + size].astype(int).tolist(),
            strict=True,
        )
    log.columns.clear()


def _in_run_order(mask: Any, indices: list[int | None], actions: int) -> str | None:
    if not isinstance(mask, str):
        return None
    flags = dict(zip(indices, mask, strict=True))
    return "".join(flags.get(index, "0") for index in range(actions))
