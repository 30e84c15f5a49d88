"""The maze of Miyamoto and Uehara's Feature Constructive Q-Learning."""

from operator import itemgetter
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.int64]

SIZE = 7
STEP_LIMIT = 100
EMPTY, FOOD, ENEMY, OBSTACLE = range(4)
CONTENTS = ("empty", "food", "enemy", "obstacle")
DIRECTIONS = ("up", "down", "left", "right")

#: The twelve features that decide every reward: for each direction, food next, an enemy next,
#: and an obstacle next with an enemy behind it.
TRUE_FEATURES = tuple(
    rule.format(direction)
    for direction in DIRECTIONS
    for rule in ("{0}_1 = food", "{0}_1 = enemy", "{0}_1 = obstacle AND {0}_2 = enemy")
)

_PIECES = (ENEMY,) * 3 + (OBSTACLE,) * 15 + (FOOD,) * 10

# The board is one flat list with a margin of obstacles as deep as the agent sees. Looking needs
# no bounds check, and the margin cannot be pushed, as another obstacle is always behind it.
_MARGIN = 2
_WIDTH = SIZE + 2 * _MARGIN
_MOVES = (-_WIDTH, _WIDTH, -1, 1)
_CELLS = [(row + _MARGIN) * _WIDTH + column + _MARGIN for row, column in np.ndindex(SIZE, SIZE)]
_POSITIONS = {cell: position for position, cell in enumerate(_CELLS)}
_SIGHT = {
    cell: itemgetter(*(cell + distance * move for move in _MOVES for distance in (1, 2)))
    for cell in _CELLS
}

# Indexed by a cell's contents, with the agent last.
_SYMBOLS = ".fE#A"
_COLOURS = np.array(
    [(245, 245, 240), (0, 158, 115), (213, 94, 0), (90, 90, 90), (0, 114, 178)],
    dtype=np.uint8,
)
_CELL_PIXELS = 32


class FoodMaze(gymnasium.Env[Observation, int | np.integer[Any]]):
    """A 7x7 grid on which the agent, 3 enemies, 15 obstacles and 10 foods are placed at random.

    Observations
        `position` (row * 7 + column), then the contents of the cells at distance 1 and 2 in each
        direction: `up_1`, `up_2`, `down_1`, and so on. Outside the grid reads as `obstacle`.

    Actions
        `up`, `down`, `left`, `right`. Moving into an obstacle pushes it one cell and crushes what
        is there, unless that is an obstacle too, in which case nothing moves.

    Rewards
        +0.5 for eating food, +1 for crushing an enemy, -1 for walking into one, otherwise 0.

    Episode end
        Walking into an enemy terminates. The 100th step truncates.

    Rendering
        `ansi` draws the agent as `A`, food `f`, enemies `E` and obstacles `#`. `rgb_array` draws
        them blue, green, orange and grey.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012
    attribute_names = (
        "position",
        *(f"{way}_{far}" for way in DIRECTIONS for far in (1, 2)),
    )
    value_names = (None, *[CONTENTS] * 8)
    action_names = DIRECTIONS

    def __init__(self, render_mode: str | None = None) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"render_mode must be 'ansi' or 'rgb_array', not {render_mode!r}")
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.MultiDiscrete([SIZE * SIZE] + [len(CONTENTS)] * 8)
        self.action_space = gymnasium.spaces.Discrete(len(DIRECTIONS))
        self._board = [OBSTACLE] * _WIDTH**2
        self._agent = _CELLS[0]
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Deal the agent and the pieces onto distinct cells."""
        super().reset(seed=seed)
        self._agent, *others = self.np_random.permutation(_CELLS).tolist()
        for cell in _CELLS:
            self._board[cell] = EMPTY
        for cell, piece in zip(others, _PIECES, strict=False):
            self._board[cell] = piece
        self._steps = 0
        return self._observe(), {}

    def step(
        self, action: int | np.integer[Any]
    ) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Move, eating or pushing whatever is in the way."""
        if action not in (0, 1, 2, 3):
            raise ValueError(f"the action must be 0, 1, 2 or 3, not {action!r}")
        board = self._board
        move = _MOVES[action]
        target = self._agent + move
        met = board[target]
        reward = 0.0
        if met == FOOD:
            reward = 0.5
        elif met == ENEMY:
            reward = -1.0
        elif met == OBSTACLE:
            behind = board[target + move]
            if behind == OBSTACLE:
                target = self._agent
            else:
                reward = 1.0 if behind == ENEMY else 0.0
                board[target + move] = OBSTACLE
        board[target] = EMPTY
        self._agent = target
        self._steps += 1
        terminated = met == ENEMY
        truncated = self._steps >= STEP_LIMIT and not terminated
        return self._observe(), reward, terminated, truncated, {}

    def render(self) -> Any:
        """Draw the whole grid, of which the agent sees only a cross."""
        grid = np.array([self._board[cell] for cell in _CELLS])
        grid[_POSITIONS[self._agent]] = len(CONTENTS)
        rows = grid.reshape(SIZE, SIZE)
        if self.render_mode == "ansi":
            return "".join("".join(_SYMBOLS[cell] for cell in row) + "\n" for row in rows)
        if self.render_mode == "rgb_array":
            return _COLOURS[rows].repeat(_CELL_PIXELS, axis=0).repeat(_CELL_PIXELS, axis=1)
        return None

    def _observe(self) -> Observation:
        seen = _SIGHT[self._agent](self._board)
        return np.array((_POSITIONS[self._agent], *seen), dtype=np.int64)
