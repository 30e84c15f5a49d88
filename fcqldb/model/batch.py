"""The steps that a model is fitted to, as arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fcqldb.rules.columns import Columns, Flags, Floats, Integers


def totals(groups: Integers, values: Floats | Integers | Flags, length: int = 0) -> Floats:
    """The sum of the values in each group."""
    return np.asarray(np.bincount(groups, values, length), float)


def _firsts(major: Integers, minor: Integers) -> Integers:
    """The places at which each combination of two numbers first appears."""
    return np.unique(major * (minor.max() + 1) + minor, return_index=True)[1]


class Noise(NamedTuple):
    """How the returns of one state and action vary."""

    variance: float
    kurtosis: float


@dataclass(eq=False)
class Batch:
    """Steps in the order of time. A situation is a state together with its allowed actions."""

    state_ids: Integers
    columns: Columns
    """The distinct states, in the order of their ids."""
    situation_states: Integers
    allowed: Flags
    """Actions by situations."""
    times: Floats
    """Each step's tick, or 0 if that does not tell its time."""
    visits: Integers
    """The steps of one visit, such as an episode, are not independent."""
    situations: Integers
    actions: Integers
    rewards: Floats
    next_situations: Integers
    """-1 after a termination."""
    is_followed: Flags
    """Whether the next step here is the next one of the same episode."""
    ends_by_clock: bool
    """Whether every episode terminates after the same number of steps."""
    weights: Floats
    """How many independent steps each counts as."""
    levels: Floats
    """The part of each reward that a log's own model expected, whatever the action."""
    circumstances: csr_array
    """Steps by indicators of what is no attribute, and yet may raise all the actions' rewards."""
    circumstance_groups: list[str]

    def __post_init__(self) -> None:
        self.size = self.columns.size
        self.states = self.situation_states[self.situations]
        self.goes_on = self.next_situations >= 0
        self.is_sequence = bool(self.goes_on.any())
        self.cells, self.pairs, self.repeats = np.unique(
            self.actions * self.size + self.states, return_inverse=True, return_counts=True
        )
        """A pair is a distinct action and state. Its cell is its place among actions by states."""
        self.pair_actions, self.pair_states = np.divmod(self.cells, self.size)
        self.pair_weights = totals(self.pairs, self.weights)
        visits = self.visits
        self._first_visits = _firsts(visits, self.pairs)
        firsts = self._first_visits
        self.is_repeated: Flags = (
            totals(self.pairs[firsts], self.weights[firsts].clip(max=1)) > 1.001
        )
        """For each pair, whether several independent visits took it."""
        news = _firsts(visits * len(self.cells) + self.pairs, self.next_situations + 1)
        self.trials = totals(self.pairs[news], self.weights[news])
        """How many independent steps each pair's are worth."""
        firsts = _firsts(visits, self.states)
        visited = totals(self.states[firsts], self.weights[firsts].clip(max=1), self.size)
        self.recurs: Flags = visited > 1.001
        """For each state, whether several independent visits came to it."""
        self.is_tabular = bool(self.recurs.mean() > 0.5)

    def by_cell(self, by_pair: Floats | Integers) -> Floats:
        """Actions by states, with 0 where there is no pair."""
        cells = np.zeros(len(self.allowed) * self.size)
        cells[self.cells] = by_pair
        return cells.reshape(-1, self.size)

    def means(self, by_step: Floats) -> Floats:
        """The weighted mean over each pair's steps."""
        return totals(self.pairs, self.weights * by_step) / self.pair_weights

    def noise(self, by_step: Floats) -> Noise | None:
        """That among the steps of one pair. None if too few pairs repeat to tell."""
        firsts = self._first_visits
        pairs, weights, values = self.pairs[firsts], self.weights[firsts], by_step[firsts]
        sizes = totals(pairs, weights)
        repeats = float((sizes - totals(pairs, weights**2) / sizes) @ self.is_repeated)
        if repeats < max(10, weights.sum() / 20):
            return None
        squares = (values - (totals(pairs, weights * values) / sizes)[pairs]) ** 2
        squares *= self.is_repeated[pairs]
        variance = float(weights @ squares / repeats)
        return Noise(variance, float(weights @ (squares / (variance or 1)) ** 2 / repeats))
