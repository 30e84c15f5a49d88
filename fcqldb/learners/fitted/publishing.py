"""Write a round's outcome: the features that came and went, and every value with its evidence."""

from collections.abc import Mapping
from dataclasses import replace
from math import frexp, ldexp

import numpy as np

from fcqldb.learners.fitted.design import ALL
from fcqldb.learners.fitted.sample import Floats
from fcqldb.learners.fitted.values import Fit
from fcqldb.rules.conditions import Rule
from fcqldb.rules.policy import Feature
from fcqldb.store.states import read_states
from fcqldb.store.writer import Evidence, Store

_VALUE_BITS = 30
_NEGLIGIBLE = 1e-5


def publish_features(
    store: Store, fit: Fit, arrivals: Mapping[Rule, Evidence], departures: Mapping[Rule, Evidence]
) -> None:
    """Adopt the fit's new rules, and remove the features that it no longer has."""
    before = {feature.rule: feature for feature in store.policy.features.values()}
    for rule in fit.design.rules:
        if rule not in before:
            parent = _nearest(rule, before)
            shortens = parent is not None and set(rule) < set(parent.rule)
            evidence = replace(
                arrivals[rule],
                parent_id=None if parent is None else parent.feature_id,
                reason="shortens its parent" if shortens else None,
            )
            store.adopt(rule, "adopted", evidence)
    for rule, feature in before.items():
        if rule not in fit.design.rules and not feature.pinned:
            store.remove(feature, departures[rule])


def _nearest(rule: Rule, features: Mapping[Rule, Feature]) -> Feature | None:
    """The feature that a rule grew from: the one that differs in the fewest conditions."""
    related = [other for other in features if set(other) & set(rule)]
    nearest = min(related, key=lambda other: len(set(other) ^ set(rule)), default=None)
    return None if nearest is None else features[nearest]


def publish_values(store: Store, fit: Fit) -> None:
    """Write the terms, the F values and the Q-table corrections."""
    scale = max(np.abs(fit.targets).max(), np.abs(fit.f_values).max())
    # Multiples of one power of two add up exactly, in any order and in any database.
    quantum = ldexp(1.0, max(frexp(scale)[1] - _VALUE_BITS, -1000))
    f_values = np.rint(fit.f_values / quantum) * quantum
    corrections = np.rint(fit.corrections / quantum) * quantum
    corrections[np.abs(corrections) < _NEGLIGIBLE * scale] = 0.0
    _publish_f_values(store, fit, f_values)
    _publish_corrections(store, fit, corrections, f_values.T @ fit.design.by_state)


def _publish_f_values(store: Store, fit: Fit, f_values: Floats) -> None:
    design = fit.design
    features = {feature.rule: feature for feature in store.policy.features.values()}
    store.flush()
    store.database.rows("fitted/clear_terms")
    store.database.insert("fitted_term", [(features[r].feature_id, a) for r, a in fit.terms])
    positions = {term: position for position, term in enumerate(fit.terms)}
    rows = {rule: row for row, rule in enumerate(design.rules)}
    support = design.sums(design.sample.pair_steps)
    for rule, feature in features.items():
        for action, old in enumerate(feature.values):
            at = [positions[key] for key in ((rule, action), (rule, ALL)) if key in positions]
            if at:
                variance = fit.variance * fit.covariance[np.ix_(at, at)].sum()
                value, steps = f_values[rows[rule], action], support[rows[rule], action]
                store.set_f(feature, action, float(value), int(steps), _error(variance))
            elif old:
                store.set_f(feature, action, None)


def _publish_corrections(store: Store, fit: Fit, corrections: Floats, sums: Floats) -> None:
    sample = fit.design.sample
    stale = {
        (state_id, action) for state_id, action, _ in store.database.rows("policy/read_q_table")
    }
    steps, variances = np.zeros(sums.size), np.full(sums.size, fit.table.misfit)
    steps[sample.pair_keys] = sample.pair_steps
    variances[sample.pair_keys] = fit.table.trust * fit.table.noise / sample.pair_steps
    keys = np.flatnonzero(corrections)
    columns = [column.ravel()[keys].tolist() for column in (corrections, sums, steps, variances)]
    kept = set()
    for key, correction, total, support, variance in zip(keys.tolist(), *columns, strict=True):
        action, index = divmod(key, len(sample.states))
        state, state_id = sample.states[index], int(sample.state_ids[index])
        if store.table.row(state) is None:
            store.add_to_table(state)
        store.set_q(state, action, correction, total, int(support), _error(variance))
        stale.discard((state_id, action))
        kept.add(state_id)
    states = read_states(store.database, (state_id for state_id, _ in stale))
    for state_id, action in sorted(stale):
        store.set_q(states[state_id], action, None)
    for state_id in states.keys() - kept:
        store.drop_from_table(states[state_id])


def _error(variance: float) -> float:
    return float(f"{max(variance, 0.0) ** 0.5:.4g}")
