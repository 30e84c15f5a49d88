"""One feature's life, from its birth to its removal."""

from dataclasses import dataclass
from numbers import Integral

import pandas as pd

from fcqldb.audit.answer import Answer, by_action
from fcqldb.errors import Error, whole_number
from fcqldb.rules.text import parse_rule, rule_text
from fcqldb.training.open_run import OpenRun

WINDOW = 50_000
"""How many steps are searched for those that a feature matches."""
LISTED = 10
CHECKPOINTS = 10


@dataclass(frozen=True, repr=False, eq=False)
class FeatureLife(Answer):
    """What the audit trail holds about a feature, a prohibition or a ban."""

    feature_id: int
    window: int
    life: pd.DataFrame
    """One row: birth, parent, gain ratio, removal and its reason."""
    family: pd.DataFrame
    """Its ancestors and its children."""
    prompting_state: pd.DataFrame
    class_counts: pd.DataFrame
    rivals: pd.DataFrame
    log_evidence: pd.DataFrame
    """Its effects on fitted and on held-out rows, if the run was fitted from a log."""
    events: pd.DataFrame
    """The first and the last events of each kind."""
    values: pd.DataFrame
    """Its values at evenly spaced times of its life."""
    updates: pd.DataFrame
    """The latest changes of its values, each with the step that caused it."""
    support: pd.DataFrame
    """By action, the rewards of the steps that it matches among the last `window` of its life."""
    steps: pd.DataFrame
    """The latest of those steps."""

    def shown(self) -> dict[str, pd.DataFrame]:
        values = by_action(self.values, ["episode", "tick"], "value").reset_index()
        return {
            "Family": self.family,
            "The state that prompted it": self.prompting_state,
            "Class counts at birth": self.class_counts,
            "Rivals at birth": self.rivals,
            "Evidence from the logs": self.log_evidence,
            "Events": self.events,
            "Values over time": values,
            "Latest changes of value": self.updates,
            f"Steps that it matches, among the last {self.window:,} up to its end": self.support,
            "The latest of those steps": self.steps,
        }


def feature_life(knowledge: OpenRun, feature: int | str, window: int) -> FeatureLife:
    """Audit the feature that has this id, or the latest that had this rule."""
    database = knowledge.database
    window = whole_number(window, "window", least=1)
    with database.transaction():
        feature_id = _find(knowledge, feature)
        life = database.frame("audit/read_life", feature_id=feature_id)
        if life.empty:
            raise Error(f"There is no feature {feature_id}. `fcqldb audit DB` lists them all.")
        asked = {
            "feature_id": feature_id,
            "window": window,
            "listed": LISTED,
            "checkpoints": CHECKPOINTS,
        }
        database.rows("audit/collect_matched_steps", **asked)
        names = ["family", "prompting_state", "birth_counts", "rivals", "log_evidence", "events"]
        names += ["value_checkpoints", "updates", "support", "matched_steps"]
        tables = [database.frame(f"audit/read_{name}", **asked) for name in names]
    return FeatureLife(_headline(life), feature_id, window, life, *tables)


def _find(knowledge: OpenRun, feature: int | str) -> int:
    if isinstance(feature, Integral) or not isinstance(feature, str):
        return whole_number(feature, "A feature id")
    attributes = knowledge.run.attributes
    rule = rule_text(parse_rule(feature, attributes), attributes)
    found = knowledge.database.rows("audit/find_feature", rule=rule)
    if not found:
        raise Error(f"No feature has had the rule {rule!r}. `fcqldb audit DB` lists them all.")
    return int(found[0].feature_id)


def _headline(frame: pd.DataFrame) -> str:
    life = frame.astype(object).where(frame.notna(), None).iloc[0]
    noun = "Feature" if life["role"] == "value" else life["role"].capitalize()
    text = f"{noun} {life['feature_id']}, {life['rule']}: {life['origin']} "
    text += f"at episode {life['born_episode']}, step {life['born_step']}"
    if life["gain_ratio"] is not None:
        is_scored = life["score"] is not None and life["score"] != life["gain_ratio"]
        score = f"score {life['score']:.4g} and " if is_scored else ""
        text += f", with {score}gain ratio {life['gain_ratio']:.4g}"
    if life["live"]:
        return text + (". Live and pinned." if life["pinned"] else ". Live.")
    if life["removed_episode"] is None:
        return f"{text}. In a draft that is not published."
    reason = f": {life['removal_reason']}" if life["removal_reason"] else ""
    return f"{text}. Removed in episode {life['removed_episode']}{reason}."
