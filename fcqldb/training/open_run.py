"""A run's file, open for reading, with its policy ready to act."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, Self, TypeVar

import pandas as pd

from fcqldb.errors import Error
from fcqldb.spaces.reader import Reader, Unused
from fcqldb.spaces.values import State
from fcqldb.store.database import Database, PathLike
from fcqldb.store.run import read_policy, read_run, set_horizon
from fcqldb.store.states import QTable
from fcqldb.tables.cell_reading import missing_texts
from fcqldb.training.acting import Actor, Carried

Other = TypeVar("Other", bound="OpenRun")
_LARGE_BATCH = 500


class OpenRun:
    """What auditing, exporting and reporting need of a run. The public classes extend it."""

    def __init__(self, path: PathLike, horizon: float | None = None) -> None:
        self.path = Path(path)
        self.horizon = horizon
        """The tick at which the views stand, if this is the past."""
        self._database = Database(path)
        if horizon is not None:
            set_horizon(self._database, horizon)
        self.run = read_run(self._database)
        self._reader = Reader(
            [replace(a, missing=tuple(missing_texts(self._database))) for a in self.run.observed]
        )
        self._read_any: Callable[[Any, Unused | None], tuple[list[State], bool]] = (
            self._reader.read_any
        )
        self._random = Random(f"predict {self.run.seed}")
        self._loaded: tuple[int, Actor, QTable] | None = None

    @property
    def database(self) -> Database:
        """The read-only connection."""
        return self._database

    @property
    def actor(self) -> Actor:
        """The policy as the file now has it."""
        return self._current()[0]

    def _current(self) -> tuple[Actor, QTable]:
        database = self.database
        with database.transaction():
            (version,) = database.driver.execute("PRAGMA data_version").fetchone()
            if self._loaded is None or self._loaded[0] != version:
                policy, table = read_policy(database, self.run)
                self._loaded = (version, Actor.of(self.run, policy, self._random), table)
        self._loaded[2].trim()
        return self._loaded[1:]

    def at_tick(self, tick: float) -> "OpenRun":
        """Another reader, which sees the rows stamped up to a tick."""
        return self._reading_alike(OpenRun(self.database.path, tick))

    def _reading_alike(self, other: Other) -> Other:
        other._read_any = self._read
        return other

    def summary(self) -> dict[str, Any]:
        """Episodes, steps, recent return, and the numbers of features and Q-table states."""
        (row,) = self.database.frame("inspect/summarise_run").to_dict("records")
        return {str(name): value for name, value in row.items()}

    def predict(
        self,
        observation: Any,
        state: Carried | None = None,
        episode_start: Any = None,
        deterministic: bool = True,
        *,
        action_mask: Any = None,
        reward: Any = None,
    ) -> tuple[Any, Carried | None]:
        """Choose an action, or an array of them for a batch, and return it with the memory.

        `observation` is a raw observation, a batch of them, or named attributes in a mapping or a
        DataFrame. Pass the returned memory back as `state` on the next step of the episode.
        """
        actor, table = self._current()
        observed, batched = self._read(observation, partial(_unused_attributes, actor, table))
        if len(observed) >= _LARGE_BATCH:
            table.load()
        states = actor.states(observed, state, episode_start, reward)
        masks = actor.masks(action_mask, len(states), batched, observation)
        chosen = actor.choose_all(states, masks, deterministic)
        carried = None if actor.memory is None else tuple(zip(states, chosen, strict=True))
        return (actor.native(chosen) if batched else self.run.actions[chosen[0]].native()), carried

    def action_values(
        self, observation: Any, state: Carried | None = None, *, reward: Any = None
    ) -> "pd.Series[float]":
        """The value of each action for one observation, indexed by the action."""
        values = self.actor.policy.values(self.state_of(observation, state, reward))
        index = pd.Index([action.value for action in self.run.actions], name="action")
        return pd.Series(values, index=index, name="value", dtype=float)

    def state_of(self, observation: Any, state: Carried | None, reward: Any) -> State:
        """The state, memory included, in which one observation puts the policy."""
        observed, _ = self._read(observation)
        if len(observed) != 1:
            raise Error(f"Give one observation here, not a batch of {len(observed)}.")
        # Looking must not move the draws, so that `predict` goes on to choose from this state.
        draws = self._random.getstate()
        (found,) = self.actor.states(observed, state, None, reward)
        self._random.setstate(draws)
        return found

    def _read(self, observation: Any, unused: Unused | None = None) -> tuple[list[State], bool]:
        return self._read_any(observation, unused)

    def close(self) -> None:
        """Release the file."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _unused_attributes(actor: Actor, table: QTable, rows: int) -> set[int]:
    """Those that no rule names, if the batch is large and no whole state is ever looked up."""
    if rows < _LARGE_BATCH or actor.memory is not None:
        return set()
    table.load()
    if not table.is_empty:
        return set()
    policy = actor.policy
    rules = [feature.rule for feature in (*policy.features.values(), *policy.prohibitions)]
    return set(range(policy.observed)) - {test.attribute for rule in rules for test in rule}
