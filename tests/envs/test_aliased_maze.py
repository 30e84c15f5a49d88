"""The aliased mazes are the paper's, and a user's own layout is read or refused clearly."""

from collections import Counter
from itertools import combinations

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import fcqldb.envs  # noqa: F401
from fcqldb.envs.aliased_maze import AliasedMaze

NORTH, EAST, SOUTH, WEST = range(4)

# Figure 3 of the paper. Cells that look alike share a number.
LABELS = {
    "A": """S   1   #   2   #   #
            3   4a  5a  6a  #   #
            #   7a  8a  9   #   G
            10  11  12  4b  5b  6b
            13  14  #   7b  8b  15
            16  17  18  19  20  21""",
    "B": """S   #   1a  #   1b  #
            2   3a  4a  3b  4b  5a
            6   #   7   #   8a  #
            9   10  #   G   4c  5b
            11  12  13  #   8b  #
            14  15  #   16  17  18""",
}


@pytest.mark.parametrize("name", LABELS)
def test_cells_look_alike_exactly_where_the_paper_says(name):
    maze = AliasedMaze(name)
    labels = {
        (row, column): label.rstrip("abc")
        for row, line in enumerate(LABELS[name].splitlines())
        for column, label in enumerate(line.split())
        if label != "#"
    }
    assert labels.keys() == maze.cells.keys()
    for one, other in combinations([cell for cell in labels if labels[cell].isdigit()], 2):
        assert (maze.sights[one] == maze.sights[other]) == (labels[one] == labels[other])


@pytest.mark.parametrize(("name", "route"), [("A", "seeesseen"), ("B", "seeeessw")])
def test_the_shortest_routes_have_9_and_8_steps(name, route):
    env = gymnasium.make(f"fcqldb/AliasedMaze{name}-v0")
    env.reset(seed=0)
    answers = [env.step("nesw".index(move))[1:4] for move in route]
    assert answers == [(-1, False, False)] * (len(route) - 1) + [(-1, True, False)]
    assert env.unwrapped.distances[0, 0] == len(route) == {"A": 9, "B": 8}[name]


def test_gymnasium_accepts_it():
    check_env(gymnasium.make("fcqldb/AliasedMaze-v0", layout="S.S/.#G", slip=0.2).unwrapped)


def test_rewards_walls_and_traps():
    maze = AliasedMaze("XSG", step_reward=0, goal_reward=1, trap_reward=-3, render_mode="ansi")
    seen, _ = maze.reset()
    floors = [name for name, wall in zip(maze.attribute_names, seen, strict=True) if not wall]
    assert floors == ["east", "west"]
    assert maze.step(NORTH)[1:3] == (0, False)
    assert maze.render() == "X@G\n"
    assert maze.step(EAST)[1:3] == (1, True)
    maze.reset()
    assert maze.step(WEST)[1:3] == (-3, True)


def test_a_slip_is_a_uniform_move():
    maze, cells = AliasedMaze("..G/.S./...", slip=0.4), Counter()
    maze.reset(seed=0)
    for _ in range(4000):
        maze.reset()
        maze.step(SOUTH)
        cells[maze.cell] += 1 / 4000
    assert cells == pytest.approx({(2, 1): 0.7, (0, 1): 0.1, (1, 0): 0.1, (1, 2): 0.1}, abs=0.025)


@pytest.mark.parametrize("layout", ["S.\n#G\n", "\ufeffS.\r\n#G", "\n  S.\n  #G\n  ", "S./#G"])
def test_a_layout_reads_the_same_however_it_was_saved(layout):
    assert AliasedMaze(layout).rows == ["S.", "#G"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "C"}, "row 1 of the layout holds 'C'"),
        ({"layout": "S../G"}, "row 2 of the layout has 1 cells"),
        ({"layout": ""}, "no start"),
        ({"layout": "S.."}, "no goal G"),
        ({"layout": "SXG"}, "no goal can be reached from the start at row 1, column 1"),
        ({"layout": "S" + "." * 200 + "G"}, "at most 200"),
        ({"layout": 3}, "must be text"),
        ({"slip": 1.5}, "slip is a probability"),
        ({"goal_reward": float("nan")}, "goal_reward must be a finite number"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        AliasedMaze(**options)
