"""The policy as plain data: on its own as JSON, or as Python with the code that applies it."""

import json
from collections.abc import Callable, Sequence
from inspect import signature
from random import Random
from typing import Any

from fcqldb.export.bundle import bundle
from fcqldb.rules.conditions import Derived, Rule
from fcqldb.rules.policy import Feature
from fcqldb.rules.text import rule_text
from fcqldb.training.acting import Actor, shown_order
from fcqldb.training.snapshot import Snapshot
from fcqldb.versions import __version__

_OPENING = '''\
"""A policy exported by fcqldb. It needs only Python's standard library.

`predict(observation)` gives the action, and `action_values(observation)` each action's value. An
observation is a mapping of named attributes, or one as the environment gives it. For a policy with
memory, make an `Episode()` at each episode's start and call its `predict` on every step.

If POLICY["sampled"] is true, `predict` draws its action. `generator=random.Random(0)` makes the
draws repeatable, and `deterministic=True` gives the action of the largest value.

If POLICY["masked"] is true, `predict` needs the environment's `action_mask`.

POLICY holds the rules. The code below it is fcqldb's own reader and evaluator.
"""
'''
_CLOSING = """\
_EXPORTED = Exported(POLICY)
predict, action_values = _EXPORTED.predict, _EXPORTED.action_values
"""
_STANDALONE = "fcqldb.export.standalone"


def as_json(snapshot: Snapshot, masked: bool) -> str:
    """The policy as a JSON document. It is `masked` if it cannot choose without a mask."""
    return _laid_out(_document(snapshot, masked), json.dumps) + "\n"


def as_python(snapshot: Snapshot, masked: bool) -> str:
    """The source of a module that needs nothing outside the standard library."""
    names, closing = [(_STANDALONE, "Exported")], _CLOSING
    if memory := Actor.of(snapshot.run, snapshot.policy, Random()).memory:
        kind = type(memory)
        names += [(_STANDALONE, "Episode"), (kind.__module__, kind.__name__)]
        given = {"policy": "_EXPORTED.policy", "settings": 'SimpleNamespace(**POLICY["settings"])'}
        made = f"{kind.__name__}({', '.join(given[name] for name in signature(kind).parameters)})"
        closing += f"Episode.exported = _EXPORTED\nEpisode.memory = {made}\n"
    data = f"POLICY = {_laid_out(_document(snapshot, masked), repr)}\n"
    return "\n".join([_OPENING, data, bundle(names), "", closing])


def _document(snapshot: Snapshot, masked: bool) -> dict[str, Any]:
    run, order = snapshot.run, shown_order(snapshot.run.actions)

    def shown(values: Sequence[Any]) -> list[Any]:
        return [values[index] for index in order]

    def named(attribute: int | Derived) -> Any:
        if not isinstance(attribute, Derived):
            return run.attributes[attribute].name
        first, second, weight = attribute
        return {"first": named(first), "second": named(second), "weight": weight}

    def written(rule: Rule) -> dict[str, Any]:
        conditions = [
            [named(c.attribute), c.op, list(c.value) if c.op == "in" else c.value] for c in rule
        ]
        return {"rule": rule_text(rule, run.attributes), "conditions": conditions}

    def described(feature: Feature) -> dict[str, Any]:
        return {"feature_id": feature.feature_id, **written(feature.rule)}

    baseline = snapshot.policy.baseline

    return {
        "format": 1,
        "fcqldb": __version__,
        "learner": run.learner,
        "seed": run.seed,
        "settings": run.settings,
        "combine": run.combine,
        "table_tier": run.table_tier,
        "sampled": snapshot.way.sampled,
        "allowed": snapshot.way.offers,
        "masked": masked,
        "parameters": snapshot.policy.parameters | snapshot.way.drawing,
        "attributes": [
            {
                "name": attribute.name,
                "kind": attribute.kind,
                "path": json.loads(attribute.path) if attribute.path else None,
                "decoder": attribute.decoder,
                "labels": [list(pair) for pair in attribute.labels],
                "type": attribute.rule.type,
                "missing": list(attribute.missing),
                "spaces": attribute.rule.spaces,
                "spellings": list(attribute.spellings),
                "remembered": index >= len(run.observed),
            }
            for index, attribute in enumerate(run.attributes)
        ],
        "actions": [
            {"action": json.loads(str(a.value)) if a.vector else a.value, "name": a.name}
            for a in shown(run.actions)
        ],
        "ranks": order,
        "features": [
            {**described(feature), "tier": feature.tier, "values": shown(feature.values)}
            for feature in snapshot.features
        ],
        "prohibitions": [
            {**described(prohibition), "forbids": order.index(prohibition.forbids or 0)}
            for prohibition in snapshot.policy.prohibitions
        ],
        "q_table": [
            {"state": list(state), "values": shown(row)} for state, row in snapshot.table.items()
        ],
        "baseline_rules": [{**written(rule), "value": v} for rule, v in baseline.rules.items()],
        "baseline_waves": [
            {"weight": weight, "phase": phase, "frequencies": [[named(i), f] for i, f in parts]}
            for weight, phase, parts in baseline.waves
        ],
        "scales": [[named(index), *scale] for index, scale in baseline.scales.items()],
    }


def _laid_out(document: dict[str, Any], write: Callable[[Any], str]) -> str:
    """One entry a line, so that two exports can be compared with `diff`."""
    sections = []
    for name, value in document.items():
        if isinstance(value, list) and value:
            entries = ",\n".join(f"    {write(entry)}" for entry in value)
            sections.append(f"  {write(name)}: [\n{entries}\n  ]")
        else:
            sections.append(f"  {write(name)}: {write(value)}")
    return "{\n" + ",\n".join(sections) + "\n}"
