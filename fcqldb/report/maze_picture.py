"""Draw a maze with the learned route and the look-alike cells that were told apart."""

from collections import defaultdict
from io import BytesIO
from itertools import cycle, pairwise
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from fcqldb.envs.aliased_maze import GOAL, TRAP, AliasedMaze, Cell
from fcqldb.errors import Error
from fcqldb.report.routes import Stop, follow_route, internal_states
from fcqldb.store.database import PathLike
from fcqldb.training.open_run import OpenRun
from fcqldb.training.world import make_environment

MAX_SIDE = 40
MAX_ROUTES = 16
FORMATS = ("png", "svg", "pdf")
_TINTS = ("#9fd3f2", "#f7cf7a", "#8fdcc2", "#eab8d5", "#f3eda0", "#c6bdf0", "#f3b393", "#cfe3a3")
_WALL, _ROUTE = "#4a4a4a", "#b23a00"


def draw_maze(
    knowledge: OpenRun,
    path: PathLike,
    *,
    maze: AliasedMaze | None = None,
    overwrite: bool = False,
) -> Path:
    """Write the picture as PNG, SVG or PDF. Give `maze` if the run does not name its own."""
    path = Path(path)
    if path.suffix[1:].lower() not in FORMATS:
        raise Error(f"The picture's name must end in .png, .svg or .pdf, and {path} does not.")
    if path.resolve() == knowledge.database.path.resolve():
        raise Error(f"{path} is the run itself; give the picture another name.")
    maze = maze or _maze_of(knowledge)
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
    picture = BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower())
    try:
        with path.open("wb" if overwrite else "xb") as file:
            file.write(picture.getvalue())
    except FileExistsError:
        raise Error(f"{path} already exists; choose another name or ask to overwrite.") from None
    except OSError as error:
        raise Error(f"{path} cannot be written: {error.strerror}.") from None
    return path


def _maze_of(knowledge: OpenRun) -> AliasedMaze:
    name = knowledge.run.environment
    if name is None:
        raise Error("This run names no environment that can be rebuilt: give draw_maze a maze=.")
    with make_environment(name, knowledge.run.environment_kwargs) as env:
        if isinstance(env.unwrapped, AliasedMaze):
            return env.unwrapped
    raise Error(f"Only an aliased maze can be drawn, and this run's environment is {name}.")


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
