"""A log's steps in a run's own terms, with what the models of the log made of them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fcqldb.learners.base import Memory
from fcqldb.logs.reading.log import Log
from fcqldb.rules.policy import Mask
from fcqldb.spaces.actions import find_action
from fcqldb.spaces.reader import Reader
from fcqldb.spaces.values import State
from fcqldb.store.run import Run
from fcqldb.store.writer import OPEN

_CHUNK_VALUES = 200_000
ADJUSTMENTS = ["unit", "expected", "chance", "level", "weight", "lot"]


class SourceStep(NamedTuple):
    """One step of a log."""

    state: State
    action: int
    probability: float | None
    reward: float
    next_state: State
    ending: int
    mask: Mask
    next_mask: Mask
    row: int
    held_out: int
    adjustment: tuple[Any, ...]
    """Its row of `step_adjustment`, without the tick."""


def in_run_order(log: Log, run: Run) -> pd.DataFrame:
    """The steps and their masks with the run's indices of the actions. One that it lacks is -1."""
    found = (find_action(action, run.actions) for action in log.actions)
    indices = [-1 if index is None else index for index in found]

    def reordered(mask: str) -> str:
        flags = dict(zip(indices, mask, strict=True))
        return "".join(flags.get(index, "0") for index in range(len(run.actions)))

    steps = log.steps.assign(action=np.array(indices)[log.steps["action"].to_numpy()])
    for name in ("mask", "next_mask"):
        codes, masks = pd.factorize(steps[name])
        steps[name] = np.array([*map(reordered, masks), ""], object)[codes]
    return steps


def source_steps(log: Log, run: Run) -> Iterator[SourceStep]:
    """The steps of an adjusted log. Its columns are let go once they are read."""
    reader, every = Reader(run.observed), in_run_order(log, run)
    size = _CHUNK_VALUES // (len(run.observed) + 1)
    for first in range(0, len(every), size):
        steps = every.iloc[first : first + size]
        now, then = steps["state"].to_numpy(), steps["next_state"].to_numpy()
        seen = reader.read_columns(log.columns, now) if log.columns else [()] * len(now)
        is_same = np.array_equal(now, then) or not log.columns
        units, *others = (steps[name].tolist() for name in ADJUSTMENTS)
        yield from map(
            SourceStep,
            seen,
            steps["action"].tolist(),
            [None if chance != chance else chance for chance in steps["probability"].tolist()],
            steps["reward"].tolist(),
            seen if is_same else reader.read_columns(log.columns, then),
            *(steps[name].tolist() for name in ("ending", "mask", "next_mask", "row", "held_out")),
            zip([unit or None for unit in units], *others, strict=True),
        )
    log.columns.clear()


def remembering(steps: Iterable[SourceStep], memory: Memory | None) -> Iterator[SourceStep]:
    """The steps with whole states: what was observed, and what a memory adds to that."""
    if memory is None:
        yield from steps
        return
    remembered: State | None = None
    for step in steps:
        state = memory.start(step.state, 0.0) if remembered is None else (*step.state, *remembered)
        after = memory.advance(state, step.action, step.reward, step.next_state, 0.0)
        remembered = after[len(step.state) :] if step.ending == OPEN else None
        yield step._replace(state=state, next_state=after)
