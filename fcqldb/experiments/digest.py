"""What the summary keeps of one run. Its size does not grow with the run's length."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fcqldb.errors import Error
from fcqldb.knowledge import KnowledgeBase

Rows = list[tuple[Any, ...]]


@dataclass
class Digest:
    """A run's totals, and its rows for each of the summary's other tables."""

    totals: dict[str, Any]
    tables: dict[str, Rows] = field(default_factory=dict)


def digest_of(knowledge: KnowledgeBase, last: int, measures: Sequence[str] = ()) -> Digest:
    """Read a run at one moment, also while it trains."""
    database = knowledge.database
    with database.transaction():
        totals = knowledge.summary(last)
        totals["final_return"] = totals["recent_return"]
        totals["seed"] = knowledge.run.seed
        tables = {
            "run_setting": database.rows("experiments/read_settings"),
            "run_block": database.rows("experiments/read_blocks"),
            "run_feature": database.rows("experiments/read_features"),
            "run_measure": list(_measure(knowledge, measures).items()),
        }
        if totals["measure"] != "return":
            tables["run_rate"] = [(totals["recent_reward_per_step"],)]
            tables["run_reward_block"] = database.rows(
                "experiments/read_reward_blocks", steps=totals["steps"]
            )
    # Plain tuples can be sent from one process to another.
    return Digest(totals, {name: list(map(tuple, rows)) for name, rows in tables.items()})


def _measure(knowledge: KnowledgeBase, measures: Sequence[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for text in measures:
        frame = knowledge.sql(text)
        if len(frame) != 1:
            raise Error(f"A measure must give one row, and {text!r:.80} gives {len(frame)}.")
        for name, column in frame.items():
            if name in found:
                raise Error(f"Two measures are named {name!r}.")
            found[str(name)] = column.tolist()[0]
    return found
