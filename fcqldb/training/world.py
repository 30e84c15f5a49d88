"""A Gymnasium environment, as the loop sees it: states, action indices and checked rewards."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from fcqldb.errors import Error
from fcqldb.limits import DEFAULT_EPISODE_STEPS, MAX_REWARD
from fcqldb.rules.policy import Mask
from fcqldb.spaces.actions import describe_actions, read_mask
from fcqldb.spaces.observations import describe, describe_mapping
from fcqldb.spaces.reader import Reader
from fcqldb.spaces.values import State
from fcqldb.store.run import Run
from fcqldb.training.making import Env

DEFAULT_ENVIRONMENT = "fcqldb/FoodMaze-v0"

AttributeFunction = Callable[[Any, dict[str, Any]], Mapping[str, Any]]


class World(Protocol):
    """Where steps come from: an environment, or a log that is replayed."""

    max_steps: float
    """Where episodes are cut if the run's settings do not say."""

    def reset(self, seed: int) -> tuple[State, Mask]:
        """Start an episode."""

    def step(self, action: int) -> tuple[State, Mask, float, bool, bool]:
        """Return the observed attributes, the mask, the reward, terminated and truncated."""


class Environment:
    """The `World` of a Gymnasium environment."""

    is_matched = False
    """Whether it was fitted to a run's attributes and actions, rather than compared with them."""

    def __init__(self, env: Env, attributes: Sequence[str] | AttributeFunction | None) -> None:
        self.env = env
        self.naming = attributes
        self.steps = 0
        """How many steps the present episode has taken."""
        self.actions = describe_actions(env)
        self.function = attributes if callable(attributes) else None
        if callable(attributes):
            try:
                named = attributes(*env.reset(seed=0))
            except Exception as error:
                raise _failure(error) from error
            self.attributes = describe_mapping(named)
        else:
            self.attributes = describe(env, attributes)
        self.reader = Reader(self.attributes)
        has_limit = env.spec is not None and env.spec.max_episode_steps is not None
        self.max_steps = math.inf if has_limit else DEFAULT_EPISODE_STEPS

    @classmethod
    def matching(
        cls, env: Env, attributes: Sequence[str] | AttributeFunction | None, stored: Run | None
    ) -> "Environment":
        """Wrap an environment, with the stored run's attribute names unless others are given."""
        if stored is None or attributes is not None:
            return cls(env, attributes)
        if not stored.observed[0].path:
            raise Error("This run reads its attributes by a function: pass it as attributes=.")
        world = cls(env, None)
        names = [attribute.name for attribute in stored.observed]
        return cls(env, names) if len(names) == len(world.attributes) else world

    def reset(self, seed: int) -> tuple[State, Mask]:
        self.steps = 0
        try:
            answer = self.env.reset(seed=seed)
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise Error("the environment's reset must return (observation, info).")
            return self._read(*answer)
        except Exception as error:
            raise _failure(error) from error

    def step(self, action: int) -> tuple[State, Mask, float, bool, bool]:
        try:
            raw, reward, terminated, truncated, info = self.env.step(self.actions[action].native())
            observed, mask = self._read(raw, info)
            reward = float(reward)
        except Exception as error:
            raise _failure(error) from error
        if not -MAX_REWARD <= reward <= MAX_REWARD:
            what = "NaN" if math.isnan(reward) else reward
            raise Error(f"the reward is {what}; it must be finite and within ±{MAX_REWARD:g}.")
        self.steps += 1
        return observed, mask, reward, bool(terminated), bool(truncated)

    def _read(self, raw: Any, info: dict[str, Any]) -> tuple[State, Mask]:
        mask = read_mask(info.get("action_mask"), self.actions) if info else None
        if self.function is None:
            return self.reader.read(raw), mask
        return self.reader.read_named(self.function(raw, info)), mask

    def mark(self) -> object:
        """A value that changes when someone else resets or steps the environment."""
        layers = [self.env]
        while isinstance(layers[-1], gym.Wrapper):
            layers.append(layers[-1].env)
        plain = (int, float, str, tuple, np.generic, np.ndarray)
        values = [value for layer in layers for value in vars(layer).values()]
        shown = [repr(value) for value in values if isinstance(value, plain)]
        return shown, repr(self.env.np_random.bit_generator.state)

    @property
    def is_continuous(self) -> bool:
        """Whether the attributes include real-valued sensors."""
        return self.function is None and _has_reals(self.env.observation_space)

    def unbatch(self, given: Any) -> tuple[list[Any], bool]:
        """Split what may be a vector environment's batch into raw observations."""
        space = self.env.observation_space
        if not _is_batch(space, given):
            return [given], False
        return list(gym.vector.utils.iterate(gym.vector.utils.batch_space(space), given)), True


def _has_reals(space: Any) -> bool:
    if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        return any(map(_has_reals, space.values() if isinstance(space, Mapping) else space))
    return isinstance(space, gym.spaces.Box) and space.dtype.kind == "f"


def _is_batch(space: Any, given: Any) -> bool:
    while isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        key: Any = next(iter(space)) if isinstance(space, gym.spaces.Dict) else 0
        space, given = space[key], given[key]
    return space.shape is not None and getattr(given, "ndim", 0) > len(space.shape)


def _failure(error: Exception) -> Error:
    if isinstance(error, Error):
        return Error(str(error))
    return Error(f"the environment failed with {type(error).__name__}: {error}")
