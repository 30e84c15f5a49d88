"""Check that a file is as its writer left it, and that what it claims follows from its log."""

import logging
import math
import re
import struct
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass

import pandas as pd

from fcqldb.audit import soundness
from fcqldb.audit.answer import Answer
from fcqldb.audit.chain import Chain
from fcqldb.audit.findings import NOT_CHECKED, Check, Problem
from fcqldb.errors import Error
from fcqldb.store.database import FIRST_SEALED_FORMAT, Database, PathLike
from fcqldb.store.sql import migrations

_report = logging.getLogger(__name__).info
SecondPart = Callable[[Database, list[Problem]], list[Check]]
"""Replays a file, given the problems of its step log."""

# What reading an edited row can raise.
_UNREADABLE = (Error, ArithmeticError, ValueError, LookupError, TypeError, struct.error)
_IS_COPY = (
    "the file says that `backup --as-of` made it. Such a copy has a seal of its own, so a seal of "
    "the original can neither prove nor disprove it. Check that seal on the original. If it was "
    "printed for this copy, the history has changed"
)


@dataclass(frozen=True, repr=False, eq=False)
class Verdict(Answer):
    """The result of `verify`. It is true if nothing disagrees."""

    problems: pd.DataFrame
    """The first row that disagrees in each table, earliest first."""
    checks: pd.DataFrame
    """What was checked, and what could not be."""
    seal: str | None
    """Keep it elsewhere, to prove this history later. None if there is none, or a row disagrees."""

    @property
    def ok(self) -> bool:
        """Whether nothing disagrees."""
        return self.problems.empty

    def __bool__(self) -> bool:
        return self.ok


def verify_file(path: PathLike, seal: str | None, replay: SecondPart | None) -> Verdict:
    """Verify one snapshot of a file, which may be in training. The first part needs no learner."""
    if seal is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", str(seal).strip()):
        raise Error(f"A seal is the 64 hexadecimal digits that verify printed, not {seal!r:.80}.")
    with closing(Database(path)) as database:
        if database.format == max(migrations()):
            # Sorting a long history should not need it all in memory. This drops any TEMP table.
            database.driver.execute("PRAGMA temp_store = FILE")
        with database.transaction():
            audit = _Audit(database)
            audit.run(seal and seal.strip().lower(), replay)
            problems = [problem for check in audit.checks for problem in check.problems]
            problems.sort(key=lambda p: math.inf if p.tick is None else p.tick)
            rows = [(*_place(database, problem.tick), *problem) for problem in problems]
    frame = pd.DataFrame(rows, columns=["episode", "step", *Problem._fields])
    checks = pd.DataFrame([c[:3] for c in audit.checks], columns=["check", "result", "detail"])
    if rows:
        episode, step, _, table, row, problem = rows[0]
        place = f", at episode {episode}, step {step}" if episode else ""
        headline = f"The first row that disagrees is in {table} ({row}){place}: {problem}."
        if len(rows) == 1 and problem == _IS_COPY:
            headline = f"The given seal is not one of this file's: {problem}."
        return Verdict(headline, frame, checks, None)
    if (checks["result"] == NOT_CHECKED).any():
        headline = "Nothing disagrees, but not everything could be checked."
    elif replay is None or audit.is_rule_list:
        headline = "Verified: every row is as it was sealed."
    else:
        headline = "Verified: every row is as it was sealed, and follows from the log."
    sealed = f"Seal: {audit.seal}" if audit.seal else "The file has no seal yet."
    return Verdict(f"{headline} {sealed}", frame, checks, audit.seal)


def _place(database: Database, tick: float | None) -> tuple[int | None, int | None]:
    found = [] if tick is None else database.rows("audit/find_place", tick=tick)
    return (found[0].episode, found[0].step) if found else (None, None)


def _unreadable(error: BaseException) -> Problem:
    return Problem(None, "the file", "any row", f"it cannot be read: {error!s:.300}".rstrip("."))


class _Audit:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.checks: list[Check] = []
        self.seal: str | None = None
        self.is_rule_list = False

    def run(self, seal: str | None, replay: SecondPart | None) -> None:
        database = self._database
        pages = soundness.found_by(database, "audit/check_file")
        tables = soundness.changed_definitions(database, "table", "view")
        # Every other check reads through these.
        if self._check("file", "SQLite's pages and constraints", pages) or self._check(
            "schema", f"the tables and views of format {database.format}", tables
        ):
            return
        triggers = soundness.changed_definitions(database, "trigger", "index")
        self._check("guards", "the triggers and indexes", triggers)
        try:
            self._seal(seal)
            gaps = self._conclusions()
        except _UNREADABLE as error:
            self._check("contents", "the rows that describe the run", [_unreadable(error)])
            return
        try:
            if replay is not None and not self.is_rule_list:
                _report("Learning the run again from its log")
                self.checks += replay(database, gaps)
        except _UNREADABLE as error:
            if not any(check.problems for check in self.checks):
                raise
            self._skip("replay", f"it cannot be made from these rows: {error}")

    def _check(self, name: str, detail: str, problems: Iterable[Problem]) -> list[Problem]:
        _report(f"Checking {name}")
        found: list[Problem] = []
        try:
            found.extend(problems)
        except _UNREADABLE as error:
            found.append(_unreadable(error))
        self.checks.append(Check.of(name, detail, found))
        return found

    def _skip(self, name: str, reason: str) -> None:
        self.checks.append(Check(name, NOT_CHECKED, reason))

    def _seal(self, given: str | None) -> None:
        origins, found = [], []
        if self._database.format < FIRST_SEALED_FORMAT:
            self._skip("seal", "a file of format 1 has no seal until a writer upgrades it")
        else:
            chain = Chain(self._database)
            origins = self._database.rows("seal/list_origins")
            found = self._database.rows("seal/find_link", digest=given) if given else []
            detail = f"every row, against a chain of {chain.last.link_id:,} links"
            for link in origins:
                detail += f"; those up to step {link.tick:,} were sealed when it was {link.origin}"
            self._check("seal", detail, chain.problems())
            self.seal = chain.last.digest or None
        if given is None:
            return
        if not found:
            problem = "no link has the given seal, so the history is not the one that it sealed"
            if origins and origins[0].link_id == 1 and origins[0].origin.startswith("copied from"):
                problem = _IS_COPY
            self._check("given seal", given, [Problem(None, "seal", "any row", problem)])
            return
        (link,) = found
        changed: list[str] = []
        detail = f"the history up to step {link.tick:,} is unchanged"
        self._check("given seal", detail, chain.since(link, changed))
        if "run.first_kept_tick" in changed:
            reason = "retention has since dropped steps, and sealed the oldest kept ones again"
            self._skip("given seal", reason)
        if others := sorted(set(changed) - {"run.first_kept_tick", "run.keep_steps"}):
            reason = f"an environment or a later log has since changed: {', '.join(others)}"
            self._skip("given seal", reason)

    def _conclusions(self) -> list[Problem]:
        """Check what follows from stored rows, and return the problems of the step log."""
        database = self._database
        log = database.row("audit/measure_log")
        form = soundness.found_by(database, "audit/check_run")
        self._check("run", "how values combine, the oldest kept step, and each value's tick", form)
        texts = soundness.wrong_rule_texts(database)
        self._check("rules", "the text of each live rule, against its conditions", texts)
        states = soundness.changed_states(database)
        gaps = self._check("states", "each state's values, against its digest", states)
        if log.learner == "simplified" and log.last == 0:
            self.is_rule_list = True
            detail = "its default rule, and its values against any examples that it holds"
            rules = soundness.found_by(database, "simplify/find_disagreements")
            self._check("rule list", detail, rules)
            return []
        steps = f"{log.last - log.first + 1:,} steps: no gap, and their totals"
        gaps = [*gaps, *self._check("log", steps, soundness.found_by(database, "audit/check_log"))]
        ratios = f"{log.events:,}, recomputed from their class counts"
        self._check("gain ratios", ratios, soundness.wrong_gain_ratios(database))
        return gaps
