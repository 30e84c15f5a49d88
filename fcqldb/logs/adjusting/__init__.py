"""Make a log's actions comparable, whatever led the logger to choose them.

Models predict each step's outcome and action from all that was known before the decision. The
learner then sees only what the outcome model leaves, weighted so that every action is taken in the
same circumstances. An error in one model is made good by the other.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression
from threadpoolctl import threadpool_limits

from fcqldb.logs.adjusting.balance import Balance
from fcqldb.logs.adjusting.models import Predictors, cross_fitted
from fcqldb.logs.adjusting.units import HELD_OUT, Units, divide, likeness
from fcqldb.logs.assessing.contrasts import discounted_sums
from fcqldb.logs.assessing.decisions import AFTERWARDS, HIDDEN_CAUSE, Use
from fcqldb.logs.reading.circumstances import MANY_VALUES, fixes_the_action, whole_groups
from fcqldb.logs.reading.log import Circumstance, Log, hashed
from fcqldb.store.writer import OPEN
from fcqldb.tables.table import Array

_MODELLED_ACTIONS = 32
"""The rarer actions are modelled as one."""
_CONFOUNDS, _ALIKE = 2.0, 0.002
"""Groups whose actions are alike by so many standard errors, and at least by this correlation, are
compared only within themselves."""
_HIDDEN = 5.0
"""The same for episodes. It is higher, as any error of the action model makes their steps alike."""
_RARE, _LEAST_WEIGHT = 0.1, 0.02
"""An action with under this share of its usual chance is left out of a row's comparison. A row
with nothing to be compared to keeps a little weight, so that its state still gets a value."""


def suspects(log: Log, known_before: Collection[str]) -> list[str]:
    """The attributes that seem to have been recorded after the decision."""
    if log.steps["probability"].isna().any():
        return []
    steps = _Steps(log, divide(log, 0.0, np.random.default_rng(0), {}))
    uses = _test_propensities(steps, *_columns(log), known_before)[1]
    return [each.name for each in uses if each.use == AFTERWARDS]


def adjust(
    log: Log,
    held_out: float,
    random: np.random.Generator,
    earlier: Mapping[int, bool],
    discount: float,
    known_before: Collection[str],
) -> list[Use]:
    """Give a log's steps the columns of `step_adjustment`, and say what its columns were used for.

    `earlier` says of each unit of the earlier logs whether it was held out.
    """
    units = divide(log, held_out, random, earlier)
    steps = _Steps(log, units)
    attributes, circumstances = _columns(log)
    stated, uses = _test_propensities(steps, attributes, circumstances, known_before)
    uses += [Use(each.name, "adjusted for") for each in circumstances]
    uses += [Use(log.unit[0], "unit")] if log.unit else []
    attributes = [each for each in attributes if Use(each.name, AFTERWARDS) not in uses]
    with threadpool_limits(1):  # The sums must not depend on the number of cores.
        returns = discounted_sums(steps.rewards, units.episodes, discount)
        expected, shares = steps.predict([*attributes, *circumstances, *steps.places], returns)
        chances = np.where(np.isnan(stated), steps.chances(shares), stated)
        errors = steps.rewards + discount * steps.goes_on * np.roll(expected, -1) - expected
        levels, balanced = expected, chances
        if steps.goes_on.any():
            # Here attributes are the fruit of earlier decisions, so what they earn must stay.
            is_hidden = np.isnan(stated).any() and not fixes_the_action(
                units.episodes, steps.actions
            )
            is_hidden = is_hidden and steps.is_confounded_by(units.episodes, shares, _HIDDEN)
            levels, shares = steps.predict(circumstances, steps.rewards)
            if is_hidden:
                shares = steps.balanced_within(units.episodes, shares)
                uses.append(Use(log.roles.get("episode", ""), HIDDEN_CAUSE))
            balanced = steps.chances(shares)
    weights = steps.overlap_weights(shares, balanced) * steps.independence(errors)
    if len(np.unique(steps.actions)) == 1:
        levels = 0 * levels  # With nothing to compare, they would only hide what the action earns.
    log.steps = log.steps.assign(
        episode=units.episodes, held_out=(~steps.fitted).astype(int), unit=units.digests,
        expected=expected, chance=np.minimum(chances, 1), weight=weights,
        level=levels - levels[steps.fitted].mean(), lot=units.lots,
    )  # fmt: skip
    return uses


def _columns(log: Log) -> tuple[list[Circumstance], list[Circumstance]]:
    """The attributes and the circumstances, in one form and with a row for each step."""
    positions, attributes = log.steps["state"].to_numpy(), []
    for attribute, column in zip(log.attributes, log.columns, strict=True):
        if attribute.kind == "number":
            numbers = column[positions, None].astype(float)
            attributes.append(Circumstance(attribute.name, numbers, whole_groups(numbers[:, 0])))
        else:
            codes = pd.factorize(hashed(column[positions]), sort=True)[0]
            attributes.append(Circumstance(attribute.name, None, codes))
    return attributes, [each.at(positions) for each in log.circumstances]


def _test_propensities(
    steps: "_Steps",
    attributes: Sequence[Circumstance],
    circumstances: Sequence[Circumstance],
    known_before: Collection[str],
) -> tuple[Array, list[Use]]:
    """The stated propensities, unless the log contradicts them, and the columns that stand out."""
    columns, unstated = [*attributes, *circumstances], np.full(len(steps.stated), np.nan)
    if not np.isnan(steps.stated).any():
        balance = Balance(steps.actions, steps.stated, steps.units.codes, len(columns))
        failing = [each.name for each in columns if balance.is_broken_by(each)]
        doubted = {each.name for each in attributes}.difference(known_before)
        if balance.fits and doubted.issuperset(failing):
            return steps.stated, [Use(name, AFTERWARDS) for name in failing]
    else:
        unstated = steps.stated
    balance = Balance(steps.actions, steps.usual[steps.actions], steps.units.codes, len(columns))
    driving = [each for each in columns if balance.is_broken_by(each)]
    return unstated, [Use(each.name, "predicts the action") for each in driving]


class _Steps:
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
                taken = self._taken[rows, action]
                shares[rows, action] = IsotonicRegression().fit_transform(score[rows], taken)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def is_confounded_by(self, groups: Array, shares: Array, errors: float) -> bool:
        """Whether groups differ in their use of the actions, by so many standard errors."""
        alike, score = likeness(self._taken - shares, groups)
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
