"""A run's knowledge, read-only and without an environment."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fcqldb.audit.cookbook import recipe
from fcqldb.audit.selecting import select
from fcqldb.errors import Error, whole_number
from fcqldb.export import export
from fcqldb.store.backup import backup
from fcqldb.store.cutting import check_not_inside_log
from fcqldb.store.database import PathLike
from fcqldb.training.acting import Carried
from fcqldb.training.masks import UnknownMaskError
from fcqldb.training.open_run import OpenRun

# What only some methods need is imported there, so that a short command starts quickly.
if TYPE_CHECKING:
    import pandas as pd

    from fcqldb.audit.difference import Difference
    from fcqldb.audit.explain import Explanation
    from fcqldb.audit.life import FeatureLife
    from fcqldb.audit.verify import Verdict
    from fcqldb.training.world import Environment

Names = str | Sequence[str] | None


class KnowledgeBase(OpenRun):
    """A reader of one run. It follows a run that is still training, unless it has a `horizon`."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the path and the horizon. An `Agent` or a `Live` comes back as a reader."""
        if self._read_like is not None:
            self._read_like.__reduce__()  # An agent with an attribute function refuses.
        return KnowledgeBase, (self.database.own_file(), self.horizon)

    def as_of(self, episode: int | None = None, *, steps: int | None = None) -> KnowledgeBase:
        """The knowledge base once this many episodes, or steps, were complete."""
        if (episode is None) == (steps is None):
            raise Error("as_of takes either episode= or steps=.")
        unit, count = ("episodes", episode) if steps is None else ("steps", steps)
        count = whole_number(count, "episode" if steps is None else "steps")
        time = self.database.row(f"audit/find_horizon_in_{unit}", count=count)
        if count > time.reached:
            raise Error(f"This run has completed {time.reached:,} {unit}, not {count:,}.")
        check_not_inside_log(self.database, time.tick)
        return self._reading_alike(KnowledgeBase(self.database.own_file(), time.tick))

    def features(self) -> pd.DataFrame:
        """The live features, each with the actions that the policy takes most and least there."""
        return self.database.frame("inspect/list_features")

    def rules(self) -> pd.DataFrame:
        """The lines of the policy's text, with their figures."""
        return self.database.frame("inspect/list_rules")

    def _repr_html_(self) -> str | None:
        from fcqldb.training.policy_text import notebook_html

        return notebook_html(self)

    def sql(self, text: str, parameters: Mapping[str, Any] | Sequence[Any] = ()) -> pd.DataFrame:
        """The result of one SELECT, with `?` or `:name` parameters."""
        return select(self.database, text, parameters).frame()

    def query(self, name: str, /, **parameters: Any) -> pd.DataFrame:
        """The result of one of the cookbook's named queries."""
        return self.sql(recipe(name, parameters), parameters)

    def explain(
        self,
        observation: Any = None,
        state: Carried | None = None,
        *,
        action_mask: Any = None,
        reward: Any = None,
        episode: int | None = None,
        step: int | None = None,
        key: str | int | None = None,
    ) -> Explanation:
        """Take apart the decision for one observation, a logged step, or a live decision's key."""
        from fcqldb.audit.explain import explain_decision, explain_state, explain_step
        from fcqldb.deciding.requests import name_text

        if key is not None:
            if any(each is not None for each in (observation, state, action_mask, episode, step)):
                raise Error("A key names its decision, so give nothing else with it.")
            return explain_decision(self, name_text(key, "A key"))
        if episode is not None:
            if any(given is not None for given in (observation, state, action_mask, reward)):
                raise Error("A logged step has its own observation, memory and mask.")
            return explain_step(self, episode, 1 if step is None else step)
        if observation is None or step is not None:
            raise Error("Give either an observation, or the episode and the step of a logged one.")
        whole = self.state_of(observation, state, reward)
        try:
            (mask,) = self._masks(self.actor, [whole], False, observation, action_mask)
        except UnknownMaskError as error:
            opening = f"{error} What follows holds if every action is allowed."
            return explain_state(self, whole, self.listed, opening=opening)
        return explain_state(self, whole, mask)

    def audit(self, feature: int | str, window: int | None = None) -> FeatureLife:
        """The life of the feature with this id or rule. `window` steps are searched for support."""
        from fcqldb.audit.life import WINDOW, feature_life

        return feature_life(self, feature, WINDOW if window is None else window)

    def lineage(self) -> pd.DataFrame:
        """The family tree of every feature that has lived, each child below its parent."""
        return self.database.frame("audit/list_lineage")

    def difference(self, before: KnowledgeBase | PathLike | int) -> Difference:
        """What changed since an episode of this run, or how this run differs from another."""
        from fcqldb.audit.difference import difference

        if isinstance(before, KnowledgeBase):
            return difference(before, self)
        with open(before) if isinstance(before, str | os.PathLike) else self.as_of(before) as other:
            return difference(other, self)

    def verify(self, seal: str | None = None, *, replay: bool = True) -> Verdict:
        """Check the whole run against its seal, then replay it, and name any row that disagrees.

        `seal` is one that an earlier verdict gave. The history that it covers must be unchanged.
        """
        return verify(self.database.own_file(), seal, replay=replay)

    def evaluate(
        self,
        episodes: int = 100,
        deterministic: bool | None = None,
        max_steps: int | None = None,
        seed: int | None = None,
        *,
        policy: str | None = None,
        yardsticks: bool = True,
    ) -> pd.DataFrame:
        """Play the published policy, or the text of another `policy`, learning nothing.

        `attrs` has the mean return's interval, and the `yardsticks`: what chance, the best single
        action and the starting policy earn. `deterministic` forces greedy play, or sampling.
        """
        from fcqldb.training.evaluation import evaluate
        from fcqldb.training.snapshot import Snapshot
        from fcqldb.training.yardsticks import measure_yardsticks

        snapshot = Snapshot.of(self, policy)
        with self._spare_world() as world:
            played = evaluate(snapshot, world, episodes, deterministic, max_steps, seed)
            if yardsticks:
                played.attrs |= measure_yardsticks(self, world, episodes, max_steps, seed)
        return played

    def _spare_world(self) -> AbstractContextManager[Environment]:
        """An environment in which playing disturbs no training."""
        from fcqldb.training.evaluation import rebuilt_world

        return rebuilt_world(self.run, database=self.database)

    def simplify(self, path: PathLike, **options: Any) -> KnowledgeBase:
        """Write the policy as a short ordered rule list. The manual has the options."""
        from fcqldb.logs.judging import give_evidence
        from fcqldb.simplify import simplify

        simplify(self, path, finish=partial(give_evidence, self), **options)
        return KnowledgeBase(path)

    def assess(
        self,
        data: Any = None,
        action: str | None = None,
        reward: str | None = None,
        *,
        policy: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """This policy's value on a log, as one row of `policy_estimates`. Nothing is written.

        The log and the options are as for `fit`. Those left out are the last fitted log's.
        Without a log, the run's own steps are used. `policy` is a text to judge in its place.
        """
        from fcqldb.logs.judging import assess

        return assess(self, data, {"action": action, "reward": reward, **options}, policy)

    def export(
        self,
        format: str = "sql",
        table: str = "observations",
        column: str = "action",
        *,
        deterministic: bool | None = None,
        allowed: str | None = None,
        rename: Mapping[str, str] | None = None,
    ) -> str:
        """The published policy as `text`, `sql`, `python` or `json`.

        The SQL adds `column` to `table`.
        `deterministic` forces the greedy policy, or the one that samples. `allowed` names the
        column that lists each row's allowed actions. `rename` gives the SQL other columns to read
        some attributes from.
        """
        return export(self, format, table, column, deterministic, allowed, rename)

    def report(
        self,
        path: PathLike,
        *,
        overwrite: bool = False,
        evaluation: pd.DataFrame | None = None,
        assessment: pd.DataFrame | None = None,
    ) -> Path:
        """Write one HTML file about the run, which works offline.

        It can show what `evaluate` and `assess` returned for the published policy.
        """
        from fcqldb.report.page import report

        return report(self, path, overwrite, evaluation, assessment)

    def backup(self, path: PathLike, *, overwrite: bool = False) -> Path:
        """Write a consistent copy of the run, also while it trains, or as it stood `as_of`."""

        def finish(draft: Path) -> None:
            if self.horizon is not None:
                from fcqldb.audit.past import finish_backup_of_past

                finish_backup_of_past(self.path, self.horizon, draft)
            if Path(path).exists() and not verify(draft, replay=False):
                raise Error(
                    f"{self.path} does not pass `fcqldb verify`, so {path} was not replaced. "
                    "To copy it as it is, give a new name."
                )

        return backup(self.database, path, overwrite=overwrite, finish=finish)


def open(path: PathLike) -> KnowledgeBase:
    """Open a run for reading, also while it trains."""
    return KnowledgeBase(path)


def verify(path: PathLike, seal: str | None = None, *, replay: bool = True) -> Verdict:
    """Verify a file, even one that is too damaged to open as a knowledge base."""
    from fcqldb.audit.verify import verify_file

    if not replay:
        return verify_file(path, seal, None)
    from fcqldb.audit.stretches import replay_checks
    from fcqldb.logs.redoing import redo

    return verify_file(path, seal, partial(replay_checks, redo))


def fit(
    path: PathLike,
    data: Any,
    action: str | None = None,
    reward: str | None = None,
    *,
    attributes: Names = None,
    ignore: Names = None,
    categories: Names = None,
    propensity: str | None = None,
    adjust: Names = None,
    unit: str | None = None,
    known_before: Names = None,
    allowed: str | None = None,
    cost: Mapping[Any, float] | None = None,
    key: Names = None,
    episode: str | None = None,
    order: str | None = None,
    next_prefix: str | None = None,
    terminated: str | None = None,
    truncated: str | None = None,
    ends: str | None = None,
    query: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Names = None,
    held_out: float = 0.2,
    min_support: int = 5,
    seed: int | None = None,
    **settings: Any,
) -> KnowledgeBase:
    """Learn rules from logged decisions, in a new file or in addition to what one holds.

    `data` is a DataFrame; a CSV, Parquet or Excel file; a SQLAlchemy URL with a `query`; the
    folder of a Minari dataset; or another run. `held_out` is the share of the episodes that is
    kept from the learner to test it on. An action with under `min_support` rows in a region is not
    recommended there. `settings` are those of `fitted`. The manual's page on logs has the rest.
    """
    from fcqldb.logs.fitting import fit_log
    from fcqldb.logs.reading.log import LogWarning
    from fcqldb.logs.reading.roles import Roles
    from fcqldb.tables.options import Dialect, listed

    roles = Roles.of({
        "action": action, "reward": reward, "propensity": propensity, "episode": episode,
        "order": order, "terminated": terminated, "truncated": truncated, "ends": ends,
        "next_prefix": next_prefix, "attributes": attributes, "ignore": ignore, "key": key,
        "categories": categories, "adjust": adjust, "unit": unit, "allowed": allowed, "cost": cost,
        "known_before": known_before,
    })  # fmt: skip
    dialect = Dialect(query, sheet, separator, decimal, encoding, listed(missing))
    for note in fit_log(path, data, roles, dialect, held_out, min_support, seed, settings):
        warnings.warn(note, LogWarning, stacklevel=2)
    return KnowledgeBase(path)
