"""A round, top to bottom: from the replay to a model, and from that to a short policy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import ThreadpoolController

from fcqldb.learners.fitted.batches import make_batch
from fcqldb.learners.fitted.changes import Change, find_changes
from fcqldb.learners.fitted.contests import TOLERANCE
from fcqldb.learners.fitted.replay import Replay
from fcqldb.learners.fitted.settings import Settings
from fcqldb.model.batch import totals
from fcqldb.model.drafting import features_of
from fcqldb.model.fitting import Problem, fit_model
from fcqldb.model.table import SIGNIFICANT
from fcqldb.policy.candidates import Candidates
from fcqldb.policy.drafting import as_draft, lines_of
from fcqldb.policy.form import ShortPolicy
from fcqldb.policy.gains import Gains
from fcqldb.policy.losses import Losses
from fcqldb.policy.scorecards import ranking
from fcqldb.policy.shortening import Limits, Shortener
from fcqldb.rules.columns import probabilities_batch
from fcqldb.rules.conditions import Rule
from fcqldb.rules.drafts import SCORE, Draft
from fcqldb.rules.policy import Mask, Policy
from fcqldb.search.examples import priority_sample
from fcqldb.store.drafts import write_draft
from fcqldb.store.writer import Evidence, Store

PASSES = 4
"""A log is fitted so many times, each from the last. Any round goes on while it makes progress."""
PROGRESS = 0.03
"""That is when a fit explains this share of what was left."""
HASTE = 4
"""Rounds come so much sooner while a fall in the rewards is not understood, or a table fills."""
TABLED = 0.7
"""A Q table that is trusted so far learns a pair from one step, and gains little from repeats."""
EXPLORING = 0.707
SINGLE_EXPLORING = 0.14
"""Times the doubt. A single decision that explores is simply lost, so it explores less."""
WARMTH = 0.2
"""The temperature of a policy that samples, as a share of the residuals' spread."""
SUPPORT = 5
"""A caution lifts when so many more steps have taken its action where its rule holds."""
EVIDENCE = 2.0
"""In nats. With less that targeting helps at all, the short policy is one action."""
PENALTY = 0.01
"""A condition must win this share of what there is to gain, and of the doubt."""
SITUATIONS = 2000
"""So many stand for all when a short policy is fitted. With many actions there are fewer."""
GUIDED, GUIDED_STEPS = 0.8, 5000
"""So many exploring steps follow a starting policy. In a sequence that halves after so many steps,
as a poor start could hide the states that pay."""
LONGEST = 40
"""In lines and terms. A longer policy is no easier to read than the model."""

# One thread is as quick at this size, and its sums do not depend on the number of cores.
_THREADS = ThreadpoolController()


class Round:
    """Takes in the new steps when it is made. Call `fit`, and perhaps `sample` and `shorten`."""

    def __init__(
        self, store: Store, settings: Settings, replay: Replay, added: Sequence[Rule] = ()
    ) -> None:
        self._store, self._settings, self._replay = store, settings, replay
        self._random = np.random.default_rng([store.run.seed, store.tick])
        self._rows = replay.updated()
        self.batch = make_batch(store, replay, self._rows)
        pinned = [each.rule for each in store.policy.features.values() if each.pinned]
        self._given = [rule for rule in (*pinned, *added) if rule]
        self._unclear_fall = 0.0
        self.haste = 1
        """The next round should come so much sooner than usual."""
        self.fills_table = False
        """If so, the newest model knows most, and a contest would only waste steps."""

    def watch(self, last: Draft | None) -> list[Change]:
        """Look for changes in the world, and lift the cautions that steps now support."""
        store, changes = self._store, list[Change]()
        prohibitions = {each.feature_id: each for each in store.policy.prohibitions}
        cautions = store.database.rows("fitted/list_cautions")
        for caution in cautions:
            prohibition, batch = prohibitions[caution.feature_id], self.batch
            holds = batch.columns.matching(prohibition.rule)[batch.states]
            steps = np.count_nonzero(holds & (batch.actions == caution.action_id))
            if steps >= caution.action_rows + SUPPORT:
                reason = f"{steps:,} steps now support it"
                store.remove(prohibition, Evidence(action=caution.action_id, reason=reason))
        if last is not None:
            with _THREADS.limit(limits=1):
                changes, self._unclear_fall = find_changes(store, self.batch, last)
        if changes or cautions:
            self.set_aside(changes)
        return changes

    def set_aside(self, changes: Sequence[Change]) -> None:
        """Record some changes, and leave out the steps from before them where their rules hold."""
        store = self._store
        store.flush()
        store.database.insert("change", [(None, store.tick, *change) for change in changes])
        self.batch = make_batch(store, self._replay, self._rows)

    def fit(self, last: Draft | None, passes: int = 1, guide_id: int | None = None) -> None:
        """Fit a model, and write it. It explores around the draft with the `guide_id`, if any."""
        settings, batch, evidence = self._settings, self.batch, dict[Rule, Evidence]()
        known_pairs = last.figures["pairs"] if last else 0
        problem = Problem(self._store, batch, settings.discount, settings.max_features, self._given)
        with _THREADS.limit(limits=1):
            for done in range(1, passes + PASSES):
                model = fit_model(problem, last, self._random)
                last = model.draft
                evidence |= model.evidence
                if done >= passes and model.progress <= PROGRESS:
                    break
        figures = dict(model.draft.figures)
        is_growing = figures["pairs"] > known_pairs
        self.fills_table = batch.is_sequence and figures["tabled"] > TABLED and is_growing
        if self._unclear_fall or self.fills_table:
            self.haste = HASTE
        doubt = figures["untried doubt"] * (EXPLORING if batch.is_sequence else SINGLE_EXPLORING)
        figures["exploring doubt"] = settings.exploration * max(doubt, self._unclear_fall, 1e-300)
        figures["temperature"] = WARMTH * figures["variance"] ** 0.5
        if guide_id is not None:
            fading = 1 + batch.is_sequence * self._store.tick / GUIDED_STEPS
            figures |= {"guide": float(guide_id), "guided": GUIDED / fading}
        self.model, self._fitted = replace(model.draft, figures=figures), model
        self.model_id = write_draft(self._store, self.model, "model", None, evidence)

    def shorten(
        self, last: Sequence[Draft], penalty: float, draws: bool, thorough: bool = False
    ) -> tuple[int, bool]:
        """Write a short policy. Returns its id, and whether by the model's account it will do.

        It starts from the `last` short policies. `penalty` multiplies the usual one.
        """
        store, figures, evidence = self._store, self.model.figures, dict[Rule, Evidence]()
        losses = self.gains.losses
        policy = ShortPolicy((), ranking(losses))
        to_gain, will_do = losses.loss(policy), True
        by_chance = float(losses.lost(losses.allowed).sum())
        is_worth_targeting = to_gain > min(TOLERANCE * by_chance, figures["doubt"])
        if draws or (figures["evidence"] > EVIDENCE and is_worth_targeting):
            penalty = penalty * PENALTY * (to_gain + figures["doubt"]) + 1e-300
            features = features_of(store.run, self.model).items()
            known = [*self._given, *(each.rule for each, entry in features if entry.kind == SCORE)]
            limits = Limits(LONGEST, self._settings.max_features, draws)
            with _THREADS.limit(limits=1):
                pool = Candidates(
                    store.database, losses, penalty, known, store.banned, self._random
                )
                lines = [lines_of(store.run, each) for each in last]
                policy = Shortener(pool, limits).shortest(lines, thorough, self._random)
                policy = self.gains.without_unsure_lines(policy)
                for rule in policy.rules:
                    new = [r for r in store.run.families.plain_rules(rule) if not store.find(r)]
                    evidence |= dict.fromkeys(new, pool.evidence(policy, rule)) if new else {}
            agrees = losses.chosen(policy)[losses.best, np.arange(len(losses.best))]
            tolerated = TOLERANCE * to_gain + (losses.shares @ ~agrees) * figures["doubt"]
            will_do = losses.loss(policy) <= tolerated
        draft = as_draft(store.run, policy, self.gains)
        draft = replace(draft, figures={**draft.figures, "loss": self._loss_of(policy)})
        return write_draft(store, draft, "short", self.model_id, evidence), will_do

    def _loss_of(self, policy: ShortPolicy) -> float:
        """What a policy gives up a step against the model's best actions."""
        losses = self.gains.losses
        best = np.arange(len(losses.table))[:, None] == losses.best
        return float(f"{self.gains.of_change(losses.chances(policy), 1.0 * best)[0]:.4g}")

    def beats(self, challenger: Policy, holder: Policy) -> bool:
        """Whether by the model's account a policy is better beyond doubt."""
        losses = self.gains.losses
        states = losses.columns.states(np.arange(losses.columns.size))
        masks: list[Mask] = ["".join(flags) for flags in np.where(losses.allowed.T, "1", "0")]
        before, after = (
            np.transpose(list(probabilities_batch(each, states, masks, each.parameters)))
            for each in (holder, challenger)
        )
        gain, error = self.gains.of_change(before, after)
        by_chance = float(losses.lost(losses.allowed).sum())
        return gain > max(SIGNIFICANT * (error or 0.0), TOLERANCE * by_chance)

    def sample(self, draws: bool, thorough: bool) -> None:
        """Set `gains` to the model's values in a sample of the situations."""
        batch, effort = self.batch, 3 if thorough else 1
        temperature = draws * self.model.figures["temperature"]
        # In a sequence, the earlier steps are in places that a good policy no longer comes to.
        first = len(batch.states) // 2 if batch.is_sequence else 0
        most = effort * SITUATIONS * 10 // int(np.clip(len(batch.allowed), 10, 100))
        weights = totals(batch.situations[first:], batch.weights[first:])
        situations, visits = priority_sample(weights, most, self._random)
        states, allowed = batch.situation_states[situations], batch.allowed.take(situations, axis=1)
        columns, values = batch.columns.chosen(states), self._fitted.values[:, states]
        losses = Losses(self._store.run, columns, values, allowed, visits, temperature)
        steps = visits
        if batch.levels.any():  # A log's weights even out its actions, and are no frequencies.
            counts = np.bincount(batch.situations[first:])[situations]
            steps = visits * counts / weights[situations]
        steps = steps * (len(batch.states) - first) / steps.sum()
        self.gains = Gains(losses, steps, self._fitted.possible_errors(states))
