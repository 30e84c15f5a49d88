"""Measure a draft against the published policy, and publish it if it is not worse.

Policies are scored by legs: whole episodes, or pieces of episodes that go on and on.
"""

from math import fsum
from typing import Any, NamedTuple

import numpy as np

from fcqldb.learners.fitted import constants
from fcqldb.store.writer import Evidence, Store


class Entrant(NamedTuple):
    """A draft, by the tick of its round, and a way of choosing."""

    tick: float
    sampled: bool


class Standing(NamedTuple):
    """How one entrant's legs compare with another's."""

    legs: int
    score: float
    other_legs: int
    other_score: float
    per_step: bool
    lead: float
    """The difference of the scores, in standard errors."""


class Contests:
    """Keeps the legs and the contests of a run. All that it knows is in the tables."""

    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database
        found = self._database.rows("fitted/read_holder")
        self.holder = Entrant(found[0].policy_tick, bool(found[0].sampled)) if found else None
        """The published policy. None until a round has made one."""

    def add_leg(self, entrant: Entrant, steps: int, reward: float, from_start: bool) -> None:
        """Record what an entrant has just earned."""
        row = self._store.now, entrant.tick, entrant.sampled, steps, reward, from_start
        self._database.insert("leg", [row])

    def legs(self, entrant: Entrant, most: int) -> list[Any]:
        """An entrant's latest legs, since the world last changed."""
        after = self._store.policy.parameters.get("changed_tick", 0)
        return self._database.rows("fitted/read_legs", **entrant._asdict(), most=most, after=after)

    def standing(self, entrant: Entrant, other: Entrant) -> Standing | None:
        """Compare two entrants, unless one has not played."""
        new = self.legs(entrant, constants.EXPLORER_LEGS)
        old = self.legs(other, constants.MOST_LEGS)
        if not new or not old:
            return None
        whole = [leg for leg in old if leg.from_start]
        terminates = self._store.policy.parameters.get("terminates")
        per_step = not (terminates and whole and all(leg.from_start for leg in new))
        ours, theirs = (
            np.array([leg.reward / leg.steps if per_step else leg.reward for leg in legs])
            for legs in (new, old if per_step else whole)
        )
        means = fsum(ours) / len(ours), fsum(theirs) / len(theirs)
        squares = fsum((ours - means[0]) ** 2) + fsum((theirs - means[1]) ** 2)
        variance = squares / max(len(ours) + len(theirs) - 2, 1)
        error = (variance * (1 / len(ours) + 1 / len(theirs))) ** 0.5
        lead = (means[0] - means[1]) / max(error, 1e-12 * max(map(abs, means)), 1e-300)
        lead = round(float(np.clip(lead, -99, 99)), 4)
        return Standing(len(ours), means[0], len(theirs), means[1], per_step, lead)

    def settle(self, entrant: Entrant, standing: Standing, promoted: bool, reason: str) -> None:
        """Record a contest with the holder."""
        assert self.holder is not None
        self._record(entrant, (self.holder.tick, *standing), promoted, reason)

    def publish(self, entrant: Entrant, reason: str) -> None:
        """Publish a draft without a contest."""
        self._record(entrant, (None,) * (1 + len(Standing._fields)), True, reason)

    def _record(
        self, entrant: Entrant, figures: tuple[Any, ...], promoted: bool, reason: str
    ) -> None:
        store = self._store
        store.flush()
        self._database.insert("contest", [(None, store.now, *entrant, *figures, promoted, reason)])
        if promoted:
            self.holder = entrant
            # What the draft dropped was kept only for the last holder's sake.
            for row in self._database.rows("fitted/list_dropped_features"):
                feature = store.policy.features[row.feature_id]
                if not (any(feature.values) or feature.pinned):
                    store.remove(feature, Evidence(reason=row.reason))
