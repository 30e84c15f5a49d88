"""A knowledge base with an environment to learn in. It is its file's only writer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import gymnasium as gym
import pandas as pd

from fcqldb.errors import Error, whole_number
from fcqldb.knowledge import KnowledgeBase
from fcqldb.learners import DEFAULT, learner_class
from fcqldb.logs.joining import join, name_environment
from fcqldb.spaces.reader import Unused
from fcqldb.spaces.values import State
from fcqldb.store.database import Database, PathLike
from fcqldb.store.run import Run, read_run, write_action_type
from fcqldb.store.states import QTable
from fcqldb.training.acting import Actor
from fcqldb.training.joining import world_for
from fcqldb.training.loop import Callback, Loop, describe_run
from fcqldb.training.making import (
    Env,
    Factory,
    Recipe,
    arguments,
    make_environment,
    recipe,
    restored,
    stored_id,
)
from fcqldb.training.resuming import (
    check_same_environment,
    check_same_settings,
    check_same_spaces,
    is_environment_of,
)
from fcqldb.training.signals import deferred_signals
from fcqldb.training.steering import change_environment, set_settings, steer
from fcqldb.training.world import DEFAULT_ENVIRONMENT, AttributeFunction, Environment
from fcqldb.versions import versions

DEFAULT_EPISODES = 2000


class Agent(KnowledgeBase):
    """Creates a run, or resumes the one in the file. On resume, what is left out is as stored.

    `changed_env` lets a run go on in another environment with the same attributes and actions.
    """

    def __init__(
        self,
        path: PathLike,
        env: Env | Factory | str | None = None,
        learner: str | None = None,
        seed: int | None = None,
        *,
        env_kwargs: Mapping[str, Any] | None = None,
        attributes: Sequence[str] | AttributeFunction | None = None,
        keep_steps: int | None = None,
        changed_env: bool = False,
        **settings: Any,
    ) -> None:
        if seed is not None:
            seed = whole_number(seed, "seed")
        if not isinstance(changed_env, bool):
            raise Error(f"changed_env is True or False, not {changed_env!r:.80}.")
        self._learning = False
        with ExitStack() as self._resources:
            self._writer = Database(path, write=True)
            self._resources.callback(self._writer.close)
            stored = None if self._writer.is_new else read_run(self._writer)
            if stored is not None:
                check_same_settings(stored, learner, seed, settings)
            made, made_by = self._open_environment(stored, env, env_kwargs)
            self._world = world_for(self._writer, stored, made, attributes)
            self._made_by, new_run = made_by, None
            if stored is None:
                new_run = self._describe(learner or DEFAULT, seed or 0, settings, made_by)
            else:
                if not changed_env:
                    check_same_environment(stored, made_by)
                check_same_spaces(stored, self._world)
            with self._writer.transaction():
                self._loop: Loop | None = join(Loop(self._writer, new_run), self._world)
                write_action_type(self._writer, self._world.actions)
                if changed_env and stored is not None and not is_environment_of(stored, made_by):
                    change_environment(self._loop, *made_by)
                if keep_steps is not None:
                    self._loop.keep_steps(keep_steps)
            super().__init__(self._writer.place)
            self._resources.callback(self._database.close)
            self._writer.stand_by()
            self._resources = self._resources.pop_all()

    def _open_environment(
        self, stored: Run | None, env: Env | Factory | str | None, kwargs: Mapping[str, Any] | None
    ) -> tuple[Env, Recipe]:
        """Take or make the environment, and note in `_source` how to make another."""
        self._source: tuple[str | Factory | None, Mapping[str, Any]]
        if isinstance(env, gym.Env):
            if kwargs:
                raise Error("env_kwargs goes with an id or a factory, not with an environment.")
            name, kwargs = recipe(env)
            self._source = name, restored(kwargs)
            return env, (name, kwargs)
        if env is None:
            env = DEFAULT_ENVIRONMENT if stored is None else stored_id(stored)
        if isinstance(env, str):
            kwargs = arguments(stored, env, kwargs)
        elif not callable(env):
            raise Error(
                "env must be a Gymnasium environment, its id, or a function that makes one, "
                f"not {type(env).__name__}."
            )
        self._source = env, dict(kwargs or {})
        made = make_environment(*self._source)
        self._resources.callback(made.close)
        name, kwargs = recipe(made, made_from_id=isinstance(env, str))
        return made, (env if name and isinstance(env, str) and ":" in env else name, kwargs)

    def _describe(self, learner: str, seed: int, settings: dict[str, Any], made_by: Recipe) -> Run:
        world = self._world
        if world.is_continuous and not learner_class(learner).reads_continuous:
            raise Error(
                f"{learner} needs discrete observations, and this environment has a continuous "
                "Box space. Use the fitted learner."
            )
        return describe_run(learner, settings, seed, world.attributes, world.actions, made_by)

    @contextmanager
    def writing(self) -> Iterator[Loop]:
        """One transaction on the run. If it fails, all in memory is rebuilt from the file."""
        if self._learning:
            raise Error("A callback may read the agent, but not change it or make it learn.")
        try:
            with self._writer.transaction():
                self._loop = self._loop or Loop(self._writer)
                yield self._loop
                self._loop.store.flush()
        except BaseException:
            self._loop = None
            raise

    def learn(
        self,
        episodes: int | None = None,
        steps: int | None = None,
        callback: Callback | None = None,
    ) -> "Agent":
        """Learn until the run has this many episodes, or steps, in all: 2,000 episodes if neither.

        `callback` gets each finished `Episode`, and stops the learning by returning False.
        """
        if episodes is not None and steps is not None:
            raise Error("Give episodes or steps, not both.")
        if episodes is None and steps is None:
            episodes = DEFAULT_EPISODES
        last_episode = math.inf if episodes is None else whole_number(episodes, "episodes")
        last_step = math.inf if steps is None else whole_number(steps, "steps")
        with deferred_signals(self._stop, self._is_in_round) as caught, self.writing() as loop:
            store = loop.store
            if store.finished_episodes < last_episode and store.tick < last_step:
                name_environment(loop, self._made_by)
                store.note("started", versions())
                loop.stopping, self._learning = bool(caught), True
                try:
                    loop.run(self._world, last_episode, last_step, callback)
                finally:
                    self._learning = False
                store.note("stopped", caught[0].name if caught else None)
        return self

    def _stop(self) -> None:
        if self._loop is not None:
            self._loop.stopping = True

    def _is_in_round(self) -> bool:
        """A round can take seconds. A resume repeats it, with the steps since the last commit."""
        return self._loop is not None and self._loop.learner.is_in_round

    def add(self, rule: str, reason: str | None = None) -> int:
        """Add a feature, which the learner may later remove, and return its id."""
        return self._steer("add", rule, None, reason)

    def pin(self, feature: int | str, reason: str | None = None) -> int:
        """Keep the feature with this id or rule from being removed, adding it if need be."""
        return self._steer("pin", feature, None, reason)

    def ban(self, feature: int | str, reason: str | None = None) -> int:
        """Remove a feature, keep its rule from being adopted again, and return the ban's id."""
        return self._steer("ban", feature, None, reason)

    def forbid(self, action: Any, where: str = "TRUE", reason: str | None = None) -> int:
        """Forbid an action, by name or value, where a rule holds. Return the prohibition's id."""
        return self._steer("forbid", where, action, reason)

    def lift(self, restriction: int | str, action: Any = None, reason: str | None = None) -> int:
        """End the prohibition or the ban with this id or rule."""
        return self._steer("lift", restriction, action, reason)

    def set(self, /, *, reason: str | None = None, **settings: Any) -> "Agent":
        """Change settings from the next step on, as an audited event."""
        with self.writing() as loop:
            set_settings(loop, settings, reason)
        return self

    def _steer(self, verb: str, target: int | str, action: Any, reason: str | None) -> int:
        with self.writing() as loop:
            return steer(loop, verb, target, action, reason)

    def simplify(self, path: PathLike, **options: Any) -> KnowledgeBase:
        """Write the policy as a short ordered rule list, tried in the agent's environment."""
        with self._spare_world() as world:
            return super().simplify(path, **{"world": world, **options})

    @contextmanager
    def _spare_world(self) -> Iterator[Environment]:
        """A fresh copy if there is a factory or an episode to spare, and else the agent's own."""
        own, (source, kwargs) = self._world, self._source
        is_busy = not self._learning and self._loop is not None and self._loop.position is not None
        if source is not None and (is_busy or callable(source)):
            made = make_environment(source, kwargs)
            if made.unwrapped is not own.env.unwrapped:
                with made:
                    world = world_for(self.database, self.run, made, own.naming)
                    check_same_spaces(self.run, world)
                    yield world
                return
        if self._loop is not None:
            self._loop.position = None  # An open episode will be replayed.
        yield own

    @property
    def database(self) -> Database:
        if self._learning and self._loop is not None and not self._writer.is_inherited:
            self._loop.store.commit()
        return self._database

    def _current(self) -> tuple[Actor, QTable]:
        loop = None if self._writer.is_taken_over else self._loop
        if loop is None or loop.learner.published() is not loop.store.policy:
            return super()._current()
        if not self._learning:
            loop.store.table.trim()
        return Actor(loop.store.policy, loop.memory, self._random), loop.store.table

    def _read(self, observation: Any, unused: Unused | None = None) -> tuple[list[State], bool]:
        function = self._world.function
        names = [attribute.name for attribute in self.run.observed]
        is_named = isinstance(observation, Mapping) and all(name in observation for name in names)
        if function is None or is_named or isinstance(observation, pd.DataFrame | pd.Series):
            return super()._read(observation, unused)
        try:
            raws, batched = self._world.unbatch(observation)
            named = [function(raw, {}) for raw in raws]
        except Exception as error:
            raise Error(
                f"The attribute function failed on this observation, with an empty info "
                f"({error!r}). Pass named attributes instead."
            ) from error
        return [self._reader.read_named(mapping) for mapping in named], batched

    def __reduce__(self) -> tuple[Any, ...]:
        if self._world.function is not None:
            raise Error(
                "An agent is pickled as a reader of its file, which lacks the attribute function. "
                "Pickle fcqldb.open(agent.path), and give that named attributes."
            )
        return super().__reduce__()

    def close(self) -> None:
        """Release the file and its lock, and close an environment that the agent made."""
        if not self._writer.is_inherited:
            self._loop = None
            self._resources.close()
