"""Do again, from the stored rows alone, what logs did to a run. `verify` compares the results."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from fcqldb.logs.absorbing import Source, absorb, add_actions, record_event
from fcqldb.logs.assessing.decisions import Use
from fcqldb.logs.steps import ADJUSTMENTS, SourceStep
from fcqldb.store.database import Database
from fcqldb.store.run import read_run
from fcqldb.training.loop import Loop, name_actions

_CHUNK_STEPS = 50_000


def redo(logged: Database, loop: Loop, log_event_id: int, steps: Iterator[Any]) -> Loop:
    """Repeat one event, and return the loop to go on with. `steps` is the rest of the step log."""
    events = logged.rows("logs/read_log_events")
    (event,) = [each for each in events if each.log_event_id == log_event_id]
    if event.kind == "actions":
        later = [e.subject for e in events if e.kind == "actions" and e.log_event_id > log_event_id]
        loop = add_actions(loop, read_run(logged).actions[event.subject : min(later, default=None)])
        loop = name_actions(logged, loop)
    elif event.kind == "exploring":
        record_event(loop.store, event.kind, event.subject)
        loop = name_actions(logged, loop)
    else:
        (log,) = [row for row in logged.rows("logs/read_sources") if row.source_id == event.subject]
        source = Source(*(getattr(log, name) for name in Source._fields))
        rows = logged.rows("logs/read_uses_of_log", source_id=source.source_id)
        uses = [Use(*row) for row in rows]
        absorb(
            loop, source, uses, _source_steps(logged, loop, steps, log.first_tick, log.last_tick)
        )
    return loop


def _source_steps(
    logged: Database, loop: Loop, steps: Iterator[Any], first: int, last: int
) -> Iterator[SourceStep]:
    observed = loop.store.policy.observed
    for start in range(first, last + 1, _CHUNK_STEPS):
        end = min(start + _CHUNK_STEPS - 1, last)
        rows = logged.rows("logs/read_source_rows", first=start, last=end)
        for step, row in zip(islice(steps, end - start + 1), rows, strict=True):
            yield SourceStep(
                step.state[:observed], step.action, step.probability, step.reward,
                step.next_state[:observed], step.ending, step.mask, step.next_mask,
                row.row_number, row.held_out, tuple(getattr(row, name) for name in ADJUSTMENTS),
            )  # fmt: skip
