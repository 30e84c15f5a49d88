"""Measure `fit` on confounded logs. docs/verdicts.md credits the public data."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import fcqldb
from benchmarks.parts import Bench, Rows, run_parts
from benchmarks.tasks import hazardous_logs
from tests.support.confounded_logs import CONFOUNDED

USELESS = (
    hazardous_logs.roll_out,
    hazardous_logs.stores,
    hazardous_logs.repeat_customers,
    hazardous_logs.weak_confounders,
    hazardous_logs.recorded_afterwards,
)


def _many_seeds(bench: Bench, count: int = 100) -> range:
    """A rate needs many fits, so these count up from the first seed."""
    return range(bench.seeds[0], bench.seeds[0] + count)


def false_findings(
    bench: Bench, name: str, logs: Iterable[pd.DataFrame], **options: Any
) -> dict[str, Any]:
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


def hazards(bench: Bench) -> Rows:
    """Five everyday hazards, in logs whose action does nothing."""
    for make in USELESS:
        logs, options = map(make, _many_seeds(bench)), {}
        if make is hazardous_logs.recorded_afterwards:
            logs, options = (log.assign(p=0.5) for log in logs), {"propensity": "p"}
        yield false_findings(bench, make.__name__, logs, **options)


def others(bench: Bench) -> Rows:
    """The further confounded logs that the tests use."""
    for make in CONFOUNDED:
        logs = (make(np.random.default_rng(seed)) for seed in _many_seeds(bench, 25))
        yield false_findings(bench, make.__name__, logs)


def plain_test(bench: Bench) -> Rows:
    """How often a small gain for everyone is found."""
    treats = 0
    for seed in _many_seeds(bench):
        with bench.fit(log := hazardous_logs.plain_test(seed)) as fitted:
            treats += (fitted.predict(log)[0] == "treat").all()
    yield {"fits": len(_many_seeds(bench)), "treats_everyone": treats}


def wide(bench: Bench) -> Rows:
    """How well the one column that decides is found among 150."""
    for seed in bench.seeds:
        with bench.fit(hazardous_logs.wide(seed)) as fitted:
            rows = hazardous_logs.wide(10**6 + seed)
            right = ((fitted.predict(rows)[0] == "treat") == (rows["x0"] > 0)).mean()
            yield {"seed": seed, "right": right, "features": len(fitted.features())}


def ihdp(bench: Bench) -> Rows:
    """The regret on new rows of Hill's simulation."""
    table, names = pd.read_csv(bench.file("ihdp.csv.gz")), [f"x{n}" for n in range(1, 26)]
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


def hillstrom(bench: Bench) -> Rows:
    """What targeting gains on Hillstrom's e-mails, and whether renaming them changes it."""
    table, outcomes = pd.read_csv(bench.file("hillstrom.csv.gz")), ["visit", "conversion", "spend"]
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


def games(bench: Bench) -> Rows:
    """The return of what is learned from random games of tic-tac-toe."""
    table = pd.read_csv(bench.file("tic-tac-toe-games.csv.gz"))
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


def _played(board: str, square: int) -> str:
    return f"{board[:square]}X{board[square + 1 :]}"


def _worth(moves: dict[str, int], replies: dict[str, Counter[tuple[str, float]]]) -> float:
    """Against an opponent who answers as the log's did. A move without an answer there loses."""

    @cache
    def worth(board: str) -> float:
        answers = replies[_played(board, moves[board])]
        earned = (
            n * (reward + (worth(after) if after else 0)) for (after, reward), n in answers.items()
        )
        return sum(earned) / answers.total() if answers else -1

    return worth("." * 9)


def main(parts: Sequence[str], seeds: Sequence[int], data: Path | None) -> None:
    """Print a table for each part."""
    run_parts([hazards, others, plain_test, wide, ihdp, hillstrom, games], parts, seeds, data)
