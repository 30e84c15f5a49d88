"""Walk a learned policy through an aliased maze, where the true cell is known."""

from collections import defaultdict, deque
from itertools import chain
from typing import NamedTuple

import numpy as np

from fcqldb.envs.aliased_maze import GOAL, TRAP, AliasedMaze, Cell
from fcqldb.spaces.values import State
from fcqldb.training.open_run import OpenRun


class Stop(NamedTuple):
    """A cell on a route, and the internal state in which the policy stood there, if any."""

    cell: Cell
    internal_state: object


def follow_route(knowledge: OpenRun, maze: AliasedMaze, start: Cell) -> list[Stop]:
    """The greedy route without slips, until it ends or has taken four steps for every cell."""
    route: list[Stop] = []
    cell, carried = start, None
    names = [attribute.name for attribute in knowledge.actor.policy.attributes]
    while maze.cells[cell] not in (GOAL, TRAP) and len(route) < 4 * len(maze.cells):
        seen = np.array(maze.sights[cell])
        action, carried = knowledge.predict(
            seen, state=carried, reward=maze.step_reward, deterministic=True
        )
        state = dict(zip(names, carried[0][0], strict=True)) if carried else {}
        route.append(Stop(cell, state.get("internal_state")))
        cell = maze.moved(cell, int(action))
    return [*route, Stop(cell, None)]


def internal_states(
    knowledge: OpenRun, maze: AliasedMaze, routes: list[list[Stop]]
) -> dict[Cell, list[str]]:
    """The internal states that the memory holds in each cell.

    A cell on a route has those of the route. Any other has that of a shortest walk to it.
    """
    labels: dict[Cell, dict[str, None]] = defaultdict(dict)
    for cell, label in chain(*routes):
        if label is not None:
            labels[cell][str(label)] = None
    memory = knowledge.actor.memory
    names = [attribute.name for attribute in knowledge.run.attributes]
    if memory is not None and "internal_state" in names:
        on_route = {stop.cell for stop in chain(*routes)}
        states = {cell: memory.start(_observed(maze, cell), 0.0) for cell in maze.starts}
        frontier = deque(states)
        while frontier:
            cell = frontier.popleft()
            label = states[cell][names.index("internal_state")]
            if label is not None and cell not in on_route:
                labels[cell][str(label)] = None
            for action in range(len(maze.action_names)):
                after = maze.moved(cell, action)
                if after not in states and maze.cells[after] not in (GOAL, TRAP):
                    seen = _observed(maze, after)
                    states[after] = memory.advance(states[cell], action, maze.step_reward, seen, 0)
                    frontier.append(after)
    return {cell: list(found) for cell, found in labels.items()}


def _observed(maze: AliasedMaze, cell: Cell) -> State:
    return tuple(maze.value_names[0][wall] for wall in maze.sights[cell])
