"""Play policies in the environment, all on the same episodes, to compare their returns."""

import math
from collections import Counter
from itertools import count
from random import Random
from statistics import fmean

import pandas as pd

from fcqldb.rules.policy import Mask, Policy
from fcqldb.simplify.examples import Situation, tally
from fcqldb.simplify.lists import RuleList
from fcqldb.spaces.values import State
from fcqldb.training.acting import Actor
from fcqldb.training.evaluation import summarise_returns
from fcqldb.training.loop import episode_draws
from fcqldb.training.snapshot import Snapshot
from fcqldb.training.world import World

_STEPS = 50_000
_FEWEST_EPISODES, _MOST_EPISODES = 20, 2000
_FINALISTS = 3


class _Recorder:
    """A world that notes the situations in which it was asked to act."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.max_steps = world.max_steps
        self.situations: list[Situation] = []

    def reset(self, seed: int) -> tuple[State, Mask]:
        self._present = self._world.reset(seed)
        return self._present

    def step(self, action: int) -> tuple[State, Mask, float, bool, bool]:
        self.situations.append(self._present)
        outcome = self._world.step(action)
        self._present = outcome[:2]
        return outcome


class Trials:
    """Judges lists by their return, and finds the situations into which they lead."""

    def __init__(
        self, world: World, original: Snapshot, episodes: int | None, tolerance: float
    ) -> None:
        """Without `episodes`, a trial is as many as the original plays in 50,000 steps."""
        self._world = _Recorder(world)
        self._original = original.policy
        self._seed = original.run.seed
        self._max_steps = original.run.settings.get("max_steps") or world.max_steps
        self._tolerance = tolerance
        returns = []
        for episode in count(1):
            returns.append(self._play(self._original, episode, "simplify"))
            is_enough = episode >= _FEWEST_EPISODES and len(self._world.situations) >= _STEPS
            if episode == (episodes or _MOST_EPISODES) or (is_enough and not episodes):
                break
        self._episodes = len(returns)
        sampled = self._trial(self._original, self._episodes, "simplify", greedy=False)
        self._sampled_return = fmean(sampled)
        self._bar = max(fmean(returns), self._sampled_return)
        self._screened: dict[RuleList, float] = {}
        self._tried: dict[RuleList, float] = {}

    def _play(self, policy: Policy, episode: int, purpose: str, greedy: bool = True) -> float:
        seed, random = episode_draws(self._seed, episode, purpose)
        return Actor(policy, None, random).play(self._world, seed, greedy, self._max_steps)[1]

    def _trial(
        self, policy: Policy, episodes: int, purpose: str, greedy: bool = True
    ) -> list[float]:
        """The returns of so many episodes, or of fewer if the policy drags them out."""
        returns: list[float] = []
        limit = len(self._world.situations) + 1.5 * _STEPS * episodes / self._episodes
        while len(returns) < episodes and (len(returns) < 2 or len(self._world.situations) < limit):
            returns.append(self._play(policy, len(returns) + 1, purpose, greedy))
        return returns

    def visited(self, most: int) -> Counter[Situation]:
        """A sample of `most` of the steps that were played since the last call."""
        played, self._world.situations = self._world.situations, []
        sample = Random(self._seed).sample(played, min(most, len(played)))
        return tally(((situation, 1) for situation in sample), most)

    def enter(self, rules: RuleList) -> bool:
        """Give a list a short trial, and say whether it proves as good as the original."""
        policy = rules.policy(self._original)
        self._screened[rules] = fmean(self._trial(policy, max(2, self._episodes // 5), "screen"))
        bar = self._bar
        return self._is_near(self._screened[rules], bar) and self._is_near(self._full(rules), bar)

    def best_return(self) -> float:
        """The best that any list has earned in its short trial."""
        return max(self._screened.values(), default=-math.inf)

    def _full(self, rules: RuleList) -> float:
        if rules not in self._tried:
            policy = rules.policy(self._original)
            self._tried[rules] = fmean(self._trial(policy, self._episodes, "simplify"))
        return self._tried[rules]

    def _is_near(self, found: float, bar: float, leeway: float = 1.0) -> bool:
        """Whether a return gives up no more than the tolerated share of a gain over one action."""
        one_action = next(iter(self._screened.values()))
        return found >= bar - leeway * self._tolerance * max(0.0, bar - one_action)

    def winner(self) -> RuleList:
        """The shortest list whose return is near the best list's."""
        screened = self._screened
        ranked = sorted(screened, key=lambda rules: (-screened[rules], rules.loss))
        best = max([*ranked[:_FINALISTS], *self._tried], key=self._full)
        hopeful = [rules for rules in ranked if self._is_near(screened[rules], screened[best], 3)]
        for length in range(1, len(best.features)):
            rivals = [rules for rules in hopeful if len(rules.features) == length][:_FINALISTS]
            rival = max(rivals, key=self._full, default=None)
            if rival and self._is_near(self._full(rival), self._full(best)):
                return rival
        return best

    def figures(self, rules: RuleList) -> dict[str, float]:
        """The returns of the original and of a list, on episodes that had no part in the fit."""
        listed = self._trial(rules.policy(self._original), self._episodes, "evaluate")
        greedy = [self._play(self._original, i + 1, "evaluate") for i in range(len(listed))]
        costs = [before - after for before, after in zip(greedy, listed, strict=True)]
        cost = summarise_returns(pd.DataFrame({"total_reward": costs}))
        return {
            "episodes": len(listed),
            "return": fmean(listed),
            "original_return": fmean(greedy),
            "original_sampled_return": self._sampled_return,
            "return_cost": cost["mean_return"],
            "return_cost_ci95_low": cost["ci95_low"],
            "return_cost_ci95_high": cost["ci95_high"],
        }
