"""The options that say what the columns of a log mean. `fit` and `assess` share them."""

from typing import Annotated, Any

import typer

from fcqldb.errors import Error


def column(help_text: str, *names: str) -> Any:
    """An option that names a column."""
    return typer.Option(*names, metavar="COL", help=help_text)


Source = typer.Argument(
    metavar="FILE", help="CSV, Parquet, Excel, a database URL, a Minari folder or a run."
)
Action = Annotated[str | None, column("What was done.")]
Reward = Annotated[str | None, column("How well it went; more is better.")]
Propensity = Annotated[str | None, column("The probability that the action had.")]
Ignore = Annotated[list[str] | None, column("Leave this column out.")]
Adjust = Annotated[list[str] | None, column("Allow for this column, but make no rules from it.")]
Unit = Annotated[str | None, column("Rows with one value, such as a customer's, belong together.")]
KnownBefore = Annotated[
    list[str] | None, column("Trust that this column was known before the decision.")
]
Allowed = Annotated[str | None, column("Lists the actions that a row had, as a|b.")]
Cost = Annotated[
    list[str] | None,
    typer.Option(metavar="ACTION=COST", help="Subtract COST from each reward of ACTION."),
]
Key = Annotated[
    list[str] | None, column("Tells one row from another, or `new` if all rows are new.")
]
Episode = Annotated[str | None, column("The sequence that a row is part of.")]
Order = Annotated[str | None, column("Sorts an episode's rows.")]
NextPrefix = Annotated[
    str | None, typer.Option(metavar="TEXT", help="How next-state columns start, as next_.")
]
Terminated = Annotated[str | None, column("True where nothing can follow.")]
Truncated = Annotated[str | None, column("True where an episode was cut short.")]
Ends = Annotated[
    str | None, typer.Option(metavar="HOW", help="terminated or truncated, where no column says.")
]


def keywords(context: typer.Context, *others: str) -> dict[str, Any]:
    """Each option but the `others`, as the keyword of the same name."""
    given = {k: v for k, v in context.params.items() if k not in ("database", "file", *others)}
    return given | {"cost": dict(map(_cost, given["cost"] or ()))}


def _cost(text: str) -> tuple[str, float]:
    action, is_pair, amount = text.rpartition("=")
    try:
        return action, float(amount if is_pair else "")
    except ValueError:
        raise Error(f"--cost takes an action and a number, as mail=0.07, not {text!r}.") from None
