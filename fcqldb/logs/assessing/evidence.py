"""For each feature and action: its rows, its effect, and the same effect on held-out rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import stdtrit

from fcqldb.logs.assessing.scoring import Scores
from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.store.writer import Store
from fcqldb.tables.table import Array


def evidence_rows(store: Store, log: StoredSteps, scores: Scores) -> Iterator[tuple[Any, ...]]:
    """The rows of `log_evidence`, without the source.

    The effect is the F value. On held-out rows it is their mean target less what the rest of the
    policy predicts for them, which is the F value plus their mean residual.
    """
    residuals = scores.targets - scores.taken_values
    groups, size = log.actions * 2 + log.held_out, log.action_count * 2
    learners_errors = {
        (feature_id, action): error
        for feature_id, action, error in store.database.rows("logs/read_standard_errors")
    }
    for feature_id, feature in store.policy.features.items():
        matched = np.flatnonzero(log.matching(feature.rule)[log.states] & log.logged)
        group = groups[matched]
        rows = np.bincount(group, minlength=size)
        with np.errstate(invalid="ignore", divide="ignore"):
            rewards = np.bincount(group, log.rewards[matched], size) / rows
            misfits = np.bincount(group, residuals[matched], size) / rows
            squares = np.bincount(group, (residuals[matched] - misfits[group]) ** 2, size)
            errors = np.sqrt(squares / (rows - 1) / rows)
        # The learner's error allows for features that overlap, and the rows' for uneven noise.
        known = [learners_errors.get((feature_id, a), 0.0) for a in range(log.action_count)]
        errors[::2] = np.maximum(errors[::2], known)
        effects = np.repeat(feature.values, 2)
        effects[1::2] += misfits[1::2]
        margins = stdtrit(rows - 1, 0.975) * errors
        for index in range(size):
            numbers = map(stored_number, (rewards[index], effects[index], margins[index]))
            yield feature_id, *divmod(index, 2), int(rows[index]), *numbers


def value_rows(log: StoredSteps) -> Iterator[tuple[Any, ...]]:
    """The rows of `log_value`, without the source."""
    states = np.unique(log.states[~log.held_out])
    for attribute, (column, categories) in enumerate(zip(log.columns, log.categories, strict=True)):
        seen: Array = column[states]
        if categories is not None:
            values = [categories[code] for code in np.unique(seen)]
        else:
            known = seen[~np.isnan(seen)]
            values = [float(known.min()), float(known.max())] if len(known) else []
            values += [None] * (len(known) < len(seen))
        for position, value in enumerate(values):
            yield attribute, position, value


def stored_number(number: Any) -> float | None:
    """A statistic to 9 digits, on which machines agree, or None where there are too few rows."""
    return float(f"{number:.9g}") if np.isfinite(number) else None
