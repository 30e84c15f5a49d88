"""`fcqldb simplify`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.errors import Error
from fcqldb.terminal import printable


def simplify(
    database: options.DatabasePath,
    path: Annotated[Path, typer.Argument(metavar="NEW", help="The file to write.")],
    max_rules: Annotated[int, typer.Option(help="The most rules, counting the default.")] = 16,
    tolerance: Annotated[
        float | None,
        typer.Option(
            help="The share of the best list's gain over a single action that a shorter list may "
            "give up. [default: 0.01 with rollouts, 0 without]"
        ),
    ] = None,
    rollouts: Annotated[bool, typer.Option(help="Try the lists in the environment.")] = True,
    episodes: Annotated[
        int | None, typer.Option(help="Episodes in a trial. [default: about 15,000 steps]")
    ] = None,
    greedy: Annotated[
        bool, typer.Option("--greedy", help="Make a list that never draws among equal actions.")
    ] = False,
    env: options.EnvironmentId = None,
    env_settings: options.EnvironmentSettings = None,
    as_of: options.AsOf = None,
) -> None:
    """Write the policy as a short IF-THEN list in a new file, and say what that costs."""
    from fcqldb.cli.progress import showing_progress
    from fcqldb.simplify.summary import cost_lines
    from fcqldb.training.evaluation import rebuilt_world
    from fcqldb.training.making import stored_id
    from fcqldb.training.policy_text import SHOWN_LINES, printed_lines

    with options.asking_for_env(), ExitStack() as resources:
        knowledge = resources.enter_context(options.open_knowledge(database, as_of))
        run, world = knowledge.run, None
        if env or env_settings:
            if not rollouts:
                raise Error("--env and --env-set are for rollouts, which --no-rollouts turns off.")
            kwargs = options.assignments(env_settings)
            rebuilt = rebuilt_world(run, env, kwargs, database=knowledge.database)
            world = resources.enter_context(rebuilt)
        elif rollouts and ":" in (run.environment or "") and any(a.path for a in run.observed[:1]):
            stored_id(run)  # Refused here, the error can give the whole command.
        resources.enter_context(showing_progress("Fitting and trying rule lists"))
        asked = {"max_rules": max_rules, "tolerance": tolerance, "rollouts": rollouts}
        asked |= {"episodes": episodes, "deterministic": greedy}
        with knowledge.simplify(path, world=world, **asked) as short:
            rules, costs = printed_lines(short, SHOWN_LINES), cost_lines(short.database)
    print(*map(printable, [*rules, "", *costs]), sep="\n")
