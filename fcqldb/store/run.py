"""What a run is, as it is written and read back, and its policy as the tables have it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from math import inf
from typing import Any

from fcqldb.rules.columns import ArrayScorecard
from fcqldb.rules.conditions import RATIO, Condition, Derived, Rule
from fcqldb.rules.contrasts import Contrasts
from fcqldb.rules.drafts import Cell, Draft, Entry, Member
from fcqldb.rules.families import Families
from fcqldb.rules.policy import Feature, Policy
from fcqldb.rules.scorecard import Input, Number, Term, Wave
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import before_float32, odd_spellings, tidy
from fcqldb.store.database import Database
from fcqldb.store.states import QTable, read_states


@dataclass(frozen=True)
class Run:
    """A run's description. The user may change its environment and some of its settings."""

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

    def changed(self, values: Mapping[str, Any]) -> "Run":
        """The run with other values of its settings, among which may be `env` and `env_kwargs`."""
        settings = {**self.settings, **values}
        name = settings.pop("env", self.environment)
        kwargs = settings.pop("env_kwargs", self.environment_kwargs)
        return replace(self, environment=name, environment_kwargs=kwargs, settings=settings)

    @cached_property
    def families(self) -> Families:
        """Each action's own attributes, by their names and as the user declared them."""
        return Families(self.attributes, self.actions, self.settings.get("families", {}))

    @cached_property
    def contrasts(self) -> Contrasts:
        """How the actions are related, by their names and as the user declared it."""
        return Contrasts(self.actions, self.settings.get("action_order", ()))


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
        database.insert("attribute_reading", [(index, attribute.rule.type, attribute.rule.spaces)])
        _add_texts(database, index, attribute.missing, attribute.spellings)
    database.insert("action", [(i, a.value, a.name, a.vector) for i, a in enumerate(run.actions)])
    write_action_type(database, run.actions)


def write_action_type(database: Database, actions: Sequence[Action]) -> None:
    """Store the NumPy type of an environment's actions, if it is unusual and the run has none."""
    if actions[0].dtype is not None:
        database.insert("action_type", [(1, actions[0].dtype)], "OR IGNORE")


def extend_read_rules(database: Database, source_id: int, missing: Sequence[str]) -> None:
    """Once a log is fitted, add to the read rules its missing texts and its odd spellings."""
    observed = read_run(database).observed
    new = sorted(set(missing).difference(*(attribute.missing for attribute in observed)))
    database.insert("missing_text", [(text, source_id) for text in new], "OR IGNORE")
    logged = _by_attribute(database.rows("attributes/read_logged_texts"))
    for index, attribute in enumerate(observed):
        named = [*attribute.missing, *missing]
        _add_texts(database, index, new, odd_spellings(logged[index], attribute.type, named))


def _add_texts(
    database: Database, index: int, missing: Iterable[str], spellings: Iterable[str]
) -> None:
    for role, texts in (("missing", missing), ("spelling", spellings)):
        database.insert("attribute_text", [(index, role, text) for text in texts], "OR IGNORE")


def _by_attribute(rows: Iterable[Any]) -> dict[int, list[Any]]:
    values = defaultdict(list)
    for row in rows:
        values[row.attribute_id].append(row.value)
    return values


def read_run(database: Database) -> Run:
    """The run as it stands at the connection's horizon."""
    changes = database.rows("store/read_setting_changes")
    return read_unchanged_run(database).changed({c.name: json.loads(c.new_value) for c in changes})


def read_unchanged_run(database: Database) -> Run:
    """The run with the settings and the environment that it began with."""
    run = database.row("store/read_run")
    settings = {row.name: json.loads(row.value) for row in database.rows("store/read_settings")}
    observed: list[Attribute] = []
    remembered: list[Attribute] = []
    for row in database.rows("attributes/read_attributes"):
        attribute = Attribute(
            row.name, row.kind, row.path, row.decoder, tuple(map(tuple, json.loads(row.labels))),
            row.type, tuple(json.loads(row.missing)), bool(row.spaces),
            tuple(json.loads(row.spellings)),
        )  # fmt: skip
        (remembered if row.remembered else observed).append(attribute)
    rows = database.rows("store/read_actions")
    actions = [Action(row.value, row.name, bool(row.vector), row.dtype) for row in rows]
    return Run(
        run.learner, run.seed, run.environment, json.loads(run.environment_kwargs), run.combine,
        run.table_tier, settings, observed, remembered, actions,
    )  # fmt: skip


def with_seen_types(database: Database, run: Run) -> Run:
    """Give the categories of an attribute function, whose type is `any`, that of their values.

    Then text from a file can be told from numbers, as it can for a log's attributes.
    """
    observed = list(run.observed)
    untyped = [index for index, each in enumerate(observed) if each.rule.type == "any"]
    seen = _by_attribute(database.rows("attributes/read_values_of_any_type") if untyped else ())
    for index in untyped:
        texts = [value for value in seen[index] if isinstance(value, str)]
        type_ = "text" if texts and texts == seen[index] else "mixed"
        spaces = any(not text or text != tidy(text) for text in texts)
        spellings = tuple(odd_spellings(texts, type_, observed[index].missing))
        observed[index] = replace(observed[index], type=type_, spaces=spaces, spellings=spellings)
    return replace(run, observed=with_long_fractions(database, observed))


def with_long_fractions(database: Database, observed: Sequence[Attribute]) -> list[Attribute]:
    """Files of formats 1 and 2 may have 0.10000000149011612 as a category. 0.1 must find it."""
    attributes = list(observed)
    for index, fraction in database.rows("attributes/read_fractional_categories"):
        if before_float32(fraction) != fraction:
            spellings = (*attributes[index].spellings, str(fraction))
            attributes[index] = replace(attributes[index], spellings=spellings)
    return attributes


def read_rules(
    database: Database, query: str = "policy/read_conditions", **parameters: Any
) -> dict[int, Rule]:
    """The rule of each live feature, prohibition and ban with conditions, or another query's."""
    rules: dict[int, Rule] = {}
    rows = database.rows(query, **parameters)
    for _, members in groupby(rows, key=lambda row: (row.feature_id, row.position)):
        first, *others = members
        values = tuple(row.value for row in (first, *others))
        attribute = first.attribute_id
        if first.weight is not None:
            attribute = Derived(attribute, first.second_attribute_id, first.weight)
        condition = Condition(attribute, first.op, values if first.op == "in" else first.value)
        rules[first.feature_id] = (*rules.get(first.feature_id, ()), condition)
    return rules


def read_policy(database: Database, run: Run) -> tuple[Policy, QTable]:
    """The published policy at the connection's horizon, and the Q table that it reads."""
    with database.transaction():
        policy, table = read_features(database, run)
        published = database.row("drafts/read_published")
        if published.draft_id is None:
            if baseline := _read_baseline(database, len(run.actions)):
                policy.model = replace(policy, scorecard=baseline)
            return policy, table
        draft = read_draft(database, published.draft_id, len(run.actions), with_table=False)
        if draft.figures.get("competes"):  # There the zeros of a feature that a user added count.
            rules = {member.rule for entry in draft.entries for member in entry.members}
            policy.features = {k: each for k, each in policy.features.items() if each.rule in rules}
        stored: dict[str, Any] = {"features": policy.features, "parameters": policy.parameters}
        policy = replace(draft.policy(policy), q_row=table.row, **stored)
        if published.model_id not in (None, published.draft_id):
            policy.model = read_draft(database, published.model_id, len(run.actions)).policy(policy)
    return policy, table


def read_features(database: Database, run: Run) -> tuple[Policy, QTable]:
    """The live features, prohibitions and parameters, as a policy that `Store` can change."""
    table = QTable(database, len(run.attributes), len(run.actions))
    policy = Policy(
        run.attributes, len(run.observed), run.actions, run.combine, run.table_tier, table.row
    )
    with database.transaction():
        rules = read_rules(database)
        for row in database.rows("policy/read_features"):
            feature = Feature(
                row.feature_id, rules.get(row.feature_id, ()), row.tier, [0.0] * len(run.actions),
                bool(row.pinned), row.forbidden_action_id,
            )  # fmt: skip
            if feature.forbids is None:
                policy.features[row.feature_id] = feature
            else:
                policy.prohibitions.append(feature)
        for row in database.rows("policy/read_f_values"):
            policy.features[row.feature_id].values[row.action_id] = row.value
        policy.parameters |= {r.name: r.value for r in database.rows("policy/read_parameters")}
    policy.reindex()
    return policy, table


def read_draft(database: Database, draft_id: int, actions: int, with_table: bool = True) -> Draft:
    """A stored draft, for a run that now has so many actions."""

    def rows(name: str) -> list[Any]:
        return database.rows(f"drafts/read_{name}", draft_id=draft_id)

    with database.transaction():
        rules = read_rules(database, "drafts/read_conditions", draft_id=draft_id)
        members = defaultdict(list)
        for row in rows("members"):
            rule = rules.get(row.feature_id, ())
            members[row.position].append(Member(rule, row.action_id, row.value, row.hope))
        entries = [Entry._make((*row[1:], members[row.position])) for row in rows("entries")]
        inputs: list[Input] = [
            rules.get(row.feature_id, ()) if row.attribute_id is None else _number(row)
            for row in rows("inputs")
        ]
        waves = []
        for _, (first, *others) in groupby(rows("waves"), key=lambda row: row.wave):
            waves.append(Wave(first.phase, [(r.input, r.frequency) for r in (first, *others)]))
        names, contrasts = {}, defaultdict[int, list[float]](lambda: [0.0] * actions)
        for row in rows("contrasts"):
            names[row.contrast], contrasts[row.contrast][row.action_id] = row.name, row.factor
        weights = rows("terms")
        terms = [Term(row.source, row.contrast, row.weight) for row in weights]
        cells = list(map(Cell._make, rows("cells"))) if with_table else []
        return Draft(
            entries, ArrayScorecard(inputs, waves, list(contrasts.values()), terms),
            list(names.values()), dict(rows("figures")), [row.hope for row in weights], cells,
            read_states(database, [cell.state_id for cell in cells]),
        )  # fmt: skip


def _number(row: Any) -> Number:
    is_ratio = row.divisor_id is not None
    attribute = Derived(row.attribute_id, row.divisor_id, RATIO) if is_ratio else row.attribute_id
    return Number(attribute, row.usual, row.low, row.high)


def _read_baseline(database: Database, actions: int) -> ArrayScorecard | None:
    """What a draft of format 2 adds to every action's value."""
    rules = read_rules(database, "policy/read_baseline_conditions")
    values = database.rows("policy/read_baseline_rules")
    rows = database.rows("policy/read_baseline_waves")
    numbers = {row.attribute_id: Number(row.attribute_id, row.centre, -inf, inf) for row in rows}
    inputs: list[Input] = [*numbers.values(), *(rules.get(row.rule_id, ()) for row in values)]
    weights, waves = [*(0.0 for _ in numbers), *(row.value for row in values)], []
    for _, (first, *others) in groupby(rows, key=lambda row: row.wave):
        parts = (first, *others)
        phase = first.phase - sum(row.frequency * row.centre / row.spread for row in parts)
        places = [list(numbers).index(row.attribute_id) for row in parts]
        waves.append(
            Wave(phase, [(i, r.frequency / r.spread) for i, r in zip(places, parts, strict=True)])
        )
        weights.append(first.weight)
    terms = [Term(column, 0, weight) for column, weight in enumerate(weights)]
    return ArrayScorecard(inputs, waves, [[1.0] * actions], terms) if terms else None


def show_draft(database: Database, newest: bool = True) -> None:
    """Make a connection's policy views show the newest draft, or the published policy again."""
    source = (
        "tick, 1 AS sampled FROM horizon"
        if newest
        else "iif(draft_id, tick, coalesce(policy_tick, tick)) AS tick, sampled "
        "FROM published_policy, horizon"
    )
    with database.transaction():
        database.copy_views()
        database.driver.execute("DROP VIEW temp.policy_horizon")
        database.driver.execute(f"CREATE TEMP VIEW policy_horizon AS SELECT {source}")


def set_horizon(database: Database, tick: float) -> None:
    """Make a reader's views show the run as it stood at a tick."""
    with database.transaction():
        database.copy_views()
        database.driver.execute("DROP VIEW temp.horizon")
        database.driver.execute(f"CREATE TEMP VIEW horizon AS SELECT {float(tick)!r} AS tick")
