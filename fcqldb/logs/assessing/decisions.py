"""Logged decisions as arrays, and what a policy would have done in their place."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fcqldb.rules.columns import (
    Columns,
    batch_narrowed,
    batch_values,
    best_of,
    mask_flags,
    values_batch,
)
from fcqldb.rules.policy import Policy
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.writer import OPEN
from fcqldb.tables.table import Array
from fcqldb.training.acting import Way

AFTERWARDS, HIDDEN_CAUSE = "seems recorded afterwards", "compared within"
_CELLS_AT_A_TIME = 500_000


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
    allowed: Array
    chances: Array
    """Flags, if the policy is greedy."""
    is_tied: Array
    """Whether each group has several best actions."""
    deciding: dict[int, Array]
    """For each feature's id, the groups in which it has a say. A line has one where it narrows."""

    @property
    def greedy(self) -> Array:
        """The likeliest action in each situation."""
        return np.asarray(self.chances.argmax(axis=1)[self.groups])


def ask(decider: Decider, log: Decisions) -> Answers:
    """Let the evaluator answer for one of the log's situations in each group."""
    policy, columns = decider.policy, log.by_attribute
    kinds = np.arange(columns.size) * (decider.has_table or policy.scorecard is not None)
    for rule in {feature.rule for feature in (*policy.features.values(), *policy.prohibitions)}:
        if kinds.max() >= 2**61:
            kinds = pd.factorize(kinds)[0]
        kinds = 2 * kinds + columns.matching(rule)
    groups = pd.factorize(pd.factorize(kinds)[0][log.states] * len(log.masks) + log.mask_codes)[0]
    firsts = np.unique(groups, return_index=True)[1]
    shape = (len(firsts), log.action_count)
    answers = Answers(
        groups, np.zeros(shape, bool), np.zeros(shape, float if decider.samples else bool),
        np.zeros(len(firsts), bool), {key: np.zeros(len(firsts), bool) for key in policy.features},
    )  # fmt: skip
    asked = log.states[firsts], log.mask_codes[firsts]
    for some, columns, allowed in situations(policy, log, *asked):
        answers.allowed[some] = allowed.T
        states = (
            columns.states(np.arange(len(some)))
            if decider.has_table or not policy.is_one_sum
            else []
        )
        values = values_batch(policy, states) if states else batch_values(policy, columns)
        best = best_of(values, batch_narrowed(policy, columns, allowed))
        answers.is_tied[some] = best.sum(axis=0) > 1
        # Where all is forbidden, the policy matches no logged action.
        answers.chances[some, best.argmax(axis=0)] = best.any(axis=0)
        if policy.is_one_sum:
            _answer_together(decider, answers, some, columns, values)
        else:
            _answer_singly(decider, answers, some, states)
    return answers


def situations(
    policy: Policy, log: Decisions, states: Array, mask_codes: Array
) -> Iterator[tuple[Array, Columns, Array]]:
    """In batches: the places among the given ones, their states, and what is allowed in those."""
    offered, size = mask_flags(log.masks, log.action_count), _CELLS_AT_A_TIME // log.action_count
    for first in range(0, len(states), size):
        some = np.arange(first, min(first + size, len(states)))
        columns, allowed = log.by_attribute.chosen(states[some]), offered[:, mask_codes[some]]
        for prohibition in policy.prohibitions:
            allowed[prohibition.forbids] &= ~columns.matching(prohibition.rule)
        yield some, columns, allowed


def _answer_together(
    decider: Decider, answers: Answers, some: Array, columns: Columns, values: Array
) -> None:
    """Fill in the features that decide, and the chances of a policy that samples."""
    policy, allowed = decider.policy, answers.allowed[some].T
    running, narrows = allowed, {}
    for tier in range(1, policy.line_tiers + 1):
        line = [each for each in policy.features.values() if each.tier == tier]
        gains = sum(np.outer(each.values, columns.matching(each.rule)) for each in line)
        before, running = running, best_of(np.asarray(gains), running)
        narrows[tier] = (before != running).any(axis=0)
    is_open = (running.sum(axis=0) > 1) | (running == allowed).all(axis=0)
    for key, each in policy.features.items():
        answers.deciding[key][some] = columns.matching(each.rule) & narrows.get(each.tier, is_open)
    if decider.samples:
        weights = best_of(values, running)
        if temperature := policy.parameters.get("temperature"):
            gaps = values - np.where(running, values, values.min()).max(axis=0)
            weights = np.exp(np.where(running, gaps / temperature, -np.inf))
        epsilon = policy.parameters.get("epsilon", 0.0)
        drawn, even = (each / np.maximum(each.sum(axis=0), 1) for each in (weights, allowed))
        answers.chances[some] = ((1 - epsilon) * drawn + epsilon * even).T


def _answer_singly(decider: Decider, answers: Answers, some: Array, states: list[State]) -> None:
    """The same for a policy whose rows compete, by tier or by value."""
    policy = decider.policy
    for group, state in zip(some, states, strict=True):
        for feature in policy.deciding(state)[0]:
            answers.deciding[feature.feature_id][group] = True
        if decider.samples and answers.allowed[group].any():
            allowed = "".join(np.where(answers.allowed[group], "1", "0"))
            answers.chances[group] = policy.probabilities(state, allowed)[1]
