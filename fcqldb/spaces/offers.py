"""Read a cell that lists the actions on offer. The Python export holds this source."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from fcqldb.errors import Error
from fcqldb.spaces.actions import MASK_KEY, Action
from fcqldb.spaces.values import tidy

_LISTED = re.compile(r"""\s*(?:("(?:[^"\\]|\\.)*")|'([^']*)'|([^,]+))""")


def action_places(actions: Sequence[Action]) -> dict[str, int]:
    """Each action's index, by its name and by its value."""
    by_value = {_spelled(action.value): index for index, action in enumerate(actions)}
    return by_value | {_spelled(action.name): index for index, action in enumerate(actions)}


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
    places = action_places(actions)

    @cache
    def mask(cell: tuple[str, ...] | str) -> str | None:
        if isinstance(cell, str):
            if not tidy(cell):
                return None
            cell = tuple(_offered_names(tidy(cell), places))
        named = {places.get(_spelled(name)) for name in cell}
        return "".join("01"[index in named] for index in range(len(actions)))

    return [mask(_hashable(cell)) for cell in cells]


def _hashable(cell: Any) -> tuple[str, ...] | str:
    if isinstance(cell, str):
        return cell
    if hasattr(cell, "__len__"):
        return tuple(map(str, cell))
    return "" if str(cell) in ("None", "nan", "<NA>") else str(cell)


def _offered_names(text: str, places: Mapping[str, int]) -> list[str]:
    """The names in `a|b`, `a, b`, `a b`, `{a,b}` or `["a", "b"]`."""
    if text not in places and text[0] + text[-1] in ("[]", "{}", "()"):
        text = text[1:-1]
        if re.search(r"""(^|,)\s*["']""", text):
            return [
                json.loads(double, strict=False) if double else single or bare
                for double, single, bare in _LISTED.findall(text)
            ]
    if _spelled(text) in places:
        return [text]
    names = text.split("|") if "|" in text else re.split("[,;]", text)
    return names if len(names) > 1 else text.split()


def _spelled(name: Any) -> str:
    return re.sub(r"\A(-?\d+)\.0\Z", r"\1", tidy(str(name)))
