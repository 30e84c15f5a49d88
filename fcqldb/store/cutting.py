"""Take a copy of a run back to how it stood at a tick."""

from functools import reduce
from operator import add

from fcqldb.errors import Error
from fcqldb.store.database import Database
from fcqldb.store.layout import WORKING, read_layout


def check_not_inside_log(database: Database, tick: float) -> None:
    """Refuse a time at which the run never stood."""
    for log in database.rows("store/find_log_around", tick=tick):
        raise Error(
            f"That time lies inside {log.name}, which was fitted whole, so the run never stood "
            f"there. Ask for the time before it (episode {log.first_episode - 1:,}, step "
            f"{log.first_tick - 1:,}) or at its end (episode {log.last_episode:,}, step "
            f"{log.last_tick:,})."
        )
    for live in database.rows("live/find_episode_around", tick=tick):
        raise Error(
            f"That time lies inside episode {live.episode:,}, which was decided live and learned "
            f"from whole. Ask for step {live.first_tick - 1:,} or step {live.last_tick:,}."
        )


def cut(copy: Database, tick: float) -> None:
    """Remove the seal, the working tables' rows, and every row written after a tick.

    Call it in a transaction of a writer that does not seal.
    """
    execute = copy.driver.execute
    triggers = [each for each in copy.rows("store/list_definitions") if each.type == "trigger"]
    for trigger in triggers:
        execute(f'DROP TRIGGER "{trigger.name}"')
    copy.rows("seal/remove_chain")
    # A table that is dated by other tables' rows is cut while those are still there.
    newest_first = reversed(read_layout(copy).values())
    for table in sorted(newest_first, key=lambda table: "SELECT" not in table.when("here")):
        is_later = f"{table.when('here')} > {float(tick)!r}"
        execute(f'DELETE FROM "{table.name}" AS here WHERE {table.name in WORKING} OR {is_later}')
    used = copy.row("store/select_used_states").query
    ((last_state,),) = execute(f"SELECT coalesce(max(state_id), 0) FROM ({used})")
    for name in ("state_value", "state"):
        execute(f"DELETE FROM {name} WHERE state_id > ?", (last_state,))
    if steps := copy.rows("store/read_cut_episode", tick=tick):
        total = reduce(add, (step.reward for step in steps), 0.0)  # As the run added them up.
        reopened = {"episode": steps[0].episode, "steps": len(steps), "total_reward": total}
        copy.rows("store/reopen_episode", **reopened)
    for trigger in triggers:
        execute(trigger.sql)
