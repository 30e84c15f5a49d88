"""Measure a policy's return, learning nothing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from random import Random
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from fcqldb.errors import Error, whole_number
from fcqldb.store.database import Database
from fcqldb.store.run import Run
from fcqldb.training.acting import Actor
from fcqldb.training.joining import world_for
from fcqldb.training.loop import episode_draws
from fcqldb.training.making import arguments, make_environment, stored_id
from fcqldb.training.open_run import OpenRun
from fcqldb.training.resuming import check_same_spaces
from fcqldb.training.snapshot import Snapshot
from fcqldb.training.world import Environment

PER_STEP = ("reward_per_step", "per_step_low", "per_step_high")
"""The figures that score a task which never ends."""


@contextmanager
def rebuilt_world(
    run: Run,
    name: str | None = None,
    kwargs: Mapping[str, Any] | None = None,
    database: Database | None = None,
) -> Iterator[Environment]:
    """A fresh copy of the run's environment, or another one with the same spaces.

    With the run's `database`, a run that began as a log is matched to the environment by names.
    """
    name = name or stored_id(run)
    with make_environment(name, arguments(run, name, kwargs)) as env:
        world = world_for(database, run, env, None)
        check_same_spaces(run, world)
        yield world


def evaluate(
    knowledge: OpenRun | Snapshot,
    world: Environment,
    episodes: int,
    deterministic: bool | None,
    max_steps: int | None = None,
    seed: int | None = None,
    purpose: str = "evaluate",
    enough_steps: float = inf,
) -> pd.DataFrame:
    """Play a policy in a world, on seeds that training never uses.

    The policy is read once and whole, so a writer is neither held up nor seen. The column `policy`
    says whether it played `greedy` or `sampled`. Each `purpose` has its own seeds. No episode
    begins after `enough_steps`.
    """
    episodes = whole_number(episodes, "episodes", least=1)
    if max_steps is not None:
        whole_number(max_steps, "max_steps", least=1)
    snapshot = knowledge if isinstance(knowledge, Snapshot) else Snapshot.of(knowledge)
    run = snapshot.run
    limit = max_steps or run.settings.get("max_steps") or world.max_steps
    actor = Actor.of(run, snapshot.published, Random())
    actor = replace(actor, policy=snapshot.policy, drawing=snapshot.way.drawing)
    is_greedy, rows = snapshot.way.is_greedy(deterministic), []
    for episode in range(1, episodes + 1):
        world_seed, random = episode_draws(run.seed if seed is None else seed, episode, purpose)
        try:
            played = replace(actor, random=random).play(world, world_seed, is_greedy, limit)
        except Error as error:
            where = f"Episode {episode} of the evaluation, step {world.steps + 1}"
            raise Error(f"{where}: {error}") from error.__cause__
        rows.append((episode, *played))
        if (enough_steps := enough_steps - played[0]) <= 0:
            break
    frame = pd.DataFrame(rows, columns=["episode", "steps", "total_reward", "ending"])
    frame["policy"] = snapshot.way.name(deterministic)
    frame.attrs.update((summarise_returns(frame) | _summarise_rate(frame)).items())
    return frame


def summarise_returns(episodes: pd.DataFrame) -> dict[str, float]:
    """The mean return of evaluated episodes, with Student's 95% confidence interval."""
    returns = episodes["total_reward"]
    mean = float(returns.mean())
    margin = float(stdtrit(len(returns) - 1, 0.975) * returns.std() / len(returns) ** 0.5)
    return {"mean_return": mean, "ci95_low": mean - margin, "ci95_high": mean + margin}


def _summarise_rate(episodes: pd.DataFrame) -> dict[str, float]:
    """All the reward over all the steps, with the delta method's interval for such a ratio."""
    steps, returns = episodes["steps"], episodes["total_reward"]
    rate = returns.sum() / steps.sum()
    spread = rate + (returns - rate * steps) / steps.mean()
    figures = summarise_returns(pd.DataFrame({"total_reward": spread}))
    return dict(zip(PER_STEP, figures.values(), strict=True))
