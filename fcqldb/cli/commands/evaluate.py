"""`fcqldb evaluate`."""

from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_rows


def evaluate(
    database: options.DatabasePath,
    episodes: Annotated[int, typer.Option(min=1, help="Episodes for each policy.")] = 100,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Cut episodes here.")] = None,
    seed: Annotated[int | None, typer.Option(help="By default, the run's seed.")] = None,
    env: options.EnvironmentId = None,
    env_settings: options.EnvironmentSettings = None,
    as_of: options.AsOf = None,
    form: options.OutputFormat = Format.TABLE,
) -> None:
    """Report the greedy and the sampled return, with 95% confidence intervals."""
    import pandas as pd

    from fcqldb.training.evaluation import evaluate, rebuilt_world
    from fcqldb.training.snapshot import Snapshot

    rows = []
    with (
        options.asking_for_env(),
        options.open_knowledge(database, as_of) as knowledge,
        rebuilt_world(
            knowledge.run, env, options.assignments(env_settings), database=knowledge.database
        ) as world,
    ):
        snapshot = Snapshot.of(knowledge)
        for policy in ("greedy", "sampled"):
            played = evaluate(snapshot, world, episodes, policy == "greedy", max_steps, seed)
            mean_steps = played["steps"].mean()
            rows.append({"policy": policy, **played.attrs, "mean_steps": mean_steps})
    print_rows(pd.DataFrame(rows), form)
