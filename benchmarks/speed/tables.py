"""`fit` and `predict` on tables, beside boosting and a doubly robust policy tree."""

from functools import partial
from statistics import median
from time import process_time
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression

from benchmarks.logs import as_log, wide_log
from benchmarks.parts import Bench, Rows
from benchmarks.speed import race, seconds
from benchmarks.tasks import hazardous_logs


class Case(NamedTuple):
    """A log with the columns `action` and `reward`. New rows have the right action as `class`."""

    log: pd.DataFrame
    new: pd.DataFrame


def digits(seed: int) -> Case:
    """10,000 images, drawn from four fifths of scikit-learn's, each with one random guess."""
    images, classes = load_digits(return_X_y=True, as_frame=True)
    images["class"] = classes
    logged = images.sample(frac=0.8, random_state=seed)
    new = images.drop(logged.index)
    logged = logged.sample(10_000, replace=True, random_state=seed, ignore_index=True)
    return Case(as_log(logged, np.random.default_rng(seed).integers(10, size=len(logged))), new)


def wide(seed: int) -> Case:
    """150 columns, of which one decides."""
    new = hazardous_logs.wide(10**6)
    new["class"] = np.where(new["x0"] > 0, "treat", "control")
    return Case(hazardous_logs.wide(seed), new)


def _coded(log: pd.DataFrame) -> np.ndarray:
    return pd.get_dummies(log.drop(columns=["action", "reward"])).to_numpy(float)


def boosting(log: pd.DataFrame) -> list[HistGradientBoostingRegressor]:
    """100 trees for each action."""
    coded = _coded(log)
    return [
        HistGradientBoostingRegressor(early_stopping=False).fit(coded[rows], log["reward"][rows])
        for rows in ((log["action"] == action).to_numpy() for action in log["action"].unique())
    ]


def _fit_seconds(bench: Bench, log: pd.DataFrame, seed: int) -> float:
    return seconds(lambda: bench.fit(log, seed=seed).close())


def _warm_up(bench: Bench) -> None:
    """Imports are not timed."""
    bench.fit(wide_log(500, np.random.default_rng(0))).close()


def fit(bench: Bench) -> Rows:
    """Many actions, and many columns."""
    _warm_up(bench)
    for make in (digits, wide):
        rows = []
        for seed in bench.seeds:
            log, new = make(seed)
            started = process_time()
            with bench.fit(log, seed=seed) as fitted:
                ours = process_time() - started
                right = (fitted.predict(new)[0] == new["class"]).mean()
                rows.append((ours, seconds(boosting, log), right, len(fitted.features())))
        ours, boosted, right, features = map(median, zip(*rows, strict=True))
        remark = f"{features:g} features, {right:.1%} right"
        yield race(f"`fit` on {make.__name__}", ours, "boosting", boosted, remark)


def hillstrom(bench: Bench) -> Rows:
    """The 64,000 rows of Kevin Hillstrom's MineThatData e-mail challenge."""
    table = pd.read_csv(bench.file("hillstrom.csv.gz")).drop(columns=["conversion", "spend"])
    log = table.rename(columns={"segment": "action", "visit": "reward"})

    from econml.policy import DRPolicyTree

    def policy_tree() -> None:
        models = {
            "model_regression": HistGradientBoostingRegressor(),
            "model_propensity": LogisticRegression(),
        }
        DRPolicyTree(max_depth=2, **models).fit(log["reward"], log["action"], X=_coded(log))

    _warm_up(bench)
    ours, boosted, tree = bench.medians(
        partial(_fit_seconds, bench, log),
        lambda _: seconds(boosting, log),
        lambda _: seconds(policy_tree),
    )
    yield race("`fit` on Hillstrom", ours, "boosting", boosted)
    yield race("`fit` on Hillstrom", ours, "`DRPolicyTree`", tree)


def numbers(rows: int, columns: int, seed: int) -> pd.DataFrame:
    """Action 1 gains where the first column is above 0, and loses elsewhere."""
    random = np.random.default_rng(seed)
    log = pd.DataFrame(random.normal(size=(rows, columns)).round(3)).add_prefix("x")
    actions = random.integers(2, size=rows)
    return log.assign(
        action=actions, reward=actions * np.sign(log["x0"]) + random.normal(size=rows)
    )


def size(bench: Bench) -> Rows:
    """Ten times the rows, and ten times the columns."""

    def timed(rows: int, columns: int, seed: int) -> float:
        return _fit_seconds(bench, numbers(rows, columns, seed), seed)

    _warm_up(bench)
    sizes = (10_000, 30), (100_000, 30), (10_000, 300)
    small, long, wide = bench.medians(*(partial(timed, *size) for size in sizes))
    yield race("`fit` on 100,000 rows of 30 columns", long, "10,000 rows", small)
    yield race("`fit` on 10,000 rows of 300 columns", wide, "30 columns", small)


def predict(bench: Bench) -> Rows:
    """A batch, and one row at a time."""
    for columns in (10, 300):
        log, new = numbers(3000, columns, bench.seeds[0]), numbers(100_000, columns, 0)
        models, coded = boosting(log), _coded(new)
        with bench.fit(log, seed=0) as fitted:
            ours = seconds(fitted.predict, new)
            theirs = sum(seconds(model.predict, coded) for model in models)
            yield race(f"`predict`, 100,000 rows of {columns}", ours, "boosting", theirs)
            ours = sum(seconds(fitted.predict, row) for row in new[:500].to_dict("records"))
            theirs = sum(seconds(m.predict, row[None]) for row in coded[:500] for m in models)
            yield race(f"`predict`, 500 single rows of {columns}", ours, "boosting", theirs)
