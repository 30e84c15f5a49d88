"""Measure a policy's return, learning nothing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from fcqldb.errors import Error, whole_number
from fcqldb.store.database import Database
from fcqldb.store.run import Run
from fcqldb.training.joining import world_for
from fcqldb.training.loop import episode_draws
from fcqldb.training.open_run import OpenRun
from fcqldb.training.resuming import check_same_spaces
from fcqldb.training.world import AttributeFunction, Environment, make_environment


@contextmanager
def rebuilt_world(
    run: Run,
    name: str | None = None,
    kwargs: Mapping[str, Any] | None = None,
    function: AttributeFunction | None = None,
    database: Database | None = None,
) -> Iterator[Environment]:
    """A fresh copy of the run's environment, or another one with the same spaces.

    With the run's `database`, a run that began as a log is matched to the environment by names.
    """
    name = name or run.environment
    if name is None:
        raise Error("This run names no environment that can be rebuilt: give one with --env.")
    as_stored = run.environment_kwargs if name == run.environment else {}
    with make_environment(name, {**as_stored, **(kwargs or {})}) as env:
        world = world_for(database, run, env, function)
        check_same_spaces(run, world)
        yield world


def evaluate(
    knowledge: OpenRun,
    world: Environment,
    episodes: int,
    deterministic: bool,
    max_steps: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Play a knowledge base's policy in a world, on seeds that training never uses."""
    if max_steps is not None:
        whole_number(max_steps, "max_steps", least=1)
    limit = max_steps or knowledge.run.settings.get("max_steps") or world.max_steps
    seed = knowledge.run.seed if seed is None else seed
    actor, rows = knowledge.actor, []
    with knowledge.database.transaction():
        for episode in range(1, whole_number(episodes, "episodes", least=1) + 1):
            world_seed, random = episode_draws(seed, episode, "evaluate")
            played = replace(actor, random=random).play(world, world_seed, deterministic, limit)
            rows.append((episode, *played))
    frame = pd.DataFrame(rows, columns=["episode", "steps", "total_reward", "ending"])
    frame.attrs.update(summarise_returns(frame).items())
    return frame


def summarise_returns(episodes: pd.DataFrame) -> dict[str, float]:
    """The mean return of evaluated episodes, with Student's 95% confidence interval."""
    returns = episodes["total_reward"]
    mean = float(returns.mean())
    margin = float(stdtrit(len(returns) - 1, 0.975) * returns.std() / len(returns) ** 0.5)
    return {"mean_return": mean, "ci95_low": mean - margin, "ci95_high": mean + margin}
