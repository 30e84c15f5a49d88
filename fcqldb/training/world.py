"""A Gymnasium environment, as the loop sees it: states, action indices and checked rewards."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from fcqldb.errors import Error
from fcqldb.limits import DEFAULT_EPISODE_STEPS, MAX_REWARD
from fcqldb.rules.policy import Mask
from fcqldb.spaces.actions import (
    MASK_KEY,
    could_take,
    describe_actions,
    narrowed,
    read_mask,
    read_observed_mask,
)
from fcqldb.spaces.adapters import declaring
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.bounds import Bounds
from fcqldb.spaces.leaves import leaves_of
from fcqldb.spaces.observations import could_give, describe, describe_mapping
from fcqldb.spaces.reader import Reader
from fcqldb.spaces.values import State
from fcqldb.store.run import Run
from fcqldb.training.making import Env, layers_of, step_limit

DEFAULT_ENVIRONMENT = "fcqldb/FoodMaze-v0"
_SCALARS = (float, int, np.generic)

AttributeFunction = Callable[[Any, dict[str, Any]], Mapping[str, Any]]
Naming = Sequence[str] | AttributeFunction | None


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

    def __init__(self, env: Env, attributes: Naming, stored: Run | None = None) -> None:
        """Where the environment fits a `stored` run, it is described as that run has it."""
        if stored is None and any(map(_rescales, layers_of(env))):
            raise Error(
                "NormalizeObservation rescales by statistics that keep changing and are not in the "
                "file, so the rules would be wrong in a fresh environment. Remove the wrapper: "
                "rules need no scaling."
            )
        self.env = env
        self.naming = attributes
        self.steps = 0
        """How many steps the present episode has taken."""
        self._own_actions = self.actions = describe_actions(env)
        if stored is not None and could_take(env, stored.actions):
            self.actions = [replace(each, dtype=self.actions[0].dtype) for each in stored.actions]
        self.function = attributes if callable(attributes) else None
        if callable(attributes):
            try:
                named = attributes(*env.reset(seed=0))
            except Exception as error:
                raise _failure(error) from error
            self.attributes = describe_mapping(named)
        elif stored is None:
            self.attributes = describe(env, attributes)
        else:
            self.attributes = _as_stored(env, attributes, list(stored.observed))
        self.reader = Reader(self.attributes)
        self._bounds = Bounds(env, self.attributes)
        self._masker = _masker(env)
        space = env.observation_space
        self._shows_mask = isinstance(space, gym.spaces.Dict) and MASK_KEY in space.spaces
        self.max_steps = DEFAULT_EPISODE_STEPS if step_limit(env) is None else math.inf

    def reset(self, seed: int) -> tuple[State, Mask]:
        self.steps = 0
        try:
            answer = self.env.reset(seed=seed)
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise Error("the environment's reset must return (observation, info).")
            return self._read(*answer, False)
        except Exception as error:
            raise _failure(error) from error

    def step(self, action: int) -> tuple[State, Mask, float, bool, bool]:
        try:
            raw, reward, terminated, truncated, info = self.env.step(self.actions[action].native())
            observed, mask = self._read(raw, info, terminated)
            reward = float(reward if isinstance(reward, _SCALARS) else _only_number(reward))
        except Exception as error:
            raise _failure(error) from error
        if not -MAX_REWARD <= reward <= MAX_REWARD:
            what = "NaN" if math.isnan(reward) else reward
            raise Error(f"the reward is {what}; it must be finite and within ±{MAX_REWARD:g}.")
        self.steps += 1
        return observed, mask, reward, bool(terminated), bool(truncated)

    def _read(self, raw: Any, info: dict[str, Any], terminated: bool) -> tuple[State, Mask]:
        if self.function is None:
            state = self.reader.read(raw)
        else:
            state = self.reader.read_named(self.function(raw, info))
        self._bounds.check(raw, state)
        return state, self._mask(raw, info, terminated)

    def _mask(self, raw: Any, info: dict[str, Any], terminated: bool) -> Mask:
        """What `info`, the observation and `action_masks()` all allow."""
        actions = self._own_actions
        mask = read_mask(info.get(MASK_KEY), actions) if info else None
        if self._shows_mask:
            mask = narrowed(mask, read_observed_mask(raw, actions))
        if self._masker is not None and not terminated:
            asked = self._masker.action_masks
            mask = narrowed(mask, read_mask(asked() if callable(asked) else asked, actions))
        return mask

    def mark(self) -> object:
        """A value that changes when someone else resets or steps the environment."""
        draws = repr(self.env.np_random.bit_generator.state)  # The first use also stores a seed.
        plain = (int, float, str, tuple, np.generic, np.ndarray)
        values = [value for layer in layers_of(self.env) for value in vars(layer).values()]
        shown = [repr(value) for value in values if isinstance(value, plain)]
        return shown, draws

    @property
    def is_continuous(self) -> bool:
        """Whether the attributes include real-valued sensors."""
        numbers = {each.path for each in self.attributes if each.kind == "number"}
        leaves = leaves_of(self.env.observation_space) if self.function is None else []
        return any(leaf.form == "real" and leaf.path in numbers for leaf in leaves)

    def unbatch(self, given: Any) -> tuple[list[Any], bool]:
        """Split what may be a vector environment's batch into raw observations."""
        space = self.env.observation_space
        if not _is_batch(space, given):
            return [given], False
        return list(gym.vector.utils.iterate(gym.vector.utils.batch_space(space), given)), True


def _as_stored(env: Env, names: Sequence[str] | None, stored: list[Attribute]) -> list[Attribute]:
    """The run's attributes, unless the environment or the names that were given differ."""
    if names is None and not stored[0].path:
        raise Error("This run reads its attributes by a function: pass it as attributes=.")
    has_its_names = names is None or np.array_equal(names, [each.name for each in stored])
    if has_its_names and could_give(env, stored):
        return stored
    found = describe(env, names)
    return stored if set(found) == set(stored) else found


def _rescales(layer: Env) -> bool:
    return isinstance(layer, gym.wrappers.NormalizeObservation) and layer.update_running_mean


def _masker(env: Env) -> Any:
    """The layer of an environment that has `action_masks`, if one does."""
    layer = declaring(env, "action_masks", "action_space")
    if layer is None and any(
        getattr(each, "action_masks", None) is not None for each in layers_of(env)
    ):
        raise Error(
            "A wrapper changes this environment's actions, so the action_masks() beneath it may "
            "not fit them. Give the wrapper an action_masks() of its own."
        )
    return layer


def _only_number(reward: Any) -> Any:
    if (array := np.asarray(reward)).size != 1:
        raise Error(f"the reward must be one number, not {reward!r:.80}.")
    return array.item()


def _is_batch(space: Any, given: Any) -> bool:
    while isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        key: Any = next(iter(space)) if isinstance(space, gym.spaces.Dict) else 0
        space, given = space[key], given[key]
    return space.shape is not None and getattr(given, "ndim", 0) > len(space.shape)


def _failure(error: Exception) -> Error:
    if isinstance(error, Error):
        return Error(str(error))
    return Error(f"the environment failed with {type(error).__name__}: {error}")
