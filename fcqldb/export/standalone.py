"""What the Python export adds to the reader and the evaluator, whose source is bundled with it.

All that this module uses, directly or not, may need only the standard library.
"""

from collections.abc import Sequence
from itertools import product
from random import Random, SystemRandom
from types import SimpleNamespace
from typing import Any

from fcqldb.rules.conditions import RATIO, Condition, Derived, Rule
from fcqldb.rules.policy import Feature, Mask, Policy, draw_index
from fcqldb.rules.scorecard import Input, Number, Scorecard, Term, Wave
from fcqldb.spaces.actions import MASK_KEY, narrowed
from fcqldb.spaces.offers import offer_of, offered_masks
from fcqldb.spaces.values import ReadRule, State, decoded, read_value


class Exported:
    """The policy of a document such as POLICY, and the `model` that estimates its values."""

    def __init__(self, document: dict[str, Any], model: dict[str, Any] | None) -> None:
        self.document = document
        self.attributes: list[Any] = [_attribute(each) for each in document["attributes"]]
        self.observed = [each for each in self.attributes if not each.remembered]
        self._index = {each.name: index for index, each in enumerate(self.attributes)}
        # The evaluator lists the actions by rank, and the document in the order of masks.
        self._ranks = document["ranks"]
        actions: list[Any] = [
            SimpleNamespace(value=each["action"], name=each["name"])
            for each in self._by_rank(document["actions"])
        ]
        self.policy = self._policy(document, actions)
        self.policy.model = self._policy(model, actions) if model else None
        self.random = Random(f"predict {document['seed']}")

    def _policy(self, knowledge: dict[str, Any], actions: list[Any]) -> Policy:
        table = {tuple(row["state"]): self._by_rank(row["values"]) for row in knowledge["q_table"]}
        line_tiers = knowledge.get("line_tiers", 0)
        return Policy(
            self.attributes, len(self.observed), actions, knowledge.get("combine", "sum"),
            knowledge.get("table_tier", line_tiers + 1), table.get,
            {each["feature_id"]: self._feature(each) for each in knowledge["features"]},
            [self._feature(each) for each in self.document["prohibitions"]],
            self.document["parameters"], self._scorecard(knowledge), line_tiers,
            knowledge.get("resolution", 0.0),
        )  # fmt: skip

    def _by_rank(self, entries: Sequence[Any]) -> list[Any]:
        return [entry for _, entry in sorted(zip(self._ranks, entries, strict=True))]

    def _tested(self, name: Any) -> int | Derived:
        if isinstance(name, str):
            return self._index[name]
        if "divisor" in name:
            return Derived(self._index[name["first"]], self._index[name["divisor"]], RATIO)
        return Derived(self._index[name["first"]], self._index[name["second"]], name["weight"])

    def _rule(self, entry: dict[str, Any]) -> Rule:
        return tuple(
            Condition(self._tested(name), op, tuple(value) if op == "in" else value)
            for name, op, value in entry["conditions"]
        )

    def _input(self, entry: dict[str, Any]) -> Input:
        if "conditions" in entry:
            return self._rule(entry)
        return Number(self._tested(entry["attribute"]), entry["usual"], entry["low"], entry["high"])

    def _scorecard(self, knowledge: dict[str, Any]) -> Scorecard | None:
        if not knowledge.get("terms"):
            return None
        return Scorecard(
            [self._input(each) for each in knowledge["inputs"]],
            [Wave(**each) for each in knowledge["waves"]],
            [self._by_rank(each) for each in knowledge["contrasts"]],
            [Term(*each) for each in knowledge["terms"]],
        )

    def _feature(self, entry: dict[str, Any]) -> Feature:
        rule = self._rule(entry)
        if "forbids" in entry:
            return Feature(entry["feature_id"], rule, 0, [], forbids=self._ranks[entry["forbids"]])
        return Feature(entry["feature_id"], rule, entry["tier"], self._by_rank(entry["values"]))

    def predict(
        self,
        observation: Any,
        action_mask: Any = None,
        *,
        deterministic: bool | None = None,
        generator: Any = None,
    ) -> Any:
        """An allowed action, chosen as POLICY says unless `deterministic` forces a way."""
        state, mask = self.read(observation, self.attributes), self.mask(observation, action_mask)
        return self.policy.actions[self.choose(state, mask, deterministic, generator)].value

    def action_values(self, observation: Any) -> list[float]:
        """The value of each action, in the order of POLICY["actions"]."""
        values = self.policy.action_values(self.read(observation, self.attributes))
        return [values[rank] for rank in self._ranks]

    def choose(self, state: State, mask: Mask, deterministic: bool | None, generator: Any) -> int:
        """The evaluator's index of the action. A draw is one call of `generator.random()`."""
        allowed = self.policy.allowed(state, mask)
        if not self.document["sampled"] if deterministic is None else deterministic:
            return self.policy.greedy(state, allowed)
        draw = (generator or SystemRandom()).random()
        return draw_index(self.policy.probabilities(state, allowed)[1], draw)

    def mask(self, observation: Any, action_mask: Any) -> Mask:
        """What `action_mask` allows. A dict observation may hold a mask too, or offers."""
        actions = [each["action"] for each in self.document["actions"]]
        masks = [] if action_mask is None else [_flags(action_mask)]
        if hasattr(observation, "keys") and MASK_KEY in observation and MASK_KEY not in self._index:
            flags = _flags(observation[MASK_KEY])
            is_stack = not isinstance(actions[0], list) and len(flags) % len(actions) == 0
            masks.append(flags[-len(actions) :] if is_stack else flags)
        mask = None
        if (offers := self.document["allowed"]) is not None:
            cell = offer_of(observation, offers, action_mask is not None)
            (mask,) = offered_masks([cell], self.policy.actions)
        has_offers = offers is not None and hasattr(observation, "keys")
        if self.document["masked"] and not masks and not has_offers:
            raise ValueError("This policy's environment masks actions: pass action_mask=.")
        for flags in masks:
            flags = self._by_rank(_per_action(flags, actions))
            mask = narrowed(mask, "".join("1" if flag else "0" for flag in flags))
        return mask

    def read(self, observation: Any, attributes: list[Any]) -> State:
        """Read named attributes, or the environment's own observation, which may be a dict too."""
        is_named = hasattr(observation, "keys") and not all(
            _is_in_place(each, observation) for each in self.observed
        )
        return tuple(_value_of(each, observation, is_named) for each in attributes)


def _attribute(entry: dict[str, Any]) -> SimpleNamespace:
    labels = tuple(map(tuple, entry["labels"]))
    missing, spellings = tuple(entry["missing"]), tuple(entry["spellings"])
    return SimpleNamespace(
        **entry, rule=ReadRule(entry["type"], labels, missing, entry["spaces"], spellings)
    )


def _is_in_place(attribute: Any, observation: Any) -> bool:
    """Whether a dict has an attribute as the environment gives it, in an array if it has one."""
    if not attribute.path or attribute.path[0] not in observation:
        return False
    return len(attribute.path) == 1 or hasattr(observation[attribute.path[0]], "__len__")


def _value_of(attribute: Any, observation: Any, is_named: bool) -> Any:
    name, raw = attribute.name, observation
    if attribute.remembered and not (is_named and name in observation):
        raise ValueError(f"This policy has memory: use Episode().predict, or give {name!r}.")
    if not is_named and attribute.path is None:
        raise ValueError(f"Give the attributes by name, in a mapping: {name!r} is needed.")
    try:
        for key in [name] if is_named else attribute.path:
            raw = raw[key]
    except (LookupError, TypeError):
        raise ValueError(f"The observation has no value for {name!r}.") from None
    try:
        is_coded = attribute.decoder and not is_named
        return read_value(decoded(raw, attribute.decoder) if is_coded else raw, attribute.rule)
    except ValueError as error:
        raise ValueError(f"attribute {name!r}: {raw!r:.60} {error}") from None


def _flags(mask: Any) -> list[Any]:
    """The entries of a mask, however they are nested."""
    if hasattr(mask, "__len__") and not isinstance(mask, str):
        return [flag for part in mask for flag in _flags(part)]
    if mask not in (0, 1):
        raise ValueError(f"An action mask must hold 0 and 1, or booleans, not {mask!r:.80}.")
    return [mask]


def _per_action(flags: list[Any], actions: list[Any]) -> list[Any]:
    """A flag for each action. Vector actions may have a mask for each dimension instead."""
    if isinstance(actions[0], list):
        sizes = [high - low + 1 for low, high in zip(min(actions), max(actions), strict=True)]
        if len(flags) == sum(sizes):
            rest = iter(flags)
            flags = list(map(all, product(*([next(rest) for _ in range(n)] for n in sizes))))
    if len(flags) != len(actions):
        raise ValueError(f"The mask has {len(flags)} entries for {len(actions)} actions.")
    return flags


class Episode:
    """Carries the policy's memory from step to step. Make one at each episode's start."""

    exported: Exported
    memory: Any

    def __init__(self) -> None:
        self.state: list[Any] = []
        """The last observation's attributes, then the remembered ones."""
        self._action = -1

    def predict(
        self,
        observation: Any,
        action_mask: Any = None,
        reward: Any = None,
        *,
        deterministic: bool | None = None,
        generator: Any = None,
    ) -> Any:
        """The action for this step. `reward` is the last step's, which `value-split` needs."""
        exported, memory = self.exported, self.memory
        observed = exported.read(observation, exported.observed)
        if not self.state:
            state = memory.start(observed, exported.random.random())
        elif reward is None and memory.needs_reward:
            raise ValueError("This policy's memory needs the last step's reward: pass reward=.")
        else:
            last = (tuple(self.state), self._action, float(reward or 0))
            state = memory.advance(*last, observed, exported.random.random())
        mask = exported.mask(observation, action_mask)
        self._action = exported.choose(state, mask, deterministic, generator)
        self.state = list(state)
        return exported.policy.actions[self._action].value
