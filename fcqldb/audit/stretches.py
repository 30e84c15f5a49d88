"""Replay the stretches that this version of the learner wrote, and say which those were."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from fcqldb.audit.comparison import compare
from fcqldb.audit.decisions import decision_checks
from fcqldb.audit.findings import NOT_CHECKED, Check, Problem
from fcqldb.audit.past import rewind
from fcqldb.audit.replay import Redo, Replayed, logged_steps, replay
from fcqldb.learners import learner_class
from fcqldb.rules.policy import LOG
from fcqldb.store.backup import copy_snapshot
from fcqldb.store.database import Database
from fcqldb.store.files import scratch_folder
from fcqldb.store.run import read_run, set_horizon
from fcqldb.store.turns import read_player
from fcqldb.versions import arithmetic

_LAST_BITS = 1e-9
"""How far numbers may differ under the same libraries, or where no library was used."""
_LAST_DIGIT = 2e-3
"""The same under other libraries. Standard errors are stored to four digits."""
_DRIFT = 1e-12
"""A learner such as `sga` magnifies last bits. They pass this size before they count as a
difference, whereas an edit comes from nowhere."""
_MOST_PARTINGS = 5
"""Each new start copies the file."""
_SAMPLED = 100


def replay_checks(redo: Redo, database: Database, gaps: Sequence[Problem]) -> list[Check]:
    """The second part of `verify`. It stops short of the first of the step log's `gaps`."""
    with scratch_folder() as folder:
        path = folder / "logged.db"
        copy_snapshot(database, path)
        Database(path, write=True, sealing=False).close()  # Brings it to the newest format.
        with closing(Database(path)) as logged:
            replays = _Replays(logged, folder / "replay.db", redo, gaps)
            return [*replays.checks(), *decision_checks(logged)]


class _Replays:
    def __init__(self, logged: Database, scratch: Path, redo: Redo, gaps: Sequence[Problem]):
        self._logged = logged
        self._scratch = scratch
        self._redo = redo
        self._log = log = logged.row("audit/measure_log")
        sound = min([log.last, *(int(gap.tick or 1) - 1 for gap in gaps)])
        self._sound: int = logged.row("audit/find_replayable_end", last=sound).last
        self._left_out: list[int] = []

    def checks(self) -> Iterator[Check]:
        log = self._log
        if log.first > 1:
            reason = (
                f"the retention limit dropped the steps before {log.first:,}, so no value, class "
                "count or choice of a feature can be derived again"
            )
            yield self._skip(log.first - 1, log.last, reason)
        own = learner_class(log.learner).version
        stretches = self._logged.rows("audit/list_stretches", arithmetic=arithmetic())
        for stretch in stretches if log.first == 1 else ():
            last = min(log.last if stretch.last is None else stretch.last, self._sound)
            if last <= stretch.after and not stretch.is_first:
                continue
            if stretch.version == own:
                yield from self._stretch(stretch, last)
            else:
                reason = f"version {stretch.version} of {log.learner} wrote them, and this is {own}"
                yield self._skip(stretch.after, last, reason)
        if ticks := self._left_out[:: len(self._left_out) // _SAMPLED + 1]:
            detail = f"{len(ticks)} steps that were not replayed, against the policy of their time"
            yield Check.of("probabilities", detail, list(self._probabilities(ticks)))

    def _skip(self, after: int, last: int, reason: str) -> Check:
        last = min(last, self._sound)
        self._left_out += sorted(range(last, after, -((last - after) // _SAMPLED + 1) or -1))
        return Check("replay", NOT_CHECKED, f"{_span(after, last)}: {reason}")

    def _stretch(self, stretch: Any, last: int) -> Iterator[Check]:
        """Replay one stretch from the file as it stood before, so no earlier one can excuse it.

        Other numerical libraries can settle a near-tie the other way, and all that follows then
        differs. That proves nothing either way, so the replay starts again from the file.
        """
        start: int | None = None if stretch.is_first else stretch.after
        until = self._end_of(stretch, last)
        for _ in range(_MOST_PARTINGS):
            after = start or 0
            replayed = self._replay(start, last, until)
            other = self._drift(replayed) if stretch.is_unrecorded else stretch.other_arithmetic
            tolerance = _LAST_DIGIT if other else _LAST_BITS
            problems = self._differences(replayed, tolerance)
            tick = min(_first_tick(problems), last)
            if _first_tick(problems) > last:  # The next writer may have steered there.
                other = other or stretch.next_other_arithmetic
            is_inside_log = self._logged.rows("store/find_log_around", tick=tick)
            if not problems or not other or is_inside_log:
                detail = f"{_span(after, last)}: all that they taught, to within {tolerance:g}"
                yield Check.of("replay", detail, problems)
                return
            start = int(tick)
            agreed = self._logged.row("audit/find_replayable_end", last=start - 1).last
            if agreed > after:
                detail = f"{_span(after, agreed)}: all that they taught, to within {tolerance:g}"
                yield Check.of("replay", detail, ())
            reason = f"the replay chooses otherwise, as rounding can make it; the run used {other}"
            yield self._skip(max(agreed, after), start, reason)
            if start >= last:
                return
        yield self._skip(start or 0, last, f"the replay parted ways {_MOST_PARTINGS} times")

    def _end_of(self, stretch: Any, last: int) -> float:
        """The tick up to which rows are compared. Steering follows the last step by half a tick."""
        if stretch.last is None and last == self._log.last:
            return math.inf
        if stretch.last == last and stretch.next_version == stretch.version:
            return last + 0.5
        return last

    def _drift(self, replayed: Replayed) -> str | None:
        """Format 1 does not record its arithmetic, so there the rows must show that it differed."""
        parts_at = _first_tick(self._differences(replayed, _LAST_BITS))
        has_drifted = math.inf > parts_at > _first_tick(self._differences(replayed, _DRIFT))
        return "libraries that round otherwise" if has_drifted else None

    def _replay(self, start: int | None, last: int, until: float) -> Replayed:
        self._scratch.unlink(missing_ok=True)
        if start is not None:
            copy_snapshot(self._logged, self._scratch)
        with closing(Database(self._scratch, write=True, sealing=False)) as database:
            database.driver.execute("PRAGMA synchronous = OFF")
            if start is not None:
                rewind(database, start + 0.5)
            return replay(self._logged, database, start, last, until, self._redo)

    def _differences(self, replayed: Replayed, tolerance: float) -> list[Problem]:
        logged, tick = self._logged, replayed.tick
        logged.driver.execute("ATTACH ? AS replay", (str(self._scratch),))
        problems = list(dict.fromkeys(compare(logged, replayed.written, tick, tolerance)))
        logged.driver.execute("DETACH replay")
        if replayed.failure:
            stop = f"the replay stops. {replayed.failure}"
            problems.append(Problem(tick + 1, "step", f"tick = {tick + 1}", stop))
        return problems

    def _probabilities(self, ticks: list[int]) -> Iterator[Problem]:
        with closing(Database(self._logged.path)) as past:
            for tick in ticks:
                set_horizon(past, tick - 0.5)
                run = read_run(past)
                (step,) = logged_steps(past, run, tick, tick)
                if step.chooser == LOG or past.rows("live/find_key_of_step", tick=tick):
                    continue
                _, policy = read_player(past, run, tick)
                allowed = policy.allowed(step.state, step.mask)
                chance = policy.probabilities(step.state, allowed)[1][step.action]
                if step.probability is None or not math.isclose(chance, step.probability):
                    problem = f"probability is {step.probability}, and the policy gives {chance}"
                    yield Problem(tick, "step", f"tick = {tick}", problem)
                    return


def _first_tick(problems: Sequence[Problem]) -> float:
    return min((p.tick for p in problems if p.tick is not None), default=math.inf)


def _span(after: int, last: int) -> str:
    if last <= after + 1:
        return f"step {last:,}" if last else "the start"
    return f"steps {after + 1:,} to {last:,}"
