"""The summary of many runs, whose tables are in `schema/summary.sql`."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from fcqldb.audit.selecting import select
from fcqldb.errors import Error, unknown
from fcqldb.experiments.bootstrap import curve_intervals, final_intervals
from fcqldb.experiments.digest import Digest
from fcqldb.store import journal
from fcqldb.store.connection import Connection
from fcqldb.store.database import PathLike, check_path
from fcqldb.store.lock import writer_lock
from fcqldb.store.sql import query, statements

FILE_NAME = "summary.db"
AXES = ("episodes", "steps")
CURVES = ("mean_return", "features", "table_states")
RATE = "reward_per_step"
_APPLICATION_ID = int.from_bytes(b"FCQS")
_FORMAT = 2
_RESULT_SUFFIXES = (".png", ".csv", ".md")


class SummaryFile(Connection):
    """One connection to a summary. A writer holds its lock until it is closed.

    Each change is one transaction, so a run is either wholly summarised or not at all.
    """

    kind = "a summary of runs that this release can read"

    def __init__(self, path: Path, *, write: bool = False) -> None:
        check_path(path)
        super().__init__(path, write=write)
        with self.explaining_errors(), ExitStack() as resources:
            if write:
                self._become_writer(resources)
            else:
                self._connect_reader(resources)
            self.close = resources.pop_all().close

    def _become_writer(self, resources: ExitStack) -> None:
        resources.enter_context(writer_lock(self.path))
        self._connect_writer(resources)
        resources.callback(journal.leave_wal, self.driver, self.path)
        if self._format < _FORMAT:
            script = files("fcqldb_schema").joinpath("summary.sql").read_text(encoding="utf-8")
            with self.transaction():
                for statement in statements(script):
                    self.driver.execute(statement)

    def _check_format(self) -> None:
        ((application, found, objects),) = self.driver.execute(query("store/read_format"))
        self._format: int = found
        is_new = self.write and application == objects == found == 0
        if not is_new and not (application == _APPLICATION_ID and 1 <= found <= _FORMAT):
            raise Error(f"{self.path} is not {self.kind}.")

    def reached_goal(self, variant: str, seed: int, recipe: str) -> str | None:
        """The goal at which a run was last summarised. Refuses a variant that has changed."""
        found = self.row("experiments/find_goal", variant=variant, seed=seed)
        was, now = json.loads(found.recipe or "{}"), json.loads(recipe)
        for name in was:
            if was[name] != now.get(name):
                raise Error(
                    f"The variant {variant!r} was run here with {name} {was[name]!r:.200}, not "
                    f"{now.get(name)!r:.200}. Give it another name, or use another folder."
                )
        goal: str | None = found.goal
        return goal

    def list_only(self, runs: Sequence[tuple[str, int]]) -> None:
        """Make the views show these variants and seeds, in this order. Other runs are kept."""
        with self.transaction():
            self.rows("experiments/clear_list")
            self.insert("listed_run", [(index, *run) for index, run in enumerate(runs)])

    def is_of_a_sweep(self) -> bool:
        """Whether the runner has written here."""
        return bool(self.row("experiments/count_recipes").recipes)

    def add(
        self,
        variant: str,
        digest: Digest,
        file: str | None,
        recipe: str | None = None,
        goal: str | None = None,
    ) -> None:
        """Summarise a run, in place of what was known of it."""
        row = {**digest.totals, "variant": variant, "file": file, "recipe": recipe, "goal": goal}
        with self.transaction():
            run_id = self.row("experiments/write_run", **row).run_id
            for table, rows in digest.tables.items():
                self.insert(table, [(run_id, *row) for row in rows])

    def conclude(self) -> None:
        """Work out the intervals of the runs that `list_only` has listed."""
        with self.transaction():
            finals = final_intervals(self.frame("experiments/list_final_values"))
            curves = curve_intervals(self.frame("experiments/list_curve_points"), CURVES)
            rates = curve_intervals(self.frame("experiments/list_reward_points"), [RATE])
            self.insert("interval", [*finals, *curves, *rates])


class Summary:
    """A reader of the summary in a folder. It keeps nothing open."""

    def __init__(self, directory: PathLike) -> None:
        self.directory = Path(directory).absolute()
        self.path = self.directory / FILE_NAME

    def table(self) -> pd.DataFrame:
        """A row a variant: its mean final score with a 95% bootstrap interval, and its sizes."""
        table = self.sql("SELECT * FROM comparison")
        optional = table.filter(regex="^evaluated|per_step")
        unused = [name for name, column in optional.items() if column.isna().all()]
        if RATE in unused:
            unused.append("measure")
        return table.drop(columns=unused)

    def curves(self, axis: str = "episodes") -> pd.DataFrame:
        """Each variant's mean learning curves by episodes or by steps, with their intervals."""
        if axis not in AXES:
            raise unknown("axis", axis, AXES)
        return self.sql("SELECT * FROM curves WHERE axis = ?", [axis])

    def frame(self, name: str, /, **parameters: Any) -> pd.DataFrame:
        """The result of a named query."""
        return self.sql(query(name), parameters)

    def sql(self, text: str, parameters: Mapping[str, Any] | Sequence[Any] = ()) -> pd.DataFrame:
        """The result of one SELECT, with `?` or `:name` parameters."""
        with closing(SummaryFile(self.path)) as database:
            return select(database, text, parameters).frame()


def summary_in(folder: Path) -> closing[SummaryFile]:
    """Become the only writer in a folder of results, making it and its summary if need be."""
    path = folder / FILE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        others = [file.name for file in folder.iterdir() if file.suffix in _RESULT_SUFFIXES]
        if others and not path.exists():
            raise Error(f"{folder} holds {min(others)}, which results might replace: use another.")
    except OSError as error:
        raise Error(f"Cannot use {folder} as a folder of results: {error.strerror}.") from error
    return closing(SummaryFile(path, write=True))
