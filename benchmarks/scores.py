"""The expected return of a greedy policy: exact where that is cheap, else from fixed seeds."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from benchmarks.environments import Env

#: From a list of observations, and their action masks or None, to their greedy actions.
Policy = Callable[[Sequence[Any], Any], Sequence[int]]
MakeEnv = Callable[[], Env]

_EVALUATION_SEED = 1_000_000
_EPISODES = 100
_INSTANCES = 10_000
_CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}


def exact_return(make_env: MakeEnv, policy: Policy) -> float:
    """Evaluate the policy on a toy-text task's own transition table, up to its step limit."""
    env: Any = make_env()
    task = env.unwrapped
    states = list(range(env.observation_space.n))
    masks = None
    if hasattr(task, "action_mask"):
        masks = np.array([task.action_mask(state) for state in states])
    rewards = np.zeros(len(states))
    onward = np.zeros((len(states), len(states)))
    for state, action in zip(states, policy(states, masks), strict=True):
        for probability, following, reward, terminated in task.P[state][action]:
            rewards[state] += probability * reward
            onward[state, following] += probability * (not terminated)
    values = np.zeros(len(states))
    for _ in range(env.spec.max_episode_steps):
        values = rewards + onward @ values
    return float(task.initial_state_distrib @ values)


def sampled_return(make_env: MakeEnv, policy: Policy) -> float:
    """Average 100 episodes, played side by side so that the policy answers in batches."""
    envs = [make_env() for _ in range(_EPISODES)]
    playing = {env: env.reset(seed=_EVALUATION_SEED + n)[0] for n, env in enumerate(envs)}
    total = 0.0
    while playing:
        actions = policy(list(playing.values()), None)
        for env, action in zip(list(playing), actions, strict=True):
            playing[env], reward, terminated, truncated, _ = env.step(int(action))
            total += float(reward)
            if terminated or truncated:
                del playing[env]
    return total / _EPISODES


def multiplexer_accuracy(make_env: MakeEnv, policy: Policy) -> float:
    """Return the share of right answers on every instance, or on 10,000 if there are more."""
    names = make_env().get_wrapper_attr("attribute_names")
    if 2 ** len(names) <= _INSTANCES:
        instances = np.array(list(product((0, 1), repeat=len(names))))
    else:
        random = np.random.default_rng(_EVALUATION_SEED)
        instances = random.integers(2, size=(_INSTANCES, len(names)))
    width = names.index("d0")
    addresses = instances[:, :width] @ 2 ** np.arange(width)[::-1]
    answers = instances[np.arange(len(instances)), width + addresses]
    return float(np.mean(np.asarray(policy(list(instances), None)) == answers))


def blackjack_return(_: MakeEnv, policy: Policy) -> float:
    """Sum over every deal of Blackjack-v1: an endless deck, and a natural beats a drawn 21."""
    states = list(product(range(4, 22), _CARDS, (0, 1)))
    hits = dict(zip(states, policy(states, None), strict=True))

    @cache
    def value(hard: int, ace: bool, shown: int, natural: bool) -> float:
        if hard > 21:
            return -1.0
        total = _total(hard, ace)
        if hits[total, shown, int(total != hard)]:
            return sum(
                chance * value(hard + card, ace or card == 1, shown, False)
                for card, chance in _CARDS.items()
            )
        if natural:
            return 1 - {1: _CARDS[10], 10: _CARDS[1]}.get(shown, 0)
        endings = _dealer_endings(shown, shown == 1)
        return float(sum(chance * np.sign(total - end) for end, chance in endings.items()))

    expected = 0.0
    for first, second, shown in product(_CARDS, repeat=3):
        hand = {first, second}
        chance = _CARDS[first] * _CARDS[second] * _CARDS[shown]
        expected += chance * value(first + second, 1 in hand, shown, hand == {1, 10})
    return expected


def _total(hard: int, ace: bool) -> int:
    return hard + 10 if ace and hard <= 11 else hard


@cache
def _dealer_endings(hard: int, ace: bool) -> dict[int, float]:
    """Return the chance of each total at which the dealer stops, with a bust as 0."""
    total = _total(hard, ace)
    if total >= 17:
        return {total if total <= 21 else 0: 1.0}
    endings: dict[int, float] = defaultdict(float)
    for card, chance in _CARDS.items():
        for end, onward in _dealer_endings(hard + card, ace or card == 1).items():
            endings[end] += chance * onward
    return endings
