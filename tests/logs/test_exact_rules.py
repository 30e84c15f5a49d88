"""A yes-or-no decision that a few conjunctions settle gets exactly those as its features."""

import numpy as np
import pandas as pd

import fcqldb
from fcqldb.knowledge import verify

LINES = ["012", "345", "678", "036", "147", "258", "048", "246"]


def has_line(board, mark):
    return any(all(board[int(cell)] == mark for cell in line) for line in LINES)


def endgames():
    """Every board on which a game of tic-tac-toe can end."""
    boards, ended = {"b" * 9}, set()
    for mark in "xoxoxoxox":
        boards = {b[:i] + mark + b[i + 1 :] for b in boards for i in range(9) if b[i] == "b"}
        ended |= {board for board in boards if has_line(board, mark) or "b" not in board}
        boards -= ended
    return sorted(ended)


def test_tic_tac_toe_gives_the_eight_lines(db):
    boards = endgames()
    table = pd.DataFrame(map(list, boards)).add_prefix("c")
    won = np.array([has_line(board, "x") for board in boards])
    assert (len(boards), won.sum()) == (958, 626)
    log = pd.concat([table.assign(say=say, right=won == say) for say in (True, False)])
    with fcqldb.fit(db, log, "say", "right") as knowledge:
        lines = {" AND ".join(f"c{cell} = x" for cell in line) for line in LINES}
        assert set(knowledge.features()["rule"]) == lines
        assert list(knowledge.predict(table)[0]) == list(won)
    assert verify(db).ok


def test_noise_is_not_memorised(db):
    random = np.random.default_rng(0)
    log = pd.DataFrame(random.choice(list("pqr"), (400, 12))).add_prefix("c")
    log["say"] = random.integers(2, size=400)
    log["right"] = ((log["c0"] == "p") == log["say"]) ^ (random.random(400) < 0.05)
    with fcqldb.fit(db, log, "say", "right") as knowledge:
        assert {rule.split()[0] for rule in knowledge.features()["rule"]} == {"c0"}
        assert list(knowledge.predict(log)[0]) == list(log["c0"] == "p")
