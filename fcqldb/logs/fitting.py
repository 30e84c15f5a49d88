"""`fit`: from a user's log to a knowledge base, in one transaction."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from fcqldb.errors import Error, unknown, whole_number
from fcqldb.logs.absorbing import Source, absorb, add_actions
from fcqldb.logs.adjusting import adjust, suspects
from fcqldb.logs.assessing.decisions import AFTERWARDS, Use
from fcqldb.logs.assessing.verdicts import afterwards
from fcqldb.logs.reading.log import Log, Reading
from fcqldb.logs.reading.precedents import Precedents
from fcqldb.logs.reading.roles import Roles
from fcqldb.logs.reading.sources import read_log
from fcqldb.logs.repeats import is_known, new_steps
from fcqldb.logs.steps import in_run_order, source_steps
from fcqldb.spaces.actions import find_action
from fcqldb.store.database import Database, PathLike
from fcqldb.store.run import extend_read_rules, read_run, with_long_fractions
from fcqldb.store.writer import Store
from fcqldb.tables.options import Dialect
from fcqldb.training.joining import began_as_log
from fcqldb.training.loop import Loop, describe_run
from fcqldb.training.resuming import check_same_settings
from fcqldb.versions import versions

_report = logging.getLogger(__name__).info
_CHUNK_STEPS = 10_000
_SUSPECTED = "ignored: recorded afterwards"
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
    with closing(Database(path, write=True)) as database:
        stored = None if database.is_new else read_run(database)
        if stored is not None:
            if stored.learner != "fitted":
                raise Error(
                    f"{path} is a {stored.learner} run; logs need a fitted run or a new file."
                )
            check_same_settings(stored, None, seed, settings)
        earlier = Precedents() if stored is None else Precedents.of(database, stored)
        log = read_log(database, stored, data, roles, dialect, True)
        if stored is None:
            _drop_suspects(log, roles)
        with database.transaction():
            for attribute in log.attributes:
                if attribute.name in earlier.empty and attribute.kind == "number":
                    database.rows("logs/write_number_attribute", name=attribute.name)
            new_run = None
            if stored is None:
                described = (log.attributes, log.actions, log.environment)
                new_run = describe_run("fitted", settings, seed or 0, *described)
            loop = Loop(database, new_run)
            _add(loop, log, roles, held_out, min_support, dialect.missing)
    return log.notes


def _drop_suspects(log: Log, roles: Roles) -> None:
    """Make no rules from a column that seems recorded afterwards, unless the user asked for it."""
    names = suspects(log, [*roles.known_before, *roles.attributes]) if log.roles else []
    kept = [index for index, each in enumerate(log.attributes) if each.name not in names]
    log.attributes, log.columns = [log.attributes[i] for i in kept], [log.columns[i] for i in kept]
    log.readings = [Reading(r.name, _SUSPECTED) if r.name in names else r for r in log.readings]
    # A note on such a column may quote its values, which the file is not to hold.
    openings = tuple(f"The column {name!r} " for name in names)
    log.notes = [note for note in log.notes if not note.startswith(openings)]


def _add(
    loop: Loop, log: Log, roles: Roles, held_out: float, min_support: int, missing: Sequence[str]
) -> None:
    """Fit the steps of a log that the run does not yet have, and record how they were read."""
    database = loop.store.database
    earlier = database.rows("logs/read_sources")
    source_id, steps, content = len(earlier) + 1, len(log.steps), log.content_hash()
    is_here = is_known(database, log)
    if not is_here and not roles.all_new:
        log.steps = new_steps(database, loop.store.run, log)
    if is_here or log.steps.empty:
        log.notes = [f"{log.name} is already in this knowledge base, so nothing was added."]
        return
    if repeated := steps - len(log.steps):
        log.notes.append(f"{repeated:,} steps were already here, and were skipped.")
    # Two sheets of one workbook have the same file.
    sha256 = content if log.sha256 in (None, *(each.sha256 for each in earlier)) else log.sha256
    new = [a for a in log.actions if find_action(a, loop.store.run.actions) is None]
    may_grow = (
        not loop.store.tick or began_as_log(database) or database.rows("live/find_first_step")
    )
    if new and (loop.store.run.environment or not may_grow):
        raise unknown("action", new[0].value, [a.name for a in loop.store.run.actions])
    loop = add_actions(loop, new)
    random = np.random.default_rng([loop.store.run.seed, source_id])
    sides = {row.unit: row.held_out for row in database.rows("logs/read_units")}
    discount = loop.learner.settings.discount
    _report("Modelling how the log chose")
    uses = adjust(log, held_out, random, sides, discount, log.known_before)
    uses += [Use(each.name, AFTERWARDS) for each in log.readings if each.role == _SUSPECTED]
    if names := [each.name for each in uses if each.use == AFTERWARDS]:
        log.notes.append(afterwards(names))
    log.steps["level"] += _step_in_level(loop.store, log)
    source = Source(source_id, log.name, str(sha256), content, steps, min_support)
    loop.store.note("started", versions())
    run = replace(loop.store.run, observed=with_long_fractions(database, loop.store.run.observed))
    log.notes += absorb(loop, source, uses, source_steps(log, run))
    extend_read_rules(database, source_id, missing)
    _record_identifiers(database, source_id, log, loop.store.tick - len(log.steps) + 1)
    readings = [r._replace(type=_LOGGED_TYPES.get(str(r.type), r.type)) for r in log.readings]
    database.insert("log_role", [(source_id, *each) for each in log.roles.items()])
    database.insert("log_column", [(source_id, i, *each) for i, each in enumerate(readings)])
    notes = [log.stored_wording.get(note, note) for note in log.notes]
    database.insert("log_note", [(source_id, *each) for each in enumerate(notes)])


def _step_in_level(store: Store, log: Log) -> float:
    """By how much the same actions earn more in this log than in the earlier ones."""
    earlier = store.database.frame("fitted/read_logged_means").set_index("action_id")
    steps = in_run_order(log, store.run).join(earlier, on="action", how="inner")
    steps = steps[steps["held_out"] == 0]
    excess = steps["reward"] - steps["level"] - steps["mean_reward"]
    return float(np.average(excess, weights=steps["weight"])) if len(steps) else 0.0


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
