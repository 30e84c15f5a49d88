"""`assess`: the value of any policy on any log, and the evidence of a rule list."""

from collections.abc import Iterator
from dataclasses import fields
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fcqldb.errors import Error, unknown
from fcqldb.learners.fitted.settings import DISCOUNT
from fcqldb.logs.absorbing import record_assessment
from fcqldb.logs.assessing.decisions import Decider, Decisions, Use
from fcqldb.logs.assessing.stored import StoredSteps
from fcqldb.logs.assessing.verdicts import Assessment
from fcqldb.logs.reading.log import Log
from fcqldb.logs.reading.recordings import stored_log
from fcqldb.logs.reading.roles import Roles
from fcqldb.logs.reading.sources import read_log
from fcqldb.logs.repeats import is_known, new_steps
from fcqldb.logs.steps import in_run_order, remembering, source_steps
from fcqldb.rules.columns import Columns
from fcqldb.rules.conditions import Condition
from fcqldb.rules.policy import Policy
from fcqldb.rules.text import rule_text
from fcqldb.spaces.actions import find_action
from fcqldb.store.database import Database
from fcqldb.store.run import Run
from fcqldb.store.state_columns import StateColumns
from fcqldb.store.turns import read_published
from fcqldb.store.writer import Store
from fcqldb.tables.options import Dialect, listed
from fcqldb.training.masks import has_had_masks
from fcqldb.training.open_run import OpenRun
from fcqldb.training.snapshot import Snapshot

_CHUNK_VALUES = 200_000
_OWN_STEPS = "The policy learned from these steps, so the estimate may be too good."
_WRITTEN = "If the text was learned from these rows, the estimate is too good."
_UNKNOWN_ROWS = (
    "A rule list does not know the rows that it came from. If this log has them, the estimate is "
    "too good."
)


class _Opened(NamedTuple):
    database: Database
    policy: Policy


def assess(
    knowledge: OpenRun, data: Any, options: dict[str, Any], text: str | None = None
) -> pd.DataFrame:
    """One row with the columns of `policy_estimates`. Without `data`, on the run's own steps.

    The policy is the published one, or that of a `text`.
    """
    database, (roles, dialect) = knowledge.database, _sorted_options(options)
    with database.transaction():
        run, snapshot = knowledge.run, Snapshot.of(knowledge, text)
        decider = Decider(snapshot.policy, snapshot.way.sampled, bool(snapshot.table))
        if data is None:
            name, (log, remarks) = knowledge.path.name, _own_steps(database, run)
        else:
            given = read_log(database, run, data, roles, dialect, False)
            all_new = roles.all_new or text is not None
            name, (log, remarks) = given.name, _unseen_steps(database, run, given, all_new)
            remarks += given.near_repeats
        if log is not None:
            decisions, uses = _decisions(knowledge, log)
        elif database.rows("logs/find_adjusted_step"):
            decisions = StoredSteps(_Opened(database, decider.policy))
            uses = [Use(*row) for row in database.rows("logs/read_uses")]
        else:
            raise Error(f"{knowledge.path} has no rows to be tried on. Give it a log of new ones.")
    if text is not None:
        remarks = [each for each in remarks if each != _OWN_STEPS]
        remarks += [_WRITTEN, *_unmet_values(snapshot.policy, decisions.by_attribute)]
    found = Assessment(decider, decisions, _discount(run), uses).estimate(remarks)
    if found is None:
        raise Error(f"{name} has under two units that the policy has not seen, which is too few.")
    return pd.DataFrame([{"source_id": None, "source": name, **found, "current": 1}])


def _unmet_values(policy: Policy, columns: Columns) -> Iterator[str]:
    """A category that a text names and no row has may be misspelt."""
    rules = [each.rule for each in (*policy.features.values(), *policy.prohibitions)]
    named = {(test.attribute, v): None for rule in rules for test in rule for v in test.members}
    for attribute, value in named:
        met = columns.categories.get(attribute)
        if met is not None and value is not None and value not in met:
            yield f"No row has {rule_text((Condition(attribute, '=', value),), policy.attributes)}."


def _own_steps(database: Database, run: Run) -> tuple[Log | None, list[str]]:
    """The steps that the run took itself, or else those of its logs. None if these are adjusted."""
    log = stored_log(database, run, logged_only=False)
    remarks = [_OWN_STEPS]
    if log is not None and (is_own := log.steps["source_id"].isna()).any():
        changed = max(
            (each.since_tick for each in database.rows("inspect/list_last_changes")), default=0
        )
        is_new = is_own & (log.steps["row"] > changed)
        if changed and is_new.any():
            is_own = is_new
            remarks.append(f"The steps up to {changed:,} are left out, as the world changed then.")
        log.steps = log.steps[is_own].reset_index(drop=True)
    elif database.rows("logs/find_adjusted_step"):
        return None, []
    return log, remarks


def _unseen_steps(
    database: Database, run: Run, log: Log, all_new: bool
) -> tuple[Log | None, list[str]]:
    """A log without the rows that the run has. None if that leaves nothing."""
    if all_new or run.learner == "simplified":
        return log, [_UNKNOWN_ROWS] * (not all_new)
    steps = len(log.steps)
    log.steps = log.steps[:0] if is_known(database, log) else new_steps(database, run, log)
    if log.steps.empty:
        return None, ["The policy was fitted on this log, and is tried on its held-out rows."]
    seen = steps - len(log.steps)
    return log, [f"{seen:,} rows that the policy has seen were left out."] * bool(seen)


def _sorted_options(options: dict[str, Any]) -> tuple[Roles, Dialect]:
    of_roles, of_files = ({each.name for each in fields(kind)} for kind in (Roles, Dialect))
    known = sorted((of_roles | of_files) - {"all_new", "keep_empty", "attributes"})
    for name in options.keys() - known:
        raise unknown("option", name, known)
    dialect = {name: options[name] for name in options.keys() & of_files}
    roles = Roles.of({name: options[name] for name in options.keys() & of_roles})
    return roles, Dialect(**{**dialect, "missing": listed(options.get("missing"))})


def _discount(run: Run) -> float:
    return float(run.settings.get("discount", DISCOUNT))


def _decisions(knowledge: OpenRun, log: Log) -> tuple[Decisions, list[Use]]:
    """A log that is all held out from the policy. An action that the run lacks is never its."""
    from fcqldb.logs.adjusting import adjust

    run = knowledge.run
    if all(find_action(action, run.actions) is None for action in log.actions):
        raise Error(
            f"{log.name} has none of this policy's actions, which are "
            f"{', '.join(action.name for action in run.actions[:20])}."
        )
    uses = adjust(log, 0.0, np.random.default_rng(run.seed), {}, _discount(run), log.known_before)
    steps, columns = in_run_order(log, run), StateColumns(knowledge.database, run.attributes)
    every, count = remembering(source_steps(log, run), knowledge.actor.memory), 0
    while chunk := list(islice(every, _CHUNK_VALUES // (len(run.attributes) + 1))):
        columns.add(range(count, count + len(chunk)), [step.state for step in chunk])
        count += len(chunk)
    places = np.arange(count)
    steps = steps.assign(
        state=places, next_state=places, source_id=1, held_out=True, outdated=False
    )
    steps["unit"] = steps["unit"].where(steps["unit"] != 0, steps["episode"])
    return Decisions(steps, columns.columns(places), len(run.actions)), uses


def give_evidence(knowledge: OpenRun, store: Store) -> None:
    """Try a new rule list on the logs of its original, and let it read later logs as that does."""
    database = knowledge.database
    with database.transaction():
        roles = [(row.role, row.value) for row in database.rows("logs/read_last_roles")]
        store.database.insert("list_role", roles)
        if has_had_masks(database, knowledge.listed):
            knowledge.known_masks.write_to_list(store.database)
        if not database.rows("logs/find_adjusted_step"):
            return
        log = StoredSteps(_Opened(database, store.policy))
        uses = [Use(*row) for row in database.rows("logs/read_uses")]
        name = database.row("logs/summarise_last_log").source
    store.flush()
    decider = Decider.of(store.database, read_published(store.database, store.run))
    assessment = Assessment(decider, log, _discount(knowledge.run), uses)
    record_assessment(store, assessment, None, name, ())
