"""Give each column of a table its role, and make a log of them."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from fcqldb.errors import Error
from fcqldb.limits import MAX_ACTIONS, MAX_ATTRIBUTES, MAX_REWARD
from fcqldb.logs.reading.episodes import link_rows
from fcqldb.logs.reading.log import Log, Reading, hashed
from fcqldb.logs.reading.roles import Roles
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.tables.identifiers import (
    are_time_slots,
    identifies_rows,
    is_named_as_id,
    is_timestamp,
)
from fcqldb.tables.table import Array, Cells, Table
from fcqldb.tables.values import folded, read_as, recognise, spells_booleans

_UNNAMED = re.compile(r"Unnamed: \d+")
_SMALLEST_PROPENSITY = 1e-12
_SUGGESTIVE_NAMES = {
    "episode": ("episode", "episode_id", "trajectory", "trajectory_id"),
    "terminated": ("terminated", "terminal", "done"),
    "truncated": ("truncated", "timeout"),
    "propensity": ("propensity", "propensity_score", "pscore", "action_probability"),
}


def log_from_table(table: Table, roles: Roles, known: Mapping[str, str] | None) -> Log:
    """Read a table as a log. `known` has the attributes of an existing run, with their types."""
    table.require([*roles.attributes, *roles.ignore, *roles.categories])
    table.refuse_totals()
    log = Log(table.name, table.sha256, [], [], [], pd.DataFrame(), [])
    readings = {name: Reading(name, role) for role, name in reversed(roles.named.items())}
    for name in _candidates(table, roles, known):
        readings[name] = _read_attribute(log, table.cells(name), roles, known)
    if not log.attributes:
        raise Error(
            f"{table.name} has no column left to make rules from. Row ids and timestamps are "
            "passed over, unless they are named with --attribute."
        )
    if len(log.attributes) > MAX_ATTRIBUTES:
        raise Error(f"{table.name} has more than the limit of {MAX_ATTRIBUTES:,} attributes.")
    if roles.next_prefix:
        for index, attribute in enumerate(log.attributes):
            name, type_ = roles.next_prefix + attribute.name, str(readings[attribute.name].type)
            following = read_as(table.cells(name), type_)
            log.columns[index] = np.concatenate([log.columns[index], following])
            readings[name] = Reading(name, "next state", type_)

    action, reward = table.cells(str(roles.action)), table.cells(str(roles.reward))
    steps = link_rows(table, roles, log, (action.codes < 0) & (reward.codes < 0))
    positions = steps["state"].to_numpy()
    log.actions, steps["action"], action_type = _read_actions(action, positions, roles)
    steps["reward"] = _read_rewards(reward, positions)
    steps["probability"] = _read_propensities(table, roles.propensity, positions)
    log.steps = steps.assign(row=table.rows[positions], mask=None, next_mask=None)
    log.roles = roles.given
    if roles.is_sequence:
        episodes = [] if roles.episode is None else [read_as(table.cells(roles.episode), "text")]
        log.hash_rows([read_as(action, action_type), _reward_numbers(reward), *episodes])
    readings[action.name] = Reading(action.name, "action", action_type, len(log.actions))
    readings[reward.name] = Reading(reward.name, "reward", "number", len(reward.values))
    log.readings = [readings.get(name, Reading(name, "ignored")) for name in table.names]
    log.notes += _near_repeats(action) if action_type == "text" else []
    log.notes += _doubts(log, roles)
    return log


def _candidates(table: Table, roles: Roles, known: Mapping[str, str] | None) -> list[str]:
    """The columns to look at as attributes, in the order that states have them."""
    taken = {*roles.named.values(), *roles.ignore}
    if roles.next_prefix:
        taken |= {roles.next_prefix + name for name in table.names}
    free = [name for name in table.names if name not in taken]
    if known is None:
        return list(roles.attributes) or free
    table.require(known)
    for name in taken.intersection(known) | set(roles.attributes).difference(known):
        raise Error(
            f"The column {name!r} cannot change its role: this knowledge base has the "
            f"attributes {', '.join(known)}. Fit a new file to choose others."
        )
    return [*known, *(name for name in free if name not in known and not roles.attributes)]


def _read_attribute(
    log: Log, cells: Cells, roles: Roles, known: Mapping[str, str] | None
) -> Reading:
    """Add a column to the log as an attribute, unless it only identifies rows."""
    name = cells.name
    is_chosen = name in (*roles.attributes, *roles.categories, *(known or ()))
    if not is_chosen and _UNNAMED.fullmatch(name):
        return Reading(name, "ignored: no name")
    if not is_chosen and is_timestamp(cells) and not are_time_slots(cells):
        log.identifiers.append(hashed(read_as(cells, "text")))
        return Reading(name, "ignored: timestamp")
    if known is not None and name in known:
        type_ = known[name]
    else:
        type_ = recognise(cells, name in roles.categories or is_named_as_id(name))
    values = read_as(cells, type_)
    if not is_chosen and (found := identifies_rows(cells, values)):
        log.identifiers.append(hashed(values))
        return Reading(name, f"ignored: {found}")
    if known is not None and name not in known:
        return Reading(name, "ignored: not in the first log")
    missing = pd.isna(values)
    distinct = len(pd.unique(values[~missing]))
    # `smoker = 1` reads better than `smoker > 0`.
    if known is None and type_ == "number" and distinct == 2 and set(values[~missing]) == {0, 1}:
        type_, values = "code", read_as(cells, "code")
    log.attributes.append(Attribute(name, "number" if type_ == "number" else "category"))
    log.columns.append(values)
    if type_ == "text":
        log.notes += _near_repeats(cells)
    return Reading(name, "attribute", type_, distinct, int(missing.sum()))


def _near_repeats(cells: Cells) -> list[str]:
    """Point out two categories that look like one, typed in two ways."""
    spellings: dict[str, str] = {}
    for text in map(str, cells.values.tolist()):
        first = spellings.setdefault(folded(text), text)
        if first != text and len(text) > 1:
            return [f"The column {cells.name!r} has both {first!r} and {text!r}, kept apart."]
    return []


def _read_actions(cells: Cells, positions: Array, roles: Roles) -> tuple[list[Action], Array, str]:
    """The distinct actions in sorted order, each step's index among them, and their type."""
    if len(cells.values) > MAX_ACTIONS:
        raise Error(
            f"{cells.table.name}: the column {cells.name!r} has {len(cells.values):,} distinct "
            f"values, more than the limit of {MAX_ACTIONS:,} actions. Group them into a few."
        )
    type_ = recognise(cells, cells.name in roles.categories)
    type_ = "code" if type_ == "number" else type_
    codes, distinct = pd.factorize(read_as(cells, type_)[positions])
    _refuse_any(cells, positions, codes < 0, "is not an action.")
    values = distinct.tolist()
    order = sorted(range(len(values)), key=lambda i: (isinstance(values[i], str), values[i]))
    names = [str(value) for value in values]
    if type_ == "boolean":
        spelling = {str(text).lower(): str(text) for text in cells.values.tolist()}
        names = [spelling["true" if value else "false"] for value in values]
    return [Action(values[i], names[i]) for i in order], np.argsort(order)[codes], type_


def _reward_numbers(cells: Cells) -> Array:
    return read_as(cells, "boolean" if spells_booleans(cells) else "number").astype(float)


def _read_rewards(cells: Cells, positions: Array) -> Array:
    rewards = _reward_numbers(cells)[positions]
    _refuse_any(cells, positions, np.isnan(rewards), "is not a number; every step needs a reward.")
    _refuse_any(cells, positions, np.abs(rewards) > MAX_REWARD, f"is beyond ±{MAX_REWARD:g}.")
    return rewards


def _read_propensities(table: Table, name: str | None, positions: Array) -> Array:
    if name is None:
        return np.full(len(positions), np.nan)
    cells = table.cells(name)
    chances = read_as(cells, "number")[positions].astype(float)
    possible = (chances >= _SMALLEST_PROPENSITY) & (chances <= 1)
    _refuse_any(cells, positions, ~possible, "is not a probability above 0 and at most 1.")
    return chances


def _refuse_any(cells: Cells, positions: Array, wrong: Array, problem: str) -> None:
    if wrong.any():
        raise cells.refuse_row(int(positions[wrong].min()), problem)


def _doubts(log: Log, roles: Roles) -> list[str]:
    """Point out attributes whose names suggest another role."""
    if roles.attributes:
        return []
    names = [attribute.name for attribute in log.attributes]
    doubts = [
        f"The column {name!r} was read as an attribute. If it is not one, give --{role} {name}."
        for role, suggestive in _SUGGESTIVE_NAMES.items()
        for name in names
        if name.lower() in suggestive and role not in roles.named
    ]
    if following := [name for name in names if name[:5] == "next_" and name[5:] in names]:
        doubts.append(
            f"The column {following[0]!r} was read as an attribute. If it describes the next "
            "state, give --next-prefix next_."
        )
    return doubts
