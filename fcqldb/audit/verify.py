"""Check that all that a file claims follows from the evidence in it."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from fcqldb.audit.answer import Answer
from fcqldb.audit.comparison import Problem, compare
from fcqldb.audit.replay import Redo, logged_steps, replay
from fcqldb.rules.policy import LOG
from fcqldb.rules.text import rule_text
from fcqldb.store.database import Database, PathLike
from fcqldb.store.run import read_policy, read_rules, read_run, set_horizon
from fcqldb.versions import versions

_EVENTS_AT_A_TIME = 20_000
_SAMPLED = 100


@dataclass(frozen=True, repr=False, eq=False)
class Verdict(Answer):
    """The result of `verify`. It is true if nothing disagrees."""

    problems: pd.DataFrame
    """The first row that disagrees in each table, earliest first."""
    checks: pd.DataFrame
    """What was checked, and what could not be."""

    @property
    def ok(self) -> bool:
        """Whether nothing disagrees."""
        return self.problems.empty

    def __bool__(self) -> bool:
        return self.ok


def verify_file(path: PathLike, redo: Redo) -> Verdict:
    """Verify one snapshot of a file, which may be in training."""
    with (
        TemporaryDirectory(prefix="fcqldb-verify-") as folder,
        closing(Database(path)) as database,
        database.transaction(),
    ):
        audit = _Audit(database, Path(folder) / "replay.db", redo)
        audit.run()
        problems = sorted(audit.problems, key=lambda p: math.inf if p.tick is None else p.tick)
        rows = [(*_place(database, problem.tick), *problem) for problem in problems]
    frame = pd.DataFrame(rows, columns=["episode", "step", *Problem._fields])
    checks = pd.DataFrame(audit.checks, columns=["check", "result", "detail"])
    if rows:
        episode, step, _, table, row, problem = rows[0]
        place = f", at episode {episode}, step {step}" if episode else ""
        headline = f"The first row that disagrees is in {table} ({row}){place}: {problem}."
    elif (checks["result"] == "not checked").any():
        headline = "Nothing disagrees, but not everything could be checked."
    else:
        headline = "Verified: every row follows from the log."
    return Verdict(headline, frame, checks)


def _place(database: Database, tick: float | None) -> tuple[int | None, int | None]:
    found = database.rows("audit/find_place", tick=tick)
    return found[0] if found else (None, None)


class _Audit:
    def __init__(self, database: Database, scratch: Path, redo: Redo) -> None:
        self._redo = redo
        self._database = database
        self._scratch = scratch
        self.problems: list[Problem] = []
        self.checks: list[tuple[str, str, str]] = []

    def run(self) -> None:
        database = self._database
        if self._check("file", "SQLite's pages and constraints", self._rows("check_file")):
            return
        ((first, last, events),) = database.rows("audit/measure_log")
        self._check("rules", "the text of each live rule, against its conditions", self._texts())
        if last == 0 and read_run(database).learner == "simplified":
            self._check("rule list", "values and support, from its examples", self._rule_list())
            self._skip("replay", "a rule list has no steps: verify the run that it came from")
            return
        steps = f"{last - first + 1:,} steps"
        broken = self._check("log", f"{steps}: no gap, and their totals", self._rows("check_log"))
        ratios = f"{events:,}, recomputed from their class counts"
        self._check("gain ratios", ratios, self._gain_ratios())
        if first > 1:
            ticks = [] if broken else range(last, first - 1, -((last - first) // _SAMPLED + 1))
            sampled = f"{len(ticks)} kept steps, against the policy of their time"
            self._check("probabilities", sampled, self._probabilities(sorted(ticks)))
            self._skip(
                "replay",
                f"the retention limit dropped the steps before tick {first:,}, so no value, "
                "class count or choice of a feature can be derived again",
            )
        else:
            last = min([last, *(int(p.tick) - 1 for p in broken if p.tick is not None)])
            ((last,),) = database.rows("audit/find_replayable_end", last=last)
            again = f"every table, against a replay of {last:,} steps"
            if self._check("replay", again, self._replay(last, partial=bool(broken))):
                for (then,) in database.rows("audit/find_other_versions", versions=versions()):
                    detail = f"it was trained with {then}, which may learn differently from these"
                    self.checks.append(("versions", "differ", detail))

    def _check(self, name: str, detail: str, problems: Iterator[Problem]) -> list[Problem]:
        found = list(problems)
        self.problems += found
        self.checks.append((name, "FAILED" if found else "ok", detail))
        return found

    def _skip(self, name: str, reason: str) -> None:
        self.checks.append((name, "not checked", reason))

    def _rows(self, name: str, **parameters: int) -> Iterator[Problem]:
        return (Problem(*row) for row in self._database.rows(f"audit/{name}", **parameters))

    def _texts(self) -> Iterator[Problem]:
        attributes, rules = read_run(self._database).attributes, read_rules(self._database)
        for feature_id, tick, text in self._database.rows("audit/list_rule_texts"):
            expected = rule_text(rules.get(feature_id, ()), attributes)
            if text != expected:
                problem = f"rule is {text!r:.200}, and its conditions say {expected!r:.200}"
                yield Problem(tick, "feature", f"feature_id = {feature_id}", problem)
                return

    def _rule_list(self) -> Iterator[Problem]:
        for feature_id, problem in self._database.rows("simplify/find_disagreements")[:1]:
            row = "all rows" if feature_id is None else f"feature_id = {feature_id}"
            yield Problem(None, "f_value", row, problem)

    def _gain_ratios(self) -> Iterator[Problem]:
        self._database.rows("construction/create_gain_ratios")
        after = -(2**63)
        while True:
            rows = self._database.rows("audit/load_counts", after=after, most=_EVENTS_AT_A_TIME)
            ((after,),) = rows
            if after is None:
                return
            for problem in self._rows("check_gain_ratios"):
                yield problem
                return

    def _probabilities(self, ticks: list[int]) -> Iterator[Problem]:
        run = read_run(self._database)
        for tick in ticks:
            (step,) = logged_steps(self._database, run, tick, tick)
            if step.chooser == LOG:
                continue
            with closing(Database(self._database.path)) as past:
                set_horizon(past, tick - 0.5)
                policy, _ = read_policy(past, run)
                allowed = policy.allowed(step.state, step.mask)
                chance = policy.probabilities(step.state, allowed)[1][step.action]
            if step.probability is None or not math.isclose(chance, step.probability):
                problem = f"probability is {step.probability}, and the policy gives {chance}"
                yield Problem(tick, "step", f"tick = {tick}", problem)
                return

    def _replay(self, last: int, partial: bool) -> Iterator[Problem]:
        tick, failure = replay(self._database, self._scratch, last, self._redo)
        self._database.driver.execute("ATTACH ? AS replay", (f"{self._scratch.as_uri()}?mode=ro",))
        yield from self._rows("check_schema")
        yield from compare(self._database, tick if partial or failure else None)
        if failure:
            yield Problem(tick + 1, "step", f"tick = {tick + 1}", f"the replay stops. {failure}")
