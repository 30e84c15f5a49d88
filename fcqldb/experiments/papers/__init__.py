"""The papers' experiments. Each module is one paper, and has a function `reproduce`."""

import pkgutil
from typing import TYPE_CHECKING, Any

from fcqldb.errors import unknown

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd


def reproduce(
    paper: str, directory: "Path", runs: int | None = None, **options: Any
) -> dict[str, "pd.DataFrame"]:
    """Run a paper's experiments into a folder, and return its tables by their titles.

    `runs` is the number of seeds, by default the paper's. The options are those of `run_jobs`.
    """
    modules = {found.name.replace("_", "-"): found.name for found in pkgutil.iter_modules(__path__)}
    if paper not in modules:
        raise unknown("paper", paper, modules)
    experiment = pkgutil.resolve_name(f"{__name__}.{modules[paper]}:reproduce")
    tables: dict[str, pd.DataFrame] = experiment(directory, runs, **options)
    return tables
