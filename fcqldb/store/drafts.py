"""Write a draft as rows, and make the published policy's features those of a draft."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from fcqldb.rules.conditions import Derived, Rule
from fcqldb.rules.drafts import Draft
from fcqldb.rules.policy import Feature
from fcqldb.rules.scorecard import Input, Number
from fcqldb.store.states import read_states
from fcqldb.store.writer import Evidence, Rival, Store


class Result(NamedTuple):
    """How an entrant did against the published policy, the holder. None where it did not play."""

    legs: int | None = None
    score: float | None = None
    holder_tick: float | None = None
    holder_score: float | None = None
    per_step: bool | None = None
    lead: float | None = None


def write_draft(
    store: Store, draft: Draft, kind: str, model_id: int | None, evidence: Mapping[Rule, Evidence]
) -> int:
    """Returns its id. `evidence` is for the rules that it has newly taken up."""
    database, scorecard = store.database, draft.scorecard
    key = int(database.row("drafts/write_draft", tick=store.now, kind=kind, model_id=model_id)[0])
    for rule, reasons in evidence.items():
        store.record(store.supporting(rule), "drafted", reasons)
    entries = list(enumerate(draft.entries, start=1))
    hopes = draft.hopes or [0.0] * len(scorecard.terms)
    tables: dict[str, list[tuple[Any, ...]]] = {
        "draft_figure": list(draft.figures.items()),
        "draft_entry": [(position, *entry[:-1]) for position, entry in entries],
        "draft_member": [
            (position, action, store.supporting(rule).feature_id, value, hope)
            for position, entry in entries
            for rule, action, value, hope in entry.members
        ],
        "draft_input": [
            (place, *_input_row(store, read)) for place, read in enumerate(scorecard.inputs)
        ],
        "draft_wave": [
            (number, place, frequency, wave.phase)
            for number, wave in enumerate(scorecard.waves, start=len(scorecard.inputs))
            for place, frequency in wave.frequencies
        ],
        "draft_contrast": [
            (contrast, action, factor, draft.contrasts[contrast])
            for contrast, factors in enumerate(scorecard.contrasts)
            for action, factor in enumerate(factors)
            if factor
        ],
        "draft_term": [
            (contrast, column, weight, hope)
            for (column, contrast, weight), hope in zip(scorecard.terms, hopes, strict=True)
        ],
        "draft_cell": list(draft.cells),
    }
    store.flush()
    for table, rows in tables.items():
        database.insert(table, [(key, *row) for row in rows])
    return key


def _input_row(store: Store, read: Input) -> tuple[Any, ...]:
    if not isinstance(read, Number):
        return store.supporting(read).feature_id, None, None, None, None, None
    if isinstance(read.attribute, Derived):
        return None, read.attribute.first, read.attribute.second, *read[1:]
    return None, read.attribute, None, *read[1:]


def record_contest(
    store: Store, draft_id: int, sampled: bool, result: Result, promoted: bool, reason: str
) -> None:
    """Add a row to `contests`. Follow a promotion with `publish_features`."""
    store.database.rows(
        "drafts/write_contest", tick=store.now, draft_id=draft_id, sampled=sampled,
        **result._asdict(), promoted=promoted, reason=reason,
    )  # fmt: skip


def publish_features(store: Store, draft: Draft, origin: str = "adopted") -> None:
    """Give the run's features and Q table the values of a draft.

    The draft's rules that are no features yet are adopted, and the features that it lacks are
    removed, unless they are pinned.
    """
    unused: dict[Rule, list[Feature]] = defaultdict(list)
    for feature in store.policy.features.values():
        unused[feature.rule].append(feature)
    before = list(store.policy.features.values())
    features: dict[tuple[Rule, int], Feature] = {}
    values: dict[Feature, dict[int, tuple[float, int | None, float | None]]] = defaultdict(dict)
    store.flush()
    store.database.rows("drafts/clear_families", tick=store.now)
    for entry, tier in zip(draft.entries, draft.tiers, strict=True):
        for rule, action, value, _ in entry.members:
            if (rule, tier) not in features:
                if not unused[rule]:
                    unused[rule].append(_adopt(store, rule, origin, before))
                features[rule, tier] = unused[rule].pop(0)
            feature = features[rule, tier]
            earlier = values[feature].get(action, (0.0,))[0]
            error = None  # A short policy's terms only rank the actions.
            if entry.effect and entry.standard_error and (tier <= draft.lines or draft.hopes):
                error = entry.standard_error * abs(value / entry.effect)
            values[feature][action] = earlier + value, entry.support, error
            if entry.is_family:
                store.set_family(entry.rule, {action: feature}, value, entry.support, error)
    for feature in list(store.policy.features.values()):
        if feature not in values and not feature.pinned:
            store.remove(feature, Evidence(reason="the newly published policy does without it"))
            continue
        for action, old in enumerate(feature.values):
            if action in values[feature]:
                store.set_f(feature, action, *values[feature][action])
            elif old:
                store.set_f(feature, action, None)
    _publish_table(store, draft)
    store.flush()


def _adopt(store: Store, rule: Rule, origin: str, before: list[Feature]) -> Feature:
    """Its parent is the feature that differs from it in the fewest conditions."""
    database, evidence = store.database, Evidence()
    drafted_id = store.supporting(rule).feature_id
    for event in database.rows("drafts/find_evidence", feature_id=drafted_id):
        counts = database.rows("drafts/read_class_counts", event_id=event.event_id)
        rivals = database.rows("drafts/read_rivals", event_id=event.event_id)
        evidence = Evidence(
            gain_ratio=event.gain_ratio, score=event.score, reason=event.reason,
            class_counts=counts, rivals=[Rival(*row) for row in rivals],
        )  # fmt: skip
    attributes = {condition.attribute for condition in rule}
    related = [each for each in before if attributes & {c.attribute for c in each.rule}]
    if related:
        parent = min(related, key=lambda each: len(set(each.rule) ^ set(rule)))
        evidence = replace(evidence, parent_id=parent.feature_id)
    return store.adopt(rule, origin, evidence)


def _publish_table(store: Store, draft: Draft) -> None:
    stale = {(row.state_id, row.action_id) for row in store.database.rows("policy/read_q_table")}
    states = {**read_states(store.database, {state_id for state_id, _ in stale}), **draft.states}
    policy, sums = replace(draft.policy(store.policy), q_row=lambda _: None), {}
    for state_id, state in draft.states.items():
        sums[state_id] = policy.values(state)
        if store.table.row(state) is None:
            store.add_to_table(state)
    for state_id, action, value, _, support, error in draft.cells:
        if value:
            store.set_q(states[state_id], action, value, sums[state_id][action], support, error)
            stale.discard((state_id, action))
    for state_id, action in sorted(stale):
        store.set_q(states[state_id], action, None)
    for state_id in states.keys() - draft.states.keys():
        store.drop_from_table(states[state_id])
