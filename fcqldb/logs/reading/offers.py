"""Read a table's column that lists the actions on offer."""

import re
from collections.abc import Sequence

from fcqldb.rules.policy import Mask
from fcqldb.spaces.actions import Action
from fcqldb.spaces.offers import ActionNames, offered_masks
from fcqldb.tables.numerals import plain_spellings
from fcqldb.tables.table import Table

_WITH_COMMA = re.compile(r"(?<![\w.,-])-?[0-9][0-9.]*+,[0-9][0-9.,]*+(?!\w)")


def masks_of(table: Table, name: str, actions: Sequence[Action]) -> list[Mask]:
    """Each row's mask. A comma separates two actions, unless it is inside an action's number."""
    table.require([name])
    names, cells = ActionNames(actions), list(table.unpack(table.names.index(name)))

    def plain(match: re.Match[str]) -> str:
        text = match[0]
        is_list = all(names.find(part) is not None for part in text.split(","))
        if is_list or names.find(text) is not None:
            return text
        numbers = plain_spellings(text, table.dialect.decimal)
        known = [number for number in numbers if names.find(number) is not None]
        return known[0] if len(known) == 1 else text

    if table.is_text or table.dialect.decimal:
        texts = {cell for cell in cells if isinstance(cell, str)}
        respelled = {text: _WITH_COMMA.sub(plain, text) for text in texts}
        cells = [respelled[cell] if isinstance(cell, str) else cell for cell in cells]
    return offered_masks(cells, actions)
