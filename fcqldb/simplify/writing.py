"""Write a list as a run of its own, with a row of `list_line` for each line that a person reads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fcqldb.rules.conditions import Rule
from fcqldb.rules.families import Families
from fcqldb.rules.policy import Feature
from fcqldb.simplify.lines import AVOID, CHOOSE, RuleList, is_plain
from fcqldb.simplify.wording import as_family
from fcqldb.store.database import Database
from fcqldb.store.run import write_run
from fcqldb.store.writer import Evidence, Store
from fcqldb.training.snapshot import Snapshot
from fcqldb.versions import versions


def write_list(
    database: Database,
    original: Snapshot,
    rules: RuleList,
    figures: Mapping[str, Any],
    max_rules: int,
) -> Store:
    """Fill a new file, in its open transaction."""
    run, policy = original.run, rules.policy(original.policy)
    settings = {"max_rules": max_rules}
    settings |= {name: value for name, value in run.settings.items() if name == "families"}
    form: dict[str, Any] = {"combine": policy.combine, "table_tier": policy.table_tier}
    write_run(database, replace(run, learner="simplified", settings=settings, **form))
    store = Store(database)
    store.note("started", versions())
    evidence = Evidence(reason=f"from {figures['source']}")
    lines = list(_write_lines(store, rules, evidence))
    for prohibition in policy.prohibitions:
        assert prohibition.forbids is not None
        store.forbid(prohibition.rule, prohibition.forbids, evidence)
    lines = [*_never_lines(store.policy.prohibitions, run.families), *lines]
    store.flush()
    database.insert("list_line", [(i, *line) for i, line in enumerate(lines, start=1)])
    database.insert("simplification_figure", [(i, *f) for i, f in enumerate(figures.items())])
    database.rows("simplify/publish", tick=store.now, sampled=rules.draws)
    return store


def _write_lines(store: Store, rules: RuleList, evidence: Evidence) -> Iterator[tuple[Any, ...]]:
    is_summed = not is_plain(rules.lines)
    for line, features, support in zip(rules.lines, rules.features, rules.supports, strict=True):
        family = line.family(store.run.families)
        adopted = [store.adopt(each.rule, "simplified", evidence, each.tier) for each in features]
        for feature, fitted in zip(adopted, features, strict=True):
            for action, value in enumerate(fitted.values):
                if value or not (is_summed and feature.rule):
                    store.set_f(feature, action, value, support)
                if value and family:
                    store.set_family(family, {action: feature}, value, support)
        kind = "else" if not features[0].rule else AVOID if line.kind == AVOID else CHOOSE
        yield kind, adopted[0].feature_id, family, line.action, support, support / rules.visits


def _never_lines(prohibitions: Sequence[Feature], families: Families) -> Iterator[tuple[Any, ...]]:
    """A line for each prohibition, or one for all the members of a family."""
    alike: dict[Rule, list[Feature]] = defaultdict(list)
    for each in prohibitions:
        alike[as_family(each.rule, each.forbids or 0, families)].append(each)
    for rule, group in alike.items():
        members = {each.forbids: each.rule for each in group}
        if len(members) > 1 and families.is_family(rule) and members == families.members(rule):
            yield "never", group[0].feature_id, families.text(rule), None, None, None
        else:
            yield from (("never", f.feature_id, None, f.forbids, None, None) for f in group)
