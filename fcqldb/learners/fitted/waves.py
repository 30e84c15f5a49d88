"""The smooth part of the baseline: random cosine waves over the standardised numbers."""

import numpy as np
from scipy.linalg import eigh

from fcqldb.learners.fitted import constants
from fcqldb.learners.fitted.sample import Sample, Slope
from fcqldb.rules.baseline import Wave
from fcqldb.rules.columns import Floats

_STATES_AT_A_TIME = 8192


class Waves:
    """The waves of a run, which its seed fixes, in the states of one sample."""

    def __init__(self, sample: Sample, seed: int, numbers: list[int]) -> None:
        self._numbers = numbers
        self._frequencies, self._phases = _drawn(len(numbers), seed)
        scaled = np.array([sample.column(Slope(index)) for index in numbers], float)
        scaled, count = scaled.reshape(-1, len(sample.states)).T, len(self._phases)
        self.values: Floats = np.empty((len(scaled), count))
        """States by waves."""
        gram = np.zeros((count, count))
        for first in range(0, len(scaled), _STATES_AT_A_TIME):
            some = slice(first, first + _STATES_AT_A_TIME)
            angles = scaled[some] @ self._frequencies + self._phases
            # Single precision is ten times as quick, and its error is far below that of the fit.
            self.values[some] = np.cos(angles.astype(np.float32))
            weighted = self.values[some] * np.sqrt(sample.state_weights[some, None])
            gram += weighted.T @ weighted
        self.sizes, self.directions = eigh(gram) if len(gram) else (np.zeros(0), gram)
        """In these directions, a ridge regression on the waves is a division."""

    def weighted(self, weights: Floats) -> list[Wave]:
        """The waves as the baseline holds them. None, if all weights are 0."""
        waves = []
        for phase, weight, row in zip(self._phases, weights, self._frequencies.T, strict=True):
            parts = tuple(
                (self._numbers[place], float(row[place])) for place in np.flatnonzero(row)
            )
            waves.append(Wave(float(weight), float(phase), parts))
        return waves if weights.any() else []


def _drawn(numbers: int, seed: int) -> tuple[Floats, Floats]:
    """Numbers by waves: the frequencies. And each wave's phase."""
    random = np.random.default_rng([seed, numbers])
    count = min(constants.WAVES_PER_NUMBER * numbers, constants.MOST_WAVES)
    mixed = random.normal(size=(numbers, count)) * random.choice(constants.FREQUENCIES, count)
    used = random.random((numbers, count)).argsort(axis=0) < constants.NUMBERS_PER_WAVE
    mixed *= used / np.sqrt(used.sum(axis=0))
    slow = constants.SLOW_FREQUENCY * np.eye(numbers)[:, : constants.MOST_WAVES]
    phases = np.append(np.full(slow.shape[1], -np.pi / 2), random.random(count) * 2 * np.pi)
    return np.hstack([slow, mixed]).round(3), phases.round(3)
