"""A knowledge base that decides for a running system, and learns from rewards that come later."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from datetime import timedelta
from functools import wraps
from inspect import getmembers, isfunction
from typing import Any

from fcqldb.deciding import requests
from fcqldb.deciding.desk import Decision, Desk, count_backlog
from fcqldb.deciding.opening import check_resumable, open_desk, open_writer
from fcqldb.errors import Error, whole_number
from fcqldb.knowledge import KnowledgeBase
from fcqldb.learners import checked_settings
from fcqldb.rules.policy import Mask
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.offers import ActionNames, offered_masks
from fcqldb.spaces.reader import read_amount
from fcqldb.store.database import PathLike
from fcqldb.training.loop import describe_run
from fcqldb.training.open_run import RECENT_EPISODES
from fcqldb.training.steering import set_settings


class Live(KnowledgeBase):
    """Creates a run, or goes on with the one in the file. Threads may share it.

    `actions` are those that may be chosen. `attributes` gives a new run's names with their types,
    which otherwise come from the first observation. `settings` are those of `fitted`.
    """

    def __init__(
        self,
        path: PathLike,
        actions: Sequence[Any] | None = None,
        seed: int | None = None,
        *,
        attributes: Mapping[str, str] | None = None,
        **settings: Any,
    ) -> None:
        self._seed = None if seed is None else whole_number(seed, "seed")
        self._listed = None if actions is None else requests.listed_actions(actions)
        declared = None if attributes is None else requests.declared_attributes(attributes)
        checked_settings("fitted", settings)
        self._settings = settings
        self._desk: Desk | None = None
        self._deciding, self._reading = threading.Lock(), threading.RLock()
        self._is_closed = False
        with ExitStack() as self._resources:
            self._writer = open_writer(path)
            self._resources.callback(self._writer.close)
            self.path, self.horizon = self._writer.place, None
            if not self._writer.is_new:
                check_resumable(self._writer, self._seed, settings, declared)
                self._begin(None)
            elif self._listed is None:
                raise Error(f"{path} holds no run yet. To start one, list its actions.")
            elif declared is not None:
                self._begin(declared)
            # A notebook's next cell may take the file over. A server's threads wait their turn.
            if threading.current_thread() is threading.main_thread():
                self._writer.stand_by()
            self._resources = self._resources.pop_all()

    def _begin(
        self, attributes: Sequence[Attribute] | None, first: Callable[[Desk], Any] | None = None
    ) -> Any:
        """Open the stored run, or write a new one that has these attributes.

        A `first` call belongs to the same transaction, so a refused one fixes no attributes.
        """
        new_run = None
        if attributes is not None:
            described = (self._seed or 0, attributes, list(self._listed or ()))
            new_run = describe_run("fitted", self._settings, *described)
        with self._writer.transaction():
            desk = open_desk(self._writer, new_run, self._listed)
            desk.catch_up()
            answer = first and first(desk)
        super().__init__(self.path)
        self._resources.callback(self._database.close)
        self._desk = desk
        return answer

    def _ready(self) -> Desk:
        """Call it with `_deciding` held."""
        if self._is_closed:
            raise Error(f"{self.path} has been closed.")
        if self._desk is None:
            raise Error(f"{self.path} holds no run yet: the first decision begins it.")
        if self._desk.is_spoiled or self._writer.is_taken_over:
            with self._writer.transaction():
                desk = open_desk(self._writer, None, self._listed)
                desk.catch_up()
            self._desk = desk
        return self._desk

    @property
    def listed(self) -> Mask:
        if self._listed is None:
            return None
        (mask,) = offered_masks([[action.value for action in self._listed]], self.run.actions)
        return mask if mask and "0" in mask else None

    def decide(
        self, observation: Any, key: Any = None, *, allowed: Any = None, episode: Any = None
    ) -> Any:
        """Choose an action, commit the decision, and return its `action`, `probability` and `key`.

        A key that was used before gets its first answer again. `allowed` lists the actions on
        offer, and `episode` names a sequence of decisions. A list of observations or a DataFrame
        gives a list of decisions, and takes lists for the other arguments.
        """
        with self._deciding, self._writer.explaining_errors():
            if self._desk is None and not self._is_closed:
                from fcqldb.deciding.first import first_attributes  # It needs pandas.

                asked = observation, key, allowed, episode
                return self._begin(first_attributes(observation), lambda desk: desk.decide(*asked))
            return self._ready().decide(observation, key, allowed, episode)

    def reward(self, key: Any, value: Any = None, *, last: Any = False) -> None:
        """Commit a decision's reward, and learn. `last` ends the decision's episode.

        For a batch, give lists, or one mapping from keys to rewards.
        """
        if isinstance(key, Decision):
            key = key.key
        rewards = requests.read_rewards(key, value, last)
        with self._deciding, self._writer.explaining_errors():
            self._ready().reward(rewards)

    def expire(self, older_than: timedelta, reward: float = 0.0, *, last: bool = True) -> int:
        """Give a reward to the decisions that have been pending so long, and return their number.

        An episode that has had no decision for so long ends, unless `last` is False.
        """
        if not isinstance(older_than, timedelta) or older_than < timedelta(0):
            raise Error(f"older_than must be a timedelta of 0 or more, not {older_than!r:.80}.")
        value = read_amount(reward, "A reward")
        with self._deciding:
            if self._desk is None and not self._is_closed:
                return 0
            return self._ready().expire(time.time() - older_than.total_seconds(), value, last)

    def add_actions(self, actions: Sequence[Any]) -> None:
        """Offer more actions from now on. Each is tried a little until its rewards are known."""
        added = requests.listed_actions(actions)
        with self._deciding:
            listed = self._listed or dict.fromkeys(self._ready().loop.store.run.actions)
            known = ActionNames(list(listed))
            listed = listed | {a: own for a, own in added.items() if known.find(a.value) is None}
            if self._desk is not None:
                earlier = self._ready()
                with earlier.writing():
                    earlier.write_steps()
                    desk = open_desk(self._writer, None, listed)
                    desk.catch_up()
                self._desk = desk
            self._listed = listed

    def set(self, /, *, reason: str | None = None, **settings: Any) -> "Live":
        """Change settings from the next decision on, as an audited event."""
        with self._deciding:
            desk = self._ready()
            with desk.writing():
                desk.write_steps()
                set_settings(desk.loop, settings, reason)
            desk.is_spoiled = True  # The policy that it serves may have been fitted again.
        return self

    def backlog(self) -> dict[str, int]:
        """The number of `decisions`, of those `pending`, of rewarded ones that are `held_up`
        behind those, and of `open_episodes`."""
        with self._deciding:
            if self._writer.is_taken_over and self._desk is not None:
                return count_backlog(self._database)
            return self._ready().backlog()

    def summary(self, last: int = RECENT_EPISODES) -> dict[str, Any]:
        """The summary of a knowledge base, and the `backlog`."""
        return {**super().summary(last), **self.backlog()}

    def _write_steps(self) -> None:
        if not self._writer.is_taken_over and (desk := self._ready()).has_unwritten_steps:
            with desk.writing():
                desk.write_steps()

    def __reduce__(self) -> tuple[Any, ...]:
        with self._deciding:
            if self._desk is None or not self._is_closed:
                self._write_steps()
        return super().__reduce__()

    def close(self) -> None:
        """Finish the step log, and release the file and its lock."""
        if self._writer.is_inherited:
            return
        with self._reading, self._deciding, self._resources:
            try:
                if not (self._desk is None or self._desk.is_spoiled or self._is_closed):
                    self._write_steps()
            finally:
                self._is_closed = True


def _one_reader_at_a_time(method: Callable[..., Any]) -> Callable[..., Any]:
    """The threads share one reading connection, which must see every accepted reward's step."""

    @wraps(method)
    def read(live: Live, /, *arguments: Any, **options: Any) -> Any:
        with live._reading:
            with live._deciding:
                live._write_steps()
            return method(live, *arguments, **options)

    return read


for _name, _ in getmembers(KnowledgeBase, isfunction):
    if not _name.startswith("_") and _name != "close":
        setattr(Live, _name, _one_reader_at_a_time(getattr(Live, _name)))
