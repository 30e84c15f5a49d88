"""The situations that a list is fitted to, and what a disagreement costs in each."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fcqldb.errors import Error
from fcqldb.rules.columns import Floats
from fcqldb.rules.policy import Mask, Policy
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.states import read_states

Situation = tuple[State, Mask]
Key = TypeVar("Key")

_TIE_COST = 0.1
"""What any disagreement costs besides the value that it loses, as a share of the mean loss."""


def tally(visits: Iterable[tuple[Key, int]], most: int) -> Counter[Key]:
    """Add up visits, which come in no order, until one more distinct key would be too many."""
    counts: Counter[Key] = Counter()
    for key, count in visits:
        if len(counts) == most and key not in counts:
            break
        counts[key] += count
    return counts


def logged_situations(database: Database, steps: int, most: int) -> Counter[Situation]:
    """A fair sample of the log: at most so many steps, in at most so many distinct situations."""
    rows = database.rows("simplify/sample_steps", most=steps)
    counts = tally((((row.state_id, row.mask), row.visits) for row in rows), most)
    states = read_states(database, [state_id for state_id, _ in counts])
    return Counter({(states[state_id], mask): n for (state_id, mask), n in counts.items()})


@dataclass(frozen=True)
class Judgements:
    """Situations with the original policy's judgement of them: a row each, a column an action."""

    states: list[State]
    allowed: list[Mask]
    visits: NDArray[np.int64]
    chosen: NDArray[np.int64]
    best_value: Floats
    regret: Floats
    """The value that an action loses against the chosen one."""
    cost: Floats
    """The regret, and a little more for any disagreement."""

    @classmethod
    def of(cls, policy: Policy, situations: Counter[Situation]) -> "Judgements":
        """Ask a policy about each situation in which some action is allowed."""
        rows = []
        for (state, mask), count in situations.items():
            try:
                allowed = policy.allowed(state, mask)
            except Error:
                continue  # A later prohibition has left this logged state without an action.
            rows.append((state, allowed, count, policy.greedy(state, allowed)))
        if not rows:
            raise Error("The prohibitions leave no action in any logged state.")
        states, masks, visits, chosen = map(list, zip(*rows, strict=True))
        values = np.array([policy.values(state) for state in states])
        best_value = values[np.arange(len(states)), chosen]
        everything = "1" * len(policy.actions)
        is_allowed = np.array([list(mask or everything) for mask in masks]) == "1"
        regret = np.where(is_allowed, best_value[:, None] - values, 0.0)
        disagrees = is_allowed & (np.arange(len(everything)) != np.array(chosen)[:, None])
        mean_regret = regret.sum() / max(1, np.count_nonzero(regret))
        cost = regret + disagrees * (_TIE_COST * mean_regret or 1.0)
        # A rule whose action is masked falls back on another, taken to be an average one.
        fallback = cost.sum(axis=1) / is_allowed.sum(axis=1)
        cost = np.where(is_allowed, cost, fallback[:, None])
        return cls(states, masks, np.array(visits), np.array(chosen), best_value, regret, cost)

    @property
    def worth(self) -> Floats:
        """Each action's value, less the cost of disagreeing."""
        return self.best_value[:, None] - self.cost

    def compare(self, policy: Policy) -> tuple[float, float]:
        """The share of visits on which a policy agrees, and the mean value that it loses."""
        taken = np.array(list(map(policy.greedy, self.states, self.allowed)))
        lost = self.regret[np.arange(len(taken)), taken]
        agreement = np.average(taken == self.chosen, weights=self.visits)
        return float(agreement), float(np.average(lost, weights=self.visits))
