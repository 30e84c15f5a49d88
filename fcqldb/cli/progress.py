"""Show on a terminal what long work is doing. The library reports that through `logging`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn


class _Stages(logging.Handler):
    def __init__(self, line: Progress, first: str) -> None:
        super().__init__()
        self._line, self._task = line, line.add_task(first, total=None)

    def emit(self, record: logging.LogRecord) -> None:
        self._line.update(self._task, description=record.getMessage())


@contextmanager
def showing_progress(first: str) -> Iterator[None]:
    """One line with the time so far and the latest stage, which is gone when the work ends."""
    console, logger = Console(stderr=True), logging.getLogger("fcqldb")
    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=4,
        disable=not console.is_terminal,
    ) as line:  # fmt: skip
        stages, level = _Stages(line, first), logger.level
        logger.addHandler(stages)
        logger.setLevel(logging.INFO)
        try:
            yield
        finally:
            logger.removeHandler(stages)
            logger.setLevel(level)
