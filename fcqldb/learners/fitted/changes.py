"""Notice that the world has changed: an action earns otherwise than it did, and the rest do not.

Later steps are set against earlier ones cell by cell. A cell is one action, in the states that
match the same rules, or in one state that recurs in a sequence. So a new policy, which visits
other cells, does not pass for a new world.
"""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fcqldb.learners.fitted.batches import late_share
from fcqldb.model.batch import Batch, totals
from fcqldb.model.drafting import estimates
from fcqldb.model.rewards import explained
from fcqldb.rules.columns import Flags, Floats, alike
from fcqldb.rules.conditions import Rule
from fcqldb.rules.drafts import Draft
from fcqldb.store.writer import Store

MARGIN = 7.0
"""In nats beyond the log of the number of tests: about 1 false alarm in 20 runs of 50 rounds."""
RECURRING = 5
"""A state and action with so many steps is a cell by itself."""
UNDOING = 1 / 3
"""A shift that takes back so much of the last change is its end, even if all actions share it."""
SLACKS = (0.5, 3.0)
"""In a sequence a new policy comes to other parts of a cell. So a shift counts only beyond so many
of the cell's standard deviations: for a cell of one state, and for a cell of many."""


class Change(NamedTuple):
    """A row of `change`, without its id and tick."""

    since_tick: int
    feature_id: int
    action: int
    steps: int
    shift: float
    score: float


class _Shifts(NamedTuple):
    """How the mean reward of each cell differs after a step from before it."""

    worth: Floats
    """The number of steps that one mean would need to be as exact."""
    means: Floats
    clear: Floats
    """The part of each that is beyond the cell's slack."""
    variances: Floats
    before: Floats
    later_steps: Floats

    @property
    def amounts(self) -> Floats:
        """The worth, and times that the mean, the clear part and the variance."""
        ones = np.ones(len(self.worth))
        return np.asarray(self.worth * np.array([ones, self.means, self.clear, self.variances]))


def find_changes(store: Store, batch: Batch, last: Draft) -> tuple[list[Change], float]:
    """The changes in a batch, and the size of any fall that cannot yet be told from a drift.

    A fall in what was mostly played is either. Only trying the other actions can tell.
    """
    if np.count_nonzero(batch.times) < 32:
        return [], 0.0
    published = [feature.rule for feature in store.policy.features.values()]
    drafted = [member.rule for entry in last.entries for member in entry.members]
    return _Cells(store, batch, last, list(dict.fromkeys([(), *published, *drafted]))).changes()


class _Cells:
    def __init__(self, store: Store, batch: Batch, last: Draft, rules: Sequence[Rule]) -> None:
        self._store, self._batch, self._rules = store, batch, rules
        matches, count = batch.columns.matrix(rules), len(batch.allowed)
        is_exact = (batch.repeats >= RECURRING) & batch.is_sequence
        by_rules = alike(matches)[batch.pair_states] * count + batch.pair_actions
        keys = np.where(is_exact, -1 - np.arange(len(is_exact)), by_rules)
        _, firsts, cells = np.unique(keys, return_index=True, return_inverse=True)
        self._cells, self._actions = cells[batch.pairs], batch.pair_actions[firsts]
        self._matches: Flags = matches[:, batch.pair_states[firsts]]
        places = np.arange(len(firsts)), self._actions
        self._by_action = csr_array((np.ones(len(firsts)), places), (len(firsts), count))

        rewards = batch.rewards - np.median(batch.rewards)
        self._unit = float(np.abs(rewards).max()) or 1.0
        if not batch.is_sequence:  # The model knows more of the differences within a cell.
            rewards -= estimates(last, store.policy, batch)[1][batch.actions, batch.states]
        self._rewards = rewards / self._unit
        circumstances = batch.circumstances, batch.circumstance_groups
        drift = explained(batch, rewards, *circumstances, self._cells)
        self._without_drift = (rewards - drift) / self._unit
        self._reach = np.zeros(len(firsts))
        means = self._moments(self._rewards, np.ones(len(rewards), bool))[1]
        np.maximum.at(self._reach, self._cells, np.abs(self._rewards - means[self._cells]))
        self._slack = 2 * late_share(store) * self._reach + 1e-6
        self._slack_in_deviations = np.where(is_exact[firsts], *SLACKS) * batch.is_sequence
        if not batch.is_sequence:
            self._slack += last.figures["doubt"] / self._unit

    def _moments(self, rewards: Floats, steps: Flags) -> tuple[Floats, Floats, Floats]:
        """For each cell: how many of some steps it has, and their mean and variance."""
        cells, rewards, weights = self._cells[steps], rewards[steps], self._batch.weights[steps]
        count = len(self._actions)
        total = totals(cells, weights, count) + 1e-100
        means = totals(cells, weights * rewards, count) / total
        variances = totals(cells, weights * (rewards - means[cells]) ** 2, count) / total
        return total**2 / (totals(cells, weights**2, count) + 1e-100), means, variances

    def _shifts(self, rewards: Floats, time: float) -> _Shifts:
        is_later = self._batch.times >= time
        old_steps, old_means, old_variances = self._moments(rewards, ~is_later)
        new_steps, new_means, new_variances = self._moments(rewards, is_later)
        steps, means = old_steps + new_steps, new_means - old_means
        worth = old_steps * new_steps / steps * (np.minimum(old_steps, new_steps) > 0.5)
        squares = old_steps * old_variances + new_steps * new_variances + worth * means**2
        slack = self._slack + self._slack_in_deviations * old_variances**0.5
        clear = np.sign(means) * np.maximum(np.abs(means) - slack, 0)
        variances = squares / np.maximum(steps - 1, 1)
        return _Shifts(worth, means, clear, variances, old_means, new_steps)

    def _pooled(self, amounts: Floats, cells: Flags) -> Floats:
        """For rules by actions, the sums of each row of amounts over some cells."""
        inside = self._matches & cells
        return np.array([(inside * each) @ self._by_action for each in amounts])

    def _tests(self, raw: _Shifts, net: _Shifts, is_open: Flags) -> Floats:
        """For rules by actions: the shift, and three kinds of evidence.

        Those are that there is one, that the rule's other actions or all other cells have not
        shifted alike, and that those actions have since been tried enough to show one as large.
        """
        reach = (self._matches * self._reach * (raw.worth > 0)).max(axis=1, keepdims=True)
        worth, total, clear, variance = self._pooled(raw.amounts, is_open)
        worth += 1e-9
        moved = _bernstein(clear / worth, variance / worth**2, reach / worth)
        inside = self._pooled(net.amounts, is_open)
        from_actions = _difference(inside, inside.sum(axis=2, keepdims=True))
        from_cells = _difference(inside, net.amounts.sum(axis=1)[:, None, None])
        (later,) = self._pooled(raw.later_steps[None], is_open)
        others = later.sum(axis=1, keepdims=True) - later + 1e-9
        tried = _bernstein(total / worth, variance / worth / others, reach / others)
        return np.array([total / worth, moved, np.maximum(from_actions, from_cells), tried]).round(
            6
        )

    def changes(self) -> tuple[list[Change], float]:
        """The strongest contradiction, then the strongest outside its rule, and so on."""
        times = self._batch.times[self._batch.times > 0]
        starts = times[-(len(times) >> np.arange(1, len(times).bit_length() - 4))]
        raws = [self._shifts(self._rewards, time) for time in starts]
        nets = [self._shifts(self._without_drift, time) for time in starts]
        needed = MARGIN + log(len(starts) * len(self._rules) * len(self._batch.allowed))
        widths = self._matches @ np.bincount(self._cells)
        is_open, found = np.ones(len(self._actions), bool), list[Change]()
        earlier = np.zeros(len(self._batch.allowed))
        for change in self._store.database.rows("fitted/list_last_shifts"):
            earlier[change.action_id] = change.shift / self._unit
        while True:
            tests = [self._tests(raw, net, is_open) for raw, net in zip(raws, nets, strict=True)]
            shifts, moved, differs, tried = np.stack(tests, axis=1)
            # Once something has changed, whatever else has moved is taken to be part of that.
            undoes = shifts * earlier < -UNDOING * earlier**2
            scores = moved * (moved >= needed) * ((differs >= MARGIN) | undoes | bool(found))
            if not scores.any():
                is_clearest = moved == moved.max(axis=0)
                is_unclear = is_clearest & (moved >= needed) & (tried < 2 * needed)
                return found, float(-shifts[is_unclear].min(initial=0.0) * self._unit)
            # Of rules that show about as much, the narrowest sets fewest steps aside.
            rule = int(
                np.where(scores.max(axis=(0, 2)) >= 0.8 * scores.max(), widths, np.inf).argmin()
            )
            split, action = map(
                int, np.unravel_index(scores[:, rule].argmax(), scores[:, rule].shape)
            )
            cells = self._matches[rule] & is_open & (self._actions == action)
            since, steps, shift = self._onset(cells & (raws[split].worth > 0), raws[split])
            feature = self._store.find(self._rules[rule]) or self._store.supporting(
                self._rules[rule]
            )
            score = float(scores[split, rule, action])
            found.append(Change(since, feature.feature_id, action, steps, shift, score))
            is_open &= ~self._matches[rule]
            needed = MARGIN

    def _onset(self, cells: Flags, shifts: _Shifts) -> tuple[int, int, float]:
        """The tick after which some cells' rewards differ most, the steps since, and the shift."""
        steps = np.flatnonzero(cells[self._cells] & (self._batch.times > 0))
        excess = (self._rewards - shifts.before[self._cells])[steps]
        sums, counts = np.cumsum(excess[::-1])[::-1], np.arange(len(steps), 0, -1)
        best = int(np.round(sums**2 / counts, 9).argmax())
        before = excess[:best].sum() / max(best, 1)
        shift = float(f"{self._unit * (sums[best] / counts[best] - before):.6g}")
        return int(self._batch.times[steps[best]]) - 1, int(counts[best]), shift


def _difference(part: Floats, whole: Floats) -> Floats:
    """The evidence that a part has not shifted as the rest has. Both are sums of `amounts`."""
    worth, total, _, variance = part
    rest_worth, rest_total, _, rest_variance = whole - part
    worth, rest_worth = worth + 1e-9, np.maximum(rest_worth, 1e-9)
    gap = total / worth - rest_total / rest_worth
    # A few steps may agree by chance, so both sides are given the larger variance.
    variance = np.maximum(variance / worth, rest_variance / rest_worth) + 1e-12
    return np.asarray(gap**2 / (2 * variance * (1 / worth + 1 / rest_worth)))


def _bernstein(means: Floats, variances: Floats, reach: Floats) -> Floats:
    """The evidence in nats that means are not 0. A rare large reward cannot fool this bound."""
    return np.asarray(means**2 / (2 * (variances + reach * np.abs(means) / 3) + 1e-300))
