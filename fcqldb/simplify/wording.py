"""What the lines of a list may be made of: attributes, the original's rules, and families."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import permutations, product

import numpy as np

from fcqldb.rules.columns import Columns, Floats
from fcqldb.rules.conditions import THRESHOLDS, Condition, Derived, Rule, conjunction
from fcqldb.rules.families import Families
from fcqldb.search.attributes import propose
from fcqldb.search.examples import Examples
from fcqldb.search.stakes import Stakes
from fcqldb.simplify.lines import AVOID, CHOOSE, HIGHEST, LOWEST, Line, own_places
from fcqldb.training.snapshot import Snapshot

_FEW_ATTRIBUTES = 30
_MOST_PAIRED_CELLS = 5_000_000
"""Bounds the examples in which families are sought, times their actions and attributes."""
_MOST_RANKED = 64
"""Ranking takes a feature for each pair of actions, so it is not offered for more than these."""


class Wording:
    """The attributes and known rules for lines about one action, and for families."""

    def __init__(self, original: Snapshot, columns: Columns, costs: Floats) -> None:
        """`costs` has a row for each action, and a column for each state of `columns`."""
        families, (actions, size) = original.run.families, costs.shape
        self._columns = columns
        tested = _tested(original)
        features = [each for each in original.policy.features.values() if each.rule]
        self._own = list(dict.fromkeys(plainer(each.rule) for each in features))
        self.rankings: list[Line] = []
        """The lines that keep the actions with the lowest or highest of an own number."""
        for own, kind in product(families.own, (LOWEST, HIGHEST)):
            line, owners = Line(kind=kind, ranked=own), len(own_places(families, own))
            if families.attributes[own].kind == "number" and owners <= _MOST_RANKED:
                if actions == 2:  # One comparison says the same.
                    self.rankings.append(Line(*line.terms(families)[0]))
                else:
                    self.rankings.append(line)
        plain = [rule for rule in self._own if not any(map(_is_equality, rule))]
        self._trusted = [*plain, *(line.rule for line in self.rankings if line.rule)]
        each_action, each_state = np.indices(costs.shape).reshape(2, -1)
        gains = (costs.mean(axis=0) - costs).ravel()
        examples = Examples(
            each_state, each_action, np.ones(costs.size), gains / (gains.std() or 1)
        )
        self._attributes = _with_pairs(columns, examples, tested, self._own)
        self.family_lines: list[Line] = []
        """The original's rules as families, to choose by and to avoid."""
        self.has_families = bool(families.own)
        if self.has_families:
            paired = max(1, _MOST_PAIRED_CELLS // (actions * len(families.attributes)))
            self._paired = np.flatnonzero(each_state < paired)
            self._scale = size / min(size, paired)
            states, owners_, weights, gains = examples.chosen(self._paired)
            self._pairs = families.columns(columns, states, owners_)
            found = (as_family(f.rule, int(np.abs(f.values).argmax()), families) for f in features)
            # A family that tests one action's attribute for all would only patch another line.
            owned = {place for own in families.own for place in own_places(families, own).values()}
            places = [*(place for place in tested if place not in owned), *families.own]
            self._families = [
                rule
                for rule in dict.fromkeys(map(plainer, found))
                if families.is_family(rule) and not any(owned & set(c.sources) for c in rule)
            ]
            lines = (Line(rule, None, kind) for rule in self._families for kind in (CHOOSE, AVOID))
            self.family_lines = [line for line in lines if line.terms(families)]
            examples = Examples(np.arange(len(states)), 0 * states, weights, gains)
            self._paired_attributes = _with_pairs(self._pairs, examples, places, self._families)

    def trusts(self, rule: Rule) -> bool:
        """Whether a rule is the original's, maybe with `=` for `!=`, or compares two own numbers.

        A rule with `a = b` is left out, as that is often a detour to what plain conditions say.
        """
        return any(
            len(known) == len(rule) and all(map(_is_case_of, rule, known))
            for known in self._trusted
        )

    def stakes(self, line: Line, amounts: Floats, price: float) -> Stakes:
        """The search for a line's rule, given what it wins for each action in each state."""
        if line.action is None:
            amounts = self._scale * amounts.ravel()[self._paired]
            columns, attributes, known = self._pairs, self._paired_attributes, self._families
        else:
            amounts = amounts[line.action]
            columns, attributes, known = self._columns, self._attributes, self._own
        places = np.flatnonzero(np.abs(amounts) > 1e-15)
        return Stakes(
            columns, places, amounts[places], lambda named, _: price * (1 + named) / 2,
            attributes, known,
        )  # fmt: skip

    def shorter(self, line: Line) -> Iterator[Line]:
        """The line with less to read: no test of an attribute, a condition less, or a plain `=`."""
        columns = self._pairs if line.rule and line.action is None else self._columns
        if line.action is None and len(line.rule) == 1 and line.rule[0].op == "!=":
            opposite = (line.rule[0]._replace(op="="),)
            yield Line(opposite, None, AVOID if line.kind == CHOOSE else CHOOSE)
        for attribute, times in Counter(each.attribute for each in line.rule).items():
            if 1 < times < len(line.rule):
                yield line._replace(rule=tuple(c for c in line.rule if c.attribute != attribute))
        for condition in line.rule:
            rest = tuple(other for other in line.rule if other != condition)
            if rest:
                yield line._replace(rule=rest)
            for plain in _comparisons(condition):
                yield line._replace(rule=conjunction([*rest, plain]))
            values = columns.categories.get(condition.attribute, ())
            if condition.op in ("!=", "in") and len(values) <= _FEW_ATTRIBUTES:
                for value in filter(condition.holds, values):
                    equal = Condition(condition.attribute, "=", value)
                    yield line._replace(rule=plainer(conjunction([*rest, equal])))


def _tested(original: Snapshot) -> list[int]:
    """The attributes that the features test. A Q table tests all, unless they are many."""
    policy = original.policy
    conditions = [each for f in [*original.features, *policy.prohibitions] for each in f.rule]
    tested = sorted({index for condition in conditions for index in condition.sources})
    if not tested or (original.table and len(policy.attributes) <= _FEW_ATTRIBUTES):
        return list(range(len(policy.attributes)))
    return tested


def _with_pairs(
    columns: Columns, examples: Examples, places: list[int], known: Sequence[Rule]
) -> list[int | Derived]:
    """Some attributes, then the sums that known rules test or that show promise.

    Equalities are left out: most only say what plain conditions say more clearly.
    """
    proposed = propose(columns, examples, set(places), np.random.default_rng(0))
    pairs = [*proposed, *(each.attribute for rule in known for each in rule)]
    sums = {each for each in pairs if isinstance(each, Derived) and each.weight}
    return [*places, *sorted(each for each in sums if {each.first, each.second} <= set(places))]


def _comparisons(condition: Condition) -> Iterator[Condition]:
    """For `a - b > 2`, the conditions `a > b` and `b <= a`."""
    pair, op, cut = condition
    if isinstance(pair, Derived) and pair.weight == -1 and op in THRESHOLDS and cut:
        yield Condition(pair, op, 0)
        yield Condition(Derived(pair.second, pair.first, -1.0), "<=" if op == ">" else ">", 0)


def _is_case_of(condition: Condition, known: Condition) -> bool:
    is_alike = (condition.attribute, condition.op, known.op) == (known.attribute, "=", "!=")
    return condition == known or (is_alike and known.holds(condition.value))


def _is_equality(condition: Condition) -> bool:
    return isinstance(condition.attribute, Derived) and not condition.attribute.weight


def plainer(rule: Rule) -> Rule:
    """The same rule with `a = 1 AND b = 1` for `a = 1 AND a = b`."""
    fixed = {
        each.attribute: each.value for each in rule if each.op == "=" and each.value is not None
    }
    for condition in rule:
        if _is_equality(condition):
            for one, other in permutations(condition.sources):
                if one in fixed:
                    plain = Condition(other, "=" if condition.holds(1) else "!=", fixed[one])
                    return plainer(conjunction({*rule, plain} - {condition}))
    return rule


def as_family(rule: Rule, action: int, families: Families) -> Rule:
    """A rule with `ACTION_1` in place of the action's own `up_1`, and so on."""
    own = {own_places(families, each).get(action): each for each in families.own}
    conditions = []
    for condition in rule:
        first, *second = (own.get(place, place) for place in condition.sources)
        attribute: int | Derived = first
        if isinstance(condition.attribute, Derived):
            attribute = Derived(first, second[0], condition.attribute.weight)
        conditions.append(condition._replace(attribute=attribute))
    return conjunction(conditions)
