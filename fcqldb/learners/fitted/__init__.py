"""FCQL for delayed rewards: a baseline, and features for the differences between actions.

`round.py` has a round from top to bottom, `schedule.py` who plays between two rounds, and
`constants.py` every constant.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fcqldb.learners import base
from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.contests import Entrant
from fcqldb.learners.fitted.sampling import Sampler
from fcqldb.learners.fitted.schedule import Schedule
from fcqldb.learners.fitted.settings import Settings
from fcqldb.learners.given import give_features
from fcqldb.learners.history import History, history_attributes
from fcqldb.rules.policy import Feature, Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.writer import ABANDONED, Evidence, Store

if TYPE_CHECKING:
    from fcqldb.learners.fitted.changes import Change
    from fcqldb.learners.fitted.drafting import Drafter
    from fcqldb.learners.fitted.round import Kind


class Fitted(base.Learner):
    """Between rounds it only acts. A round makes a draft, and a contest may publish that."""

    Settings = Settings
    version = 2
    combine = "sum"
    table_tier = 1
    reads_continuous = True

    def __init__(self, settings: base.Settings, store: Store) -> None:
        super().__init__(settings, store)
        self._facts = store.policy.parameters
        self.sampler = Sampler(store)
        self._added: list[Feature] = []
        self._schedule = Schedule(store, self._explore_round)

    def _explore_round(self) -> None:
        self.is_in_round = True
        self._drafter.explore()
        self.is_in_round = False

    @property
    def _drafter(self) -> "Drafter":
        from fcqldb.learners.fitted.drafting import Drafter  # Deciding alone needs no SciPy.

        return Drafter(self.store, self.settings, self._schedule, self.sampler)

    @classmethod
    def remembered(cls, settings: base.Settings, observed: Sequence[Attribute]) -> list[Attribute]:
        assert isinstance(settings, Settings)
        return history_attributes(settings.history, observed)

    @classmethod
    def memory(cls, settings: base.Settings, policy: Policy) -> History | None:
        return History(policy) if len(policy.attributes) > policy.observed else None

    def acting(self) -> Policy:
        return self._schedule.acting

    def published(self) -> Policy:
        return self._schedule.published

    def first_needed_tick(self) -> int:
        return self.sampler.first_needed_tick

    def begin(self) -> None:
        self.store.adopt((), "given", Evidence())
        give_features(self, self.settings.features)
        self._added.clear()
        self._schedule.refresh()

    def resume(self, steps: Sequence[base.Step]) -> None:
        self._schedule.resume(steps)

    def learn(self, step: base.Step) -> None:
        self._schedule.follow(step)

    def finish_episode(self) -> None:
        if self.store.ending == ABANDONED:
            self._schedule.abandon_leg()
        else:
            self._schedule.end_leg()

    def learn_live(self, is_late: bool) -> None:
        """Follow an episode that was decided live: when a round is due, publish its draft.

        Rewards come late there, so no contest is played. `acting` explores with the newest draft.
        An episode `is_late` if later decisions were learned from before it.
        """
        if is_late:
            ticks = range(self.store.tick - self.store.step + 1, self.store.tick + 1)
            self.store.buffers["late_step"] += [(tick,) for tick in ticks]
        if self.store.tick >= self._schedule.round_due:
            self._drafter.explore()
            self.store.set_parameter("contested", 1.0)
            self._publish(self._loops(), "it decides live")
            self._schedule.postpone_round()

    def _loops(self) -> bool:
        """Whether a greedy policy may go round in circles, so that it is better to sample."""
        if self._facts.get("longest_episode") == 1:
            return False
        usual = self._facts.get("usual_reward", 0.0)
        idling = self.store.database.row("fitted/measure_idling", usual=usual)
        return bool(idling.share > constants.IDLING)

    def settle(self, changes: Sequence["Change"] = ()) -> None:
        """Take in every logged step, search until the features stop changing, and publish.

        With `changes`, it is done again without the evidence that they make void.
        """
        self._drafter.settle(changes)
        self.store.set_parameter("contested", 1.0)
        self._publish(self._loops(), "it was fitted to a log")

    def added(self, feature: Feature) -> None:
        super().added(feature)
        self._added.append(feature)

    def steered(self) -> None:
        """Fit the published features again, with the user's change, and publish them at once."""
        store = self.store
        self._schedule.restart()
        store.flush()
        published, added, self._added = self.published(), self._added, []
        for feature in store.policy.features.values():
            if feature.pinned and feature.rule and feature.feature_id not in published.features:
                added.append(feature)
        banned = store.database.row("fitted/count_banned_features", tick=store.now)
        if self.sampler.first_new_tick > 1 and (added or banned.features):
            self._refit("steering", added)

    def change(self, settings: Any, names: set[str]) -> None:
        """Refit at once where the published policy could keep an old value by winning contests."""
        before, self.settings = self.settings, settings
        if "env" in names:
            self.store.set_parameter("changed_tick", float(self.store.tick))
            self._schedule.restart()
            self._schedule.postpone_round()
        if "sample_size" in names:
            self.sampler.draw_again(settings.sample_size, settings.sample_size > before.sample_size)
        features = sum(bool(feature.rule) for feature in self.published().features.values())
        is_too_long = "max_features" in names and features > settings.max_features
        if self.sampler.first_new_tick > 1 and (is_too_long or "discount" in names):
            self._refit("trimming" if is_too_long else "steering")

    def _refit(self, kind: "Kind", added: Sequence[Feature] = ()) -> None:
        sampled = bool(self.store.database.row("shipping/read_way").sampled)
        self._drafter.refit(kind, added)
        self._publish(sampled, "it was steered")

    def _publish(self, sampled: bool, reason: str) -> None:
        self._schedule.contests.publish(Entrant(self.store.now, sampled), reason)
        self._schedule.restart()

    def rebuild(self) -> None:
        self.sampler.draw_again(self.settings.sample_size, is_larger=False)
