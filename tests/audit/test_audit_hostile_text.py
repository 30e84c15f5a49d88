"""Names and values that look like code stay text in all that the inspection commands print."""

import csv
import io
import json

import pytest

from tests.support.audited_runs import HOSTILE, Doors, open_agent, scalar

RULE = '"it\'s ""odd""" = \'=1+1\' AND "<script>alert(1)</script>" = 餌がある'
REASON = "\x1b[2J'); DROP TABLE step; --\r=cmd"


@pytest.fixture(scope="module", params=["fcql", "fitted"])
def run(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("hostile") / "it's ?#%20 [b].db"
    with open_agent(path, request.param, Doors(hostile=True)) as agent:
        agent.learn(episodes=20).pin(RULE, reason=REASON)
        agent.forbid("=1+1", RULE, reason=REASON)
        yield agent.learn(episodes=40)


def commands(run):
    seen = json.dumps(dict(zip(HOSTILE[:3], [HOSTILE[3], HOSTILE[4], HOSTILE[2]], strict=True)))
    return ["explain", run.path, seen], ["audit", run.path, RULE], ["audit", run.path, "--since=9"]


def test_a_terminal_gets_every_character_and_no_control_code(run, cli):
    for command in commands(run):
        printed = cli(*command).stdout
        assert RULE in printed
        assert all(text in printed for text in HOSTILE[1:])
        assert not {"\x1b", "\r"} & set(printed)
    assert "\\x1b[2J'); DROP TABLE step" in cli(*commands(run)[0]).stdout
    assert RULE in cli("audit", run.path).stdout


def test_json_and_python_get_the_text_itself(run, cli):
    found = json.loads(cli(*commands(run)[0], "--format", "json").stdout)
    assert [row["attribute"] for row in found["state"]] == HOSTILE[:3]
    assert [row["action_name"] for row in found["actions"]] == HOSTILE[1:4]
    assert [(row["rule"], row["reason"]) for row in found["prohibitions"]] == [(RULE, REASON)]
    assert len(run.query("rules_for_action", action=HOSTILE[1])) == len(run.features())


def test_a_spreadsheet_gets_no_formula(run, cli):
    explain, life, changes = commands(run)
    marked = 0
    for command, section in [
        *((explain, name) for name in ("state", "actions", "contributions", "prohibitions")),
        *((life, name) for name in ("events", "values", "support")),
        (changes, "decisions"),
    ]:
        printed = cli(*command, "--format", "csv", "--section", section).stdout_bytes.decode()
        rows = list(csv.reader(io.StringIO(printed, newline="")))
        assert len({len(row) for row in rows}) == 1
        assert not any(cell.startswith("=") for row in rows for cell in row)
        marked += any("'=1+1" in row for row in rows)
    assert marked >= 5


def test_such_a_run_verifies_with_its_log_whole(run):
    assert run.verify().ok
    assert scalar(run, "SELECT count(*) FROM steps") == run.summary()["steps"] > 0
