"""The papers' experiments. Each module is one paper, with `RUNS`, `jobs` and `write_results`."""

import pkgutil
from pathlib import Path
from typing import Any

import pandas as pd

from fcqldb.errors import unknown
from fcqldb.experiments.runner import run_jobs


def reproduce(
    paper: str, directory: Path, runs: int | None = None, **options: Any
) -> dict[str, pd.DataFrame]:
    """Run a paper's experiments into a folder, and return its tables by their titles.

    `runs` is the number of seeds, by default the paper's. The options are those of `run_jobs`.
    """
    modules = {found.name.replace("_", "-"): found.name for found in pkgutil.iter_modules(__path__)}
    if paper not in modules:
        raise unknown("paper", paper, modules)
    experiment = pkgutil.resolve_name(f"{__name__}.{modules[paper]}")
    summary = run_jobs(experiment.jobs(runs or experiment.RUNS), directory, **options)
    tables: dict[str, pd.DataFrame] = experiment.write_results(summary)
    return tables
