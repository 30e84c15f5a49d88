"""The results of `evaluate` and `assess`, which a file does not hold, as the page shows them."""

from typing import Any

import pandas as pd

from fcqldb.errors import Error
from fcqldb.training.evaluation import PER_STEP
from fcqldb.training.yardsticks import yardstick_sentence


def evaluation_figures(played: pd.DataFrame, measure: str) -> dict[str, Any]:
    """The score with its interval and yardsticks. `measure` is that of the run's training."""
    if not isinstance(played, pd.DataFrame) or "mean_return" not in played.attrs or played.empty:
        raise Error("evaluation= takes the DataFrame that evaluate() returns.")
    found = played.attrs
    per_step = measure != "return" and "terminated" not in set(played["ending"])
    names = PER_STEP if per_step else ("mean_return", "ci95_low", "ci95_high")
    mean, low, high = (found[name] for name in names)
    return {
        "measure": "reward a step" if per_step else "return",
        "episodes": len(played),
        "way": played["policy"].iloc[0],
        "mean": mean,
        "low": None if pd.isna(low) else low,
        "high": high,
        "yardsticks": yardstick_sentence(found, per_step) if "chance_return" in found else None,
    }


def assessment_row(estimates: pd.DataFrame) -> dict[Any, Any]:
    """The one row, with None for NaN as the view `policy_estimates` has it."""
    if not isinstance(estimates, pd.DataFrame) or "verdict" not in estimates or len(estimates) != 1:
        raise Error("assessment= takes the DataFrame that assess() returns.")
    (row,) = estimates.to_dict("records")
    return {name: None if pd.isna(value) else value for name, value in row.items()}
