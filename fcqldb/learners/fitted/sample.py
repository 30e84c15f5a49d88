"""The `sample` table as arrays, for one round."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.sampling import Sampler
from fcqldb.rules.columns import Flags, Floats, Integers, coded
from fcqldb.rules.conditions import Rule
from fcqldb.store.writer import Store


def totals(groups: Integers, values: Floats | Integers, length: int = 0) -> Floats:
    """The sum of the values in each group."""
    return np.asarray(np.bincount(groups, values, length), float)


@dataclass(frozen=True)
class Slope:
    """In place of a rule: a numeric attribute's distance from its mean, in standard deviations."""

    attribute: int


LEVEL = Slope(-1)
"""The slope of what a log's models expected. An effect often grows or shrinks with that."""


class Sample:
    """A row is a distinct transition, and a pair a distinct (action, state), in that order.

    An arrival is a distinct next state together with the actions that were allowed there.
    """

    def __init__(self, store: Store, sampler: Sampler) -> None:
        self.policy = policy = store.policy
        self.actions, read = len(policy.actions), sampler.rows
        state_ids, next_ids = read["state_id"], read["next_state_id"]
        self.rewards: Floats = read["mean_reward"].copy()
        self.continues: Integers = np.flatnonzero(next_ids)
        ids = np.sort(np.append(state_ids, next_ids[self.continues]))
        self.states: Integers = ids[np.diff(ids, prepend=0) > 0]
        """Their ids."""
        self.columns, ids = sampler.states.columns(self.states), self.states
        self.numbers = [
            i for i in range(len(policy.attributes)) if i not in self.columns.categories
        ]
        self._slopes: dict[Slope, Floats] = {}
        self._scales: dict[int, tuple[float, float]] = {}

        keys = read["action_id"] * len(ids) + np.searchsorted(ids, state_ids)
        self.pair_keys, self.row_pairs = np.unique(keys, return_inverse=True)
        self.pair_actions, self.pair_states = np.divmod(self.pair_keys, len(ids))
        edges = np.searchsorted(self.pair_actions, np.arange(self.actions + 1))
        self.spans = [slice(*edge) for edge in pairwise(edges)]
        """Each action's pairs."""
        numbers = ("steps", "mean_weight", "weight", "scatter")
        self._weigh(*(read[name] for name in numbers))
        self._find_levels(read["mean_level"], np.divide(read["adjusted_steps"], read["steps"]))
        if self.is_level and "changed_tick" not in policy.parameters:
            self._match_means(store.database.rows("fitted/read_logged_means"))
        lots = np.full(len(self.weights), np.inf)
        np.minimum.at(lots, self.row_pairs, read["lot"])
        self.shuffled: Integers = np.argsort(lots, kind="stable")
        """The pairs in an order that neither the actions' names nor a log's own order changes."""
        next_states = np.searchsorted(ids, next_ids[self.continues])
        self._find_arrivals(next_states, read["next_mask"][self.continues].tolist())

    def _weigh(self, steps: Floats, worth: Floats, row_weights: Floats, scatter: Floats) -> None:
        self.pair_steps, steps = totals(self.row_pairs, steps), steps * worth
        self.pair_trials: Floats = np.maximum(totals(self.row_pairs, steps), 1)
        """How many independent steps each pair's are worth."""
        weights = totals(self.row_pairs, row_weights)
        cap = constants.PAIR_CAP * weights.mean() if len(self.continues) else np.inf
        self.weights: Floats = np.minimum(weights, cap)
        self.row_weights: Floats = row_weights * (self.weights / weights)[self.row_pairs]
        self.reward_scatter = float(scatter @ (self.row_weights / steps))
        self.squared_weights = totals(self.row_pairs, self.row_weights**2 / steps)
        """Of each pair's steps. It equals `weights` until the sample is thinned."""
        self.size = float(self.weights.sum())
        self.state_weights = totals(self.pair_states, self.weights, len(self.states))
        self.recurs: Flags = totals(self.pair_states, self.pair_steps, len(self.states)) > 1
        self.recurring = min(float(self.state_weights[self.recurs].sum() / self.size), 1.0)
        """The share of the steps whose state was met again."""
        self.continuing = float(self.row_weights[self.continues].sum() / self.size)
        """The share of the steps that have a next state."""

    def _find_levels(self, levels: Floats, adjusted: Floats) -> None:
        """A log's rewards have lost their levels. Beside other rewards, they regain them."""
        states = self.pair_states[self.row_pairs]
        levels = totals(states, self.row_weights * levels, len(self.states))
        self.levels: Floats = levels / np.maximum(self.state_weights, 1e-300)
        """What the rewards of each state lack, whatever the action."""
        if adjusted.min() < 1:
            self.rewards += self.levels[states] * adjusted
            self.levels *= 0
        self.is_level = bool(adjusted.min() == 1) and not len(self.continues)
        """Whether all states earn the same under the logged mix of actions."""
        self.centres = (
            self.is_level * totals(self.pair_actions, self.weights, self.actions) / self.size
        )
        """There, what one action gains the others lose: this share of it, by action."""

    def _match_means(self, logged: list[Any]) -> None:
        """Give each action the mean reward of all its rows, so that thinning cannot decide."""
        actions = self.pair_actions[self.row_pairs]
        for action, mean in logged:
            if (rows := actions == action).any():
                self.rewards[rows] += mean - np.average(
                    self.rewards[rows], None, self.row_weights[rows]
                )

    def _find_arrivals(self, next_states: Integers, masks: list[str]) -> None:
        codes: dict[str, int] = {}
        keys = coded(masks, codes) * len(self.states) + next_states
        keys, self.row_arrivals = np.unique(keys, return_inverse=True)
        mask_codes, self.arrival_states = np.divmod(keys, len(self.states))
        flags = "".join(mask.ljust(self.actions, "1") for mask in codes).encode()
        offered = (np.frombuffer(flags, "S1").reshape(-1, self.actions).T == b"1")[:, mask_codes]
        permitted = np.ones((self.actions, len(self.states)), bool)
        for prohibition in self.policy.prohibitions:
            permitted[prohibition.forbids] &= ~self.columns.matching(prohibition.rule)
        self.allowed: Flags = _or_all(offered & permitted[:, self.arrival_states])
        """Actions by arrivals."""
        available = np.zeros_like(permitted)
        actions, arrivals = np.nonzero(offered)
        available[actions, self.arrival_states[arrivals]] = True
        available[:, ~available.any(axis=0)] = offered.all()
        available.ravel()[self.pair_keys] = True
        self.available: Flags = _or_all(available & permitted)
        """Actions by states: those that are known to be allowed there at times."""
        pairs = self.row_pairs[self.continues]
        shares = self.row_weights[self.continues] / self.weights[pairs]
        shape = len(self.weights), len(keys)
        self.onward = csr_array((shares, (pairs, self.row_arrivals)), shape)
        """Pairs by arrivals: the chance of going from one to the other."""

    def column(self, rule: Rule | Slope) -> Floats | Flags:
        """For each state: whether it matches a rule, or its place on a slope."""
        if not isinstance(rule, Slope):
            return self.columns.matching(rule)
        if rule == LEVEL:
            centred = self.levels - self.state_weights @ self.levels / self.size
            return np.asarray(centred / (np.sqrt(self.state_weights @ centred**2 / self.size) or 1))
        if rule not in self._slopes:
            centre, spread = self.scale(rule.attribute)
            self._slopes[rule] = self.columns.standardised(rule.attribute, centre, spread)
        return self._slopes[rule]

    @cached_property
    def slopes(self) -> list[Slope]:
        """Of the numbers that vary in many states. A few far values would pass for a trend.

        A number with only a few values may be a code, and its thresholds can say all anyway.
        """
        counts = ((index, len(np.unique(self.columns.array(index)))) for index in self.numbers)
        slopes = (Slope(index) for index, count in counts if count > constants.FEW_VALUES)
        return [slope for slope in slopes if self._kurtosis(slope) < constants.MOST_KURTOSIS]

    def _kurtosis(self, slope: Slope) -> float:
        squares, shares = np.square(self.column(slope), dtype=float), self.state_weights / self.size
        variance = shares @ squares
        return float(shares @ squares**2 / variance**2) if variance else 0.0

    def scale(self, attribute: int) -> tuple[float, float]:
        """A number's mean and standard deviation, to digits on which machines agree."""
        if attribute not in self._scales:
            self._scales[attribute] = self._measured(self.columns.array(attribute))
        return self._scales[attribute]

    @staticmethod
    def _measured(values: Floats) -> tuple[float, float]:
        values = values[~np.isnan(values)]
        unit = np.abs(values).max(initial=0) or 1.0  # Squares of huge numbers would overflow.
        centre, spread = ((values / unit).mean(), (values / unit).std()) if len(values) else (0, 0)
        return float(f"{centre * unit:.12g}"), float(f"{spread * unit:.4g}") or 1.0

    def at_pairs(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each pair's entry of an array of actions by states."""
        return values.take(self.pair_keys)

    def pair_means(self, row_values: Floats) -> Floats:
        """The weighted mean over each pair's rows."""
        return totals(self.row_pairs, self.row_weights * row_values) / self.weights

    def scatter(self, row_values: Floats, pair_means: Floats) -> float:
        """The weighted sum of squares of the steps about their pairs' means."""
        deviations = row_values - pair_means[self.row_pairs]
        return float(self.row_weights @ deviations**2) + self.reward_scatter

    def usual_gap(self, preferences: Floats) -> float:
        """How far the best action usually is above the mean one. It is never quite 0."""
        best = preferences.max(axis=0, where=self.available, initial=-np.inf)
        gaps = best - preferences.mean(axis=0, where=self.available)
        return max(float(self.state_weights @ gaps / self.size), 1e-250)

    def margins(self, preferences: Floats) -> Floats:
        """For each state, how far the best action is above the second. 0 if it has only one."""
        ordered = np.sort(np.where(self.available, preferences, -np.inf), axis=0)
        margins: Floats = ordered[-1] - ordered[-min(2, len(ordered))]
        return np.nan_to_num(margins, posinf=0.0)


def softmax(preferences: Floats, allowed: Flags, temperature: float) -> Floats:
    """Actions by states: the chance of each."""
    masked = np.where(allowed, preferences, -np.inf)
    with np.errstate(over="ignore"):
        weights: Floats = np.exp((masked - masked.max(axis=0)) / max(temperature, 1e-250))
    return np.asarray(weights / weights.sum(axis=0))


def _or_all(allowed: Flags) -> Flags:
    """A later prohibition may leave a logged state with no action. It is valued as it was."""
    return np.ascontiguousarray(allowed | ~allowed.any(axis=0))
