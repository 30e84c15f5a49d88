"""The commands, and the service that the manual gives."""

import json
import subprocess
import sys
from http.client import HTTPConnection

import pytest

import fcqldb
from tests.manual.pages import saved_file


def test_the_manuals_service_learns(tmp_path):
    def post(path, **asked):
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("POST", path, json.dumps(asked))
        with connection.getresponse() as response:
            return response.status, json.load(response)

    (tmp_path / "service.py").write_text(saved_file("live.md", "service.py"), encoding="utf-8")
    command = [sys.executable, "service.py", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as service:
        try:
            port = int(service.stdout.readline().split()[-1])
            for key in range(120):
                seen = {"plan": ["basic", "plus"][key % 2], "age": 40}
                _, decision = post("/decide", key=key, observation=seen)
                is_right = (decision["action"] == "coupon") == (seen["plan"] == "basic")
                assert post("/reward", key=key, value=is_right) == (200, None)
            refused = {"error": "No decision has the key 'other'."}
            assert post("/reward", key="other", value=1) == (400, refused)
        finally:
            service.kill()
    with fcqldb.Live(tmp_path / "offers.db") as live:
        plans = [{"plan": plan, "age": 40} for plan in ("basic", "plus")]
        assert live.predict(plans)[0].tolist() == ["coupon", "none"]
        assert live.summary()["steps"] == 120


def test_the_commands_say_when_learning_is_held_up(db, cli):
    first = cli("decide", db, "age=41", "zip=02134", "--action", "a", "--format", "json")
    assert json.loads(first.stdout) == [{"key": "#1", "action": "a", "probability": 1.0}]
    assert cli("decide", db, "age=7.5", "zip=9", "--key", "k").exit_code == 0
    assert "1 rewarded decision(s) are not yet learned" in cli("reward", db, "k", "-2").stderr
    expired = cli("expire", db, "--older-than", "0s", "--reward", "-1")
    assert (expired.stdout, expired.stderr) == ("Expired 1 decision(s).\n", "")
    with fcqldb.open(db) as knowledge:
        rows = knowledge.sql("SELECT state, status, reward FROM decisions").values.tolist()
    assert rows == [
        ['{"age":41,"zip":"02134"}', "expired", -1],
        ['{"age":7.5,"zip":"9"}', "rewarded", -2],
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["decide", "x=1"], "list its actions"),
        (["decide", "x=1", "--action", "a", "--action", "a"], "lists an action twice"),
        (["decide", "x=1", "--action", "a", "--attribute", "x=big"], "Unknown attribute type"),
        (["decide", "x=1", "--action", "a", "--set", "discount=7"], "Bad setting"),
        (["reward", "k", "1"], "does not exist"),
        (["expire", "--older-than", "7"], "an age such as"),
    ],
)
def test_a_bad_command_leaves_no_file(db, cli, words, message):
    result = cli(words[0], db, *words[1:])
    assert (result.exit_code, message in result.stderr) == (1, True)
    assert list(db.parent.iterdir()) == []
