"""`fcqldb train`."""

import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from inspect import signature
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fcqldb.cli import options
from fcqldb.errors import Error
from fcqldb.terminal import printable

if TYPE_CHECKING:
    from fcqldb.agent import Agent

_EXPLORING = "while learning and exploring"
_CLOSING_STEPS, _FEWEST_EPISODES, _MOST_EPISODES = 20_000, 5, 2000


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
    start: options.Start = None,
    env_settings: options.EnvironmentSettings = None,
    changed_env: Annotated[
        bool,
        typer.Option("--changed-env", help="Continue the run in a different environment."),
    ] = False,
    keep_steps: Annotated[
        int | None,
        typer.Option(min=0, help="Keep only about this many steps in the log. [default: all]"),
    ] = None,
) -> None:
    """Learn, by default in the food maze. Repeat the command to resume."""
    from fcqldb.agent import DEFAULT_EPISODES, Agent
    from fcqldb.training.policy_text import SHOWN_LINES, printed_lines

    if episodes is not None and steps is not None:
        raise Error("Give --episodes or --steps, not both.")
    if episodes is None and steps is None:
        episodes = DEFAULT_EPISODES
    chosen = options.learner_settings(settings, signature(Agent.__init__).parameters, "train")
    chosen |= options.starting(start)
    env_kwargs = options.assignments(env_settings)
    chosen |= {"env_kwargs": env_kwargs, "keep_steps": keep_steps, "changed_env": changed_env}
    with options.asking_for_env(), Agent(database, env, learner, seed, **chosen) as agent:
        try:
            _learn_with_progress(agent, episodes, steps)
        except (KeyboardInterrupt, SystemExit):
            print("Stopped. Repeat the command to resume.", file=sys.stderr)
            raise
        print(*_figures(agent), "", *printed_lines(agent, SHOWN_LINES), sep="\n")


def _figures(agent: "Agent") -> Iterator[str]:
    """The run's size and scores, each with the policy that earned it."""
    from fcqldb.training.open_run import RECENT_EPISODES

    summary = agent.summary()
    yield f"{summary['episodes']:,} episodes, {summary['steps']:,} steps."
    if summary["measure"] != "return":
        yield (
            f"Reward a step over the last {summary['recent_steps']:,} steps: "
            f"{summary['recent_reward_per_step']:.4g} ({_EXPLORING}; no episode has terminated)"
        )
    if summary["episodes"]:
        last, mean = min(summary["episodes"], RECENT_EPISODES), summary["recent_return"]
        yield f"Mean return of the last {last} episodes: {mean:.4g} ({_EXPLORING})"
    if summary["steps"]:
        yield from _closing_score(agent, summary)
    for change in agent.database.rows("inspect/list_last_changes")[:1]:
        yield f"The world changed after about step {change.since_tick:,}. See the view `changes`."
    yield f"{summary['features']:,} features, {summary['table_states']:,} Q-table states."


def _closing_score(agent: "Agent", summary: dict[str, Any]) -> Iterator[str]:
    """From new episodes, because those of training chose the policy and so flatter it."""
    from fcqldb.training.evaluation import PER_STEP
    from fcqldb.training.yardsticks import yardstick_sentence

    per_step, length = summary["measure"] != "return", summary["steps"] / (summary["episodes"] + 1)
    budget = min(_CLOSING_STEPS, summary["steps"] // 4)
    episodes = min(max(round(budget / length), _FEWEST_EPISODES), _MOST_EPISODES)
    # A task that never ends needs no whole episodes, and may have none.
    most_steps = max(budget // episodes, 100) if per_step and length > budget / episodes else None
    played = agent.evaluate(episodes, max_steps=most_steps).attrs
    mean, high = ("mean_return", "ci95_high") if not per_step else PER_STEP[::2]
    figure = f"{played[mean]:.4g} ± {played[high] - played[mean]:.2g} in {episodes:,} new episodes"
    measure = summary["measure"].capitalize()
    yield f"{measure} of the published policy ({agent.way.name()}): {figure}"
    yield printable(yardstick_sentence(played, per_step))


def _learn_with_progress(agent: "Agent", episodes: int | None, steps: int | None) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.progress import MofNCompleteColumn, Progress, TextColumn

    from fcqldb.store.database import Database
    from fcqldb.training.open_run import RECENT_EPISODES

    unit = "episodes" if steps is None else "steps"
    target, reached = episodes if steps is None else steps, agent.summary()[unit]
    if reached >= target:
        print(f"The run already has {reached:,} {unit}; raise --{unit} to go on.", file=sys.stderr)
        return
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TextColumn(unit))
    bar = Progress(*columns, console=console)
    task = bar.add_task("Learning", total=target, completed=reached)

    def read_bar() -> Progress:
        """Read the file, on the display's own thread, since an episode may never end."""
        with suppress(Error):  # The learner reports any trouble with its file.
            now = reader.row("inspect/read_progress", last=RECENT_EPISODES)
            score = now.recent_return if now.measure == "return" else now.recent_reward_per_step
            label = "Learning" if score is None else f"{now.measure.capitalize()} {score:7.3g}"
            bar.update(task, completed=getattr(now, unit), description=label)
        return bar

    try:
        with (
            closing(Database(agent.path)) as reader,
            Live(console=console, get_renderable=read_bar, refresh_per_second=2),
        ):
            agent.learn(episodes, steps)
    finally:
        if not console.is_terminal:
            console.line()  # In a file, the bar's one line has no end.
