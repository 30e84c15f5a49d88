"""The policy as plain data: on its own as JSON, or as Python with the code that applies it."""

import json
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from fcqldb.rules.policy import Feature
from fcqldb.rules.text import rule_text
from fcqldb.training.snapshot import Snapshot
from fcqldb.versions import __version__

_PLACEHOLDER = "POLICY: dict[str, Any] = {}\n"
_MEMORY = "\n\n# The rest is exported only with a policy that has memory."


def as_json(snapshot: Snapshot) -> str:
    """The policy as a JSON document."""
    return _laid_out(_document(snapshot), json.dumps) + "\n"


def as_python(snapshot: Snapshot) -> str:
    """The source of a module that needs nothing outside the standard library."""
    source = files(__package__).joinpath("standalone.py").read_text(encoding="utf-8")
    if not snapshot.run.remembered:
        source = source.partition(_MEMORY)[0]
    data = _laid_out(_document(snapshot), repr)
    return source.replace(_PLACEHOLDER, _PLACEHOLDER.replace("{}", data))


def _document(snapshot: Snapshot) -> dict[str, Any]:
    run = snapshot.run

    def described(feature: Feature) -> dict[str, Any]:
        conditions = [
            [run.attributes[c.attribute].name, c.op, list(c.value) if c.op == "in" else c.value]
            for c in feature.rule
        ]
        rule = rule_text(feature.rule, run.attributes)
        return {"feature_id": feature.feature_id, "rule": rule, "conditions": conditions}

    return {
        "format": 1,
        "fcqldb": __version__,
        "learner": run.learner,
        "seed": run.seed,
        "settings": run.settings,
        "combine": run.combine,
        "table_tier": run.table_tier,
        "parameters": snapshot.policy.parameters,
        "attributes": [
            {
                "name": attribute.name,
                "kind": attribute.kind,
                "path": json.loads(attribute.path) if attribute.path else None,
                "decoder": attribute.decoder,
                "labels": [list(pair) for pair in attribute.labels],
                "remembered": index >= len(run.observed),
            }
            for index, attribute in enumerate(run.attributes)
        ],
        "actions": [
            {"action": json.loads(str(a.value)) if a.vector else a.value, "name": a.name}
            for a in run.actions
        ],
        "features": [
            {**described(feature), "tier": feature.tier, "values": feature.values}
            for feature in snapshot.features
        ],
        "prohibitions": [
            {**described(prohibition), "forbids": prohibition.forbids}
            for prohibition in snapshot.policy.prohibitions
        ],
        "q_table": [{"state": list(state), "values": row} for state, row in snapshot.table.items()],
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
