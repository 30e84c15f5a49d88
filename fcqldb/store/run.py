"""What a run is, as it is written once and read back, and its policy as the tables have it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from fcqldb.rules.conditions import Condition, Rule
from fcqldb.rules.policy import Feature, Policy
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.database import Database
from fcqldb.store.states import QTable


@dataclass(frozen=True)
class Run:
    """All that is fixed when a run is created."""

    learner: str
    seed: int
    environment: str | None
    environment_kwargs: dict[str, Any]
    combine: str
    table_tier: int
    settings: dict[str, Any]
    observed: Sequence[Attribute]
    remembered: Sequence[Attribute]
    actions: Sequence[Action]

    @property
    def attributes(self) -> list[Attribute]:
        """The attributes of a state, in order."""
        return [*self.observed, *self.remembered]


def write_run(database: Database, run: Run) -> None:
    """Make the tables of a new file and describe the run in them. Call it in a transaction."""
    database.migrate()
    kwargs = json.dumps(run.environment_kwargs, sort_keys=True)
    described = (run.learner, run.seed, run.environment, kwargs, run.combine, run.table_tier)
    database.insert("run", [(1, *described, 1, 0)])
    database.insert("setting", [(name, json.dumps(value)) for name, value in run.settings.items()])
    for index, attribute in enumerate(run.attributes):
        row = (index, attribute.name, attribute.kind, attribute.path, attribute.decoder)
        database.insert("attribute", [(*row, index >= len(run.observed))])
        database.insert("attribute_label", [(index, *label) for label in attribute.labels])
    database.insert("action", [(i, a.value, a.name, a.vector) for i, a in enumerate(run.actions)])


def read_run(database: Database) -> Run:
    """Read back what `write_run` wrote."""
    ((learner, seed, environment, kwargs, combine, tier),) = database.rows("store/read_run")
    settings = {name: json.loads(value) for name, value in database.rows("store/read_settings")}
    observed: list[Attribute] = []
    remembered: list[Attribute] = []
    for name, kind, path, decoder, is_remembered, labels in database.rows("store/read_attributes"):
        attribute = Attribute(name, kind, path, decoder, tuple(map(tuple, json.loads(labels))))
        (remembered if is_remembered else observed).append(attribute)
    actions = [Action(v, name, bool(n)) for v, name, n in database.rows("store/read_actions")]
    kwargs = json.loads(kwargs)
    return Run(
        learner, seed, environment, kwargs, combine, tier, settings, observed, remembered, actions
    )


def read_rules(database: Database) -> dict[int, Rule]:
    """The rule of each live feature, prohibition and ban that has conditions."""
    rules: dict[int, Rule] = {}
    rows = database.rows("policy/read_conditions")
    for (feature_id, _, attribute, op), members in groupby(rows, key=lambda row: row[:4]):
        values = tuple(member[4] for member in members)
        condition = Condition(attribute, op, values if op == "in" else values[0])
        rules[feature_id] = (*rules.get(feature_id, ()), condition)
    return rules


def read_policy(database: Database, run: Run) -> tuple[Policy, QTable]:
    """The policy at the connection's horizon, and the Q table that it reads."""
    table = QTable(database, len(run.attributes), len(run.actions))
    policy = Policy(
        run.attributes, len(run.observed), run.actions, run.combine, run.table_tier, table.row
    )
    with database.transaction():
        rules = read_rules(database)
        for feature_id, tier, pinned, forbids in database.rows("policy/read_features"):
            values = [0.0] * len(run.actions)
            rule = rules.get(feature_id, ())
            feature = Feature(feature_id, rule, tier, values, bool(pinned), forbids)
            if forbids is None:
                policy.features[feature_id] = feature
            else:
                policy.prohibitions.append(feature)
        for feature_id, action, value in database.rows("policy/read_f_values"):
            policy.features[feature_id].values[action] = value
        policy.parameters.update(database.rows("policy/read_parameters"))
    policy.reindex()
    return policy, table


def set_horizon(database: Database, tick: float) -> None:
    """Make a reader's views show the run as it stood at a tick."""
    with database.transaction():
        database.copy_views()
        database.driver.execute("DROP VIEW temp.horizon")
        database.driver.execute(f"CREATE TEMP VIEW horizon AS SELECT {float(tick)!r} AS tick")
