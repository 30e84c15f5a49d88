"""What a fit tells its user: how the log was read, the rules' evidence, and the verdict."""

from collections.abc import Iterator
from textwrap import wrap

import pandas as pd

from fcqldb.logs.assessing.estimates import Interval
from fcqldb.training.open_run import OpenRun
from fcqldb.training.policy_text import printed_lines

Section = tuple[list[str], pd.DataFrame | None]
"""Lines of text, and the table under them."""


def sections(knowledge: OpenRun, most_rows: int) -> Iterator[Section]:
    """The summary of the last log that a knowledge base took in."""
    database = knowledge.database
    last = database.row("logs/summarise_last_log")
    others = f" It is log {last.source_id} of this file." if last.source_id > 1 else ""
    yield (
        [f"{last.source}: {last.rows:,} rows, {last.held_out_rows:,} of them held out.{others}"],
        database.frame("logs/list_columns"),
    )
    yield ["The policy:", *printed_lines(knowledge, most_rows)], None
    title = "What each rule's action gains over another."
    effects = database.frame("logs/list_contrasts")
    yield [title + _rest(effects, most_rows, "contrasts")], effects.head(most_rows)
    yield verdict_lines(database.frame("logs/read_last_estimate")), None


def _rest(rows: pd.DataFrame, most_rows: int, view: str) -> str:
    more = len(rows) - most_rows
    return f" The view `{view}` has {more:,} more rows." if more > 0 else ""


def verdict_lines(estimates: pd.DataFrame) -> list[str]:
    """A row of `policy_estimates` as text."""
    if estimates.empty:
        return ["Verdict: too little evidence of any gain, as under two units were held out."]
    found = estimates.iloc[0]
    units = f" of {found['units']:,} units" if found["units"] != found["episodes"] else ""
    lines = [
        f"On {found['episodes']:,} episodes{units}, with an effective sample size of "
        f"{found['effective_sample_size']:,.0f} and propensities {found['propensities']}:"
    ]
    shown = {
        "these rules": ("policy_value", ""),
        "logging policy": ("logging_value", "logging_"),
        "gain": ("gain", "gain_"),
    }
    if pd.notna(found["log_gain"]) and found["log_gain"] != found["gain"]:
        shown["gain in this log alone"] = ("log_gain", "log_gain_")
    if found["targeting_ci95_low"] != found["targeting_ci95_high"]:
        shown[f"gain over always {found['best_single_action']}"] = ("targeting_gain", "targeting_")
    for label, (value, prefix) in shown.items():
        interval = Interval(*found[[value, f"{prefix}ci95_low", f"{prefix}ci95_high"]])
        lines.append(f"  {label:{max(map(len, shown))}}  {interval}")
    return [*lines, f"Verdict: {found['verdict']}.", *wrap(found["remarks"], 100)]
