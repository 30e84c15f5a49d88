"""Follow a list through the examples: what it loses, and what one more line could win.

Arrays have a row for each action and a column for each example.
"""

from functools import lru_cache
from itertools import count

import numpy as np
from scipy.special import logsumexp

from fcqldb.rules.columns import Columns, Flags, Floats
from fcqldb.rules.families import Families
from fcqldb.rules.policy import Feature
from fcqldb.simplify.examples import Judgements
from fcqldb.simplify.lines import AVOID, CHOOSE, Line, Lines, RuleList, is_plain, weights

_REMEMBERED_LINES = 256


class Scorer:
    """The loss of a list is the mean cost of the actions that it leaves in the running.

    Where the original draws at a temperature, leaving n actions earns back the temperature times
    log n. The loss is then the list's Kullback-Leibler divergence from the original's softmax.
    """

    def __init__(self, columns: Columns, families: Families, examples: Judgements) -> None:
        self._columns, self._families, self._examples = columns, families, examples
        self._kept = lru_cache(_REMEMBERED_LINES)(self._kept_by)
        self._allowed = np.ascontiguousarray(examples.is_allowed.T)
        self._choices = self._allowed.sum(axis=0)
        costs, temperature = np.ascontiguousarray(examples.cost.T), examples.temperature
        if temperature:
            costs = costs + temperature * logsumexp(-costs / temperature, axis=0, b=self._allowed)
        shares = examples.visits / ((costs @ examples.visits).min() or 1.0)
        self.costs: Floats = costs * shares
        self._warmth = temperature * shares

    def _kept_by(self, line: Line) -> list[Flags]:
        """The actions that a line keeps. One that ranks gives its best first, then more of them."""
        counts = np.zeros(self.costs.shape, np.int16)
        for rule, action in line.terms(self._families):
            counts[action] += self._columns.matching(rule)
        if line.kind == AVOID:
            return [counts == 0]
        return [counts >= least for least in range(counts.max(), 0, -1)]

    def start(self, lines: Lines) -> Flags:
        """The actions in the running at first.

        A plain line whose action is not allowed takes its next best, which its cost stands for.
        """
        return self._allowed | is_plain(lines)

    def narrowed(self, running: Flags, lines: Lines) -> Flags:
        """The actions that some lines leave."""
        for line in lines:
            for kept in self._kept(line):
                running = running & (kept | ~(running & kept).any(axis=0))
        return running

    def _losses(self, total: Floats, left: Floats) -> Floats:
        """Given the total cost of the actions that are left, and their number."""
        left = np.maximum(left, 1)
        if not self._examples.temperature:
            return np.asarray(total / left)
        return np.asarray(total / left - self._warmth * np.log(np.minimum(left, self._choices)))

    def _left_with(self, running: Flags) -> Floats:
        return self._losses((self.costs * running).sum(axis=0), running.sum(axis=0))

    def loss(self, lines: Lines) -> float:
        """What a list's disagreements cost, where those of the best single action cost 1."""
        return round(float(self._left_with(self.narrowed(self.start(lines), lines)).sum()), 12)

    def stakes(self, above: Lines, line: Line, below: Lines) -> Floats:
        """What a line of this kind wins between others, if it holds for one action alone."""
        running = self.narrowed(self.start((*above, line, *below)), above)
        left = self.narrowed(running, below)
        losses, tied = self._left_with(left), left.sum(axis=0)
        if line.kind == CHOOSE:
            return np.asarray((losses - self.costs) * running)
        others = self._losses((self.costs * left).sum(axis=0) - self.costs, tied - 1)
        next_best = self._left_with(self.narrowed(running & ~left, below))
        has_choice = running.sum(axis=0) > 1
        return np.asarray((losses - np.where(tied > 1, others, next_best)) * (left & has_choice))

    def reach(self, lines: Lines) -> list[Flags]:
        """For each line, the examples in which it narrows the choice. The default has the rest."""
        running, reached = self.start(lines), []
        for line in lines[:-1]:
            before, running = running, self.narrowed(running, (line,))
            reached.append((before != running).any(axis=0))
        return [*reached, (running.sum(axis=0) > 1) | ~np.any(reached, axis=0)]

    def finished(self, lines: Lines) -> RuleList:
        """A list with its features."""
        visits, reached = self._examples.visits, self.reach(lines)
        numbers, actions = count(1), len(self.costs)
        if is_plain(lines):
            features = [
                [Feature(tier, line.rule, tier, self._values(line, own).tolist())]
                for tier, line, own in zip(numbers, lines, reached, strict=False)
            ]
        else:
            features = []
            for line, weight in zip(lines, weights(lines, self._families, actions), strict=False):
                rows = np.eye(actions) * (-weight if line.kind == AVOID else weight) + 0.0
                terms = line.terms(self._families)
                features.append([Feature(next(numbers), r, 1, rows[a].tolist()) for r, a in terms])
            order = np.argsort(-self._values(lines[-1], reached[-1]), kind="stable")
            ranks = (actions - order.argsort()) * (lines[-1].action is not None)
            features.append([Feature(next(numbers), (), 1, ranks.astype(float).tolist())])
        supports = [int(visits[own].sum()) for own in reached]
        return RuleList(lines, features, supports, int(visits.sum()), self.loss(lines))

    def _values(self, line: Line, own: Flags) -> Floats:
        """The mean worth of each action where a line decides, which says what is next best."""
        own = own if own.any() else ~own
        examples = self._examples
        values = np.average(examples.worth[own], axis=0, weights=examples.visits[own])
        if line.action is None:
            values[:] = values.mean()
        elif (values >= values[line.action]).sum() > 1:
            values[line.action] = np.nextafter(values.max(), np.inf)
        return np.asarray(values)
