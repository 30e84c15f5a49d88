"""The options of the commands that make many runs."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

Directory = Annotated[Path, typer.Argument(metavar="DIR", help="The folder for the results.")]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Local processes. [default: one a processor]")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask cluster instead.")
]


@contextmanager
def resumable() -> Iterator[None]:
    """Say how to go on after Ctrl-C or SIGTERM, each of which also winds up the workers."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        print("Stopped. Repeat the command to resume.", file=sys.stderr)
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)
