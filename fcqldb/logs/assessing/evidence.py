"""For each feature and action: its rows, its effect, and the same effect on held-out rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fcqldb.logs.assessing.decisions import Answers, Decider, Decisions, ask
from fcqldb.logs.assessing.estimates import rounded
from fcqldb.store.database import Database
from fcqldb.store.writer import TERMINATED
from fcqldb.tables.table import Array


def evidence_rows(
    database: Database, decider: Decider, log: Decisions, answers: Answers, discount: float
) -> Iterator[tuple[Any, ...]]:
    """The rows of `log_evidence`, without the source.

    The effect is the F value. On held-out rows it is their mean target less what the rest of the
    policy predicts for them, which is the F value plus their mean residual.
    """
    residuals = _residuals(decider, log, answers, discount)
    weights = np.nan_to_num(log.weights, nan=1.0)
    groups, size = log.actions * 2 + log.held_out, log.action_count * 2
    cells = pd.factorize(log.units * size + groups)[0]
    cell_groups = groups[np.unique(cells, return_index=True)[1]]
    learners_errors = {
        (row.feature_id, row.action_id): row.standard_error
        for row in database.rows("logs/read_standard_errors")
    }
    for feature_id, feature in decider.policy.features.items():
        matched = np.flatnonzero(log.matching(feature.rule)[log.states] & log.logged)
        group, weight = groups[matched], weights[matched]
        # What all the actions have in common there is no effect.
        is_fitted = ~log.held_out[matched] * weight
        left = residuals[matched] - is_fitted @ residuals[matched] / (is_fitted.sum() or 1)
        rows, total = np.bincount(group, minlength=size), np.bincount(group, weight, size)
        units = np.bincount(cell_groups[pd.unique(cells[matched])], minlength=size)
        with np.errstate(invalid="ignore", divide="ignore"):
            rewards = np.bincount(group, log.rewards[matched], size) / rows
            misfits = np.bincount(group, weight * left, size) / total
            sums = np.bincount(cells[matched], weight * (left - misfits[group]), len(cell_groups))
            errors = np.sqrt(np.bincount(cell_groups, sums**2, size) * units / (units - 1)) / total
        # The learner's error allows for features that overlap, and the rows' for uneven noise.
        known = [learners_errors.get((feature_id, a), 0.0) for a in range(log.action_count)]
        errors[::2] = np.maximum(errors[::2], known)
        effects = np.repeat(feature.values, 2)
        effects[1::2] += misfits[1::2]
        margins = stdtrit(units - 1, 0.975) * errors
        for index in range(size):
            numbers = (rewards[index], effects[index], margins[index])
            stored = (rounded(each) if np.isfinite(each) else None for each in numbers)
            yield feature_id, *divmod(index, 2), int(rows[index]), *stored


def _residuals(decider: Decider, log: Decisions, answers: Answers, discount: float) -> Array:
    """The learner's targets, less the values of the logged actions."""
    residuals = (
        log.rewards - np.nan_to_num(log.levels) - answers.values[answers.groups, log.actions]
    )
    going = np.flatnonzero(log.endings != TERMINATED)
    if len(going) or not log.adjusted.all():  # Otherwise the levels stand for the baseline.
        baseline = log.by_attribute.baseline(decider.policy.baseline)
        residuals -= baseline[log.states]
    if len(going):
        after = ask(decider, log, log.next_states[going], log.next_mask_codes[going])
        values = after.values[after.groups, after.greedy] + baseline[log.next_states[going]]
        residuals[going] += discount * values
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
