"""Refuse to resume a run as something that it is not."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from fcqldb.errors import Error
from fcqldb.learners import checked_settings
from fcqldb.spaces.actions import Action
from fcqldb.spaces.attributes import Attribute
from fcqldb.store.run import Run
from fcqldb.training.arguments import decoded
from fcqldb.training.joining import JoinedEnvironment
from fcqldb.training.making import Recipe, bare_id
from fcqldb.training.world import Environment

_KEEP = "Resume it as it is stored, or start a new file."
_SAY_SET = "To change it, use `fcqldb steer DB set {name}=VALUE` or agent.set({name}=VALUE)."
_SAY_CHANGED = (
    "To go on in a changed environment with the same attributes and actions, add --changed-env, "
    "or changed_env=True."
)


def check_same_settings(
    stored: Run, learner: str | None, seed: int | None, settings: Mapping[str, Any]
) -> None:
    """Compare the learner, the seed and the settings that were given with those in the file."""
    _compare("learner", stored.learner, learner or stored.learner)
    _compare("seed", stored.seed, stored.seed if seed is None else seed)
    was = checked_settings(stored.learner, stored.settings)
    now = checked_settings(stored.learner, {**stored.settings, **settings})
    for name in settings:
        remedy = _KEEP if name in was.FIXED else _SAY_SET.format(name=name)
        _compare(name, getattr(was, name), getattr(now, name), remedy)


def check_same_environment(stored: Run, made_by: Recipe) -> None:
    """Compare an environment's id and arguments with the run's, where both are known."""
    name, kwargs = made_by
    if stored.environment and name:
        _compare("environment", bare_id(stored.environment), bare_id(name), _SAY_CHANGED)
        if stored.environment_kwargs != _as_plain_json(kwargs):
            _compare(
                "env_kwargs", decoded(stored.environment_kwargs), decoded(kwargs), _SAY_CHANGED
            )


def _as_plain_json(kwargs: dict[str, Any]) -> Any:
    """Files of formats 1 and 2 have lists in place of tuples, and no argument that is None."""
    given = {name: value for name, value in decoded(kwargs).items() if value is not None}
    return json.loads(json.dumps(given, skipkeys=True, default=str))


def is_environment_of(stored: Run, made_by: Recipe) -> bool:
    """Whether an environment is known to be the run's own. One without an id never is."""
    name, kwargs = made_by
    own = bare_id(stored.environment or ""), stored.environment_kwargs
    return name is not None and (bare_id(name), kwargs) == own


def check_same_spaces(stored: Run, world: Environment) -> None:
    """Compare an environment's attributes and actions with the run's."""
    if isinstance(world, JoinedEnvironment):
        return  # It was matched to them.
    _compare_entries("observation space", stored.observed, world.attributes)
    _compare_entries("action space", stored.actions, world.actions)


def _compare_entries(
    what: str, stored: Sequence[Attribute | Action], given: Sequence[Attribute | Action]
) -> None:
    problem = f"it has {len(given)} entries, and the run's has {len(stored)}"
    for was, now in zip(stored, given, strict=False):
        if was != now:
            is_renamed = was.name != now.name
            instead = f"stands where the run has {was.name!r}" if is_renamed else "has other values"
            problem = f"{now.name!r} {instead}"
    if list(stored) != list(given):
        raise Error(f"The environment's {what} is not this run's: {problem}.")


def _compare(what: str, stored: object, given: object, remedy: str = _KEEP) -> None:
    if stored != given:
        raise Error(
            f"This run has {what} {stored!r:.200}, so it cannot resume with {given!r:.200}. "
            f"{remedy}"
        )
