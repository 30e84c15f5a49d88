"""What it costs, in nats, to name a rule: the log of the number of others like it."""

from decimal import Decimal
from math import lgamma, log, log10
from typing import NamedTuple

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.sample import Sample, Slope
from fcqldb.learners.fitted.terms import Line, Tied
from fcqldb.rules.conditions import THRESHOLDS


class Conditions(NamedTuple):
    """How many conditions the searches had to choose among, on attributes and on own ones."""

    plain: int = 0
    own: int = 0


def fineness(rule: Line | Slope, sample: Sample) -> float:
    """What a rule's cuts cost for lying on a finer grid than a tenth of their numbers' spreads."""
    cost = 0.0
    for attribute, op, cut in rule if isinstance(rule, tuple) else ():
        if op in THRESHOLDS and isinstance(attribute, int):
            exponent = Decimal(str(cut)).normalize().as_tuple().exponent if cut else 400
            decades = log10(sample.scale(attribute)[1]) - int(exponent)
            cost += constants.DECADE * (min(max(decades, 0), 2) - 1)
    return cost


def rule_cost(rule: Line | Slope, among: Conditions) -> float:
    """The log of the number of rules of this length, and a margin for looking every round."""
    if isinstance(rule, Slope):
        return log(max(among.plain, 2))
    rule, own = (rule.rule, rule.own_conditions) if isinstance(rule, Tied) else (rule, 0)
    ways = own * log(max(among.own, 2 * own, 1)) - lgamma(len(rule) + 1)
    ways += (len(rule) - own) * log(max(among.plain, 2 * len(rule), 1))
    ways += constants.NEGATION * sum(condition.op == "!=" for condition in rule)
    ways += constants.DERIVED * sum(len(condition.sources) - 1 for condition in rule)
    return constants.RULE_MARGIN + ways
