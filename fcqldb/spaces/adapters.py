"""Where names come from: the environment itself, or our table of Gymnasium's own tasks.

This is the only module that knows particular environments. It supplies vocabulary, and nothing
about how to act.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fcqldb.errors import Error
from fcqldb.spaces.attributes import Attribute


def _numbers(*names: str) -> tuple[Attribute, ...]:
    return tuple(Attribute(name, "number") for name in names)


_STANDS = tuple(enumerate(("red", "green", "yellow", "blue")))
_ATTRIBUTES = {
    "TaxiEnv": (
        Attribute("taxi_row", "number", decoder="// 100"),
        Attribute("taxi_column", "number", decoder="// 20 % 5"),
        Attribute("passenger", "category", decoder="// 4 % 5", labels=(*_STANDS, (4, "in_taxi"))),
        Attribute("destination", "category", decoder="% 4", labels=_STANDS),
    ),
    "BlackjackEnv": (*_numbers("player_sum", "dealer_card"), Attribute("usable_ace", "category")),
    "CartPoleEnv": _numbers(
        "cart_position", "cart_velocity", "pole_angle", "pole_angular_velocity"
    ),
    "AcrobotEnv": (
        *_numbers("cos_theta_1", "sin_theta_1", "cos_theta_2", "sin_theta_2"),
        *_numbers("angular_velocity_1", "angular_velocity_2"),
    ),
    "MountainCarEnv": _numbers("position", "velocity"),
    "Continuous_MountainCarEnv": _numbers("position", "velocity"),
    "PendulumEnv": _numbers("cos_theta", "sin_theta", "angular_velocity"),
}

_ACTION_NAMES = {
    "TaxiEnv": ("south", "north", "east", "west", "pickup", "dropoff"),
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "BlackjackEnv": ("stick", "hit"),
    "CartPoleEnv": ("push_left", "push_right"),
    "AcrobotEnv": ("torque_negative", "no_torque", "torque_positive"),
    "MountainCarEnv": ("push_left", "coast", "push_right"),
}

# Wrappers of Gymnasium and Stable-Baselines3 that pass observations and actions on with their
# meaning, as long as they leave the space as it is.
_FAITHFUL = {
    *("Wrapper", "ObservationWrapper", "ActionWrapper", "RewardWrapper", "NormalizeReward"),
    *("TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "Autoreset", "Monitor"),
    *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
    *("StickyAction", "RepeatAction", "FlattenObservation"),
    *("FrameStackObservation", "TimeAwareObservation"),
}
_LIBRARIES = ("gymnasium.", "stable_baselines3.")
_METHODS = {
    "observation_space": ("observation", "step", "reset"),
    "action_space": ("action", "step"),
}
"""Where a wrapper could change a meaning. The first method has no other purpose."""


def layers(env: Any, space: str, methods: Sequence[str] = ()) -> Iterator[Any]:
    """Unwrap `env` up to a wrapper that changes the space, or has its own of the `methods`."""
    yield env
    while (inner := getattr(env, "env", None)) is not None:
        owners = [getattr(type(env), name) for name in methods if hasattr(type(env), name)]
        is_faithful = _is_faithful(type(env)) or all(map(_is_faithful, owners))
        if not is_faithful or getattr(inner, space, None) != getattr(env, space):
            return
        yield inner
        env = inner


def innermost(env: Any, space: str) -> Any:
    """The last layer of `env` whose observations or actions are sure to mean what `env`'s do."""
    *_, inner = layers(env, space, _METHODS[space])
    return inner


def declaring(env: Any, name: str, space: str) -> Any:
    """The outermost layer with the attribute `name`, unless a wrapper converts its `space`."""
    found = layers(env, space, _METHODS[space][:1])
    return next((layer for layer in found if getattr(layer, name, None) is not None), None)


def declared(env: Any, name: str, space: str) -> Any:
    """The attribute `name` that still describes `env`'s `space`, or None."""
    return getattr(declaring(env, name, space), name, None)


def known_attributes(env: Any) -> tuple[Attribute, ...]:
    """Those of a toy-text or classic-control task, without their paths; nothing for any other."""
    inner = innermost(env, "observation_space")
    task = task_of(inner)
    if task not in ("FrozenLakeEnv", "CliffWalkingEnv"):
        return _ATTRIBUTES.get(task, ())
    columns = inner.ncol if task == "FrozenLakeEnv" else inner.shape[1]
    return (
        Attribute("row", "number", decoder=f"// {columns}"),
        Attribute("column", "number", decoder=f"% {columns}"),
    )


def known_action_names(env: Any) -> tuple[str, ...]:
    """Return the action names of a toy-text or classic-control task; nothing for any other."""
    return _ACTION_NAMES.get(task_of(innermost(env, "action_space")), ())


def checked_names(names: Any, count: int, what: str) -> Sequence[str]:
    """Return `names` if they are `count` different texts; `what` says whose they are."""
    if isinstance(names, str | set | frozenset) or not hasattr(names, "__len__"):
        raise Error(f"{what} must be a list of names, not {names!r}")
    if len(names) != count:
        raise Error(f"{what}: expected {count} names, got {len(names)}")
    seen: set[str] = set()
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise Error(f"{what}: a name must be text that is not blank, not {name!r}")
        if name in seen:
            raise Error(f"{what}: the name {name!r} is used twice")
        seen.add(name)
    return [str(name) for name in names]


def free_name(name: str, taken: Iterable[str]) -> str:
    """A name with as many underscores after it as make it new, also where case is ignored."""
    folded = {each.lower() for each in taken}
    while name.lower() in folded:
        name += "_"
    return name


def _is_faithful(class_or_method: Any) -> bool:
    owner = getattr(class_or_method, "__qualname__", "").partition(".")[0]
    return owner in _FAITHFUL and class_or_method.__module__.startswith(_LIBRARIES)


def task_of(env: Any) -> str:
    """Name Gymnasium's own class. A user's subclass may mean something else by its numbers."""
    return type(env).__name__ if type(env).__module__.startswith("gymnasium.envs.") else ""
