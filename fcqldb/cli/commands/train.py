"""`fcqldb train`."""

import sys
from collections import deque
from inspect import signature
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import print_rows
from fcqldb.errors import Error

if TYPE_CHECKING:
    from fcqldb.agent import Agent
    from fcqldb.training.loop import Episode

_SHOWN_FEATURES = 12


def train(
    database: options.DatabasePath,
    env: options.EnvironmentId = None,
    learner: Annotated[
        str | None,
        typer.Option(help="fitted (the default), fcql, q-learning, value-split, sga or memory."),
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(min=0, help="Episodes in the whole run. [default: 2000]")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=0, help="Steps in the whole run.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The run's seed. [default: 0]")] = None,
    settings: options.Settings = None,
    env_settings: options.EnvironmentSettings = None,
    keep_steps: Annotated[
        int | None,
        typer.Option(min=0, help="Keep only about this many steps in the log. [default: all]"),
    ] = None,
) -> None:
    """Learn, by default in the food maze. Repeat the command to resume."""
    from fcqldb.agent import DEFAULT_EPISODES, Agent

    if episodes is not None and steps is not None:
        raise Error("Give --episodes or --steps, not both.")
    if episodes is None and steps is None:
        episodes = DEFAULT_EPISODES
    chosen = options.learner_settings(settings, signature(Agent.__init__).parameters, "train")
    env_kwargs = options.assignments(env_settings)
    chosen |= {"env_kwargs": env_kwargs, "keep_steps": keep_steps}
    with options.asking_for_env(), Agent(database, env, learner, seed, **chosen) as agent:
        try:
            _learn_with_progress(agent, episodes, steps)
        except (KeyboardInterrupt, SystemExit):
            print("Stopped. Repeat the command to resume.", file=sys.stderr)
            raise
        summary, features = agent.summary(), agent.features()
    print(f"{summary['episodes']:,} episodes, {summary['steps']:,} steps.")
    if summary["episodes"]:
        last = min(summary["episodes"], 100)
        print(f"Mean return of the last {last} episodes: {summary['recent_return']:.4g}")
    print(f"{summary['features']:,} features, {summary['table_states']:,} Q-table states.")
    if len(features):
        print()
        print_rows(features.head(_SHOWN_FEATURES).iloc[:, :6])


def _learn_with_progress(agent: "Agent", episodes: int | None, steps: int | None) -> None:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TextColumn

    unit = "episodes" if steps is None else "steps"
    target, reached = episodes if steps is None else steps, agent.summary()[unit]
    if reached >= target:
        print(f"The run already has {reached:,} {unit}; raise --{unit} to go on.", file=sys.stderr)
        return
    returns: deque[float] = deque(maxlen=100)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TextColumn(unit))
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as progress:
        task = progress.add_task("Learning", total=target, completed=reached)

        def show(episode: "Episode") -> None:
            returns.append(episode.total_reward)
            done = episode.episode if steps is None else episode.total_steps
            progress.update(task, completed=done, description=f"Return {fmean(returns):7.3g}")

        agent.learn(episodes, steps, show)
        progress.update(task, completed=agent.summary()[unit])
