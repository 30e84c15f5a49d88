"""Play lists in the environment, all on the same episodes, to compare their returns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd

from fcqldb.learners.fitted.contests import lead
from fcqldb.rules.columns import Floats
from fcqldb.rules.drafts import Draft
from fcqldb.rules.policy import FixedPolicy, Mask, Policy
from fcqldb.simplify.examples import Situation
from fcqldb.simplify.fitting import size_of
from fcqldb.spaces.values import State
from fcqldb.training.acting import Actor
from fcqldb.training.evaluation import summarise_returns
from fcqldb.training.loop import episode_draws
from fcqldb.training.snapshot import Snapshot
from fcqldb.training.world import World

STEPS = 15_000
"""The length of a trial. It takes about half a second."""
FEWEST_EPISODES, MOST_EPISODES = 10, 2000
"""Fewer give no standard error to go by. More single decisions would add little."""
FINALISTS = 3
"""The first episodes are noisy, so several lists play on to be the best."""
ERRORS = 1.5
"""In standard errors. A longer list must be so far ahead, as it is the best of several."""
MOST_NOISE = 0.25
"""At most this share of the gain is put down to chance, however few the episodes."""


class _Recorder:
    """A world that notes the situations in which it was asked to act."""

    def __init__(self, world: World) -> None:
        self._world, self.max_steps = world, world.max_steps
        self.visits: Counter[Situation] = Counter()

    def reset(self, seed: int) -> tuple[State, Mask]:
        self._present = self._world.reset(seed)
        return self._present

    def step(self, action: int) -> tuple[State, Mask, float, bool, bool]:
        self.visits[self._present] += 1
        outcome = self._world.step(action)
        self._present = outcome[:2]
        return outcome


class Trials:
    """Judges lists by their return. `visits` counts the situations into which they lead."""

    def __init__(
        self, world: World, original: Snapshot, episodes: int | None, tolerance: float
    ) -> None:
        """Without `episodes`, a trial is as many as the original plays in `STEPS` steps."""
        self._world, self._original, self._tolerance = _Recorder(world), original, tolerance
        self.visits = self._world.visits
        returns, self._steps = [], 0
        for steps, earned in islice(
            self._played(original.policy, False), episodes or MOST_EPISODES
        ):
            returns.append(earned)
            self._steps += steps
            if not episodes and len(returns) >= FEWEST_EPISODES and self._steps >= STEPS:
                break
        self._episodes, self._greedy = len(returns), np.array(returns)
        self._sampled = self._trial(self._played(original.policy, True), self._episodes)
        self.draws_pay = _lead(self._sampled, self._greedy) > ERRORS
        """Whether the original earns measurably more by drawing its actions."""
        self._texts: set[tuple[str, ...]] = set()
        self._returns: dict[Draft, Floats] = {}
        self._done: set[Draft] = set()

    def _played(
        self, policy: Policy, draws: bool, purpose: str = "simplify", first: int = 1
    ) -> Iterator[tuple[int, float]]:
        """The length and the return of each episode in turn."""
        run, drawing = self._original.run, None
        if policy is self._original.policy:
            drawing = self._original.way.drawing
        max_steps = run.settings.get("max_steps") or self._world.max_steps
        for episode in count(first):
            seed, random = episode_draws(run.seed, episode, purpose)
            actor = Actor(policy, None, random, drawing)
            yield actor.play(self._world, seed, not draws, max_steps)[:2]

    def _trial(self, played: Iterator[tuple[int, float]], episodes: int) -> Floats:
        """The returns of so many episodes, or of fewer if the policy drags them out."""
        returns, steps_left = [], 2 * max(self._steps, STEPS) * episodes / self._episodes
        for steps, earned in islice(played, episodes):
            returns.append(earned)
            steps_left -= steps
            if steps_left < 0 and len(returns) >= 2:
                break
        return np.array(returns)

    def _list_trial(self, draft: Draft, episodes: int, purpose: str, first: int = 1) -> Floats:
        draws = size_of(draft).draws
        policy = replace(draft.policy(self._original.policy), parameters=draft.drawing(draws))
        return self._trial(self._played(FixedPolicy.of(policy), draws, purpose, first), episodes)

    def _finished(self, draft: Draft) -> Floats:
        """A list's returns in its whole trial."""
        if draft not in self._done:
            self._done.add(draft)
            played = len(self._returns[draft])
            rest = self._list_trial(draft, self._episodes - played, "simplify", played + 1)
            self._returns[draft] = np.append(self._returns[draft], rest)
        return self._returns[draft]

    def _will_do(self, draft: Draft, bar: Floats, tolerance: float) -> bool:
        """Whether a list is within a tolerance of some returns, or too close to tell."""
        one_action = next(iter(self._returns.values()))
        gain = max(bar.mean() - one_action.mean(), 0.0)
        if _lead(self._returns[draft], bar, tolerance * gain) < -ERRORS:
            return False
        returns = self._finished(draft)
        if _lead(returns, bar) >= -ERRORS:
            tolerance = max(tolerance, MOST_NOISE)
        return _lead(returns, bar, tolerance * gain) >= 0

    def winner(self, drafts: Sequence[Draft]) -> Draft:
        """The plainest list that will do beside the best, of these and of all earlier ones.

        Each plays a fifth of a trial, and the rest only if it may win.
        """
        opening = max(self._episodes // 5, 2)
        for draft in drafts:
            if (text := tuple(entry.text for entry in draft.entries)) not in self._texts:
                self._texts.add(text)
                self._returns[draft] = self._list_trial(draft, opening, "simplify")
        ranked = sorted(self._returns, key=lambda each: -self._returns[each][:opening].mean())
        finalists = [each for each in ranked if each in ranked[:FINALISTS] or each in self._done]
        best = max(finalists, key=lambda each: self._finished(each).mean())
        for draft in sorted(ranked, key=size_of):
            is_shorter = size_of(draft).length < size_of(best).length
            if self._will_do(draft, self._returns[best], self._tolerance if is_shorter else 0.0):
                return draft
        return best

    def matches_original(self, draft: Draft) -> bool:
        """Whether a list will do beside the original at its best."""
        return self._will_do(draft, max(self._greedy, self._sampled, key=np.mean), self._tolerance)

    def figures(self, draft: Draft) -> dict[str, Any]:
        """The returns of a list and of the original as published, on episodes new to both."""
        policy, way = self._original.policy, self._original.way
        listed = self._list_trial(draft, self._episodes, "evaluate")
        played = islice(self._played(policy, way.sampled, "evaluate"), len(listed))
        published = np.array([earned for _, earned in played])
        cost = summarise_returns(pd.DataFrame({"total_reward": published - listed}))
        returns = {"greedy": self._greedy, "sampled": self._sampled, way.name(): published}
        return {
            "episodes": len(listed),
            "return": float(listed.mean()),
            "original_return": float(published.mean()),
            **{f"original_{name}_return": float(each.mean()) for name, each in returns.items()},
            "return_cost": cost["mean_return"],
            "return_cost_ci95_low": cost["ci95_low"],
            "return_cost_ci95_high": cost["ci95_high"],
        }


def _lead(returns: Floats, others: Floats, allowance: float = 0.0) -> float:
    """In standard errors, on the episodes that both have played."""
    shared = min(len(returns), len(others))
    return lead(returns[:shared], others[:shared], allowance)
