"""Use a policy without learning: for single decisions, for batches, and for whole episodes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from fcqldb.errors import Error
from fcqldb.rules.columns import greedy_batch, probabilities_batch
from fcqldb.rules.policy import Mask, Policy, draw_index
from fcqldb.spaces.actions import MASK_KEY, Action, narrowed, observed_masks, read_mask
from fcqldb.spaces.offers import offer_of, offered_masks
from fcqldb.spaces.reader import matched_by_index
from fcqldb.spaces.values import State
from fcqldb.store.database import Database
from fcqldb.store.run import Run

if TYPE_CHECKING:
    from fcqldb.learners.base import Memory
    from fcqldb.training.world import World

Carried = tuple[tuple[State, int], ...]
"""What `predict` passes from call to call: each row's last state and action."""


class Way(NamedTuple):
    """How the published policy chooses."""

    sampled: bool
    drawing: dict[str, float]
    """The temperature and the epsilon of its draws. A greedy policy has those of its training."""
    offers: str | None
    """The column that lists each row's allowed actions, if the run was fitted with one."""

    @classmethod
    def of(cls, database: Database) -> Self:
        """That of a run, at the connection's horizon."""
        row = database.row("shipping/read_way")
        drawing = {"temperature": row.temperature, "epsilon": row.epsilon}
        return cls(bool(row.sampled), drawing, row.offers)

    def is_greedy(self, deterministic: bool | None = None) -> bool:
        """Whether to take the best action: as published, unless `deterministic` forces a way."""
        return not self.sampled if deterministic is None else bool(deterministic)

    def name(self, deterministic: bool | None = None) -> str:
        """`greedy` or `sampled`."""
        return "greedy" if self.is_greedy(deterministic) else "sampled"


@dataclass
class Actor:
    """A policy with its memory, if it has one."""

    policy: Policy
    memory: "Memory | None"
    random: Random
    drawing: dict[str, float] | None = None
    """Parameters to draw by, in place of the policy's own."""

    @classmethod
    def of(cls, run: Run, policy: Policy, random: Random) -> "Actor":
        """The actor of a run. Only a run with memory needs its learner's code."""
        if not run.remembered:
            return cls(policy, None, random)
        from fcqldb.learners import checked_settings, learner_class

        settings = checked_settings(run.learner, run.settings)
        return cls(policy, learner_class(run.learner).memory(settings, policy), random)

    def states(
        self, observed: list[State], carried: Carried | None, episode_start: Any, reward: Any
    ) -> list[State]:
        """Add to each observation what the memory holds."""
        if self.memory is None:
            return observed
        rows = len(observed)
        starts = _per_row(False if episode_start is None else episode_start, rows, "episode_start")
        if carried is None or all(starts):
            return [self.memory.start(row, self.random.random()) for row in observed]
        if not isinstance(carried, tuple) or len(carried) != rows:
            raise Error("state= must be what the last call of predict returned for this batch.")
        if reward is None and self.memory.needs_reward:
            raise Error("This learner's memory needs the last reward: pass reward= with state=.")
        rewards = _per_row(0.0 if reward is None else reward, rows, "reward")
        return [
            self.memory.start(row, self.random.random())
            if start
            else self.memory.advance(*last, float(earned), row, self.random.random())
            for row, last, start, earned in zip(observed, carried, starts, rewards, strict=True)
        ]

    def masks(
        self, action_mask: Any, rows: int, batched: bool, observation: Any, offers: str | None
    ) -> list[Mask]:
        """What `action_mask`, a mask in the observation and its column of `offers` all allow."""
        if batched and hasattr(action_mask, "iloc") and np.ndim(action_mask.iloc[0]):
            parts = matched_by_index({"the batch": observation, "action_mask=": action_mask})
            action_mask = parts["action_mask="].to_numpy()
        masks, actions = self._given_masks(action_mask, rows, batched), self.policy.actions
        if all(attribute.name != MASK_KEY for attribute in self.policy.attributes):
            observed = observed_masks(observation, actions, rows, batched)
            masks = list(map(narrowed, masks, observed)) if any(observed) else masks
        if offers is None:
            return masks
        cells = _offer_cells(observation, offers, rows, batched, action_mask is not None)
        return list(map(narrowed, masks, offered_masks(cells, actions)))

    def carry_masks(
        self, observation: Any, rows: int, batched: bool, offers: str | None
    ) -> list[bool]:
        """Whether each row has a mask or offers of its own, which `masks` reads."""
        is_attribute = any(attribute.name == MASK_KEY for attribute in self.policy.attributes)

        def carries(row: Any) -> bool:
            has_offers = offers is not None and hasattr(row, "keys") and offers in row
            return has_offers or (isinstance(row, Mapping) and MASK_KEY in row and not is_attribute)

        if batched and isinstance(observation, list | tuple) and len(observation) == rows:
            return list(map(carries, observation))
        return [carries(observation)] * rows

    def _given_masks(self, action_mask: Any, rows: int, batched: bool) -> list[Mask]:
        """Read one mask for each row of a batch, or one for them all."""
        actions = self.policy.actions
        if action_mask is None or not batched or np.ndim(action_mask[0]) == 0:
            return [read_mask(action_mask, actions)] * rows
        if len(action_mask) != rows:
            raise Error(f"There are {len(action_mask)} action masks for {rows} observations.")
        return [read_mask(mask, actions) for mask in action_mask]

    def choose(self, state: State, mask: Mask, deterministic: bool) -> int:
        """The index of the greedy action, or of one drawn as in training."""
        allowed = self.policy.allowed(state, mask)
        if deterministic:
            return self.policy.greedy(state, allowed)
        _, probabilities = self.policy.probabilities(state, allowed, self.drawing)
        return draw_index(probabilities, self.random.random())

    def choose_all(self, states: list[State], masks: list[Mask], deterministic: bool) -> list[int]:
        """`choose` for each row of a batch, with the same draws."""
        if len(states) == 1:
            return [self.choose(states[0], masks[0], deterministic)]
        if deterministic:
            return greedy_batch(self.policy, states, masks)
        drawing = self.drawing or self.policy.parameters
        drawn_from = probabilities_batch(self.policy, states, masks, drawing)
        return [draw_index(probabilities, self.random.random()) for probabilities in drawn_from]

    def native(self, chosen: Sequence[int]) -> Any:
        """An array of the environment's own values of chosen actions."""
        natives = [action.native() for action in self.policy.actions]
        has_text = any(isinstance(native, str) for native in natives)
        dtype = object if has_text else self.policy.actions[0].dtype
        return np.array(natives, dtype)[np.array(chosen, dtype=int)]

    def play(
        self, world: "World", seed: int, deterministic: bool, max_steps: float
    ) -> tuple[int, float, str]:
        """Play one episode, and return its length, its return and how it ended."""
        state, mask = world.reset(seed)
        if self.memory is not None:
            state = self.memory.start(state, self.random.random())
        steps, total_reward = 0, 0.0
        while True:
            action = self.choose(state, mask, deterministic)
            observed, mask, reward, terminated, truncated = world.step(action)
            steps += 1
            total_reward += reward
            if terminated or truncated or steps >= max_steps:
                return steps, total_reward, "terminated" if terminated else "truncated"
            if self.memory is not None:
                observed = self.memory.advance(
                    state, action, reward, observed, self.random.random()
                )
            state = observed


def shown_order(actions: Sequence[Action]) -> list[int]:
    """The actions' indices in the order that masks have, in which users see them everywhere.

    Integers and vectors rise, even where a later log brought a smaller one. Other actions stay as
    they came.
    """
    indices = range(len(actions))
    if all(action.vector or isinstance(action.value, int) for action in actions):
        return sorted(indices, key=lambda index: json.loads(str(actions[index].value)))
    return list(indices)


def _offer_cells(given: Any, name: str, rows: int, batched: bool, is_masked: bool) -> list[Any]:
    """Each row's cell in the column of offers."""
    if batched and isinstance(given, list | tuple) and len(given) == rows:
        return [offer_of(row, name, is_masked) for row in given]
    cells = offer_of(given, name, is_masked)
    if not batched or cells is None or isinstance(cells, str):
        return [cells] * rows
    if not hasattr(cells, "__len__") or len(cells) != rows or hasattr(cells, "columns"):
        raise Error(f"In a batch of {rows} rows, {name!r} needs one entry a row.")
    return list(cells)


def _per_row(given: Any, rows: int, name: str) -> list[Any]:
    if np.size(given) not in (1, rows):
        raise Error(f"{name}= has {np.size(given)} entries for {rows} observations.")
    return list(np.broadcast_to(np.ravel(given), rows))
