"""The policy as plain data: on its own as JSON, or as Python with the code that applies it."""

import json
from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from itertools import groupby
from random import Random
from typing import Any

from fcqldb.export.bundle import bundle
from fcqldb.limits import MAX_NUMBER
from fcqldb.rules.conditions import RATIO, Derived, Rule
from fcqldb.rules.policy import Policy
from fcqldb.rules.scorecard import Input, Number, Scorecard
from fcqldb.rules.text import rule_text
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.run import read_rules
from fcqldb.store.states import read_states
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

POLICY holds the rules. The code below it is fcqldb's own reader and evaluator. MODEL, at the end,
estimates the values where POLICY only chooses.
"""
'''
_CLOSING = """\
_EXPORTED = Exported(POLICY, MODEL)
predict, action_values = _EXPORTED.predict, _EXPORTED.action_values
"""
_STANDALONE = "fcqldb.export.standalone"


class Document:
    """A snapshot as data. Use it in the transaction in which the snapshot was taken.

    A policy is `masked` if it cannot choose without a mask.
    """

    def __init__(self, database: Database, snapshot: Snapshot, masked: bool) -> None:
        self._database, self._snapshot, self._masked = database, snapshot, masked
        self._attributes, self._order = snapshot.run.attributes, shown_order(snapshot.run.actions)
        self._published = database.row("drafts/read_published")

    def as_json(self) -> str:
        """The policy, without any model that only estimates its values."""
        return _laid_out(self._policy(), json.dumps) + "\n"

    def as_python(self) -> str:
        """The source of a module that needs nothing outside the standard library."""
        names, closing = [(_STANDALONE, "Exported")], _CLOSING
        if memory := Actor.of(self._snapshot.run, self._snapshot.policy, Random()).memory:
            kind = type(memory)
            names += [(_STANDALONE, "Episode"), (kind.__module__, kind.__name__)]
            given = {
                "policy": "_EXPORTED.policy",
                "settings": 'SimpleNamespace(**POLICY["settings"])',
            }
            arguments = ", ".join(given[name] for name in signature(kind).parameters)
            closing += "Episode.exported = _EXPORTED\n"
            closing += f"Episode.memory = {kind.__name__}({arguments})\n"
        policy = f"POLICY = {_laid_out(self._policy(), repr)}\n"
        return "\n".join([_OPENING, policy, bundle(names), "", f"MODEL = {self._model()}", closing])

    def _policy(self) -> dict[str, Any]:
        snapshot = self._snapshot
        run, policy = snapshot.run, snapshot.policy
        return {
            "format": _format(policy),
            "fcqldb": __version__,
            "learner": run.learner,
            "seed": run.seed,
            "settings": {name: each for name, each in run.settings.items() if name != "start"},
            "sampled": snapshot.way.sampled,
            "allowed": snapshot.way.offers,
            "masked": self._masked,
            "parameters": policy.parameters | snapshot.way.drawing,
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
                for a in self._shown(run.actions)
            ],
            "ranks": self._order,
            "prohibitions": [
                {
                    "feature_id": each.feature_id,
                    **self._rule(each.rule),
                    "forbids": self._order.index(each.forbids or 0),
                }
                for each in policy.prohibitions
            ],
            **self._knowledge(policy, snapshot.table),
            **self._baseline(),
        }

    def _model(self) -> str:
        """The source of MODEL. A baseline's model has the policy's own Q table."""
        model, table = self._snapshot.policy.model, self._snapshot.table
        if model is None:
            return "None"
        if self._published.draft_id is not None:
            cells = self._database.rows("drafts/read_cells", draft_id=self._published.model_id)
            states = read_states(self._database, [cell.state_id for cell in cells]).values()
            table = {state: row for state in states if (row := model.q_row(state))}
        return _laid_out(self._knowledge(model, table), repr)

    def _knowledge(self, policy: Policy, table: Mapping[State, list[float]]) -> dict[str, Any]:
        """Format 2 has no `combine` or `table_tier`, so an evaluator of format 1 fails on it."""
        features = [
            {
                "feature_id": each.feature_id,
                **self._rule(each.rule),
                "tier": each.tier,
                "values": self._shown(each.values),
            }
            for each in policy.matcher.items
        ]
        rows = [{"state": list(state), "values": self._shown(row)} for state, row in table.items()]
        listed = {"features": features, "q_table": rows}
        if _format(policy) == 1:
            return {"combine": policy.combine, "table_tier": policy.table_tier, **listed}
        scorecard = policy.scorecard or Scorecard((), (), (), ())
        return {
            "line_tiers": policy.line_tiers,
            "resolution": policy.resolution,
            **listed,
            "inputs": list(map(self._input, scorecard.inputs)),
            "waves": [
                {"phase": phase, "frequencies": list(map(list, frequencies))}
                for phase, frequencies in scorecard.waves
            ],
            "contrasts": list(map(self._shown, scorecard.contrasts)),
            "terms": list(map(list, scorecard.terms)),
        }

    def _baseline(self) -> dict[str, Any]:
        """That of a file of format 2, until a newer draft is published."""
        database, values, rows = self._database, [], []
        if self._published.draft_id is None:
            values = database.rows("policy/read_baseline_rules")
            rows = database.rows("policy/read_baseline_waves")
        rules, waves = read_rules(database, "policy/read_baseline_conditions"), []
        for _, (first, *others) in groupby(rows, key=lambda row: row.wave):
            frequencies = [[row.attribute, row.frequency] for row in (first, *others)]
            waves.append({"weight": first.weight, "phase": first.phase, "frequencies": frequencies})
        scales = {row.attribute: [row.attribute, row.centre, row.spread] for row in rows}
        return {
            "baseline_rules": [
                {**self._rule(rules.get(row.rule_id, ())), "value": row.value} for row in values
            ],
            "baseline_waves": waves,
            "scales": list(scales.values()),
        }

    def _shown(self, values: Sequence[Any]) -> list[Any]:
        return [values[index] for index in self._order]

    def _named(self, attribute: int | Derived) -> Any:
        if not isinstance(attribute, Derived):
            return self._attributes[attribute].name
        first, second, weight = attribute
        if weight == RATIO:
            return {"first": self._named(first), "divisor": self._named(second)}
        return {"first": self._named(first), "second": self._named(second), "weight": weight}

    def _rule(self, rule: Rule) -> dict[str, Any]:
        conditions = [
            [self._named(attribute), op, list(value) if op == "in" else value]
            for attribute, op, value in rule
        ]
        return {"rule": rule_text(rule, self._attributes), "conditions": conditions}

    def _input(self, read: Input) -> dict[str, Any]:
        if not isinstance(read, Number):
            return self._rule(read)
        bounds = {"low": max(read.low, -MAX_NUMBER), "high": min(read.high, MAX_NUMBER)}
        return {"attribute": self._named(read.attribute), "usual": read.usual, **bounds}


def _format(policy: Policy) -> int:
    return 2 if policy.line_tiers or policy.scorecard or policy.resolution else 1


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
