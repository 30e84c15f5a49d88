"""The mazes of Goto and Matsuo, in which different cells look the same."""

import math
import re
from collections import deque
from numbers import Real
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.int64]
Cell = tuple[int, int]

LAYOUTS = {
    "A": "S.#.##/....##/#...#G/....../..#.../......",
    "B": "S#.#.#/....../.#.#.#/..#G../...#.#/..#...",
}
MAX_SIDE = 200
WALL, START, GOAL, TRAP = "#SGX"
MOVES = {"north": (-1, 0), "east": (0, 1), "south": (1, 0), "west": (0, -1)}
NEIGHBOURS = {
    **MOVES,
    "north_east": (-1, 1),
    "south_east": (1, 1),
    "south_west": (1, -1),
    "north_west": (-1, -1),
}


class AliasedMaze(gymnasium.Env[Observation, int | np.integer[Any]]):
    """A maze in which the agent sees only the eight cells around it.

    Layout
        `A`, `B`, or rows of `.` floor, `#` wall, `S` start, `G` goal and `X` trap, separated by
        line breaks or `/`. Each episode begins at one of the starts, chosen uniformly.

    Observations
        `floor` or `wall` for `north`, `east`, `south`, `west` and the four diagonals. Starts,
        goals and traps look like floor, and the outside like wall.

    Actions
        `north`, `east`, `south`, `west`. A move into a wall costs a step. With probability `slip`
        the move is drawn uniformly from all four instead.

    Rewards
        `goal_reward` for entering a goal, `trap_reward` for a trap, and otherwise `step_reward`.
        By default the return is minus the number of steps. The paper's example rewards the goal
        alone, which is `step_reward=0, goal_reward=1`.

    Episode end
        A goal or a trap terminates. There is no step limit.

    Rendering
        `ansi` draws the layout with the agent as `@`.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012
    attribute_names = tuple(NEIGHBOURS)
    value_names = (("floor", "wall"),) * len(NEIGHBOURS)
    action_names = tuple(MOVES)

    def __init__(
        self,
        layout: str = "A",
        slip: float = 0.0,
        step_reward: float = -1.0,
        goal_reward: float = -1.0,
        trap_reward: float = -20.0,
        render_mode: str | None = None,
    ) -> None:
        self.rows = read_layout(layout)
        self.slip = _number(slip, "slip")
        if not 0 <= self.slip <= 1:
            raise ValueError(f"slip is a probability, from 0 to 1, and not {slip}")
        if render_mode not in (None, "ansi"):
            raise ValueError(f"render_mode must be 'ansi' or None, and not {render_mode!r}")
        self.render_mode = render_mode
        self.step_reward = _number(step_reward, "step_reward")
        self._end_rewards = {
            GOAL: _number(goal_reward, "goal_reward"),
            TRAP: _number(trap_reward, "trap_reward"),
        }
        #: The symbol of every cell that is not a wall, in reading order.
        self.cells = {
            (row, column): symbol
            for row, line in enumerate(self.rows)
            for column, symbol in enumerate(line)
            if symbol != WALL
        }
        self.starts = [cell for cell, symbol in self.cells.items() if symbol == START]
        #: What is seen from each cell, with 1 for a wall.
        self.sights = {
            (row, column): tuple(
                int((row + down, column + right) not in self.cells)
                for down, right in NEIGHBOURS.values()
            )
            for row, column in self.cells
        }
        #: The length of the shortest route to a goal, for each cell that has one.
        self.distances = self._distances()
        for row, column in self.starts:
            if (row, column) not in self.distances:
                place = f"row {row + 1}, column {column + 1}"
                raise ValueError(f"no goal can be reached from the start at {place}")
        self.cell = self.starts[0]
        self.observation_space = gymnasium.spaces.MultiDiscrete([2] * len(NEIGHBOURS))
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))

    def moved(self, cell: Cell, action: int) -> Cell:
        """Where a move that does not slip leads."""
        down, right = MOVES[self.action_names[action]]
        target = (cell[0] + down, cell[1] + right)
        return target if target in self.cells else cell

    def _distances(self) -> dict[Cell, int]:
        distances = {cell: 0 for cell, symbol in self.cells.items() if symbol == GOAL}
        frontier = deque(distances)
        while frontier:
            cell = frontier.popleft()
            for action in range(len(MOVES)):
                neighbour = self.moved(cell, action)
                if neighbour not in distances and self.cells[neighbour] != TRAP:
                    distances[neighbour] = distances[cell] + 1
                    frontier.append(neighbour)
        return distances

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.cell = self.starts[0]
        if len(self.starts) > 1:
            self.cell = self.starts[self.np_random.integers(len(self.starts))]
        return np.array(self.sights[self.cell], dtype=np.int64), {}

    def step(
        self, action: int | np.integer[Any]
    ) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(MOVES):
            raise ValueError(f"the actions are 0 to 3, and not {action}")
        if self.slip and self.np_random.random() < self.slip:
            action = self.np_random.integers(len(MOVES))
        self.cell = self.moved(self.cell, int(action))
        symbol = self.cells[self.cell]
        reward = self._end_rewards.get(symbol, self.step_reward)
        seen = np.array(self.sights[self.cell], dtype=np.int64)
        return seen, reward, symbol in self._end_rewards, False, {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        rows = [list(line) for line in self.rows]
        rows[self.cell[0]][self.cell[1]] = "@"
        return "".join("".join(line) + "\n" for line in rows)


def read_layout(layout: str) -> list[str]:
    """The rows of a named or written layout. Blank lines and indentation do not count."""
    if not isinstance(layout, str):
        raise ValueError(f"layout must be text, and not {type(layout).__name__}")
    text = LAYOUTS.get(layout, layout).removeprefix("\ufeff")
    rows = [line.strip() for line in re.split(r"[/\r\n]", text) if line.strip()]
    if len(rows) > MAX_SIDE or any(len(line) > MAX_SIDE for line in rows):
        raise ValueError(f"a layout may have at most {MAX_SIDE} rows and {MAX_SIDE} columns")
    for number, line in enumerate(rows, start=1):
        if stray := re.search(r"[^.#SGX]", line):
            raise ValueError(
                f"row {number} of the layout holds {stray[0]!r}; a layout is A, B, or rows of "
                "'.' floor, '#' wall, 'S' start, 'G' goal and 'X' trap"
            )
        if len(line) != len(rows[0]):
            raise ValueError(
                f"row {number} of the layout has {len(line)} cells, and row 1 has {len(rows[0])}"
            )
    for symbol, name in ((START, "start"), (GOAL, "goal")):
        if not any(symbol in line for line in rows):
            raise ValueError(f"the layout has no {name} {symbol}")
    return rows


def _number(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, and not {value!r}")
    return float(value)
