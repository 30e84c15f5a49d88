"""What differs between two knowledge bases: two times of one run, or two runs."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from fcqldb.audit.answer import Answer
from fcqldb.errors import Error
from fcqldb.rules.conditions import Condition
from fcqldb.rules.policy import Policy
from fcqldb.rules.text import rule_text
from fcqldb.spaces.values import State
from fcqldb.store.states import read_states
from fcqldb.training.open_run import OpenRun

WINDOW = 1000
"""The greedy actions are compared in the states of this many of each side's last steps."""
SHOWN = 15

_DECISION_COLUMNS = ["state", "visits", "before", "after", "value_before", "value_after"]


@dataclass(frozen=True, repr=False, eq=False)
class Difference(Answer):
    """Features are paired by their rule, and actions by their name."""

    agreement: float | None
    """The share of recent steps with the same greedy action. None if it cannot be compared."""
    summary: pd.DataFrame
    """Progress on each side, and the settings and parameters that differ."""
    features: pd.DataFrame
    """The features, prohibitions and bans that one side has alone."""
    values: pd.DataFrame
    """The values that differ among the features of both, largest change first."""
    decisions: pd.DataFrame
    """The recent states whose greedy action differs, most visited first."""

    def shown(self) -> dict[str, pd.DataFrame]:
        return {
            "Summary": self.summary,
            "Features": self.features,
            f"Changed values (the largest of {len(self.values):,})": self.values.head(SHOWN),
            f"Changed decisions (the commonest of {len(self.decisions):,})": self.decisions.head(
                SHOWN
            ),
        }


def difference(before: OpenRun, after: OpenRun) -> Difference:
    """Compare two policies by their rows, and by what they do in recent states."""
    database = after.database
    with before.database.transaction(), database.transaction():
        database.rows("audit/create_sides")
        for side, knowledge in (("before", before), ("after", after)):
            facts = [*knowledge.summary().items(), *knowledge.database.rows("audit/read_facts")]
            database.insert(f"temp.facts_{side}", facts)
            database.insert(f"temp.rules_{side}", knowledge.database.rows("audit/read_rules"))
        summary, features, values = (
            database.frame(f"audit/compare_{part}") for part in ("facts", "features", "values")
        )
        agreement, decisions = _compare_decisions(before, after)
    changes = Counter(features["change"])
    headline = (
        f"Rules: {changes['added']:,} added, {changes['removed']:,} removed, "
        f"{values['rule'].nunique():,} with other values. "
    )
    if before.path != after.path:
        headline = f"Before is {before.path.name}, and after is {after.path.name}. {headline}"
    settings = summary["name"].str.extract("^setting (.*)", expand=False).dropna()
    if len(settings):
        headline += f"Settings that differ: {', '.join(settings)}. "
    if agreement is None:
        headline += "Decisions are not compared: the two share no logged state that both can read."
    else:
        headline += f"The greedy action is the same on {agreement:.1%} of recent steps."
    return Difference(headline, agreement, summary, features, values, decisions)


def _compare_decisions(before: OpenRun, after: OpenRun) -> tuple[float | None, pd.DataFrame]:
    attributes = after.run.attributes
    visits: Counter[State] = Counter()
    if [(a.name, a.kind) for a in before.run.attributes] == [(a.name, a.kind) for a in attributes]:
        for knowledge in (before, after):
            counts = dict(knowledge.database.rows("audit/count_recent_states", window=WINDOW))
            states = read_states(knowledge.database, counts)
            visits.update({states[state_id]: count for state_id, count in counts.items()})
    old_policy, new_policy = before.actor.policy, after.actor.policy
    rows, changed = [], 0
    for state, count in visits.most_common():
        (old, old_value), (new, new_value) = _choice(old_policy, state), _choice(new_policy, state)
        if old != new:
            rule = tuple(Condition(index, "=", value) for index, value in enumerate(state))
            rows.append((rule_text(rule, attributes), count, old, new, old_value, new_value))
            changed += count
    agreement = 1 - changed / visits.total() if visits else None
    return agreement, pd.DataFrame(rows, columns=_DECISION_COLUMNS)


def _choice(policy: Policy, state: State) -> tuple[str | None, float | None]:
    try:
        action = policy.greedy(state, policy.allowed(state, None))
    except Error:  # Its prohibitions leave no action in a state that only the other side has met.
        return None, None
    return policy.actions[action].name, policy.action_values(state)[action]
