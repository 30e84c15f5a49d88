"""`fcqldb evaluate`."""

from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_rows
from fcqldb.terminal import printable


def evaluate(
    database: options.DatabasePath,
    episodes: Annotated[int, typer.Option(min=1, help="Episodes for each policy.")] = 100,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Cut episodes here.")] = None,
    seed: Annotated[int | None, typer.Option(help="By default, the run's seed.")] = None,
    env: options.EnvironmentId = None,
    env_settings: options.EnvironmentSettings = None,
    policy: options.Policy = None,
    as_of: options.AsOf = None,
    form: options.OutputFormat = Format.TABLE,
) -> None:
    """Report the greedy and the sampled return, with 95% confidence intervals.

    `published` marks the one that predict and the exports follow. A task that never ends also
    gets its reward a step.
    """
    import pandas as pd

    from fcqldb.cli.progress import showing_progress
    from fcqldb.training.evaluation import PER_STEP, evaluate, rebuilt_world
    from fcqldb.training.snapshot import Snapshot
    from fcqldb.training.yardsticks import measure_yardsticks, yardstick_sentence

    rows = []
    with (
        options.asking_for_env(),
        options.open_knowledge(database, as_of) as knowledge,
        rebuilt_world(
            knowledge.run, env, options.assignments(env_settings), database=knowledge.database
        ) as world,
        showing_progress("Playing episodes"),
    ):
        snapshot = Snapshot.of(knowledge, options.policy_file(policy))
        # A file of rules alone has no steps, and is judged by the episodes played here.
        trained = knowledge.summary()
        ends = trained["steps"] > 0 and trained["measure"] == "return"
        for way in ("greedy", "sampled"):
            played = evaluate(snapshot, world, episodes, way == "greedy", max_steps, seed)
            ends = ends or "terminated" in set(played["ending"])
            figures = {**played.attrs, "mean_steps": played["steps"].mean()}
            rows.append({"policy": way, **figures, "published": way == snapshot.way.name()})
        if form == Format.TABLE:
            yardsticks = measure_yardsticks(knowledge, world, episodes, max_steps, seed)
    table = pd.DataFrame(rows)
    shown = [name for name in table if name not in PER_STEP]
    print_rows(table[shown if ends else [*shown, *PER_STEP]], form)
    if form == Format.TABLE:
        print(f"\n{printable(yardstick_sentence(yardsticks, per_step=not ends))}")
