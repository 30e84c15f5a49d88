"""The examples that a search counts, packed into blocks so that a set of them is one integer."""

from typing import NamedTuple

import numpy as np

from fcqldb.rules.columns import Columns, Flags, Floats, Integers

SHARED = 0
"""The group in which all actions count alike. A rule there may test an action's own attributes."""

_BLOCK = 62
"""The bits of an SQLite integer that the queries can count."""
_TOTAL_WEIGHT = 2**22
"""Weights are whole numbers that add up to about this, so that sums are exact in any order."""


def priority_sample(
    sizes: Floats, most: int, random: np.random.Generator
) -> tuple[Integers, Floats]:
    """The places of at most so many sizes above 0, and the size that each then stands for.

    This is the priority sampling of Duffield, Lund and Thorup.
    """
    places = np.flatnonzero(sizes > 0)
    if len(places) <= most:
        return places, sizes[places]
    priorities = sizes[places] / (1 - random.random(len(places)))
    least = np.partition(priorities, -most - 1)[-most - 1]
    places = places[priorities > least]
    return places, np.maximum(sizes[places], least)


class Examples(NamedTuple):
    """States and actions, each with an amount that a rule would account for by matching it."""

    states: Integers
    """Places in the columns that are searched."""
    actions: Integers
    groups: Integers
    """A rule is sought within one group, such as the examples of one action."""
    amounts: Floats

    def chosen(self, places: Integers) -> "Examples":
        """Those at some places."""
        states, actions, groups, amounts = self
        return Examples(states[places], actions[places], groups[places], amounts[places])

    def thinned(self, most: int, random: np.random.Generator) -> "Examples":
        """At most so many, large amounts first, and enlarged to stand for the rest."""
        places, sizes = priority_sample(np.abs(self.amounts), most, random)
        return self.chosen(places)._replace(amounts=np.sign(self.amounts[places]) * sizes)

    def relevance(self, columns: Columns, attribute: int) -> float:
        """How far an attribute alone tells the amounts apart, in standard deviations of chance."""
        values = columns.array(attribute, self.states)
        if not len(values):
            return 0.0
        if attribute not in columns.categories:
            values = np.sort(values)[len(values) * np.arange(1, 4) // 4].searchsorted(values)
        cells = self.groups * (values.max() + 1) + values
        squares = np.bincount(cells, self.amounts**2)
        chi_squares = np.bincount(cells, self.amounts)[squares > 0] ** 2 / squares[squares > 0]
        return round(float((chi_squares - 1).sum() / np.sqrt(2 * len(chi_squares) + 1)), 6)


class Blocks:
    """Examples of one group and class, with similar amounts, share a block and a weight."""

    def __init__(self, examples: Examples) -> None:
        sizes = np.abs(examples.amounts) / np.abs(examples.amounts).sum()
        kinds = 2 * examples.groups + (examples.amounts > 0)
        order = np.lexsort((np.round(sizes, 9), kinds))
        self.examples, sizes, kinds = examples.chosen(order), sizes[order], kinds[order]
        bits = (np.arange(len(kinds)) - np.searchsorted(kinds, kinds)) % _BLOCK
        blocks = np.cumsum(bits == 0) - 1
        self._slots, counts = blocks * 64 + bits, np.bincount(blocks)
        self.step = max(round(_TOTAL_WEIGHT * float(sizes @ sizes)), 1)
        """The weight of one step's worth of evidence."""
        weights = np.ceil(_TOTAL_WEIGHT * np.bincount(blocks, sizes) / counts).astype(np.int64)
        groups, is_over = np.divmod(kinds[bits == 0], 2)
        self.rows = np.column_stack(
            [np.arange(len(counts)), groups, counts, weights << 32 * is_over]
        )
        """Those of the table `blocks`."""

    def sets(self, flags: Flags) -> Integers:
        """For each block, the flagged examples as the bits of an integer."""
        slots = np.zeros(len(self.rows) * 64, bool)
        slots[self._slots] = flags
        return np.packbits(slots, bitorder="little").view("<i8")
