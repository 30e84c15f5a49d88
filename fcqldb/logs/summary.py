"""What a fit tells its user: how the log was read, the rules' evidence, and the verdict."""

from collections.abc import Iterator

import pandas as pd

from fcqldb.training.open_run import OpenRun

Section = tuple[list[str], pd.DataFrame | None]
"""Lines of text, and the table under them."""


def sections(knowledge: OpenRun, most_rows: int) -> Iterator[Section]:
    """The summary of the last log that a knowledge base took in."""
    database = knowledge.database
    last = database.row("logs/summarise_last_log")
    others = f" The evidence below covers all {last.source_id} logs." if last.source_id > 1 else ""
    yield (
        [f"{last.source}: {last.rows:,} rows, {last.held_out_rows:,} of them held out.{others}"],
        database.frame("logs/list_columns"),
    )
    sizes = knowledge.summary()
    title = f"Features: {sizes['features']:,}. The matching rules' effects add to a baseline."
    if sizes["table_states"]:
        title += f" {sizes['table_states']:,} often-seen states add a correction from `q_values`."
    effects = database.frame("logs/list_effects")
    yield [title + _rest(effects, most_rows, "evidence")], effects.head(most_rows)
    cautions = database.frame("logs/list_cautions")
    if len(cautions):
        title = "Not recommended, for lack of support in the log."
        yield [title + _rest(cautions, most_rows, "cautions")], cautions.head(most_rows)
    yield _verdict(database.frame("logs/read_last_estimate")), None


def _rest(rows: pd.DataFrame, most_rows: int, view: str) -> str:
    more = len(rows) - most_rows
    return f" The view `{view}` has {more:,} more rows." if more > 0 else ""


def _verdict(estimates: pd.DataFrame) -> list[str]:
    if estimates.empty:
        return ["Verdict: too little evidence of any gain, as under two episodes were held out."]
    found = estimates.iloc[0]

    def interval(value: str, prefix: str) -> str:
        low, high = found[f"{prefix}ci95_low"], found[f"{prefix}ci95_high"]
        return f"{found[value]:.4g} (95% interval {low:.4g} to {high:.4g})"

    return [
        f"On {found['episodes']:,} held-out episodes, with an effective sample size of "
        f"{found['effective_sample_size']:,.0f} and propensities {found['propensities']}:",
        f"  these rules     {interval('policy_value', '')}",
        f"  logging policy  {interval('logging_value', 'logging_')}",
        f"  gain            {interval('gain', 'gain_')}",
        f"Verdict: {found['verdict']}.",
    ]
