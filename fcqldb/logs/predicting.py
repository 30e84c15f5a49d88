"""Apply a knowledge base to a table of new rows, and say where it is not to be trusted."""

from collections import defaultdict
from typing import Any

import pandas as pd

from fcqldb.errors import Error
from fcqldb.rules.columns import baselines
from fcqldb.rules.conditions import Condition
from fcqldb.rules.policy import Policy
from fcqldb.rules.text import rule_text
from fcqldb.spaces.reader import Reader
from fcqldb.spaces.values import State, Value
from fcqldb.store.database import Database
from fcqldb.store.run import read_policy
from fcqldb.tables.inputs import read_table
from fcqldb.tables.options import Dialect, listed
from fcqldb.tables.values import read_as, read_column
from fcqldb.training.open_run import OpenRun

_CHUNK_VALUES = 200_000


def predict(
    knowledge: OpenRun, data: Any, *, keep: Any = None, missing: Any = None, **dialect: Any
) -> pd.DataFrame:
    """The greedy action for each row of a table, its value, and whether it is a fallback.

    It is one where the action of the highest value has no support in the log, or where the row has
    a value that the log did not have. `keep` names columns to copy, such as an id. The other
    keywords say how to read `data`, as for `fit`.
    """
    database = knowledge.database
    with database.transaction():
        run = knowledge.run
        if run.remembered:
            raise Error(
                "This run has memory, so rows cannot be taken alone: use kb.predict(state=)."
            )
        names = [attribute.name for attribute in run.observed]
        table = read_table(
            data, names, Dialect(missing=listed(missing), keep_empty=True, **dialect)
        )
        kept = {name: read_as(table.cells(name, exact=True), "text") for name in listed(keep)}
        columns = [read_column(table.cells(a.name, a.rule.spaces), a.rule) for a in run.observed]
        policy, q_table = read_policy(database, run)
        q_table.load()
        chooser = _Chooser(policy, database, run.learner == "simplified")
        reader = Reader(run.observed)
        levels: list[float] = []
        answers, size = [], _CHUNK_VALUES // len(columns)
        for first in range(0, len(table.rows), size):
            chunk = reader.read_columns(columns, slice(first, first + size))
            for position, state in enumerate(chunk, start=first):
                try:
                    answers.append(chooser.answer(state))
                except Error as error:
                    raise Error(f"{table.where(position)}: {error}") from None
            levels += baselines(policy, chunk).tolist()
            q_table.trim()
    frame = pd.DataFrame(answers, columns=["action", "action_name", "value", "fallback", "note"])
    frame["value"] += levels
    frame.insert(0, "row", table.rows)
    for place, (name, values) in enumerate(kept.items(), start=1):
        frame.insert(place, f"input_{name}" if name in frame else name, values)
    return frame if table.labels is None else frame.set_axis(table.labels)


class _Chooser:
    def __init__(self, policy: Policy, database: Database, is_list: bool) -> None:
        self._policy = policy
        self._cautions = {row.feature_id for row in database.rows("logs/read_cautions")}
        self._passing_over = "no support for {}"
        if is_list:  # It has its original's prohibitions, but not the reasons for them.
            self._cautions = {each.feature_id for each in policy.prohibitions}
            self._passing_over = "{} is forbidden"
        self._seen: dict[int, set[Value]] = defaultdict(set)
        for row in database.rows("logs/read_logged_values"):
            self._seen[row.attribute_id].add(row.value)
        self._ranges: dict[int, tuple[Any, Any]] = {}
        for attribute, seen in self._seen.items():
            numbers: Any = seen - {None}
            if policy.attributes[attribute].kind == "number" and numbers:
                # New rows fall a little outside the logged range as a matter of course.
                slack = (max(numbers) - min(numbers)) / 10
                self._ranges[attribute] = min(numbers) - slack, max(numbers) + slack

    def answer(self, state: State) -> tuple[Any, ...]:
        policy = self._policy
        values = policy.values(state)
        chosen = policy.greedy(state, policy.allowed(state, None))
        notes = [*self._passed_over(state, values, chosen), *self._unseen(state)]
        action = policy.actions[chosen]
        return action.value, action.name, values[chosen], bool(notes), "; ".join(notes) or None

    def _passed_over(self, state: State, values: list[float], chosen: int) -> list[str]:
        """Name the best action that only a lack of support kept from being chosen."""
        policy = self._policy
        cautions = [p for p in policy.forbidding(state) if p.feature_id in self._cautions]
        best = max(cautions, key=lambda each: values[each.forbids or 0], default=None)
        if best is None or best.forbids is None or values[best.forbids] < values[chosen]:
            return []
        where = f" where {rule_text(best.rule, policy.attributes)}" if best.rule else ""
        return [self._passing_over.format(policy.actions[best.forbids].name) + where]

    def _unseen(self, state: State) -> list[str]:
        notes = []
        for attribute, seen in self._seen.items():
            value, span = state[attribute], self._ranges.get(attribute)
            if not (
                value in seen if span is None or value is None else span[0] <= value <= span[1]
            ):
                text = rule_text((Condition(attribute, "=", value),), self._policy.attributes)
                notes.append(f"nothing like {text} in the log")
        return notes
