"""Measurements of fcqldb. `python -m benchmarks --help` lists them."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""The environment variables that keep a process's numerical libraries to one thread."""
