"""Percentile bootstrap intervals for a mean over runs. A run, not an episode, is resampled."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

RESAMPLES = 2000

Interval = tuple[float, float | None, float | None]


def mean_intervals(values: NDArray[np.float64]) -> list[Interval]:
    """Each column's mean and 95% interval, from a row a run. One run gives no interval."""
    runs, means = len(values), values.mean(axis=0).tolist()
    if runs == 1:
        return [(mean, None, None) for mean in means]
    times_drawn = np.random.default_rng(0).multinomial(runs, [1 / runs] * runs, RESAMPLES)
    low, high = np.quantile(times_drawn @ values / runs, [0.025, 0.975], axis=0).tolist()
    return list(zip(means, low, high, strict=True))


def final_intervals(finals: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Rows of the table `interval`, from each run's final values."""
    for (variant, quantity), runs in finals.groupby(["variant", "quantity"]):
        (interval,) = mean_intervals(runs[["value"]].to_numpy(float))
        yield variant, quantity, "end", 0, *interval


def curve_intervals(points: pd.DataFrame, quantities: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """Rows of the table `interval`, as far as all of a variant's runs have come."""
    for (variant, axis), rows in points.groupby(["variant", "axis"]):
        for quantity in quantities:
            by_seed = rows.pivot(index="position", columns="seed", values=quantity)
            # A run keeps its last value through a block in which none of its episodes ended.
            shared = by_seed.astype(float).ffill(limit_area="inside").dropna()
            intervals = mean_intervals(shared.to_numpy().T)
            for position, interval in zip(shared.index.tolist(), intervals, strict=True):
                yield variant, quantity, axis, position, *interval
