"""For each feature and action: its rows, its effect, and the same effect on held-out rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fcqldb.logs.assessing.decisions import (
    Answers,
    Decider,
    Decisions,
    situations,
)
from fcqldb.logs.assessing.estimates import rounded
from fcqldb.rules.columns import Columns, batch_values
from fcqldb.rules.policy import Policy
from fcqldb.store.database import Database
from fcqldb.store.writer import TERMINATED
from fcqldb.tables.table import Array

_AVERAGED_STEPS = 5000


def evidence_rows(
    database: Database, decider: Decider, log: Decisions, answers: Answers, discount: float
) -> Iterator[tuple[Any, ...]]:
    """The rows of `log_evidence`, without the source.

    The effect is the F value. On held-out rows it is that plus their mean residual under the
    model. A line's effect holds where it narrows the choice, so only those rows judge it. A score
    is not in units of reward, so there the effect is how far the model puts the action above the
    average one.
    """
    policy = decider.policy
    model, is_short = policy.model or policy, database.row("drafts/read_published").kind == "short"
    residuals = _residuals(model, log, discount)
    weights = np.nan_to_num(log.weights, nan=1.0)
    groups, size = log.actions * 2 + log.held_out, log.action_count * 2
    cells = pd.factorize(log.units * size + groups)[0]
    cell_groups = groups[np.unique(cells, return_index=True)[1]]
    learners_errors = {
        (row.feature_id, row.action_id): row.standard_error
        for row in database.rows("logs/read_standard_errors")
    }
    for feature_id, feature in policy.features.items():
        counted = np.flatnonzero(log.matching(feature.rule)[log.states] & log.logged)
        rows = np.bincount(groups[counted], minlength=size)
        matched = counted[answers.deciding[feature_id][answers.groups[counted]]]
        group, weight = groups[matched], weights[matched]
        # What all the actions have in common there is no effect.
        is_fitted = ~log.held_out[matched] * weight
        left = residuals[matched] - is_fitted @ residuals[matched] / (is_fitted.sum() or 1)
        total = np.bincount(group, weight, size)
        units = np.bincount(cell_groups[pd.unique(cells[matched])], minlength=size)
        with np.errstate(invalid="ignore", divide="ignore"):
            rewards = np.bincount(groups[counted], log.rewards[counted], size) / rows
            misfits = np.bincount(group, weight * left, size) / total
            sums = np.bincount(cells[matched], weight * (left - misfits[group]), len(cell_groups))
            errors = np.sqrt(np.bincount(cell_groups, sums**2, size) * units / (units - 1)) / total
        # The learner's error allows for features that overlap, and the rows' for uneven noise.
        known = [learners_errors.get((feature_id, a), 0.0) for a in range(log.action_count)]
        errors[::2] = np.maximum(errors[::2], known)
        effects = np.repeat(feature.values, 2)
        if is_short and feature.tier > policy.line_tiers:
            effects = np.repeat(_advantages(model, log, matched), 2)
        effects[1::2] += misfits[1::2]
        margins = stdtrit(units - 1, 0.975) * errors
        for index in range(size):
            numbers = (rewards[index], effects[index], margins[index])
            stored = (rounded(each) if np.isfinite(each) else None for each in numbers)
            yield feature_id, *divmod(index, 2), int(rows[index]), *stored


def _values(model: Policy, columns: Columns) -> Array:
    """Actions by states, in the single precision in which the model was fitted."""
    values = batch_values(model, columns, np.float32)
    for place, row in enumerate(map(model.q_row, columns.states(np.arange(columns.size)))):
        if row is not None:
            values[:, place] += row
    return values


def _advantages(model: Policy, log: Decisions, steps: Array) -> Array:
    """Each action's mean value in some steps, less that of the average action."""
    if not len(steps):
        return np.full(log.action_count, np.nan)
    columns = log.by_attribute.chosen(log.states[steps[:: len(steps) // _AVERAGED_STEPS + 1]])
    means = _values(model, columns).mean(axis=1)
    return np.asarray(means - means.mean())


def _residuals(model: Policy, log: Decisions, discount: float) -> Array:
    """The learner's targets, less the model's values of the logged actions."""
    residuals = log.rewards - np.nan_to_num(log.levels)
    for some, columns, _ in situations(model, log, log.states, log.mask_codes):
        values = _values(model, columns)
        residuals[some] -= values[log.actions[some], np.arange(len(some))]
    going = np.flatnonzero(log.endings != TERMINATED)
    after = situations(model, log, log.next_states[going], log.next_mask_codes[going])
    for some, columns, allowed in after:
        values = _values(model, columns)
        best = np.where(allowed, values, values.min(axis=0)).max(axis=0)
        residuals[going[some]] += discount * best
    return np.asarray(residuals)


def value_rows(log: Decisions) -> Iterator[tuple[Any, ...]]:
    """The rows of `log_value`, without the source."""
    states, columns = np.unique(log.states[~log.held_out]), log.by_attribute
    for attribute in range(len(columns.attributes)):
        seen = columns.array(attribute, states)
        if attribute in columns.categories:
            values = [columns.categories[attribute][code] for code in np.unique(seen)]
        else:
            known = seen[~np.isnan(seen)]
            values = [float(known.min()), float(known.max())] if len(known) else []
            values += [None] * (len(known) < len(seen))
        for position, value in enumerate(values):
            yield attribute, position, value
