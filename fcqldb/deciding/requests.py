"""Check and read what a caller gives. Nothing here writes, so a refused call changes nothing."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from random import Random
from typing import Any

import numpy as np

from fcqldb.errors import Error, unknown
from fcqldb.limits import MAX_ACTIONS, MAX_ATTRIBUTES
from fcqldb.rules.policy import Mask, Policy
from fcqldb.spaces.actions import MASK_KEY, Action, narrowed
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.offers import ActionNames, action_places
from fcqldb.spaces.reader import Reader, matched_by_index, read_amount
from fcqldb.spaces.values import ReadRule, State, read_value, scalar
from fcqldb.store.database import Database
from fcqldb.store.run import Run, with_seen_types
from fcqldb.training.acting import Actor, Way

TYPES = {"category": "mixed", **{name: name for name in ("number", "text", "boolean", "date")}}
"""The read rule's type for each one that a user may declare."""
_ANY = ReadRule("any", spaces=True)


Listed = dict[Action, Any]
"""The actions that a caller lists, each with the caller's own number if decisions return that."""


class TypedText(dict[str, Any]):
    """An observation from the command line, whose values' types must be told from their text."""


def declared_attributes(types: Any) -> list[Attribute]:
    """The attributes of a mapping from names to `TYPES`."""
    if not isinstance(types, Mapping):
        raise Error("attributes= gives each name its type, such as {'age': 'number'}.")
    for type_ in types.values():
        if not isinstance(type_, str) or type_ not in TYPES:
            raise unknown("attribute type", type_, TYPES)
    return [typed_attribute(name, TYPES[types[name]]) for name in checked_names(types)]


def typed_attribute(name: str, type_: str) -> Attribute:
    """One value cannot show that a code is always a number, so a code may be text too."""
    return Attribute(
        name, "number" if type_ == "number" else "category", type=type_.replace("code", "mixed")
    )


def checked_names(names: Collection[Any]) -> list[str]:
    """Those of a new run's attributes."""
    if len(names) > MAX_ATTRIBUTES:
        raise Error(f"That is more than the limit of {MAX_ATTRIBUTES:,} attributes.")
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise Error(f"An attribute's name must be text that is not blank, not {name!r:.80}.")
    return list(names)


def listed_actions(given: Any) -> Listed:
    """The actions of a list of texts and numbers."""
    if not is_list(given) or not 0 < len(given) <= MAX_ACTIONS:
        raise Error(f"actions= must be a list of 1 to {MAX_ACTIONS:,} names or numbers.")
    actions: Listed = {}
    for raw in given:
        try:
            value = read_value(raw, _ANY)
        except ValueError as error:
            raise Error(f"The action {raw!r:.80} {error}.") from None
        if value is None or not str(value).strip():
            raise Error(f"An action needs a name or a number, not {raw!r}.")
        # The float 9.9, which is stored, does not equal Decimal("9.90").
        actions[Action(value, str(value))] = raw if type(raw) in (Decimal, bool, float) else None
    texts = [action for action in actions if isinstance(action.value, str)]
    numbers = ActionNames([action for action in actions if not isinstance(action.value, str)])
    is_respelled = any(numbers.find(action.name) is not None for action in texts)
    if is_respelled or len(action_places([*actions])) < len(given):
        raise Error("actions= lists an action twice.")
    return actions


def each_row(given: Any, rows: int, name: str) -> Sequence[Any]:
    """A batch's argument, which is one value for all its rows or a list with one for each."""
    if not is_list(given):
        return [given] * rows
    if len(given) != rows:
        raise Error(f"{name} has {len(given):,} entries, and the batch has {rows:,}.")
    # A Series would hand out a float32 as a plain float, which hides that it has lost digits.
    return list(np.asarray(given) if str(getattr(given, "dtype", "")) == "float32" else given)


def is_list(given: Any) -> bool:
    """Whether an argument has several values."""
    return isinstance(given, list | tuple | range) or (
        getattr(given, "ndim", 0) > 0 and not hasattr(given, "columns")
    )


def name_text(given: Any, what: str) -> str:
    """A key or an episode's name as it is stored."""
    if type(given) is str and given:
        return given
    with suppress(ValueError):
        value = scalar(given)
        if isinstance(value, float) and value.is_integer() and abs(value) < _exact_below(given):
            value = int(value)
        if isinstance(value, str | int) and value != "" and np.asarray(given).dtype != bool:
            return str(value)
    raise Error(f"{what} must be text or a whole number, not {given!r:.80}.")


def _exact_below(number: Any) -> float:
    """From this size on, a float of this type stands for several whole numbers."""
    precision = number.dtype if isinstance(number, np.floating) else float
    return 2.0 ** (np.finfo(precision).nmant + 1)


def is_last(given: Any) -> bool:
    """Text such as 'false' would count as true."""
    if given is not None and (isinstance(given, str) or given not in (True, False)):
        raise Error(f"last= must be True or False, not {given!r:.80}.")
    return bool(given)


def read_rewards(key: Any, value: Any, last: Any) -> list[tuple[str, float, bool]]:
    """Each (key, reward, whether it ends its episode) of one call."""
    is_mapping = hasattr(key, "items") and value is None
    parts = {"the rewards" if is_mapping else "the keys": key, "value=": value, "last=": last}
    key, value, last = matched_by_index(parts).values()
    if is_mapping:
        key, value = list(key.keys()), [each for _, each in key.items()]
    keys = list(key) if is_list(key) else [key]
    values = each_row(value, len(keys), "The list of rewards")
    lasts = each_row(last, len(keys), "last=")
    return [
        (name_text(key, "A key"), read_amount(value, "A reward"), is_last(last))
        for key, value, last in zip(keys, values, lasts, strict=True)
    ]


def matched_to_batch(observation: Any, key: Any, allowed: Any, episode: Any) -> list[Any]:
    """`key`, `allowed` and `episode`, with each Series in the order of the batch's rows."""
    columns = observation.values() if isinstance(observation, Mapping) else [observation]
    rows = next((column for column in columns if hasattr(column, "iloc")), None)
    parts = {"the batch": rows, "key=": key, "episode=": episode}
    if _is_for_each_row(allowed):
        parts["allowed="] = allowed
    matched = matched_by_index(parts)
    return [matched["key="], matched.get("allowed=", allowed), matched["episode="]]


class Requests:
    """Reads observations as states, and `allowed=` as masks."""

    def __init__(self, database: Database, run: Run, policy: Policy, listed: Listed | None) -> None:
        self._reader = Reader(with_seen_types(database, run).observed)
        self._names = {attribute.name for attribute in run.observed}
        self._actions, self._named = run.actions, ActionNames(run.actions)
        self._actor, self._offers = Actor(policy, None, Random()), Way.of(database).offers
        self._is_raw = any(attribute.path for attribute in run.observed)
        columns = {row.name for row in database.rows("live/list_log_columns")}
        self._known = {*self._names, *columns, MASK_KEY}
        self._listed = None if listed is None else self._mask([each.value for each in listed])
        self._own = {self._named.find(each.value): own for each, own in (listed or {}).items()}

    def answer(self, action: int) -> Any:
        """An action as the caller knows it."""
        own = self._own.get(action)
        return self._actions[action].native() if own is None else own

    def read(self, observation: Any, allowed: Any) -> tuple[list[State], list[Mask], bool]:
        """The states, their masks, and whether they came as a batch."""
        rows = observation if type(observation) is list else [observation]
        masks: list[Mask]
        if all(type(row) is dict and row.keys() == self._names for row in rows) and not (
            self._offers or self._is_raw
        ):
            states, is_batch = list(map(self._reader.read_named, rows)), rows is observation
            masks = [self._listed] * len(states)
        else:
            states, is_batch = self._read_any(observation)
            # `allowed=` stands in for a log's column of offers.
            everything = None if allowed is None else [1] * len(self._actions)
            try:
                masks = self._actor.masks(
                    everything, len(states), is_batch, observation, self._offers
                )
            except Error as error:
                raise Error(str(error).replace("action_mask=", "allowed=")) from None
            masks = [narrowed(mask, self._listed) for mask in masks]
        if allowed is None:
            return states, masks, is_batch
        if is_batch and _is_for_each_row(allowed):
            given = list(map(self._mask, each_row(allowed, len(states), "allowed=")))
        else:
            given = [self._mask(allowed)] * len(states)
        return states, list(map(narrowed, masks, given)), is_batch

    def _read_any(self, observation: Any) -> tuple[list[State], bool]:
        is_rows = isinstance(observation, list | tuple)
        for row in observation if is_rows else [observation]:
            # A Dict space's own keys are not the attributes' names.
            if hasattr(row, "keys") and (not self._is_raw or self._names <= set(row.keys())):
                for name in row.keys():  # noqa: SIM118
                    if str(name) not in self._known:
                        raise unknown("attribute", name, sorted(self._names))
        return self._reader.read_any(observation)

    def _mask(self, names: Any) -> Mask:
        if names is None:
            return None
        if not _is_set(names):
            raise Error(f"allowed= must be a list of actions, not {names!r:.80}.")
        flags = ["0"] * len(self._actions)
        for name in names:
            place = self._named.find(name)
            if place is None:
                error = unknown("action", name, [action.name for action in self._actions])
                raise Error(f"{error} To add one, list it in actions= or call add_actions.")
            flags[place] = "1"
        return "".join(flags) if "0" in flags else None


def _is_for_each_row(allowed: Any) -> bool:
    return is_list(allowed) and any(each is None or _is_set(each) for each in allowed)


def _is_set(given: Any) -> bool:
    return is_list(given) or isinstance(given, set | frozenset)
