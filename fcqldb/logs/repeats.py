"""Tell a log's new steps from those that an earlier log brought, or refuse where nothing can.

The new steps are paired with the stored ones by the first of these that the two have: the user's
key, a row id, their place in the file, or content that rows do not share by chance.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
import pandas as pd
from scipy.special import gammainc

from fcqldb.errors import Error
from fcqldb.logs.reading.log import Log, combined, digests, hashed
from fcqldb.logs.reading.recordings import stored_log
from fcqldb.spaces.actions import find_action
from fcqldb.store.database import Database
from fcqldb.store.run import Run
from fcqldb.store.writer import OPEN, TERMINATED, TRUNCATED
from fcqldb.tables.table import Array

_CHANCE = 1e-3
"""An agreement that is less likely than this is no coincidence."""
_MISTAKEN_ROWS = 0.05
"""Content is distinctive if fewer new rows than this are expected to equal a stored one."""
_NATURAL_SHARE = 0.1
"""If more of a log's rows than this coincide with stored ones, an overlap could hide among them."""
_ZONES = np.arange(-14 * 3600, 14 * 3600 + 1, 900)
_ZONE_SAMPLE = 25

Column = tuple[str, str]
"""A kind and a name. The kinds are those of identifiers, and `state` and `step`."""

_STATE, _ACTION, _REWARD, _NEXT = (("step", n) for n in ("state", "action", "reward", "next"))
_LOG = ("step", "log")
_SITUATION, _CONTENT = [_STATE, _ACTION], [_STATE, _ACTION, _REWARD, _NEXT]


def is_known(database: Database, log: Log) -> bool:
    """Whether the run has this very log."""
    earlier = database.rows("logs/read_sources")
    content = log.content_hash() if earlier else None
    return any(
        content == each.content_sha256 or (log.sha256, log.name) == (each.sha256, each.name)
        for each in earlier
    )


def new_steps(database: Database, run: Run, log: Log) -> pd.DataFrame:
    """The steps that the run does not have. Raises an error where that cannot be told."""
    stored = stored_log(database, run)
    if stored is None:
        return log.steps
    places = [find_action(action, run.actions) for action in log.actions]
    actions = np.array([-1 - i if place is None else place for i, place in enumerate(places)])
    new, old = _hashes(log, actions), _hashes(stored, np.arange(len(run.actions)))
    for each in log.identifiers:
        new[_column(each.kind, each.name)] = each.digests[log.steps["state"]]
    old[_LOG] = stored.steps["source_id"].to_numpy()
    for marks, rows in _with_identifiers(database, old.set_axis(stored.steps["row"]), new.columns):
        if len(new):
            new = new[_Pairing(log, stored, rows, new, marks).pairs() < 0]
    return _only(log, np.isin(np.arange(len(log.steps)), new.index), bool(run.remembered))


def _column(kind: str, name: str) -> Column:
    return kind, name.casefold()


def _hashes(log: Log, actions: Array) -> pd.DataFrame:
    """A row for each step, with a hash of each attribute, of the whole state, and of the rest."""
    now, then = log.steps["state"].to_numpy(), log.steps["next_state"].to_numpy()
    states = log.state_hashes()
    parts = {
        ("state", attribute.name): hashed(column[now]).astype(np.uint32)
        for attribute, column in zip(log.attributes, log.columns, strict=True)
    }
    parts[_STATE], parts[_ACTION] = states[now], actions[log.steps["action"]]
    parts[_REWARD] = hashed(log.steps["reward"].to_numpy())
    # A truncated episode may go on in a later log, but a terminated one may not.
    parts[_NEXT] = states[then] * (log.steps["ending"].to_numpy() != TERMINATED)
    return pd.DataFrame(parts, copy=False)


def _with_identifiers(
    database: Database, old: pd.DataFrame, wanted: "pd.Index[str]"
) -> list[tuple[list[Column], pd.DataFrame]]:
    """The stored steps, in groups that have the same of the new log's identifiers."""
    had: dict[int, dict[Column, int]] = {int(source): {} for source in old[_LOG].unique()}
    for row in database.rows("logs/read_identifiers"):
        if row.source_id in had and _column(row.kind, row.name) in wanted:
            had[row.source_id][_column(row.kind, row.name)] = row.identifier_id
    groups = []
    for marks in dict.fromkeys(tuple(sorted(each)) for each in had.values()):
        sources = [source for source, each in had.items() if tuple(sorted(each)) == marks]
        rows = old[old[_LOG].isin(sources)].copy(deep=False)
        for mark in marks:
            parts = [
                database.frame("logs/read_step_digests", identifier_id=had[source][mark])
                for source in sources
            ]
            rows[mark] = pd.concat(parts).set_index("tick")["digest"]
        groups.append((list(marks), rows))
    return groups


class _Pairing:
    """Pairs are an array with, for each new step, the position of a stored one, or -1."""

    def __init__(
        self, log: Log, stored: Log, old: pd.DataFrame, new: pd.DataFrame, marks: list[Column]
    ) -> None:
        self._log, self._stored, self._old, self._new, self._marks = log, stored, old, new, marks
        self._identifiers = {_column(each.kind, each.name): each for each in log.identifiers}

    def pairs(self) -> Array:
        """Which stored step each new one is."""
        key = [column for column, each in self._identifiers.items() if each.in_key]
        key = [c if c in self._old else ("state", self._identifiers[c].name) for c in key]
        if key and all(column in self._old for column in key):
            return self._unchanged(key)
        for way in (self._by_id, self._by_place, self._by_content):
            if (found := way()) is not None:
                return found
        return self._by_nature()

    def _by_id(self) -> Array | None:
        episode = [mark for mark in self._marks if mark[0] in ("episode", "order")]
        ids = [[mark] for mark in self._marks if mark[0] in ("id", "counter")]
        ids += [episode] if len(episode) == 2 else []
        usable = []
        for columns in ids:
            if self._new.duplicated(columns).any() or self._old.duplicated([_LOG, *columns]).any():
                continue
            shared = self._pair(columns)
            others = [mark for mark in self._marks if mark not in columns]
            may_restart = columns[0][0] != "id" or any(self._differ(shared, [m]) for m in others)
            # Counters that start again share their first values, and a few rows may then agree.
            is_luck = shared[0] == 0 and self._chance(_CONTENT) ** (shared >= 0).sum() > _CHANCE
            if is_luck or (may_restart and self._differ(self._best(columns), _SITUATION)):
                self._marks = others
            else:
                usable.append((columns, self._unchanged(columns)))
        if not usable:
            return None
        columns, found = max(usable, key=lambda each: (each[1] >= 0).sum())
        return self._witnessed(found, columns)

    def _by_place(self) -> Array | None:
        """A log that has grown begins with an earlier one, and with all that came after that."""
        old, new = self._joined(_CONTENT)
        for start in np.flatnonzero(np.diff(self._old[_LOG], prepend=0)).tolist():
            size = min(len(old) - start, len(new))
            is_same = np.array_equal(old[start : start + size], new[:size])
            if is_same and self._chance(_CONTENT) ** size < _CHANCE:
                places = np.arange(len(new))
                return self._witnessed(np.where(places < size, start + places, -1), [])
        return None

    def _by_content(self) -> Array | None:
        for marks in (self._marks, []) if self._marks else ([],):
            for content in (_SITUATION, _CONTENT):
                found, chance = self._pair([*content, *marks]), self._chance(content)
                count, everyone = (found >= 0).sum(), np.full(len(found), -1)
                if (
                    count
                    and gammainc(count, chance * self._candidates(everyone, marks)) < _CHANCE
                    and chance * self._candidates(found, marks) < _MISTAKEN_ROWS
                ):
                    return self._witnessed(self._unchanged([*content, *marks]), marks)
        return None

    def _by_nature(self) -> Array:
        """No step is a stored one, if few coincide and chance explains those."""
        nobody = np.full(len(self._new), -1)
        found = self._pair([*_CONTENT, *self._marks])
        count, candidates = (found >= 0).sum(), self._candidates(nobody, self._marks)
        is_few = count <= _NATURAL_SHARE * min(len(self._old), len(self._new), candidates)
        is_natural = is_few and gammainc(count, self._chance(_CONTENT) * candidates) > _CHANCE
        # A run or a dataset is never a part of a longer one, so its place would have told.
        if count and self._log.roles and not is_natural:
            raise self._refusal(
                f"{count:,} rows of {self._log.name} equal rows that are already here, and nothing "
                "tells whether they are the same rows or only alike."
            )
        return nobody

    def _unchanged(self, key: list[Column]) -> Array:
        """Pair the steps by a key. Those that share it must agree."""
        found = self._best(key)
        wrong = (found >= 0) & ~self._agree(found, _CONTENT)
        if not wrong.any():
            return found
        at = int(wrong.argmax())
        part = next(column for column in _CONTENT if not self._agree(found, [column])[at])
        new = _shown(self._log, self._new.index[at], part)
        place = pd.Index(self._stored.steps["row"]).get_loc(self._old.index[found[at]])
        what = "an episode that was taken as terminated goes on, or the reverse"
        is_ending = part == _NEXT and 0 in (
            self._new[part].iloc[at],
            self._old[part].iloc[found[at]],
        )
        for (name, now), (_, then) in zip(new, _shown(self._stored, place, part), strict=True):
            if not is_ending and hashed(now) != hashed(then):
                before, after = (
                    repr(each.tolist()[0]) if pd.notna(each[0]) else "missing"
                    for each in (then, now)
                )
                what = f"another {name}: {after:.60} in place of {before:.60}"
                break
        names = [self._identifiers[c].name if c in self._identifiers else c[1] for c in key]
        raise Error(
            f"{self._log.name}, row {self._log.steps['row'].iloc[self._new.index[at]]} has the "
            f"same {' and '.join(filter(None, names))} as the step at tick "
            f"{self._old.index[found[at]]}, but {what}; {wrong.sum():,} rows differ so. A stored "
            "row cannot change: to correct it, fit a new file. If these are other rows, name the "
            "columns that identify one with --key COL, or give --key new if all are new."
        )

    def _witnessed(self, found: Array, used: list[Column]) -> Array:
        """Steps that seem the same must have the same time, or else the same other identifier."""
        others = [mark for mark in self._marks if mark not in used]
        witnesses = [mark for mark in others if mark[0] == "time"] or others
        if witnesses and all(self._differ(found, [mark]) for mark in witnesses):
            raise self._refusal(
                f"{(found >= 0).sum():,} rows of {self._log.name} equal rows that are already "
                f"here, except in {self._identifiers[witnesses[0]].name or 'their order'}."
            )
        return found

    def _refusal(self, problem: str) -> Error:
        return Error(
            f"{problem} If all its rows are new, give --key new. Otherwise leave out the old rows "
            "and give that, or name with --key COL the columns that identify a row in every log."
        )

    def _best(self, key: list[Column]) -> Array:
        """Pair by a key, first the steps that also agree in content."""
        found = self._pair([*key, *(column for column in _CONTENT if column not in key)])
        old, new = self._joined(key)
        free, left = np.setdiff1d(np.arange(len(old)), found), np.flatnonzero(found < 0)
        found[left] = np.append(free, -1)[_paired(old[free], new[left])]
        return found

    def _pair(self, columns: list[Column]) -> Array:
        return _paired(*self._joined(columns))

    def _joined(self, columns: Sequence[Column]) -> tuple[Array, Array]:
        old, new = (
            combined(rows[column].to_numpy().astype(np.uint64) for column in columns)
            for rows in (self._old, self._new)
        )
        return old, new

    def _agree(self, found: Array, columns: list[Column]) -> Array:
        old, new = self._joined(columns)
        return np.asarray(old[found] == new)

    def _differ(self, found: Array, columns: list[Column]) -> bool:
        """Whether most pairs differ in some columns. Times may be given in another zone."""
        paired = np.flatnonzero(found >= 0)
        if not len(paired) or self._agree(found, columns)[paired].mean() > 0.5:
            return False
        identifier = self._identifiers.get(columns[0])
        if identifier is None or identifier.seconds is None:
            return True
        paired = paired[:_ZONE_SAMPLE]
        seconds = identifier.seconds[self._log.steps["state"].iloc[self._new.index[paired]]]
        stored = self._old[columns[0]].to_numpy()[found[paired]]
        return not any((digests(seconds + shift) == stored).mean() > 0.5 for shift in _ZONES)

    def _chance(self, columns: list[Column]) -> float:
        """How likely two different rows are to agree, going by the rows within each side."""
        sides = (self._old, self._new)
        pairs = max(1.0, sum(len(rows) * (len(rows) - 1) / 2 for rows in sides))

        def rate(values: Sequence[Array]) -> float:
            counts = np.concatenate([np.unique(each, return_counts=True)[1] for each in values])
            return float((counts * (counts - 1) / 2).sum() / pairs)

        parts = [c for c in self._new.columns if c[0] == "state"] + columns[1:]
        # A column that never repeats shows little in a handful of rows, and much in hundreds.
        rates = (max(rate([rows[c].to_numpy() for rows in sides]), pairs**-2) for c in parts)
        return max(rate(self._joined(columns)), prod(rates))

    def _candidates(self, found: Array, marks: list[Column]) -> float:
        """Among the steps that are not paired, the couples that agree in some identifiers."""
        free, left = np.setdiff1d(np.arange(len(self._old)), found), found < 0
        if not marks:
            return float(len(free) * left.sum())
        old, new = self._joined(marks)
        return float(
            (pd.Series(old[free]).value_counts() * pd.Series(new[left]).value_counts()).sum()
        )


def _shown(log: Log, at: int, part: Column) -> list[tuple[str, Array]]:
    """The names and values in one part of a step. Each value is an array of one."""
    step = log.steps.iloc[[at]]
    if part == _ACTION:
        return [("action", np.array([log.actions[step["action"].item()].name], object))]
    if part == _REWARD:
        return [("reward", step["reward"].to_numpy())]
    prefix, state = ("next ", step["next_state"]) if part == _NEXT else ("", step["state"])
    columns = zip(log.attributes, log.columns, strict=True)
    return [(f"value of {prefix}{each.name!r}", column[state]) for each, column in columns]


def _paired(old: Array, new: Array) -> Array:
    """For each new value, the position of an equal old one, which is used only once, or -1."""
    first, second = (
        combined([values, pd.Series(values).groupby(values).cumcount().to_numpy()])
        for values in (old, new)
    )
    return np.asarray(pd.Index(first).get_indexer(pd.Index(second)))


def _only(log: Log, kept: Array, has_memory: bool) -> pd.DataFrame:
    """Some steps, with an episode truncated where it goes on among the others."""
    endings = log.steps["ending"].to_numpy().copy()
    if has_memory and ((endings == OPEN) & ~kept & np.append(kept[1:], False)).any():
        raise Error(
            f"{log.name} continues episodes that are already here, whose history would be lost. "
            "Fit it into a new file."
        )
    endings[(endings == OPEN) & ~np.append(kept[1:], False)] = TRUNCATED
    return log.steps.assign(ending=endings)[kept]
