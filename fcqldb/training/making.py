"""Make an environment from an id or a factory. A file alone never has a module imported."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
from gymnasium.wrappers import TimeLimit

from fcqldb.errors import Error
from fcqldb.store.run import Run
from fcqldb.training.arguments import decoded, encoded

Env = gym.Env[Any, Any]
Factory = Callable[..., Env]
Recipe = tuple[str | None, dict[str, Any]]

_LIMIT = "max_episode_steps"
_IMPORTING = ("GymV21Environment-v0", "GymV26Environment-v0")
"""Gymnasium registers these two, and they import whatever module their arguments name."""


class UntrustedEnvironmentError(Error):
    """A file names an environment that takes an import, and the user has not named it."""

    def __init__(self, name: str, kwargs: Mapping[str, Any], call: str) -> None:
        super().__init__(name, kwargs, call)
        self.name, self._call = name, call
        given = f" with the arguments {kwargs!r:.300}" if kwargs else ""
        self.reason = f"This run names the environment {name!r}{given}, which imports a module."

    def __str__(self) -> str:
        return f"{self.reason} If you trust it, {self._call}"


def bare_id(name: str) -> str:
    """`module:Name-v0` is the same environment as `Name-v0`."""
    return name.rpartition(":")[2]


def stored_id(run: Run) -> str:
    """The id by which a run's environment is made when the user names none."""
    name = run.environment
    if name is None:
        raise Error("This run names no environment that can be rebuilt: give env or --env.")
    if bare_id(name) in _IMPORTING:
        call = f"pass env={name!r} to Agent"
    elif bare_id(name) in gym.registry:
        return bare_id(name)
    elif ":" in name:
        call = f"first run importlib.import_module({name.rpartition(':')[0]!r})"
    else:
        raise Error(
            f"This run's environment {name!r} is not registered. Import the module that registers "
            f"it, or name that module with --env MODULE:{name}."
        )
    raise UntrustedEnvironmentError(name, run.environment_kwargs, call)


def arguments(run: Run | None, name: str, given: Mapping[str, Any] | None) -> dict[str, Any]:
    """An environment's arguments: those that the run stored for this id, unless given anew."""
    if run is None or bare_id(run.environment or "") != bare_id(name):
        return dict(given or {})
    return {**restored(run.environment_kwargs), **(given or {})}


def restored(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of a `recipe`, as `gym.make` takes them."""
    try:
        kwargs = {name: decoded(value) for name, value in stored.items()}
    except (TypeError, ValueError, OverflowError) as error:
        raise Error(f"This run's env_kwargs cannot be read: {error}") from None
    if _LIMIT in kwargs and kwargs[_LIMIT] is None:
        kwargs[_LIMIT] = -1  # Gymnasium takes None for the registered limit, and -1 for no limit.
    return kwargs


def make_environment(source: str | Factory, kwargs: Mapping[str, Any]) -> Env:
    """Build an environment by a factory, or from an id, which may be `module:Name-v0`."""
    name = getattr(source, "__name__", source)
    try:
        if isinstance(source, str):
            return gym.make(source, **{"disable_env_checker": True, **kwargs})
        made: object = source(**kwargs)
    except Exception as error:
        raise Error(f"Cannot make the environment {name!r}: {error}") from error
    if not isinstance(made, gym.Env):
        raise Error(f"{name!r} must return a Gymnasium environment, not {type(made).__name__}.")
    return made


def layers_of(env: Env) -> list[Env]:
    """An environment's wrappers from the outside in, and then the environment itself."""
    return [env, *layers_of(env.env)] if isinstance(env, gym.Wrapper) else [env]


def step_limit(env: Env) -> int | None:
    """The step at which an environment truncates its episodes, if it has one."""
    limits = [each._max_episode_steps for each in layers_of(env) if isinstance(each, TimeLimit)]
    return min(limits, default=env.spec.max_episode_steps if env.spec else None)


def recipe(env: Env, made_from_id: bool = False) -> Recipe:
    """The id and the stored arguments that rebuild an environment, or None if there are none.

    Wrappers rule that out, unless it was just made from its id, so that its entry point added them.
    """
    spec = env.spec
    registered = gym.registry.get(spec.id) if spec else None
    if spec is None or registered is None:
        return None, {}
    # A spec shows only the outermost TimeLimit, and does not list a subclass of it as a wrapper.
    limits = [type(each) for each in layers_of(env) if isinstance(each, TimeLimit)]
    is_wrapped = spec.additional_wrappers != registered.additional_wrappers
    if not made_from_id and (is_wrapped or set(limits) - {TimeLimit}):
        return None, {}
    limit = spec.max_episode_steps if made_from_id else step_limit(env)
    defaults = {"render_mode": None, **registered.kwargs, _LIMIT: registered.max_episode_steps}
    actual = {**spec.kwargs, _LIMIT: limit, "render_mode": None}
    try:
        return spec.id, {
            name: encoded(value)
            for name, value in actual.items()
            if name not in defaults or _exactly(value) != _exactly(defaults[name])
        }
    except TypeError:
        return None, {}


def _exactly(value: Any) -> tuple[str, str]:
    """`repr` tells types apart. It may leave out what an object holds, but then JSON raises."""
    return repr(value), json.dumps(value)
