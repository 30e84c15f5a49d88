"""How `value-split` fares on maze B when one of the settings of `reproduce` is changed.

python -m benchmarks.value_split_settings DIR [--runs 10]
"""

import argparse
from dataclasses import replace
from pathlib import Path

from fcqldb.experiments import run_jobs
from fcqldb.experiments.papers.value_split import GOAL_ONLY, jobs

CHANGES = {"discount": 0.9, "learning_rate": 0.5, "max_steps": 100}


def main() -> None:
    """Print the steps to the goal and the arrivals for each change."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--runs", type=int, default=10)
    options = parser.parse_args()
    changed = []
    for job in jobs(options.runs):
        if job.variant == "value-split-B":
            changed.append(replace(job, variant="goal-only", env_kwargs=GOAL_ONLY))
            changed += [
                replace(job, variant=f"{name}={value}", settings={**job.settings, name: value})
                for name, value in CHANGES.items()
            ]
    summary = run_jobs(changed, options.directory, workers=1)
    print(summary.frame("papers/compare_value_split").to_string(index=False))


if __name__ == "__main__":
    main()
