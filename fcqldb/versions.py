"""The versions that a run records at each start, and that `verify` compares with its own."""

import platform
import sqlite3

__version__ = "0.1.0"


def versions() -> str:
    """Those of this package, the libraries that it learns with, Python and SQLite."""
    from importlib.metadata import version  # It is slow to import, and most commands need none.

    libraries = [f"{name} {version(name)}" for name in ("gymnasium", "numpy", "scipy")]
    packages = [f"fcqldb {__version__}", *libraries]
    return ", ".join(
        [*packages, f"Python {platform.python_version()}", f"SQLite {sqlite3.sqlite_version}"]
    )
