"""Give each column of a table its role, and make a log of them."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fcqldb.errors import Error
from fcqldb.limits import MAX_ACTIONS, MAX_ATTRIBUTES
from fcqldb.logs.reading.circumstances import (
    MANY,
    MANY_VALUES,
    find_circumstances,
    is_too_fine,
    names_groups,
)
from fcqldb.logs.reading.costs import costs_of
from fcqldb.logs.reading.episodes import link_rows
from fcqldb.logs.reading.keys import drop_repeated_keys, identifiers_of
from fcqldb.logs.reading.log import Log, Reading
from fcqldb.logs.reading.offers import masks_of
from fcqldb.logs.reading.precedents import Precedents, folded
from fcqldb.logs.reading.roles import Roles
from fcqldb.spaces.actions import Action, find_action
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import EXACT_INTEGERS, odd_spellings, tidy
from fcqldb.store.writer import OPEN
from fcqldb.tables.identifiers import identifies_rows, is_named_as_id
from fcqldb.tables.table import Array, Cells, Table
from fcqldb.tables.values import (
    are_versions,
    read_as,
    read_column,
    read_known_column,
    recognise,
    sure_version,
    two_spellings,
    yes_no_labels,
)

_UNNAMED = re.compile(r"Unnamed: \d+")
_SMALLEST_PROPENSITY = 1e-12
_SUGGESTIVE_NAMES = {
    "episode": ("episode", "episode_id", "trajectory", "trajectory_id"),
    "terminated": ("terminated", "terminal", "done"),
    "truncated": ("truncated", "timeout"),
    "propensity": ("propensity", "propensity_score", "pscore", "action_probability"),
}


def log_from_table(table: Table, roles: Roles, earlier: Precedents) -> Log:
    """Read a table as a log, and as the run's earlier logs were read if it has any."""
    table.require([*roles.attributes, *roles.ignore, *roles.categories, *roles.key])
    table.require([*roles.adjust, *roles.known_before, *filter(None, [roles.unit])])
    table.refuse_totals()
    log = Log(table.name, table.sha256, [], [], [], pd.DataFrame(), [])
    readings = {name: Reading(name, "key") for name in roles.key}
    readings |= {name: Reading(name, role) for role, name in reversed(roles.named.items())}
    for name in _candidates(table, roles, earlier.attributes if earlier.actions else None):
        exact = name in earlier.attributes and earlier.attributes[name].rule.spaces
        readings[name] = _read_attribute(log, table.cells(name, exact), roles, earlier)
    if len(log.attributes) > MAX_ATTRIBUTES:
        raise Error(f"{table.name} has more than the limit of {MAX_ATTRIBUTES:,} attributes.")
    if roles.next_prefix:
        for index, attribute in enumerate(log.attributes):
            name = roles.next_prefix + attribute.name
            following = read_column(table.cells(name, attribute.rule.spaces), attribute.rule)
            log.columns[index] = np.concatenate([log.columns[index], following])
            readings[name] = Reading(name, "next state", readings[attribute.name].type)

    exact = any(not each.name or each.name != tidy(each.name) for each in earlier.actions)
    action, reward = table.cells(str(roles.action), exact), table.cells(str(roles.reward))
    steps = link_rows(table, roles, log, (action.codes < 0) & (reward.codes < 0))
    positions = steps["state"].to_numpy()
    log.actions, steps["action"], action_type = _read_actions(action, positions, roles, earlier)
    steps["reward"] = _read_rewards(reward, positions)
    steps["probability"] = _read_propensities(table, roles.propensity, positions)
    log.steps = steps.assign(row=table.rows[positions], mask=None, next_mask=None)
    if roles.cost:
        log.steps["reward"] -= costs_of(roles.cost, log.actions, earlier.actions)[steps["action"]]
    if roles.allowed is not None:
        _read_offers(table, roles, log, earlier)
    log.roles, log.known_before = roles.given, roles.known_before
    readings[action.name] = Reading(action.name, "action", action_type, len(log.actions))
    readings[reward.name] = Reading(reward.name, "reward", "number", len(reward.values))
    log.readings = [readings.get(name, Reading(name, "ignored")) for name in table.names]
    log.identifiers = identifiers_of(table, roles, log, earlier.identifiers)
    if roles.key:
        drop_repeated_keys(table, roles, log)
    find_circumstances(table, roles, log)
    log.near_repeats += _near_repeats(action) if action_type == "text" else []
    log.notes += [*log.near_repeats, *_doubts(log, roles)]
    return log


def _candidates(table: Table, roles: Roles, known: Mapping[str, Attribute] | None) -> list[str]:
    """The columns to look at as attributes, in the order that states have them."""
    taken = {*roles.named.values(), *roles.ignore}
    if roles.next_prefix:
        taken |= {roles.next_prefix + name for name in table.names}
    unruled = {*roles.key, *roles.adjust, roles.unit}
    free = [name for name in table.names if name not in taken and name not in unruled]
    if known is None:
        return list(roles.attributes) or free
    table.require(known)
    for name in taken.intersection(known) | set(roles.attributes).difference(known):
        raise Error(
            f"The column {name!r} cannot change its role: this knowledge base has the "
            f"attributes {', '.join(known)}. Fit a new file to choose others."
        )
    return [*known, *(name for name in free if name not in known and not roles.attributes)]


def _read_attribute(log: Log, cells: Cells, roles: Roles, earlier: Precedents) -> Reading:
    """Add a column to the log as an attribute, unless it only identifies rows."""
    name = cells.name
    as_category = name in roles.categories or is_named_as_id(name)
    if (attribute := earlier.attributes.get(name)) is not None:
        if name in earlier.empty and recognise(cells, as_category) == "number":
            attribute = replace(attribute, kind="number", type="number")
        values = read_known_column(cells, attribute)
    else:
        is_chosen = name in (*roles.attributes, *roles.categories)
        if not is_chosen and _UNNAMED.fullmatch(name):
            return Reading(name, "ignored: no name")
        type_ = recognise(cells, as_category)
        numbers = read_as(cells, "number") if type_ in ("number", "code") else None
        if not is_chosen and (found := identifies_rows(cells, numbers, type_ == "code")):
            return Reading(name, f"ignored: {found}")
        # In a sequence, such a category may be all that tells the states apart.
        if not (is_chosen or roles.is_sequence) and _is_groups(cells, type_, numbers, roles):
            return Reading(name, MANY)
        if earlier.actions:
            return Reading(name, "ignored: not in the first log")
        if numbers is not None:
            log.notes += _merged_numbers(cells, numbers)
            # `smoker = 1` reads better than `smoker > 0`.
            type_ = (
                "code" if np.array_equal(np.unique(numbers[~np.isnan(numbers)]), [0, 1]) else type_
            )
        attribute = _new_attribute(cells, type_)
        may_be_flags = type_ in ("text", "mixed") and name not in roles.categories
        if may_be_flags and (labels := yes_no_labels(cells)):
            attribute = Attribute(name, "category", labels=labels, type="text")
        is_read = numbers is not None and type_ == "number"
        values = np.asarray(numbers) if is_read else read_column(cells, attribute.rule)
    log.attributes.append(attribute)
    log.columns.append(values)
    if attribute.type == "text" and not attribute.labels:
        log.near_repeats += _near_repeats(cells)
    missing = pd.isna(values)
    distinct = len(pd.unique(values[~missing]))
    return Reading(name, "attribute", attribute.rule.type, distinct, int(missing.sum()))


def _is_groups(cells: Cells, type_: str, numbers: Array | None, roles: Roles) -> bool:
    if len(cells.values) <= MANY_VALUES:
        return False
    actions = cells.table.cells(str(roles.action))
    if numbers is not None and type_ == "number":
        return names_groups(cells, numbers, actions)
    return is_too_fine(cells, actions)


def _new_attribute(cells: Cells, type_: str) -> Attribute:
    texts = [v for v in cells.values if isinstance(v, str)] if type_ in ("text", "mixed") else []
    return Attribute(
        cells.name, "number" if type_ == "number" else "category", type=type_,
        spaces=any(not text or text != tidy(text) for text in texts),  # Only `exact` cells.
        spellings=tuple(odd_spellings(texts, type_)) if type_ == "mixed" else (),
    )  # fmt: skip


def _merged_numbers(cells: Cells, numbers: Array) -> list[str]:
    """Point out codes that reading them as amounts has made one, or may have."""
    advice = f"If they are codes, give them as text or name them with --category {cells.name}."
    if pair := two_spellings(cells):
        return [f"The column {cells.name!r} has {pair[0]} and {pair[1]} as one number. {advice}"]
    if (np.abs(numbers) > EXACT_INTEGERS).any():
        return [f"The column {cells.name!r} has numbers whose last digits may be lost. {advice}"]
    return []


def _near_repeats(cells: Cells) -> list[str]:
    """Point out two categories that look like one, typed in two ways."""
    spellings: dict[str, str] = {}
    for text in map(str, cells.values.tolist()):
        first = spellings.setdefault(folded(text), text)
        if first != text and len(text) > 1:
            return [f"The column {cells.name!r} has both {first!r} and {text!r}, kept apart."]
    return []


def _read_actions(
    cells: Cells, positions: Array, roles: Roles, earlier: Precedents
) -> tuple[list[Action], Array, str]:
    """The distinct actions in sorted order, each step's index among them, and their type."""
    if len(cells.values) > MAX_ACTIONS:
        raise Error(
            f"{cells.table.name}: the column {cells.name!r} has {len(cells.values):,} distinct "
            f"values, more than the limit of {MAX_ACTIONS:,} actions. Group them into a few."
        )
    type_ = recognise(cells, cells.name in roles.categories)
    named = [action.value for action in earlier.actions if isinstance(action.value, str)]
    if type_ == "date" or (named and len(named) == len(earlier.actions)):
        type_ = "text"
    elif type_ == "number":
        # Once the actions are numbers, it takes more to show that 9.50 is not the known 9.5.
        has_numbers = len(named) < len(earlier.actions)
        is_version = are_versions(cells) and (not has_numbers or sure_version(cells))
        type_ = "text" if two_spellings(cells) or is_version else "code"
    rule = _new_attribute(cells, type_).rule
    spellings = [*rule.spellings, *odd_spellings(named, type_)]
    if type_ == "code":  # An older file may have an action with all of a float32's digits.
        spellings += [str(each.value) for each in earlier.actions if isinstance(each.value, float)]
    rule = replace(rule, spellings=tuple(spellings))
    codes, distinct = pd.factorize(read_column(cells, rule)[positions])
    cells.refuse_any(positions[codes < 0], "is not an action.")
    values = distinct.tolist()
    order = sorted(range(len(values)), key=lambda i: (isinstance(values[i], str), values[i]))
    names = [str(value) for value in values]
    if type_ == "boolean":
        spelling = {text.lower(): text for text in sorted(map(str, cells.values))}
        names = [spelling["true" if value else "false"] for value in values]
    return [Action(values[i], names[i]) for i in order], np.argsort(order)[codes], type_


def _read_offers(table: Table, roles: Roles, log: Log, earlier: Precedents) -> None:
    """Give the steps their masks. An action of an earlier log may be allowed, and never taken."""
    log.actions += [each for each in earlier.actions if find_action(each, log.actions) is None]
    steps, positions, name = log.steps, log.steps["state"].to_numpy(), str(roles.allowed)
    masks = np.array(masks_of(table, name, log.actions), object)
    for position, action in zip(positions.tolist(), steps["action"].tolist(), strict=True):
        if masks[position] is not None and masks[position][action] == "0":
            raise Error(
                f"{table.where(position)}: {name!r} does not list the action that this row took, "
                f"{log.actions[action].name!r}."
            )
    # Next-state columns have their own such column, or else the episode's next row tells.
    after = np.full(len(masks), None)
    if f"{roles.next_prefix}{name}" in table.names:
        after = np.array(masks_of(table, f"{roles.next_prefix}{name}", log.actions), object)
    elif roles.next_prefix:
        going = np.flatnonzero(steps["ending"] == OPEN)
        after[positions[going]] = masks[positions[going + 1]]
    next_masks = np.append(masks, after)[steps["next_state"]].tolist()
    next_masks = [mask if mask and "1" in mask else None for mask in next_masks]
    log.steps = steps.assign(mask=masks[positions], next_mask=next_masks)


def _read_rewards(cells: Cells, positions: Array) -> Array:
    rewards = read_as(cells, "number")[positions].astype(float)
    cells.refuse_any(positions[np.isnan(rewards)], "is not a number; every step needs a reward.")
    return rewards


def _read_propensities(table: Table, name: str | None, positions: Array) -> Array:
    if name is None:
        return np.full(len(positions), np.nan)
    cells = table.cells(name)
    chances = read_as(cells, "number")[positions].astype(float)
    possible = (chances >= _SMALLEST_PROPENSITY) & (chances <= 1)
    cells.refuse_any(positions[~possible], "is not a probability above 0 and at most 1.")
    return chances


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
