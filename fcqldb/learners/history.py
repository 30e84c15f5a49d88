"""Recent actions and observations as further attributes."""

from collections.abc import Sequence

from fcqldb.errors import Error
from fcqldb.limits import MAX_ATTRIBUTES
from fcqldb.rules.policy import Policy
from fcqldb.spaces.attributes import Attribute
from fcqldb.spaces.values import State


def history_attributes(length: int, observed: Sequence[Attribute]) -> list[Attribute]:
    """`previous_action` and `previous_<name>`, then `previous2_action`, and so on."""
    if len(observed) + length * (len(observed) + 1) > MAX_ATTRIBUTES:
        raise Error(f"history={length} makes more than the limit of {MAX_ATTRIBUTES:,} attributes.")
    if length and any(attribute.name == "action" for attribute in observed):
        raise Error("history needs the name `previous_action`; rename the attribute `action`.")
    return [
        Attribute(f"previous{age if age > 1 else ''}_{a.name}", a.kind, labels=a.labels)
        for age in range(1, length + 1)
        for a in (Attribute("action", "category"), *observed)
    ]


class History:
    """The memory that fills `history_attributes`. Before an episode's start, all are missing."""

    needs_reward = False

    def __init__(self, policy: Policy) -> None:
        self._width = len(policy.attributes)
        self._names = [
            action.value if action.name == str(action.value) else action.name
            for action in policy.actions
        ]

    def start(self, observed: State, draw: float) -> State:
        return observed + (None,) * (self._width - len(observed))

    def advance(
        self, state: State, action: int, reward: float, observed: State, draw: float
    ) -> State:
        return (*observed, self._names[action], *state)[: self._width]
