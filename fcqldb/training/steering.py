"""The user's changes to a run: add, pin, ban, forbid, lift and set. Each is an audited event."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from fcqldb.errors import Error, unknown, whole_number
from fcqldb.learners import checked_settings
from fcqldb.rules.conditions import Rule, conjunction
from fcqldb.rules.policy import Feature
from fcqldb.rules.text import parse_rule, rule_text
from fcqldb.spaces.offers import ActionNames
from fcqldb.store.database import Database, PathLike
from fcqldb.store.run import read_rules
from fcqldb.store.states import read_states
from fcqldb.store.writer import Evidence, Store
from fcqldb.training.loop import Loop

VERBS = ("add", "pin", "ban", "forbid", "lift")
CHECKED_STEPS = 10_000
"""A prohibition must leave an action in each of this many of the latest steps."""


_NOT_SETTINGS = {
    "learner": "A run keeps its learner. Start a new file.",
    "seed": "A run keeps its seed. Start a new file.",
    "keep_steps": "Give keep_steps to Agent, or --keep-steps to train.",
    **dict.fromkeys(
        ("env", "env_kwargs"),
        "To change the environment, give it to Agent with changed_env=True, or to train with "
        "--changed-env.",
    ),
}

Changes = dict[str, tuple[Any, Any]]
"""The old and the new value of each setting that was changed."""


@contextmanager
def steering(path: PathLike) -> Iterator[Loop]:
    """One transaction in which to steer a run's file. This needs no environment."""
    Database(path).close()  # A writer would create a file that is missing.
    with closing(Database(path, write=True)) as database, database.transaction():
        yield Loop(database)


def set_settings(loop: Loop, given: Mapping[str, Any], reason: str | None = None) -> Changes:
    """Change settings from the next step on. One that already has its value is left alone.

    Call it in a transaction, and roll that back if it fails.
    """
    run = loop.store.run
    if not given:
        raise Error("Say what to set, as NAME=VALUE.")
    for name in sorted(given.keys() & _NOT_SETTINGS):
        raise Error(f"{name} is not a learner's setting. {_NOT_SETTINGS[name]}")
    _check_reason(reason)
    was = loop.settings.model_dump(mode="json")
    now = checked_settings(run.learner, {**run.settings, **given}).model_dump(mode="json")
    changes = {name: (was[name], now[name]) for name in sorted(given) if was[name] != now[name]}
    for name in sorted(changes.keys() & loop.settings.FIXED):
        raise Error(f"{name} cannot change once a run has begun: {loop.settings.FIXED[name]}.")
    if changes:
        _change(loop, changes, reason)
    return changes


def change_environment(loop: Loop, name: str | None, kwargs: Mapping[str, Any]) -> None:
    """Record that the run goes on in another environment. An open episode ends where it stands."""
    run = loop.store.run
    loop.abandon()
    changes = {"env": (run.environment, name), "env_kwargs": (run.environment_kwargs, kwargs)}
    _change(loop, changes, None)


def repeat_change(loop: Loop, logged: Database, command_id: int) -> None:
    """Make again a change of the settings or of the environment that another file records."""
    rows = logged.rows("steering/read_change", id=command_id)
    values = {row.name: json.loads(row.new_value) for row in rows}
    if "env" in values:
        change_environment(loop, values["env"], values["env_kwargs"])
    else:
        set_settings(loop, values, rows[0].reason)


def _change(loop: Loop, changes: Changes, reason: str | None) -> None:
    store, database = loop.store, loop.store.database
    run = store.run.changed({name: new for name, (_, new) in changes.items()})
    _ = run.families, run.contrasts  # They refuse names that the run does not have.
    store.flush()
    last = database.row("steering/find_place_of_change")
    with store.between_steps():
        time = (store.now, store.finished_episodes, last.steering_id, last.log_event_id)
        for name, values in changes.items():
            texts = (json.dumps(value, sort_keys=name == "env_kwargs") for value in values)
            database.insert(
                "setting_change", [(None, last.command_id, *time, name, *texts, reason)]
            )
        loop.change(run, set(changes))
        store.flush()
    store.note("steered", f"set {', '.join(changes)}")


def _check_reason(reason: object) -> None:
    if not isinstance(reason, str | None):
        raise Error(f"A reason is text, not {type(reason).__name__}.")


def steer(
    loop: Loop, verb: str, target: str | int, action: Any = None, reason: str | None = None
) -> int:
    """Apply one command to a rule's text or an id, and return the id that it made or changed.

    Call it in a transaction, and roll that back if it fails.
    """
    store = loop.store
    if verb not in VERBS:
        raise unknown("way of steering", verb, (*VERBS, "set"))
    if verb == "forbid" and action is None:
        raise Error("Say which action to forbid.")
    if verb not in ("forbid", "lift") and action is not None:
        raise Error(f"An action goes with forbid or lift, not with {verb}.")
    if verb not in ("forbid", "lift") and "features" not in type(loop.settings).model_fields:
        raise Error(
            f"The {store.run.learner} learner takes no features from the user, so it cannot {verb} "
            "one. It does honour forbid."
        )
    _check_reason(reason)
    store.flush()
    index = None if action is None else _action_index(store, action)
    evidence = Evidence(action=index, reason=reason)
    with store.between_steps():
        if verb == "lift":
            feature_id = _lift(store, target, evidence)
        else:
            change = {"add": _add, "pin": _pin, "ban": _ban, "forbid": _forbid}[verb]
            feature_id = change(loop, _rule_of(store, target), evidence)
        loop.learner.steered()
        store.flush()
        row = (None, store.now, store.finished_episodes, verb, feature_id, reason)
    store.database.insert("steering", [row])
    store.note("steered", f"{verb} {feature_id}")
    return feature_id


def _add(loop: Loop, rule: Rule, evidence: Evidence) -> int:
    store = loop.store
    if existing := store.find(rule):
        raise Error(f"{_text(store, rule)} is already feature {existing.feature_id}.")
    return _adopt(loop, rule, "added", evidence)


def _pin(loop: Loop, rule: Rule, evidence: Evidence) -> int:
    feature = loop.store.find(rule)
    if feature is None:
        return _adopt(loop, rule, "given", evidence)
    if feature.pinned:
        raise Error(f"Feature {feature.feature_id} is already pinned.")
    feature.pinned = True
    loop.store.record(feature, "pinned", evidence)
    return feature.feature_id


def _adopt(loop: Loop, rule: Rule, kind: str, evidence: Evidence) -> int:
    _need_condition(rule)
    if rule in loop.store.banned:
        raise Error(f"{_text(loop.store, rule)} is banned. Lift the ban first.")
    feature = loop.store.adopt(rule, kind, evidence)
    loop.learner.added(feature)
    return feature.feature_id


def _ban(loop: Loop, rule: Rule, evidence: Evidence) -> int:
    store = loop.store
    _need_condition(rule)
    if rule in store.banned:
        raise Error(f"{_text(store, rule)} is already banned.")
    if feature := store.find(rule):
        reason = f"banned: {evidence.reason}" if evidence.reason else "banned"
        store.remove(feature, Evidence(reason=reason))
    store.ban(rule, evidence)
    store.flush()
    return int(store.database.rows("steering/list_restrictions")[-1].feature_id)


def _forbid(loop: Loop, rule: Rule, evidence: Evidence) -> int:
    store, action = loop.store, evidence.action
    assert action is not None
    restrictions = store.database.rows("steering/list_restrictions")
    # A caution that says the same is no substitute, because later steps may lift it.
    cautions = {row.feature_id for row in restrictions if row.kind == "caution"}
    for other in store.policy.prohibitions:
        if (other.rule, other.forbids) == (rule, action) and other.feature_id not in cautions:
            raise Error(f"Prohibition {other.feature_id} already says that.")
    prohibition = store.forbid(rule, action, evidence)
    _check_an_action_is_left(store)
    return prohibition.feature_id


def _check_an_action_is_left(store: Store) -> None:
    """Refuse now what would stop the training later, as far as the rules and the log can tell."""
    policy = store.policy
    for region in {prohibition.rule for prohibition in policy.prohibitions}:
        wider = (p for p in policy.prohibitions if conjunction([*region, *p.rule]) == region)
        if len({prohibition.forbids for prohibition in wider}) == len(policy.actions):
            raise Error(f"That would forbid every action where {_text(store, region)}.")
    situations = store.database.rows("steering/list_recent_situations", window=CHECKED_STEPS)
    states = read_states(store.database, [row.state_id for row in situations])
    for row in situations:
        try:
            policy.allowed(states[row.state_id], row.mask)
        except Error:
            raise Error(
                f"That would leave no action in state {row.state_id}, which the run has met: "
                f"{states[row.state_id]!r:.300}."
            ) from None


def _lift(store: Store, target: str | int, evidence: Evidence) -> int:
    rules = read_rules(store.database)
    live = store.database.rows("steering/list_restrictions")
    if isinstance(target, str):
        rule = parse_rule(target, store.policy.attributes)
        live = [row for row in live if rules.get(row.feature_id, ()) == rule]
    else:
        live = [row for row in live if row.feature_id == whole_number(target, "An id")]
    live = [row for row in live if evidence.action in (None, row.action_id)]
    if not live:
        raise Error(f"No prohibition or ban in force matches {target!r}.")
    if len(live) > 1:
        ids = ", ".join(str(row.feature_id) for row in live)
        meanings = "; ".join(_meaning(store, row) for row in live)
        raise Error(f"{target!r} matches {ids}. Give one of those ids: {meanings}.")
    feature_id = int(live[0].feature_id)
    lifted = Evidence(reason=f"lifted: {evidence.reason}" if evidence.reason else "lifted")
    prohibitions = {p.feature_id: p for p in store.policy.prohibitions}
    if feature_id in prohibitions:
        store.remove(prohibitions[feature_id], lifted)
    else:
        store.record(Feature(feature_id, rules[feature_id], 0, []), "removed", lifted)
        store.banned.remove(rules[feature_id])
    return feature_id


def _meaning(store: Store, restriction: Any) -> str:
    action = restriction.action_id
    against = "" if action is None else f" against {store.policy.actions[action].name}"
    return f"{restriction.feature_id} is a {restriction.kind}{against}"


def _rule_of(store: Store, target: str | int) -> Rule:
    if not isinstance(target, str):
        feature_id = whole_number(target, "A feature id")
        found = store.database.rows("steering/read_rule_text", feature_id=feature_id)
        if not found:
            raise Error(f"There is no feature {feature_id}.")
        target = str(found[0].rule)
    return parse_rule(target, store.policy.attributes)


def _action_index(store: Store, given: Any) -> int:
    """Find an action by its name, or else by its value, which a command line gives as text."""
    given = given.tolist() if hasattr(given, "tolist") else given
    return ActionNames(store.policy.actions).index(given)


def _need_condition(rule: Rule) -> None:
    if not rule:
        raise Error("A feature needs at least one condition.")


def _text(store: Store, rule: Rule) -> str:
    return rule_text(rule, store.policy.attributes)
