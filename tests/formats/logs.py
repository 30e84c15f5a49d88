"""The stored log run and rule list, and the rows on which their decisions were recorded."""

from itertools import product
from random import Random

import pandas as pd

import fcqldb

NAMES = ("log", "list")
ROWS = [
    {"age": age, "city": city, "branch": branch}
    for age, city, branch in product((25, 50, 70, 88, None), ("Genève", "Lyon", None), ("01", "1"))
]


def visits(seed):
    """A high dose helps in Lyon up to the age of 60. Nobody over 80 got one."""
    draws, rows = Random(seed), []
    for _ in range(600):
        age, city = draws.randint(20, 90), draws.choice(["Genève", "Lyon", "unknown"])
        dose = "low" if age > 80 else draws.choice(["low", "high"])
        effect = (dose == "high") * (1.0 if city == "Lyon" and age <= 60 else -0.5)
        rows.append((age, city, draws.choice(["01", "1"]), dose, effect + draws.gauss(0, 0.2)))
    return pd.DataFrame(rows, columns=["age", "city", "branch", "dose", "outcome"]).round(2)


def write(folder):
    """Fit the log and simplify the result. Returns the two files by name."""
    paths = {name: folder / f"{name}.db" for name in NAMES}
    with fcqldb.fit(paths["log"], visits(0), "dose", "outcome", missing="unknown") as knowledge:
        knowledge.simplify(paths["list"]).close()
    return paths


def decisions(path):
    """The action and the actions' values for each of `ROWS`."""
    with fcqldb.open(path) as knowledge:
        return [[knowledge.predict(r)[0], *knowledge.action_values(r).tolist()] for r in ROWS]
