"""Turn the replay's rows into the batch that the model is fitted to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from fcqldb.learners.fitted.replay import Replay
from fcqldb.model.batch import Batch
from fcqldb.rules.columns import Flags, Floats, coded, mask_flags
from fcqldb.store.run import read_rules
from fcqldb.store.writer import OPEN, TERMINATED, Store

PERIODS = (8, 64)
"""The steps are cut into so many periods, each of which may have a level of its own."""
MOST_LATE = 0.02
"""If more of the steps came late, their order may tell their rewards, and not their time."""


def make_batch(store: Store, replay: Replay, rows: NDArray[Any]) -> Batch:
    """Of the replay's rows, without those that a change has made void."""
    weights, rewards = rows["weight"], rows["reward"]
    if len(rows) >= replay.size:
        weights = weights * _for_the_dropped(rows)
        rewards = rewards + _missed_means(store, rows, weights)
    is_current = _is_current(store, replay, rows)
    rows, weights, rewards = rows[is_current], weights[is_current], rewards[is_current]
    ids, states = np.unique([rows["state_id"], rows["next_state_id"]], return_inverse=True)
    columns, masks = replay.states.columns(ids), dict[str, int]()
    codes = coded([*rows["mask"].tolist(), *rows["next_mask"].tolist()], masks)
    keys, situations = np.unique(states.ravel() * len(masks) + codes, return_inverse=True)
    here, there = situations.reshape(2, -1)
    situation_states, codes = np.divmod(keys, len(masks))
    allowed = mask_flags(list(masks), len(store.run.actions)).take(codes, axis=1)
    circumstances, groups = _circumstances(store, rows["time"], allowed[:, here])
    for prohibition in store.policy.prohibitions:
        allowed[prohibition.forbids] &= ~columns.matching(prohibition.rule)[situation_states]
    allowed |= ~allowed.any(axis=0)  # A later prohibition may leave a logged state no action.
    return Batch(
        state_ids=ids,
        columns=columns,
        situation_states=situation_states,
        allowed=allowed,
        times=rows["time"],
        visits=np.unique(rows["visit"], return_inverse=True)[1],
        situations=here,
        actions=rows["action_id"],
        rewards=rewards,
        next_situations=np.where(rows["ending"] == TERMINATED, -1, there),
        is_followed=(rows["ending"] == OPEN) & np.append(there[:-1] == here[1:], False),
        ends_by_clock=bool(store.database.row("fitted/describe_episodes").ends_by_clock),
        weights=weights,
        levels=rows["level"],
        circumstances=circumstances,
        circumstance_groups=groups,
    )


def late_share(store: Store) -> float:
    """The share of the steps that were learned after those of later decisions."""
    return float(store.database.row("live/count_late_steps").steps / store.tick)


def _is_current(store: Store, replay: Replay, rows: NDArray[Any]) -> Flags:
    is_current = np.ones(len(rows), bool)
    if changes := store.database.rows("fitted/list_changes"):
        rules = read_rules(store.database, "fitted/read_changed_rules")
        ids, states = np.unique(rows["state_id"], return_inverse=True)
        columns = replay.states.columns(ids, keeps_others=True)
        for change in changes:
            holds = columns.matching(rules.get(change.feature_id, ()))[states]
            is_current &= ~holds | (rows["tick"] > change.since_tick)
    return is_current if is_current.any() else ~is_current


def _circumstances(store: Store, times: Floats, offered: Flags) -> tuple[csr_array, list[str]]:
    """Indicators of each action that was not always on offer, and of long and short periods."""
    missing = ~offered[~offered.all(axis=1)].T
    columns, groups = [csr_array(missing, dtype=float)], ["mask"] * missing.shape[1]
    timed = np.flatnonzero(times)
    if len(timed) and late_share(store) <= MOST_LATE:
        for count in PERIODS:
            periods = np.arange(len(timed)) * count // len(timed)
            columns.append(csr_array((np.ones(len(timed)), (timed, periods)), (len(times), count)))
            groups += [f"{count} periods"] * count
    return csr_array(hstack(columns)), groups


def _missed_means(store: Store, rows: NDArray[Any], weights: Floats) -> Floats:
    """What brings each action's mean in a sample of logged single decisions to that of them all."""
    missed = np.zeros(len(rows))
    is_plain_log = not rows["time"].any() and (rows["ending"] == TERMINATED).all()
    if is_plain_log and not store.database.rows("fitted/list_changes"):
        for action, mean in store.database.rows("fitted/read_logged_means"):
            own = rows["action_id"] == action
            total = weights[own] @ (mean - rows["reward"][own] + rows["level"][own])
            missed[own] = total / (weights[own].sum() or 1.0)
    return missed


def _for_the_dropped(rows: NDArray[Any]) -> Floats:
    """Weights by which the steps of a full replay stand for all, without claiming more evidence."""
    weights = np.maximum(rows["commonness"] / rows["rank"].max(), 1)
    squares = (rows["reward"] - np.average(rows["reward"], weights=weights)) ** 2 + 1e-300
    return np.asarray(weights * (weights @ squares) / (weights**2 @ squares))
