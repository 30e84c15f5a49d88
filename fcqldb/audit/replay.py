"""Learn a run again from its own log, through the same loop, into a scratch file."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fcqldb.errors import Error
from fcqldb.rules.policy import Mask
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.run import Run, read_run
from fcqldb.store.states import read_states
from fcqldb.store.writer import TERMINATED, TRUNCATED
from fcqldb.training.loop import Loop
from fcqldb.training.steering import steer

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
    size = max(1, _VALUES_AT_A_TIME // len(run.attributes))
    for start in range(first, last + 1, size):
        rows = database.rows("store/read_steps", first=start, last=min(start + size - 1, last))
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

    tick: int
    failure: str | None


def replay(logged: Database, scratch: Path, last_tick: int, redo: Redo) -> Replayed:
    """Fill a new file with what the steps up to a tick teach."""
    run = read_run(logged)
    database = Database(scratch, write=True)
    database.driver.execute("PRAGMA synchronous = OFF")
    failure = None
    try:
        with database.transaction():
            loop = Loop(database, _as_it_began(logged, run))
            loop.store.commit()
            # A doctored log can break a learner in any of these ways.
            try:
                _play(logged, run, loop, last_tick, redo)
            except (Error, ArithmeticError, LookupError, TypeError, ValueError) as error:
                failure = str(error) if isinstance(error, Error) else repr(error)
                database.driver.execute("ROLLBACK")
                database.driver.execute("BEGIN")
            ((_, tick, _),) = database.rows("audit/measure_log")
    finally:
        database.close()
    return Replayed(tick, failure)


def _as_it_began(logged: Database, run: Run) -> Run:
    """A run's description without the actions that came later."""
    late = [before for _, kind, before in logged.rows("logs/read_log_events") if kind == "actions"]
    return replace(run, actions=run.actions[: min(late, default=len(run.actions))])


def _play(logged: Database, run: Run, loop: Loop, last_tick: int, redo: Redo) -> None:
    """Run the loop up to each interruption, and then do what was done there."""
    steps = logged_steps(logged, run, 1, last_tick)
    world = LogWorld(run, steps)
    for tick, kind, key in logged.rows("audit/list_interruptions", last=last_tick):
        loop.run(world, steps=tick)
        if kind == "abandonment":
            loop.abandon()
        elif kind == "steering":
            steer(loop, *logged.rows("audit/read_steering", id=key)[0])
        else:
            earlier, loop = loop, redo(logged, loop, key, steps)
            loop.position = earlier.position
    loop.run(world, steps=last_tick)
