"""What the report shows. Its numbers come from `queries/report.sql` and the folder beside it."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import gymnasium as gym

from fcqldb.errors import Error
from fcqldb.learners.fitted.schedule import LEAST_GAP
from fcqldb.simplify.summary import cost_lines
from fcqldb.store.database import Database
from fcqldb.store.run import Run
from fcqldb.training.making import stored_id
from fcqldb.training.open_run import RECENT_EPISODES, OpenRun
from fcqldb.training.policy_text import INDENT, text_lines
from fcqldb.versions import __version__

_POINTS = 60
_CHECKPOINTS = 12
_MOST_REMOVED = 300
_MOST_RELATIVES = 3000
_MOST_CONTESTS = 100
_MOST_CHANGES = 100
_MOST_TABLE_LINES = 20
_RECENT_STEPS = 10_000

Contents = dict[str, Any]


def contents(knowledge: OpenRun) -> Contents:
    """The variables of the templates, read from one snapshot of the file."""
    database = knowledge.database
    with database.transaction():
        logs = database.rows("report/list_logs")
        return {
            "name": knowledge.path.name,
            "run": knowledge.run,
            "way": knowledge.way.name(),
            "has_scorecard": knowledge.actor.policy.scorecard is not None,
            "is_past": knowledge.horizon is not None,
            "version": __version__,
            "logs": logs,
            "facts": database.rows("report/list_facts"),
            "can_evaluate": _can_evaluate(knowledge.run),
            **_policy(knowledge),
            **_live(knowledge),
            **_answer(database),
            **_evidence(database),
            **_training(knowledge, logs),
        }


def _can_evaluate(run: Run) -> bool:
    """Whether a command can make the environment. One that a user's code registers needs --env."""
    try:
        entry_point = str(gym.spec(stored_id(run)).entry_point)
    except Error:
        return False
    return entry_point.startswith(("gymnasium.", "fcqldb."))


def _policy(knowledge: OpenRun) -> Contents:
    text = text_lines(knowledge)
    table = [line for line in text if line.row is None and line.text.startswith(INDENT)]
    left_out = set(table[_MOST_TABLE_LINES:])
    is_fcql = knowledge.run.learner == "fcql"
    return {
        "text": [line for line in text if line not in left_out],
        "table_lines_left_out": len(left_out),
        "lines": [line.row for line in text if line.row is not None],
        "uncovered": knowledge.database.row("report/measure_uncovered").share if is_fcql else None,
    }


def _live(knowledge: OpenRun) -> Contents:
    """Only the present has a backlog."""
    database, backlog = knowledge.database, None
    live = database.row("report/count_decisions")
    if live.decisions and knowledge.horizon is None:
        watermark = database.row("live/read_position").watermark
        backlog = database.row("live/count_backlog", watermark=watermark)
    return {
        "live": live if live.decisions else None,
        "backlog": backlog,
        "live_gain": database.rows("report/estimate_live_gain"),
    }


def _answer(database: Database) -> Contents:
    return {
        "estimates": database.rows("report/read_estimate"),
        "own_play": {row.player: row for row in database.rows("inspect/read_own_play")},
        "first_play": database.row("report/read_first_play", last=LEAST_GAP),
        "changes": database.rows("report/list_changes", most=_MOST_CHANGES),
        "cost_lines": cost_lines(database),
        "notes": database.rows("report/list_log_notes"),
        "log_columns": database.rows("logs/list_columns"),
        "steerings": database.rows("report/read_last_steering"),
        "ranges": database.rows("report/read_ranges", steps=_RECENT_STEPS),
        "recent_steps": _RECENT_STEPS,
    }


def _evidence(database: Database) -> Contents:
    rows = database.rows("report/list_features", most=_MOST_REMOVED)
    features = {row.feature_id: row for row in rows}
    ids = json.dumps(list(features))
    return {
        "features": features,
        "members": _grouped(database.rows("report/list_members"), "family"),
        "values": {
            each: database.rows(
                "audit/read_value_checkpoints", feature_id=each, checkpoints=_CHECKPOINTS
            )
            for each in features
            if features[each].role == "value"
        },
        "contrasts": _grouped(database.rows("report/list_contrasts")),
        "effects": _grouped(database.rows("report/list_effects")),
        "counts": _grouped(database.rows("report/read_birth_counts", ids=ids)),
        "rivals": _grouped(database.rows("report/read_birth_rivals", ids=ids)),
    }


def _training(knowledge: OpenRun, logs: list[Any]) -> Contents:
    """The steps of a log were another policy's, so only those after the last log count here."""
    database, summary = knowledge.database, knowledge.summary()
    episode, step = (logs[-1].last_episode, logs[-1].last_tick) if logs else (0, 0)
    played = summary["episodes"] - episode
    if logs and 0 < played < RECENT_EPISODES:
        summary = knowledge.summary(played)
    curve, after, count = (
        ("report/read_curve", episode, played)
        if summary["measure"] == "return"
        else ("report/read_reward_curve", step, summary["steps"] - step)
    )
    return {
        "summary": summary,
        "has_played": summary["steps"] > step,
        "recent_episodes": min(played, RECENT_EPISODES),
        "curve": database.rows(curve, after=after, count=count, points=_POINTS),
        "published": database.rows("report/read_published"),
        "contests": database.rows("report/list_contests", most=_MOST_CONTESTS),
        "turnover": database.rows("report/count_live_features", points=4 * _POINTS),
        "lineage": database.rows("audit/list_lineage"),
        "most_relatives": _MOST_RELATIVES,
    }


def _grouped(rows: Iterable[Any], column: str = "feature_id") -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, column)].append(row)
    return groups
