"""What is kept of the moment at which a rule was chosen: its score, and those of its rivals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fcqldb.learners.fitted.sample import Slope
from fcqldb.learners.fitted.terms import (
    ALL,
    Line,
    Term,
)
from fcqldb.rules.columns import Floats, Integers
from fcqldb.rules.conditions import THRESHOLDS, Rule
from fcqldb.search.beam import Search
from fcqldb.store.writer import Evidence, Rival

_RIVALS = 3


class Choice(NamedTuple):
    """The term that scored best, and the next best rules that would have been features."""

    action: int
    score: float
    rivals: list[tuple[Rule, int, float]]


def choice_among(terms: Sequence[Term], offered: Integers, scores: Floats) -> Choice:
    """The choice between the terms at some places, by their scores."""
    first, *rest = np.argsort(-np.round(scores, 6), kind="stable").tolist()
    winner, rivals = terms[offered[first]], dict[Rule, tuple[Rule, int, float]]()
    for place in rest:
        rule, action = terms[offered[place]]
        if len(rivals) == _RIVALS:
            break
        if not isinstance(rule, tuple) or _split(rule) == _split(winner.rule):
            continue
        if rule and action != ALL:
            rivals.setdefault(rule, (rule, action, round(float(scores[place]), 3)))
    return Choice(winner.action, round(float(scores[first]), 3), list(rivals.values()))


def _split(rule: Line | Slope) -> object:
    """A single condition and its opposite divide the states alike, and so are no rivals."""
    if not isinstance(rule, tuple) or len(rule) != 1:
        return rule
    return rule[0].attribute, rule[0].value, rule[0].op in THRESHOLDS


def evidence_for(
    choices: Mapping[Rule, Choice], search: Search, reason: str | None = None
) -> dict[Rule, Evidence]:
    """Add to each choice the class counts and gain ratios of the search that offered it."""
    asked = [(rule, choice.action) for rule, choice in choices.items()]
    asked += [rival[:2] for choice in choices.values() for rival in choice.rivals]
    counted = search.class_counts(asked)
    return {
        rule: Evidence(
            action=action,
            gain_ratio=counted[rule, action].gain_ratio,
            score=score,
            reason=reason,
            class_counts=counted[rule, action].counts,
            rivals=[
                Rival(other, counted[other, own].gain_ratio, its) for other, own, its in rivals
            ],
        )
        for rule, (action, score, rivals) in choices.items()
    }
