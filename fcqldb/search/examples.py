"""The examples that a search counts, packed into blocks so that a set of them is one integer."""

from typing import NamedTuple

import numpy as np

from fcqldb.rules.columns import Flags, Floats, Integers

_BLOCK = 62
"""The bits of an SQLite integer that the queries can count."""
_NEAR = 0.35
"""A residual within this many standard deviations of 0 is in the class `near`."""
_FAR = 3.0
"""Residuals beyond this get blocks of their own, since a block keeps only its mean."""
_CLASSES = ("under", "under", "near", "over", "over")
_TOTAL_WEIGHT = 2**22
"""Weights are whole numbers that add up to about this, so that sums are exact in any order."""


class Examples(NamedTuple):
    """States and actions, each with what is still unexplained there."""

    states: Integers
    """Places in the columns that are searched."""
    actions: Integers
    weights: Floats
    """In steps."""
    residuals: Floats
    """In standard deviations of one step."""

    @property
    def spread(self) -> float:
        """The root mean square of the residuals."""
        return float(np.sqrt(np.average(self.residuals**2, weights=self.weights)))

    @property
    def noise(self) -> float:
        """What chance gives a chi-square, as a multiple of the usual. Thinning raises it."""
        return max(
            round(float(self.weights @ (self.weights * self.residuals**2) / self.weights.sum()), 2),
            1,
        )

    def chosen(self, places: Integers) -> "Examples":
        """Those at some places."""
        states, actions, weights, residuals = self
        return Examples(states[places], actions[places], weights[places], residuals[places])

    def thinned(self, most: int, random: np.random.Generator) -> "Examples":
        """About `most` of them, large residuals first, reweighted to stand for the rest."""
        if len(self.weights) <= most:
            return self
        importance = self.weights * (np.abs(self.residuals) + _NEAR * self.spread) + 1e-12
        chances = np.zeros(len(importance))
        for _ in range(4):
            unsure = chances < 1
            room = most - (~unsure).sum()
            chances[unsure] = np.minimum(importance[unsure] * room / importance[unsure].sum(), 1)
        kept = np.flatnonzero(random.random(len(chances)) < chances)
        return self._replace(weights=self.weights / np.maximum(chances, 1e-300)).chosen(kept)


class Blocks:
    """Examples of one action and class, with similar residuals, share a block."""

    def __init__(self, examples: Examples) -> None:
        edges = examples.spread * np.array([-_FAR, -_NEAR, _NEAR, _FAR])
        groups = examples.actions * len(_CLASSES) + np.digitize(examples.residuals, edges)
        order = np.lexsort((np.round(examples.weights * examples.residuals, 6), groups))
        self.examples = examples = examples.chosen(order)
        groups = groups[order]
        bits = (np.arange(len(groups)) - np.searchsorted(groups, groups)) % _BLOCK
        blocks = np.cumsum(bits == 0) - 1
        self._slots = blocks * 64 + bits
        self.sizes = np.bincount(blocks)
        step = _TOTAL_WEIGHT / examples.weights.sum()
        self.step = max(round(step), 1)
        """The weight of one step."""
        weights = np.ceil(step * np.bincount(blocks, examples.weights) / self.sizes)
        sums = step * np.bincount(blocks, examples.weights * examples.residuals) / self.sizes
        self.units = (np.rint(sums).astype(np.int64) << 24) + weights.astype(np.int64)
        self.actions, levels = np.divmod(groups[bits == 0], len(_CLASSES))
        self.classes = [_CLASSES[level] for level in levels]

    def sets(self, flags: Flags) -> Integers:
        """For each block, the flagged examples as the bits of an integer."""
        slots = np.zeros(len(self.sizes) * 64, bool)
        slots[self._slots] = flags
        return np.packbits(slots, bitorder="little").view("<i8")
