"""Find the first row in which a file differs from its replay, table by table."""

from collections.abc import Iterable, Iterator
from math import inf

from fcqldb.audit.findings import Problem
from fcqldb.store.database import Database
from fcqldb.store.layout import WORKING, Row, TableLayout, read_layout

# Compared even where the replay writes nothing. Causes come before their effects, and that order
# decides between rows of one tick.
_ALWAYS = (
    "state", "step", "steering", "feature", "feature_condition", "derived_condition",
    "feature_event", "event_class_count", "event_rival", "table_state", "reward_class", "f_value",
    "q_value", "parameter", "caution", "log_evidence", "policy_estimate", "contrast",
    "setting_change", "family_value", "change", "rival_score",
    "draft", "draft_figure", "draft_entry", "draft_member", "draft_input", "draft_wave",
    "draft_contrast", "draft_term", "draft_cell", "baseline_rule", "baseline_scale",
    "wave_frequency", "baseline_wave", "leg", "contest", "contest_draft", "turn", "turn_draft",
)  # fmt: skip
# The log check covers episodes and the state check their values.
_NEVER = ("run_event", "stretch", "episode", "state_value")
# These name actions, which in a file of format 2 an environment may have renamed at any time.
_WORDED = ("best_single_action", "remarks")
_VALUE_HISTORIES = ("f_value", "q_value")


def compare(
    database: Database, written: Iterable[str], last: float, tolerance: float
) -> Iterator[Problem]:
    """Compare `main` with the attached `replay` up to a tick, in the tables that a replay writes.

    Two numbers are the same if they differ by at most `tolerance` times the largest of their kind.
    """
    layout = read_layout(database)
    for name in dict.fromkeys([*_ALWAYS, *written]):
        if name in _NEVER or (name in WORKING and last < inf):
            continue
        pair = _TablePair(database, layout[name], tolerance)
        for side, other in () if pair.is_identical() else (("replay", "main"), ("main", "replay")):
            problem = pair.first_problem(side, other)
            if problem and (inf if problem.tick is None else problem.tick) <= last:
                yield problem


class _TablePair:
    """The comparison is the same for every table, so it is written from the table's columns."""

    def __init__(self, database: Database, table: TableLayout, tolerance: float) -> None:
        self._database = database
        self._execute = database.driver.execute
        self._table = table
        self._tolerance = tolerance

    def is_identical(self) -> bool:
        name = self._table.name
        counts = f'SELECT (SELECT count(*) FROM main."{name}") = count(*) FROM replay."{name}"'
        same = " AND ".join(f'there."{c}" IS here."{c}"' for c in self._table.columns)
        return self._execute(counts).fetchone()[0] and not self._unmatched("replay", "main", same)

    def first_problem(self, side: str, other: str) -> Problem | None:
        """The first row of one side that the other lacks, or has with other values."""
        table = self._table
        same = " AND ".join(self._same(c, other) for c in table.columns if c not in _WORDED)
        row = self._unmatched(side, other, same)
        if row is None:
            return None
        return Problem(self._time(row), table.name, table.name_row(row), self._difference(row))

    def _unmatched(self, side: str, other: str, same: str) -> Row | None:
        name, order = self._table.name, ", ".join(f'"{c}"' for c in self._table.order)
        found: Row | None = self._execute(
            f'SELECT * FROM {side}."{name}" AS here '
            f'WHERE NOT EXISTS (SELECT 1 FROM {other}."{name}" AS there WHERE {same}) '
            f"ORDER BY {order} LIMIT 1"
        ).fetchone()
        return found

    def _same(self, column: str, other: str) -> str:
        table, here, there = self._table, f'here."{column}"', f'there."{column}"'
        if column == "tick" and table.name in _VALUE_HISTORIES:
            # A value is written only if it changed, which may hang on its last bit.
            keys = " AND ".join(f"{key} = here.{key}" for key in table.keys if key != "tick")
            earlier = f"FROM {other}.{table.name} WHERE {keys} AND tick <= here.tick"
            return f"there.tick = (SELECT max(tick) {earlier})"
        if column in table.order or table.types[table.columns.index(column)] != "REAL":
            return f"{there} IS {here}"
        # Parameters are of many kinds, so each is its own scale.
        scale = f'(SELECT max(abs("{column}")) FROM replay."{table.name}")'
        scale = f"abs({here})" if table.name == "parameter" else scale
        return f"({there} IS {here} OR abs({there} - {here}) <= {self._tolerance} * {scale})"

    def _time(self, row: Row) -> float | None:
        if self._table.name == "state":
            tick: int | None = self._database.row("audit/find_first_visit", state_id=row[0]).tick
            return tick
        if self._table.name in WORKING:
            return None
        # A row that only the replay has may hang on others that the file lacks.
        return self._table.time_of(self._database, row) or (
            0 if "tick" in self._table.columns else None
        )

    def _difference(self, row: Row) -> str:
        table = self._table
        where = " AND ".join(f'"{name}" = ?' for name in table.keys)
        key = [row[table.columns.index(name)] for name in table.keys]
        logged, replayed = (
            self._execute(f'SELECT * FROM {side}."{table.name}" WHERE {where}', key).fetchone()
            for side in ("main", "replay")
        )
        if logged is None:
            return "the replay has this row, and the file lacks it"
        if replayed is None:
            return "the file has this row, and the replay does not make it"
        return "; ".join(
            f"{column} is {found!r:.200}, and the replay gives {expected!r:.200}"
            for column, found, expected in zip(table.columns, logged, replayed, strict=True)
            if found != expected
        )
