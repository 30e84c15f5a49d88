"""Predict each row by models that never saw its fold: a blend of a ridge and of boosted trees."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV

from fcqldb.logs.adjusting.units import FOLDS, HELD_OUT, Units
from fcqldb.tables.table import Array

_LEAST_UNITS = 20
_TRAINING_CELLS = 1_500_000
"""A model learns from so many rows times columns at most. More would cost time, and add little."""
_LEAST_TRAINING_ROWS, _ROWS_AT_A_TIME = 5000, 50_000
_MOST_DUMMIES, _MOST_VALUES = 600, 64
_MOST_BOOSTED = 10
"""Only the first so many targets get trees, as each needs its own."""
_BINS = 4000
"""For all the columns. Where a cut falls inside a bin, both models are wrong on the same rows."""
_PENALTIES = np.geomspace(0.1, 1e5, 7)
_SIGNIFICANT = 2.0
"""A model is used if its guesses follow the target by so many standard errors."""

Guess = Callable[[Array], Array]


class Predictors:
    """The columns that the models see. A category's codes rise as its values get rarer."""

    def __init__(self, numbers: Sequence[Array], categories: Sequence[Array], rows: int) -> None:
        most = max(min(_MOST_DUMMIES // max(len(categories), 1), _MOST_VALUES), 2)
        self.matrix = np.empty((rows, len(numbers) + len(categories)), np.float32)
        self._numbers, self._dummies = len(numbers), list[tuple[int, float]]()
        for place, column in enumerate(numbers):
            self.matrix[:, place] = _standardised(column)
            self._dummies += [(place, np.nan)] * bool(np.isnan(column).any())
        for place, codes in enumerate(categories, start=len(numbers)):
            counts = np.bincount(codes + 1)
            ranks = np.argsort(-counts, kind="stable").argsort()
            self.matrix[:, place] = np.minimum(ranks, most)[codes + 1]
            self._dummies += [(place, v) for v in range(min(int(np.count_nonzero(counts)), most))]
        self.is_category = np.arange(self.matrix.shape[1]) >= len(numbers)

    def linear(self, rows: Array) -> Array:
        """The numbers, and a flag for each common category and for each missing number."""
        matrix = self.matrix[rows]
        places, values = np.array(self._dummies).reshape(-1, 2).T
        seen = matrix[:, places.astype(int)]
        flags = (seen == values) | np.isnan(seen)
        return np.hstack([np.nan_to_num(matrix[:, : self._numbers]), flags], dtype=float)


def _standardised(column: Array) -> Array:
    known = np.sort(column[~np.isnan(column)])
    if not len(known) or known[0] == known[-1]:
        return np.where(np.isnan(column) & bool(len(known)), np.nan, 0.0)
    unit = np.abs(known).max()  # Squares of huge numbers would overflow.
    return np.asarray(
        np.clip((column / unit - (known / unit).mean()) / (known / unit).std(), -6, 6)
    )


def cross_fitted(predictors: Predictors, targets: Array, units: Units) -> Array:
    """Rows by targets. No held-out row teaches a model, and each gets the folds' mean guess."""
    fitted = np.flatnonzero(units.folds != HELD_OUT)
    fitted = fitted[units.lots[fitted].argsort()]
    mean, spread = targets[fitted].mean(axis=0), targets[fitted].std(axis=0).max()
    result = np.tile(mean, (len(targets), 1))
    if (
        not (predictors.matrix.size and spread)
        or len(np.unique(units.codes[fitted])) < _LEAST_UNITS
    ):
        return result
    scaled = (targets - mean) / spread
    guesses = [_guesses(model, predictors, scaled, fitted, units) for model in (_ridge, _trees)]
    if useful := [guess for guess in guesses if guess is not None]:
        columns = np.column_stack([guess[fitted].ravel() for guess in useful])
        shares = nnls(columns, scaled[fitted].ravel())[0]
        result += spread * sum(map(np.multiply, shares, useful))
    return result


def _guesses(
    model: Callable[[Predictors, Array, Array], Guess],
    predictors: Predictors,
    targets: Array,
    fitted: Array,
    units: Units,
) -> Array | None:
    """None as soon as the folds so far show that the model foresees nothing."""
    guesses, held = np.zeros(targets.shape, np.float32), np.flatnonzero(units.folds == HELD_OUT)
    most = max(_TRAINING_CELLS // predictors.matrix.shape[1], _LEAST_TRAINING_ROWS)
    made = []
    for fold in range(FOLDS):
        seen = fitted[units.folds[fitted] != fold][:most]
        centre = targets[seen].mean(axis=0)
        made.append(model(predictors, seen, targets[seen] - centre))
        for some in _chunks(np.flatnonzero(units.folds == fold)):
            guesses[some] = made[-1](some)
        done = fitted[units.folds[fitted] <= fold]
        products = np.bincount(units.codes[done], (guesses[done] * targets[done]).sum(axis=1))
        if products.sum() <= _SIGNIFICANT * fold / (FOLDS - 1) * np.linalg.norm(products):
            return None
    for some in _chunks(held):
        guesses[some] = sum(guess(some) for guess in made) / FOLDS
    return guesses


def _chunks(rows: Array) -> Iterator[Array]:
    return (rows[first : first + _ROWS_AT_A_TIME] for first in range(0, len(rows), _ROWS_AT_A_TIME))


def _ridge(predictors: Predictors, rows: Array, targets: Array) -> Guess:
    model = RidgeCV(_PENALTIES).fit(predictors.linear(rows), targets)
    return lambda new: model.predict(predictors.linear(new)).reshape(len(new), -1)


def _trees(predictors: Predictors, rows: Array, targets: Array) -> Guess:
    # A column without any value among these rows cannot be cut into bins.
    used = np.flatnonzero(~np.isnan(predictors.matrix[rows]).all(axis=0))
    bins = int(np.clip(_BINS // max(len(used), 1), _MOST_VALUES + 1, 255))
    boosted = HistGradientBoostingRegressor
    models = [
        boosted(
            learning_rate=0.25, max_iter=int(np.clip(len(rows) ** 0.5 / 2, 10, 60)),
            max_leaf_nodes=6, max_bins=bins, early_stopping=False, random_state=0,
            categorical_features=predictors.is_category[used],
        ).fit(predictors.matrix[np.ix_(rows, used)], target)
        for target in targets.T[: _MOST_BOOSTED * bool(len(used))]
    ]  # fmt: skip

    def guess(new: Array) -> Array:
        guesses = np.zeros((len(new), targets.shape[1]))
        for column, model in enumerate(models):
            guesses[:, column] = model.predict(predictors.matrix[np.ix_(new, used)])
        return guesses

    return guess
