"""The runner's one task: a database in, a stretch of training, the database out."""

import threading
from pathlib import Path
from time import monotonic

from fcqldb.agent import Agent
from fcqldb.errors import Error
from fcqldb.experiments.digest import Digest, digest_of
from fcqldb.experiments.jobs import Job

stopping = threading.Event()
"""Set in a worker process to end its stretch with the present episode."""


def train_stretch(job: Job, path: Path, seconds: float) -> Digest | None:
    """Train until the first episode that ends after `seconds`. A finished run gives its digest.

    Resuming is exact, so where the stretches fall changes nothing that is learned.
    """
    with Agent(
        path,
        job.env,
        job.learner,
        job.seed,
        env_kwargs=job.env_kwargs,
        keep_steps=job.keep_steps,
        **job.settings,
    ) as agent:
        for name in agent.run.environment_kwargs.keys() - job.env_kwargs.keys():
            raise Error(f"This run was started with {name} in its env_kwargs, now left out.")
        deadline, cut_short = monotonic() + seconds, False

        def has_time(_: object) -> bool:
            nonlocal cut_short
            cut_short = monotonic() >= deadline or stopping.is_set()
            return not cut_short

        agent.learn(job.episodes, job.steps, has_time)
        if cut_short:
            return None
        digest = digest_of(agent, job.last, job.measures)
        if (plan := job.evaluation) is not None:
            played = agent.evaluate(plan.episodes, plan.deterministic, plan.max_steps)
            rows = played[["episode", "steps", "total_reward", "ending"]]
            digest.tables["run_evaluation"] = list(rows.itertuples(index=False, name=None))
        return digest
