"""FCQL for delayed rewards: a baseline, and features for the differences between actions.

`round.py` has a round from top to bottom, `schedule.py` who plays between two rounds, and
`constants.py` every constant.
"""

from collections.abc import Sequence
from math import inf
from typing import Any

from threadpoolctl import ThreadpoolController

from fcqldb.errors import Error
from fcqldb.learners import base
from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.changes import Change, find_changes
from fcqldb.learners.fitted.contests import Entrant
from fcqldb.learners.fitted.drafts import lift_supported_cautions, terms_of
from fcqldb.learners.fitted.round import Brief, Kind, run_round
from fcqldb.learners.fitted.sample import Sample
from fcqldb.learners.fitted.schedule import Schedule
from fcqldb.learners.fitted.settings import Settings
from fcqldb.learners.fitted.terms import Term, preferences_of
from fcqldb.learners.given import give_features
from fcqldb.learners.history import History, history_attributes
from fcqldb.rules.policy import Feature, Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State
from fcqldb.store.writer import ABANDONED, Evidence, Store

_THREADS = ThreadpoolController()
_STEPS_AT_A_TIME = 100_000


def _every_term(feature: Feature) -> list[Term]:
    return [Term(feature.rule, action) for action in range(len(feature.values))]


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
        self._states: dict[int, State] = {}
        self._added: list[Term] = []
        self._schedule = Schedule(store, self._explore_round)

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
        return int(self._facts.get("sampled_tick", 0)) + 1

    def begin(self) -> None:
        self.store.adopt((), "given", Evidence())
        give_features(self, self.settings.features)
        self._added.clear()

    def resume(self, steps: Sequence[base.Step]) -> None:
        self._schedule.resume(steps)

    def learn(self, step: base.Step) -> None:
        self._schedule.follow(step)

    def finish_episode(self) -> None:
        if self.store.ending == ABANDONED:
            self._schedule.abandon_leg()
        else:
            self._schedule.end_leg()

    def _explore_round(self) -> None:
        """Improve on the draft, or on the published policy if the draft has lost to that."""
        store, facts, contests = self.store, self._facts, self._schedule.contests
        if contests.holder is None:
            # The policy before the first draft: an empty one, or one from before contests.
            contests.publish(Entrant(store.tick - 0.5, True), "it was there before any contest")
        assert contests.holder is not None
        steps = store.tick - self.first_needed_tick() + 1
        store.flush()
        self._note_changes(list(find_changes(store, self.first_needed_tick(), self._states)))
        sample = self._take_new_steps()
        lift_supported_cautions(store, sample)
        has_lost = not contests.holder.sampled and contests.holder.tick != facts.get("draft_tick")
        start = self.published() if has_lost else self.policy
        work = constants.WORK + constants.WORK_PER_STEP * steps
        self._round(sample, start, self._softness(sample, start), "training", work)

    def _note_changes(self, changes: Sequence[Change]) -> None:
        """Record changes, so that the round of this tick sets aside the evidence that they void."""
        store = self.store
        store.database.insert("change", [(None, store.tick, *change) for change in changes])
        if changes:
            store.set_parameter("changed_tick", float(max(c.since_tick for c in changes)))

    def _softness(self, sample: Sample, start: Policy) -> float:
        """How soft a policy to value: as played if sampling pays, and else as has scored best."""
        facts = self._facts
        if facts.get("sampling_lead", 0) > 1:
            gap = sample.usual_gap(preferences_of(sample, terms_of(self.store, start)))
            return min(facts["temperature"] / gap, max(constants.SOFTNESSES))
        choices, contests = range(len(constants.SOFTNESSES)), int(facts.get("contests", 0))
        scores = [facts.get(f"score_of_softness_{choice}", inf) for choice in choices]
        turn, rest = divmod(contests, constants.RETRY_SOFTNESS)
        choice = scores.index(max(scores)) if rest or inf in scores else turn % len(choices)
        self.store.set_parameter("softness_choice", float(choice))
        return constants.LEAST_SOFTNESS + constants.SOFTNESSES[choice] * (1 - sample.recurring) ** 2

    def learn_live(self) -> None:
        """Follow an episode that was decided live: when a round is due, publish its draft.

        Rewards come late there, so no contest is played. `acting` explores with the newest draft.
        """
        if self.store.tick >= self._schedule.round_due:
            self._explore_round()
            self.store.set_parameter("contested", 1.0)
            self._publish(self._loops(), "it decides live")
            self._schedule.postpone_round()

    def _loops(self) -> bool:
        """Whether a greedy policy may go round in circles, so that it is better to sample."""
        usual = self._facts.get("usual_reward", 0.0)
        idling = self.store.database.row("fitted/measure_idling", usual=usual)
        return bool(idling.share > constants.IDLING)

    def settle(self, changes: Sequence[Change] = ()) -> None:
        """Take in every logged step, search until the features stop changing, and publish.

        With `changes`, it is done again without the evidence that they make void.
        """
        if changes:
            self._note_changes(changes)
            self._resample(is_larger=False)
        sample = self._take_new_steps()
        self._round(
            sample, self.published(), constants.LEAST_SOFTNESS, "log", constants.SETTLING_WORK
        )
        self.store.set_parameter("contested", 1.0)
        self._publish(self._loops(), "it was fitted to a log")

    def added(self, feature: Feature) -> None:
        super().added(feature)
        self._added += _every_term(feature)

    def steered(self) -> None:
        """Fit the published features again, with the user's change, and publish them at once."""
        store = self.store
        self._schedule.restart()
        store.flush()
        published, added, self._added = self.published(), self._added, []
        for feature in store.policy.features.values():
            if feature.pinned and feature.rule and feature.feature_id not in published.features:
                added += _every_term(feature)
        banned = store.database.row("fitted/count_banned_features", tick=store.now)
        if self.first_needed_tick() > 1 and (added or banned.features):
            self._refit("steering", added)

    def change(self, settings: Any, names: set[str]) -> None:
        """Refit at once where the published policy could keep an old value by winning contests."""
        before, self.settings = self.settings, settings
        if "env" in names:
            self.store.set_parameter("changed_tick", float(self.store.tick))
            self._schedule.restart()
            self._schedule.postpone_round()
        if "sample_size" in names:
            self._resample(settings.sample_size > before.sample_size)
        features = sum(bool(feature.rule) for feature in self.published().features.values())
        is_too_long = "max_features" in names and features > settings.max_features
        if self.first_needed_tick() > 1 and (is_too_long or "discount" in names):
            self._refit("trimming" if is_too_long else "steering")

    def _resample(self, is_larger: bool) -> None:
        """Thinning is for good, so draw the sample again, as if it had always had this size."""
        database = self.store.database
        if database.row("store/read_retention").first_kept_tick == 1:
            database.rows("fitted/clear_sample")
            self.rebuild()
        elif is_larger and database.rows("fitted/find_thinned_stratum"):
            raise Error(
                "sample_size cannot be raised: the sample is full, and the retention limit has "
                "dropped the steps that a larger one would be drawn from."
            )

    def _refit(self, kind: Kind, added: Sequence[Term] = ()) -> None:
        store, published = self.store, self.published()
        softness = published.parameters.get("softness", constants.LEAST_SOFTNESS)
        sampled = bool(store.database.row("shipping/read_way").sampled)
        sample = Sample(store, store.database.rows("fitted/read_sample"), self._states)
        self._round(sample, published, softness, kind, added=added)
        self._publish(sampled, "it was steered")

    def _publish(self, sampled: bool, reason: str) -> None:
        self._schedule.contests.publish(Entrant(self.store.now, sampled), reason)
        self._schedule.restart()

    def _round(
        self,
        sample: Sample,
        start: Policy,
        softness: float,
        kind: Kind,
        work: float = 0.0,
        added: Sequence[Term] = (),
    ) -> None:
        store, holder = self.store, self._schedule.contests.holder
        explores = kind == "training" or (kind != "log" and bool(start.parameters.get("exploring")))
        softness = float(f"{softness:.3g}")
        is_warm = self._facts.get("sampling_lead", 0) > constants.GREEDY_PAYS
        is_warm = is_warm or (holder is not None and holder.sampled)
        longest = int(self._facts.get("longest_episode") or store.tick)
        brief = Brief(
            start, self.published(), softness, is_warm, kind, work, explores, longest, added
        )
        # One thread is as quick at this size, and its sums do not depend on the number of cores.
        with _THREADS.limit(limits=1):
            run_round(store, sample, self.settings, brief)
        store.set_parameter("softness", softness)
        store.set_parameter("exploring", float(explores))
        store.set_parameter("draft_tick", float(store.now))

    def _take_new_steps(self) -> Sample:
        store, first = self.store, self.first_needed_tick()
        store.flush()
        if first == 1:
            store.set_parameter(
                "usual_reward", store.database.row("fitted/find_usual_reward").reward
            )
        self._sample(first, store.tick)
        store.set_parameter("sampled_tick", float(store.tick))
        self._describe_episodes()
        return Sample(store, store.database.rows("fitted/read_sample"), self._states)

    def _describe_episodes(self) -> None:
        store = self.store
        recent = store.database.row("fitted/describe_episodes")
        terminates = recent.shortest_terminated is not None
        for name, is_so in (
            ("terminates", terminates),
            ("lengths_vary", terminates and recent.shortest_terminated != recent.longest),
            ("returns_vary", recent.outstanding >= constants.OUTSTANDING),
        ):
            if is_so:
                store.set_parameter(name, 1.0)
        store.set_parameter("longest_episode", float(recent.longest))
        whole = min(2 * (recent.longest or store.tick // 4), constants.LONGEST_WHOLE_LEG)
        store.set_parameter("leg_limit", float(max(constants.LEAST_LEG, store.tick // 10, whole)))

    def _sample(self, first: int, last: int) -> None:
        """Take in some steps, and at each change among them set aside what it has made void."""
        for change in self.store.database.rows("fitted/list_changes", tick=last):
            self._add_to_sample(first, change.since_tick)
            self.store.database.rows("fitted/set_aside", feature_id=change.feature_id, tick=last)
            first = change.since_tick + 1
        self._add_to_sample(first, last)

    def _add_to_sample(self, first: int, last: int) -> None:
        given = {"size": self.settings.sample_size, "usual": self._facts.get("usual_reward", 0.0)}
        for start in range(first, last + 1, _STEPS_AT_A_TIME):
            end = min(start + _STEPS_AT_A_TIME - 1, last)
            self.store.database.rows("fitted/add_to_sample", first=start, last=end, **given)

    def rebuild(self) -> None:
        for taken in self.store.database.rows("fitted/list_samplings"):
            self._sample(taken.first, taken.last)
