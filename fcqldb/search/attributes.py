"""Choose the attributes that a search tries: a share of a wide state's, and derived ones."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import log10

import numpy as np

from fcqldb.rules.columns import Columns, Flags, Floats
from fcqldb.rules.conditions import Derived
from fcqldb.search.conditions import count_tests
from fcqldb.search.examples import Examples

_PAIRED = 8
"""Pairs are made among at most so many attributes of a kind, as their number is its square."""
_PROPOSED = 4
_EXAMPLES = 1500
_ROUND_WEIGHTS = np.array([1, 2, 5, 10])
_MOST_TESTS = 200
"""What one search can afford. A state that needs more gets other attributes tried each time."""
_SHARES = np.array([0.03, 0.25, 0.5, 0.75, 0.97])
_COMMONEST = 64


def left_out(
    columns: Columns,
    attributes: Sequence[int],
    examples: Examples,
    in_use: set[int],
    random: np.random.Generator,
) -> dict[int, int]:
    """The attributes for which there is no room, each with its number of tests.

    Two thirds of the room go to the attributes that alone tell most about the residuals. The rest
    goes to those that rules already test, and then by lot, as some tell only beside others.
    """
    tests = {index: count_tests(columns, index, examples) for index in attributes}
    if sum(tests.values()) <= _MOST_TESTS:
        return {}
    moments, scores = _moments(examples), {}
    for index in attributes:
        inside = _parts(index, columns, examples) @ moments
        both = _chi_squares(inside) + _chi_squares(moments.sum(axis=0) - inside)
        scores[index] = round(float(both.max()), 6)
    drawn = sorted(random.permutation(attributes).tolist(), key=lambda index: index not in in_use)
    used = 0
    for order, share in (
        (sorted(attributes, key=scores.__getitem__, reverse=True), 2 / 3),
        (drawn, 1),
    ):
        for index in order:
            if used < share * _MOST_TESTS:
                used += tests.pop(index, 0)
    return tests


def _parts(index: int, columns: Columns, examples: Examples) -> Flags:
    """Rows of flags: the examples that have each common value, or lie below each of a few cuts."""
    values = columns.array(index, examples.states)
    if index in columns.categories:
        return np.asarray(
            values == np.argsort(-np.bincount(values), kind="stable")[:_COMMONEST, None]
        )
    missing = np.isnan(values)
    cuts = np.sort(values)[(_SHARES * np.count_nonzero(~missing)).astype(int)]
    return np.vstack([values <= cuts[:, None], values < cuts[-1], missing])


def _moments(examples: Examples) -> Floats:
    """For each example: its weight under its action, and then its weighted residual there."""
    by_action = np.eye(examples.actions.max() + 1)[examples.actions] * examples.weights[:, None]
    return np.hstack([by_action, by_action * examples.residuals[:, None]])


def _chi_squares(moments: Floats) -> Floats:
    """For each row of summed moments: what a value for each action would explain."""
    actions = moments.shape[1] // 2
    return np.asarray((moments[:, actions:] ** 2 / (moments[:, :actions] + 1)).sum(axis=1))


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
    moments, scores = _moments(examples), []
    for pair in pairs:
        inside = _halves(pair, columns, examples) @ moments
        together = inside.reshape(len(inside), 2, -1).sum(axis=2)
        scores.append((_chi_squares(inside) - _chi_squares(together)).max())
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
