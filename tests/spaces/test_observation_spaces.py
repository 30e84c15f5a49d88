"""Observation spaces become named attributes, and observations become states."""

import copy
from types import SimpleNamespace

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple, flatten
from gymnasium.vector.utils import concatenate, create_empty_array

import fcqldb
from fcqldb.envs.food_maze import FoodMaze
from fcqldb.errors import Error
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.observations import describe, describe_mapping
from fcqldb.spaces.reader import Reader

SPACES = [
    Discrete(2, start=10),
    MultiDiscrete([3, 4], start=[-1, 5]),
    MultiDiscrete([[2, 3], [4, 5]]),
    MultiBinary(3),
    Box(-1, 1, ()),
    Box(-1, 1, (1,)),
    Box(-1, 1, (3, 3)),
    Box(0, 9, (2,), np.uint8),
    Tuple([Discrete(9), Discrete(9), Discrete(9)]),
    Tuple([Box(0, 1, (3,)), Discrete(3), Tuple([Discrete(4), MultiBinary(2)])]),
    Tuple([Dict(a=Discrete(5)), Dict(a=Box(0, 1, (2,)))]),
    Dict(a=Discrete(3), b=Discrete(4)),
    Dict(a=Dict(x=Box(0, 1, (2,)), y=Tuple([Discrete(2), Discrete(3)])), b=Discrete(4)),
]
MAZE = Reader(describe(FoodMaze()))
MAZE_RAW = [8, 0, 1, 2, 3, 0, 0, 0, 0]
MAZE_STATE = (8, "empty", "food", "enemy", "obstacle", "empty", "empty", "empty", "empty")
LOG = Reader([Attribute("age", "number"), Attribute("ward", "category")])


def env_of(space, **names):
    return SimpleNamespace(observation_space=space, **names)


def names_of(env, attributes=None):
    return [attribute.name for attribute in describe(env, attributes)]


def scalars(observation):
    if isinstance(observation, dict):
        observation = tuple(observation[key] for key in sorted(observation))
    if isinstance(observation, tuple):
        return tuple(scalar for part in observation for scalar in scalars(part))
    return tuple(np.ravel(observation).tolist())


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("count", [1, 2, 3, 7])
def test_every_form_of_an_observation_gives_the_same_state(space, count):
    space.seed(count)
    observations = [space.sample() for _ in range(count)]
    states = [scalars(observation) for observation in observations]
    reader = Reader(describe(env_of(space)))
    frame = pd.DataFrame(states, columns=names_of(env_of(space))).assign(extra="ignored")
    stacked = concatenate(space, observations, create_empty_array(space, count))
    records = frame.to_dict("records")
    assert [reader.read(observation) for observation in observations] == states
    for one in (observations[0], records[0], frame.iloc[0]):
        assert reader.read_any(one) == (states[:1], False)
    for batch in (
        observations,
        stacked,
        frame,
        frame.iloc[:, ::-1],
        frame.to_dict("list"),
        records,
    ):
        assert reader.read_any(batch) == (states, True)
        assert {type(value) for value in reader.read_any(batch)[0][0]} <= {int, float}
    assert reader.read_any(frame[:0]) == reader.read_any([]) == ([], True)


def test_dict_keys_name_attributes_in_whatever_order_they_come():
    parts = [("speed", Box(0, 1, (2,))), ("door", Dict(open=Discrete(2)))]
    attributes = describe(env_of(Dict(parts)))
    assert attributes == describe(env_of(Dict(parts[::-1])))
    assert attributes == [
        Attribute("door_open", "category", '["door","open"]'),
        Attribute("speed_0", "number", '["speed",0]'),
        Attribute("speed_1", "number", '["speed",1]'),
    ]
    assert Reader(attributes).read({"speed": [0.5, 0.25], "door": {"open": True}}) == (1, 0.5, 0.25)


@pytest.mark.parametrize("names", [None, ["first", "second"]])
def test_a_run_on_an_unsorted_dict_resumes_with_its_names(tmp_path, names):
    env = gymnasium.wrappers.TransformObservation(
        FoodMaze(),
        lambda seen: {"up": seen[1], "down": seen[3]},
        Dict([("up", Discrete(4)), ("down", Discrete(4))]),
    )
    for steps, attributes in ((5, names), (10, None)):
        with fcqldb.Agent(tmp_path / "run.db", env, "fcql", attributes=attributes) as agent:
            agent.learn(steps=steps)
            stored = set(agent.sql("SELECT attribute FROM state_attributes").attribute)
            assert stored == set(names or ["up", "down"])
    assert describe(env, ["first", "second"])[0].path == '["up"]'


def test_labels_count_from_the_spaces_start():
    env = env_of(Discrete(2, start=10), value_names=[("off", "on")])
    assert Reader(describe(env)).read(np.int64(11)) == ("on",)


def test_names_pass_through_wrappers_only_while_the_space_is_unchanged():
    maze = gymnasium.make("fcqldb/FoodMaze-v0")
    assert names_of(maze)[:3] == ["position", "up_1", "up_2"]
    assert names_of(maze, list("abcdefghi")) == list("abcdefghi")
    for env in (maze, gymnasium.make("Taxi-v4")):
        flat = gymnasium.wrappers.FlattenObservation(env)
        assert names_of(flat)[:2] == ["x0", "x1"]
        observation = env.reset(seed=0)[0]
        one_hot = flatten(env.observation_space, observation)
        assert Reader(describe(flat)).read(one_hot) == tuple(one_hot)


def test_taxi_is_decoded_as_taxi_decodes_it():
    env = gymnasium.make("Taxi-v4")
    places = ["red", "green", "yellow", "blue", "in_taxi"]
    decoded = map(env.unwrapped.decode, range(500))
    expected = [(row, column, places[at], places[to]) for row, column, at, to in decoded]
    reader = Reader(describe(env))
    assert reader.read_any(np.arange(500)) == (expected, True)
    named = {"taxi_row": 3, "taxi_column": 1, "passenger": 4, "destination": "blue"}
    assert reader.read_named(named) == (3, 1, "in_taxi", "blue")


@pytest.mark.parametrize(
    ("env_id", "observation", "expected"),
    [
        ("FrozenLake-v1", 6, {"row": 1, "column": 2}),
        ("FrozenLake8x8-v1", 62, {"row": 7, "column": 6}),
        ("CliffWalking-v1", 36, {"row": 3, "column": 0}),
        ("Blackjack-v1", (14, 10, True), {"player_sum": 14, "dealer_card": 10, "usable_ace": 1}),
        ("MountainCar-v0", np.array([-0.5, 0.0]), {"position": -0.5, "velocity": 0}),
    ],
)
def test_gymnasiums_tasks_are_readable(env_id, observation, expected):
    env = gymnasium.make(env_id)
    assert (
        dict(zip(names_of(env), Reader(describe(env)).read(observation), strict=True)) == expected
    )
    assert describe(env)[0].kind == "number"


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Acrobot-v1", "Pendulum-v1"])
def test_classic_control_has_names(env_id):
    assert "angular_velocity" in names_of(gymnasium.make(env_id))[-1]


def nested(depth):
    return Tuple([nested(depth - 1)]) if depth else Discrete(2)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (env_of(Text(5)), "Text observations are not supported"),
        (env_of(Box(0, 255, (210, 160, 3), np.uint8)), r"\(210, 160, 3\).*image"),
        (env_of(Tuple([MultiBinary(600)] * 2)), "limit of 1,000 attributes"),
        (env_of(Discrete(10**12)), "limit of 100,000"),
        (env_of(nested(40)), "nested deeper"),
        (env_of(Dict()), "no attributes"),
        (env_of(Dict(a=MultiBinary(1), a_0=Discrete(2))), "'a_0' is used twice"),
        (env_of(MultiBinary(2), attribute_names=["a"]), "expected 2 names, got 1"),
        (env_of(MultiBinary(2), attribute_names="ab"), "list of names"),
        (env_of(MultiBinary(2), attribute_names=["a", 1]), "must be text"),
        (env_of(MultiBinary(1), value_names=[("same", "same")]), "used twice"),
        (env_of(MultiBinary(2), value_names=[None]), "2 entries"),
        (env_of(Box(0, 1, (1,)), value_names=[("low",)]), "only discrete"),
    ],
)
def test_unusable_spaces_and_names_are_refused(env, message):
    with pytest.raises(Error, match=message):
        describe(env)


def test_a_functions_first_result_sets_the_kinds():
    first = {"a": 1, "b": np.float32(2), "c": np.nan, "d": "x", "e": np.True_, "f": None}
    attributes = describe_mapping(first)
    assert [each.kind for each in attributes] == ["number"] * 3 + ["category"] * 3
    assert repr(Reader(attributes).read_named(first)) == "(1, 2.0, None, 'x', 1, None)"
    for bad in ([1, 2], {}, {1: 1}, {"a": [1, 2]}, {"a": np.inf}):
        with pytest.raises(Error):
            describe_mapping(bad)


def test_labels_codes_and_unseen_values_are_all_accepted():
    named = dict(zip(names_of(FoodMaze()), MAZE_RAW, strict=True))
    assert MAZE.read(np.array(MAZE_RAW)) == MAZE.read_named(named) == MAZE_STATE
    assert repr(Reader(MAZE.attributes).read(np.array(MAZE_RAW, float))) == repr(MAZE_STATE)
    changed = {**named, "up_1": "food", "up_2": "lava", "down_1": 77}
    assert MAZE.read_named(changed)[:4] == (8, "food", "lava", 77)
    assert copy.deepcopy(MAZE).read(MAZE_RAW) == MAZE_STATE


def test_missing_values_of_every_pandas_type_are_none():
    frame = pd.DataFrame({"age": [2**60 + 1, None], "ward": ["a", None]}, dtype=object)
    expected = ([(2**60 + 1, "a"), (None, None)], True)
    inferred = pd.Series(["a"]).dtype  # `str` from pandas 3 on. Before, that cast gives "None".
    for types in ({}, {"age": "Int64", "ward": "string"}, {"ward": "category"}, {"ward": inferred}):
        assert LOG.read_any(frame.astype(types)) == expected
    reader = Reader(describe(env_of(Box(0, 1, (2,)))))
    assert reader.read(np.array([np.nan, 0.5])) == (None, 0.5)
    assert reader.read_any(np.array([[np.nan, 0.5]])) == ([(None, 0.5)], True)


@pytest.mark.parametrize(
    ("reader", "given", "message"),
    [
        (MAZE, np.zeros(8), r"length 9, not an array of shape \(8,\)"),
        (MAZE, np.zeros((4, 8)), "length 9"),
        (MAZE, np.zeros((2, 9, 9)), "one value a row"),
        (MAZE, [MAZE_RAW, MAZE_RAW[1:]], "length 9"),
        (MAZE, [*MAZE_RAW[1:], [1]], "one number or text"),
        (MAZE, "123456789", "length 9"),
        (MAZE, None, "length 9"),
        (MAZE, {"position": 1}, "no value was given for 'up_1'"),
        (LOG, [30, "a"], "by name"),
        (LOG, {"age": "old", "ward": "a"}, "'age': 'old' is not a number"),
        (LOG, {"age": 2**64, "ward": "a"}, "64 bits"),
        (LOG, {"age": [1, 2], "ward": ["a"]}, "2 values of 'age' but 1 of 'ward'"),
        (LOG, pd.DataFrame({"age": [np.inf], "ward": ["a"]}), "'age': inf is not a finite"),
        (LOG, pd.DataFrame({"age": pd.to_datetime([0]), "ward": ["a"]}), "datetime"),
        (LOG, pd.DataFrame([[1, 2, "a"]], columns=["age", "age", "ward"]), "more than one"),
        (
            Reader(describe(env_of(Box(0, 1, (2,))))),
            np.array([0, -np.inf]),
            "'x1': -inf is not a finite",
        ),
        (Reader(describe(env_of(Dict(a=MultiBinary(2))))), {"b": [0, 1]}, "lacks the key 'a'"),
    ],
)
def test_unreadable_input_names_the_cause(reader, given, message):
    with pytest.raises(Error, match=message):
        reader.read_any(given)
