"""How a log chose its actions, and the weights that even that out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression

from fcqldb.logs.adjusting.models import Predictors, cross_fitted
from fcqldb.logs.adjusting.units import HELD_OUT, Units, likeness
from fcqldb.logs.reading.circumstances import MANY_VALUES, fixes_the_action
from fcqldb.logs.reading.log import Circumstance, Log
from fcqldb.store.writer import OPEN
from fcqldb.tables.table import Array

_MODELLED_ACTIONS = 32
"""The rarer actions are modelled as one."""
_CONFOUNDS, _ALIKE = 2.0, 0.002
"""Groups whose actions are alike by so many standard errors, and at least by this correlation, are
compared only within themselves."""
_RARE, _LEAST_WEIGHT = 0.1, 0.02
"""An action with under this share of its usual chance is left out of a row's comparison. A row
with nothing to be compared to keeps a little weight, so that its state still gets a value."""


class Choices:
    """A log's steps. Actions are numbered by their ranks, so that no name has a say."""

    def __init__(self, log: Log, units: Units) -> None:
        self.units, self.fitted = units, units.folds != HELD_OUT
        self.rewards = log.steps["reward"].to_numpy(float)
        self.stated = log.steps["probability"].to_numpy(float)
        self.goes_on = log.steps["ending"].to_numpy() == OPEN
        self.actions = units.action_ranks[log.steps["action"].to_numpy()]
        self.usual = np.bincount(self.actions) / len(self.actions)
        self._modelled = np.minimum(self.actions, _MODELLED_ACTIONS)
        self._usual = np.bincount(self._modelled) / len(self.actions)
        self._taken = (self._modelled[:, None] == np.arange(len(self._usual))).astype(np.float32)
        self._worth = np.ones(len(self.actions))
        """Less than 1 where a step's level comes from only a few others."""
        self.places: list[Circumstance] = []
        """What the log itself says of each decision: its step in the episode, and its choices."""
        if self.goes_on.any():
            times = np.arange(len(self.actions)) - np.searchsorted(units.episodes, units.episodes)
            self.places.append(Circumstance("", times[:, None].astype(float), None))
        codes, masks = pd.factorize(log.steps["mask"].fillna("1" * len(log.actions)))
        flags = np.array([[flag == "1" for flag in mask] for mask in masks])
        flags = flags[:, units.action_ranks.argsort()[: len(self._usual)]]
        flags[:, _MODELLED_ACTIONS:] = True
        self._offered = flags[codes]
        if not flags.all():
            self.places.append(Circumstance("", self._offered.astype(float), None))

    def predict(self, columns: Sequence[Circumstance], outcomes: Array) -> tuple[Array, Array]:
        """Each step's expected outcome, and steps by modelled actions: their chances."""
        numbers = [n for each in columns if each.numbers is not None for n in each.numbers.T]
        groupings = [each.groups for each in columns if each.groups is not None]
        # Where a whole group got one action, the group's level cannot be told from the effect.
        large = [groups for groups in groupings if groups.max() >= MANY_VALUES]
        large = [groups for groups in large if not fixes_the_action(groups, self.actions)]
        categories = [each.groups for each in columns if each.numbers is None]
        predictors = Predictors(numbers, [c for c in categories if c is not None], len(outcomes))
        expected = cross_fitted(predictors, outcomes[:, None], self.units)[:, 0]
        shares = self._shares(predictors)
        for groups in sorted(large, key=np.max):
            if self.is_confounded_by(groups + 1, shares, _CONFOUNDS + np.log(len(large)) / 2):
                shares = self.balanced_within(groups + 1, shares)
                expected = expected + self._own_levels(groups + 1, outcomes - expected, shares)
            elif not self.goes_on.any():  # There an action has a hand in its neighbours' returns.
                expected = expected + self._shrunken_levels(groups + 1, outcomes - expected)
        return expected, shares

    def _shares(self, predictors: Predictors) -> Array:
        """Calibrated, so that among the steps with one chance of an action, that share took it."""
        if len(self._usual) == 1:
            return np.ones(self._taken.shape)
        is_pair = len(self._usual) == 2
        scores = cross_fitted(predictors, self._taken[:, is_pair:], self.units).round(6)
        shares = self._offered.astype(np.float32)
        for action, score in enumerate(np.hstack([-scores, scores]).T if is_pair else scores.T):
            if (rows := self._offered[:, action]).any():
                # It merges scores that are nearly equal, which can leave the highest out of bounds.
                model = IsotonicRegression(out_of_bounds="clip")
                shares[rows, action] = model.fit_transform(score[rows], self._taken[rows, action])
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def is_confounded_by(self, groups: Array, shares: Array, errors: float) -> bool:
        """Whether groups differ in their use of the actions, by so many standard errors."""
        left, cells = self._taken - shares, pd.factorize(groups * len(groups) + self.units.codes)[0]
        if len(np.unique(groups)) < cells.max() + 1 < len(cells):
            # The rows of one unit are alike anyway, so they count as one.
            left = pd.DataFrame(left).groupby(cells).mean().to_numpy()
            groups = groups[np.unique(cells, return_index=True)[1]]
        alike, score = likeness(left, groups)
        return score > errors and alike > _ALIKE

    def balanced_within(self, groups: Array, shares: Array) -> Array:
        """The chances, scaled so that each group expects the actions that it got."""
        taken, due = (
            np.column_stack([np.bincount(groups, column) for column in table.T])
            for table in (self._taken, shares)
        )
        shares = shares * (taken / np.maximum(due, 1e-12))[groups]
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def _sums(self, groups: Array, values: Array) -> Array:
        """Over each step's group. A fitted step learns nothing from a held-out one."""
        parts = (np.bincount(groups, each)[groups] for each in (values * self.fitted, values))
        return np.where(self.fitted, *parts)

    def _own_levels(self, groups: Array, left: Array, shares: Array) -> Array:
        """What the other steps of each one's group earn, apart from what their actions do.

        Shrunken estimates for many small groups would leave part of the confounding.
        """
        sizes = self._sums(groups, np.ones(len(left)))
        centred = (self._taken - shares)[self.fitted]
        within = (left - self._sums(groups, left) / sizes)[self.fitted]
        effects = np.linalg.lstsq(centred.T @ centred, centred.T @ within, rcond=1e-6)[0]
        net = left - (self._taken - shares) @ effects
        self._worth = np.minimum(self._worth, np.maximum(1 - 1 / sizes, 0.5))
        return np.where(sizes > 1, (self._sums(groups, net) - net) / np.maximum(sizes - 1, 1), left)

    def _shrunken_levels(self, groups: Array, left: Array) -> Array:
        """The same where a group confounds nothing, and so only noise is at stake."""
        alike = float(np.clip(likeness(left[self.fitted, None], groups[self.fitted])[0], 0, 0.99))
        sizes = self._sums(groups, np.ones(len(left)))
        return np.asarray((self._sums(groups, left) - left) * alike / (1 + (sizes - 2) * alike))

    def chances(self, shares: Array) -> Array:
        """Of each step's own action."""
        among_rare = self.usual[self.actions] / self._usual[self._modelled]
        return np.asarray(shares[np.arange(len(shares)), self._modelled] * among_rare, float)

    def with_stated(self, shares: Array, stated: Array) -> Array:
        """Of two actions, the stated chance of the one that was taken also gives the other's."""
        if len(self._usual) != 2 or np.isnan(stated).any():
            return shares
        return np.where(self._taken > 0, stated[:, None], 1 - stated[:, None])

    def overlap_weights(self, shares: Array, chances: Array) -> Array:
        """Inverse propensities, scaled to what a step tells of the difference between actions.

        They are all 1 in a randomised log, and near 0 where the logger had no real choice.
        """
        relative = np.maximum(shares / self._usual, 1e-6)
        second = np.sort(relative, axis=1)[:, -min(2, len(self._usual)), None]
        compared = self._usual * (relative >= np.minimum(second, _RARE))
        overlap = compared.sum(axis=1) / (compared / relative).sum(axis=1)
        weights = np.maximum(overlap * self.usual[self.actions] / chances, _LEAST_WEIGHT)
        worth = np.bincount(self.actions, weights) / np.bincount(self.actions, weights**2)
        return np.asarray(weights * np.minimum(worth, 1)[self.actions])

    def independence(self, errors: Array) -> Array:
        """What a step is worth beside those of its unit that took the same action."""
        means = np.bincount(self.actions, errors) / np.bincount(self.actions)
        groups = pd.factorize(self.units.codes * len(self.usual) + self.actions)[0]
        left = (errors - means[self.actions])[self.fitted, None]
        alike = np.clip(likeness(left / (np.abs(left).max() or 1), groups[self.fitted])[0], 0, 1)
        return np.asarray(self._worth / (1 + (np.bincount(groups)[groups] - 1) * alike))
