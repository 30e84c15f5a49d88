"""Forbid an action where the log gives it no support.

Caution is made of ordinary prohibitions, so `predict`, `explain`, the exports and the learner's
targets all honour it without knowing of logs.
"""

from collections.abc import Iterable
from itertools import product

import numpy as np

from fcqldb.logs.assessing.regions import Regions
from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.rules.conditions import THRESHOLDS, Condition, Rule, conjunction
from fcqldb.store.writer import Evidence, Store
from fcqldb.tables.table import Array

MAX_CAUTIONS = 2000
_RARE = 10
"""A few rows are no support only where another action has this many times as many."""


def forbid_in_regions(store: Store, regions: Regions, min_support: int) -> bool:
    """Forbid each action in the widest regions that lack it, and always one never logged.

    Returns whether that was done everywhere, rather than up to the limit.
    """
    for region in regions.nodes if min_support else regions.nodes[:1]:
        if region.rule and len(store.policy.prohibitions) >= MAX_CAUTIONS:
            return False
        _forbid_lacking(store, region.rule, region.counts, min_support)
    return regions.is_complete or not min_support


def forbid_under_features(store: Store, log: StoredSteps, min_support: int) -> None:
    """Forbid an action under a feature none of whose rows took it: its effect is unknown."""
    for feature in list(store.policy.features.values()) if min_support else []:
        matched = log.matching(feature.rule)[log.states] & ~log.held_out
        _forbid_lacking(store, feature.rule, log.action_counts(matched), 1)


def forbid_new_action(store: Store, action: int) -> None:
    """Forbid an action that has only just become known."""
    _forbid(store, (), action, store.tick, 0)


def lift_caution(store: Store, reason: str) -> int:
    """End every prohibition that caution made, and return how many there were."""
    store.flush()
    made = {feature_id for (feature_id,) in store.database.rows("logs/read_cautions")}
    for prohibition in [each for each in store.policy.prohibitions if each.feature_id in made]:
        store.remove(prohibition, Evidence(action=prohibition.forbids, reason=reason))
    return len(made)


def _forbid_lacking(store: Store, rule: Rule, counts: Array, min_support: int) -> None:
    if not counts.any():
        return
    lacking = (counts == 0) | (counts < min(min_support, counts.max() / _RARE))
    if not lacking.any():
        return
    prohibitions = store.policy.prohibitions
    rules = {prohibition.rule for prohibition in prohibitions}
    overlapping = {other for other in rules if not _are_disjoint(rule, other)}
    covering = {other for other in overlapping if conjunction([*rule, *other]) == rule}
    # No state may be left without an action, so a supported one must be free throughout the rule.
    if set(np.flatnonzero(~lacking)) <= {p.forbids for p in prohibitions if p.rule in overlapping}:
        return
    already = {prohibition.forbids for prohibition in prohibitions if prohibition.rule in covering}
    for action in np.flatnonzero(lacking).tolist():
        if action not in already:
            _forbid(store, rule, action, int(counts.sum()), int(counts[action]))


def _forbid(store: Store, rule: Rule, action: int, rows: int, action_rows: int) -> None:
    reason = f"no support in the log: {action_rows:,} of {rows:,} rows took this action"
    prohibition = store.forbid(rule, action, Evidence(action=action, reason=reason))
    store.flush()
    store.database.insert("caution", [(prohibition.feature_id, rows, action_rows)])


def _are_disjoint(first: Iterable[Condition], second: Iterable[Condition]) -> bool:
    """Whether two rules plainly match no state in common."""
    return any(
        _excludes(one, other) or _excludes(other, one)
        for one, other in product(first, second)
        if one.attribute == other.attribute
    )


def _excludes(first: Condition, second: Condition) -> bool:
    if first.op in ("=", "in"):
        return not any(second.holds(member) for member in first.members)
    return (first.op, second.op) == THRESHOLDS and bool(first.value <= second.value)
