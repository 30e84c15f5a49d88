"""Propose derived attributes: the pairs whose sum or equality tells most about the residuals."""

from collections.abc import Iterator
from itertools import combinations
from math import log10

import numpy as np

from fcqldb.rules.columns import Columns, Flags
from fcqldb.rules.conditions import Derived
from fcqldb.search.examples import Examples

_PAIRED = 8
"""Pairs are made among at most so many attributes of a kind, as their number is its square."""
_PROPOSED = 4
_EXAMPLES = 1500
_ROUND_WEIGHTS = np.array([1, 2, 5, 10])


def propose(
    columns: Columns, examples: Examples, in_use: set[int], random: np.random.Generator
) -> list[Derived]:
    """The most promising pairs. Attributes that rules already test are paired first."""
    examples = examples.thinned(_EXAMPLES, random)
    shuffled = random.permutation(len(columns.attributes)).tolist()
    favoured = sorted(shuffled, key=lambda index: index not in in_use)
    numbers = sorted([index for index in favoured if index not in columns.categories][:_PAIRED])
    categories = sorted([index for index in favoured if index in columns.categories][:_PAIRED])
    pairs = [*_sums(columns, examples, numbers), *_equalities(columns, categories)]
    if not pairs:
        return []
    by_action = np.eye(examples.actions.max() + 1)[examples.actions] * examples.weights[:, None]
    moments = np.hstack([by_action, by_action * examples.residuals[:, None]])
    scores = []
    for pair in pairs:
        weights, sums = np.hsplit(_halves(pair, columns, examples) @ moments, 2)
        apart = (sums**2 / (weights + 1)).sum(axis=1)
        scores.append((apart - sums.sum(axis=1) ** 2 / (weights.sum(axis=1) + 1)).max())
    return [pairs[i] for i in np.argsort(-np.round(scores, 6), kind="stable")[:_PROPOSED]]


def _sums(columns: Columns, examples: Examples, numbers: list[int]) -> Iterator[Derived]:
    """x + k * y and x - k * y, where k is the ratio of their spreads as a round number."""
    spreads = {}
    for index in numbers:
        values = columns.array(index, examples.states)
        values = values[~np.isnan(values)]
        if len(values) and 0 < values.std() < 1e100:
            spreads[index] = float(values.std())
    for first, second in combinations(spreads, 2):
        weight = _round_weight(spreads[first] / spreads[second])
        yield from (Derived(first, second, -weight), Derived(first, second, weight))


def _round_weight(ratio: float) -> float:
    """1 for spreads that are alike, as those of two queues are; otherwise 1, 2 or 5 times 10**n."""
    if 0.5 <= ratio <= 2:
        return 1.0
    power, rest = divmod(log10(ratio), 1)
    return float(f"{_ROUND_WEIGHTS[np.abs(np.log10(_ROUND_WEIGHTS) - rest).argmin()]}e{power:.0f}")


def _equalities(columns: Columns, categories: list[int]) -> Iterator[Derived]:
    for first, second in combinations(categories, 2):
        if len(set(columns.categories[first]) & set(columns.categories[second]) - {None}) > 1:
            yield Derived(first, second, 0.0)


def _halves(pair: Derived, columns: Columns, examples: Examples) -> Flags:
    """Rows of flags: the examples on each side of a few cuts."""
    values = columns.array(pair, examples.states)
    cuts = np.sort(values)[len(values) * np.arange(1, 4) // 4] if pair.weight else np.zeros(1)
    return np.vstack([values <= cuts[:, None], values > cuts[:, None]])
