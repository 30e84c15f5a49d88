"""A run's knowledge, read-only and without an environment."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from fcqldb.acting import Actor, Carried
from fcqldb.audit.cookbook import recipe
from fcqldb.audit.difference import Difference, difference
from fcqldb.audit.explain import Explanation, explain_state, explain_step
from fcqldb.audit.life import WINDOW, FeatureLife, feature_life
from fcqldb.audit.selecting import select
from fcqldb.errors import Error, whole_number
from fcqldb.exports import export
from fcqldb.logs.reading.cell_reading import missing_texts
from fcqldb.rules.conditions import State
from fcqldb.spaces.reader import Reader, Unused
from fcqldb.store.backup import backup
from fcqldb.store.database import Database, PathLike
from fcqldb.store.runs import read_policy, read_run, set_horizon
from fcqldb.store.states import QTable

if TYPE_CHECKING:
    from fcqldb.audit.verify import Verdict
    from fcqldb.world import Environment

_LARGE_BATCH = 500


class KnowledgeBase:
    """A reader of one run. It follows a run that is still training, unless it has a `horizon`."""

    def __init__(self, path: PathLike, horizon: float | None = None) -> None:
        self.path = Path(path)
        self.horizon = horizon
        """The tick at which the views stand, if this is the past."""
        self._database = Database(path)
        if horizon is not None:
            set_horizon(self._database, horizon)
        self.run = read_run(self._database)
        self._reader = Reader(self.run.observed, missing_texts(self._database))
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

    def as_of(self, episode: int | None = None, *, steps: int | None = None) -> "KnowledgeBase":
        """The knowledge base once this many episodes, or steps, were complete."""
        if (episode is None) == (steps is None):
            raise Error("as_of takes either episode= or steps=.")
        unit, count = ("episodes", episode) if steps is None else ("steps", steps)
        count = whole_number(count, "episode" if steps is None else "steps")
        ((tick, reached),) = self.database.rows(f"audit/find_horizon_in_{unit}", count=count)
        if count > reached:
            raise Error(f"This run has completed {reached:,} {unit}, not {count:,}.")
        return self.at_tick(tick)

    def at_tick(self, tick: float) -> "KnowledgeBase":
        """Another reader, which sees the rows stamped up to a tick."""
        past = KnowledgeBase(self.database.path, tick)
        past._read_any = self._read
        return past

    def features(self) -> pd.DataFrame:
        """The live features with their best and worst actions, those that matter most first."""
        return self.database.frame("inspect/list_features")

    def summary(self) -> dict[str, Any]:
        """Episodes, steps, recent return, and the numbers of features and Q-table states."""
        (row,) = self.database.frame("inspect/summarise_run").to_dict("records")
        return {str(name): value for name, value in row.items()}

    def sql(self, text: str, parameters: Mapping[str, Any] | Sequence[Any] = ()) -> pd.DataFrame:
        """The result of one SELECT, with `?` or `:name` parameters."""
        return select(self.database, text, parameters)

    def query(self, name: str, /, **parameters: Any) -> pd.DataFrame:
        """The result of one of the cookbook's named queries."""
        return self.sql(recipe(name, parameters), parameters)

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
        masks = actor.masks(action_mask, len(states), batched)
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

    def explain(
        self,
        observation: Any = None,
        state: Carried | None = None,
        *,
        action_mask: Any = None,
        reward: Any = None,
        episode: int | None = None,
        step: int | None = None,
    ) -> Explanation:
        """Take apart the decision for one observation, or the one made at a logged step."""
        if episode is not None:
            if any(given is not None for given in (observation, state, action_mask, reward)):
                raise Error("A logged step has its own observation, memory and mask.")
            return explain_step(self, episode, 1 if step is None else step)
        if observation is None or step is not None:
            raise Error("Give either an observation, or the episode and the step of a logged one.")
        (mask,) = self.actor.masks(action_mask, 1, batched=False)
        return explain_state(self, self.state_of(observation, state, reward), mask)

    def audit(self, feature: int | str, window: int | None = None) -> FeatureLife:
        """The life of the feature with this id or rule. `window` steps are searched for support."""
        return feature_life(self, feature, WINDOW if window is None else window)

    def lineage(self) -> pd.DataFrame:
        """The family tree of every feature that has lived, each child below its parent."""
        return self.database.frame("audit/list_lineage")

    def difference(self, before: "KnowledgeBase | PathLike | int") -> Difference:
        """What changed since an episode of this run, or how this run differs from another."""
        if isinstance(before, KnowledgeBase):
            return difference(before, self)
        with open(before) if isinstance(before, str | os.PathLike) else self.as_of(before) as other:
            return difference(other, self)

    def verify(self) -> "Verdict":
        """Recompute the whole run from its log, and name the first row that disagrees."""
        from fcqldb.audit.verify import verify

        return verify(self.database.path)

    def evaluate(
        self,
        episodes: int = 100,
        deterministic: bool = False,
        max_steps: int | None = None,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Play episodes without learning. `attrs` has the mean return and its 95% interval."""
        from fcqldb.evaluation import evaluate

        with self._spare_world() as world:
            return evaluate(self, world, episodes, deterministic, max_steps, seed)

    def _spare_world(self) -> AbstractContextManager["Environment"]:
        """An environment in which playing disturbs no training."""
        from fcqldb.evaluation import rebuilt_world

        return rebuilt_world(self.run, database=self.database)

    def simplify(self, path: PathLike, **options: Any) -> "KnowledgeBase":
        """Write the policy as a short ordered rule list. `exports.simplify` has the options."""
        from fcqldb.exports.simplify import simplify

        return simplify(self, path, **options)

    def export(
        self, format: str = "sql", table: str = "observations", column: str = "action"
    ) -> str:
        """The greedy policy as `sql`, `python` or `json`. The SQL adds `column` to `table`."""
        return export(self, format, table, column)

    def report(self, path: PathLike, *, overwrite: bool = False) -> Path:
        """Write one HTML file about the run, which works offline."""
        from fcqldb.exports.report import report

        return report(self, path, overwrite)

    def backup(self, path: PathLike, *, overwrite: bool = False) -> Path:
        """Write a consistent copy of the whole run, also while it trains."""
        return backup(self.database, path, overwrite=overwrite)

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


def open(path: PathLike) -> KnowledgeBase:
    """Open a run for reading, also while it trains."""
    return KnowledgeBase(path)
