"""Logged decisions as arrays, and what a policy would have done in their place."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from fcqldb.errors import Error
from fcqldb.rules.columns import Columns
from fcqldb.rules.policy import Policy
from fcqldb.store.database import Database
from fcqldb.store.writer import OPEN
from fcqldb.tables.table import Array
from fcqldb.training.acting import Way

AFTERWARDS, HIDDEN_CAUSE = "seems recorded afterwards", "compared within"


class Use(NamedTuple):
    """A row of `log_use`."""

    name: str
    use: str


class Decisions:
    """Arrays over steps. `states` point into `by_attribute`, and `mask_codes` into `masks`."""

    def __init__(self, steps: pd.DataFrame, by_attribute: Columns, action_count: int) -> None:
        """`steps` has the columns of the query `read_step_numbers`, with states as places."""
        self.by_attribute, self.action_count = by_attribute, action_count
        self.passing, self.matching = by_attribute.passing, by_attribute.matching
        self.states: Array
        self.states, self.next_states, self.actions, self.endings, self.episodes, self.sources = (
            steps[name].to_numpy(int)
            for name in ("state", "next_state", "action", "ending", "episode", "source_id")
        )
        self.rewards, self.probabilities, self.expected, self.chances, self.levels, self.weights = (
            steps[name].to_numpy(float)
            for name in ("reward", "probability", "expected", "chance", "level", "weight")
        )
        self.held_out, self.logged = steps["held_out"].to_numpy(bool), self.sources > 0
        self.adjusted = ~np.isnan(self.expected) & ~steps["outdated"].to_numpy(bool)
        """False for the steps of an environment, of release 0.1, and from before a change."""
        self.units = pd.factorize(steps["unit"])[0]
        codes, masks = pd.factorize(np.hstack([[""], steps["mask"], steps["next_mask"]]))
        self.masks: list[str] = [mask and mask.ljust(action_count, "0") for mask in masks.tolist()]
        self.mask_codes, self.next_mask_codes = codes[1:].reshape(2, -1)

    def action_counts(self, steps: Array) -> Array:
        """How many of some steps took each action."""
        return np.bincount(self.actions[steps], minlength=self.action_count)

    def surprises(self, discount: float) -> Array:
        """By how much each step's outcome exceeded what the outcome model expected."""
        later = np.where(self.endings == OPEN, np.roll(self.expected, -1), 0.0)
        later[np.append(np.diff(self.episodes) != 0, True)] = 0.0
        return np.asarray(self.rewards + discount * later - self.expected)


class Decider(NamedTuple):
    """A policy as it is published."""

    policy: Policy
    samples: bool
    has_table: bool

    @classmethod
    def of(cls, database: Database, policy: Policy) -> Self:
        """For the published policy of a file."""
        has_table = bool(database.rows("logs/find_q_value"))
        return cls(policy, Way.of(database).sampled, has_table)


@dataclass
class Answers:
    """Situations that a policy cannot tell apart form a group. The tables are groups by actions."""

    groups: Array
    values: Array
    allowed: Array
    chances: Array
    deciding: list[Sequence[int]]
    """The ids of the features that decide in each group."""

    @property
    def greedy(self) -> Array:
        """The likeliest action in each situation."""
        return np.asarray(self.chances.argmax(axis=1)[self.groups])


def ask(decider: Decider, log: Decisions, states: Array, mask_codes: Array) -> Answers:
    """Let the evaluator answer for one situation of each group."""
    policy, columns = decider.policy, log.by_attribute
    kinds = np.arange(columns.size) * decider.has_table
    for rule in {feature.rule for feature in (*policy.features.values(), *policy.prohibitions)}:
        if kinds.max() >= 2**61:
            kinds = pd.factorize(kinds)[0]
        kinds = 2 * kinds + columns.matching(rule)
    groups = pd.factorize(pd.factorize(kinds)[0][states] * len(log.masks) + mask_codes)[0]
    firsts = np.unique(groups, return_index=True)[1]
    shape, masks = (len(firsts), log.action_count), log.masks
    answers = Answers(groups, np.zeros(shape), np.zeros(shape, bool), np.zeros(shape), [])
    for group, state in enumerate(_states(columns, states[firsts])):
        answers.values[group] = policy.values(state)
        answers.deciding.append([feature.feature_id for feature in policy.deciding(state)[0]])
        with suppress(Error):  # Where all is forbidden, the policy matches no logged action.
            allowed = policy.allowed(state, masks[mask_codes[firsts[group]]] or None)
            answers.allowed[group] = [flag == "1" for flag in allowed or "1" * shape[1]]
            if decider.samples:
                answers.chances[group] = policy.probabilities(state, allowed)[1]
            else:
                answers.chances[group, policy.greedy(state, allowed)] = 1.0
    return answers


def _states(columns: Columns, places: Array) -> list[tuple[Any, ...]]:
    table = np.empty((len(places), len(columns.attributes)), object)
    for index in range(table.shape[1]):
        values = columns.array(index, places)
        if index in columns.categories:
            table[:, index] = np.array(columns.categories[index], object)[values]
        else:
            table[:, index] = np.where(np.isnan(values), np.array(None), values)
    return list(map(tuple, table.tolist()))
