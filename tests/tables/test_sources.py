"""Reading a log changes nothing in its source, and runs no code that the source names."""

import json
import sys
from uuid import uuid4

import numpy as np
import pytest
import sqlalchemy as sa

import fcqldb
from tests.support.decision_logs import rows


@pytest.fixture(params=["sqlite", "postgres"])
def source(request, tmp_path):
    """A database's URL, a table of two rows in it, and a function that counts them."""
    is_file = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/s.db" if is_file else request.getfixturevalue("postgres")
    engine, table = sa.create_engine(url, poolclass=sa.NullPool), f"t{uuid4().hex}"

    def run(statement):
        with engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return result.scalar() if result.returns_rows else None

    run(f"CREATE TABLE {table} (v BIGINT, a TEXT, r NUMERIC)")
    run(f"INSERT INTO {table} VALUES ({2**60 + 1}, 'x;y', 1.5), (NULL, 'z', 2)")
    yield url, table, run
    run(f"DROP TABLE {table} CASCADE" if not is_file else f"DROP TABLE {table}")


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM {0} RETURNING *",
        "WITH gone AS (DELETE FROM {0} RETURNING *) SELECT * FROM gone",
        "COMMIT; DELETE FROM {0}; COMMIT; SELECT * FROM {0}",
        "SELECT * FROM {0}; COMMIT; BEGIN READ WRITE; DELETE FROM {0}; COMMIT",
    ],
)
def test_a_query_cannot_write(db, source, query):
    url, table, run = source
    with pytest.raises(fcqldb.Error, match="one SELECT"):
        fcqldb.fit(db, url, "a", "r", query=query.format(table))
    assert run(f"SELECT count(*) FROM {table}") == 2


@pytest.mark.parametrize("source", ["postgres"], indirect=True)
def test_a_query_cannot_advance_a_sequence_which_no_rollback_would_undo(db, source):
    url, table, run = source
    run(f"CREATE SEQUENCE {table}_n OWNED BY {table}.v")
    with pytest.raises(fcqldb.Error, match="read-only transaction"):
        fcqldb.fit(db, url, "a", "r", query=f"SELECT *, nextval('{table}_n') FROM {table}")
    assert run(f"SELECT nextval('{table}_n')") == 1


def test_a_query_may_hold_semicolons_and_percent_signs(db, source):
    url, table, _ = source
    query = f"SELECT * FROM {table} WHERE a = 'z' OR a LIKE '%;y' ORDER BY r;"
    with fcqldb.fit(db, url, "a", "r", query=query) as knowledge:
        steps = "SELECT quote(value), reward FROM steps JOIN state_attributes USING (state_id)"
        assert rows(knowledge, steps) == [(str(2**60 + 1), 1.5), ("NULL", 2)]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("named_as", [None, "entry_point", "wrapper"])
def test_a_minari_dataset_without_spaces_has_no_module_imported(
    db, tmp_path, monkeypatch, named_as
):
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "named_by_dataset.py").write_text("")
    episode = EpisodeBuffer(
        observations=np.array([0, 4]), actions=np.array([1]), rewards=[0.0],
        terminations=[True], truncations=[False],
    )  # fmt: skip
    minari.create_dataset_from_buffers("lake-v0", [episode], env="FrozenLake-v1")
    file = tmp_path / "lake-v0" / "data" / "metadata.json"
    metadata = {k: v for k, v in json.loads(file.read_text()).items() if not k.endswith("_space")}
    spec = json.loads(metadata["env_spec"])
    if named_as == "entry_point":
        spec["entry_point"] = "named_by_dataset:Env"
    elif named_as:
        spec["additional_wrappers"] = [
            {"name": "W", "entry_point": "named_by_dataset:W", "kwargs": {}}
        ]
    file.write_text(json.dumps(metadata | {"env_spec": json.dumps(spec)}))
    if named_as:
        with pytest.raises(fcqldb.Error, match=r"would import .*named_by_dataset"):
            fcqldb.fit(db, tmp_path / "lake-v0")
    else:
        with fcqldb.fit(db, tmp_path / "lake-v0") as knowledge:
            assert knowledge.summary()["steps"] == 1
    assert "named_by_dataset" not in sys.modules
