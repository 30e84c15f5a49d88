"""Other ways to say a rule, and rules that are nearly it. Selection is offered these too."""

from collections.abc import Iterable
from itertools import product
from math import prod
from typing import Any

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.sample import Sample
from fcqldb.rules.columns import Columns
from fcqldb.rules.conditions import THRESHOLDS, Condition, Derived, Rule, conjunction
from fcqldb.search.conditions import cuts_near


def affirmed(rule: Rule) -> Rule:
    """The plainest rule that says the same, beside the actions' overall values.

    One `!=` alone becomes `=`, and `a = 1 AND a = b` becomes `a = 1 AND b = 1`.
    """
    fixed = {c.attribute: c.value for c in rule if c.op == "=" and c.value is not None}
    for pair, value in fixed.items():
        if isinstance(pair, Derived) and not pair.weight and value == 1:
            for one, other in (pair[:2], pair[1::-1]):
                if one in fixed:
                    rest = [condition for condition in rule if condition.attribute != pair]
                    return affirmed(conjunction([*rest, Condition(other, "=", fixed[one])]))
    return next(iter(affirmations(rule)), rule) if len(rule) == 1 else rule


def shortenings(rule: Rule) -> Iterable[Rule]:
    """The rule without each of its conditions."""
    return (rule[:index] + rule[index + 1 :] for index in range(len(rule)))


def siblings(rule: Rule, columns: Columns) -> Iterable[Rule]:
    """The rule with another value of a category that has only a few."""
    for index, condition in enumerate(rule):
        values = columns.categories.get(condition.attribute, [])
        for value in values if len(values) <= constants.FEW_VALUES else ():
            other = Condition(condition.attribute, "=", value)
            yield conjunction([*rule[:index], other, *rule[index + 1 :]])


def cases(rule: Rule, columns: Columns) -> Iterable[Rule]:
    """The rule once for each way in which its equalities of two few-valued categories can hold."""
    pairs = [
        each for each in rule if isinstance(each.attribute, Derived) and not each.attribute.weight
    ]
    places = sorted({place for pair in pairs for place in pair.sources})
    values = [columns.categories.get(place, []) for place in places]
    if not pairs or prod(map(len, values)) > constants.MOST_CASES:
        return
    rest = [each for each in rule if not set(each.sources) <= set(places)]
    tested = [each for each in rule if each not in rest]
    for chosen in product(*values):
        state: Any = dict(zip(places, chosen, strict=True))
        if all(
            each.holds(
                each.attribute.of(state)
                if isinstance(each.attribute, Derived)
                else state[each.attribute]
            )
            for each in tested
        ):
            yield conjunction([*rest, *(Condition(place, "=", state[place]) for place in places)])


def nudges(rule: Rule, sample: Sample) -> Iterable[Rule]:
    """The rule with one threshold moved past a small share of the states."""
    for index, condition in enumerate(rule):
        if condition.op in THRESHOLDS:
            for cut in cuts_near(sample.columns.array(condition.attribute), condition.value):
                yield conjunction(
                    [*rule[:index], condition._replace(value=cut), *rule[index + 1 :]]
                )


def affirmations(rule: Rule) -> Iterable[Rule]:
    """The rule with one `!=` turned to `=`, which beside its parent can say the same."""
    for index, condition in enumerate(rule):
        if condition.op == "!=":
            yield conjunction([*rule[:index], condition._replace(op="="), *rule[index + 1 :]])
