"""Take a log's steps into a run, fit them, and record the evidence. No file is needed here."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fcqldb.errors import Error
from fcqldb.learners.fitted import Fitted
from fcqldb.learners.fitted.changes import Change
from fcqldb.limits import MAX_ACTIONS
from fcqldb.logs.assessing import caution
from fcqldb.logs.assessing.contrasts import Comparer, Disagreement
from fcqldb.logs.assessing.decisions import Decider, Use, ask
from fcqldb.logs.assessing.evidence import evidence_rows, value_rows
from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.logs.assessing.verdicts import Assessment
from fcqldb.logs.steps import SourceStep, remembering
from fcqldb.rules.columns import alike
from fcqldb.rules.policy import LOG
from fcqldb.spaces.actions import Action
from fcqldb.store.turns import read_published
from fcqldb.store.writer import Store
from fcqldb.tables.table import Array
from fcqldb.training.loop import Loop

_report = logging.getLogger(__name__).info
_FLUSH_VALUES = 200_000
_SURE = 10.0
"""In nats. A lesser disagreement is reported, but sets no evidence aside."""
_LEANS_ON_ALL = "The rules rest on all the logs."
_LEANS_ON_LATEST = (
    "It is taken to be the newer, so there the rules rest on it alone, as does the estimate. The "
    "view `changes` has the rest."
)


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
    record_event(store, "actions", known)
    loop = Loop(store.database)
    with loop.store.between_steps():
        for index in range(known, known + len(actions)):
            caution.forbid_new_action(loop.store, index)
    return loop


def record_event(store: Store, kind: str, subject: int) -> None:
    """Add a row to `log_event`, so that a replay does the same at this point."""
    place = {"tick": store.tick, "finished_episodes": store.finished_episodes}
    store.database.rows("logs/write_log_event", kind=kind, subject=subject, **place)


def absorb(
    loop: Loop, source: Source, uses: Sequence[Use], steps: Iterable[SourceStep]
) -> list[str]:
    """In a transaction, write a log's steps and all that follows from them. Returns any notes."""
    store, database, learner = loop.store, loop.store.database, loop.learner
    assert isinstance(learner, Fitted)
    loop.abandon()
    record_event(store, "fit", source.source_id)
    first_tick = store.tick + 1
    database.insert("source", [source[:3]])
    database.insert("log_use", [(source.source_id, *use) for use in uses])
    before = _decider(store) if store.tick else None
    held_out = _write_steps(loop, source.source_id, steps)
    database.insert("log_fit", [(source.source_id, *source[3:], first_tick, store.tick, held_out)])

    log = StoredSteps(store, learner.replay.states)
    _report("Looking for actions that the log does not support")
    cautions = caution.Cautions(store, log, source.min_support)
    cautions.lift_supported()
    cautions.forbid_in_gaps()
    discount, latest = learner.settings.discount, log.sources == source.source_id
    learner.settle()
    found = [] if before is None else _disagreements(before, _decider(store), log, latest, discount)
    changes = [Change(first_tick - 1, *d[1:5], d.nats) for d in found if d.nats > _SURE]
    if changes and database.row("store/read_retention").first_kept_tick == 1:
        log.adjusted &= latest
        learner.settle(changes)
    _report("Weighing the evidence for the rules")
    cautions.forbid_under_features()

    decider, uses = _decider(store), [Use(*row) for row in database.rows("logs/read_uses")]
    assessment = Assessment(decider, log, discount, uses)
    leaning = _LEANS_ON_ALL if log.adjusted[~latest].any() else _LEANS_ON_LATEST
    notes = [f"This log disagrees with the earlier ones. {d.text} {leaning}" for d in found[:1]]
    record_assessment(store, assessment, source.source_id, source.name, notes)
    for table, rows in (
        ("log_value", value_rows(log)),
        ("log_evidence", evidence_rows(database, decider, log, assessment.answers, discount)),
    ):
        database.insert(table, [(source.source_id, *row) for row in rows])
    return notes


def _disagreements(
    before: Decider, after: Decider, log: StoredSteps, latest: Array, discount: float
) -> list[Disagreement]:
    """Where the latest log differs from the others, by the rules of before it and of after it.

    Rows are compared only if the rules of after it treat them alike. A log of other people is then
    no change, since those rules tell the people apart.
    """
    contrasts, deciders = Comparer(log, discount), (before, after)
    asked = [(each.policy, ask(each, log)) for each in deciders]
    _, answers = asked[-1]
    kinds = alike(np.array(list(answers.deciding.values())))[answers.groups]
    kinds = pd.factorize(kinds * log.action_count + answers.greedy)[0]
    return contrasts.disagreements(latest, kinds, asked)


def _decider(store: Store) -> Decider:
    store.flush()
    return Decider.of(store.database, read_published(store.database, store.run))


def record_assessment(
    store: Store, assessment: Assessment, source_id: int | None, name: str, remarks: Sequence[str]
) -> None:
    """Write the policy's estimate, if there is one, and its rules' contrasts."""
    if (found := assessment.estimate(remarks)) is not None:
        store.database.insert("policy_estimate", [(store.tick, source_id, name, *found.values())])
    store.database.insert("contrast", [(store.tick, *row) for row in assessment.contrast_rows()])


def _write_steps(loop: Loop, source_id: int, steps: Iterable[SourceStep]) -> int:
    """Log the steps, and return how many are held out."""
    store = loop.store
    source_rows, held_out_rows = store.buffers["source_row"], 0
    adjustments = store.buffers["step_adjustment"]
    flush_at = _FLUSH_VALUES // (len(store.run.attributes) + 3)
    for step in remembering(steps, loop.memory):
        store.log_step(*step[:6], LOG, step.mask, step.next_mask)
        source_rows.append((store.tick, source_id, step.row, step.held_out))
        adjustments.append((store.tick, *step.adjustment))
        held_out_rows += step.held_out
        if len(source_rows) >= flush_at:
            _report(f"Stored {store.tick:,} steps")
            store.flush()
            if store.database.sealer:
                store.database.sealer.link()  # Or it would hold every row until the commit.
    store.flush()
    return held_out_rows
