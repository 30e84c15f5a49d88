"""Walk a learned policy through an aliased maze, where the true cell is known."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fcqldb.envs.aliased_maze import GOAL, TRAP, AliasedMaze, Cell

if TYPE_CHECKING:
    from fcqldb.knowledge import KnowledgeBase


class Stop(NamedTuple):
    """A cell on a route, and the internal state in which the policy stood there, if any."""

    cell: Cell
    internal_state: object


def follow_route(knowledge: "KnowledgeBase", maze: AliasedMaze, start: Cell) -> list[Stop]:
    """The greedy route without slips, until it ends or has taken four steps for every cell."""
    route, cell, carried = [], start, None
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
