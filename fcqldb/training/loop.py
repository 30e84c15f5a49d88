"""The one learning loop: act from the store's policy, log the step, and let the learner learn."""

import math
from collections.abc import Callable, Sequence
from random import Random
from time import monotonic
from typing import NamedTuple

from fcqldb.errors import Error, whole_number
from fcqldb.learners import checked_settings, learner_class
from fcqldb.learners.base import Step
from fcqldb.rules.policy import Mask, draw_index
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.layout import WORKING
from fcqldb.store.retention import Retention
from fcqldb.store.run import Run, write_run
from fcqldb.store.states import read_states
from fcqldb.store.turns import without_cautions
from fcqldb.store.writer import ABANDONED, OPEN, TERMINATED, TRUNCATED, Store
from fcqldb.training.world import World
from fcqldb.versions import arithmetic

COMMIT_SECONDS = 0.5


class Episode(NamedTuple):
    """A finished episode, as a callback sees it."""

    episode: int
    steps: int
    total_reward: float
    total_steps: int

    @property
    def reward_per_step(self) -> float:
        """The score of a task that never ends."""
        return self.total_reward / self.steps


Callback = Callable[[Episode], bool | None]


def episode_draws(seed: int, episode: int, purpose: str = "train") -> tuple[int, Random]:
    """An episode's environment seed and its stream of draws: one to start, then three a step."""
    random = Random(f"{purpose} {seed} {episode}")
    return random.getrandbits(32), random


def describe_run(
    learner: str,
    settings: dict[str, object],
    seed: int,
    observed: Sequence[Attribute],
    actions: Sequence[Action],
    environment: tuple[str | None, dict[str, object]] | None = None,
) -> Run:
    """Check a new run's settings, and complete its description from its learner."""
    kind, checked = learner_class(learner), checked_settings(learner, settings)
    remembered = kind.remembered(checked, observed)
    for name in {a.name for a in observed} & {a.name for a in remembered}:
        raise Error(f"The attribute name {name!r} is needed by the learner's memory; rename it.")
    name_and_kwargs = environment or (None, {})
    form = (kind.combine, kind.table_tier)
    stored = checked.model_dump(mode="json")
    return Run(learner, seed, *name_and_kwargs, *form, stored, observed, remembered, actions)


class Loop:
    """A run in progress. Use it inside a transaction, and make a new one after a rollback.

    The learner's working tables are made again from the history if asked to `rebuild`, and when a
    new stretch begins. So a stretch inherits nothing that its replay would not have.
    """

    def __init__(
        self, database: Database, new_run: Run | None = None, *, rebuild: bool = False
    ) -> None:
        if new_run is not None:
            write_run(database, new_run)
        self.store = store = Store(database)
        kind = learner_class(store.run.learner)
        self.settings = checked_settings(store.run.learner, store.run.settings)
        now = {"tick": store.tick, "version": kind.version, "arithmetic": arithmetic()}
        for stretch in database.rows("store/write_stretch", **now):
            rebuild = rebuild or (new_run is None and stretch.has_whole_log)
        for name in WORKING if rebuild else ():
            database.driver.execute(f'DELETE FROM "{name}"')
        self.learner = kind(self.settings, store)
        if rebuild:
            self.learner.rebuild()
        self.memory = kind.memory(self.settings, store.policy)
        self._retention = Retention(store)
        self._mark: object = None
        self.stopping = False
        """Set this, from a signal handler for instance, to stop after the present step."""
        self.position: tuple[State, Mask, Random] | None = None
        """Where the world stands in the open episode. None if it must be replayed to there."""
        if new_run is not None:
            self.learner.begin()
            store.flush()
        elif store.ending == OPEN:
            self.learner.resume([step for step, _, _ in self._open_steps()[0]])

    def change(self, run: Run, names: set[str]) -> None:
        """Go on with a description in which these settings differ."""
        self.store.run = run
        self.settings = checked_settings(run.learner, run.settings)
        self.learner.change(self.settings, names)
        self.memory = self.learner.memory(self.settings, self.store.policy)

    def keep_steps(self, steps: int) -> None:
        """From now on drop all but about the last so many steps, or with 0 drop none."""
        self._retention.limit(whole_number(steps, "keep_steps"))

    def run(
        self,
        world: World,
        episodes: float = math.inf,
        steps: float = math.inf,
        callback: Callback | None = None,
    ) -> None:
        """Learn until the run has that many episodes or steps in all, and commit."""
        store = self.store
        self._commit_at = monotonic() + COMMIT_SECONDS
        self._bounds = without_cautions(store.database, store.policy)
        mark = getattr(world, "mark", lambda: None)
        if self.position is not None and mark() != self._mark:
            self.position = None  # Someone has used the environment since the last call.
        while store.finished_episodes < episodes and store.tick < steps and not self.stopping:
            self._play(world, steps)
            if store.ending != OPEN and callback is not None:
                episode = Episode(store.episode, store.step, store.total_reward, store.tick)
                try:
                    answer = callback(episode)
                except Exception:
                    store.commit()
                    raise
                if answer is not None and not answer:
                    break
        store.commit()
        self._mark = None if self.position is None else mark()

    def _play(self, world: World, last_tick: float) -> None:
        """Play until the episode ends or the run must stop."""
        store, policy, memory = self.store, self._bounds, self.memory
        acting, learn, log_step = self.learner.acting, self.learner.learn, store.log_step
        max_steps = self.settings.max_steps or world.max_steps
        taken = store.step if store.ending == OPEN else 0
        try:
            position = self.position or (self._replay if taken else self._start)(world)
            if position is None:
                self.abandon()
                return
            state, mask, random = position
            allowed = policy.allowed(state, mask)
        except Error as error:
            raise self._stopped_by(error, taken) from error.__cause__
        draw = random.random
        self.position = None
        while True:
            case, probabilities = acting().probabilities(state, allowed)
            action = draw_index(probabilities, draw())
            try:
                next_state, next_mask, reward, terminated, truncated = world.step(action)
                memory_draw = draw()
                if memory is not None:
                    next_state = memory.advance(state, action, reward, next_state, memory_draw)
                next_allowed = None if terminated else policy.allowed(next_state, next_mask)
            except Error as error:
                raise self._stopped_by(error, taken) from error.__cause__
            taken += 1
            cut = truncated or taken >= max_steps
            ending = TERMINATED if terminated else TRUNCATED if cut else OPEN
            chance = min(probabilities[action], 1.0)
            log_step(state, action, chance, reward, next_state, ending, case, mask, next_mask)
            learn(
                Step(
                    state, action, reward, next_state, terminated, allowed, next_allowed, case,
                    draw(),
                )
            )  # fmt: skip
            if ending != OPEN:
                self.learner.finish_episode()
                if self._retention.steps:
                    self._retention.apply(self.learner.first_needed_tick())
            if monotonic() >= self._commit_at:
                store.commit()
                self._commit_at = monotonic() + COMMIT_SECONDS
            if ending != OPEN:
                return
            state, mask, allowed = next_state, next_mask, next_allowed
            if self.stopping or store.tick >= last_tick:
                self.position = (state, mask, random)
                return

    def _stopped_by(self, error: Error, taken: int) -> Error:
        """Keep every step before the one that failed, and say which one that was."""
        message = f"Episode {self.store.finished_episodes + 1}, step {taken + 1}: {error}"
        self.store.note("failed", message)
        self.store.commit()
        return Error(message)

    def _start(self, world: World) -> tuple[State, Mask, Random]:
        seed, random = self._draws(self.store.episode + 1)
        state, mask = world.reset(seed)
        draw = random.random()
        return (state if self.memory is None else self.memory.start(state, draw)), mask, random

    def _draws(self, episode: int) -> tuple[int, Random]:
        run_seed, twin = self.store.run.seed, self.learner.seed_episode(episode)
        seed, random = episode_draws(run_seed, episode)
        return (seed if twin == episode else episode_draws(run_seed, twin)[0]), random

    def _replay(self, world: World) -> tuple[State, Mask, Random] | None:
        """Bring the world to the end of the open episode's log. None if it answers differently."""
        steps, seed, random = self._open_steps()
        observed = self.store.policy.observed
        first, mask, _ = steps[0]
        if world.reset(seed) != (first.state[:observed], mask):
            return None
        for step, _, mask in steps:
            logged = (step.next_state[:observed], mask, step.reward, False, False)
            if world.step(step.action) != logged:
                return None
        return step.next_state, mask, random

    def _open_steps(self) -> tuple[list[tuple[Step, Mask, Mask]], int, Random]:
        """The open episode's steps with their masks, its seed, and its draws after those steps."""
        store = self.store
        store.flush()
        allowed = without_cautions(store.database, store.policy).allowed
        first = store.tick - store.step + 1
        rows = store.database.rows("store/read_steps", first=first, last=store.tick)
        ids = [row.state_id for row in rows] + [rows[-1].next_state_id]
        states = read_states(store.database, ids)
        seed, random = self._draws(store.episode)
        random.random()
        steps = []
        for row in rows:
            state, next_state = states[row.state_id], states[row.next_state_id]
            masks = allowed(state, row.mask), allowed(next_state, row.next_mask)
            draw = [random.random() for _ in range(3)][-1]
            step = Step(
                state, row.action_id, row.reward, next_state, False, *masks, row.chooser, draw
            )
            steps.append((step, row.mask, row.next_mask))
        return steps, seed, random

    def abandon(self) -> None:
        """Close the open episode, if there is one, as truncated where it stands."""
        if self.store.ending == OPEN:
            self.position = None
            self.store.end_episode(ABANDONED)
            self.store.note("abandoned", f"episode {self.store.episode} could not be continued")
            with self.store.between_steps():
                self.learner.finish_episode()


def name_actions(logged: Database, loop: Loop) -> Loop:
    """Give the actions the names that they had at this point of a logged run."""
    scratch = loop.store.database
    loop.store.flush()
    after = max((row.log_event_id for row in scratch.rows("logs/read_log_events")), default=0)
    for row in logged.rows("audit/list_earlier_action_names", after=after):
        scratch.rows("audit/write_action_name", action_id=row.action_id, name=row.name)
    return Loop(scratch)
