"""Draw a maze with the learned route and the look-alike cells that were told apart."""

from collections import defaultdict
from itertools import cycle, pairwise
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from fcqldb.envs.aliased_maze import GOAL, TRAP, AliasedMaze, Cell
from fcqldb.errors import Error
from fcqldb.report.routes import Stop, follow_route, internal_states
from fcqldb.store.database import PathLike
from fcqldb.store.files import whole_file
from fcqldb.store.run import Run
from fcqldb.training.making import arguments, make_environment, stored_id
from fcqldb.training.open_run import OpenRun

MAX_SIDE = 40
MAX_ROUTES = 16
FORMATS = ("png", "svg", "pdf")
_TINTS = ("#9fd3f2", "#f7cf7a", "#8fdcc2", "#eab8d5", "#f3eda0", "#c6bdf0", "#f3b393", "#cfe3a3")
_WALL, _ROUTE = "#4a4a4a", "#b23a00"


def draw_maze(
    knowledge: OpenRun,
    path: PathLike,
    *,
    maze: AliasedMaze | str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write the picture as PNG, SVG or PDF. `maze` is a maze or its id; by default the run's."""
    path = Path(path)
    if path.suffix[1:].lower() not in FORMATS:
        raise Error(f"The picture's name must end in .png, .svg or .pdf, and {path} does not.")
    if path.resolve() == knowledge.path:
        raise Error(f"{path} is the run itself; give the picture another name.")
    if not isinstance(maze, AliasedMaze):
        maze = _maze_of(knowledge.run, maze)
    height, width = len(maze.rows), len(maze.rows[0])
    if max(height, width) > MAX_SIDE:
        raise Error(f"A maze of more than {MAX_SIDE} rows or columns is too large to draw.")
    routes = [follow_route(knowledge, maze, start) for start in maze.starts[:MAX_ROUTES]]
    figure = Figure(figsize=(max(0.7 * width, 5), 0.7 * height + 1), dpi=90, layout="constrained")
    axes = figure.add_subplot(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), aspect="equal")
    axes.set(xticks=[], yticks=[], facecolor=_WALL, title=_title(knowledge, maze, routes))
    axes.set_xlabel("Cells of one colour look alike. Labels are internal states.")
    _draw_cells(axes, maze, internal_states(knowledge, maze, routes))
    moves = {(a.cell, b.cell) for route in routes for a, b in pairwise(route) if a.cell != b.cell}
    for (row, column), (next_row, next_column) in sorted(moves):
        style = {"arrowstyle": "-|>", "color": _ROUTE, "lw": 2, "shrinkA": 9, "shrinkB": 9}
        axes.annotate("", (next_column, next_row), (column, row), arrowprops=style)
    with whole_file(path, overwrite=overwrite, source=knowledge.path) as draft:
        figure.savefig(draft)
    return path


def _maze_of(run: Run, name: str | None) -> AliasedMaze:
    if name is None and run.environment is None:
        raise Error("This run names no environment that can be rebuilt: give maze= or --env.")
    name = name or stored_id(run)
    with make_environment(name, arguments(run, name, None)) as env:
        if isinstance(env.unwrapped, AliasedMaze):
            return env.unwrapped
    raise Error(f"Only an aliased maze can be drawn, and {name} is not one.")


def _title(knowledge: OpenRun, maze: AliasedMaze, routes: list[list[Stop]]) -> str:
    learner = knowledge.run.learner
    lost = sum(maze.cells[route[-1].cell] != GOAL for route in routes)
    starts = "" if len(routes) == 1 else f" from {len(routes)} starts"
    if lost:
        share = "" if len(routes) == 1 else f" from {lost} of {len(routes)} starts"
        return f"{learner}: the greedy route misses the goal{share}"
    steps = sum(len(route) - 1 for route in routes)
    shortest = sum(maze.distances[route[0].cell] for route in routes)
    return f"{learner}: {steps} steps{starts} (shortest: {shortest})"


def _draw_cells(axes: Axes, maze: AliasedMaze, labels: dict[Cell, list[str]]) -> None:
    alike = defaultdict(list)
    for cell, sight in maze.sights.items():
        if maze.cells[cell] not in (GOAL, TRAP):
            alike[sight].append(cell)
    groups = [cells for cells in alike.values() if len(cells) > 1]
    tints = {cell: tint for cells, tint in zip(groups, cycle(_TINTS)) for cell in cells}
    for (row, column), symbol in maze.cells.items():
        tint = tints.get((row, column), "white")
        axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fc=tint, ec="#bbbbbb"))
        if symbol != ".":
            axes.text(column, row, symbol, ha="center", va="center", size=13, weight="bold")
        names = labels.get((row, column), [])
        shown = " ".join(names[:2]) + ("…" if len(names) > 2 else "")
        axes.text(column - 0.44, row - 0.42, shown, va="top", size=9)
