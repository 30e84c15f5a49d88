"""Do again, from the stored rows alone, what logs did to a run. `verify` compares the results."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from fcqldb.logs.absorbing import Source, SourceStep, absorb, add_actions, lift_caution_to_explore
from fcqldb.store.database import Database
from fcqldb.store.run import read_run
from fcqldb.training.loop import Loop

_CHUNK_STEPS = 50_000


def redo(logged: Database, loop: Loop, log_event_id: int, steps: Iterator[Any]) -> Loop:
    """Repeat one event, and return the loop to go on with. `steps` is the rest of the step log."""
    events = logged.rows("logs/read_log_events")
    ((kind, subject),) = [event[1:] for event in events if event[0] == log_event_id]
    if kind == "exploring":
        lift_caution_to_explore(loop)
    elif kind == "actions":
        later = [n for each, k, n in events if k == "actions" and each > log_event_id]
        loop = add_actions(loop, read_run(logged).actions[subject : min(later, default=None)])
    else:
        ((*source, first, last),) = [r for r in logged.rows("logs/read_sources") if r[0] == subject]
        absorb(loop, Source(*source), _source_steps(logged, loop, steps, first, last))
    return loop


def _source_steps(
    logged: Database, loop: Loop, steps: Iterator[Any], first: int, last: int
) -> Iterator[SourceStep]:
    observed = loop.store.policy.observed
    for start in range(first, last + 1, _CHUNK_STEPS):
        end = min(start + _CHUNK_STEPS - 1, last)
        rows = logged.rows("logs/read_source_rows", first=start, last=end)
        for step, (row, held_out) in zip(islice(steps, end - start + 1), rows, strict=True):
            yield (
                step.state[:observed], step.action, step.probability, step.reward,
                step.next_state[:observed], step.ending, step.mask, step.next_mask, row, held_out,
            )  # fmt: skip
