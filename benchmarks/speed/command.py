"""`python -m benchmarks speed`: time every job beside its peer. Run it on an idle machine."""

import os
from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import ONE_THREAD
from benchmarks.parts import run_parts
from benchmarks.speed import commands, learning, tables

PARTS = [
    learning.maze,
    learning.taxi,
    learning.live,
    learning.growth,
    tables.fit,
    tables.hillstrom,
    tables.size,
    tables.predict,
    commands.start,
    commands.everything,
]


def main(parts: Sequence[str], seeds: Sequence[int], data: Path | None) -> None:
    """Print a table for each part."""
    os.environ.update(ONE_THREAD)  # For new processes, and for libraries that are not yet loaded.
    with threadpool_limits(1):
        run_parts(PARTS, parts, seeds, data)
