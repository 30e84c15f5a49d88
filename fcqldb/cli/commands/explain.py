"""`fcqldb explain`."""

from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_answer
from fcqldb.errors import Error


def explain(
    database: options.DatabasePath,
    observation: Annotated[
        list[str] | None,
        typer.Argument(help="NAME=VALUE for each attribute, or one observation as JSON."),
    ] = None,
    episode: Annotated[int | None, typer.Option(min=1, help="A logged step's episode.")] = None,
    step: Annotated[int | None, typer.Option(min=1, help="Its step. [default: 1]")] = None,
    key: Annotated[str | None, typer.Option(help="A live decision's key.")] = None,
    mask: Annotated[
        str | None, typer.Option(metavar="1101", help="A 1 for each allowed action, else a 0.")
    ] = None,
    as_of: options.AsOf = None,
    form: options.OutputFormat = Format.TABLE,
    section: options.Section = None,
) -> None:
    """Say why the policy chooses as it does, for an observation, a logged step or a key."""
    if mask is not None and (not mask or set(mask) - {"0", "1"}):
        raise Error(f"--mask takes a 0 or a 1 for each action, such as 1101, not {mask!r}.")
    with options.open_knowledge(database, as_of) as knowledge:
        # A plain A/B test has nothing to observe.
        is_logged = episode is not None or key is not None
        if bool(observation) == is_logged and (observation or knowledge.run.observed):
            raise Error(
                "Give either an observation, as NAME=VALUE pairs, --key, or --episode and --step."
            )
        explanation = knowledge.explain(
            None if is_logged else options.observation(observation or []),
            action_mask=None if mask is None else [int(flag) for flag in mask],
            episode=episode,
            step=step,
            key=key,
        )
    print_answer(explanation, form, section)
