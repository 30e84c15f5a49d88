"""CPU time beside each peer, over equal work."""

import time
from collections.abc import Callable
from typing import Any


def race(job: str, ours: float, peer: str, theirs: float, remark: str = "") -> dict[str, Any]:
    """A row with the CPU seconds of fcqldb and of what it is compared with."""
    figures = {"CPU s": ours, "beside": peer, "its CPU s": theirs, "ratio": ours / theirs}
    return {"job": job, **figures, "remark": remark}


def seconds(job: Callable[..., object], *arguments: object, **options: object) -> float:
    """The CPU time of one call."""
    started = time.process_time()
    job(*arguments, **options)
    return time.process_time() - started
