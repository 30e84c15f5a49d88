"""Fit the best ordered list of each length: grow long lists, prune them, and refine the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby, permutations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fcqldb.rules.columns import Columns, Floats
from fcqldb.rules.conditions import Condition, Derived, Rule, conjunction
from fcqldb.rules.policy import Feature, Policy
from fcqldb.search.stakes import Stakes
from fcqldb.simplify.examples import Judgements
from fcqldb.store.database import Database
from fcqldb.training.snapshot import Snapshot

_DEPTH = 8
_BOLD, _PURE = 1.0, 30.0
"""How many times a growing rule pays for its harm.

Bold rules with exceptions above them suit smooth policies, and pure rules suit logical ones.
"""
_ACTIONS_TRIED = 3
_FEW_ATTRIBUTES = 30
_VISITS_A_RULE = 3
"""A rule of four conditions must put right so many visits, or is taken for the original's noise."""
_PRICE = 0.005
"""What a condition must earn, as a share of the loss that is left."""


class _Line(NamedTuple):
    rule: Rule
    action: int


_Lines = tuple[_Line, ...]
"""A list in order. Its last line is the default."""


@dataclass(frozen=True, eq=False)
class RuleList:
    """A fitted list, as features of one tier each."""

    features: list[Feature]
    supports: list[int]
    loss: float
    """What its disagreements cost, where those of the best single action cost 1."""

    def policy(self, original: Policy) -> Policy:
        """The list as a policy, under the original's prohibitions."""
        features = {feature.feature_id: feature for feature in self.features}
        spaces = (original.attributes, original.observed, original.actions)
        tier = len(features) + 1
        return Policy(*spaces, "max", tier, lambda _: None, features, original.prohibitions)


def _length(rule: Rule) -> float:
    """How much there is to read: 1 a condition, and half as much a further value or attribute."""
    return sum(len(condition.sources) + len(condition.members) for condition in rule) / 2


def _plainer(rule: Rule) -> Rule:
    """The same rule with `a = 1 AND b = 1` for `a = 1 AND a = b`."""
    fixed = {
        each.attribute: each.value for each in rule if each.op == "=" and each.value is not None
    }
    for condition in rule:
        if isinstance(condition.attribute, Derived) and not condition.attribute.weight:
            for one, other in permutations(condition.sources):
                if one in fixed:
                    plain = Condition(other, "=" if condition.holds(1) else "!=", fixed[one])
                    return _plainer(conjunction({*rule, plain} - {condition}))
    return rule


def _relevant_attributes(original: Snapshot) -> list[int | Derived]:
    """Those that the features test. A Q table tests all, which counts unless they are many.

    Sums are among them. Equalities are not: most only say what plain conditions say more clearly.
    """
    policy = original.policy
    conditions = [each for f in [*original.features, *policy.prohibitions] for each in f.rule]
    tested = sorted({index for condition in conditions for index in condition.sources})
    if not tested or (original.table and len(policy.attributes) <= _FEW_ATTRIBUTES):
        tested = list(range(len(policy.attributes)))
    derived = {each.attribute for each in conditions if isinstance(each.attribute, Derived)}
    return [*tested, *sorted(each for each in derived if each.weight)]


class Fitter:
    """Fits lists to one set of examples."""

    def __init__(self, database: Database, snapshot: Snapshot, examples: Judgements) -> None:
        original = snapshot.policy
        self._examples = examples
        self._database, self._attributes = database, _relevant_attributes(snapshot)
        self._columns = Columns(original.attributes, examples.states)
        self._matches = cache(self._columns.matching)
        self._own = [_plainer(each.rule) for each in original.features.values() if each.rule]
        costs = examples.cost * examples.visits[:, None]
        self._defaults = np.argsort(costs.sum(axis=0), kind="stable")[:2].tolist()
        self._costs = costs / (costs[:, self._defaults[0]].sum() or 1.0)
        wrong_visits = examples.visits[costs[:, self._defaults[0]] > 0].sum()
        self._least_gain = min(0.02, _VISITS_A_RULE / max(1, int(wrong_visits)))

    def lists(self, max_rules: int) -> list[RuleList]:
        """The best list found of each length that is better than all shorter ones."""
        # At depth 0, a list is made of the original's own features alone.
        pure = product(self._defaults, [_PURE], [0, _DEPTH])
        styles = [*pure, (self._defaults[0], _BOLD, _DEPTH)]
        found = [
            lines
            for default, caution, depth in styles
            for lines in self._prunings(self._grown(default, caution, depth, max_rules * 3 // 2))
        ]
        length = min(max_rules, len(min(found, key=self._score)))
        refined: list[_Lines] = []
        while length:
            best = min((lines for lines in found if len(lines) <= length), key=self._score)
            best = min(best, self._refined(best), key=self._score)
            found += self._prunings(best)
            refined.append(best)
            length = len(best) - 1
        kept = [refined.pop()]
        for lines in reversed(refined):
            if self._score(lines) < self._score(kept[-1]):
                kept.append(lines)
        return [self._finished(lines) for lines in kept]

    def _grown(self, default: int, caution: float, depth: int, most: int) -> _Lines:
        """Put the rule that gains most on top of the list, until none gains enough."""
        lines: _Lines = (_Line((), default),)
        while len(lines) < most:
            losses = self._losses(lines)
            stakes = losses[:, None] - self._costs
            price = self._price(losses.sum() / caution)
            hopes = np.maximum(stakes, 0).sum(axis=0)
            for action in np.argsort(-hopes, kind="stable")[:_ACTIONS_TRIED].tolist():
                stake = stakes[:, action]
                wary = self._stakes(np.where(stake < 0, caution * stake, stake), price)
                own = [rule for rule in self._own if wary.earnings(rule) > 0]
                found = wary.search(self._database, depth) if depth else own
                rule = max(found, key=wary.earnings, default=())
                if rule and stake @ self._matches(rule) > self._charge(rule, 0.0):
                    lines = (_Line(rule, action), *lines)
                    break
            else:
                break
        return lines

    def _stakes(self, amounts: Floats, price: float) -> Stakes:
        states = np.flatnonzero(amounts)
        return Stakes(
            self._columns, states, amounts[states], lambda named, _: price * (1 + named) / 2,
            self._attributes, self._own,
        )  # fmt: skip

    def _prunings(self, lines: _Lines) -> Iterator[_Lines]:
        """The list, and each that is left as the rule that is missed least is dropped."""
        lines = self._relabelled(lines)
        yield lines
        while len(lines) > 1:
            shorter = (lines[:i] + lines[i + 1 :] for i in range(len(lines) - 1))
            lines = self._relabelled(min(shorter, key=self._score))
            yield lines

    def _refined(self, lines: _Lines) -> _Lines:
        """Let each rule drop, change or add conditions, given the rules around it."""
        for _ in range(3):
            before = lines
            for index, (rule, action) in enumerate(before[:-1]):
                stakes = self._losses(lines[index + 1 :]) - self._costs[:, action]
                stakes[self._owners(lines) < index] = 0.0
                price = self._price(self._losses(lines).sum())
                better = self._stakes(stakes, price).polished(rule) or rule
                lines = (*lines[:index], _Line(better, action), *lines[index + 1 :])
            lines = self._relabelled(lines)
            if self._score(lines) > 0.97 * self._score(before):
                break
        return lines

    def _owners(self, lines: _Lines) -> NDArray[np.int64]:
        """For each example, the first line that matches it."""
        owners = np.full(len(self._costs), len(lines) - 1)
        for index in reversed(range(len(lines) - 1)):
            owners[self._matches(lines[index].rule)] = index
        return owners

    def _losses(self, lines: _Lines) -> Floats:
        actions = np.array([line.action for line in lines])[self._owners(lines)]
        return np.asarray(self._costs[np.arange(len(actions)), actions])

    def _price(self, loss: float) -> float:
        return max(self._least_gain / 6, _PRICE * loss)

    def _score(self, lines: _Lines) -> float:
        """The loss, and a charge for all that there is to read."""
        loss = float(self._losses(lines).sum())
        return loss + sum(self._charge(line.rule, loss) for line in lines)

    def _charge(self, rule: Rule, loss: float) -> float:
        """What a rule must earn.

        One of the original's own has passed its learner's test, and is likelier than a new one to
        agree with the original on unseen states, so it is not suspected of fitting noise.
        """
        if rule in self._own:
            return self._least_gain / 6 + _PRICE * loss * _length(rule)
        return self._least_gain / 3 + self._price(loss) * _length(rule)

    def _relabelled(self, lines: _Lines) -> _Lines:
        """Give each line the best action for its own examples, and drop those that have none."""
        owners = self._owners(lines)
        kept = [
            _Line(lines[index].rule, int(self._costs[owners == index].sum(axis=0).argmin()))
            for index in np.unique(owners).tolist()
        ]
        return (*kept[:-1], kept[-1]._replace(rule=()))

    def _finished(self, lines: _Lines) -> RuleList:
        visits, worth = self._examples.visits, self._examples.worth
        # Neighbours with one action may change places, and read best with the widest first.
        ordered = [
            line
            for _, run in groupby(lines[:-1], key=lambda line: line.action)
            for line in sorted(run, key=lambda line: -visits[self._matches(line.rule)].sum())
        ]
        lines = self._relabelled((*ordered, lines[-1]))
        owners = self._owners(lines)
        features, supports = [], []
        for index, line in enumerate(lines):
            own = owners == index
            values = np.average(worth[own], axis=0, weights=visits[own])
            # The rule's action must win outright, or a sampled policy would draw among the tied.
            if (values >= values[line.action]).sum() > 1:
                values[line.action] = np.nextafter(values.max(), np.inf)
            features.append(Feature(index + 1, line.rule, index + 1, values.tolist()))
            supports.append(int(visits[own].sum()))
        return RuleList(features, supports, float(self._losses(lines).sum()))
