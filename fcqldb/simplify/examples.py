"""The situations that a list is fitted to, and what the original makes of them."""

from collections import Counter
from contextlib import suppress
from typing import TypeVar

import numpy as np
from scipy.special import softmax

from fcqldb.errors import Error
from fcqldb.rules.columns import Columns, Floats, batch_narrowed, best_of, mask_flags, values_batch
from fcqldb.rules.drafts import Draft
from fcqldb.rules.policy import Mask, Policy
from fcqldb.search.examples import priority_sample
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.states import read_states
from fcqldb.training.snapshot import Snapshot

Situation = tuple[State, Mask]
Key = TypeVar("Key")

LOGGED_STEPS = 200_000
"""So many are counted in well under a second, and stand for any longer log."""
TIE = 0.01
"""The original's own choice gains this share of the mean regret, which only settles ties."""


def sample(visits: Counter[Key], most: int, random: np.random.Generator) -> Counter[Key]:
    """At most so many of the keys, each with the visits that it then stands for."""
    keys = list(visits)
    places, sizes = priority_sample(np.array(list(visits.values()), float), most, random)
    return Counter({keys[place]: round(size) for place, size in zip(places, sizes, strict=True)})


def read_logged(database: Database, most: int, random: np.random.Generator) -> Counter[Situation]:
    """A fair sample of the log, in at most so many situations."""
    rows = database.rows("simplify/sample_steps", most=LOGGED_STEPS)
    visits = sample(Counter({(row.state_id, row.mask): row.visits for row in rows}), most, random)
    states = read_states(database, [state_id for state_id, _ in visits])
    return Counter({(states[state_id], mask): n for (state_id, mask), n in visits.items()})


class Examples:
    """Arrays have a row for each action and a column for each situation."""

    def __init__(self, original: Snapshot, situations: Counter[Situation]) -> None:
        policy, rows = original.policy, []
        for (state, mask), count in situations.items():
            with suppress(Error):  # A later prohibition may have left a state without an action.
                rows.append((state, policy.allowed(state, mask), count))
        if not rows:
            raise Error("The prohibitions leave no action in any logged state.")
        self._states, masks, visits = zip(*rows, strict=True)
        self.columns, self.visits = (
            Columns(policy.attributes, self._states),
            np.array(visits, float),
        )
        self.allowed = mask_flags(masks, len(policy.actions))
        self._policy, self._choices = policy, self._chances(policy, original.way.sampled)
        is_chosen = self._choices > 0
        if original.run.learner == "simplified" or (policy.line_tiers and not policy.model):
            self._estimates = is_chosen.astype(np.float64)  # It has no values, so it is imitated.
        else:
            self._estimates = values_batch(policy.model or policy, self._states)
        best = self._estimates.max(axis=0, where=self.allowed, initial=-np.inf)
        usual_regret = (best - self._estimates).mean(where=self.allowed)
        self.values = self._estimates + TIE * usual_regret * is_chosen
        """Those that a list is fitted to."""

    def _chances(self, policy: Policy, draws: bool) -> Floats:
        """Those of the first best action, or of an even draw among the best."""
        running = batch_narrowed(policy, self.columns, self.allowed)
        best = best_of(values_batch(policy, self._states), running)
        if not draws:
            best &= best.cumsum(axis=0) == 1
        return np.asarray(best / best.sum(axis=0))

    def _lost(self, chances: Floats, values: Floats) -> float:
        lost = ((self._choices - chances) * values).sum(axis=0)
        return float(np.average(lost, weights=self.visits))

    def loss(self, draft: Draft) -> float:
        """What a list loses of `values` a step, against the original."""
        return self._lost(self._of_list(draft), self.values)

    def figures(self, draft: Draft) -> dict[str, float]:
        """The chance that a list takes the original's best action, and the value that it loses."""
        chances = self._of_list(draft)
        agreement = np.average(chances.sum(axis=0, where=self._choices > 0), weights=self.visits)
        return {"agreement": float(agreement), "value_lost": self._lost(chances, self._estimates)}

    def _of_list(self, draft: Draft) -> Floats:
        policy = draft.policy(self._policy)
        if temperature := draft.figures["temperature"]:
            scores = np.where(self.allowed, values_batch(policy, self._states), -np.inf)
            return np.asarray(softmax(scores / temperature, axis=0))
        return self._chances(policy, bool(draft.figures["draws"]))
