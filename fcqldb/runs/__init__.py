"""Many runs: one runner, the sweeps that use it, and the comparison of their results."""

from fcqldb.runs.comparisons import compare, sweep
from fcqldb.runs.jobs import Evaluation, Job
from fcqldb.runs.runner import run_jobs
from fcqldb.runs.summary import Summary

__all__ = ["Evaluation", "Job", "Summary", "compare", "run_jobs", "sweep"]
