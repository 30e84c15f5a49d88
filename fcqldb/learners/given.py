"""Features that the user gives as text when a run is created."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from fcqldb.errors import Error
from fcqldb.learners.base import Learner
from fcqldb.rules.text import parse_rule
from fcqldb.store.writer import Evidence


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


RuleTexts = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""A setting that is one rule's text, or a list of them."""
GIVEN_AT_START = "it names the rules that a run starts with. Use pin or ban"
"""Why such a setting cannot change."""


def give_features(learner: Learner, texts: RuleTexts) -> None:
    """Adopt each rule as a pinned feature."""
    for rule in dict.fromkeys(parse_rule(text, learner.policy.attributes) for text in texts):
        if not rule:
            raise Error("A given feature needs at least one condition.")
        learner.added(learner.store.adopt(rule, "given", Evidence()))
