"""Follow a short policy through a table of action values: what it loses, and what a line would win.

Arrays have a row for each action and a column for each situation.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import entr, logsumexp, softmax

from fcqldb.policy.form import Line, Score, ShortPolicy, resolution
from fcqldb.rules.columns import Columns, Flags, Floats, best_of
from fcqldb.rules.conditions import Rule
from fcqldb.rules.contrasts import EVERY_ACTION
from fcqldb.rules.scorecard import Input, Number
from fcqldb.store.run import Run

_REMEMBERED = 256


class Losses:
    """A policy loses the mean, over the visits, of how far its action is below the best one.

    At a temperature, leaving n actions to a draw earns back the temperature times log n. The loss
    is then the policy's Kullback-Leibler divergence from the softmax of the values.
    """

    def __init__(
        self,
        run: Run,
        columns: Columns,
        values: Floats,
        allowed: Flags,
        visits: Floats,
        temperature: float = 0.0,
    ) -> None:
        self.run, self.columns, self.allowed = run, columns, allowed
        self.shares: Floats = visits / visits.sum()
        self.temperature = temperature
        masked = np.where(allowed, values, -np.inf)
        self.best = masked.argmax(axis=0)
        top = masked.max(axis=0)
        if temperature:
            top = temperature * logsumexp(masked / temperature, axis=0)
        self.table: Floats = np.where(allowed, top - values, 0.0) * self.shares
        self.kept = lru_cache(_REMEMBERED)(self._kept)
        self._sums = lru_cache(_REMEMBERED)(self._summed)

    @cached_property
    def pairs(self) -> Columns:
        """A row for each action and situation, with the action's own attributes."""
        actions, situations = np.indices(self.table.shape).reshape(2, -1)
        return self.run.families.columns(self.columns, situations, actions)

    def input(self, read: Input) -> Floats | Flags:
        """An input in each situation, and for each action if it is the action's own."""
        if not self.run.families.is_family(read):
            return self.columns.input(read)
        families, values = self.run.families, self.pairs.input(read).reshape(self.table.shape)
        owners = list(
            families.numbers(read) if isinstance(read, Number) else families.members(read)
        )
        return values * np.isin(np.arange(len(values)), owners)[:, None]

    def _kept(self, line: Line) -> Flags:
        is_about = self.run.contrasts.factors[line.contrast, :, None] > 0
        return np.asarray((is_about & (self.input(line.rule) > 0)) != line.avoids)

    def _summed(self, scores: Sequence[Score]) -> Floats:
        factors, sums = self.run.contrasts.factors, np.zeros(self.table.shape)
        for read, contrast, weight in scores:
            sums += weight * factors[contrast, :, None] * self.input(read)
        step = resolution(scores) or 1.0
        return np.round(sums / step) * step

    def narrowed(self, running: Flags, lines: Sequence[Line]) -> Flags:
        """The actions that some lines leave."""
        for line in lines:
            kept = running & self.kept(line)
            running = kept | (running & ~kept.any(axis=0))
        return running

    def chosen(self, policy: ShortPolicy, running: Flags | None = None) -> Flags:
        """A policy's first choice, or the actions that it draws evenly among."""
        running = self.narrowed(self.allowed if running is None else running, policy.lines)
        if not policy.scores:
            return running
        best = best_of(self._sums(policy.scores), running)
        return np.asarray(np.arange(len(best))[:, None] == best.argmax(axis=0))

    def _lost(self, total: Floats, count: Floats) -> Floats:
        count = np.maximum(count, 1)
        if not self.temperature:
            return np.asarray(total / count)
        return np.asarray(total / count - self.temperature * self.shares * np.log(count))

    def lost(self, chosen: Flags) -> Floats:
        """In each situation, for an even draw among some actions."""
        return self._lost((self.table * chosen).sum(axis=0), chosen.sum(axis=0))

    def chances(self, policy: ShortPolicy) -> Floats:
        """How likely a policy is to take each action."""
        if not policy.temperature:
            chosen = self.chosen(policy)
            return np.asarray(chosen / chosen.sum(axis=0))
        running = self.narrowed(self.allowed, policy.lines)
        scores = np.where(running, self._sums(policy.scores), -np.inf)
        return np.asarray(softmax(scores / policy.temperature, axis=0))

    def loss(self, policy: ShortPolicy) -> float:
        """What a policy loses a step."""
        if policy.temperature:
            chances = self.chances(policy)
            entropy = self.shares @ entr(chances).sum(axis=0)
            return float((self.table * chances).sum() - self.temperature * entropy)
        return float(self.lost(self.chosen(policy)).sum())

    def stakes(self, policy: ShortPolicy, position: int, avoids: bool) -> Floats:
        """What a new line would win, if it held for one action alone."""
        running = self.narrowed(self.allowed, policy.lines[:position])
        rest = policy._replace(lines=policy.lines[position:])
        chosen = self.chosen(rest, running)
        lost, count = self.lost(chosen), chosen.sum(axis=0)
        if not avoids:
            return np.asarray((lost - self.table) * running)
        among_rest = self._lost((self.table * chosen).sum(axis=0) - self.table, count - 1)
        next_best = self.lost(self.chosen(rest, running & ~chosen))
        has_choice = running.sum(axis=0) > 1
        instead = np.where(count > 1, among_rest, next_best)
        return np.asarray((lost - instead) * (chosen & has_choice))

    def stakes_of(self, policy: ShortPolicy, position: int, line: Line) -> Floats:
        """What a line would win by holding in each situation, or for a family in each pair."""
        if line.contrast == EVERY_ACTION:
            return self.stakes(policy, position, line.avoids).ravel()
        everywhere = policy.inserted(position, line._replace(rule=()))
        return self.lost(self.chosen(policy)) - self.lost(self.chosen(everywhere))

    def columns_of(self, rule: Rule) -> Columns:
        """Those in which a rule's conditions can be tested."""
        return self.pairs if self.run.families.is_family(rule) else self.columns
