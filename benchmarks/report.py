"""Time `report` and the SQL export on long runs, in CPU seconds once Python has started."""

from pathlib import Path
from time import process_time
from typing import Any

import pandas as pd

import fcqldb
from fcqldb.terminal import table_text

RUNS = [
    ("fcqldb/FoodMaze-v0", "fitted"),
    ("fcqldb/FoodMaze-v0", "fcql"),
    ("fcqldb/FoodMaze-v0", "q-learning"),
    ("fcqldb/Multiplexer-v0", "q-learning"),  # A million episodes.
]


def measure(folder: Path, env: str, learner: str, steps: int) -> dict[str, Any]:
    """Train one run and time what is written from it."""
    path = folder / f"{env.removeprefix('fcqldb/')}-{learner}.db"
    with fcqldb.Agent(path, env, learner) as agent:
        agent.learn(steps=steps)
    start = process_time()
    with fcqldb.open(path) as knowledge:
        page = knowledge.report(path.with_suffix(".html"), overwrite=True)
        reported = process_time()
        sql = knowledge.export("sql")
        exported = process_time()
    return {
        "run": path.stem,
        "report_seconds": round(reported - start, 2),
        "report_kb": page.stat().st_size // 1000,
        "export_seconds": round(exported - reported, 2),
        "export_kb": len(sql) // 1000,
    }


def main(folder: Path, steps: int) -> None:
    """Train the runs in `folder`, or resume those that are there, and print a row for each."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = [measure(folder, *run, steps) for run in RUNS]
    print(table_text(pd.DataFrame(rows)))
