"""The situations that a list is fitted to, and what a disagreement costs in each."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fcqldb.errors import Error
from fcqldb.rules.columns import Flags, Floats
from fcqldb.rules.policy import Mask, Policy
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.states import read_states

Situation = tuple[State, Mask]
Key = TypeVar("Key")

_TIE_COST = 0.1
"""What any disagreement costs besides the value that it loses, as a share of the mean loss."""
_EXACT_TIE = 0.01
"""The share of that for an action of exactly the same value, which only came later in order."""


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
    is_allowed: Flags
    visits: NDArray[np.int64]
    chosen: NDArray[np.int64]
    best_value: Floats
    regret: Floats
    """The value that an action loses against the chosen one."""
    cost: Floats
    """The regret, and a little more for any disagreement."""
    temperature: float
    """How willingly a list should draw among actions of nearly equal value."""

    @classmethod
    def of(
        cls,
        policy: Policy,
        situations: Counter[Situation],
        temperature: float = 0.0,
        draws_pay: bool = False,
    ) -> "Judgements":
        """Ask a policy about each situation in which some action is allowed.

        Where it draws at a `temperature`, disagreeing costs that much less. Where its `draws_pay`,
        a list should draw at least among actions that are closer than the cost of a disagreement.
        """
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
        everything = "1" * len(policy.actions)
        is_allowed = np.array([list(mask or everything) for mask in masks]) == "1"
        best_value = values[np.arange(len(states)), chosen]
        regret = np.where(is_allowed, best_value[:, None] - values, 0.0)
        disagrees = is_allowed & (np.arange(len(everything)) != np.array(chosen)[:, None])
        matters = np.where(regret > 0, 1.0, _EXACT_TIE)
        mean_regret = regret.sum() / max(1, np.count_nonzero(regret))
        tie_cost = _TIE_COST * mean_regret or 1.0
        temperature = max(temperature, tie_cost * draws_pay)
        cost = regret + disagrees * matters * max(0.0, tie_cost - temperature)
        # A rule whose action is masked falls back on another, taken to be an average one.
        fallback = cost.sum(axis=1) / is_allowed.sum(axis=1)
        cost = np.where(is_allowed, cost, fallback[:, None])
        judged = np.array(visits), np.array(chosen), best_value, regret, cost
        return cls(states, masks, is_allowed, *judged, temperature)

    @property
    def worth(self) -> Floats:
        """Each action's value, less the cost of disagreeing."""
        return self.best_value[:, None] - self.cost

    def compare(self, policy: Policy, draws: bool) -> tuple[float, float]:
        """The chance that a policy takes the original's best action, and the value it loses."""
        situations = list(zip(self.states, self.allowed, strict=True))
        if draws:
            chances = np.array([policy.probabilities(*each)[1] for each in situations])
        else:
            taken = np.array([policy.greedy(*each) for each in situations])
            chances = 1.0 * (taken[:, None] == np.arange(len(policy.actions)))
        agreement = np.average(chances[np.arange(len(chances)), self.chosen], weights=self.visits)
        lost = np.average((chances * self.regret).sum(axis=1), weights=self.visits)
        return float(agreement), float(lost)
