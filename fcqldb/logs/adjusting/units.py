"""Units: the rows that are not independent of each other, and so are kept and counted together."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fcqldb.logs.reading.log import Log, combined, hashed
from fcqldb.store.writer import OPEN
from fcqldb.tables.table import Array

FOLDS = 4
HELD_OUT = -1
"""In place of a fold."""


@dataclass
class Units:
    """Arrays over a log's steps. Neither the order of its rows nor any name changes them."""

    episodes: Array
    digests: Array
    """Of the unit's id, or 0 where the episode is the unit."""
    codes: Array
    folds: Array
    lots: Array
    """Uniform draws. Sorting by them gives the steps an order of their own."""
    action_ranks: Array
    """Each action's place in an order that needs no names, the commonest first."""


def divide(
    log: Log, held_out: float, random: np.random.Generator, earlier: Mapping[int, bool]
) -> Units:
    """Draw each unit's fold. One that an `earlier` log had stays on the side that it was."""
    positions, actions = log.steps["state"].to_numpy(), log.steps["action"].to_numpy()
    episodes = np.append(0, np.cumsum(log.steps["ending"].to_numpy() != OPEN)[:-1])
    firsts = np.searchsorted(episodes, episodes)
    digests = np.zeros(len(positions), np.int64)
    if log.unit is not None:
        digests = log.unit[1][positions][firsts]
    codes = pd.factorize(np.where(digests == 0, episodes, digests))[0]

    parts = [hashed(column[positions]) for column in log.columns]
    parts += [hashed(np.arange(len(firsts)) - firsts), digests]
    parts += [
        hashed(each.groups[positions]) for each in log.circumstances if each.groups is not None
    ]
    situations = combined(parts)
    outcomes = combined([situations, hashed(log.steps["reward"].to_numpy())])
    counts = np.bincount(actions, minlength=len(log.actions))
    ranks = np.lexsort((_sums(actions, outcomes, len(counts)), -counts)).argsort()
    outcomes = combined([outcomes, ranks[actions].astype(np.int64)])

    count = codes.max() + 1
    order = np.lexsort((_sums(codes, outcomes, count), _sums(codes, situations, count)))
    places = random.permutation(count)[order.argsort()]
    is_held = (places < int(held_out * count))[codes]
    if earlier:
        before = pd.Series(digests).map(earlier)
        is_held = np.where(before.isna(), is_held, before == 1)
        is_held &= not is_held.all()  # The models need something to learn from.
    folds = np.where(is_held, HELD_OUT, places[codes] % FOLDS)
    lots = random.random(len(codes))[np.lexsort((outcomes, places[codes])).argsort()]
    return Units(episodes, digests, places[codes], folds, lots, ranks)


def _sums(groups: Array, hashes: Array, count: int) -> Array:
    sums = np.zeros(count, np.uint64)
    np.add.at(sums, groups, hashes)
    return sums


def likeness(values: Array, groups: Array) -> tuple[float, float]:
    """The correlation of two rows of one group, and how many standard errors that is above 0.

    `values` are rows by columns, with means of 0.
    """
    sizes, squares = np.bincount(groups), np.bincount(groups, (values**2).sum(axis=1))
    products = sum(np.bincount(groups, column) ** 2 for column in values.T) - squares
    pairs, variance = sizes @ (sizes - 1.0), squares.sum() / len(groups)
    if not pairs or variance < 1e-24:
        return 0.0, 0.0
    correlation = float(products.sum() / pairs / variance)
    return correlation, float(correlation * (pairs / 2) ** 0.5)
