"""Play policies in the environment, all on the same episodes, to compare their returns."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import count, groupby, islice, takewhile
from random import Random
from statistics import fmean, stdev
from typing import Any

import pandas as pd

from fcqldb.rules.policy import Mask, Policy
from fcqldb.simplify.examples import Situation, tally
from fcqldb.simplify.lines import RuleList
from fcqldb.spaces.values import State
from fcqldb.training.acting import Actor
from fcqldb.training.evaluation import summarise_returns
from fcqldb.training.loop import episode_draws
from fcqldb.training.snapshot import Snapshot
from fcqldb.training.world import World

_STEPS = 50_000
_FEWEST_EPISODES, _MOST_EPISODES = 20, 2000
_FINALISTS = 3
_ERRORS = 1.5
"""A longer list must earn so many standard errors more than a shorter one, on the same episodes."""
_MOST_NOISE = 0.25
"""At most this share of the gain is put down to chance: the original knows more than a trial."""
_ERRORS_TO_GROW = 2.0
"""An added line must earn more still, as it is the best of several that were tried."""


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
        self._original, self._way = original.policy, original.way
        self._seed = original.run.seed
        self._max_steps = original.run.settings.get("max_steps") or world.max_steps
        self._tolerance = tolerance
        greedy = []
        for episode in count(1):
            greedy.append(self._play(self._original, False, episode, "simplify"))
            is_enough = episode >= _FEWEST_EPISODES and len(self._world.situations) >= _STEPS
            if episode == (episodes or _MOST_EPISODES) or (is_enough and not episodes):
                break
        self._episodes = len(greedy)
        sampled = self._trial(self._original, True, self._episodes, "simplify")
        self._returns = {"greedy": fmean(greedy), "sampled": fmean(sampled)}
        self._bar = max(greedy, sampled, key=fmean)
        self.draws_pay = _gap(greedy, sampled, _ERRORS) > 0
        """Whether the original earns measurably more by drawing its actions."""
        self._screened: dict[RuleList, list[float]] = {}
        self._tried: dict[RuleList, list[float]] = {}

    def _play(self, policy: Policy, draws: bool, episode: int, purpose: str) -> float:
        seed, random = episode_draws(self._seed, episode, purpose)
        actor = Actor(policy, None, random, self._way.drawing if policy is self._original else None)
        return actor.play(self._world, seed, not draws, self._max_steps)[1]

    def _trial(self, policy: Policy, draws: bool, episodes: int, purpose: str) -> list[float]:
        """The returns of so many episodes, or of fewer if the policy drags them out."""
        returns: list[float] = []
        limit = len(self._world.situations) + 1.5 * _STEPS * episodes / self._episodes
        while len(returns) < episodes and (len(returns) < 2 or len(self._world.situations) < limit):
            returns.append(self._play(policy, draws, len(returns) + 1, purpose))
        return returns

    def visited(self, most: int) -> Counter[Situation]:
        """A sample of `most` of the steps that were played since the last call."""
        played, self._world.situations = self._world.situations, []
        sample = Random(self._seed).sample(played, min(most, len(played)))
        return tally(((situation, 1) for situation in sample), most)

    def enter(self, rules: RuleList) -> bool:
        """Give a list a short trial, and say whether it proves as good as the original."""
        return self._is_near(self._short(rules), self._bar) and self._is_near(
            self._full(rules), self._bar
        )

    def best_return(self) -> float:
        """The best that any list has earned in its short trial."""
        return max(map(fmean, self._screened.values()), default=-math.inf)

    def _short(self, rules: RuleList) -> list[float]:
        """The first fifth of a list's trial."""
        if rules not in self._screened:
            policy, episodes = rules.policy(self._original), max(2, self._episodes // 5)
            self._screened[rules] = self._trial(policy, rules.draws, episodes, "simplify")
        return self._screened[rules]

    def _full(self, rules: RuleList) -> list[float]:
        if rules not in self._tried:
            policy = rules.policy(self._original)
            self._tried[rules] = self._trial(policy, rules.draws, self._episodes, "simplify")
        return self._tried[rules]

    def _gain(self, returns: list[float]) -> float:
        """What returns gain over the first list, which is only its default."""
        return max(0.0, _gap(next(iter(self._screened.values())), returns, 0.0))

    def _is_near(self, found: list[float], bar: list[float], errors: float = 0.0) -> bool:
        """Whether returns give up no more than is tolerated, or than so many standard errors."""
        is_tolerated = _gap(found, bar, 0.0) <= self._tolerance * self._gain(bar)
        return is_tolerated or _gap(found, bar, errors) <= 0

    def winner(self, variations: Callable[[RuleList], list[RuleList]]) -> RuleList:
        """The plainest list that the trials cannot tell from the best, or that is near enough.

        It then gives way to any of its `variations` that is plainer and will do, or earns more.
        """
        ranked = sorted(self._screened, key=lambda rules: (-fmean(self._short(rules)), rules.loss))
        chosen = max([*ranked[:_FINALISTS], *self._tried], key=lambda r: fmean(self._full(r)))
        bar, most_lost = self._full(chosen), max(self._tolerance, _MOST_NOISE)

        def will_do(rules: RuleList) -> bool:
            return (
                self._is_near(self._short(rules), bar, 2 * _ERRORS)
                and self._is_near(self._full(rules), bar, _ERRORS)
                and _gap(self._full(rules), bar, 0.0) <= most_lost * self._gain(bar)
            )

        by_size = groupby(sorted(ranked, key=_size), key=_size)
        rivals = (rules for _, alike in by_size for rules in islice(alike, _FINALISTS))
        plainer = takewhile(lambda rules: _size(rules) < _size(chosen), rivals)
        chosen = next(filter(will_do, plainer), chosen)

        def is_better(rules: RuleList) -> bool:
            if _size(rules) < _size(chosen):
                return will_do(rules)
            is_hopeful = not self._is_near(bar, self._short(rules))
            return is_hopeful and not self._is_near(bar, self._full(rules), _ERRORS_TO_GROW)

        while better := next(filter(is_better, variations(chosen)), None):
            chosen, bar = better, max(bar, self._full(better), key=fmean)
        return chosen

    def figures(self, rules: RuleList) -> dict[str, Any]:
        """The returns of a list and of the original as published, on episodes new to both."""
        listed = self._trial(rules.policy(self._original), rules.draws, self._episodes, "evaluate")
        episodes = range(1, len(listed) + 1)
        published = [self._play(self._original, self._way.sampled, i, "evaluate") for i in episodes]
        costs = [before - after for before, after in zip(published, listed, strict=True)]
        cost = summarise_returns(pd.DataFrame({"total_reward": costs}))
        returns = self._returns | {self._way.name(): fmean(published)}
        return {
            "episodes": len(listed),
            "return": fmean(listed),
            "original_return": fmean(published),
            "original_greedy_return": returns["greedy"],
            "original_sampled_return": returns["sampled"],
            "return_cost": cost["mean_return"],
            "return_cost_ci95_low": cost["ci95_low"],
            "return_cost_ci95_high": cost["ci95_high"],
        }


def _gap(found: list[float], bar: list[float], errors: float) -> float:
    """How far returns fall short of others on the same episodes, less so many standard errors."""
    gaps = [aim - earned for aim, earned in zip(bar, found, strict=False)]
    return fmean(gaps) - errors * stdev(gaps) / math.sqrt(len(gaps))


def _size(rules: RuleList) -> tuple[int, float, bool]:
    """Fewer lines are plainer, then shorter ones, and then a list that draws nothing."""
    return len(rules.lines), round(sum(line.length for line in rules.lines), 6), rules.draws
