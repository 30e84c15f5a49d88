"""Apply a knowledge base to a table of new rows, and say where it is not to be trusted."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from fcqldb.errors import Error, unknown
from fcqldb.logs.reading.offers import masks_of
from fcqldb.rules.columns import values_batch
from fcqldb.rules.policy import Mask, Policy, draw_index
from fcqldb.rules.text import rule_text
from fcqldb.spaces.actions import Action, narrowed
from fcqldb.spaces.adapters import free_name
from fcqldb.spaces.reader import Reader
from fcqldb.spaces.values import State
from fcqldb.store.run import read_policy
from fcqldb.tables.inputs import read_table
from fcqldb.tables.options import Dialect, column_names, listed
from fcqldb.tables.table import Table
from fcqldb.tables.values import read_as, read_known_column
from fcqldb.training.doubts import SeenValues, best_actions, tie
from fcqldb.training.masks import allowed_column, has_had_masks
from fcqldb.training.open_run import OpenRun

_CHUNK_VALUES = 200_000
_COLUMNS = ["action", "action_name", "value", "probability", "fallback", "note"]


def predict(
    knowledge: OpenRun,
    data: Any,
    *,
    keep: Any = None,
    allowed: str | None = None,
    missing: Any = None,
    deterministic: bool | None = None,
    generator: Any = None,
    **dialect: Any,
) -> pd.DataFrame:
    """The policy's action for each row of a table, its value, and whether it is a fallback.

    It is one where the action that it would take has no support in the log, or where the row has
    a value that training did not have. A drawn action comes with its probability.

    `keep` names columns to copy, such as an id, and `allowed` the one that lists each row's allowed
    actions. `deterministic` and `generator` are those of `kb.predict`. The other keywords say how
    to read `data`, as for `fit`.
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
        copied = column_names("keep", keep)
        kept = {name: read_as(table.cells(name, exact=True), "text") for name in copied}
        columns = [read_known_column(table.cells(a.name, a.rule.spaces), a) for a in run.observed]
        offers = _column_of_offers(knowledge, table, allowed)
        masks = _offered(table, offers, run.actions)
        policy, q_table = read_policy(database, run)
        q_table.load()
        draws = knowledge.draws(generator, deterministic)
        is_greedy = knowledge.way.is_greedy(deterministic)
        chooser = _Chooser(knowledge, policy, None if is_greedy else draws, offers is not None)
        reader = Reader(run.observed)
        answers, size = [], _CHUNK_VALUES // (len(columns) + len(run.actions))
        for first in range(0, len(table.rows), size):
            rows = slice(first, first + size)
            chunk = reader.read_columns(columns, rows) if columns else [()] * len(masks[rows])
            for position, (state, scores, values) in enumerate(_valued(policy, chunk), start=first):
                try:
                    answers.append(chooser.answer(state, scores, values, masks[position]))
                except Error as error:
                    raise Error(f"{table.where(position)}: {error}") from None
            q_table.trim()
    frame = pd.DataFrame(answers, columns=_COLUMNS)
    if is_greedy:
        del frame["probability"]
    frame.insert(0, "row", table.rows)
    for place, (name, values) in enumerate(kept.items(), start=1):
        if name in frame:
            name = free_name(f"input_{name}", [*frame, *kept])
        frame.insert(place, name, values)
    return frame if table.labels is None else frame.set_axis(table.labels)


def _valued(policy: Policy, states: Sequence[State]) -> Iterator[Any]:
    """Each state, with its `policy.values` and its `policy.action_values`."""
    scores = values = values_batch(policy, states).T.tolist()
    if policy.model is not None:
        values = values_batch(policy.model, states).T.tolist()
    return zip(states, scores, values, strict=True)


def _column_of_offers(knowledge: OpenRun, table: Table, named: str | None) -> str | None:
    """The table's column of allowed actions, if it has or needs one."""
    if named is not None:
        if named not in table.names:
            raise unknown("column", named, table.names)
        return named
    if knowledge.way.offers is not None:
        return knowledge.way.offers
    usual = allowed_column(knowledge.run)
    if usual in table.names and has_had_masks(knowledge.database, knowledge.listed):
        return usual
    return None


def _offered(table: Table, name: str | None, actions: Sequence[Action]) -> list[Mask]:
    """Each row's mask, from the column that lists its allowed actions."""
    if name is None:
        return [None] * len(table.rows)
    table.respell([name])
    if name not in table.names:
        raise Error(
            f"This policy was fitted with each row's allowed actions in {name!r}, and "
            f"{table.name} lacks that column. An empty cell in it allows every action."
        )
    return masks_of(table, name, actions)


class _Chooser:
    """It is greedy if it has nothing that `draws`."""

    def __init__(self, knowledge: OpenRun, policy: Policy, draws: Any, has_offers: bool) -> None:
        database, run = knowledge.database, knowledge.run
        self._listed = knowledge.listed
        self._known = None
        if not has_offers and knowledge.known_masks.are_needed:
            self._known = knowledge.known_masks
        self._remedy = (
            f"List each row's allowed actions in a column {allowed_column(run)!r}, or in one that "
            "--allowed names."
        )
        self._policy, self._draws, self._drawing = policy, draws, knowledge.way.drawing
        self._seen = SeenValues(database, run)
        self._cautions = {row.feature_id for row in database.rows("logs/read_cautions")}
        self._passing_over = "no support for {}"
        if run.learner == "simplified":  # It has its original's prohibitions, without the reasons.
            self._cautions = {each.feature_id for each in policy.prohibitions}
            self._passing_over = "{} is forbidden"

    def answer(
        self, state: State, scores: list[float], values: list[float], mask: Mask
    ) -> tuple[Any, ...]:
        policy, mask = self._policy, narrowed(mask, self._listed)
        if self._known is not None:
            mask = self._known.of(policy, state, self._listed, self._draws is None, self._remedy)
        allowed = policy.allowed(state, mask)
        best = best_actions(policy, state, scores, allowed)
        chosen, chance = best[0], 1.0
        doubts = [*self._passed_over(state, scores, mask, allowed), *self._seen.unseen(state)]
        if self._draws is not None:
            _, chances = policy.probabilities(state, allowed, self._drawing)
            chosen = draw_index(chances, self._draws.random())
            chance = chances[chosen]
        note = "; ".join([*doubts, *tie(policy, best)]) or None
        action = policy.actions[chosen]
        return action.value, action.name, values[chosen], chance, bool(doubts), note

    def _passed_over(
        self, state: State, scores: list[float], mask: Mask, allowed: Mask
    ) -> list[str]:
        """Name the best action that only a lack of support kept from being chosen."""
        policy = self._policy
        cautions = [p for p in policy.forbidding(state) if p.feature_id in self._cautions]
        if not cautions or allowed is None:
            return []
        lifted = {caution.forbids for caution in cautions}
        flags = "".join("1" if action in lifted else flag for action, flag in enumerate(allowed))
        wanted = best_actions(policy, state, scores, narrowed(flags, mask))
        best = next((caution for caution in cautions if caution.forbids in wanted), None)
        if best is None or best.forbids is None:
            return []
        where = f" where {rule_text(best.rule, policy.attributes)}" if best.rule else ""
        return [self._passing_over.format(policy.actions[best.forbids].name) + where]
