"""Write a round's outcome: the features that came and went, and every value with its evidence."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import frexp, ldexp

import numpy as np

from fcqldb.errors import Error
from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.design import Design
from fcqldb.learners.fitted.fit import Fit, covariance_of
from fcqldb.learners.fitted.sample import Sample
from fcqldb.learners.fitted.terms import (
    OWN,
    Term,
    Tied,
    lines_of,
    preferences_of,
    rules_of,
)
from fcqldb.learners.fitted.waves import Waves
from fcqldb.rules.baseline import Baseline
from fcqldb.rules.columns import Floats
from fcqldb.rules.conditions import Rule
from fcqldb.rules.policy import Feature, Policy
from fcqldb.rules.text import parse_rule
from fcqldb.store.states import read_states
from fcqldb.store.writer import Evidence, Store

_VALUE_BITS = 26
_NEGLIGIBLE = 1e-5
_COMPLETING = Evidence(reason="it completes a family")


@dataclass(frozen=True)
class Draft:
    """A policy that a round has made, and that is not yet published."""

    values: Mapping[Term, float]
    baseline: Baseline
    corrections: Floats
    """Actions by states."""
    arrivals: Mapping[Rule, Evidence]
    departures: Mapping[Rule, str]


def terms_of(store: Store, policy: Policy) -> dict[Term, float]:
    """A policy's features and families as terms with their values."""
    terms = {
        Term(feature.rule, action): value
        for feature in policy.features.values()
        for action, value in enumerate(feature.values)
    }
    families, tick = store.run.families, policy.parameters.get("draft_tick")
    store.flush()
    for row in store.database.rows("fitted/read_families", tick=tick) if families.own else ():
        with suppress(Error):  # A new action may have changed which attributes are own.
            family = Term(Tied.of(parse_rule(row.family, families.attributes), families), OWN)
            members = [Term(*member) for member in family.members()]
            # A family that has lost a member goes on as separate features.
            if len(members) == row.members and all(member in terms for member in members):
                terms |= {member: terms[member] - row.value for member in members}
                terms[family] = row.value
    return {term: value for term, value in terms.items() if value}


def baseline_of(fit: Fit, waves: Waves, level: float) -> Baseline:
    """The baseline of a fit whose terms are all for every action, raised by `level`."""
    negligible = _NEGLIGIBLE * max(np.abs(fit.targets).max(), np.abs(fit.smooth).max())
    values = dict(zip(rules_of(fit.terms), fit.coefficients.tolist(), strict=True))
    rules = {rule: value for rule, value in values.items() if abs(value) > negligible or not rule}
    rules[()] += level
    weighted = waves.weighted(fit.wave_weights * (np.abs(fit.smooth).max() > negligible))
    scales = {index: fit.sample.scale(index) for index in fit.sample.numbers if weighted}
    return Baseline(rules, weighted, scales)


def write_draft(store: Store, fit: Fit, draft: Draft) -> None:
    """Make a draft the store's policy. The published one keeps its features meanwhile."""
    sample = fit.sample
    scale = max(np.abs(fit.targets).max(), *map(abs, draft.values.values()))
    # Multiples of one power of two add up exactly, in any order and in any database.
    quantum = ldexp(1.0, max(frexp(scale)[1] - _VALUE_BITS, -1000))
    values = {term: round(value / quantum) * quantum for term, value in draft.values.items()}
    corrections = np.rint(draft.corrections / quantum) * quantum
    corrections[np.abs(corrections) < _NEGLIGIBLE * scale] = 0.0
    _write_features(store, rules_of(values), draft)
    _write_f_values(store, fit, values)
    store.set_baseline(draft.baseline)
    sums = preferences_of(sample, values)
    if corrections.any():
        sums += sample.columns.baseline(store.policy.baseline)
    _write_corrections(store, fit, corrections, sums)


def _write_features(store: Store, rules: list[Rule], draft: Draft) -> None:
    before = {feature.rule: feature for feature in store.policy.features.values()}
    for rule in rules:
        if rule not in before:
            parent, evidence = _nearest(rule, before), draft.arrivals.get(rule, _COMPLETING)
            if parent is not None:
                reason = "shortens its parent" if set(rule) < set(parent.rule) else evidence.reason
                evidence = replace(evidence, parent_id=parent.feature_id, reason=reason)
            store.adopt(rule, "adopted", evidence)
    published = {row.feature_id for row in store.database.rows("fitted/list_published_features")}
    for rule, feature in before.items():
        if rule not in rules and not feature.pinned:
            evidence = Evidence(reason=draft.departures.get(rule, "it changes next to no decision"))
            if feature.feature_id not in published:
                store.remove(feature, evidence)
            elif any(feature.values):
                store.record(feature, "dropped", evidence)


def _nearest(rule: Rule, features: Mapping[Rule, Feature]) -> Feature | None:
    """The feature that a rule grew from: the one that differs in the fewest conditions."""
    related = [other for other in features if set(other) & set(rule)]
    nearest = min(related, key=lambda other: len(set(other) ^ set(rule)), default=None)
    return None if nearest is None else features[nearest]


def _write_f_values(store: Store, fit: Fit, values: Mapping[Term, float]) -> None:
    sample, terms, design = fit.sample, list(values), Design(fit.sample, lines_of(values))
    covariance = fit.variance * covariance_of(design, terms)
    shares: dict[tuple[Rule, int], list[int]] = defaultdict(list)
    for place, term in enumerate(terms):
        for member in term.members():
            shares[member].append(place)
    supports = {
        (rule, action): int(sample.pair_steps[span] @ sample.column(rule)[sample.pair_states[span]])
        for rule, action in shares
        for span in [sample.spans[action]]
    }
    features = {feature.rule: feature for feature in store.policy.features.values()}
    for rule, feature in features.items():
        for action, old in enumerate(feature.values):
            places = shares.get((rule, action), [])
            value = sum(values[terms[place]] for place in places)
            if places and (value or not rule or len(places) > 1):
                error = _error(covariance[np.ix_(places, places)].sum())
                store.set_f(feature, action, value, supports[rule, action], error)
            elif old:
                store.set_f(feature, action, None)
    store.flush()
    store.database.rows("fitted/clear_families", tick=store.now)
    for place, term in enumerate(terms):
        if isinstance(term.rule, Tied) and values[term]:
            members = {action: features[rule] for rule, action in term.members()}
            support, error = (
                sum(map(supports.__getitem__, term.members())),
                _error(covariance[place, place]),
            )
            store.set_family(
                store.run.families.text(term.rule.rule), members, values[term], support, error
            )


def _write_corrections(store: Store, fit: Fit, corrections: Floats, sums: Floats) -> None:
    sample = fit.sample
    store.flush()
    stale = {(row.state_id, row.action_id) for row in store.database.rows("policy/read_q_table")}
    steps, variances = np.zeros(sums.size), np.full(sums.size, fit.trust.misfit)
    steps[sample.pair_keys] = sample.pair_steps
    variances[sample.pair_keys] = fit.trust.shares * fit.trust.noise / sample.pair_steps
    keys = np.flatnonzero(corrections)
    columns = [column.ravel()[keys].tolist() for column in (corrections, sums, steps, variances)]
    kept = set(sample.states[corrections.any(axis=0)].tolist())
    states = read_states(store.database, kept | {state_id for state_id, _ in stale})
    for key, correction, total, support, variance in zip(keys.tolist(), *columns, strict=True):
        action, index = divmod(key, len(sample.states))
        state_id = int(sample.states[index])
        state = states[state_id]
        if store.table.row(state) is None:
            store.add_to_table(state)
        store.set_q(state, action, correction, total, int(support), _error(variance))
        stale.discard((state_id, action))
    for state_id, action in sorted(stale):
        store.set_q(states[state_id], action, None)
    for state_id in states.keys() - kept:
        store.drop_from_table(states[state_id])


def lift_supported_cautions(store: Store, sample: Sample) -> None:
    """End each caution whose action an environment has since shown where its rule holds."""
    prohibitions = {each.feature_id: each for each in store.policy.prohibitions}
    for row in store.database.rows("fitted/list_cautions"):
        caution = prohibitions[row.feature_id]
        span = sample.spans[row.action_id]
        matched = sample.columns.matching(caution.rule)[sample.pair_states[span]]
        steps = int(sample.pair_steps[span] @ matched)
        if steps >= row.action_rows + constants.SUPPORT:
            reason = f"{steps:,} steps now support it"
            store.remove(caution, Evidence(action=row.action_id, reason=reason))


def _error(variance: float) -> float:
    return float(f"{max(variance, 0.0) ** 0.5:.4g}")
