"""A greedy policy exported by fcqldb. It needs only Python's standard library.

`predict(observation)` gives the action, and `action_values(observation)` each action's value. An
observation is a mapping of named attributes, or one as the environment gives it. For a policy with
memory, make an `Episode()` at each episode's start and call its `predict` on every step.
"""

from __future__ import annotations

from typing import Any

POLICY: dict[str, Any] = {}

_ATTRIBUTES = POLICY.get("attributes", [])
_OBSERVED = [attribute for attribute in _ATTRIBUTES if not attribute["remembered"]]
_LABELS = {attribute["name"]: dict(attribute["labels"]) for attribute in _ATTRIBUTES}
_Q_TABLE = {tuple(row["state"]): row["values"] for row in POLICY.get("q_table", [])}


def predict(observation: Any, action_mask: Any = None) -> Any:
    """The first allowed action among those of the largest value."""
    return POLICY["actions"][_greedy(_read(observation, _ATTRIBUTES), action_mask)]["action"]


def action_values(observation: Any) -> list[float]:
    """The value of each action, in the order of POLICY["actions"]."""
    return _values(_read(observation, _ATTRIBUTES))


class Episode:
    """Carries the policy's memory, if it has one, from step to step."""

    def __init__(self) -> None:
        self._last: tuple[list[Any], int] | None = None

    def predict(self, observation: Any, action_mask: Any = None, reward: Any = None) -> Any:
        """The action for this step. `reward` is the last step's, which `value-split` needs."""
        observed = list(_read(observation, _OBSERVED).values())
        state = observed
        if len(_OBSERVED) < len(_ATTRIBUTES):
            state = _remember_steps(observed, self._last)
        chosen = _greedy(_named(state), action_mask)
        self._last = state, chosen
        return POLICY["actions"][chosen]["action"]


def _remember_steps(observed: list[Any], last: tuple[list[Any], int] | None) -> list[Any]:
    """The observation, then the last action and observation, then those before."""
    if last is None:
        return observed + [None] * (len(_ATTRIBUTES) - len(observed))
    return [*observed, _action_label(last[1]), *last[0]][: len(_ATTRIBUTES)]


def _action_label(index: int) -> Any:
    action, name = POLICY["actions"][index]["action"], POLICY["actions"][index]["name"]
    return action if name == str(action) and not isinstance(action, list) else name


def _named(state: list[Any]) -> dict[str, Any]:
    return {attribute["name"]: state[index] for index, attribute in enumerate(_ATTRIBUTES)}


def _greedy(state: dict[str, Any], action_mask: Any) -> int:
    values = _values(state)
    if action_mask is not None and len(action_mask) != len(values):
        raise ValueError(f"The mask has {len(action_mask)} entries for {len(values)} actions.")
    forbidden = {rule["forbids"] for rule in POLICY["prohibitions"] if _matches(rule, state)}
    allowed = [
        index
        for index in range(len(values))
        if index not in forbidden and (action_mask is None or action_mask[index])
    ]
    if not allowed:
        raise ValueError(f"No action is allowed in the state {state}.")
    return max(allowed, key=values.__getitem__)


def _values(state: dict[str, Any]) -> list[float]:
    """The lowest tier with a matching row decides, and its rows combine by max or by sum."""
    rows = [(rule["tier"], rule["values"]) for rule in POLICY["features"] if _matches(rule, state)]
    key = tuple(state.values())
    if key in _Q_TABLE:
        rows.append((POLICY["table_tier"], _Q_TABLE[key]))
    if not rows:
        return [0.0] * len(POLICY["actions"])
    lowest = min(tier for tier, _ in rows)
    deciding = [values for tier, values in rows if tier == lowest]
    combine: Any = max if POLICY["combine"] == "max" else sum
    return [combine(row[index] for row in deciding) for index in range(len(POLICY["actions"]))]


def _matches(rule: dict[str, Any], state: dict[str, Any]) -> bool:
    return all(_holds(state[name], op, operand) for name, op, operand in rule["conditions"])


def _holds(value: Any, op: str, operand: Any) -> bool:
    if op == "in":
        return value in operand
    if op in ("=", "!="):
        return bool(value == operand) == (op == "=")
    return value is not None and bool(value <= operand) == (op == "<=")


def _read(observation: Any, attributes: list[dict[str, Any]]) -> dict[str, Any]:
    """The attributes' values by name: None for a missing one, and a label for its code."""
    is_named = _is_named(observation)
    state = {}
    for attribute in attributes:
        name = attribute["name"]
        if attribute["remembered"] and not (is_named and name in observation):
            raise ValueError(f"This policy has memory: use Episode().predict, or give {name!r}.")
        if not is_named and attribute["path"] is None:
            raise ValueError(f"Give the attributes by name, in a mapping: {name!r} is needed.")
        value = observation
        try:
            for key in [name] if is_named else attribute["path"]:
                value = value[key]
        except (LookupError, TypeError):
            raise ValueError(f"The observation has no value for {name!r}.") from None
        value = _plain(value, attribute)
        if not is_named and value is not None:
            value = _decoded(value, attribute["decoder"])
        state[name] = _LABELS[name].get(value, value)
    return state


def _is_named(observation: Any) -> bool:
    """Tell named attributes from the environment's own observation, which may be a dict too."""
    if not hasattr(observation, "keys"):
        return False
    return not all(each["path"] and each["path"][0] in observation for each in _OBSERVED)


def _plain(value: Any, attribute: dict[str, Any]) -> Any:
    # A NumPy float32 would round a threshold to its own precision before comparing.
    value = value.item() if hasattr(value, "item") else value
    if type(value).__name__ in ("NAType", "NaTType") or value != value:
        return None
    if isinstance(value, str) and attribute["kind"] == "number":
        raise ValueError(f"{attribute['name']!r} is a number, but got the text {value!r}.")
    return value if value is None or isinstance(value, (str, int)) else float(value)


def _decoded(code: Any, decoder: str) -> Any:
    """Apply a decoder such as '// 20 % 5'."""
    words = decoder.split()
    while words:
        operator, operand, *words = words
        code = code // int(operand) if operator == "//" else code % int(operand)
    return code
