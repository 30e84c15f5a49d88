"""Find the columns that make no rules, but that a fair comparison of actions must allow for."""

from contextlib import suppress

import numpy as np
import pandas as pd

from fcqldb.errors import Error
from fcqldb.logs.reading.log import Circumstance, Log, digests
from fcqldb.logs.reading.roles import Roles
from fcqldb.tables.identifiers import identifies_rows, is_named_as_id, seconds_of
from fcqldb.tables.table import Array, Cells, Table
from fcqldb.tables.values import read_as, recognise

MANY = "ignored: many values"
MANY_VALUES = 20
"""A category with more values than this is a set of groups, such as stores or customers."""
_RULED_VALUES, _ROWS_FOR_A_RULE = 64, 25
"""Beyond so many values, each needs so many rows on average for the column to make rules."""
_SAME_ACTION = 0.9
_TELLS_THE_REWARD = 0.3
_DAY = 86_400


def is_too_fine(cells: Cells, actions: Cells) -> bool:
    """Whether a category's values have too few rows each, or are ids that each get one action."""
    distinct = len(cells.values)
    if distinct > max(_RULED_VALUES, len(cells.codes) / _ROWS_FOR_A_RULE):
        return True
    are_ids = distinct > (MANY_VALUES if is_named_as_id(cells.name) else _RULED_VALUES)
    return are_ids and fixes_the_action(cells.codes, actions.codes)


def names_groups(cells: Cells, numbers: Array, actions: Cells) -> bool:
    """Whether whole numbers are labels that each get one action, unlike the labels next to them."""
    groups = whole_groups(numbers.astype(float))
    if groups is None or len(cells.values) <= _RULED_VALUES:
        return False
    taken = pd.Series(actions.codes).groupby(groups).min()
    is_patchy = (taken.diff() != 0).mean() > 0.5 * (1 - (taken.value_counts(True) ** 2).sum())
    return bool(is_patchy) and fixes_the_action(groups, actions.codes)


def whole_groups(numbers: Array) -> Array | None:
    """Whole numbers that recur may be labels, as of branches, and so are groups too."""
    groups = pd.factorize(numbers, sort=True)[0]
    is_whole = not np.nan_to_num(numbers % 1).any()
    return groups if is_whole and MANY_VALUES <= groups.max() < len(groups) / 2 else None


def fixes_the_action(groups: Array, actions: Array) -> bool:
    """Whether the rows of a group nearly always took the same action, far beyond chance."""
    rows = pd.DataFrame({"group": groups, "action": actions})[groups >= 0]
    together, alike = (
        float(counts @ (counts - 1)) / 2
        for counts in (rows["group"].value_counts(), rows.value_counts())
    )
    by_chance = together * (1 - (rows["action"].value_counts(normalize=True) ** 2).sum())
    return bool(by_chance > MANY_VALUES / 2 and together - alike < (1 - _SAME_ACTION) * by_chance)


def find_circumstances(table: Table, roles: Roles, log: Log) -> None:
    """Give a log its unit and what it is adjusted for: by the user's word, or by their looks."""
    positions = log.steps["state"].to_numpy()
    actions, rewards = log.steps["action"].to_numpy(), log.steps["reward"].to_numpy()
    units: list[tuple[float, Cells]] = []
    for name, role, *_ in log.readings:
        is_named = name in (*roles.adjust, roles.unit)
        is_free = role.startswith(("ignored", "key", "order")) and name not in roles.ignore
        if name == roles.episode or not (is_named or is_free):
            continue
        with suppress(*(() if is_named else (Error,))):  # It may be ignored as it cannot be read.
            cells = table.cells(name)
            is_category = name in (*roles.categories, roles.unit) or role == MANY
            found = _circumstance(cells, is_category, is_named)
            if found is None:
                continue
            if found.groups is not None and (found.numbers is None or found.numbers.shape[1] > 1):
                is_fixed = fixes_the_action(found.groups[positions], actions)
                # Groups that each get one action must be units, and the widest of them hold all.
                count = len(np.unique(found.groups))
                if is_fixed and count > MANY_VALUES:
                    units.append((-1 / count, _as_cells(cells, found)))
                elif found.numbers is None and (count > _RULED_VALUES or is_named_as_id(name)):
                    units += [(1 / count + (not is_named_as_id(name)), cells)] * (
                        count > MANY_VALUES
                    )
            if is_named or not _tells_the_reward(cells.codes[positions] < 0, rewards):
                log.circumstances += [found] * (role != "attribute")
    unit = min(units, key=lambda each: each[0])[1] if units else None
    if roles.unit is not None:
        unit = table.cells(roles.unit) if roles.unit != roles.episode else None
    if unit is not None:
        log.unit = unit.name, unit.spread(digests(unit.values), 0)


def _circumstance(cells: Cells, as_category: bool, is_named: bool) -> Circumstance | None:
    type_ = recognise(cells, as_category or is_named_as_id(cells.name))
    numbers = read_as(cells, "number") if type_ in ("number", "code") else None
    if identifies_rows(cells, numbers, type_ == "code") == "timestamp":
        seconds = seconds_of(cells)
        times = numbers if seconds is None else cells.spread(seconds.astype(float), np.nan)
        if times is not None:
            times = times.astype(float)
            days = times if seconds is None else times // _DAY
            cycles = [] if seconds is None else [times % _DAY // 900, days % 7]
            groups = pd.factorize(days, sort=True)[0]
            return Circumstance(cells.name, np.column_stack([times, *cycles]), groups)
    elif type_ == "number":
        amounts = np.c_[numbers].astype(float)
        # A counter may only say how the file was sorted, as by action.
        return Circumstance(cells.name, amounts, whole_groups(amounts[:, 0])) if is_named else None
    is_grouping = MANY_VALUES < len(cells.values) < (cells.codes >= 0).sum()
    if not is_named and not is_grouping:
        return None
    ranks = pd.factorize(digests(cells.values), sort=True)[0]
    return Circumstance(cells.name, None, cells.spread(ranks, -1))


def _as_cells(cells: Cells, found: Circumstance) -> Cells:
    """The groups of a column: its values, or the days of its times."""
    if found.numbers is None or found.groups is None:
        return cells
    firsts = (
        pd.Series(found.numbers[:, 0] // _DAY)
        .groupby(found.groups)
        .first()
        .drop(-1, errors="ignore")
    )
    return Cells(cells.table, cells.name, found.groups, firsts.to_numpy(), "float64")


def _tells_the_reward(is_missing: Array, rewards: Array) -> bool:
    """A column like `bought_at` is filled in by the outcome, and would explain any effect away."""
    if not is_missing.std() or not rewards.std():
        return False
    return bool(abs(np.corrcoef(is_missing, rewards / rewards.std())[0, 1]) > _TELLS_THE_REWARD)
