"""Make a copy of a run stand where the run once stood, ready to go on from there."""

from contextlib import closing
from pathlib import Path

from fcqldb.audit.chain import Chain
from fcqldb.audit.soundness import changed_definitions
from fcqldb.errors import Error
from fcqldb.store.cutting import cut
from fcqldb.store.database import FIRST_SEALED_FORMAT, Database
from fcqldb.training.loop import Loop


def rewind(copy: Database, tick: float) -> None:
    """Cut a copy at a tick, and let its learner rebuild its working tables. The seal is removed."""
    # With references enforced, removing a state would search every table that refers to states.
    copy.driver.execute("PRAGMA foreign_keys = OFF")
    with copy.transaction():
        cut(copy, tick)
        if copy.row("audit/measure_log").learner != "simplified":
            Loop(copy, rebuild=True)


def finish_backup_of_past(name: Path, tick: float, draft: Path) -> None:
    """Turn a copy of the run `name` into a sealed file of the run as it stood at a tick."""
    with closing(Database(draft)) as whole:
        if (first := whole.row("audit/measure_log").first) > 1:
            raise Error(
                f"The retention limit has dropped the steps of {name} before {first:,}, so its "
                "past can be read, but not made into a run that resumes. Back up its present."
            )
        source = "a file of format 1"
        if whole.format >= FIRST_SEALED_FORMAT:
            # The copy gets a new seal, which must not vouch for an edit.
            chain = Chain(whole)
            if any(changed_definitions(whole, "table", "view")) or any(chain.problems()):
                raise Error(f"{name} does not match its seal. `fcqldb verify` says where.")
            source = f"the run with the seal {chain.last.digest}"
    with closing(Database(draft, write=True, sealing=False)) as copy:
        rewind(copy, tick)
        with copy.transaction():
            copy.seal_rows(f"copied from {source}")
        copy.driver.execute("VACUUM")  # Free pages would still hold the later rows.
