"""A run's file, open for reading, with its policy ready to act."""

import sqlite3
from contextlib import ExitStack, suppress
from functools import partial
from random import Random, SystemRandom
from typing import TYPE_CHECKING, Any, Self, TypeVar

from fcqldb.errors import Error, whole_number
from fcqldb.rules.columns import values_batch
from fcqldb.rules.policy import Mask
from fcqldb.rules.scorecard import places_read
from fcqldb.spaces.actions import narrowed
from fcqldb.spaces.reader import Reader, Unused
from fcqldb.spaces.values import State
from fcqldb.store.database import Database, PathLike
from fcqldb.store.run import Run, read_policy, read_run, set_horizon, with_seen_types
from fcqldb.store.states import QTable
from fcqldb.training.acting import Actor, Carried, Way, shown_order
from fcqldb.training.masks import KnownMasks

if TYPE_CHECKING:
    import pandas as pd

Other = TypeVar("Other", bound="OpenRun")
RECENT_EPISODES = 100
_LARGE_BATCH = 500
_FRESH = SystemRandom()
_GIVE_MASK = "Pass action_mask=, or --mask to `fcqldb explain`."


class OpenRun:
    """What auditing, exporting and reporting need of a run. The public classes extend it."""

    def __init__(self, path: PathLike, horizon: float | None = None) -> None:
        self.horizon = horizon
        """The tick at which the views stand, if this is the past."""
        self._database = Database(path)
        self.path = self._database.place
        self._described: tuple[int, Run, Reader, Way] | None = None
        self._loaded: tuple[Run, Actor, QTable] | None = None
        self._read_like: OpenRun | None = None
        self._known_masks = KnownMasks()
        with ExitStack() as on_failure:
            on_failure.callback(self._database.close)
            if horizon is not None:
                set_horizon(self._database, horizon)
            try:
                self._random = Random(f"predict {self.run.seed}")
            except (ValueError, LookupError, TypeError) as error:
                raise self._database.damaged(f"its description fails with {error!r:.200}") from None
            on_failure.pop_all()

    @property
    def database(self) -> Database:
        """The read-only connection."""
        return self._database

    @property
    def run(self) -> Run:
        """The run as the file now describes it. A writer may add actions and read rules."""
        return self._description()[0]

    @property
    def _reader(self) -> Reader:
        return self._description()[1]

    @property
    def way(self) -> Way:
        """How the published policy chooses."""
        return self._description()[2]

    @property
    def listed(self) -> Mask:
        """The actions that may be chosen at all. Only a `Live` leaves some out."""
        return None

    @property
    def known_masks(self) -> KnownMasks:
        """What the run's steps say of its environment's masks."""
        self._known_masks.follow(self.database, self.run)
        return self._known_masks

    def _description(self) -> tuple[Run, Reader, Way]:
        database = self._database
        # Once the file is closed, the last description stands.
        with database.explaining_errors(), suppress(sqlite3.ProgrammingError):
            version = database.data_version()
            if self._described is None or self._described[0] != version:
                with database.transaction():
                    run = with_seen_types(database, read_run(database))
                    self._described = (version, run, Reader(run.observed), Way.of(database))
        assert self._described is not None
        return self._described[1:]

    @property
    def actor(self) -> Actor:
        """The policy as the file now has it."""
        return self._current()[0]

    def _current(self) -> tuple[Actor, QTable]:
        with self.database.transaction():
            run = self.run
            if self._loaded is None or self._loaded[0] is not run:
                policy, table = read_policy(self._database, run)
                self._loaded = (run, Actor.of(run, policy, self._random), table)
        self._loaded[2].trim()
        return self._loaded[1:]

    def at_tick(self, tick: float) -> "OpenRun":
        """Another reader, which sees the rows stamped up to a tick."""
        return self._reading_alike(OpenRun(self.database.own_file(), tick))

    def _reading_alike(self, other: Other) -> Other:
        """An agent reads observations through its attribute function, and so does its past."""
        is_agent = type(self)._read is not OpenRun._read
        other._read_like = self if is_agent else self._read_like
        return other

    def summary(self, last: int = RECENT_EPISODES) -> dict[str, Any]:
        """Episodes, steps, training's score over the `last` episodes, and the policy's size."""
        database, last = self.database, whole_number(last, "last", least=1)
        with database.transaction():
            progress = database.row("inspect/read_progress", last=last)
            return {**progress._asdict(), **database.row("inspect/count_knowledge")._asdict()}

    def predict(
        self,
        observation: Any,
        state: Carried | None = None,
        episode_start: Any = None,
        deterministic: bool | None = None,
        *,
        action_mask: Any = None,
        reward: Any = None,
        generator: Any = None,
    ) -> tuple[Any, Carried | None]:
        """Choose an action, or an array of them for a batch, and return it with the memory.

        `observation` is a raw observation, a batch of them, or named attributes in a mapping or a
        DataFrame. Pass the returned memory back as `state` on the next step of the episode.

        It chooses as the published policy does, unless `deterministic` forces the greedy action or
        a draw. Each draw is one call of `generator.random()`.

        Where the environment has masks and none is given, it goes by those of the run's steps, and
        refuses if they do not settle the choice.
        """
        every = action_mask is None and self.known_masks.are_needed
        actor, states, batched = self._states(observation, state, episode_start, reward, every)
        way = self.way
        masks = self._masks(actor, states, batched, observation, action_mask, deterministic)
        drawer = Actor(actor.policy, None, self.draws(generator, deterministic), way.drawing)
        chosen = drawer.choose_all(states, masks, way.is_greedy(deterministic))
        carried = None if actor.memory is None else tuple(zip(states, chosen, strict=True))
        return (
            actor.native(chosen) if batched else actor.policy.actions[chosen[0]].native()
        ), carried

    def _masks(
        self,
        actor: Actor,
        states: list[State],
        batched: bool,
        observation: Any,
        action_mask: Any,
        deterministic: bool | None = None,
    ) -> list[Mask]:
        """Each row's mask: as it was given, or else as the run knows it."""
        way, listed, rows = self.way, self.listed, len(states)
        masks = actor.masks(action_mask, rows, batched, observation, way.offers)
        if listed is not None:
            masks = [narrowed(mask, listed) for mask in masks]
        if action_mask is not None or not (known := self.known_masks).are_needed:
            return masks
        is_greedy = way.is_greedy(deterministic)
        carried = actor.carry_masks(observation, rows, batched, way.offers)
        return [
            mask if has_own else known.of(actor.policy, state, listed, is_greedy, _GIVE_MASK)
            for state, mask, has_own in zip(states, masks, carried, strict=True)
        ]

    def draws(self, generator: Any, deterministic: bool | None) -> Any:
        """What draws the actions. Only `deterministic=False` follows the run's seed.

        With a seed by default, a program that opens the file for each decision would always get
        the same draw, and so would not sample at all.
        """
        if generator is None:
            return _FRESH if deterministic is None else self._random
        if not callable(getattr(generator, "random", None)):
            raise Error(
                "generator= must be a random.Random or a NumPy Generator, "
                f"not {type(generator).__name__}."
            )
        return generator

    def action_values(
        self, observation: Any, state: Carried | None = None, *, reward: Any = None
    ) -> "pd.Series[float] | pd.DataFrame":
        """The value of each action, indexed by the action. A batch gives a row an observation."""
        import pandas as pd

        actor, states, batched = self._looked_at(observation, state, reward)
        order = shown_order(actor.policy.actions)
        actions = pd.Index([actor.policy.actions[index].value for index in order], name="action")
        rows = values_batch(actor.policy.model or actor.policy, states)[order].T
        if not batched:
            return pd.Series(rows[0], index=actions, name="value")
        index = observation.index if isinstance(observation, pd.DataFrame) else None
        return pd.DataFrame(rows, index=index, columns=actions)

    def state_of(self, observation: Any, state: Carried | None, reward: Any) -> State:
        """The state, memory included, in which one observation puts the policy."""
        _, states, _ = self._looked_at(observation, state, reward)
        if len(states) != 1:
            raise Error(f"Give one observation here, not a batch of {len(states)}.")
        return states[0]

    def _looked_at(
        self, observation: Any, state: Carried | None, reward: Any
    ) -> tuple[Actor, list[State], bool]:
        # Looking must not move the draws, so that `predict` goes on to choose from these states.
        draws = self._random.getstate()
        try:
            return self._states(observation, state, None, reward, every=True)
        finally:
            self._random.setstate(draws)

    def _states(
        self,
        observation: Any,
        state: Carried | None,
        episode_start: Any,
        reward: Any,
        every: bool = False,
    ) -> tuple[Actor, list[State], bool]:
        """Unless `every` attribute is asked for, a large batch reads only those that decide."""
        actor, table = self._current()
        observed, batched = self._read(
            observation, None if every else partial(_unused_attributes, actor, table)
        )
        if len(observed) >= _LARGE_BATCH:
            table.load()
        return actor, actor.states(observed, state, episode_start, reward), batched

    def _read(self, observation: Any, unused: Unused | None = None) -> tuple[list[State], bool]:
        if self._read_like is not None:
            return self._read_like._read(observation, unused)
        return self._reader.read_any(observation, unused)

    def close(self) -> None:
        """Release the file."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _unused_attributes(actor: Actor, table: QTable, rows: int) -> set[int]:
    """Those that nothing reads, if the batch is large and no whole state is ever looked up."""
    if rows < _LARGE_BATCH or actor.memory is not None:
        return set()
    table.load()
    if not table.is_empty:
        return set()
    policy = actor.policy
    reads = [feature.rule for feature in (*policy.features.values(), *policy.prohibitions)]
    unused = set(range(policy.observed))
    for read in [*reads, *(policy.scorecard.inputs if policy.scorecard else ())]:
        unused.difference_update(places_read(read))
    return unused
