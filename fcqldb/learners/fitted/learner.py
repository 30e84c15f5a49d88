"""When a round is fitted, and what is then published: in a simulator, live, on a log or steered."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fcqldb.learners import base
from fcqldb.learners.fitted.contests import Contests
from fcqldb.learners.fitted.players import Players
from fcqldb.learners.fitted.replay import Replay
from fcqldb.learners.fitted.schedule import LEAST_GAP, Schedule
from fcqldb.learners.fitted.settings import Settings
from fcqldb.learners.given import give_features
from fcqldb.learners.history import History, history_attributes
from fcqldb.rules.conditions import Rule
from fcqldb.rules.drafts import Draft
from fcqldb.rules.policy import Feature, Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.drafts import Result
from fcqldb.store.turns import CHALLENGER, Turn, read_turn
from fcqldb.store.writer import Evidence, Store

if TYPE_CHECKING:
    from fcqldb.learners.fitted.changes import Change
    from fcqldb.learners.fitted.round import Round
    from fcqldb.learners.fitted.start import Start

BY_THE_MODEL = "by the model's account"
IDLING = 0.01
"""Without contests, a policy samples if this share of the steps went to and fro for nothing."""


class Fitted(base.Learner):
    """Between rounds it only acts."""

    Settings = Settings
    version = 3
    combine = "sum"
    table_tier = 1
    reads_continuous = True

    def __init__(self, settings: Any, store: Store) -> None:
        super().__init__(settings, store)
        self.replay = Replay(store, settings.sample_size)
        self._players, self._schedule = Players(store), Schedule.read(store)
        self._contests = Contests(store, self._players, self._schedule)
        self._added: list[Rule] = []
        if self._players.newest("model") is None:  # As in a file of an older format.
            self._schedule.round_due = LEAST_GAP

    @classmethod
    def remembered(cls, settings: base.Settings, observed: Sequence[Attribute]) -> list[Attribute]:
        assert isinstance(settings, Settings)
        return history_attributes(settings.history, observed)

    @classmethod
    def memory(cls, settings: base.Settings, policy: Policy) -> History | None:
        return History(policy) if len(policy.attributes) > policy.observed else None

    def acting(self) -> Policy:
        return self._players.acting

    def published(self) -> Policy:
        return self._players.published

    def seed_episode(self, episode: int) -> int:
        store, turn = self.store, self._players.turn
        if episode == store.episode:
            store.flush()
            turn = read_turn(store.database, store.tick - store.step + 1)[1]
        return turn.seed_episode or episode

    def first_needed_tick(self) -> int:
        return self.replay.first_new_tick

    def begin(self) -> None:
        if self.settings.start is None:
            self.store.adopt((), "given", Evidence())
        give_features(self, self.settings.features)
        if self.settings.start is not None:
            self._start.publish()
        self._added.clear()
        self._players.refresh()

    @cached_property
    def _start(self) -> "Start":
        from fcqldb.learners.fitted.start import Start

        return Start(self.store, self._players, self.settings.start)

    def resume(self, steps: Sequence[base.Step]) -> None:
        if self._contests.is_playing:
            played = min(self.store.tick - int(self._players.turn_tick), len(steps))
            self._contests.rewards = [step.reward for step in steps[len(steps) - played :]]

    def rebuild(self) -> None:
        self.replay.refill()

    def learn(self, step: base.Step) -> None:
        if self.store.tick >= self._schedule.round_due and not self._contests.is_playing:
            self.is_in_round = True
            made = self._watched_round()
            is_first = self._players.holder.contest_id is None
            skips_contest = made.fills_table and self.settings.start is None
            if skips_contest and self._players.holder.kind == "model":
                self._contests.close()
                self._players.publish(Turn(CHALLENGER, made.model_id), Result(), BY_THE_MODEL)
            elif is_first or skips_contest or not made.batch.is_sequence:
                self._publish(made, False, BY_THE_MODEL)
            elif self._contests.is_due and not made.fills_table:
                self._shorten(made, self._contests.sampling_pays)
                self._contests.open()
            self.is_in_round = False
        self._contests.follow(step.reward)

    def finish_episode(self) -> None:
        self._contests.finish_episode()

    def learn_live(self, is_late: bool) -> None:
        """Follow an episode that was decided live. Rewards come late, so nothing is contested.

        An episode `is_late` if later decisions were learned from before it.
        """
        store = self.store
        if is_late:
            ticks = range(store.tick - store.step + 1, store.tick + 1)
            store.buffers["late_step"] += [(tick,) for tick in ticks]
        if store.tick >= self._schedule.round_due:
            made = self._watched_round()
            self._publish(made, self._goes_in_circles(made), "it decides live")

    def settle(self, changes: Sequence["Change"] = ()) -> None:
        """Fit all the logged steps, but those that some `changes` make void, and publish."""
        from fcqldb.learners.fitted.round import PASSES

        made = self._round()
        if changes:
            made.set_aside(changes)
        self._fit(made, PASSES)
        self._publish(made, self._goes_in_circles(made), "it was fitted to a log", thorough=True)

    def added(self, feature: Feature) -> None:
        super().added(feature)
        self._added.append(feature.rule)

    def steered(self) -> None:
        """Publish at once if a published feature was banned, or if an added one proves useful."""
        store = self.store
        self._contests.close()
        self._players.refresh()
        if self._players.holder.contest_id is not None:
            if store.database.row("fitted/count_banned_features", tick=store.now).features:
                if self._players.start_holds:
                    self._start.renew()
                else:
                    self._refit()
            elif self._added and store.tick:
                self._refit(only_for=set(self._added))
        self._added.clear()

    def change(self, settings: Any, names: set[str]) -> None:
        """Refit at once where the published policy could keep an old value by winning contests."""
        self.settings = settings
        if "sample_size" in names:
            self.replay.resize(settings.sample_size)
        if "env" in names:
            self._schedule.changed_tick = self.store.tick
            self._schedule.postpone_round(self.store.tick)
            self._contests.close()
        features = sum(bool(feature.rule) for feature in self.store.policy.features.values())
        is_too_long = "max_features" in names and features > settings.max_features
        if "max_features" in names:
            self._contests.close()
        if self.store.tick and (is_too_long or "discount" in names):
            self._refit(is_forced=is_too_long)

    def _refit(self, only_for: set[Rule] | None = None, is_forced: bool = False) -> None:
        made, holder = self._round(), self._players.holder
        self._fit(made)
        rules = {member.rule for entry in made.model.entries for member in entry.members}
        if only_for is None or only_for & rules:
            self._publish(made, bool(holder.sampled), "it was steered", True, is_forced)

    def _round(self) -> "Round":
        from fcqldb.learners.fitted.round import Round  # Deciding alone needs no SciPy.

        rules = list(self._added)
        if self._players.start_holds:
            features = self.store.policy.features.values()
            rules += [feature.rule for feature in features][: self.settings.max_features]
        return Round(self.store, self.settings, self.replay, rules)

    @property
    def _last_model(self) -> Draft | None:
        newest = self._players.newest("model")
        return None if newest is None else self._players.draft(newest.draft_id)

    def _watched_round(self) -> "Round":
        made = self._round()
        if changes := made.watch(self._last_model):
            self._schedule.changed_tick = min(change.since_tick for change in changes)
            self._contests.close()
        self._fit(made)
        return made

    def _fit(self, made: "Round", passes: int = 1) -> None:
        guide_id = self._players.holder.draft_id if self._players.start_holds else None
        made.fit(self._last_model, passes, guide_id)
        self._players.take_up(made.model_id, made.model)
        self._schedule.postpone_round(self.store.tick, made.haste)
        self._schedule.write(self.store)

    def _shorten(self, made: "Round", draws: bool, thorough: bool = False) -> tuple[int, bool]:
        players = self._players
        rows = players.newest("short"), players.holder
        last = sorted({row.draft_id for row in rows if row and row.kind == "short"})
        made.sample(draws, thorough)
        if players.start_holds:
            self._start.renew(made)
        return made.shorten(list(map(players.draft, last)), self._schedule.penalty, draws, thorough)

    def _publish(
        self, made: "Round", draws: bool, reason: str, thorough: bool = False, forced: bool = False
    ) -> None:
        """Without a contest: the short policy if the model rates it near enough, else the model.

        Unless `forced`, a starting policy stays until the model is sure of a better one.
        """
        self._contests.close()
        players = self._players
        short_id, will_do = self._shorten(made, draws, thorough)
        entrant = players.entrant(CHALLENGER, short_id if will_do else made.model_id, draws)
        if forced or not players.start_holds or self._start.is_beaten(entrant, made):
            players.publish(entrant, Result(), reason)

    def _goes_in_circles(self, made: "Round") -> bool:
        """Whether a greedy policy may do so, so that it is better to sample."""
        if not made.batch.is_sequence:
            return False
        return bool(self.store.database.row("fitted/measure_idling").share > IDLING)
