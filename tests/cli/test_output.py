"""What a command prints is exact, safe to show and complete, or else the command fails."""

import csv
import io
import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import fcqldb
from tests.support.crashes import train

LONG = [2**53 + 1, -(2**63), 2**63 - 1, 10**15 + 1]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("output") / "run.db"
    train(path, "fcql", 100)
    return path


def command(*words, stdout=subprocess.PIPE, before=None, **variables):
    """Run a command in a process of its own, as only that has a real standard output."""
    return subprocess.run(
        [sys.executable, "-m", "fcqldb", *map(str, words)],
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=os.environ | variables,
        preexec_fn=before,
    )


@pytest.mark.parametrize(("beside", "printed"), [(None, ""), (0.5, "0.5")])
@pytest.mark.parametrize("number", LONG)
def test_long_integers_are_exact(run, cli, number, beside, printed):
    sql = f"SELECT {number} AS id, 0.25 AS x UNION ALL SELECT {printed or 'NULL'}, 0.25"
    with fcqldb.open(run) as knowledge:
        ids = knowledge.sql(sql)["id"]
    assert (int(ids[0]), ids.isna().tolist()) == (number, [False, beside is None])
    assert cli("query", run, sql).stdout.splitlines()[2].split() == [str(number), "0.25"]
    as_csv, as_json = (cli("query", run, sql, "--format", form).stdout for form in ("csv", "json"))
    assert as_csv == f"id,x\n{number},0.25\n{printed},0.25\n"
    assert [repr(row["id"]) for row in json.loads(as_json)] == [repr(number), repr(beside)]


@pytest.mark.parametrize(
    ("words", "message"),
    [(["SELECT :x", "--param", f"x={2**63}"], "64 bits"), (["-- nothing"], "one SELECT")],
)
def test_a_query_that_cannot_run(run, cli, words, message):
    assert message in cli("query", run, *words[1:], "--", words[0]).stderr


def csv_of(run, cli, text):
    words = ["SELECT 'a' AS a, :x AS x, 'z' AS z", "--param", f"x={json.dumps(text)}"]
    return cli("query", run, *words, "--format", "csv").stdout_bytes.decode()


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((same, same) for same in (-5, "-5", "+1.5e-3", "-.5", "a; b", "a\r\nb\tc", 'é,"')),
        ("-5+A1", "'-5+A1"),
        (" =A1", "' =A1"),
        ("-5\n=A1", "'-5\n'=A1"),
        ("a;=A1; @b", "a;'=A1;' @b"),
        ("\x1b[2J\x07\x9b\u202e", r"\x1b[2J\x07\x9b\u202e"),
        ("true\rfalse", r"true\rfalse"),
    ],
)
def test_a_csv_cell(run, cli, text, cell):
    _, row = csv.reader(io.StringIO(csv_of(run, cli, text), newline=""))
    assert row == ["a", str(cell), "z"]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("text", ["a;=1", 'a;"=1"', "a,b;+c", "a\n=1", "a\r\n-b", "a\t@b", ";;=1"])
def test_no_separator_makes_a_formula(run, cli, text, separator):
    rows = csv.reader(io.StringIO(csv_of(run, cli, text), newline=""), delimiter=separator)
    assert [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))] == []


@pytest.mark.parametrize(
    ("form", "console", "ending"),
    [
        ("table", "cp1252", b"\xe9\\u8ff7\n"),
        ("csv", "cp1252", "x\né迷\n".encode()),
        ("json", "utf-16", b'[{"x": "\\u00e9\\u8ff7"}]\n'),
    ],
)
def test_a_console_that_is_not_utf8(run, form, console, ending):
    sql = "SELECT char(233, 36855) AS x"
    done = command("query", run, sql, "--format", form, PYTHONIOENCODING=console)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.endswith(ending)


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("words", ["--help", "export DB", "features DB --format csv"])
def test_a_short_write_is_an_error(run, tmp_path, words, unbuffered):
    with (tmp_path / "out").open("wb") as file:
        done = command(
            *(run if word == "DB" else word for word in words.split()),
            stdout=file,
            before=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
            PYTHONUNBUFFERED=unbuffered,
            PYTHONDONTWRITEBYTECODE="1",
        )
    (message,) = done.stderr.decode().splitlines()
    assert (done.returncode, "File too large" in message) == (1, True), message


def test_a_reader_that_has_gone_is_not_complained_of():
    reading, writing = os.pipe()
    os.close(reading)
    done = command("--version", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ("DELETE FROM run", "features"),
        ("UPDATE setting SET value = '{'", "export"),
        ("DELETE FROM action", "explain --episode 1"),
    ],
)
def test_damaged_rows_get_a_message(run, db, edit, words):
    with closing(sqlite3.connect(shutil.copy(run, db))) as connection:
        triggers = connection.execute("SELECT name FROM sqlite_schema WHERE type = 'trigger'")
        unguard = "".join(f"DROP TRIGGER {name};" for (name,) in triggers)
        connection.executescript(f"PRAGMA ignore_check_constraints = 1; {unguard} {edit}")
    done = command(*words.split(), db)
    (message,) = done.stderr.decode().splitlines()
    assert (done.returncode, "damaged" in message) == (1, True), message


@pytest.mark.parametrize("name", ["features", "export", "report", "compare", "train", "audit"])
def test_overwritten_pages_get_a_message(run, db, cli, name):
    content = run.read_bytes()
    db.write_bytes(content[:4096].ljust(len(content), b"\xff"))
    result = cli(name, db)
    assert (result.exit_code, "is damaged" in result.stderr) == (1, True), result.stderr
