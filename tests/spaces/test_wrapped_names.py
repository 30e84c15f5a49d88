"""A name stays on what it names: on a Dict's keys, under wrappers, and in a stack of frames."""

from dataclasses import replace
from itertools import permutations

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary

import fcqldb
from fcqldb.spaces.actions import describe_actions
from fcqldb.spaces.observations import describe
from fcqldb.spaces.reader import Reader
from fcqldb.store.database import Database
from fcqldb.training.loop import Loop, describe_run
from tests.support.toy_envs import Guess, Turnstile

PARTS = [("speed", Box(0, 1, (1,))), ("alarm", Discrete(2)), ("door", Dict(open=Discrete(2)))]
PATHS = {"speed": '["speed",0]', "alarm": '["alarm"]', "door_open": '["door","open"]'}


def paths(env, names=None):
    return {each.name: each.path for each in describe(env, names)}


def named(env, observation):
    attributes = describe(env)
    return dict(
        zip((a.name for a in attributes), Reader(attributes).read(observation), strict=True)
    )


@pytest.mark.parametrize("names", list(permutations(PATHS)))
@pytest.mark.parametrize("space", [Dict(PARTS), Dict(dict(PARTS))])
def test_names_that_are_keys_stay_on_them(space, names):
    assert paths(Guess(space), names) == PATHS
    others = ["siren" if name == "alarm" else name for name in names]
    assert paths(Guess(space), others)["siren"] == PATHS["alarm"]


def test_an_environments_labels_follow_its_names_to_their_keys():
    env = Guess(Dict(alarm=Discrete(2), speed=Discrete(2), action_mask=MultiBinary(2)))
    env.attribute_names, env.value_names = ("speed", "alarm"), (("slow", "fast"), ("off", "on"))
    assert named(env, {"alarm": 0, "speed": 1}) == {"speed": "fast", "alarm": "off"}


class Quiet(gym.Wrapper):
    def render(self):
        return None


class Doubled(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


class Mirrored(gym.ObservationWrapper):
    def observation(self, observation):
        return observation[::-1]


class Swapped(gym.ActionWrapper):
    def action(self, action):
        return 1 - action


class TimeLimit(wrappers.TimeLimit):
    def step(self, action):
        return super().step(1 - action)


@pytest.mark.parametrize(
    ("wrap", "attribute", "action"),
    [
        (Quiet, "cart_position", "push_left"),
        (Doubled, "cart_position", "push_left"),
        (wrappers.NormalizeReward, "cart_position", "push_left"),
        (wrappers.RecordEpisodeStatistics, "cart_position", "push_left"),
        (wrappers.FlattenObservation, "cart_position", "push_left"),
        (Mirrored, "x0", "push_left"),
        (lambda env: wrappers.TransformObservation(env, np.negative, None), "x0", "push_left"),
        (lambda env: Quiet(wrappers.DelayObservation(env, 1)), "x0", "push_left"),
        (Swapped, "cart_position", "0"),
        (lambda env: wrappers.TransformAction(env, lambda a: 1 - a, None), "cart_position", "0"),
        (lambda env: TimeLimit(env, 5), "x0", "0"),
    ],
)
def test_built_in_names_pass_only_wrappers_that_keep_their_meaning(wrap, attribute, action):
    env = wrap(gym.make("CartPole-v1"))
    assert (describe(env)[0].name, describe_actions(env)[0].name) == (attribute, action)


def test_an_environments_own_names_pass_all_but_converting_wrappers():
    maze = gym.make("fcqldb/FoodMaze-v0")
    assert describe(TimeLimit(maze, 5))[0].name == "position"
    assert describe(Mirrored(maze))[0].name == "x0"
    assert describe_actions(Swapped(maze))[0].name == "0"


def lamps():
    env = Guess(Dict(lamp=Discrete(2, start=5), heat=Box(0, 1, (2,))), len)
    env.attribute_names, env.value_names = ("lamp", "in", "out"), (("off", "on"), None, None)
    return env


def frames_and_stack(make, flatten):
    """The last three frames by name, newest first, and the stack of them by name."""
    single, stack = make(), wrappers.FrameStackObservation(make(), 3)
    stack = Doubled(wrappers.FlattenObservation(stack) if flatten else stack)
    frames = [named(single, single.reset(seed=3)[0])]
    stack.reset(seed=3)
    for action in (1, 0, 1):
        frames.insert(0, named(single, single.step(action)[0]))
        seen = stack.step(action)[0]
    suffixes = zip(("", "_1_ago", "_2_ago"), frames, strict=False)
    expected = {name + ago: value for ago, frame in suffixes for name, value in frame.items()}
    return expected, named(stack, seen)


@pytest.mark.parametrize(
    ("env_id", "flatten"),
    [
        *[(name, flat) for name in ("CartPole-v1", "fcqldb/FoodMaze-v0") for flat in (False, True)],
        ("Taxi-v4", False),
        (None, False),
    ],
)
def test_a_stack_has_each_frames_names_and_labels(env_id, flatten):
    expected, found = frames_and_stack(lambda: gym.make(env_id) if env_id else lamps(), flatten)
    assert found == expected


def test_a_flattened_stack_has_a_flag_for_each_discrete_value():
    expected, found = frames_and_stack(lamps, flatten=True)
    for name in ("lamp", "lamp_1_ago", "lamp_2_ago"):
        label = expected.pop(name)
        expected |= {f"{name}_is_{each}": int(each == label) for each in ("off", "on")}
    assert found == expected


def test_given_names_may_be_those_of_one_frame_or_of_all():
    stack = wrappers.FrameStackObservation(Guess(Box(0, 1, (2,))), 2)
    assert list(paths(stack, ["a", "b"])) == ["a_1_ago", "b_1_ago", "a", "b"]
    assert paths(stack, list("abcd"))["c"] == "[1,0]"
    lake = wrappers.FrameStackObservation(gym.make("FrozenLake-v1"), 3)
    assert paths(lake, list("abc")) == {"a": "[0]", "b": "[1]", "c": "[2]"}


def bare(env):
    return Guess(env.observation_space, actions=env.action_space)


def as_earlier_releases_named_them():
    taxi, stack = gym.make("Taxi-v4"), wrappers.FrameStackObservation(lamps(), 2)
    hidden = wrappers.TransformAction(wrappers.TransformObservation(taxi, int, None), int, None)
    keyed = Guess(Dict(alarm=Discrete(2), speed=Discrete(2)), len)
    alarm, speed = describe(keyed)
    masked = Turnstile("observation")
    flags = [
        replace(alarm, name=f"m{i}", kind="number", path=f'["action_mask",{i}]') for i in range(3)
    ]
    return [
        (hidden, describe(taxi), describe_actions(taxi)),
        (stack, describe(bare(stack)), describe_actions(stack)),
        (keyed, [replace(alarm, name="speed"), replace(speed, name="alarm")], None),
        (masked, [*flags, *describe(masked)], None),
    ]


@pytest.mark.parametrize(("env", "attributes", "actions"), as_earlier_releases_named_them())
def test_a_run_resumes_with_the_description_that_it_has(db, env, attributes, actions):
    run = describe_run("fitted", {}, 0, attributes, actions or describe_actions(env))
    database = Database(db, write=True)
    with database.transaction():
        Loop(database, run)
    database.close()
    for steps, names in ((5, None), (10, [each.name for each in attributes])):
        with fcqldb.Agent(db, env, attributes=names) as agent:
            assert agent.learn(steps=steps).summary()["steps"] == steps
            assert list(agent.run.observed) == attributes


def test_a_resume_takes_keys_in_another_order_but_no_other_labels(db):
    for names in (["speed", "alarm"], ["alarm", "speed"]):
        env = Guess(Dict(alarm=Discrete(2), speed=Discrete(2)))
        env.value_names = [("off", "on"), None]
        fcqldb.Agent(db, env, attributes=names).close()
    env.value_names = [("on", "off"), None]
    with pytest.raises(fcqldb.Error, match="not this run's"):
        fcqldb.Agent(db, env)
