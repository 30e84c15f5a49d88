"""A row counts once, however often it is exported, and two rows that are only alike count twice."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import fcqldb
from fcqldb.knowledge import verify
from fcqldb.logs import LogWarning
from tests.support.decision_logs import rows

pytestmark = pytest.mark.filterwarnings("ignore::fcqldb.logs.LogWarning")


def plain(size=120, seed=0):
    """Rows of a few categories, which coincide by nature."""
    group, action, reward = np.random.default_rng(seed).integers(2, size=(3, size))
    return pd.DataFrame({"g": np.where(group, "p", "q"), "a": action, "r": reward})


def distinctive(size=120, seed=0):
    random = np.random.default_rng(seed)
    return plain(size, seed).assign(x=random.normal(size=size), r=random.normal(size=size))


def hours(start="2024-03-01", size=120):
    return pd.date_range(start, periods=size, freq="5h")


def fit(db, data, **options):
    """The number of steps afterwards."""
    with fcqldb.fit(db, data, "a", "r", **options) as knowledge:
        return knowledge.summary()["steps"]


def refused(db, data, message, **options):
    with closing(sqlite3.connect(db)) as connection:
        before = list(connection.iterdump())
        with pytest.raises(fcqldb.Error, match=message):
            fit(db, data, **options)
        assert list(connection.iterdump()) == before


KNOWN_BY = {
    "row id": (plain().assign(visit_id=range(120)), {}),
    "ignored id": (plain().assign(visit_id=range(500, 620)), {"ignore": "visit_id"}),
    "text id": (plain().assign(ticket=[f"T{n}" for n in range(120)]), {}),
    "time": (plain().assign(when=hours()), {}),
    "content": (distinctive(), {}),
    "key": (
        plain().assign(shop=np.arange(120) % 10, n=np.arange(120) // 10),
        {"key": ["shop", "n"]},
    ),
}


@pytest.mark.parametrize("way", KNOWN_BY)
def test_rolling_exports_in_any_order_and_format_count_each_row_once(db, tmp_path, way):
    log, options = KNOWN_BY[way]
    log[20:100].sample(frac=1, random_state=0).to_csv(tmp_path / "b.csv", index=False)
    log[40:][::-1].to_excel(tmp_path / "c.xlsx", index=False)
    assert fit(db, log[:80], **options) == 80
    later = {name: value for name, value in options.items() if name != "key"}
    with pytest.warns(LogWarning, match="60 steps were already here"):
        assert fit(db, tmp_path / "b.csv", **later) == 100
    assert fit(db, tmp_path / "c.xlsx", **later) == 120
    assert fit(db, log[10:110], **later) == 120
    with fcqldb.open(db) as knowledge:
        assert rows(knowledge, "SELECT sum(reward) FROM steps") == [
            (pytest.approx(log["r"].sum()),)
        ]
    assert verify(db).ok


PARIS = hours().tz_localize("UTC").tz_convert("Europe/Paris")
TIMES = {
    "seconds": hours().as_unit("s"),
    "zone": PARIS,
    "ISO text": PARIS.map(pd.Timestamp.isoformat),
    "day first": hours().strftime("%d/%m/%Y %H:%M"),
    "Unix milliseconds": hours().as_unit("ms").astype("int64"),
}


@pytest.mark.parametrize("notation", TIMES)
def test_a_time_is_the_same_in_any_notation(db, notation):
    fit(db, plain().assign(when=hours())[:80])
    assert fit(db, plain().assign(when=TIMES[notation])[40:]) == 120


def test_a_row_id_is_believed_where_times_lost_their_zone(db):
    log = plain().assign(visit_id=range(120))
    fit(db, log.assign(when=PARIS)[:80])
    assert fit(db, log.assign(when=PARIS.tz_localize(None))[40:]) == 120


def test_a_counter_that_starts_again_in_each_export_does_not_hide_the_overlap(db, tmp_path):
    for first, total in ((0, 80), (40, 120)):
        distinctive()[first : first + 80].reset_index(drop=True).to_csv(tmp_path / "log.csv")
        assert fit(db, tmp_path / "log.csv") == total


@pytest.mark.parametrize("way", ["row id", "time", "content", "key"])
def test_a_known_row_that_has_changed_is_refused(db, way):
    log, options = KNOWN_BY[way]
    fit(db, log[:80], **options)
    changed = log[40:].copy()
    changed.loc[50, "r"] = 7
    refused(db, changed, r"row 11 has the same .* tick 51, but another reward.*--key new")


def test_logs_that_are_alike_by_nature_are_added_only_on_the_users_word(db, cli, tmp_path):
    fit(db, plain())
    for second in (plain(seed=1), plain(200)[50:]):
        refused(db, second, "same rows or only alike.*--key new")
    plain(seed=1).to_csv(tmp_path / "log.csv", index=False)
    assert (
        cli("fit", db, tmp_path / "log.csv", "--action=a", "--reward=r", "--key=new").exit_code == 0
    )
    assert fit(db, tmp_path / "log.csv", key="new") == 240
    refused(db, plain(seed=2), "--key new")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (plain().assign(visit_id=range(120)), plain().assign(visit_id=range(120, 240))),
        (plain().assign(when=hours()), plain(seed=1).assign(when=hours("2024-06-01"))),
        (distinctive(), distinctive(seed=1)),
        (
            plain().assign(row=range(120), day="2024-03-01"),
            plain(seed=1).assign(row=range(120), day="2024-03-02"),
        ),
    ],
)
def test_other_rows_are_all_added(db, first, second):
    fit(db, first)
    assert fit(db, second) == 240


def test_two_counters_from_zero_are_not_merged(db):
    fit(db, plain().assign(row=range(120), day="2024-03-01"))
    refused(db, plain().assign(row=range(120), day="2024-03-02"), "except in day.*--key new")
    refused(db, plain(seed=1).assign(row=range(120)), "has the same row as.*--key new")
    assert fit(db, plain(seed=1).assign(row=range(120)), key="new") == 240


def test_two_shops_with_the_same_hours_are_not_merged(db):
    """About one row in 40 equals the other shop's row of that hour."""
    sizes = np.random.default_rng(0).integers(5, size=(2, 120))
    fit(db, plain().assign(when=hours(), size=sizes[0]))
    assert fit(db, plain(seed=1).assign(when=hours(), size=sizes[1])) == 240


def test_an_id_that_recurs_within_a_log_is_not_taken_for_a_row_id(db):
    log = plain().assign(customer_id=np.arange(120) // 3)
    fit(db, log)
    refused(db, log[30:31], "only alike")


def test_a_key_may_be_named_late_and_is_remembered(db):
    log = plain().assign(visit_id=range(120))
    fit(db, log[:60].assign(exported="2024-03-01"))
    refused(db, log[30:90].assign(exported="2024-03-05"), "except in exported.*--key COL")
    assert fit(db, log[30:90].assign(exported="2024-03-05"), key="visit_id") == 90
    assert fit(db, log[60:].assign(exported="2024-03-09")) == 120
    refused(db, plain(seed=1), "key visit_id, which the DataFrame lacks")


def test_a_key_is_whole_and_counts_a_row_once_within_a_log(db):
    log = plain().assign(n=range(120))
    with pytest.raises(fcqldb.Error, match=r"row 4 .* cannot be part of the key"):
        fit(db, log.assign(n=log["n"].where(log["n"] != 3)), key="n")
    with pytest.raises(fcqldb.Error, match=r"row 121 .* has the same n as row 1\."):
        fit(db, pd.concat([log, log[:1].assign(r=9)]), key="n")
    assert fit(db, pd.concat([log[:80], log[40:]]), key="n") == 120


def test_the_file_keeps_no_value_of_an_identifier(db):
    fit(db, plain().assign(email=[f"person{n}@example.org" for n in range(120)]))
    assert b"example.org" not in db.read_bytes()


def test_each_sheet_of_a_workbook_is_a_log_of_its_own(db, tmp_path):
    with pd.ExcelWriter(tmp_path / "log.xlsx") as workbook:
        for seed in (0, 1):
            distinctive(30, seed).to_excel(workbook, sheet_name=f"s{seed}", index=False)
    assert [fit(db, tmp_path / "log.xlsx", sheet=s) for s in ("s0", "s1", "s0")] == [30, 60, 60]


def test_a_log_of_a_few_categories_may_grow_at_its_end(db):
    assert [fit(db, plain()[:size]) for size in (50, 52, 120, 70)] == [50, 52, 120, 120]


@pytest.mark.parametrize("order", [{"order": "t"}, {"ignore": "t"}])
def test_sequences_of_a_few_categories_may_grow_or_roll(db, order):
    log = plain().assign(user=np.arange(120) % 12, t=np.arange(120) // 12)
    log = log.assign(next_g=log.groupby("user")["g"].shift(-1).fillna("p"))
    options = {"episode": "user", "next_prefix": "next_", "ends": "truncated", **order}
    assert fit(db, log[:50], **options) == 50
    assert fit(db, log[30 if "order" in order else 0 :], **options) == 120


def test_a_run_as_a_log_counts_once_as_it_grows_and_another_run_is_added(db, tmp_path):
    for name, seed, steps, total in (("a", 0, 60, 60), ("a", 0, 90, 90), ("b", 1, 60, 150)):
        with fcqldb.Agent(tmp_path / name, "FrozenLake-v1", "q-learning", seed=seed) as agent:
            agent.learn(steps=steps)
        with fcqldb.fit(db, tmp_path / name) as knowledge:
            assert knowledge.summary()["steps"] == total


def test_steps_that_were_stored_without_identifiers_are_known_by_content(db, tmp_path):
    """Format 1 stored none."""
    for log, path in ((distinctive(), db), (plain(), tmp_path / "plain.db")):
        fit(path, log[:80])
    assert fit(db, distinctive().assign(visit_id=range(120))[40:], key="visit_id") == 120
    refused(path, plain().assign(visit_id=range(120))[40:], "only alike")
    assert fit(path, plain().assign(visit_id=range(120))) == 120
