"""Mazes that need memory, and how far a policy strays in one."""

import random

import fcqldb
from fcqldb.envs.aliased_maze import GOAL, AliasedMaze, Cell
from fcqldb.report.routes import follow_route

WALL_SHARE = 0.3


def t_maze(corridor: int) -> str:
    """Two corridors that look alike. Only a gap seen from the start says which arm is the trap."""
    wall, floor = "#" * corridor, "." * corridor
    north = [f".#{wall}G", f"#S{floor}.", f"##{wall}X"]
    return "/".join([*north, f"###{wall}", *reversed(north)])


def is_solved_without_memory(maze: AliasedMaze) -> bool:
    """Whether one action for each observation can take a shortest route from the start."""

    def search(cell: Cell, chosen: dict[tuple[int, ...], int]) -> bool:
        sight, distance = maze.sights[cell], maze.distances[cell]
        return distance == 0 or any(
            search(maze.moved(cell, action), chosen | {sight: action})
            for action in range(4)
            if chosen.get(sight, action) == action
            and maze.distances.get(maze.moved(cell, action)) == distance - 1
        )

    return search(maze.starts[0], {})


def random_maze(seed: int) -> str:
    """A 7x7 maze that no memoryless policy solves in the fewest steps."""
    draws = random.Random(f"maze {seed}")
    while True:
        cells = ["#" if draws.random() < WALL_SHARE else "." for _ in range(49)]
        start, goal = draws.sample(range(49), 2)
        cells[start], cells[goal] = "S", "G"
        layout = "/".join("".join(cells[row : row + 7]) for row in range(0, 49, 7))
        try:
            maze = AliasedMaze(layout)
        except ValueError:
            continue
        if not is_solved_without_memory(maze):
            return layout


def detour(knowledge: fcqldb.KnowledgeBase, maze: AliasedMaze) -> float:
    """The greedy policy's steps beyond the shortest routes, summed over the starts."""
    routes = [follow_route(knowledge, maze, start) for start in maze.starts]
    if any(maze.cells[route[-1].cell] != GOAL for route in routes):
        return float("inf")
    return sum(len(route) - 1 - maze.distances[route[0].cell] for route in routes)
