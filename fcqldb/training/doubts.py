"""Reasons to doubt a decision: a value that training never came near, or a tie."""

from collections import defaultdict
from typing import Any

from fcqldb.rules.conditions import Condition
from fcqldb.rules.policy import Mask, Policy, only_allowed
from fcqldb.rules.text import rule_text
from fcqldb.spaces.values import State, Value
from fcqldb.store.database import Database
from fcqldb.store.run import Run

_SLACK = 0.1
"""New rows fall a little outside the range that was seen as a matter of course."""
_SAMPLED_VALUES = 10_000
_NAMED_ACTIONS = 4


class SeenValues:
    """The values that each observed attribute had in training. Use it inside one transaction.

    A fit has stored them. For other runs a sample of the states vouches for most values, and an
    attribute's other states are read only once it has a value that the sample cannot vouch for.
    """

    def __init__(self, database: Database, run: Run) -> None:
        self._database, self._attributes = database, run.attributes
        self._seen: dict[int, set[Value]] = defaultdict(set)
        self._ranges: dict[int, tuple[Any, Any]] = {}
        rows = database.rows("logs/read_logged_values")
        self._source = "the log" if rows else "training"
        self._last = 0 if rows else database.row("shipping/find_last_state").state_id
        if self._last:
            stride = self._last * len(run.attributes) // _SAMPLED_VALUES + 1
            rows = database.rows("shipping/sample_seen_values", last=self._last, stride=stride)
        for row in rows:
            if row.attribute_id < len(run.observed):
                self._seen[row.attribute_id].add(row.value)
        self._partly_read = set(self._seen) if self._last else set()
        for attribute in self._seen:
            self._measure(attribute)

    def unseen(self, state: State) -> list[str]:
        """A note for each new category, and for each number well outside the range."""
        notes = []
        for attribute in self._seen:
            if not self._is_familiar(attribute, state[attribute]):
                text = rule_text((Condition(attribute, "=", state[attribute]),), self._attributes)
                notes.append(f"nothing like {text} in {self._source}")
        return notes

    def _is_familiar(self, attribute: int, value: Value) -> bool:
        low, high = self._ranges.get(attribute, (None, None))
        if value in self._seen[attribute]:
            return True
        if value is not None and low is not None:
            slack = (high - low) * _SLACK
            if low - slack <= value <= high + slack:
                return True
        if attribute not in self._partly_read:
            return False
        self._partly_read.remove(attribute)
        asked = {"last": self._last, "attribute": attribute, "low": low, "high": high}
        rows = self._database.rows("shipping/read_seen_values", **asked)
        self._seen[attribute].update(row.value for row in rows)
        self._measure(attribute)
        return self._is_familiar(attribute, value)

    def _measure(self, attribute: int) -> None:
        numbers: Any = self._seen[attribute] - {None}
        if self._attributes[attribute].kind == "number" and numbers:
            self._ranges[attribute] = min(numbers), max(numbers)


def best_actions(policy: Policy, state: State, values: list[float], allowed: Mask) -> list[int]:
    """Of the allowed actions that the lines leave, those of the largest of `policy.values`."""
    values = only_allowed(values, policy.narrowed(state, allowed))
    top = max(values)
    return [action for action, value in enumerate(values) if value == top]


def tie(policy: Policy, best: list[int]) -> list[str]:
    """A note, if there are several best actions."""
    return [f"a tie between {listed_actions(policy, best)}"] if len(best) > 1 else []


def listed_actions(policy: Policy, actions: list[int]) -> str:
    """The names of some actions, or of the first few."""
    names = [policy.actions[action].name for action in actions]
    if len(names) > _NAMED_ACTIONS:
        names[_NAMED_ACTIONS - 1 :] = [f"{len(names) - _NAMED_ACTIONS + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
