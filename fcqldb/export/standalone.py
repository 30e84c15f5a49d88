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


# The rest is exported only with a policy that has memory.

from random import Random  # noqa: E402

_DRAWS = Random(f"predict {POLICY.get('seed')}")


class Episode:
    """Carries the policy's memory from step to step."""

    def __init__(self) -> None:
        self.state: list[Any] = []
        """The last observation's attributes, then the remembered ones."""
        self._action = -1

    def predict(self, observation: Any, action_mask: Any = None, reward: Any = None) -> Any:
        """The action for this step. `reward` is the last step's, which `value-split` needs."""
        observed = list(_read(observation, _OBSERVED).values())
        if POLICY["learner"] == "value-split":
            remembered = _nearest_value(self.state, self._action, reward, observed)
        elif POLICY["learner"] == "memory":
            remembered = _entered(self.state, self._action, observed)
        else:
            remembered = _history(self.state, self._action)
        state = observed + remembered
        named = {attribute["name"]: state[index] for index, attribute in enumerate(_ATTRIBUTES)}
        self.state, self._action = state, _greedy(named, action_mask)
        return POLICY["actions"][self._action]["action"]


def _history(last: list[Any], action: int) -> list[Any]:
    """The last action and observation, then those before."""
    width = len(_ATTRIBUTES) - len(_OBSERVED)
    if not last:
        return [None] * width
    value, name = POLICY["actions"][action]["action"], POLICY["actions"][action]["name"]
    return [value if name == str(value) and not isinstance(value, list) else name, *last][:width]


def _nearest_value(last: list[Any], action: int, reward: Any, observed: list[Any]) -> list[Any]:
    """The internal state whose value is nearest to the one that the last step predicted."""
    settings, zeros = POLICY["settings"], [0.0] * len(POLICY["actions"])
    nearest = list(range(settings["internal_states"]))
    if last:
        if reward is None:
            raise ValueError("This policy's memory needs the last step's reward: pass reward=.")
        last_value = _Q_TABLE.get(tuple(last), zeros)[action]
        predicted = (last_value - float(reward)) / settings["discount"]
        gaps = [abs(max(_Q_TABLE.get((*observed, each), zeros)) - predicted) for each in nearest]
        nearest = [each for each in nearest if gaps[each] == min(gaps)]
    return [nearest[int(_DRAWS.random() * len(nearest)) if settings["ties"] == "random" else 0]]


def _entered(last: list[Any], action: int, observed: list[Any]) -> list[Any]:
    """The way of arriving at this observation, and the internal state that it leads to."""
    came_from = "start"
    if last:
        # Where the internal state is unknown, it is taken for the one with the most ways in.
        known = sorted((-len(ways), label) for label, ways in _internal_states(last[:-2]))
        origin = last[-1] or (known[0][1] if known else _sight(last[:-2]))
        came_from = f"{_word(POLICY['actions'][action]['name'])} from {origin}"
    for label, ways in _internal_states(observed):
        if came_from in ways:
            return [came_from, label]
    return last[-2:] if observed == last[:-2] else [None, None]


def _internal_states(observed: list[Any]) -> list[tuple[str, list[str]]]:
    """Each internal state of an observation, with the ways of arriving that lead to it."""
    operands = ([c[2] for c in feature["conditions"]] for feature in POLICY["features"])
    return [(label, ways) for *seen, ways, label in operands if seen == observed]


def _sight(observed: list[Any]) -> str:
    """The name of an observation, such as `[north, south = wall]`."""
    names: dict[Any, list[str]] = {}
    for index, attribute in enumerate(_OBSERVED):
        if not attribute["labels"] or observed[index] != attribute["labels"][0][1]:
            names.setdefault(observed[index], []).append(_word(attribute["name"]))
    parts = [f"{', '.join(group)} = {_word(value)}" for value, group in names.items()]
    return f"[{'; '.join(parts) or 'all ' + ', '.join(map(_word, dict.fromkeys(observed)))}]"


def _word(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isidentifier() or value.isdigit() else repr(value)
    return "(missing)" if value is None else repr(value).removesuffix(".0")
