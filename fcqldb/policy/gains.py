"""How often a part of a short policy decides, and what it gains there by the table's account."""

from typing import NamedTuple

import numpy as np

from fcqldb.policy.form import Score, ShortPolicy
from fcqldb.policy.losses import Losses
from fcqldb.policy.scorecards import ranking
from fcqldb.rules.columns import Flags, Floats

SURE = 2.0
"""In standard errors."""


class Gain(NamedTuple):
    """In the order of a draft's entry. The effect is for a step in which the part decides."""

    effect: float | None = None
    standard_error: float | None = None
    support: int | None = None
    share: float | None = None


class Gains(NamedTuple):
    """Compares policies in the situations of one table of losses."""

    losses: Losses
    steps: Floats
    """How many each situation stands for."""
    errors: Floats | None = None
    """Errors that the values might have, as draws by actions by situations."""

    def of_change(self, before: Floats, after: Floats) -> tuple[float, float | None]:
        """What other chances of the actions gain a step, with the standard error."""
        gain = float(((before - after) * self.losses.table).sum())
        if self.errors is None:
            return gain, None
        by_draw = np.tensordot(self.errors, (after - before) * self.losses.shares)
        return gain, float(np.sqrt((by_draw**2).mean()))

    def _gain(self, policy: ShortPolicy, without: ShortPolicy, decides: Flags | Floats) -> Gain:
        weight, steps = float(self.losses.shares @ decides), float(self.steps @ decides)
        share = steps / float(self.steps.sum())
        if not weight or without == policy:
            return Gain(None, None, round(steps), share)
        gain, error = self.of_change(self.losses.chances(without), self.losses.chances(policy))
        effect = float(f"{gain / weight:.4g}")
        return Gain(effect, error and float(f"{error / weight:.4g}"), round(steps), share)

    def of_line(self, policy: ShortPolicy, position: int) -> Gain:
        """A line decides where it narrows the choice among the allowed actions."""
        before = self.losses.narrowed(self.losses.allowed, policy.lines[:position])
        after = self.losses.narrowed(before, [policy.lines[position]])
        return self._gain(policy, policy.without(position), (before != after).any(axis=0))

    def without_unsure_lines(self, policy: ShortPolicy) -> ShortPolicy:
        """A scorecard's exceptions would copy the model's noise. Keep those that it is sure of."""
        while policy.lines and policy.terms:
            gains = [self.of_line(policy, position) for position in range(len(policy.lines))]
            margins = [(each.effect or 0.0) / (each.standard_error or 1e-300) for each in gains]
            if min(margins) >= SURE:
                break
            policy = policy.without(int(np.argmin(margins)))
        return policy

    def of_default(self, policy: ShortPolicy) -> Gain:
        """It decides where the lines leave a choice. A scorecard gains over the best one action."""
        allowed = self.losses.allowed
        running = self.losses.narrowed(allowed, policy.lines)
        is_left_open = (running.sum(axis=0) > 1) | (running == allowed).all(axis=0)
        plain = ShortPolicy(policy.lines, ranking(self.losses)) if policy.terms else policy
        return self._gain(policy, plain, is_left_open)

    def of_terms(self, policy: ShortPolicy, terms: list[Score]) -> Gain:
        """They decide as often as another action would be taken without them."""
        kept = [each._replace(weight=0.0) if each in terms else each for each in policy.scores]
        without = policy._replace(scores=tuple(kept))
        moved = np.abs(self.losses.chances(policy) - self.losses.chances(without))
        return self._gain(policy, without, moved.sum(axis=0) / 2)
