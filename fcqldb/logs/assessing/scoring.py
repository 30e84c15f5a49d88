"""What the fitted policy makes of every logged step."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.rules.conditions import Rule
from fcqldb.store.writer import TERMINATED, Store
from fcqldb.tables.table import Array

_CHUNK_CELLS = 4_000_000


@dataclass
class Scores:
    """Arrays over the steps."""

    taken_values: Array
    """The value of the logged action."""
    greedy_actions: Array
    greedy_values: Array
    targets: Array
    """The reward, plus the discounted value of the greedy action in the next state."""


def score_steps(store: Store, log: StoredSteps, discount: float) -> Scores:
    """Evaluate the summed policy form on all steps, a chunk at a time."""
    evaluator = _Evaluator(store, log)
    size = len(log.actions)
    scores = Scores(np.empty(size), np.empty(size, int), np.empty(size), log.rewards.copy())
    chunk = _CHUNK_CELLS // (log.action_count + len(store.policy.features))
    for steps in np.split(np.arange(size), range(chunk, size, chunk)):
        values, allowed_values = evaluator.values(log.states[steps], log.mask_codes[steps])
        scores.taken_values[steps] = values[np.arange(len(steps)), log.actions[steps]]
        scores.greedy_actions[steps] = allowed_values.argmax(axis=1)
        scores.greedy_values[steps] = allowed_values.max(axis=1)
        going = steps[log.endings[steps] != TERMINATED]
        _, next_values = evaluator.values(log.next_states[going], log.next_mask_codes[going])
        scores.targets[going] += discount * next_values.max(axis=1)
    return scores


class _Evaluator:
    def __init__(self, store: Store, log: StoredSteps) -> None:
        self._log = log
        self._baseline = log.by_attribute.baseline(store.policy.baseline)
        self._features = list(store.policy.features.values())
        self._forbidden: dict[Rule, list[int | None]] = defaultdict(list)
        for prohibition in store.policy.prohibitions:
            self._forbidden[prohibition.rule].append(prohibition.forbids)
        everything = "1" * log.action_count
        self._masks = np.array([[flag == "1" for flag in m or everything] for m in log.masks])
        store.flush()
        rows = np.array(store.database.rows("policy/read_q_table"), dtype=float).reshape(-1, 3)
        rows = rows[np.isin(rows[:, 0], log.state_ids)]
        states, places = np.unique(np.searchsorted(log.state_ids, rows[:, 0]), return_inverse=True)
        # Row 0 of the corrections is for the states that have none.
        self._corrections = np.zeros((len(states) + 1, log.action_count))
        self._corrections[places + 1, rows[:, 1].astype(int)] = rows[:, 2]
        self._table_rows = np.zeros(len(log.state_ids), np.int32)
        self._table_rows[states] = np.arange(1, len(states) + 1)

    def values(self, states: Array, mask_codes: Array) -> tuple[Array, Array]:
        """States by actions: the values, and the same with minus infinity where not allowed."""
        matches = np.array([self._log.matching(f.rule, states) for f in self._features], float)
        values = matches.T @ np.array([feature.values for feature in self._features])
        values += self._corrections[self._table_rows[states]] + self._baseline[states, None]
        allowed = self._masks[mask_codes]
        for rule, actions in self._forbidden.items():
            allowed[np.ix_(self._log.matching(rule, states), np.array(actions))] = False
        allowed[~allowed.any(axis=1)] = True
        return values, np.where(allowed, values, -np.inf)
