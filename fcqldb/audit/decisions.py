"""Check each live decision against the policy of its time, and against the step that it became."""

import json
import math
from collections.abc import Iterator
from contextlib import closing

from fcqldb.audit.findings import NOT_CHECKED, Check, Problem
from fcqldb.audit.soundness import found_by
from fcqldb.rules.policy import draw_index
from fcqldb.store.database import Database
from fcqldb.store.run import set_horizon
from fcqldb.store.sql import query
from fcqldb.store.states import digest
from fcqldb.training.serving import Serving, decision_draw


def decision_checks(database: Database) -> Iterator[Check]:
    """The lines of the verdict. A run that never decided live has none."""
    count = database.row("live/read_position").decision_id
    problems = list(found_by(database, "live/find_unlike_step"))
    if not count and not problems:
        return
    with closing(Database(database.path)) as past:
        wrong, unchecked = _first_wrong(database, past)
    detail = f"{count - unchecked:,}: each one's probability, draw and step"
    yield Check.of("decisions", detail, problems + wrong)
    if unchecked:
        reason = f"{unchecked:,}: they fell between two edits of the policy, with no step between"
        yield Check("decisions", NOT_CHECKED, reason)


def _first_wrong(database: Database, past: Database) -> tuple[list[Problem], int]:
    """The first decision that disagrees, and how many had a policy that cannot be read back."""
    seed, horizon, unchecked = database.row("store/read_run").seed, None, 0
    # The bare driver, as there may be millions.
    for row in database.driver.execute(query("live/list_for_checking")):
        number, tick, policy_tick, edits, text, mask, action, probability, state_digest = row
        if policy_tick != horizon:
            set_horizon(past, horizon := policy_tick)
            serving, stamp = Serving.at_horizon(past), past.row("live/count_edits")
        state, problem = tuple(json.loads(text)), None
        if state_digest not in (None, digest(state)):
            problem = "its state is not that of its step"
        elif edits < stamp.edits and policy_tick % 1:
            unchecked += 1
        else:
            _, chances = serving.probabilities(state, mask)
            if not math.isclose(chances[action], probability):
                problem = f"probability is {probability}, and the policy gives {chances[action]}"
            elif draw_index(chances, decision_draw(seed, number)) != action:
                problem = "its draw gives another action"
        if problem:
            return [Problem(tick + 0.5, "decision", f"decision_id = {number}", problem)], unchecked
    return [], unchecked
