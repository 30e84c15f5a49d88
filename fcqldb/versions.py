"""The versions that a run records at each start, and that `verify` compares with its own."""

import platform
import sqlite3
from importlib.metadata import version


def versions() -> str:
    """Those of this package, the libraries that it learns with, Python and SQLite."""
    packages = [f"{name} {version(name)}" for name in ("fcqldb", "gymnasium", "numpy", "scipy")]
    return ", ".join(
        [*packages, f"Python {platform.python_version()}", f"SQLite {sqlite3.sqlite_version}"]
    )
