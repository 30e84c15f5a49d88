"""Make decisions and accept rewards. Each call is one transaction, and is durable when it returns.

The steps that rewards become may wait in memory for a moment, as they follow from rows that are
committed. They are written with anything that they teach, so no decision rests on a lost row.
"""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from fcqldb.deciding.backlog import Backlog
from fcqldb.deciding.requests import (
    Listed,
    Requests,
    each_row,
    is_list,
    matched_to_batch,
    name_text,
)
from fcqldb.errors import Error
from fcqldb.rules.policy import draw_index
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.run import show_draft
from fcqldb.store.sql import query
from fcqldb.training.loop import COMMIT_SECONDS, Loop
from fcqldb.training.serving import Serving, decision_draw, exploring_policy

_EXPIRED_AT_A_TIME = 10_000
# Text stays unescaped, so that what SQLite cannot store is refused now, and not when it is learned.
_as_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode


class Decision(NamedTuple):
    """What to do, how likely that choice was, and the key under which to report its reward."""

    action: Any
    probability: float
    key: str


class _Latest(NamedTuple):
    """The latest decision of an open episode."""

    first_id: int
    state: State
    action: int


class Desk:
    """A run that decides live. Make it in a transaction, and make a new one if it `is_spoiled`.

    `decide` and `reward` are measured hot paths, so they read through the bare driver.
    """

    def __init__(self, loop: Loop, listed: Listed | None) -> None:
        self.loop, self._store = loop, loop.store
        self._database: Database = loop.store.database
        self._execute = self._database.driver.execute
        self._store.flush()
        last = self._database.row("live/read_position")
        self._decisions: int = last.decision_id
        self._outcomes: int = last.outcome_id
        self._least_tick: int = last.tick
        """A killed process may have been ahead of the step log, and time must not go back."""
        self._backlog = Backlog(loop, last.watermark)
        self._requests = Requests(self._database, self._store.run, self._store.policy, listed)
        self._edits = self._database.row("live/count_edits").edits
        self._written_tick, self._write_at = self._store.tick, 0.0
        self._take_policy(self._database.row("live/read_policy_stamp").tick)
        self.is_spoiled = False
        """Whether a call failed half way, so that memory may be ahead of the file."""

    def _take_policy(self, tick: float) -> None:
        policy = exploring_policy(self._database, self._store.run)
        show_draft(self._database)
        self._serving, self._policy_tick = Serving(self._database, policy), float(tick)

    @property
    def _tick(self) -> int:
        return max(self._store.tick, self._least_tick)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction."""
        self.is_spoiled = True
        with self._database.transaction():
            yield
        self.is_spoiled = False

    def decide(self, observation: Any, key: Any, allowed: Any, episode: Any) -> Any:
        """A `Decision`, or a list of them for a batch."""
        if hasattr(key, "iloc") or hasattr(allowed, "iloc") or hasattr(episode, "iloc"):
            key, allowed, episode = matched_to_batch(observation, key, allowed, episode)
        states, masks, is_batch = self._requests.read(observation, allowed)
        keys, episodes = [key], [episode]
        if is_batch:
            if key is not None and not is_list(key) and len(states) != 1:
                raise Error("A batch needs a list of keys, one for each row.")
            keys = list(each_row(key, len(states), "key="))
            episodes = list(each_row(episode, len(states), "episode="))
        seed, now, tick = self._store.run.seed, time.time(), self._tick
        memory, find = self.loop.memory, query("live/find_answer")
        answers: dict[str, tuple[int, float]] = {}
        latest: dict[str, _Latest] = {}
        rows: list[tuple[Any, ...]] = []
        decisions = []
        for state, mask, key, episode in zip(states, masks, keys, episodes, strict=True):
            number = self._decisions + len(rows) + 1
            key = self._new_key(number, answers) if key is None else name_text(key, "A key")
            answer = answers.get(key) or self._execute(find, (key,)).fetchone()
            if answer is None:
                before = first_id = None
                if episode is not None:
                    episode = name_text(episode, "An episode's name")
                    before = latest.get(episode) or self._find_latest(episode)
                    first_id = before.first_id if before else number
                if memory is not None and before is not None:
                    state = memory.advance(before.state, before.action, 0.0, state, 0.0)
                elif memory is not None:
                    state = memory.start(state, 0.0)
                case, chances = self._serving.probabilities(state, mask)
                action = draw_index(chances, decision_draw(seed, number))
                answer = answers[key] = action, min(chances[action], 1.0)
                rows.append((
                    number, key, now, tick, self._policy_tick, self._edits, _as_json(state),
                    mask or "", *answer, case, episode, first_id,
                ))  # fmt: skip
                if first_id is not None:
                    latest[episode] = _Latest(first_id, state, action)
            decisions.append(Decision(self._requests.answer(answer[0]), answer[1], key))
        if rows:
            with self.writing():
                self._database.insert("decision", rows)
                self._decisions += len(rows)
        return decisions if is_batch else decisions[0]

    def _new_key(self, number: int, taken: dict[str, Any]) -> str:
        keys, find = (f"#{number}" + "+" * extra for extra in count()), query("live/find_answer")
        return next(k for k in keys if k not in taken and not self._execute(find, (k,)).fetchone())

    def _find_latest(self, episode: str) -> _Latest | None:
        found = self._execute(query("live/find_latest_of_episode"), (episode,)).fetchone()
        if found is None:
            return None
        _, _, first_id, state, action, has_ended = found
        return None if has_ended else _Latest(first_id, tuple(json.loads(state)), action)

    def reward(self, rewards: Sequence[tuple[str, float, bool]]) -> None:
        """Accept each (key, reward, whether it ends its episode), or else none of them."""
        new: dict[int, float] = {}
        ends: dict[int, None] = {}
        for key, value, is_last in rewards:
            found = self._execute(query("live/find_outcome"), (key,)).fetchone()
            if found is None:
                raise Error(f"No decision has the key {key!r:.80}.")
            number, episode, first_id, stored, has_expired = found
            if stored is None:
                stored = new.setdefault(number, value)
            if stored != value:
                how = "has expired with" if has_expired else "already has"
                raise Error(
                    f"The decision {key!r:.80} {how} the reward {stored!r}, so it cannot get "
                    f"{value!r}."
                )
            if is_last and episode is not None and self._may_end(key, number, episode, first_id):
                ends[number] = None
        if new or ends:
            with self.writing():
                self._close(new, list(ends), expired=False)

    def _may_end(self, key: str, number: int, episode: str, first_id: int) -> bool:
        """False if the decision has already ended its episode."""
        place = {"episode": episode, "first_id": first_id}
        if self._execute(query("live/find_end"), place).fetchone() == (number,):
            return False
        latest, later_key, *_ = self._execute(
            query("live/find_latest_of_episode"), (episode,)
        ).fetchone()
        if latest != number:
            raise Error(
                f"The decision {key!r:.80} cannot be the last of the episode {episode!r:.80}, "
                f"which went on to {later_key!r:.80}. Give each episode a name of its own."
            )
        return True

    def expire(self, before: float, reward: float, ends_episodes: bool) -> int:
        """Close the decisions that were made by a time and are pending, and say how many."""
        database, first = self._database, self._outcomes
        with self.writing():
            span = {"before": before, "after": 0, "most": _EXPIRED_AT_A_TIME}
            while numbers := [
                row.decision_id for row in database.rows("live/list_overdue", **span)
            ]:
                self._close(dict.fromkeys(numbers, reward), (), expired=True)
                span["after"] = numbers[-1]
                if database.sealer:
                    database.sealer.link()  # Or it would hold every row until the commit.
            idle = database.rows("live/list_idle_episodes", before=before) if ends_episodes else ()
            self._close({}, [row.decision_id for row in idle], expired=True, search=True)
            self.write_steps()
        return self._outcomes - first

    def _close(
        self, rewards: dict[int, float], ends: Sequence[int], expired: bool, search: bool = False
    ) -> None:
        now, tick = time.time(), self._tick
        rows = [
            (outcome_id, number, now, tick, value, int(expired))
            for outcome_id, (number, value) in enumerate(rewards.items(), self._outcomes + 1)
        ]
        self._database.insert("outcome", rows)
        self._outcomes += len(rows)
        if ends:
            self._database.insert("decision_end", [(None, number, tick) for number in ends])
        self._learn([*rewards, *(number for number in ends if number not in rewards)], search)

    def catch_up(self) -> None:
        """In a transaction, learn from the rewards that a stopped process left."""
        place = {"watermark": self._backlog.watermark, "tick": self._least_tick}
        left = self._database.rows("live/list_left_behind", **place)
        self._learn([row.decision_id for row in left], search=False)
        self.write_steps()

    def _learn(self, closed: Sequence[int], search: bool) -> None:
        store, driver = self._store, self._database.driver
        if any(number <= self._backlog.watermark for number in closed):
            self.write_steps()  # So that the file says which episodes have been learned from.
        changes, parameters = driver.total_changes, dict(store.policy.parameters)
        # Steps from behind the watermark are written at once: a restart would not look for them.
        is_late = self._backlog.follow(closed, self._decisions, search)
        has_learned = parameters != store.policy.parameters
        is_due = time.monotonic() >= self._write_at
        if has_learned or is_late or is_due or changes != driver.total_changes:
            self.write_steps()
        if has_learned:
            self._take_policy(store.tick)

    @property
    def has_unwritten_steps(self) -> bool:
        """Whether `write_steps` has anything to do."""
        return self._store.tick != self._written_tick

    def write_steps(self) -> None:
        """In a transaction, bring the step log up to date."""
        self._store.flush()
        self._written_tick, self._write_at = self._store.tick, time.monotonic() + COMMIT_SECONDS

    def backlog(self) -> dict[str, int]:
        """How many decisions there are, and how many are pending or wait behind such."""
        return count_backlog(self._database, self._backlog.watermark)


def count_backlog(database: Database, watermark: int | None = None) -> dict[str, int]:
    """The counts of `Desk.backlog`. A reader knows only the watermark that the file shows."""
    if watermark is None:
        watermark = database.row("live/read_position").watermark
    return dict(database.row("live/count_backlog", watermark=watermark)._asdict())
