"""`fit` and `predict` on tables, beside boosting and a doubly robust policy tree."""

import runpy
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression

import fcqldb
from benchmarks.logs import as_log, split, wide_log
from benchmarks.speed import Race, Track, seconds


class Case(NamedTuple):
    """A log with the columns `action` and `reward`. New rows have the right action as `class`."""

    log: pd.DataFrame
    new: pd.DataFrame | None = None


def digits(seed: int) -> Case:
    """10,000 images, drawn from four fifths of scikit-learn's, each with one random guess."""
    images, classes = load_digits(return_X_y=True, as_frame=True)
    logged, new = split(images.assign(**{"class": classes}), seed)
    logged = logged.sample(10_000, replace=True, random_state=seed, ignore_index=True)
    return Case(as_log(logged, np.random.default_rng(seed).integers(10, size=len(logged))), new)


def cases(track: Track) -> dict[str, Callable[[int], Case]]:
    """Those whose files are at hand."""
    found = {"digits": digits}
    if track.data:
        table = pd.read_csv(track.data / "hillstrom.csv.gz").drop(columns=["conversion", "spend"])
        table = table.rename(columns={"segment": "action", "visit": "reward"})
        found["Hillstrom"] = lambda seed: Case(table)
    if track.definitions:
        wide = runpy.run_path(str(track.definitions / "hazardous_logs.py"))["wide"]
        new = wide(10**6).assign(**{"class": lambda t: np.where(t["x0"] > 0, "treat", "control")})
        found["`wide`"] = lambda seed: Case(wide(seed), new)
    return found


def _coded(log: pd.DataFrame) -> np.ndarray:
    return pd.get_dummies(log.drop(columns=["action", "reward"])).to_numpy(float)


def boosting(log: pd.DataFrame) -> list[HistGradientBoostingRegressor]:
    """100 trees for each action."""
    coded = _coded(log)
    return [
        HistGradientBoostingRegressor(early_stopping=False).fit(coded[rows], log["reward"][rows])
        for rows in ((log["action"] == action).to_numpy() for action in log["action"].unique())
    ]


def _fitted(track: Track, log: pd.DataFrame, seed: int) -> fcqldb.KnowledgeBase:
    return fcqldb.fit(track.path(), log, "action", "reward", seed=seed)


def _warm_up(track: Track) -> None:
    """Imports are not timed."""
    _fitted(track, wide_log(500, np.random.default_rng(0)), 0).close()


def fit(track: Track) -> Iterator[Race]:
    from econml.policy import DRPolicyTree

    def policy_tree(log: pd.DataFrame) -> None:
        models = {
            "model_regression": HistGradientBoostingRegressor(),
            "model_propensity": LogisticRegression(),
        }
        DRPolicyTree(max_depth=2, **models).fit(log["reward"], log["action"], X=_coded(log))

    _warm_up(track)
    for name, make in cases(track).items():
        rows = []
        for seed in track.seeds:
            (log, new), made = make(seed), []
            ours = seconds(lambda: made.append(_fitted(track, log, seed)))  # noqa: B023
            with made[0] as fitted:
                right = np.nan if new is None else (fitted.predict(new)[0] == new["class"]).mean()
                tree = seconds(policy_tree, log) if name == "Hillstrom" else np.nan
                rows.append((ours, seconds(boosting, log), tree, right, len(fitted.features())))
        ours, boosted, tree, right, features = map(median, zip(*rows, strict=True))
        remark = f"{features:g} features" + ("" if new is None else f", {right:.1%} right")
        yield Race(f"`fit` on {name}", ours, "boosting", boosted, 4, remark)
        if name == "Hillstrom":
            yield Race(f"`fit` on {name}", ours, "`DRPolicyTree`", tree, 2)


def numbers(rows: int, columns: int, seed: int) -> pd.DataFrame:
    """Action 1 gains where the first column is above 0, and loses elsewhere."""
    random = np.random.default_rng(seed)
    log = pd.DataFrame(random.normal(size=(rows, columns)).round(3)).add_prefix("x")
    actions = random.integers(2, size=rows)
    return log.assign(
        action=actions, reward=actions * np.sign(log["x0"]) + random.normal(size=rows)
    )


def size(track: Track) -> Iterator[Race]:
    """Ten times the rows, and ten times the columns."""

    def timed(rows: int, columns: int, seed: int) -> float:
        log = numbers(rows, columns, seed)
        return seconds(lambda: _fitted(track, log, seed).close())

    _warm_up(track)
    sizes = (10_000, 30), (100_000, 30), (10_000, 300)
    small, long, wide = track.medians(*(partial(timed, *size) for size in sizes))
    yield Race("`fit` on 100,000 rows of 30 columns", long, "10,000 rows", small, 10)
    yield Race("`fit` on 10,000 rows of 300 columns", wide, "30 columns", small, 10)


def predict(track: Track) -> Iterator[Race]:
    """A batch, and one row at a time."""
    for columns in (10, 300):
        log, new = numbers(3000, columns, track.seeds[0]), numbers(100_000, columns, 0)
        models, coded = boosting(log), _coded(new)
        with _fitted(track, log, 0) as fitted:
            ours = seconds(fitted.predict, new)
            theirs = sum(seconds(model.predict, coded) for model in models)
            yield Race(f"`predict`, 100,000 rows of {columns}", ours, "boosting", theirs, 1 / 2)
            ours = sum(seconds(fitted.predict, row) for row in new[:500].to_dict("records"))
            theirs = sum(seconds(m.predict, row[None]) for row in coded[:500] for m in models)
            yield Race(f"`predict`, 500 single rows of {columns}", ours, "boosting", theirs, 1 / 2)
