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


def declared(env: Any, name: str, space: str) -> Any:
    """Return the outermost attribute `name` that still describes `env`'s `space`, or None."""
    for layer in _layers(env, space):
        if (found := getattr(layer, name, None)) is not None:
            return found
    return None


def known_fields(env: Any) -> tuple[Field, ...]:
    """Return the attributes of a toy-text or classic-control task; nothing for any other."""
    *_, inner = _layers(env, "observation_space")
    task = _task(inner)
    if task == "FrozenLakeEnv":
        return _grid(inner.ncol)
    if task == "CliffWalkingEnv":
        return _grid(inner.shape[1])
    return _FIELDS.get(task, ())


def known_action_names(env: Any) -> tuple[str, ...]:
    """Return the action names of a toy-text or classic-control task; nothing for any other."""
    *_, inner = _layers(env, "action_space")
    return _ACTION_NAMES.get(_task(inner), ())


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


def _layers(env: Any, space: str) -> Iterator[Any]:
    """Unwrap `env` until a wrapper changes the space, past which names would mislead."""
    yield env
    while (inner := getattr(env, "env", None)) is not None:
        if getattr(inner, space, None) != getattr(env, space):
            return
        yield inner
        env = inner


def _task(env: Any) -> str:
    """Name Gymnasium's own class. A user's subclass may mean something else by its numbers."""
    return type(env).__name__ if type(env).__module__.startswith("gymnasium.envs.") else ""


def _grid(columns: int) -> tuple[Field, ...]:
    return Field("row", decoder=f"// {columns}"), Field("column", decoder=f"% {columns}")
