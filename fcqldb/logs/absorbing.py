"""Take a log's steps into a run, fit them, and record the evidence. No file is needed here."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fcqldb.errors import Error
from fcqldb.learners.fitted import Fitted
from fcqldb.limits import MAX_ACTIONS
from fcqldb.logs.assessing import caution
from fcqldb.logs.assessing.estimates import estimate_row
from fcqldb.logs.assessing.evidence import evidence_rows, value_rows
from fcqldb.logs.assessing.regions import propensities
from fcqldb.logs.assessing.scoring import score_steps
from fcqldb.logs.assessing.stored import StateColumns, StoredSteps
from fcqldb.rules.policy import LOG, Mask
from fcqldb.spaces.actions import Action
from fcqldb.spaces.values import State
from fcqldb.store.writer import OPEN, Store
from fcqldb.training.loop import Loop

_FLUSH_VALUES = 200_000
_INCOMPLETE = (
    "The log chose its actions in too intricate a way to map fully. Caution covers the largest "
    "regions, and in smaller ones an action may be recommended without support."
)

SourceStep = tuple[State, int, float | None, float, State, int, Mask, Mask, int, int]
"""Observed state, action, probability, reward, next state, ending, masks, row, held out."""


class Source(NamedTuple):
    """What is known of a log besides its steps."""

    source_id: int
    name: str
    sha256: str
    content_sha256: str
    steps: int
    min_support: int


def add_actions(loop: Loop, actions: Sequence[Action]) -> Loop:
    """Give a run more actions, forbidden until something supports them. Use the new loop."""
    store, known = loop.store, len(loop.store.run.actions)
    if not actions:
        return loop
    if known + len(actions) > MAX_ACTIONS:
        raise Error(f"That would make more than the limit of {MAX_ACTIONS:,} actions.")
    store.flush()
    for index, action in enumerate(actions, start=known):
        store.database.insert("action", [(index, action.value, action.name, action.vector)])
    _record(store, "actions", known)
    loop = Loop(store.database)
    with loop.store.between_steps():
        for index in range(known, known + len(actions)):
            caution.forbid_new_action(loop.store, index)
    return loop


def _record(store: Store, kind: str, subject: int | None) -> None:
    place = {"tick": store.tick, "finished_episodes": store.finished_episodes}
    store.database.rows("logs/write_log_event", kind=kind, subject=subject, **place)


def absorb(loop: Loop, source: Source, steps: Iterable[SourceStep]) -> list[str]:
    """In a transaction, write a log's steps and all that follows from them. Returns any notes."""
    store, database, learner = loop.store, loop.store.database, loop.learner
    assert isinstance(learner, Fitted)
    loop.abandon()
    _record(store, "fit", source.source_id)
    first_tick = store.tick + 1
    database.insert("source", [source[:3]])
    columns = StateColumns(store)
    held_out = _write_steps(loop, source.source_id, steps, columns)
    database.insert("log_fit", [(source.source_id, *source[3:], first_tick, store.tick, held_out)])

    log = StoredSteps(store, columns)
    cautions = caution.Cautions(store, log, source.min_support)
    cautions.lift_supported()
    cautions.forbid_in_gaps()
    chances = propensities(database, log, [each.rule for each in cautions.live])
    learner.settle()
    cautions.forbid_under_features()

    discount = learner.settings.discount
    scores = score_steps(store, log, discount)
    estimate = estimate_row(log, scores, chances, discount)
    for table, rows in (
        ("log_value", value_rows(log)),
        ("log_evidence", evidence_rows(store, log, scores)),
        ("log_estimate", [estimate] if estimate else []),
    ):
        database.insert(table, [(source.source_id, *row) for row in rows])
    store.flush()
    return [] if cautions.is_complete else [_INCOMPLETE]


def _write_steps(
    loop: Loop, source_id: int, steps: Iterable[SourceStep], columns: StateColumns
) -> int:
    """Log the steps, and return how many are held out."""
    store, memory = loop.store, loop.memory
    source_rows, held_out_rows = store.buffers["source_row"], 0
    flush_at = _FLUSH_VALUES // len(store.run.attributes)
    remembered: State = ()
    states: dict[int, State] = {}
    for state, action, chance, reward, next_state, ending, mask, next_mask, row, held_out in steps:
        if memory is not None:
            is_first = store.ending != OPEN
            state = memory.start(state, 0.0) if is_first else (*state, *remembered)
            next_state = memory.advance(state, action, reward, next_state, 0.0)
            remembered = next_state[store.policy.observed :]
        store.log_step(state, action, chance, reward, next_state, ending, LOG, mask, next_mask)
        source_rows.append((store.tick, source_id, row, held_out))
        held_out_rows += held_out
        states[store.state_ids[state]] = state
        if len(source_rows) >= flush_at:
            store.flush()
            if store.database.sealer:
                store.database.sealer.link()  # Or it would hold every row until the commit.
            columns.add(states)
            states.clear()
    store.flush()
    return held_out_rows
