"""Kill a process among its decisions and rewards, and compare the file with what it was told."""

import json
import os
import random
import time
from itertools import count
from pathlib import Path

import fcqldb
from tests.support.crashes import check_survivor, spawn

KILLS_A_FILE = 5


def serve(path: Path, told: Path, life: int) -> None:
    """Decide and reward for ever. After each call returns, write down what it said."""
    draws = random.Random(life)
    descriptor = os.open(told, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    with fcqldb.Live(path, ["a", "b"], attributes={"x": "category"}) as live:
        owed = live.sql("SELECT key FROM decisions WHERE status = 'pending'")["key"].tolist()
        for call in count():
            keys = [f"{life}-{call}-{row}" for row in range(draws.choice([1, 1, 1, 5]))]
            episodes = keys if draws.random() < 0.2 else None
            made = live.decide([{"x": draws.randrange(3)} for _ in keys], keys, episode=episodes)
            os.write(descriptor, json.dumps(["decided", made]).encode() + b"\n")
            owed += keys
            while len(owed) > 10:
                key, value = owed.pop(draws.randrange(len(owed))), draws.random()
                live.reward(key, value, last=True)
                os.write(descriptor, json.dumps(["rewarded", [[key, value]]]).encode() + b"\n")


def check_told(path: Path, told: Path) -> int:
    """Check that the file has all that was said, once, and return how much that was."""
    lines = told.read_text().split("\n")[:-1]
    with fcqldb.open(path) as knowledge:
        rows = knowledge.sql("SELECT * FROM decisions").set_index("key")
        assert rows.index.is_unique
        assert rows["learned"].sum() == knowledge.summary()["steps"]
    stored, said = rows.to_dict("index"), 0
    for kind, entries in map(json.loads, lines):
        for entry in entries:
            said += 1
            if kind == "decided":
                assert [stored[entry[2]][name] for name in ("action", "probability")] == entry[:2]
            else:
                assert stored[entry[0]]["reward"] == entry[1]
    return said


def survive_live_kills(folder: Path, kills: int, seconds: float = 0.4) -> tuple[int, int]:
    """Returns how many files the kills took, and how many answers were checked."""
    draws, answers = random.Random(kills), 0
    firsts = range(0, kills, KILLS_A_FILE)
    for first in firsts:
        path, told = folder / f"{first}.db", folder / f"{first}.jsonl"
        told.touch()
        for life in range(first, min(first + KILLS_A_FILE, kills)):
            size, process = told.stat().st_size, spawn(serve, path, told, life)
            while told.stat().st_size == size and process.is_alive():
                time.sleep(0.005)
            process.join(draws.uniform(0, seconds))
            process.kill()
            process.join()
            assert process.exitcode < 0, f"{path} could not be resumed"
            check_survivor(path)
            said = check_told(path, told)
        answers += said
        with fcqldb.Live(path) as live:
            pending = live.sql("SELECT key FROM decisions WHERE status = 'pending'")["key"]
            live.reward(pending.tolist(), 0, last=True)
            summary = live.summary()
            assert summary["steps"] == summary["decisions"], "a reward was never learned from"
            assert live.verify().ok
    return len(firsts), answers
