"""`fcqldb report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fcqldb.cli import options
from fcqldb.errors import Error
from fcqldb.terminal import printable

if TYPE_CHECKING:
    import pandas as pd

    from fcqldb.training.open_run import OpenRun


def report(
    database: options.DatabasePath,
    path: Annotated[
        Path | None, typer.Argument(metavar="[PAGE]", help="By default, DB's name with .html.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace PAGE.")] = False,
    evaluate: Annotated[
        int | None,
        typer.Option(min=1, metavar="EPISODES", help="Play so many, and show the return."),
    ] = None,
    env: options.EnvironmentId = None,
    assess: Annotated[
        bool, typer.Option("--assess", help="Show an estimate from the run's own steps.")
    ] = False,
    log: Annotated[
        str | None, typer.Option(metavar="FILE", help="Show an estimate from this log.")
    ] = None,
    as_of: options.AsOf = None,
) -> None:
    """Write one HTML page about a run, which works offline."""
    if env is not None and evaluate is None:
        raise Error("--env names the environment for --evaluate, so give that too.")
    with options.open_knowledge(database, as_of) as knowledge:
        written = knowledge.report(
            path or database.with_suffix(".html"),
            overwrite=overwrite,
            evaluation=None if evaluate is None else _evaluation(knowledge, evaluate, env),
            assessment=knowledge.assess(log) if assess or log is not None else None,
        )
    print(f"Wrote {printable(str(written))}.")


def _evaluation(knowledge: "OpenRun", episodes: int, env: str | None) -> "pd.DataFrame":
    from fcqldb.cli.progress import showing_progress
    from fcqldb.training.evaluation import evaluate, rebuilt_world
    from fcqldb.training.yardsticks import measure_yardsticks

    with (
        options.asking_for_env(),
        rebuilt_world(knowledge.run, env, database=knowledge.database) as world,
        showing_progress("Playing episodes"),
    ):
        played = evaluate(knowledge, world, episodes, None)
        played.attrs |= measure_yardsticks(knowledge, world, episodes, None, None)
    return played
