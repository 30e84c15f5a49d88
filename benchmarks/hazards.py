"""Measure `fit` on confounded logs: `python -m benchmarks.hazards DATA TASKS [PART ...]`.

DATA holds hillstrom.csv.gz, ihdp.csv.gz and tic-tac-toe-games.csv.gz; docs/verdicts.md says whose
they are. TASKS holds hazardous_logs.py. The parts are hazards, others, plain-test, wide, ihdp,
hillstrom and games.
"""

import argparse
import runpy
import warnings
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import fcqldb
from benchmarks.logs import Bench, run_parts
from fcqldb.logs import LogWarning
from tests.support.confounded_logs import CONFOUNDED

USELESS = ("roll_out", "stores", "repeat_customers", "weak_confounders", "recorded_afterwards")


def false_findings(bench, name, logs, **options):
    """What is claimed of an action that does nothing."""
    counts = Counter()
    for log in logs:
        with bench.fit(log, **options) as fitted:
            found = fitted.sql("SELECT * FROM policy_estimates").iloc[0]
            contrast = fitted.sql("SELECT * FROM contrasts WHERE rule = 'TRUE'")
            counts.update(
                fits=1,
                better=found["verdict"].startswith("better"),
                with_a_rule=len(fitted.features()) > 0,
                with_a_caution=len(fitted.sql("SELECT * FROM cautions")) > 0,
                gain_covered=int(found["gain_ci95_low"] <= 0 <= found["gain_ci95_high"]),
                contrast_covered=not ((contrast["ci95_low"] > 0) | (contrast["ci95_high"] < 0))[
                    :1
                ].any(),
            )
        fitted.path.unlink()
    return {"log": name, **{figure: int(count) for figure, count in counts.items()}}


def hazards(bench):
    for name in USELESS:
        logs, options = map(bench.tasks[name], bench.many_seeds), {}
        if name == "recorded_afterwards":
            logs, options = (log.assign(p=0.5) for log in logs), {"propensity": "p"}
        yield false_findings(bench, name, logs, **options)


def others(bench):
    for make in CONFOUNDED:
        logs = (make(np.random.default_rng(seed)) for seed in bench.many_seeds[:25])
        yield false_findings(bench, make.__name__, logs)


def plain_test(bench):
    treats = 0
    for seed in bench.many_seeds:
        with bench.fit(log := bench.tasks["plain_test"](seed)) as fitted:
            treats += (fitted.predict(log)[0] == "treat").all()
    yield {"fits": len(bench.many_seeds), "treats_everyone": treats}


def wide(bench):
    for seed in bench.seeds:
        with bench.fit(bench.tasks["wide"](seed)) as fitted:
            rows = bench.tasks["wide"](10**6 + seed)
            right = ((fitted.predict(rows)[0] == "treat") == (rows["x0"] > 0)).mean()
            yield {"seed": seed, "right": right, "features": len(fitted.features())}


def ihdp(bench):
    table, names = pd.read_csv(bench.data / "ihdp.csv.gz"), [f"x{n}" for n in range(1, 26)]
    for replication, rows in table.groupby("replication"):
        figures = []
        for seed in bench.seeds:
            logged = rows.sample(frac=0.8, random_state=seed)
            new = rows.drop(logged.index)
            means = new[["mean_control", "mean_treated"]].to_numpy()
            with fcqldb.fit(bench.path(), logged, "treated", "outcome", attributes=names) as fitted:
                earned = means[np.arange(len(new)), fitted.predict(new)[0]]
                figures.append([(means.max(axis=1) - earned).mean(), len(fitted.features())])
        regret, features = np.mean(figures, axis=0)
        yield {"replication": replication, "regret": regret, "features": features}


def hillstrom(bench):
    table, outcomes = pd.read_csv(bench.data / "hillstrom.csv.gz"), ["visit", "conversion", "spend"]
    renamed = dict(zip(sorted(table["segment"].unique()), "cab", strict=True))
    other = table.assign(segment=table["segment"].map(renamed)).sample(frac=1, random_state=0)
    for outcome in ("visit", "spend"):
        options = {"ignore": [name for name in outcomes if name != outcome]}
        for seed in bench.seeds[:3]:
            first, second = (
                fcqldb.fit(bench.path(), log, "segment", outcome, seed=seed, **options)
                for log in (table, other)
            )
            with first, second:
                found = first.sql("SELECT * FROM policy_estimates").iloc[0]
                same = pd.Series(first.predict(table)[0]).map(renamed) == second.predict(table)[0]
                yield {
                    "outcome": outcome, "seed": seed, "features": len(first.features()),
                    "same_when_renamed": same.mean(),
                    **found[["targeting_gain", "targeting_ci95_low", "targeting_ci95_high"]],
                }  # fmt: skip


def games(bench):
    table = pd.read_csv(bench.data / "tic-tac-toe-games.csv.gz")
    squares = [f"c{number}" for number in range(1, 10)]
    boards, replies = list(map("".join, table[squares].to_numpy())), defaultdict(Counter)
    following = pd.Series(boards).groupby(table["game"]).shift(-1).fillna("")
    for board, action, *reply in zip(
        boards, table["action"], following, table["reward"], strict=True
    ):
        replies[_played(board, squares.index(action))][tuple(reply)] += 1
    for seed in bench.seeds:
        with bench.fit(table, episode="game", ends="terminated", seed=seed) as fitted:
            moves = dict(zip(boards, map(squares.index, fitted.predict(table)[0]), strict=True))
            features = len(fitted.features())
        illegal = sum(board[square] != "." for board, square in moves.items())
        yield {
            "seed": seed,
            "return": _worth(moves, replies),
            "illegal": illegal,
            "features": features,
        }


def _played(board, square):
    return f"{board[:square]}X{board[square + 1 :]}"


def _worth(moves, replies):
    """Against an opponent who answers as the log's did. A move without an answer there loses."""

    @cache
    def worth(board):
        answers = replies[_played(board, moves[board])]
        earned = (
            n * (reward + (worth(after) if after else 0)) for (after, reward), n in answers.items()
        )
        return sum(earned) / answers.total() if answers else -1

    return worth("." * 9)


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (hazards, others, plain_test, wide, ihdp, hillstrom, games)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--first-seed", type=int, default=1000)
    given = parser.parse_args()
    warnings.simplefilter("ignore", LogWarning)
    with TemporaryDirectory() as scratch:
        bench = Bench(given.data, Path(scratch), range(given.first_seed, given.first_seed + 5))
        bench.tasks = runpy.run_path(given.tasks / "hazardous_logs.py")
        bench.many_seeds = range(given.first_seed, given.first_seed + 100)
        run_parts(bench, {name: PARTS[name] for name in given.parts})


if __name__ == "__main__":
    main()
