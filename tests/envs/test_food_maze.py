"""The food maze follows its rules, checked against a second model that reads only the picture."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from fcqldb.envs.food_maze import TRUE_FEATURES, FoodMaze

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]
CODES = {".": 0, "f": 1, "E": 2, "#": 3}


def picture(env):
    rows = env.render().split()
    return {(r, c): symbol for r, row in enumerate(rows) for c, symbol in enumerate(row)}


def agent_cell(grid):
    return next(cell for cell, symbol in grid.items() if symbol == "A")


def expected_observation(grid):
    row, column = agent_cell(grid)
    cells = [(row + far * dr, column + far * dc) for dr, dc in MOVES for far in (1, 2)]
    return [row * 7 + column] + [CODES[grid.get(cell, "#")] for cell in cells]


def expected_step(grid, action):
    (row, column), (dr, dc) = agent_cell(grid), MOVES[action]
    near, far = (row + dr, column + dc), (row + 2 * dr, column + 2 * dc)
    met, behind = grid.get(near, "#"), grid.get(far, "#")
    if met == behind == "#":
        return grid, 0.0, "blocked"
    moved = {**grid, (row, column): ".", near: "A"}
    if met == "#":
        return {**moved, far: "#"}, float(behind == "E"), "push " + behind
    return moved, {".": 0.0, "f": 0.5, "E": -1.0}[met], met


def test_passes_gymnasiums_checks():
    check_env(gymnasium.make("fcqldb/FoodMaze-v0").unwrapped)


def test_every_step_agrees_with_the_rules():
    env, random, cases = FoodMaze("ansi"), np.random.default_rng(0), set()
    for seed in range(60):
        env.reset(seed=seed)
        assert [env.render().count(symbol) for symbol in "AE#f"] == [1, 3, 15, 10]
        for step in range(1, 101):
            action = random.integers(4)
            grid, reward, case = expected_step(picture(env), action)
            observation, *outcome, _ = env.step(action)
            assert picture(env) == grid
            assert observation.tolist() == expected_observation(grid)
            assert outcome == [reward, case == "E", step == 100 and case != "E"]
            cases.add(case if step < 100 else "limit")
            if case == "E":
                break
    assert cases == {".", "f", "E", "blocked", "push .", "push f", "push E", "limit"}


def random_values(observation):
    return [0, 0, 0, 0]


def true_values(observation):
    pairs = zip(observation[1::2], observation[2::2], strict=True)
    return [{1: 0.5, 2: -1}.get(near, near == 3 and far == 2) for near, far in pairs]


@pytest.mark.parametrize(("values", "expected"), [(random_values, 0.66), (true_values, 4.18)])
def test_reference_policies_earn_their_known_returns(values, expected):
    env, random, total = FoodMaze(), np.random.default_rng(1), 0.0
    for seed in range(1000):
        observation, _ = env.reset(seed=seed)
        for noise in (random.random((100, 4)) / 100).tolist():
            scores = [sum(pair) for pair in zip(values(observation.tolist()), noise, strict=True)]
            observation, reward, terminated, _, _ = env.step(scores.index(max(scores)))
            total += reward
            if terminated:
                break
    assert total / 1000 == pytest.approx(expected, abs=0.15)


def test_true_features_are_three_for_each_direction():
    assert len(set(TRUE_FEATURES)) == 12
    assert "left_1 = obstacle AND left_2 = enemy" in TRUE_FEATURES


def test_the_image_shows_the_agent_where_it_is():
    env = FoodMaze("rgb_array")
    row, column = divmod(env.reset(seed=3)[0][0], 7)
    assert env.render()[row * 32, column * 32].tolist() == [0, 114, 178]


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="render_mode"):
        FoodMaze("human")
    with pytest.raises(ValueError, match="action"):
        FoodMaze().step(-1)
