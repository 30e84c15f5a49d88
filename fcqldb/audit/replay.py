"""Learn a run again from its own log, through the same loop, into a scratch file."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from fcqldb.errors import Error
from fcqldb.learners.fitted import Fitted
from fcqldb.rules.policy import Mask
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.layout import WORKING, read_layout
from fcqldb.store.run import Run, read_run, read_unchanged_run
from fcqldb.store.sql import query
from fcqldb.store.states import read_states
from fcqldb.store.writer import OPEN, TERMINATED, TRUNCATED
from fcqldb.training.loop import Loop, name_actions
from fcqldb.training.steering import repeat_change, steer

_VALUES_AT_A_TIME = 50_000


class LoggedStep(NamedTuple):
    """A row of the step log, with its states read."""

    state: State
    action: int
    probability: float | None
    reward: float
    next_state: State
    ending: int
    chooser: int
    mask: Mask
    next_mask: Mask


Redo = Callable[[Database, Loop, int, Iterator[LoggedStep]], Loop]
"""Does again what a fit did, given the id of its event and the rest of the steps."""


def logged_steps(database: Database, run: Run, first: int, last: int) -> Iterator[LoggedStep]:
    """The steps between two ticks, read a bounded number at a time."""
    size = max(1, _VALUES_AT_A_TIME // (len(run.attributes) + 1))
    for start in range(first, last + 1, size):
        # The bare driver, as this runs for every step of a replay.
        span = {"first": start, "last": min(start + size - 1, last)}
        rows = database.driver.execute(query("store/read_steps"), span).fetchall()
        states = read_states(database, [row[3] for row in rows] + [row[7] for row in rows])
        for _, _, _, state, action, chance, reward, after, *rest in rows:
            yield LoggedStep(states[state], action, chance, reward, states[after], *rest)


class LogWorld:
    """A `World` that answers as the environment once did, while the same actions are taken."""

    max_steps = math.inf

    def __init__(self, run: Run, steps: Iterator[LoggedStep]) -> None:
        self._actions = run.actions
        self._observed = len(run.observed)
        self._steps = steps
        self._first: LoggedStep | None = None

    def reset(self, seed: int) -> tuple[State, Mask]:
        self._first = next(self._steps)
        return self._first.state[: self._observed], self._first.mask

    def step(self, action: int) -> tuple[State, Mask, float, bool, bool]:
        logged, self._first = self._first or next(self._steps), None
        if action != logged.action:
            took, takes = self._actions[logged.action].name, self._actions[action].name
            raise Error(f"the log has the action {took}, and the policy draws {takes}.")
        observed, ending = logged.next_state[: self._observed], logged.ending
        return observed, logged.next_mask, logged.reward, ending == TERMINATED, ending == TRUNCATED


class Replayed(NamedTuple):
    """How far a replay came, and what stopped it if it did not finish."""

    tick: float
    """Infinite if it came to the end of the file."""
    failure: str | None
    written: list[str]
    """The tables to which it added rows, and the working tables that it answers for."""


def replay(
    logged: Database, scratch: Database, start: int | None, last: int, until: float, redo: Redo
) -> Replayed:
    """Add to a scratch file what the steps up to `last` teach.

    The file is new, or stands where the run stood before the step that follows `start`. What was
    done after the last step is repeated only if the tick `until` lies beyond that step.
    """
    run, failure = read_unchanged_run(logged), None
    with scratch.transaction():
        loop = Loop(scratch, _as_it_began(logged, run) if start is None else None)
        loop = name_actions(logged, loop)
        loop.keep_steps(0)
        loop.store.flush()
        before = _sizes(scratch)
    # A doctored log can break a learner in any of these ways.
    try:
        with scratch.transaction():
            after = -1 if start is None else start
            span = {"after": after, "last": last, "through_end": until > last}
            _play(logged, loop, logged.rows("audit/list_interruptions", **span), last, redo)
    except (Error, ArithmeticError, LookupError, TypeError, ValueError) as error:
        failure = str(error) if isinstance(error, Error) else repr(error)
    sizes = _sizes(scratch)
    written = [name for name, size in sizes.items() if size != before[name]]
    # A working table that this version leaves empty may still hold an earlier version's rows.
    written += [name for name in WORKING if start is None or sizes[name]]
    tick = scratch.row("audit/measure_log").last if failure else until
    return Replayed(tick, failure, written)


def _sizes(database: Database) -> dict[str, int]:
    execute = database.driver.execute
    return {t: execute(f'SELECT count(*) FROM "{t}"').fetchone()[0] for t in read_layout(database)}


def _as_it_began(logged: Database, run: Run) -> Run:
    """A run's description without the actions that came later."""
    late = [e.subject for e in logged.rows("logs/read_log_events") if e.kind == "actions"]
    return replace(run, actions=run.actions[: min(late, default=len(run.actions))])


def _play(logged: Database, loop: Loop, interruptions: list[Any], last: int, redo: Redo) -> None:
    """Run the loop up to each interruption, and then do what was done there."""
    store, run = loop.store, read_run(logged)
    # The loop takes up an open episode by playing its steps again.
    first = store.tick + 1 - (store.step if store.ending == OPEN else 0)
    steps = logged_steps(logged, run, first, last)
    world, live = LogWorld(run, steps), logged.rows("live/list_spans")
    late = {row.tick for row in logged.rows("live/list_late_steps")}
    for each in interruptions:
        _advance(loop, world, steps, live, late, each.tick)
        if each.kind == "abandonment":
            loop.abandon()
        elif each.kind == "steering":
            steer(loop, *logged.row("audit/read_steering", id=each.id))
        elif each.kind == "settings":
            repeat_change(loop, logged, each.id)
        else:
            earlier, loop = loop, redo(logged, loop, each.id, steps)
            loop.position = earlier.position
    _advance(loop, world, steps, live, late, last)


def _advance(
    loop: Loop,
    world: LogWorld,
    steps: Iterator[LoggedStep],
    live: list[Any],
    late: set[int],
    last: int,
) -> None:
    """Play up to a tick. Steps that were decided `live` are taken as logged, and learned from."""
    store, learner = loop.store, loop.learner
    for span in (span for span in live if span.last > store.tick and span.first <= last):
        if not isinstance(learner, Fitted):
            raise Error("only the fitted learner decides live.")
        loop.run(world, steps=span.first - 1)
        for step in islice(steps, min(span.last, last) - store.tick):
            store.log_step(*step)
            if step.ending != OPEN:
                learner.learn_live(store.tick in late)
    loop.run(world, steps=last)
