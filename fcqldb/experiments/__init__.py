"""Many runs: one runner, the sweeps that use it, and the comparison of their results."""

from fcqldb.experiments.comparisons import compare, sweep
from fcqldb.experiments.jobs import Evaluation, Job
from fcqldb.experiments.runner import run_jobs
from fcqldb.experiments.summary import Summary

__all__ = ["Evaluation", "Job", "Summary", "compare", "run_jobs", "sweep"]
