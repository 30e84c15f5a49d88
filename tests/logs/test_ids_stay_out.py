"""No value of a column that is not an attribute reaches the file, a report or an export."""

import warnings

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.logs import LogWarning
from tests.support.audited_runs import tamper

MARK = "secret"


def marked_log(size=240):
    """Each private column has two spellings of one value, which an attribute's note would quote."""
    random = np.random.default_rng(0)
    log = pd.DataFrame({"x": random.integers(3, size=size), "a": random.choice(["p", "q"], size)})
    log["r"] = random.integers(2, size=size)
    log["who"] = [f"{MARK}{row // 3}@example.org" for row in range(size)]
    log["visit_id"] = [f"{MARK}-{row}" for row in range(size)]
    log["ward"] = random.choice([f"{MARK} one", f"{MARK} One", f"{MARK} two"], size)
    return log


def everything_written(db, log, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LogWarning)
        with fcqldb.fit(db, log, "a", "r", **options) as knowledge:
            knowledge.report(db.with_name("page.html"))
            db.with_name("policy.json").write_text(knowledge.export("json"))
    return b"".join(path.read_bytes() for path in db.parent.iterdir())


@pytest.mark.parametrize(
    "options",
    [
        {"episode": "who", "ends": "truncated", "ignore": "ward"},
        {"key": "visit_id", "unit": "who", "adjust": "ward"},
        {"ignore": "ward"},
    ],
)
def test_ids_keys_units_and_ignored_columns_stay_out(db, options):
    assert MARK.encode() not in everything_written(db, marked_log(), **options)


def test_a_column_that_was_recorded_afterwards_stays_out(db):
    log = marked_log()[["x", "a", "r"]].assign(p=0.5)
    log["sent"] = np.where(log["a"] == "p", f"{MARK} letter", f"{MARK} Letter")
    assert MARK.encode() not in everything_written(db, log, propensity="p")


def test_the_user_is_told_the_episode_and_the_file_its_row(db):
    log = marked_log(6).drop(columns="ward")
    with pytest.warns(LogWarning, match=f"episode {MARK}0@example.org, episode"):
        fcqldb.fit(db, log, "a", "r", episode="who", ends="truncated", ignore="visit_id").close()
    with fcqldb.open(db) as knowledge:
        note = knowledge.sql("SELECT note FROM log_notes")["note"][0]
    assert "of the episode that ends at row 3, the episode that ends at row 6. Each" in note
    # As formats 1 and 2 stored it.
    tamper(db, f"UPDATE log_note SET note = replace(note, 'the episode that', 'episode {MARK}')")
    with fcqldb.open(db) as knowledge:
        assert MARK not in knowledge.report(db.with_name("page.html")).read_text()
