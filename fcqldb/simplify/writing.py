"""Write a list as a run of its own, which publishes one short policy."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fcqldb.rules.conditions import Rule
from fcqldb.rules.drafts import Draft
from fcqldb.rules.families import Families
from fcqldb.rules.policy import Feature
from fcqldb.store.database import Database
from fcqldb.store.drafts import Result, publish_features, record_contest, write_draft
from fcqldb.store.run import write_run
from fcqldb.store.writer import Evidence, Store
from fcqldb.training.snapshot import Snapshot
from fcqldb.versions import versions

KEPT_SETTINGS = ("families", "action_order", "max_steps")
"""Those that say how a list is read and played. The others are about learning."""


def write_list(
    database: Database, original: Snapshot, draft: Draft, figures: Mapping[str, Any], max_rules: int
) -> Store:
    """Fill a new file, in its open transaction."""
    run, evidence = original.run, Evidence(reason=f"from {figures['source']}")
    kept = {name: value for name, value in run.settings.items() if name in KEPT_SETTINGS}
    run = replace(run, learner="simplified", settings={"max_rules": max_rules, **kept})
    write_run(database, replace(run, combine="sum", table_tier=1))
    store = Store(database)
    store.note("started", versions())
    rules = [member.rule for entry in draft.entries for member in entry.members]
    draft_id = write_draft(store, draft, "short", None, dict.fromkeys(rules, evidence))
    draws = bool(draft.figures["draws"])
    record_contest(store, draft_id, draws, Result(), True, "written by simplify")
    publish_features(store, draft, origin="simplified")
    if temperature := draft.figures["temperature"]:
        store.set_parameter("temperature", temperature)
    for prohibition in original.policy.prohibitions:
        assert prohibition.forbids is not None
        store.forbid(prohibition.rule, prohibition.forbids, evidence)
    store.flush()
    lines = enumerate(_never_lines(store.policy.prohibitions, run.families), start=1)
    database.insert("list_line", [(i, "never", *line, None, None) for i, line in lines])
    database.insert("simplification_figure", [(i, *f) for i, f in enumerate(figures.items())])
    return store


def _never_lines(prohibitions: Sequence[Feature], families: Families) -> Iterator[tuple[Any, ...]]:
    """The feature, family and action of each prohibition, or of a whole family of them."""
    alike: dict[Rule | None, list[Feature]] = defaultdict(list)
    for each in prohibitions:
        alike[families.family_of(each.rule, each.forbids or 0)].append(each)
    for family, group in alike.items():
        if family and {each.forbids for each in group} == set(families.members(family)):
            yield group[0].feature_id, families.text(family), None
        else:
            yield from ((each.feature_id, None, each.forbids) for each in group)
