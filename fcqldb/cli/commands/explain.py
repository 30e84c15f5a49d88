"""`fcqldb explain`."""

import json
from typing import Annotated, Any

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
    mask: Annotated[
        str | None, typer.Option(metavar="1101", help="A 1 for each allowed action, else a 0.")
    ] = None,
    as_of: options.AsOf = None,
    form: options.OutputFormat = Format.TABLE,
    section: options.Section = None,
) -> None:
    """Say why the policy chooses as it does, for an observation or at a logged step."""
    if mask is not None and (not mask or set(mask) - {"0", "1"}):
        raise Error(f"--mask takes a 0 or a 1 for each action, such as 1101, not {mask!r}.")
    with options.open_knowledge(database, as_of) as knowledge:
        # A plain A/B test has nothing to observe.
        if bool(observation) == (episode is not None) and (observation or knowledge.run.observed):
            raise Error("Give either an observation, as NAME=VALUE pairs, or --episode and --step.")
        explanation = knowledge.explain(
            _observation(observation or []) if episode is None else None,
            action_mask=None if mask is None else [int(flag) for flag in mask],
            episode=episode,
            step=step,
        )
    print_answer(explanation, form, section)


def _observation(words: list[str]) -> Any:
    if len(words) == 1 and (words[0].startswith(("{", "[")) or "=" not in words[0]):
        try:
            return json.loads(words[0])
        except (ValueError, RecursionError) as error:
            raise Error(f"The observation is neither NAME=VALUE nor JSON: {error}.") from None
    # A value is text, which the attribute's read rule interprets, unless it is null or in quotes.
    values = options.assignments(words)
    for name, _, text in (word.partition("=") for word in words):
        if values[name] is not None and not isinstance(values[name], str):
            values[name] = text
    return values
