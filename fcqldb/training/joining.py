"""See an environment in the terms of a run that began as a log."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fcqldb.errors import Error
from fcqldb.rules.policy import Mask
from fcqldb.spaces.actions import Action, find_action
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.observations import could_give
from fcqldb.spaces.reader import Reader
from fcqldb.store.database import Database
from fcqldb.store.run import Run
from fcqldb.training.making import Env
from fcqldb.training.world import Environment, Naming


def began_as_log(database: Database) -> bool:
    """Whether a run's attributes and actions come from a log rather than an environment."""
    return bool(database.rows("logs/read_first_log"))


def world_for(
    database: Database | None, stored: Run | None, env: Env, attributes: Naming
) -> Environment:
    """Wrap an environment so that it gives a run's own attributes and takes its actions."""
    if database is None or stored is None or not began_as_log(database):
        return Environment(env, attributes, stored)
    textual = {row.attribute_id for row in database.rows("logs/read_text_attributes")}
    return JoinedEnvironment(env, attributes, stored, textual)


class JoinedEnvironment(Environment):
    """An environment seen through a log: attributes match by name, actions by value or name."""

    def __init__(self, env: Env, attributes: Naming, stored: Run, textual: set[int]) -> None:
        super().__init__(env, attributes)
        own, self._own_function = list(self.attributes), self.function
        lacks_names = {each.name for each in stored.observed} - {each.name for each in own}
        if attributes is None and lacks_names and could_give(env, stored.observed):
            own = list(stored.observed)
        places = [_place(attribute, own) for attribute in stored.observed]
        for index, (place, attribute) in enumerate(zip(places, stored.observed, strict=True)):
            if index not in textual and not attribute.labels:
                own[place] = replace(own[place], labels=())
            elif not own[place].labels and self._own_function is None:
                raise Error(
                    f"The log has text for {attribute.name!r}, and the environment gives numbers. "
                    "Pass attributes= a function that gives the log's values."
                )
        self._own_reader = Reader(own)
        self._places = dict(zip((each.name for each in stored.observed), places, strict=True))
        self.sources = [own[place] for place in places]
        self.is_whole = len(set(places)) == len(own) and self._own_function is None
        """Whether the run has every part of an observation, and so can read a raw one."""
        self.attributes, self.reader = list(stored.observed), Reader(stored.observed)
        self.function = self._named
        self._order = [self._action_index(action) for action in stored.actions]
        self.actions = [self._own_actions[index] for index in self._order]

    def _action_index(self, action: Action) -> int:
        found = find_action(action, self._own_actions)
        if found is None:
            names = ", ".join(each.name for each in self._own_actions[:30])
            raise Error(
                f"The log has the action {action.value!r}, which the environment "
                f"does not. Its actions are {names}."
            )
        return found

    def offer_all_actions(self) -> None:
        """Put the actions that the log lacks after the others."""
        self._order += [i for i in range(len(self._own_actions)) if i not in self._order]
        self.actions = [self._own_actions[index] for index in self._order]

    def _named(self, raw: Any, info: dict[str, Any]) -> dict[str, Any]:
        if self._own_function is not None:
            return dict(self._own_function(raw, info))
        observed = self._own_reader.read(raw)
        return {name: observed[place] for name, place in self._places.items()}

    def _mask(self, raw: Any, info: dict[str, Any], terminated: bool) -> Mask:
        mask = super()._mask(raw, info, terminated)
        return mask and "".join(mask[index] for index in self._order)


def _place(attribute: Attribute, own: Sequence[Attribute]) -> int:
    """Where an environment has a log's attribute: under its name, or where it was recorded."""
    names = [each.name for each in own]
    if attribute.name in names:
        return names.index(attribute.name)
    sources = [(each.path, each.decoder) for each in own]
    if attribute.path and (attribute.path, attribute.decoder) in sources:
        return sources.index((attribute.path, attribute.decoder))
    raise Error(
        f"The log has the attribute {attribute.name!r}, and the environment has only "
        f"{', '.join(names[:30])}. Pass attributes= the log's names in the environment's order, "
        "or a function that gives them."
    )
