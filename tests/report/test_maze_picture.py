"""The picture of a maze shows the route, and never replaces a file unasked."""

import matplotlib
import pytest

import fcqldb
from fcqldb.report.maze_picture import draw_maze


def test_the_picture_names_the_route_and_the_internal_states(db, tmp_path):
    with fcqldb.Agent(db, "fcqldb/AliasedMazeB-v0", "memory") as agent:
        labels = agent.learn(steps=2000).sql("SELECT internal_state FROM internal_states")
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            picture = draw_maze(agent, tmp_path / "b.svg").read_text(encoding="utf-8")
            early = draw_maze(agent.as_of(steps=1), tmp_path / "early.svg").read_text("utf-8")
    assert "memory: 8 steps (shortest: 8)" in picture
    assert sum(f">{label}<" in picture for label in set(labels["internal_state"])) >= 8
    assert "misses the goal" in early


def test_refusals(db, tmp_path):
    taken = tmp_path / "taken.png"
    taken.write_text("mine")
    with fcqldb.Agent(db, "fcqldb/AliasedMazeA-v0", "value-split") as agent:
        agent.learn(steps=20)
        for name, message in (
            ("taken.png", "exists"),
            ("a.txt", "must end"),
            ("no/a.png", "folder"),
        ):
            with pytest.raises(fcqldb.Error, match=message):
                draw_maze(agent, tmp_path / name)
        assert taken.read_text() == "mine"
        assert draw_maze(agent, taken, overwrite=True).read_bytes().startswith(b"\x89PNG")
    with (
        fcqldb.Agent(tmp_path / "food.db", learner="q-learning") as agent,
        pytest.raises(fcqldb.Error, match="Only an aliased maze"),
    ):
        draw_maze(agent, tmp_path / "food.png")
