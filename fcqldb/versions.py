"""The versions that a run records at each start, and that `verify` compares with its own."""

import platform
import sqlite3
from functools import cache

__version__ = "0.3.0.dev0"


@cache
def versions() -> str:
    """Those of this package, the libraries that it learns with, Python and SQLite."""
    from importlib.metadata import version  # It is slow to import, and most commands need none.

    libraries = [f"{name} {version(name)}" for name in ("gymnasium", "numpy", "scipy")]
    packages = [f"fcqldb {__version__}", *libraries]
    return ", ".join(
        [*packages, f"Python {platform.python_version()}", f"SQLite {sqlite3.sqlite_version}"]
    )


@cache
def arithmetic() -> str:
    """Text that is the same in two processes only if they round alike.

    Versions do not tell that, as the libraries choose their routines by processor. So it also has
    a checksum of what those routines give.
    """
    import math
    import zlib

    import numpy as np

    numbers = 1 / np.arange(1.0, 3072.0, 0.75)[:4087].reshape(61, 67)
    square = numbers[:, :24].T @ numbers[:, :24] + np.eye(24)
    singles = numbers.astype(np.float32)
    results = [
        square, numbers @ numbers[0], numbers[:, 0] @ numbers, np.linalg.inv(square),
        [row @ row for row in numbers], np.exp(numbers), np.log(numbers),
        [math.exp(number) + math.log(number) for number in numbers.ravel()],
        singles @ singles.T, singles @ singles[:5].T, np.cos(99 * singles), np.cos(99 * numbers),
        np.linalg.cholesky(square),
    ]  # fmt: skip
    checksum = zlib.crc32(b"".join(np.array(result).tobytes() for result in results))
    return f"{versions()}, rounding {checksum:08x}"
