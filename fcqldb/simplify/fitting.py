"""Fit short policies of many lengths to the original's values."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fcqldb.policy.candidates import Candidates
from fcqldb.policy.drafting import as_draft, lines_of
from fcqldb.policy.form import ShortPolicy
from fcqldb.policy.gains import Gains
from fcqldb.policy.losses import Losses
from fcqldb.policy.scorecards import ranking
from fcqldb.policy.shortening import Limits, Shortener
from fcqldb.rules.conditions import Rule
from fcqldb.rules.drafts import Draft
from fcqldb.simplify.examples import Examples
from fcqldb.store.database import Database
from fcqldb.training.snapshot import Snapshot

PENALTIES = (0.1, 0.03, 0.01, 0.003)
"""For a condition, as shares of what there is to gain. Below the last, lines only fit noise."""
WARMTH = 0.1
"""A list may draw among actions that differ by this share of what a random action loses."""


class Size(NamedTuple):
    """The smaller of two is the plainer list."""

    length: int
    """Its lines, its default, and the terms that are no constants."""
    conditions: float
    draws: bool


def size_of(draft: Draft) -> Size:
    """How much there is to read in a short policy."""
    figures = draft.figures
    return Size(int(figures["length"]), figures["size"], bool(figures["draws"]))


class Fitter:
    """`short` is the original's draft, if that is a short policy. The search uses `database`."""

    def __init__(
        self, database: Database, original: Snapshot, short: Draft | None, deterministic: bool
    ) -> None:
        self._database, self._original, self._short = database, original, short
        self._may_draw, self._random = not deterministic, np.random.default_rng(original.run.seed)
        self._starts = [lines_of(original.run, short)] if short else []

    def lists(self, examples: Examples, max_rules: int, draws_pay: bool) -> list[Draft]:
        """Lists within the limits, the plainest first. The very first is one action."""
        run, table = self._original.run, (examples.values, examples.allowed, examples.visits)
        losses, draws = Losses(run, examples.columns, *table), draws_pay and self._may_draw
        if draws:
            least = WARMTH * losses.loss(ShortPolicy((), ()))
            temperature = max(self._original.way.drawing["temperature"], least)
            losses = Losses(run, examples.columns, *table, temperature)
        policies = dict.fromkeys(self._fitted(losses, Limits(max_rules, may_draw=draws)))
        drafts = [self._short] if self._short else []
        drafts += [as_draft(run, each, Gains(losses, examples.visits)) for each in policies]
        drafts = [each for each in drafts if size_of(each).length <= max_rules]
        drafts = [each for each in drafts if self._may_draw or not size_of(each).draws]
        return sorted(drafts, key=size_of)

    def _fitted(self, losses: Losses, limits: Limits) -> Iterator[ShortPolicy]:
        """The best policy at each penalty, and then the last with ever fewer lines."""
        policy = ShortPolicy((), ranking(losses))
        yield policy
        if limits.may_draw:
            policy = min(policy, ShortPolicy((), ()), key=losses.loss)
            yield policy
        if (to_gain := losses.loss(policy)) <= 0:
            return
        pool = Candidates(self._database, losses, to_gain, list(self._known()), (), self._random)
        for penalty in PENALTIES:
            pool.penalty = penalty * to_gain
            starts = [*self._starts, policy.lines]
            policy = Shortener(pool, limits).shortest(starts, True, self._random)
            yield policy
            if policy.length >= limits.length or losses.loss(policy) <= PENALTIES[-1] * to_gain:
                break
        if policy.length > 2:  # A penalty counts conditions, and the same may fit in fewer lines.
            fewer = limits._replace(length=policy.length - 1)
            yield Shortener(pool, fewer).shortest([policy.lines], True, self._random)
        while policy.lines:
            policy = min(map(policy.without, range(len(policy.lines))), key=losses.loss)
            yield policy

    def _known(self) -> Iterator[Rule]:
        """The rules of the original and of its model, and the families that they belong to."""
        policy, families = self._original.policy, self._original.run.families
        for feature in [*policy.features.values(), *(policy.model or policy).features.values()]:
            yield feature.rule
            yield families.family_of(feature.rule, int(np.abs(feature.values).argmax())) or ()
