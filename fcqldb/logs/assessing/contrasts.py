"""One action against another, where a rule holds: the evidence that people quote."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, stdtrit

from fcqldb.logs.assessing.decisions import Answers, Decisions
from fcqldb.logs.assessing.estimates import rounded
from fcqldb.rules.policy import Policy
from fcqldb.rules.text import rule_text
from fcqldb.tables.table import Array

_NO_CHOICE = 1 - 1e-6
"""A step whose action was this sure has nothing to be compared with."""
_RIVALS, _KINDS = 3, 6
_FALSE_ALARM = 0.01
_LEAST_UNITS = 20


class Advantage(NamedTuple):
    """The difference of two actions' mean outcomes. It is None where a side has under two units."""

    units: int
    difference: float | None = None
    margin: float | None = None


class Disagreement(NamedTuple):
    """A contrast that differs between two sets of steps."""

    nats: float
    feature_id: int
    action: int
    units: int
    shift: float
    text: str


class Comparer:
    """Each step's outcome is its return beyond what was expected, and has the learner's weight."""

    def __init__(self, log: Decisions, discount: float) -> None:
        self._log = log
        self._outcomes = discounted_sums(log.surprises(discount), log.episodes, discount)

    def ranked(self, chosen: Array) -> list[int]:
        """The actions that some steps took, the best first."""
        chosen = chosen & (self._log.actions >= 0)
        actions, weights = self._log.actions[chosen], self._log.weights[chosen]
        taken = np.unique(actions)
        sums, sizes = (
            np.bincount(actions, w)[taken] for w in (weights * self._outcomes[chosen], weights)
        )
        return list(taken[np.argsort(-np.round(sums / (sizes + 1), 9), kind="stable")].tolist())

    def between(self, chosen: Array, action: int, other: int) -> Advantage:
        """Among some steps. The error is summed by unit."""
        log, means, units, parts = self._log, [], [], []
        chosen = chosen & (log.chances < _NO_CHOICE)
        for side, sign in ((action, 1), (other, -1)):
            steps = np.flatnonzero(chosen & (log.actions == side))
            shares = log.weights[steps] / log.weights[steps].sum()
            means.append(shares @ self._outcomes[steps])
            units.append(log.units[steps])
            parts.append(sign * shares * (self._outcomes[steps] - means[-1]))
        codes, distinct = pd.factorize(np.concatenate(units))
        fewest = min(len(pd.unique(side)) for side in units)
        if fewest < 2:
            return Advantage(len(distinct))
        error = np.linalg.norm(np.bincount(codes, np.concatenate(parts)))
        margin = stdtrit(fewest - 1, 0.975) * error * (fewest / (fewest - 1)) ** 0.5
        return Advantage(len(distinct), rounded(means[0] - means[1]), rounded(margin))

    def pairs(self, policy: Policy, answers: Answers) -> Iterator[tuple[int, Array, int, int]]:
        """For each feature: its steps, the action that most of them get, and that one's rivals.

        The steps of the rule TRUE are those that no other rule decides, if there are any. Where a
        scorecard shares a feature's steps out, they are only the ones that get the action. An
        action that a rule counts against is the first rival.
        """
        log, greedy = self._log, answers.greedy
        is_alone = sum(answers.deciding.values()) == 1
        for key, feature in policy.features.items():
            is_in = answers.deciding[key]
            if not feature.rule and (is_in & is_alone).any():
                is_in = is_in & is_alone
            chosen = is_in[answers.groups] & log.adjusted
            if not chosen.any():
                continue
            action = int(np.bincount(greedy[chosen]).argmax())
            if policy.scorecard is not None and feature.tier > policy.line_tiers:
                chosen &= greedy == action
            rivals = [a for a in self.ranked(chosen & ~log.held_out) if a != action]
            if feature.rule:
                rivals.sort(key=feature.values.__getitem__)
            yield from ((key, chosen, action, other) for other in rivals[:_RIVALS])

    def rows(self, policy: Policy, answers: Answers) -> Iterator[tuple[Any, ...]]:
        """The rows of `contrast`, without the tick."""
        held = self._log.held_out
        for key, chosen, *pair in self.pairs(policy, answers):
            yield (
                key,
                *pair,
                *self.between(chosen & ~held, *pair),
                *self.between(chosen & held, *pair),
            )

    def disagreements(
        self, latest: Array, kinds: Array, asked: Sequence[tuple[Policy, Answers]]
    ) -> list[Disagreement]:
        """The rules under which the `latest` steps differ from their like, the surest first."""
        shared = np.minimum(*(np.bincount(kinds, side) for side in (latest, ~latest)))
        commonest = [kinds == kind for kind in np.argsort(-shared, kind="stable")[:_KINDS]]
        tests = [
            self._disagreement(policy, key, chosen & alike, latest, *pair)
            for policy, answers in asked
            for key, chosen, *pair in self.pairs(policy, answers)
            for alike in commonest
            if (chosen & alike).any()
        ]
        found = sorted(filter(None, tests), reverse=True)
        surest = {each.feature_id: each for each in reversed(found)}
        needed = math.log(max(len(found), 1) / _FALSE_ALARM)
        return sorted((each for each in surest.values() if each.nats > needed), reverse=True)

    def _disagreement(
        self, policy: Policy, key: int, chosen: Array, latest: Array, *pair: int
    ) -> Disagreement | None:
        then, now = (self.between(chosen & side, *pair) for side in (~latest, latest))
        if then.difference is None or now.difference is None:
            return None
        if min(then.units, now.units) < _LEAST_UNITS:
            return None
        least, shift = 1e-6 * np.nanstd(self._outcomes) + 1e-300, now.difference - then.difference
        error = math.hypot(then.margin or 0, now.margin or 0) / 1.96 + least
        nats = min(-log_ndtr(-abs(shift) / error) - math.log(2), 999)
        rule, names = policy.features[key].rule, [policy.actions[action].name for action in pair]
        where = f"Where {rule_text(rule, policy.attributes)}" if rule else "By default"
        text = f"{where}, {' less '.join(names)} was {then.difference:.3g}"
        text += f" and is now {now.difference:.3g}."
        return Disagreement(round(float(nats), 3), key, pair[0], now.units, rounded(shift), text)


def discounted_sums(values: Array, episodes: Array, discount: float) -> Array:
    """Each step's value, plus the discounted values of the later steps of its episode."""
    sums, reach = values.copy(), 1
    while (same := episodes[reach:] == episodes[:-reach]).any():
        sums[:-reach] += np.where(same, discount**reach * sums[reach:], 0.0)
        reach *= 2
    return sums
