"""`memory` splits the observations that are ambiguous, and no others."""

import random
from collections import Counter
from contextlib import closing
from sqlite3 import connect

import numpy as np
import pytest
from scipy.stats import chi2_contingency, entropy

import fcqldb
from fcqldb.envs.aliased_maze import AliasedMaze
from fcqldb.report.routes import follow_route, internal_states
from fcqldb.store.sql import query
from tests.support.crashes import contents
from tests.support.mazes import detour, is_solved_without_memory, random_maze, t_maze


@pytest.fixture(scope="module")
def maze_a(tmp_path_factory):
    path = tmp_path_factory.mktemp("memory") / "a.db"
    with fcqldb.Agent(path, "fcqldb/AliasedMazeA-v0", "memory") as agent:
        agent.learn(steps=3000)
    with fcqldb.open(path) as knowledge:
        yield knowledge


def test_it_takes_the_shortest_route_of_maze_a(maze_a):
    assert maze_a.evaluate(episodes=3, deterministic=True)["steps"].tolist() == [9] * 3


def test_it_tells_apart_the_papers_five_pairs_and_nothing_else(maze_a):
    maze = AliasedMaze("A")
    labels = internal_states(maze_a, maze, [follow_route(maze_a, maze, (0, 0))])
    upper = [(1, 1), (1, 2), (1, 3), (2, 1), (2, 2)]
    pairs = [((row, column), (row + 2, column + 2)) for row, column in upper]
    assert labels.keys() == {cell for pair in pairs for cell in pair}
    assert all(labels[one] != labels[other] for one, other in pairs)
    listed = maze_a.sql("SELECT DISTINCT internal_state, observation FROM internal_states")
    assert Counter(Counter(listed["observation"]).values()) == {2: 5}


def test_each_internal_state_has_its_evidence(maze_a):
    births = maze_a.sql(
        """SELECT features.gain_ratio, score, count(class) AS classes FROM features
        JOIN feature_events USING (feature_id) JOIN event_class_counts USING (event_id)
        GROUP BY event_id"""
    )
    assert len(births) == 10
    assert (births["gain_ratio"] > 0).all()
    assert (births["classes"] >= 2).all()
    assert maze_a.verify().ok


@pytest.mark.parametrize("slip", [0, 0.1])
def test_a_fully_observed_maze_gets_no_split(db, slip):
    maze = AliasedMaze("S..#/.#../...G", slip)
    assert len(set(maze.sights.values())) == len(maze.cells)
    with fcqldb.Agent(db, maze, "memory") as agent:
        assert agent.learn(steps=2500).sql("SELECT * FROM feature_events").empty
        assert detour(agent, maze) == 0


def test_a_cue_is_carried_along_a_corridor(db):
    maze = AliasedMaze(t_maze(6))
    with fcqldb.Agent(db, maze, "memory") as agent:
        assert detour(agent.learn(steps=3000), maze) == 0


@pytest.mark.parametrize("scale", [0.001, 1000])
def test_a_reward_at_the_goal_alone_will_do_at_any_scale(db, scale):
    maze = AliasedMaze("B", step_reward=0, goal_reward=scale)
    with fcqldb.Agent(db, maze, "memory") as agent:
        assert detour(agent.learn(steps=2000), maze) == 0


def test_a_short_window_resumes_exactly_and_lets_old_steps_go(db, tmp_path):
    run = {"env": "fcqldb/AliasedMazeB-v0", "window": 600, "keep_steps": 50, "max_steps": 100}
    for path, stops in ((db, (333, 801, 1234, 1600)), (tmp_path / "whole.db", (1600,))):
        for steps in stops:
            with fcqldb.Agent(path, learner="memory", **run) as agent:
                kept = len(agent.learn(steps=steps).sql("SELECT tick FROM steps"))
    assert kept < 1200
    assert contents(db) == contents(tmp_path / "whole.db")


def test_the_benchmarks_mazes_need_memory():
    assert is_solved_without_memory(AliasedMaze("S..#/.#../...G"))
    assert not is_solved_without_memory(AliasedMaze("A"))
    assert not is_solved_without_memory(AliasedMaze("B"))
    assert [len(row) for row in AliasedMaze(random_maze(0)).rows] == [7] * 7


@pytest.mark.parametrize("seed", range(10))
def test_the_comparison_query_agrees_with_scipy(seed):
    draws = random.Random(seed)
    owners = {0: 10, 1: 10, 2: 11, 3: 11, 4: 12}
    visits = [(draws.randrange(5), draws.randrange(4), draws.randrange(3)) for _ in range(60)]
    with closing(connect(":memory:")) as connection:
        connection.executescript(query("memory/create_workspace"))
        for visit, (entrance, question, answer) in enumerate(visits):
            row = (question, visit, answer, visit)
            connection.execute("INSERT INTO futures VALUES (?, ?, ?, ?)", row)
            row = (visit, entrance, owners[entrance])
            connection.execute("INSERT INTO visits VALUES (?, ?, ?)", row)
        connection.executescript(query("memory/count_answers"))
        rows = connection.execute(query("memory/compare_sides")).fetchall()
    assert len(rows) >= 15
    for side, place, *found in rows:
        tables = np.zeros((4, 2, 3))
        for entrance, question, answer in visits:
            if side in (entrance, owners[entrance]):
                tables[question, 0, answer] += 1
            elif owners[entrance] == place:
                tables[question, 1, answer] += 1
        expected = np.zeros(3)
        for table in tables[tables.sum(axis=2).all(axis=1)]:
            used = table[:, table.any(axis=0)]
            test = chi2_contingency(used, correction=False, lambda_="log-likelihood")
            expected += test.statistic / 2, table.sum() * entropy(table.sum(axis=1)), test.dof
        assert found == pytest.approx(expected, abs=1e-5)
