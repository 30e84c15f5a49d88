"""The settings of `fitted`. No task should need one."""

from typing import ClassVar

from pydantic import Field

from fcqldb.learners import base
from fcqldb.learners.given import GIVEN_AT_START, RuleTexts

DISCOUNT = 0.99
"""A horizon of about 100 steps: long enough to see a queue fill, short enough to learn quickly."""


class Settings(base.Settings):
    """They trade readability or time for detail."""

    FIXED: ClassVar[dict[str, str]] = {
        "history": "it decides which attributes a state has. Start a new file",
        "features": GIVEN_AT_START,
        "start": "it is the policy that a run starts with. Start a new file",
    }

    discount: float = Field(DISCOUNT, ge=0, le=1)
    history: int = Field(0, ge=0)
    """How many past actions and observations are further attributes."""
    max_features: int = Field(60, ge=0, le=500)
    sample_size: int = Field(100_000, ge=100, le=1_000_000)
    """The most steps that a round is fitted on."""
    exploration: float = Field(1.0, gt=0)
    """Multiplies the doubt about a value, and so how often other actions are tried."""
    features: RuleTexts = ()
    """Features to start with. They are never removed."""
    start: str | None = None
    """The text of a policy to start with. Only a measurably better one replaces it."""
    families: dict[str, dict[str, str]] = Field(default_factory=dict)
    """Own attributes that the names do not show: for each, the attribute of each action."""
    action_order: tuple[str | int | float, ...] = ()
    """The actions from lowest to highest, if they have an order that their names do not show."""
