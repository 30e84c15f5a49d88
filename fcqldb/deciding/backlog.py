"""Pass rewarded decisions to the learner, in the order in which they were decided.

Successes are often reported sooner than failures, or alone. So the learner gets only the decisions
up to a watermark, and that passes pending ones only where they are too few to bias anything.
"""

import json
from collections.abc import Iterable, Sequence
from itertools import takewhile
from math import inf
from typing import Any, NamedTuple

from fcqldb.learners.fitted import Fitted
from fcqldb.store.sql import query
from fcqldb.store.writer import OPEN, TERMINATED
from fcqldb.training.loop import Loop

PASSED_SHARE = 0.03
"""So many pending decisions of an action are passed for each rewarded one. If all of them were
failures, its rate of success would be overstated by 3% of itself."""
STRAY_SHARE = 0.002
"""So many more are passed for each decision of any action. Without these, one lost reward of an
action that is no longer taken would stop learning for good."""
_LEAST_BETWEEN_SEARCHES = 20


class Queued(NamedTuple):
    """A decision, with its reward if it has one."""

    decision_id: int
    state: str
    mask: str
    action: int
    probability: float
    chooser: int
    episode: str | None
    first_id: int | None
    reward: float | None


class Backlog:
    """The decisions that are not yet in the step log. They are read from the file as needed.

    This runs for every reward, so it reads through the bare driver.
    """

    def __init__(self, loop: Loop, watermark: int) -> None:
        assert isinstance(loop.learner, Fitted)
        self._loop, self._store, self._learn = loop, loop.store, loop.learner.learn_live
        self._execute = loop.store.database.driver.execute
        self.watermark = watermark
        """Each decision up to this one is learned from, or is as soon as its episode is whole."""
        self._closed_since_search = inf

    def follow(self, closed: Sequence[int], newest: int, search: bool = False) -> bool:
        """Learn what new rewards or ends allow. Say whether any came from behind the watermark."""
        is_first = self._closed_since_search == inf
        late = sorted(number for number in closed if number <= self.watermark)
        offered: set[float] = set()
        for number in late:
            self._offer(self._read(number, number), offered, is_late=True)
        if is_first or self.watermark + 1 in closed:
            self._advance(newest)
        # A search reads the whole backlog, so the longer that is, the less often it comes.
        self._closed_since_search += len(closed)
        waiting = newest - self.watermark
        is_due = closed and self._closed_since_search >= max(_LEAST_BETWEEN_SEARCHES, waiting // 4)
        if waiting and (search or is_due):
            self._closed_since_search = 0
            self._offer(self._read(self.watermark + 1, self._furthest_fair()), offered)
            self._advance(newest)
        return bool(late)

    def _read(self, first: int, last: int) -> Iterable[Queued]:
        """A few at a time, since a round cannot change the views while a statement is open."""
        size = 2
        while first <= last:
            span = (first, min(first + size - 1, last))
            yield from map(Queued._make, self._execute(_READ, span).fetchall())
            first, size = first + size, min(8 * size, 2000)

    def _advance(self, newest: int) -> None:
        """Move the watermark up to the next pending decision."""
        queued = self._read(self.watermark + 1, newest)
        self._offer(takewhile(lambda each: each.reward is not None, queued), set())

    def _furthest_fair(self) -> int:
        """The last rewarded decision such that, from the watermark to it, few are pending."""
        short = [0.0] * len(self._store.run.actions)
        """For each action, its pending decisions less those that may be passed."""
        furthest, excess = self.watermark, 0.0
        rows: Any = self._execute(query("live/list_backlog"), (self.watermark,))
        for count, (action, is_pending) in enumerate(rows, start=1):
            before = short[action]
            after = short[action] = before + (1 if is_pending else -PASSED_SHARE)
            excess += (after > 0) * after - (before > 0) * before
            if not is_pending and excess <= STRAY_SHARE * count:
                furthest = self.watermark + count
        return furthest

    def _offer(self, queued: Iterable[Queued], seen: set[float], is_late: bool = False) -> None:
        """Put decisions behind the watermark, and learn from each episode that is then whole."""
        for decision in queued:
            self.watermark = max(self.watermark, decision.decision_id)
            if decision.reward is None:
                continue
            if decision.episode is None:
                self._log([decision], is_late)
                continue
            place = {"episode": decision.episode, "first_id": decision.first_id}
            (last,) = self._execute(query("live/find_end"), place).fetchone() or (inf,)
            is_its_turn = is_late or last == decision.decision_id
            if is_its_turn and last <= self.watermark and last not in seen:
                seen.add(last)
                steps = list(map(Queued._make, self._execute(query("live/read_episode"), place)))
                if steps and all(each.reward is not None for each in steps):
                    self._log(steps, is_late)

    def _log(self, episode: list[Queued], is_late: bool) -> None:
        store = self._store
        if store.ending == OPEN:
            self._loop.abandon()  # Training in an environment was stopped in mid-episode.
        states = [tuple(_decode(each.state)[0]) for each in episode]
        masks = [each.mask and each.mask.ljust(len(store.run.actions), "0") for each in episode]
        for index, each in enumerate(episode):
            after = min(index + 1, len(episode) - 1)
            store.log_step(
                states[index], each.action, each.probability, each.reward or 0.0, states[after],
                OPEN if after > index else TERMINATED, each.chooser, masks[index], masks[after],
            )  # fmt: skip
            store.buffers["decision_step"].append((store.tick, each.decision_id))
        self._learn(is_late)


_READ = query("live/read_decisions")
_decode = json.JSONDecoder().raw_decode
