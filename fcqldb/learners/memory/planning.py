"""Count where each action led from each place, and find the values that follow from the counts."""

from collections import Counter, defaultdict
from collections.abc import Callable
from math import fsum

import numpy as np
from numpy.typing import NDArray

from fcqldb.learners.memory.automaton import Automaton, Entrance
from fcqldb.learners.memory.experience import Experience
from fcqldb.rules.policy import Mask, only_allowed

Result = tuple[float, str | None, Mask]
"""A reward, the next place unless the episode terminated, and the actions allowed there."""

_MOST_SWEEPS = 500
_TOLERANCE = 1e-8


class Model:
    """The results of each place and action, and the place where the log ends."""

    def __init__(self, experience: Experience, automaton: Automaton) -> None:
        self.results: dict[tuple[str, int], Counter[Result]] = defaultdict(Counter)
        self.sights: dict[str, str] = {}
        self.place: str | None = None
        visited = list(zip(experience.follow(automaton)[1], experience.moves, strict=True))
        for (place, move), times in Counter(visited).items():
            self.sights[place] = move.sight
            self.count(automaton, place, move.action, move[3:], times)
        if visited:
            place, move = visited[-1]
            self.count(automaton, place, move.action, move[3:], 0)

    def count(
        self, automaton: Automaton, place: str, action: int, seen: Result, times: int = 1
    ) -> None:
        """Add a step, given with its next sight, and move on to the place that it leads to."""
        reward, sight, allowed = seen
        self.place = None
        if sight is not None:
            self.place = automaton.enter(Entrance(place, action, sight))
            self.sights[self.place] = sight
        self.results[place, action][reward, self.place, allowed] += times

    def backup(
        self, place: str, action: int, values: Callable[[str], list[float]], discount: float
    ) -> float:
        """One action's mean reward plus the discounted value of where it leads."""
        results, returns = self.results[place, action], []
        for (reward, after, allowed), times in results.items():
            onward = 0.0 if after is None else max(only_allowed(values(after), allowed))
            returns.append(times * (reward + discount * onward))
        return fsum(returns) / results.total()

    def plan(self, start: NDArray[np.float64], discount: float) -> NDArray[np.float64]:
        """Value iteration from a row of values for each place. Untried actions keep theirs."""
        rows = {place: index for index, place in enumerate(self.sights)}
        actions = start.shape[1]
        situations: dict[tuple[int, Mask], int] = {}
        pairs, shares, rewards, onward, discounts = [], [], [], [], []
        for (place, action), results in self.results.items():
            total = results.total()
            for (reward, after, allowed), times in results.items():
                pairs.append(rows[place] * actions + action)
                shares.append(times / total)
                rewards.append(reward)
                onward.append(
                    situations.setdefault((rows[after or place], allowed), len(situations))
                )
                discounts.append(0.0 if after is None else discount)
        pair, share, next_situation = np.array(pairs), np.array(shares), np.array(onward)
        situation_rows = np.array([row for row, _ in situations])
        barred = np.array([only_allowed([0.0] * actions, allowed) for _, allowed in situations])
        constant = start.flatten()
        constant[pair] = 0.0
        constant += np.bincount(pair, share * rewards, start.size)
        weight = share * discounts
        values = start
        for _ in range(_MOST_SWEEPS):
            best = (values[situation_rows] + barred).max(axis=1)
            summed = constant + np.bincount(pair, weight * best[next_situation], start.size)
            before, values = values, summed.reshape(start.shape)
            if np.abs(values - before).max() <= _TOLERANCE * np.abs(values).max():
                break
        return values
