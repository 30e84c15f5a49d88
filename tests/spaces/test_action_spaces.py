"""Action spaces become lists of named actions, and masks become one flag an action."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

from fcqldb.errors import Error
from fcqldb.spaces.actions import Action, describe_actions, read_mask


def actions_of(space, **names):
    return describe_actions(SimpleNamespace(action_space=space, **names))


THREE = actions_of(Discrete(3, start=10))
VECTORS = actions_of(MultiDiscrete([2, 3], start=[0, 5]))


def test_discrete_actions_keep_their_start():
    assert THREE[1] == Action(11, "11", False)
    assert [action.native() for action in THREE] == [10, 11, 12]


def test_vector_actions_cover_the_space():
    assert [action.value for action in VECTORS[2:4]] == ["[0, 7]", "[1, 5]"]
    assert len(set(VECTORS)) == 6
    assert all(action.native() in MultiDiscrete([2, 3], start=[0, 5]) for action in VECTORS)


def test_names_come_from_the_environment_or_the_known_task():
    assert actions_of(Discrete(2), action_names=("wait", "go"))[1] == Action(1, "go")
    assert describe_actions(gymnasium.make("Taxi-v4"))[4] == Action(4, "pickup")
    fewer = gymnasium.wrappers.TransformAction(gymnasium.make("Taxi-v4"), int, Discrete(2))
    assert [action.name for action in describe_actions(fewer)] == ["0", "1"]


def test_the_remedy_offered_for_continuous_actions_works():
    env = gymnasium.wrappers.DiscretizeAction(gymnasium.make("Pendulum-v1"), bins=5)
    assert len(describe_actions(env)) == 5


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (Box(-1, 1, (1,)), "continuous"),
        (Dict(a=Discrete(2)), "Dict actions are not supported"),
        (Discrete(10**12), "limit of 1,000"),
        (MultiDiscrete([2] * 64), "limit of 1,000"),
    ],
)
def test_unusable_spaces_are_refused(space, message):
    with pytest.raises(Error, match=message):
        actions_of(space)


@pytest.mark.parametrize(
    ("mask", "actions", "expected"),
    [
        (None, THREE, None),
        ([1, 1, 1], THREE, None),
        (np.array([1, 0, 1], np.int8), THREE, "101"),
        ((False, True, True), THREE, "011"),
        ([1, 0, 1, 1], [Action(number, str(number)) for number in (0, 2, 3, 1)], "1110"),
        (np.zeros(3), THREE, "000"),
        ([1, 0, 0, 0, 0, 1], VECTORS, "100001"),
        ((np.array([0, 1]), np.array([1, 0, 1])), VECTORS, "000101"),
        ([0, 1, 1, 0, 1], VECTORS, "000101"),
        ([0, 1, 1, 0, 1], [*VECTORS[4:], *VECTORS[:4]], "010001"),
        ([1, 0, 0, 0, 0, 1], [*VECTORS[4:], *VECTORS[:4]], "011000"),
        ([1, 1, 0, 1], actions_of(MultiDiscrete([2, 2])), "0101"),
    ],
)
def test_masks(mask, actions, expected):
    assert read_mask(mask, actions) == expected


@pytest.mark.parametrize("actions", [THREE, VECTORS])
@pytest.mark.parametrize("mask", [[1, 0], [0, 1, 2], [1, np.nan, 0], ([1, 1, 1], [1, 1]), 1, "abc"])
def test_malformed_masks_are_refused(mask, actions):
    with pytest.raises(Error, match="action mask"):
        read_mask(mask, actions)
