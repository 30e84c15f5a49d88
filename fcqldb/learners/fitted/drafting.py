"""Get a round ready: take new steps into the sample, and choose the policy to improve on."""

from collections.abc import Sequence
from math import inf

from threadpoolctl import ThreadpoolController

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.changes import Change, find_changes
from fcqldb.learners.fitted.contests import Entrant
from fcqldb.learners.fitted.drafts import lift_supported_cautions, terms_of
from fcqldb.learners.fitted.round import Brief, Kind, run_round
from fcqldb.learners.fitted.sample import Sample
from fcqldb.learners.fitted.sampling import Sampler
from fcqldb.learners.fitted.schedule import Schedule
from fcqldb.learners.fitted.settings import Settings
from fcqldb.learners.fitted.terms import Term, preferences_of
from fcqldb.rules.policy import Feature, Policy
from fcqldb.store.writer import Store

_THREADS = ThreadpoolController()


class Drafter:
    """Each public method writes one draft."""

    def __init__(
        self, store: Store, settings: Settings, schedule: Schedule, sampler: Sampler
    ) -> None:
        self._store, self._settings = store, settings
        self._schedule, self._sampler = schedule, sampler
        self._facts = store.policy.parameters

    def explore(self) -> None:
        """Improve on the draft, or on the published policy if the draft has lost to that."""
        store, facts, contests = self._store, self._facts, self._schedule.contests
        if contests.holder is None:
            # The policy before the first draft: an empty one, or one from before contests.
            contests.publish(Entrant(store.tick - 0.5, True), "it was there before any contest")
        assert contests.holder is not None
        first = self._sampler.first_new_tick
        store.flush()
        self._note_changes(find_changes(store, self._sampler))
        sample = self._take_new_steps()
        lift_supported_cautions(store, sample)
        has_lost = not contests.holder.sampled and contests.holder.tick != facts.get("draft_tick")
        start = self._schedule.published if has_lost else store.policy
        work = constants.WORK + constants.WORK_PER_STEP * (store.tick - first + 1)
        self._round(sample, start, self._softness(sample, start), "training", work)

    def settle(self, changes: Sequence[Change]) -> None:
        """Search until the features stop changing, without the evidence that `changes` void."""
        if changes:
            self._note_changes(changes)
            self._sampler.draw_again(self._settings.sample_size, is_larger=False)
        sample, start = self._take_new_steps(), self._schedule.published
        self._round(sample, start, constants.LEAST_SOFTNESS, "log", constants.SETTLING_WORK)

    def refit(self, kind: Kind, added: Sequence[Feature]) -> None:
        """Fit the published features again, with some that the user has added."""
        published = self._schedule.published
        softness = published.parameters.get("softness", constants.LEAST_SOFTNESS)
        terms = [Term(each.rule, action) for each in added for action in range(len(each.values))]
        self._round(Sample(self._store, self._sampler), published, softness, kind, added=terms)

    def _note_changes(self, changes: Sequence[Change]) -> None:
        """Record changes, so that the round of this tick sets aside the evidence that they void."""
        store = self._store
        store.database.insert("change", [(None, store.tick, *change) for change in changes])
        if changes:
            store.set_parameter("changed_tick", float(max(c.since_tick for c in changes)))
            store.set_parameter("fruitless_rounds", 0.0)

    def _softness(self, sample: Sample, start: Policy) -> float:
        """How soft a policy to value: as played if sampling pays, and else as has scored best."""
        facts = self._facts
        if facts.get("sampling_lead", 0) > 1:
            gap = sample.usual_gap(preferences_of(sample, terms_of(self._store, start)))
            return min(facts["temperature"] / gap, max(constants.SOFTNESSES))
        choices, contests = range(len(constants.SOFTNESSES)), int(facts.get("contests", 0))
        scores = [facts.get(f"score_of_softness_{choice}", inf) for choice in choices]
        turn, rest = divmod(contests, constants.RETRY_SOFTNESS)
        choice = scores.index(max(scores)) if rest or inf in scores else turn % len(choices)
        self._store.set_parameter("softness_choice", float(choice))
        return constants.LEAST_SOFTNESS + constants.SOFTNESSES[choice] * (1 - sample.recurring) ** 2

    def _round(
        self,
        sample: Sample,
        start: Policy,
        softness: float,
        kind: Kind,
        work: float = 0.0,
        added: Sequence[Term] = (),
    ) -> None:
        store, holder = self._store, self._schedule.contests.holder
        explores = kind == "training" or (kind != "log" and bool(start.parameters.get("exploring")))
        softness = float(f"{softness:.3g}")
        is_warm = self._facts.get("sampling_lead", 0) > constants.GREEDY_PAYS
        is_warm = is_warm or (holder is not None and holder.sampled)
        longest = int(self._facts.get("longest_episode") or store.tick)
        brief = Brief(
            start, self._schedule.published, softness, is_warm, kind, work, explores, longest, added
        )
        # One thread is as quick at this size, and its sums do not depend on the number of cores.
        with _THREADS.limit(limits=1):
            run_round(store, sample, self._settings, brief)
        store.set_parameter("softness", softness)
        store.set_parameter("exploring", float(explores))
        store.set_parameter("draft_tick", float(store.now))

    def _take_new_steps(self) -> Sample:
        store, first = self._store, self._sampler.first_new_tick
        store.flush()
        if first == 1:
            store.set_parameter(
                "usual_reward", store.database.row("fitted/find_usual_reward").reward
            )
        self._sampler.take(first, store.tick, self._settings.sample_size)
        store.set_parameter("sampled_tick", float(store.tick))
        self._describe_episodes()
        return Sample(store, self._sampler)

    def _describe_episodes(self) -> None:
        store = self._store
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
