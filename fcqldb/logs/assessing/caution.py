"""Forbid an action where the log gives it no support.

Caution is made of ordinary prohibitions, so `predict`, `explain`, the exports and the learner's
targets all honour it without knowing of logs.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from fcqldb.logs.assessing.decisions import Decider, ask
from fcqldb.logs.assessing.gaps import Gaps
from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.rules.conditions import THRESHOLDS, Condition, Derived, Rule, conjunction
from fcqldb.rules.policy import Feature
from fcqldb.search.splits import one_of
from fcqldb.store.turns import read_published
from fcqldb.store.writer import Evidence, Store
from fcqldb.tables.table import Array

_PLAIN = 2
"""A gap on more attributes than this is intricate. A log can have hundreds of such gaps, so only
those become cautions in which the policy would take the action."""
_LIKELY = 0.01
"""A policy that samples would take an action that has at least this chance."""


class Cautions:
    """Brings a run's cautions up to date with its fitted steps."""

    def __init__(self, store: Store, log: StoredSteps, min_support: int) -> None:
        self._store, self._log, self._min_support = store, log, min_support
        self._gaps = Gaps(log, min_support)
        self._intricate: list[tuple[Rule, int]] = []
        made = {row.feature_id for row in store.database.rows("logs/read_cautions")}
        self.live = [each for each in store.policy.prohibitions if each.feature_id in made]

    def lift_supported(self) -> None:
        """End each caution whose region no longer lacks its action."""
        for caution in list(self.live):
            assert caution.forbids is not None
            is_wanted = self._min_support or not caution.rule
            if not (is_wanted and self._gaps.lack(self._gaps.under(caution.rule), caution.forbids)):
                reason = "another log was added"
                self._store.remove(caution, Evidence(action=caution.forbids, reason=reason))
                self.live.remove(caution)

    def forbid_in_gaps(self) -> None:
        """Forbid the actions that are lacking everywhere, and each other one in its own gaps."""
        gaps = self._gaps
        # The commonest action is the last, so it is the one that stays where all others are gone.
        actions = np.argsort(self._log.action_counts(gaps.steps), kind="stable").tolist()
        everywhere = {each.forbids for each in self.live if not each.rule}
        for action in actions:
            if action not in everywhere and gaps.lack(gaps.steps, action):
                self._write((), action)
        if not self._min_support:
            return
        shared = gaps.of_families(self._store.run.families)
        for action in actions:
            rules = [members[action] for members in shared if action in members]
            rules = [rule for rule in rules if gaps.lack(gaps.under(rule), action)]
            for rule in gaps.of_action(action, self._open(gaps.steps, action, rules)):
                if len({condition.attribute for condition in rule}) > _PLAIN:
                    self._intricate.append((rule, action))
                else:
                    rules.append(rule)
            for rule in rules:
                self._forbid(rule, action)

    def forbid_under_features(self) -> None:
        """Once values are fitted, forbid what the policy would do in any other gap.

        A feature under which the log avoided an action is a gap too: its effect there is unknown.
        """
        gaps, log, store = self._gaps, self._log, self._store
        rules = [feature.rule for feature in store.policy.features.values()]
        waiting = [*self._intricate, *(gaps.untried(rules) if self._min_support else ())]
        store.flush()
        decider = Decider.of(store.database, read_published(store.database, store.run))
        while waiting:  # The action that takes a forbidden one's place may lack support too.
            policy = replace(decider.policy, prohibitions=store.policy.prohibitions)
            answers = ask(decider._replace(policy=policy), log)
            is_likely = answers.chances >= _LIKELY
            entered = [
                (rule, action)
                for rule, action in waiting
                if is_likely[answers.groups[gaps.under(rule)], action].any()
            ]
            for rule, action in entered:
                self._forbid(rule, action)
            waiting = [each for each in waiting if each not in entered] if entered else []

    def _open(self, steps: Array, action: int, rules: Sequence[Rule] = ()) -> Array:
        """Of some steps, those that allowed an action, and that no caution and no rule covers."""
        covered = np.zeros(self._log.by_attribute.size, bool)
        for rule in [*rules, *(each.rule for each in self.live if each.forbids == action)]:
            covered |= self._log.matching(rule)
        return self._gaps.offering(steps[~covered[self._log.states[steps]]], action)

    def _forbid(self, rule: Rule, action: int) -> None:
        """Forbid an action under a rule, in parts if the whole could leave a state no action."""
        if len(steps := self._open(self._gaps.under(rule), action)):
            for part in self._parts(rule, action, self._log.states[steps]):
                self._write(part, action)

    def _parts(self, rule: Rule, action: int, states: Array) -> list[Rule]:
        """The rule if it always leaves some other action, and else its parts that leave one.

        Each part has some of the states.
        """
        obstacles = defaultdict(list)
        for each in self._store.policy.prohibitions:
            if each.forbids != action and _may_meet(rule, each.rule):
                obstacles[each.forbids].append(each.rule)
        if len(obstacles) < self._log.action_count - 1:
            return [rule]
        found = (self._outside(rule, rules, states) for rules in obstacles.values())
        parts = list(dict.fromkeys(part for parts in found for part in parts))
        is_whole = next(self._outside(rule, parts, None), None) is None
        return [rule] if is_whole else parts

    def _outside(self, rule: Rule, others: list[Rule], states: Array | None) -> Iterator[Rule]:
        """The parts of a rule that other rules, which all may meet it, do not match.

        Given states, it keeps only the parts that have one.
        """
        waiting = [(rule, others)]
        while waiting:
            rule, others = waiting.pop()
            if not others:
                yield rule
                continue
            first, *others = others
            for test in first:
                for side in self._negations(test):
                    part = conjunction([*rule, side]) if _may_meet(rule, (side,)) else None
                    if part and (states is None or self._log.matching(part)[states].any()):
                        waiting.append((part, [o for o in others if _may_meet((side,), o)]))
                rule = conjunction([*rule, test])
                others = [other for other in others if _may_meet((test,), other)]

    def _negations(self, test: Condition) -> Iterator[Condition]:
        """Conditions for the logged kinds of state that fail a test."""
        columns = self._log.by_attribute
        if test.op in THRESHOLDS:
            if np.isnan(columns.array(test.attribute)).any():
                yield test._replace(op="=", value=None)
            yield test._replace(op=">" if test.op == "<=" else "<=")
        elif isinstance(test.attribute, Derived) and not test.attribute.weight:
            yield test._replace(value=1 - test.value)
        elif test.op == "in":
            logged = columns.categories.get(test.attribute, [])
            yield one_of(test.attribute, [value for value in logged if not test.holds(value)])
        else:
            yield test._replace(op="=" if test.op == "!=" else "!=")

    def _write(self, rule: Rule, action: int) -> None:
        counts = self._log.action_counts(self._gaps.offering(self._gaps.under(rule), action))
        self.live.append(_caution(self._store, rule, action, int(counts.sum()), counts[action]))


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
