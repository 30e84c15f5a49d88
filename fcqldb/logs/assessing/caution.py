"""Forbid an action where the log gives it no support.

Caution is made of ordinary prohibitions, so `predict`, `explain`, the exports and the learner's
targets all honour it without knowing of logs.
"""

from collections import deque
from collections.abc import Iterator
from itertools import product

import numpy as np

from fcqldb.logs.assessing.regions import gaps
from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.rules.conditions import THRESHOLDS, Condition, Derived, Rule, conjunction
from fcqldb.rules.policy import Feature
from fcqldb.store.writer import Evidence, Store
from fcqldb.tables.table import Array

MAX_GAPS = 100
MAX_CAUTIONS = 2000
_RARE = 10
"""A few rows are no support only where another action has this many times as many."""


class Cautions:
    """Brings a run's cautions up to date with its fitted steps. Held-out steps have no say."""

    def __init__(self, store: Store, log: StoredSteps, min_support: int) -> None:
        self._store, self._log, self._min_support = store, log, min_support
        self._steps = np.flatnonzero(~log.held_out)
        made = {row.feature_id for row in store.database.rows("logs/read_cautions")}
        self.live = [each for each in store.policy.prohibitions if each.feature_id in made]
        self.is_complete = True
        """False if a limit was reached."""

    def lift_supported(self) -> None:
        """End each caution whose region no longer lacks its action."""
        for caution in list(self.live):
            is_wanted = self._min_support or not caution.rule
            lacking = self._lacking(self._under(caution.rule), self._min_support)
            if not (is_wanted and caution.forbids in lacking):
                reason = "another log was added"
                self._store.remove(caution, Evidence(action=caution.forbids, reason=reason))
                self.live.remove(caution)

    def forbid_in_gaps(self) -> None:
        """Forbid the actions that are lacking everywhere, and each other one in its own gaps."""
        database, log = self._store.database, self._log
        for action in self._lacking(self._steps, self._min_support):
            self._forbid((), action)
        # The actions take turns, so that each has its widest gaps if the limit is reached.
        searches = deque(
            (action, gaps(database, log, action, self._uncovered(self._steps, action)))
            for action in range(log.action_count if self._min_support else 0)
        )
        left = MAX_GAPS + log.action_count
        while searches and left:
            action, search = searches.popleft()
            if found := next(search, None):
                (rule, steps), left = found, left - 1
                searches.append((action, search))
                if action in self._lacking(self._under(rule), self._min_support):
                    self._forbid(rule, action)
                else:  # The action is only rare here, and may be absent from a part.
                    searches.append((action, gaps(database, log, action, steps, rule)))
        self.is_complete &= not searches

    def forbid_under_features(self) -> None:
        """Forbid an action under a feature none of whose rows took it: its effect is unknown."""
        for feature in list(self._store.policy.features.values()) if self._min_support else []:
            for action in self._lacking(self._under(feature.rule), 1):
                self._forbid(feature.rule, action)

    def _under(self, rule: Rule) -> Array:
        return self._steps[self._log.matching(rule)[self._log.states[self._steps]]]

    def _lacking(self, steps: Array, min_support: int) -> list[int]:
        counts = self._log.action_counts(steps)
        is_lacking = (counts == 0) | (counts < min(min_support, counts.max() / _RARE))
        return list(np.flatnonzero(is_lacking).tolist())

    def _uncovered(self, steps: Array, action: int) -> Array:
        """The steps in whose states no caution forbids an action."""
        for caution in self.live:
            if caution.forbids == action:
                steps = steps[~self._log.matching(caution.rule)[self._log.states[steps]]]
        return steps

    def _forbid(self, rule: Rule, action: int) -> None:
        """Forbid an action under a rule, in parts if the whole could leave a state no action."""
        waiting = [rule]
        while waiting:
            rule = waiting.pop()
            steps = self._under(rule)
            if not len(self._uncovered(steps, action)):
                continue
            if rule and len(self.live) >= MAX_CAUTIONS:
                self.is_complete = False
                return
            counts = self._log.action_counts(steps)
            prohibitions = self._store.policy.prohibitions
            others = [p for p in prohibitions if p.forbids != action and _may_meet(rule, p.rule)]
            if len({other.forbids for other in others}) < len(counts) - 1:
                self.live.append(_caution(self._store, rule, action, len(steps), counts[action]))
                continue
            # Divide the rule by a condition that stands in the way of its commonest action.
            others.sort(key=lambda other: -counts[other.forbids])
            tests = (c for other in others for c in other.rule if conjunction([*rule, c]) != rule)
            if test := next(tests, None):
                waiting += [conjunction([*rule, side]) for side in self._sides(test)]

    def _sides(self, test: Condition) -> Iterator[Condition]:
        """A condition, and others for the states that fail it."""
        yield test
        if test.op in THRESHOLDS:
            yield test._replace(op=">" if test.op == "<=" else "<=")
            yield test._replace(op="=", value=None)
        elif isinstance(test.attribute, Derived) and not test.attribute.weight:
            yield test._replace(value=1 - test.value)
        elif test.op == "in":
            logged = self._log.by_attribute.categories.get(test.attribute, [])
            yield test._replace(value=tuple(value for value in logged if not test.holds(value)))
        else:
            yield test._replace(op="=" if test.op == "!=" else "!=")


def forbid_new_action(store: Store, action: int) -> None:
    """Forbid an action that has only just become known."""
    _caution(store, (), action, store.tick, 0)


def _caution(store: Store, rule: Rule, action: int, rows: int, action_rows: int) -> Feature:
    reason = f"no support in the log: {action_rows:,} of {rows:,} rows took this action"
    prohibition = store.forbid(rule, action, Evidence(action=action, reason=reason))
    store.flush()
    store.database.insert("caution", [(prohibition.feature_id, rows, int(action_rows))])
    return prohibition


def _may_meet(first: Rule, second: Rule) -> bool:
    """False if two rules plainly match no state in common."""
    return not any(
        _excludes(one, other) or _excludes(other, one)
        for one, other in product(first, second)
        if one.attribute == other.attribute
    )


def _excludes(first: Condition, second: Condition) -> bool:
    if first.op in ("=", "in"):
        return not any(second.holds(member) for member in first.members)
    return (first.op, second.op) == THRESHOLDS and bool(first.value <= second.value)
