"""The tasks of single decisions, in which every decision counts, those that explore included."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from numpy.random import Generator
from scipy.special import expit

from benchmarks.tasks.kinds import FromFile, Online, Situation

_TASTES = np.random.default_rng(3).normal(0, 0.35, (8, 6))


def _clicks(random: Generator, observation: Any, means: np.ndarray) -> Situation:
    """A situation in which an action pays 1 or 0."""
    return Situation(observation, means, lambda action: float(random.random() < means[action]))


def offers(random: Generator, swapped: bool = False) -> Situation:
    """Ten attributes of four values, and four offers. If `swapped`, two offers change places."""
    x = random.integers(4, size=10)
    second = 0.25 if x[0] == 1 and x[3] != 2 else 0.05
    third = 0.20 if x[5] == 0 else 0.05
    if swapped:
        second, third = third, second
    return _clicks(random, x, np.array([0.10, second, third, 0.08]))


def mushroom(path: Path) -> Online:
    """Passing pays 0. Eating pays 5, but a poisonous mushroom costs 35 half of the time.

    The table is UCI Mushroom, which Jeff Schlimmer drew from the Audubon Society's field guide.
    """
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    poisonous = table.pop(table.columns[0]).eq("p").to_numpy()
    rows = np.stack([pd.factorize(table[name])[0] for name in table], axis=1)

    def draw(random: Generator) -> Situation:
        row = random.integers(len(rows))

        def pay(eats: int) -> float:
            if not eats:
                return 0.0
            return 5.0 if not poisonous[row] or random.random() < 0.5 else -35.0

        return Situation(rows[row], np.array([0, -15.0 if poisonous[row] else 5.0]), pay)

    return Online(draw, MultiDiscrete(rows.max(axis=0) + 1), 2, 10_000)


def tastes(random: Generator) -> Situation:
    """Six items, each with a click rate that is logistic in eight numbers."""
    x = np.float32(random.normal(size=8))
    return _clicks(random, x, expit(x @ _TASTES - 2))


def rare(random: Generator) -> Situation:
    """Four offers with click rates from 1% to 3.5%. Two of them suit one group each."""
    x = random.integers([4, 3, 5, 5])
    means = np.array([0.02, 0.03 if x[1] == 0 else 0.012, 0.035 if x[0] == 2 else 0.01, 0.01])
    return _clicks(random, x, means)


def plain_arms(random: Generator) -> Situation:
    """Four arms with low click rates, and nothing to observe."""
    return _clicks(random, 0, np.array([0.015, 0.025, 0.01, 0.02]))


@cache
def _digits() -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_digits

    return load_digits(return_X_y=True)


def digits(random: Generator) -> Situation:
    """Name a noisy digit. The images are scikit-learn's copy of UCI's, by Alpaydin and Kaynak."""
    pixels, labels = _digits()
    row = random.integers(len(labels))
    image = np.float32((pixels[row] + random.normal(size=64)).clip(0, 16))
    return _clicks(random, image, np.eye(10)[labels[row]])


# What draws a situation, the space of its attributes, the actions, and the decisions to make.
TASKS = {
    "offers": Online(offers, MultiDiscrete([4] * 10), 4, 20_000),
    "mushroom": FromFile("mushroom.csv", mushroom),
    "tastes": Online(tastes, Box(-9, 9, (8,)), 6, 10_000),
    "rare": Online(rare, MultiDiscrete([4, 3, 5, 5]), 4, 100_000),
    "plain-arms": Online(plain_arms, Discrete(1), 4, 50_000),
    "digits": Online(digits, Box(0, 16, (64,)), 10, 5000),
}
