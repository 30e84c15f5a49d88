"""Make a log's actions comparable, whatever led the logger to choose them.

Models predict each step's outcome and action from all that was known before the decision. The
learner then sees only what the outcome model leaves, weighted so that every action is taken in the
same circumstances. An error in one model is made good by the other.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fcqldb.logs.adjusting.balance import Balance
from fcqldb.logs.adjusting.choices import Choices
from fcqldb.logs.adjusting.units import divide
from fcqldb.logs.assessing.contrasts import discounted_sums
from fcqldb.logs.assessing.decisions import AFTERWARDS, HIDDEN_CAUSE, Use
from fcqldb.logs.reading.circumstances import fixes_the_action, whole_groups
from fcqldb.logs.reading.log import Circumstance, Log, hashed
from fcqldb.tables.table import Array

_HIDDEN = 5.0
"""Episodes whose actions are alike by so many standard errors have a hidden cause. It is more than
for other groups, as any error of the action model makes their steps alike."""


def suspects(log: Log, known_before: Collection[str]) -> list[str]:
    """The attributes that seem to have been recorded after the decision."""
    if log.steps["probability"].isna().any():
        return []
    steps = Choices(log, divide(log, 0.0, np.random.default_rng(0), {}))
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
    steps = Choices(log, units)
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
        levels, balanced, shares = expected, chances, steps.with_stated(shares, stated)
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
    steps: Choices,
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
