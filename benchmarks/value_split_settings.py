"""How `value-split` fares on maze B when one of the settings of `reproduce` is changed."""

from dataclasses import replace
from pathlib import Path

from fcqldb.experiments import run_jobs
from fcqldb.experiments.papers.value_split import GOAL_ONLY, jobs

CHANGES = {"discount": 0.9, "learning_rate": 0.5, "max_steps": 100}


def main(folder: Path, runs: int) -> None:
    """Print the steps to the goal and the arrivals for each change."""
    changed = []
    for job in jobs(runs):
        if job.variant == "value-split-B":
            changed.append(replace(job, variant="goal-only", env_kwargs=GOAL_ONLY))
            changed += [
                replace(job, variant=f"{name}={value}", settings={**job.settings, name: value})
                for name, value in CHANGES.items()
            ]
    summary = run_jobs(changed, folder, workers=1)
    print(summary.frame("papers/compare_value_split").to_string(index=False))
