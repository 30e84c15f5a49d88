"""Where names come from: the environment itself, or our table of Gymnasium's own tasks.

This is the only module that knows particular environments. It supplies vocabulary, and nothing
about how to act.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fcqldb.errors import Error


class Field(NamedTuple):
    """One readable attribute of a known task."""

    name: str
    kind: str = "number"
    decoder: str = ""
    labels: tuple[str, ...] = ()


_STANDS = ("red", "green", "yellow", "blue")
_POSITION_AND_VELOCITY = (Field("position"), Field("velocity"))

_FIELDS = {
    "TaxiEnv": (
        Field("taxi_row", decoder="// 100"),
        Field("taxi_column", decoder="// 20 % 5"),
        Field("passenger", "category", "// 4 % 5", (*_STANDS, "in_taxi")),
        Field("destination", "category", "% 4", _STANDS),
    ),
    "BlackjackEnv": (
        Field("player_sum"),
        Field("dealer_card"),
        Field("usable_ace", "category"),
    ),
    "CartPoleEnv": (
        Field("cart_position"),
        Field("cart_velocity"),
        Field("pole_angle"),
        Field("pole_angular_velocity"),
    ),
    "AcrobotEnv": (
        Field("cos_theta_1"),
        Field("sin_theta_1"),
        Field("cos_theta_2"),
        Field("sin_theta_2"),
        Field("angular_velocity_1"),
        Field("angular_velocity_2"),
    ),
    "MountainCarEnv": _POSITION_AND_VELOCITY,
    "Continuous_MountainCarEnv": _POSITION_AND_VELOCITY,
    "PendulumEnv": (Field("cos_theta"), Field("sin_theta"), Field("angular_velocity")),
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


def known_fields(env: Any) -> tuple[Field, ...]:
    """Return the attributes of a toy-text or classic-control task; nothing for any other."""
    inner = innermost(env, "observation_space")
    task = task_of(inner)
    if task == "FrozenLakeEnv":
        return _grid(inner.ncol)
    if task == "CliffWalkingEnv":
        return _grid(inner.shape[1])
    return _FIELDS.get(task, ())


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


def _is_faithful(class_or_method: Any) -> bool:
    owner = getattr(class_or_method, "__qualname__", "").partition(".")[0]
    return owner in _FAITHFUL and class_or_method.__module__.startswith(_LIBRARIES)


def task_of(env: Any) -> str:
    """Name Gymnasium's own class. A user's subclass may mean something else by its numbers."""
    return type(env).__name__ if type(env).__module__.startswith("gymnasium.envs.") else ""


def _grid(columns: int) -> tuple[Field, ...]:
    return Field("row", decoder=f"// {columns}"), Field("column", decoder=f"% {columns}")
