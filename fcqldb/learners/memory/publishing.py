"""Make the features say what a round has found, each with its evidence."""

from collections import defaultdict
from string import ascii_lowercase

from fcqldb.learners.memory.automaton import Entrance, Recall
from fcqldb.learners.memory.comparing import Comparison
from fcqldb.learners.memory.experience import Experience
from fcqldb.store.writer import Evidence, Store


def publish(store: Store, recall: Recall, experience: Experience, comparison: Comparison) -> None:
    """Adopt a feature for each new or changed internal state, and remove those it replaces."""
    siblings: dict[str, set[str]] = defaultdict(set)
    for entrance, place in comparison.owners.items():
        siblings[entrance.sight].add(place)
    # A sight that is left with one state is no longer ambiguous, and goes by its own name again.
    names = {place: sight for sight, places in siblings.items() for place in places}
    names |= {place: place for places in siblings.values() if len(places) > 1 for place in places}
    entrances: dict[str, list[Entrance]] = defaultdict(list)
    for entrance, place in comparison.owners.items():
        if len(siblings[entrance.sight]) > 1 and entrance.origin != place:
            origin = names.get(entrance.origin, entrance.origin)
            entrances[place].append(entrance._replace(origin=origin))

    before = recall.features
    for label in sorted(before.keys() | entrances.keys(), key=_label_order):
        old = before.get(label)
        if label not in entrances:
            store.remove(before[label], Evidence(reason="the latest steps do not keep it apart"))
            continue
        sight = entrances[label][0].sight
        rule = recall.rule(experience.observations[sight], entrances[label], label)
        if old is not None and old.rule == rule:
            continue
        parent_id = None if old is None else old.feature_id
        evidence = _evidence(store, comparison, label, siblings[sight], parent_id)
        new = store.adopt(rule, "adopted", evidence)
        if old is not None:
            store.remove(old, Evidence(reason=f"feature {new.feature_id} revises its entrances"))
    recall.refresh()


def _label_order(label: str) -> tuple[int, str]:
    return int(label.rstrip(ascii_lowercase)), label


def _evidence(
    store: Store, comparison: Comparison, label: str, siblings: set[str], parent_id: int | None
) -> Evidence:
    difference, nearest = min((comparison.difference(label, s), s) for s in siblings - {label})
    actions = [action.name for action in store.policy.actions]
    question, gain_ratio, counts = comparison.telling(label, actions)
    reason = (
        f"gain ratio {difference.gain_ratio:.2f} against the nearest state, {nearest}; "
        f"the class counts are of what followed: {question}"
    )
    return Evidence(
        parent_id,
        gain_ratio=gain_ratio,
        score=difference.evidence,
        reason=reason,
        class_counts=counts,
    )
