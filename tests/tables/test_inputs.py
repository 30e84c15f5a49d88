"""Every kind of input, saved as people save it, gives the same run or names what is wrong."""

import hashlib
import sqlite3
from contextlib import closing

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import fcqldb
from tests.support.decision_logs import contents, dosing_log, rows

LOG = dosing_log(60)
CSV = LOG.to_csv(index=False)
HEADER, *BODY = CSV.splitlines()


def fit(db, data, **options):
    return fcqldb.fit(db, data, "dose", "outcome", **options)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    with fit(tmp_path_factory.mktemp("logs") / "frame.db", LOG) as knowledge:
        return contents(knowledge)


SAVED = {
    "plain": CSV,
    "decimal commas": LOG.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": LOG.to_csv(index=False, decimal=","),
    "tabs and an index": LOG.to_csv(sep="\t"),
    "byte-order mark": "\ufeff" + CSV.replace("\n", "\r\n"),
    "capitals": CSV.replace("dose,outcome", "Dose,OUTCOME"),
    "combining accents": CSV.replace("ü", "u\u0308"),
    "title": "Doses, March\n\n" + CSV,
    "empty rows": "\n".join([HEADER, "", *BODY[:9], ",,,,", " ", *BODY[9:], "", ""]),
    "spaces": CSV.replace(",", " , ").replace("True", "TRUE").replace("False", "FALSE"),
    "two files joined": "\n".join([HEADER, *BODY[:9], HEADER, *BODY[9:]]),
    "trailing separators": "\n".join([HEADER, *(line + "," for line in BODY)]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_csv_file_gives_the_same_run_however_it_was_saved(db, tmp_path, expected, way):
    file = tmp_path / "log.csv"
    file.write_bytes(SAVED[way].encode())
    with fit(db, file) as knowledge:
        assert contents(knowledge) == expected
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        assert rows(knowledge, "SELECT source, sha256 FROM logs") == [("log.csv", digest)]


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "zip", "parquet", "xlsx"])
def test_other_formats_give_the_same_run(db, tmp_path, expected, suffix):
    file = tmp_path / f"log.{suffix}"
    if suffix == "xlsx":
        with pd.ExcelWriter(file) as workbook:
            pd.DataFrame({"About": ["notes"]}).to_excel(workbook, sheet_name="about")
            LOG.to_excel(workbook, sheet_name="log", index=False, startrow=2, startcol=1)
    else:
        (LOG.to_parquet if suffix == "parquet" else LOG.to_csv)(file, index=False)
    with fit(db, file) as knowledge:
        assert contents(knowledge) == expected


def test_a_query_gives_the_same_run_and_cannot_write(db, tmp_path, expected):
    url = f"sqlite:///{tmp_path / 'clinic.sqlite'}"
    with closing(sqlite3.connect(tmp_path / "clinic.sqlite")) as connection:
        LOG.to_sql("doses", connection, index=False)
    with pytest.raises(fcqldb.Error, match="readonly"):
        fit(db, url, query="DELETE FROM doses RETURNING *")
    with pytest.raises(fcqldb.Error, match="needs a query"):
        fit(db, url)
    with fit(db, url, query="SELECT * FROM doses WHERE region NOT LIKE '%:x%'") as knowledge:
        assert contents(knowledge) == expected


def test_another_run_is_a_log_with_its_masks_and_probabilities(db, tmp_path):
    steps = (
        "SELECT episode, step, action, reward, probability, mask, next_mask, value FROM steps "
        "JOIN state_attributes USING (state_id) ORDER BY tick, attribute"
    )
    with fcqldb.Agent(tmp_path / "taxi.db", "Taxi-v4", "q-learning", max_steps=20) as agent:
        recorded = rows(agent.learn(steps=70), steps)
    with fcqldb.fit(db, tmp_path / "taxi.db") as knowledge:
        assert rows(knowledge, steps) == recorded
        assert rows(knowledge, "SELECT steps, ending FROM episodes")[-1] == (10, "truncated")
        assert knowledge.run.environment == "Taxi-v4"
    with pytest.raises(fcqldb.Error, match="its own log"):
        fcqldb.fit(db, db)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_local_minari_dataset(db, tmp_path, monkeypatch):
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    episodes = [
        EpisodeBuffer(
            observations={"cell": np.array([0, 1, 2])}, actions=np.array([10, 11]),
            rewards=[0.0, 2.0], terminations=[False, ends], truncations=[False, not ends],
        )
        for ends in (True, False)
    ]  # fmt: skip
    minari.create_dataset_from_buffers(
        "walk-v0",
        episodes,
        observation_space=gym.spaces.Dict({"cell": gym.spaces.Discrete(3)}),
        action_space=gym.spaces.Discrete(2, start=10),
    )
    with fcqldb.fit(db, tmp_path / "walk-v0") as knowledge:
        assert rows(
            knowledge,
            "SELECT attribute, value, action, reward, terminated, truncated FROM steps "
            "JOIN state_attributes ON state_attributes.state_id = next_state_id ORDER BY tick",
        ) == [
            ("cell", 1, 10, 0, 0, 0),
            ("cell", 2, 11, 2, 1, 0),
            ("cell", 1, 10, 0, 0, 0),
            ("cell", 2, 11, 2, 0, 1),
        ]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(db, tmp_path):
    (tmp_path / "log.csv").write_text('Title\nx,dose,outcome\n"a\nb",low,1\n\nc,high,2\n')
    with fit(db, tmp_path / "log.csv") as knowledge:
        assert rows(knowledge, "SELECT source_row, reward FROM steps") == [(3, 1), (5, 2)]


def test_an_ambiguous_number_needs_the_decimal_mark(db, tmp_path):
    (tmp_path / "log.csv").write_text("x;dose;outcome\na;low;1.250\nb;high;2\n")
    with pytest.raises(fcqldb.Error, match=r"row 2, column 'outcome': '1.250'.*--decimal"):
        fit(db, tmp_path / "log.csv")
    for mark, reward in ((",", 1250), (".", 1.25)):
        with fit(tmp_path / f"{reward}.db", tmp_path / "log.csv", decimal=mark) as knowledge:
            assert rows(knowledge, "SELECT reward FROM steps") == [(reward,), (2,)]


TOP = b"x,dose,outcome\na,low,1\n"
BAD = [
    (b"", "is empty"),
    (b"x,dose,outcome\n", "no rows"),
    (b"x,dosis,outcome\na,low,1\n", "lacks the column 'dose'. Did you mean 'dosis'"),
    (b"x,x,dose,outcome\na,a,low,1\n", "2 columns named 'x'"),
    (TOP + b"b,low,good\n", "row 3, column 'outcome': 'good' is not a number"),
    (TOP + b"b,low,NaN\n", "row 3, column 'outcome': 'NaN' is not a number"),
    (TOP + b"b,low,\n", "row 3, column 'outcome': an empty"),
    (TOP + b"b,low,-inf\n", "row 3, column 'outcome': '-inf' is not a finite"),
    (TOP + b"b,low,1e200\n", "row 3, column 'outcome': '1e200' is beyond"),
    (TOP + b"Total,,1\n", "row 3, column 'dose': an empty"),
    (TOP + b"b,low\n", "row 3 has 2 cells.*'outcome'"),
    (TOP + b"b,low,1,5\n", "row 3 has 4 cells.*'outcome'"),
    (TOP + b'"b,low,1\nc,low,1\n', "row 3.*quote"),
    (TOP + b"b,l\0w,1\n", "row 3, column 'dose' holds a NUL"),
    (TOP + b"Z\xfcrich,low,1\n", "not UTF-8.*--encoding"),
    (TOP + b'b,low,"1,250"\n', "row 3, column 'outcome': '1,250' has either"),
    (b'x,dose,outcome\n"1,5",low,1.250\n', "row 2, column 'outcome': '1.250' has either"),
]


@pytest.mark.parametrize(("content", "message"), BAD)
def test_a_bad_file_is_named_and_leaves_nothing(db, tmp_path, content, message):
    (tmp_path / "log.csv").write_bytes(content)
    with pytest.raises(fcqldb.Error, match=message):
        fit(db, tmp_path / "log.csv")
    assert [file.name for file in tmp_path.iterdir()] == ["log.csv"]


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "zip", "parquet", "xlsx", "xls"])
def test_a_file_that_is_not_what_its_name_says(db, tmp_path, suffix):
    (tmp_path / f"log.{suffix}").write_text(CSV)
    with pytest.raises(fcqldb.Error, match=f"log.{suffix}"):
        fit(db, tmp_path / f"log.{suffix}")


def test_a_frame_is_named_by_row_and_index(db):
    log = LOG.set_axis(LOG.index + 100)
    log.loc[107, "outcome"] = np.nan
    with pytest.raises(fcqldb.Error, match=r"row 8 \(index 107\), column 'outcome'"):
        fit(db, log)
    with pytest.raises(fcqldb.Error, match=r"row 1 .*column 'p': 0 is not a probability"):
        fit(db, LOG.assign(p=0), propensity="p")
