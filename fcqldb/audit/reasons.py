"""What decided a choice, and what the actions' values are made of."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fcqldb.rules.policy import Mask, Policy
from fcqldb.rules.scorecard import Number, Term
from fcqldb.rules.text import attribute_text, rule_text
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.run import read_draft
from fcqldb.training.doubts import listed_actions

_TABLE_ROW = 0


class Row(NamedTuple):
    """A feature, a group of other terms or a Q-table row, with what it gives each action."""

    part: str
    """`policy`, or `model` for a row of the model whose values the policy only chooses among."""
    key: int | None
    """The id under which the policy views have its evidence, if they do."""
    rule: str
    tier: int
    decides: bool
    counts: bool
    """Whether it goes into the actions' values."""
    values: Sequence[float]


class Reasons:
    """One choice of one policy. Use it inside one transaction."""

    def __init__(
        self, database: Database, policy: Policy, draft_id: int | None, state: State, allowed: Mask
    ) -> None:
        """`draft_id` is the draft that the policy was read from. None means the policy views."""
        self._policy, self._state, self._is_stored = policy, state, draft_id is None
        self._kind: str | None = None
        self.model = policy.model or policy
        """What gives the actions' values."""
        draft_id = draft_id or database.row("drafts/read_published").draft_id
        for head in database.rows("drafts/read_head", draft_id=draft_id):
            self._kind = head.kind
            if policy.model is None and head.model_id not in (None, draft_id):
                self.model = read_draft(database, head.model_id, len(policy.actions)).policy(policy)
        self._texts = [row.text for row in database.rows("drafts/read_entries", draft_id=draft_id)]
        self._running = allowed or "1" * len(policy.actions)
        self._narrowing: dict[int, list[int]] = {}
        """The actions that each line leaves, by its tier, if it drops some."""
        for tier in range(1, policy.line_tiers + 1):
            left = replace(policy, line_tiers=tier).narrowed(state, allowed)
            if left is not None and left != self._running:
                self._narrowing[tier] = [index for index, flag in enumerate(left) if flag == "1"]
                self._running = left

    @property
    def has_scores(self) -> bool:
        """Whether it chooses by numbers that are not the actions' values."""
        return self._kind is not None and self.model is not self._policy

    @property
    def _is_left_to_scores(self) -> bool:
        return not self._narrowing or self._running.count("1") > 1

    def sentence(self) -> str:
        """Which lines decided, or else how the values came about."""
        policy = self._policy
        if policy.guide is not None:
            return (
                f"The starting policy decides with a chance of {policy.guide[1]:.0%}. Otherwise "
                "the model does, by hopeful values, which are the scores."
            )
        if self._kind == "short":
            parts = [
                f"`{self._texts[tier - 1]}` "
                + (f"leaves {listed_actions(policy, left)}." if left[1:] else "decides.")
                for tier, left in self._narrowing.items()
            ]
            if self._is_left_to_scores:
                parts.append(f"`{self._texts[policy.line_tiers].rstrip(':')}` decides.")
            whose = "the model's" if self.has_scores else "the scores"
            return " ".join([*parts, f"The values are {whose}."])
        if self._kind == "model":
            hopeful = ", by hopeful values, which are the scores" if self.has_scores else ""
            return f"The model decides{hopeful}."
        features, table_row = policy.deciding(self._state)
        how = "sum" if policy.combine == "sum" else "largest"
        if table_row is not None and features:
            rows = f"the state's Q-table row and {len(features)} feature(s)"
            text = f"Each value is the {how} over {rows}."
        elif table_row is not None:
            text = "The state's Q-table row decides."
        elif len(features) > 1:
            text = f"Each value is the {how} over {len(features)} features."
        elif features:
            text = "One feature decides."
        else:
            text = "No feature or Q-table row matches, so every value is 0."
        return f"{text} The baseline adds the same to every action." if policy.model else text

    def rows(self) -> list[Row]:
        """Those of a short policy, and then those whose sum or largest is each action's value."""
        if not self.has_scores:
            return list(self._rows_of(self.model, "policy", self._is_stored, True))
        rows = list(self._rows_of(self.model, "model", False, True))
        if self._kind == "short":
            own = self._rows_of(self._policy, "policy", self._is_stored, False)
            return [*own, *(row._replace(decides=False) for row in rows)]
        return rows

    def _rows_of(self, policy: Policy, part: str, is_stored: bool, counts: bool) -> Iterator[Row]:
        state, last = self._state, policy.table_tier
        deciding, table_row = policy.deciding(state)
        for feature in policy.matching(state):
            key = feature.feature_id if is_stored else None
            rule, is_in = rule_text(feature.rule, policy.attributes), feature in deciding
            decides = self._is_left_to_scores if is_in else feature.tier in self._narrowing
            yield Row(part, key, rule, feature.tier, decides, counts and is_in, feature.values)
        if (row := policy.q_row(state)) is not None:
            key, is_in = _TABLE_ROW if is_stored else None, table_row is not None
            yield Row(part, key, "(Q-table row)", last, is_in, is_in, row)
        for name, values in self._gathered_terms(policy):
            yield Row(part, None, name, last, self._is_left_to_scores, counts, values)

    def _gathered_terms(self, policy: Policy) -> Iterator[tuple[str, list[float]]]:
        """A scorecard's terms, summed by kind."""
        if (scorecard := policy.scorecard) is None:
            return
        groups: dict[str, list[Term]] = defaultdict(list)
        for term in sorted(scorecard.terms):
            if self._kind is None:
                name = "(baseline)"
            elif term.column >= len(scorecard.inputs):
                name = "(waves)"
            elif isinstance(read := scorecard.inputs[term.column], Number):
                name = f"(slope of {attribute_text(read.attribute, policy.attributes)})"
            else:
                name = "(other terms)"
            groups[name].append(term)
        columns, factors = scorecard.columns(self._state), np.array(scorecard.contrasts)
        for name, terms in groups.items():
            parts = [weight * columns[column] * factors[by] for column, by, weight in terms]
            yield name, np.sum(parts, axis=0).tolist()
