"""`fcqldb simplify`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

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
            "give up. [default: 0.01 with rollouts, 0.001 without]"
        ),
    ] = None,
    rollouts: Annotated[bool, typer.Option(help="Try the lists in the environment.")] = True,
    episodes: Annotated[
        int | None, typer.Option(help="Episodes in a trial. [default: about 50,000 steps]")
    ] = None,
    env: options.EnvironmentId = None,
    env_settings: options.EnvironmentSettings = None,
    as_of: options.AsOf = None,
) -> None:
    """Write the policy as a short IF-THEN list in a new file, and say what that costs."""
    from fcqldb.evaluation import rebuilt_world
    from fcqldb.exports.simplify import simplify

    with ExitStack() as resources:
        knowledge = resources.enter_context(options.open_knowledge(database, as_of))
        world = None
        if env or env_settings:
            if not rollouts:
                raise Error("--env and --env-set are for rollouts, which --no-rollouts turns off.")
            rebuilt = rebuilt_world(knowledge.run, env, options.assignments(env_settings))
            world = resources.enter_context(rebuilt)
        with simplify(knowledge, path, max_rules, tolerance, rollouts, world, episodes) as short:
            rules = short.database.rows("simplify/list_rules")
            prohibitions = short.database.rows("report/list_prohibitions")
            figures = dict(short.database.rows("simplify/read_figures"))
    for rule, action, _ in prohibitions:
        print(printable(f"NEVER {action} IF {rule}"))
    for position, rule, action, share in rules:
        line = f"IF {rule} THEN {action}" if position < len(rules) else f"ELSE {action}"
        print(printable(f"{position:2}. {line}  ({share:.1%})"))
    print("", *_costs(figures), sep="\n")


def _costs(figures: dict[str, Any]) -> list[str]:
    lines = [
        f"Agreement with the original: {figures['agreement']:.2%} of logged steps.",
        f"Value lost, by the original's estimate: {figures['value_lost']:.4g} a step.",
    ]
    if "return" not in figures:
        return [*lines, "The return was not measured: no environment was played."]
    returns = (
        "Return over {episodes:,} episodes: {return:.4g}, against the original's "
        "{original_return:.4g} (sampled: {original_sampled_return:.4g})."
    )
    cost = (
        "Return that it costs: {return_cost:.4g} "
        "(95% interval {return_cost_ci95_low:.4g} to {return_cost_ci95_high:.4g})."
    )
    return [*lines, returns.format_map(figures), cost.format_map(figures)]
