"""Notice that the world has changed: like steps no longer earn what they did.

The new steps are set against the sample cell by cell. A cell is one action, in one state that
recurs or else in the states that match the same rules. Within a cell the policy has no say in which
steps there are, so a new policy does not pass for a new world.
"""

from collections.abc import Iterator
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.sample import totals
from fcqldb.learners.fitted.sampling import Sampler
from fcqldb.rules.columns import Flags, Floats, Integers, alike
from fcqldb.store.state_columns import StateColumns
from fcqldb.store.writer import Store

_RECHECK_MARGIN = 3.0
"""In nats, for trying several lengths, and the same steps in several rounds."""
_TYPES = dict.fromkeys(("tick", "state_id", "action_id"), np.intp)


class Change(NamedTuple):
    """A row of `change`, without its id and tick."""

    since_tick: int
    feature_id: int
    action: int
    steps: int
    shift: float
    score: float


class _Moments(NamedTuple):
    """Of the rewards in each cell."""

    steps: Floats
    mean: Floats
    variance: Floats


class _Earlier(NamedTuple):
    """Rows of steps that are alike."""

    state_ids: Integers
    actions: Integers
    rewards: Floats
    weights: Floats
    steps: Floats
    variances: Floats


def find_changes(store: Store, sampler: Sampler) -> list[Change]:
    """Test the steps that are not yet sampled, and whether the last change has lasted."""
    rows, first = sampler.rows, sampler.first_new_tick
    steps = store.database.array("fitted/read_new_rewards", _TYPES, first=sampler.first_needed_tick)
    new = steps[steps["tick"] >= first]
    if not (len(rows) and len(new)):
        return []
    late = store.database.row("live/count_late_steps").steps / store.tick
    counts = rows["steps"] * rows["mean_weight"]
    sampled = _Earlier(
        rows["state_id"], rows["action_id"], rows["mean_reward"] + rows["mean_level"],
        rows["weight"], counts, rows["scatter"] / counts,
    )  # fmt: skip
    if found := list(_ThenAndNow(store, sampled, new, sampler.states, late).changes()):
        return found
    best, length = list[Change](), constants.LEAST_GAP
    while length < 2 * (len(steps) - len(new)) and 2 * length <= len(steps):
        old, ones = steps[:length], np.ones(length)
        earlier = _Earlier(old["state_id"], old["action_id"], old["reward"], ones, ones, 0 * ones)
        test = _ThenAndNow(store, earlier, steps[length : 8 * length], sampler.states, late)
        found = list(test.changes(_RECHECK_MARGIN))
        best, length = (
            max(best, found, key=lambda changes: sum(c.score for c in changes)),
            2 * length,
        )
    return best


class _ThenAndNow:
    def __init__(
        self, store: Store, old: _Earlier, new: NDArray[Any], states: StateColumns, late: float
    ) -> None:
        """`late` is the share of the steps that were learned out of order. `new` lacks those."""
        policy, count = store.policy, len(old.steps)
        ids, places = np.unique(np.append(old.state_ids, new["state_id"]), return_inverse=True)
        columns = states.columns(ids, keeps_others=True)
        actions = np.append(old.actions, new["action_id"])
        self._features = list(policy.features.values())
        matches = columns.matrix([each.rule for each in self._features] + [*policy.baseline.rules])
        in_table = np.isin(
            ids, store.database.array("fitted/list_table_states", _TYPES)["state_id"]
        )
        kinds = alike(np.vstack([matches, in_table]))
        pairs = places * len(policy.actions) + actions
        seen = totals(pairs[:count], old.steps, pairs.max() + 1)[pairs]
        is_exact = seen >= constants.RECURRING_STEPS
        cells = np.where(is_exact, -1 - pairs, kinds[places] * len(policy.actions) + actions)
        _, firsts, cells = np.unique(cells, return_index=True, return_inverse=True)
        self._actions, self._action_count = actions[firsts], len(policy.actions)
        self._matches: Flags = matches[: len(self._features), places[firsts]]
        self._ticks, self._cells = new["tick"], cells[count:]

        rewards = np.append(old.rewards, new["reward"])
        rewards = rewards - np.median(rewards)
        self._unit = float(np.abs(rewards).max()) or 1.0
        rewards = rewards / self._unit
        self._rewards = rewards[count:]
        self._old = self._moments(
            cells[: count], rewards[: count], old.weights,
            old.steps, old.variances / self._unit / self._unit,
        )  # fmt: skip
        self._reach = np.zeros(len(firsts))
        np.maximum.at(self._reach, cells, np.abs(rewards - self._old.mean[cells]))
        # Where one step leads to the next, a new policy comes to other parts of a cell.
        slack = np.where(is_exact[firsts], *constants.SLACKS) * new["goes_on"].any()
        self._slack = slack * self._old.variance**0.5 + 2 * late * self._reach + 1e-6

    def _moments(
        self, cells: Integers, rewards: Floats, weights: Floats, steps: Floats, variances: Floats
    ) -> _Moments:
        count = len(self._actions)
        total = np.maximum(totals(cells, weights, count), 1e-100)
        mean = totals(cells, weights * rewards, count) / total
        variance = (
            totals(cells, weights * ((rewards - mean[cells]) ** 2 + variances), count) / total
        )
        return _Moments(
            total**2 / (totals(cells, weights**2 / steps, count) + 1e-100), mean, variance
        )

    def changes(self, margin: float = 0.0) -> Iterator[Change]:
        """The strongest contradiction, then the strongest outside its rule, and so on."""
        starts = {int(len(self._ticks) * (1 - 0.5**halvings)) for halvings in range(4)}
        parts = [self._parts(start) for start in sorted(starts)]
        tests = len(parts) * len(self._features) * self._action_count
        needed = log(tests) + constants.CHANGE_MARGIN + margin
        is_open = np.ones(len(self._actions), bool)
        while is_open.any():
            scores = np.array([self._scores(part, is_open) for part in parts]).round(6)
            if scores.max() < needed:
                return
            part, feature, action = np.unravel_index(scores.argmax(), scores.shape)
            cells = self._matches[feature] & is_open & (self._actions == action)
            start, steps, shift = self._onset(cells & (parts[part][0] != 0))
            since, feature_id = int(self._ticks[start]) - 1, self._features[feature].feature_id
            yield Change(since, feature_id, int(action), steps, shift, round(scores.max(), 3))
            is_open &= ~self._matches[feature]
            needed = constants.CHANGE_MARGIN  # It is no longer in doubt that something changed.

    def _parts(self, start: int) -> tuple[Floats, Floats]:
        """For each cell, with the new steps from one on: its weighted shift, and its variance."""
        cells, ones = self._cells[start:], np.ones(len(self._cells) - start)
        old, new = self._old, self._moments(cells, self._rewards[start:], ones, ones, 0 * ones)
        count, shift = old.steps + new.steps + 1e-100, new.mean - old.mean
        worth = np.where((old.steps > 0.5) & (new.steps > 0.5), old.steps * new.steps / count, 0)
        pooled = old.steps * old.variance + new.steps * new.variance + worth * shift**2
        beyond = np.sign(shift) * np.maximum(np.abs(shift) - self._slack, 0)
        return worth * beyond, worth * pooled / np.maximum(count - 1, 1)

    def _scores(self, part: tuple[Floats, Floats], is_open: Flags) -> Floats:
        """Features by actions: Bernstein's bound, in nats. A rare large reward cannot fool it."""
        scores = np.zeros((len(self._features), self._action_count))
        for action in np.unique(self._actions[is_open & (part[0] != 0)]):
            cells = is_open & (self._actions == action) & (part[1] > 0)
            matches = self._matches[:, cells]
            shift, variance = (matches @ each[cells] for each in part)
            reach = (matches * self._reach[cells]).max(axis=1, initial=0)
            scores[:, action] = shift**2 / (2 * (variance + reach * np.abs(shift) / 3) + 1e-300)
        return scores

    def _onset(self, cells: Flags) -> tuple[int, int, float]:
        """The step from which some cells' rewards differ most, how many follow, and their shift."""
        steps = np.flatnonzero(cells[self._cells])
        shifts = (self._rewards - self._old.mean[self._cells])[steps]
        sums, counts = np.cumsum(shifts[::-1])[::-1], np.arange(len(steps), 0, -1)
        best = int(np.round(sums**2 / counts, 9).argmax())
        return (
            int(steps[best]),
            int(counts[best]),
            float(f"{self._unit * sums[best] / counts[best]:.6g}"),
        )
