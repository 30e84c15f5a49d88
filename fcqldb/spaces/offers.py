"""Find the actions that a user names. The Python export holds this source."""

import json
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from fcqldb.errors import Error, unknown
from fcqldb.spaces.actions import MASK_KEY, Action
from fcqldb.spaces.values import Value, meaning, tidy

_LISTED = re.compile(r"""\s*(?:("(?:[^"\\]|\\.)*")|'([^']*)'|([^,]+))""")
_MOST_ZEROS = 4
"""Money seldom has more decimals than this."""


def action_places(actions: Sequence[Action]) -> dict[str, int]:
    """Each action's index, by its name and by its value."""
    by_value = {_spelled(action.value): index for index, action in enumerate(actions)}
    return by_value | {_spelled(action.name): index for index, action in enumerate(actions)}


class ActionNames:
    """Finds an action by its name or its value, as the reader of a value would.

    An action that is a number may be written in any way: 9.5, "9.50" or Decimal("9.50"). One that
    is text needs that text, so "1.1" is not "1.10". A number stands for a text that spells it.
    """

    def __init__(self, actions: Sequence[Action]) -> None:
        self._names = {action.name: index for index, action in enumerate(actions)}
        self._places = action_places(actions)
        self._numbers: dict[Value, int] = {}
        self._spelling: dict[Value, list[int]] = {}
        for index, action in enumerate(actions):
            if isinstance(action.value, int | float):
                self._numbers[meaning(str(action.value))] = index
            elif (meant := meaning(str(action.value))) is not None:
                self._spelling.setdefault(meant, []).append(index)

    def find(self, given: Any) -> int | None:
        """The action's index, or None if it is none of them."""
        if isinstance(given, str) and given in self._names:
            return self._names[given]
        meant = meaning(str(given))
        if not isinstance(given, str) and meant in self._numbers:
            return self._numbers[meant]
        found = self._places.get(_spelled(given), self._numbers.get(meant))
        texts = [] if isinstance(given, str) else self._spelling.get(meant, [])
        return texts[0] if found is None and len(texts) == 1 else found

    def index(self, given: Any) -> int:
        """The action's index, or an error that names the nearest."""
        if (index := self.find(given)) is None:
            raise unknown("action", given, list(self._names))
        return index


def usual_spellings(actions: Sequence[Action]) -> list[list[str]]:
    """For each action, the texts that SQL looks for, such as 9.5, 9.50 and 9.500."""
    texts = [*action_places(actions), "true", "True", "TRUE", "false", "False", "FALSE"]
    for number in filter(re.compile(r"-?[0-9]+(\.[0-9]+)?").fullmatch, list(texts)):
        pointed = number if "." in number else f"{number}."
        texts += [pointed + "0" * zeros for zeros in range(1, _MOST_ZEROS + 1)]
    names, spellings = ActionNames(actions), [list[str]() for _ in actions]
    for text in dict.fromkeys(texts):
        if (index := names.find(text)) is not None:
            spellings[index].append(text)
    return spellings


def offer_of(observation: Any, name: str, is_masked: bool) -> Any:
    """What named attributes have in the column of offers. Only a mask can stand in for that."""
    if not hasattr(observation, "keys"):
        return None
    if name in observation:
        return observation[name]
    if is_masked or (isinstance(observation, Mapping) and MASK_KEY in observation):
        return None
    raise Error(
        f"This policy was fitted with each row's allowed actions in {name!r}. "
        "Give that too, or pass action_mask=."
    )


def offered_masks(cells: Iterable[Any], actions: Sequence[Action]) -> list[str | None]:
    """The mask that each list or text gives, or None for an empty cell.

    A name that is none of the actions' is passed over.
    """
    names = ActionNames(actions)

    @cache
    def mask(cell: tuple[Any, ...] | str) -> str | None:
        if isinstance(cell, str):
            if not tidy(cell):
                return None
            cell = tuple(_offered_names(tidy(cell), names))
        named = set(map(names.find, cell))
        return "".join("01"[index in named] for index in range(len(actions)))

    return [mask(_hashable(cell)) for cell in cells]


def _hashable(cell: Any) -> tuple[Any, ...] | str:
    if isinstance(cell, str):
        return cell
    if hasattr(cell, "__len__"):
        return tuple(name if isinstance(name, numbers.Number) else str(name) for name in cell)
    return "" if str(cell) in ("None", "nan", "<NA>") else _hashable([cell])


def _offered_names(text: str, known: ActionNames) -> list[str]:
    """The names in `a|b`, `a, b`, `a b`, `{a,b}` or `["a", "b"]`."""
    if known.find(text) is None and text[0] + text[-1] in ("[]", "{}", "()"):
        text = text[1:-1]
        if re.search(r"""(^|,)\s*["']""", text):
            return [
                json.loads(double, strict=False) if double else single or bare
                for double, single, bare in _LISTED.findall(text)
            ]
    if known.find(text) is not None:
        return [text]
    names = text.split("|") if "|" in text else re.split("[,;]", text)
    return names if len(names) > 1 else text.split()


def _spelled(name: Any) -> str:
    return re.sub(r"\A(-?\d+)\.0\Z", r"\1", tidy(str(name)))
