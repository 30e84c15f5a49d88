"""The expected return of a policy: exact where that is cheap, else from fixed seeds."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np

from benchmarks.environments import Env

#: From a list of observations, and their action masks or None, to their actions.
Policy = Callable[[Sequence[Any], Any], Sequence[int]]
MakeEnv = Callable[[], Env]

_EVALUATION_SEED = 1_000_000
_DRAWS = 100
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
    shares = _shares(lambda: policy(states, masks), env.action_space.n)
    for state, action in np.argwhere(shares):
        for probability, following, reward, terminated in task.P[state][action]:
            rewards[state] += shares[state, action] * probability * reward
            onward[state, following] += shares[state, action] * probability * (not terminated)
    values = np.zeros(len(states))
    for _ in range(env.spec.max_episode_steps):
        values = rewards + onward @ values
    return float(task.initial_state_distrib @ values)


def exact_rate(make_env: MakeEnv, policy: Policy) -> float:
    """Return the reward a step on the model of a task of `operations.py`."""
    operations, task = import_module("operations"), make_env().unwrapped
    task.reset(seed=_EVALUATION_SEED)
    onward, rewards, _ = _model(make_env)

    def choose() -> Sequence[int]:
        return policy([task.observe(state) for state in task.states], None)

    # Sensors are drawn afresh each time, and a policy may heed them only now and then.
    shares = _shares(choose, task.action_space.n, at_least=_DRAWS)
    mixed = np.einsum("sa,sat->st", shares, onward)[:, None], (shares * rewards).sum(1)[:, None]
    return float(operations.per_step(task, (*mixed, None), np.zeros(len(shares), int)))


@cache
def _model(make_env: MakeEnv) -> Any:
    return import_module("operations").model(make_env().unwrapped)


def _shares(choose: Callable[[], Sequence[int]], actions: int, at_least: int = 2) -> Any:
    """Return how often each state gets each action. Only answers that vary are drawn many times."""
    drawn = [choose() for _ in range(at_least)]
    if not np.array_equal(drawn[0], drawn[1]):
        drawn += [choose() for _ in range(at_least, _DRAWS)]
    return np.eye(actions)[np.array(drawn, dtype=int)].mean(axis=0)


def sampled_return(
    make_env: MakeEnv, policy: Policy, episodes: int = 100, per_step: bool = False
) -> float:
    """Average episodes that are played side by side, so that the policy answers in batches."""
    envs = [make_env() for _ in range(episodes)]
    playing = {env: env.reset(seed=_EVALUATION_SEED + n) for n, env in enumerate(envs)}
    total, steps = 0.0, 0
    while playing:
        observations, infos = zip(*playing.values(), strict=True)
        masks = [info["action_mask"] for info in infos] if "action_mask" in infos[0] else None
        for env, action in zip(list(playing), policy(observations, masks), strict=True):
            observation, reward, terminated, truncated, info = env.step(int(action))
            playing[env] = observation, info
            total, steps = total + float(reward), steps + 1
            if terminated or truncated:
                del playing[env]
    return total / (steps if per_step else episodes)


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
    hits = dict(zip(states, _shares(lambda: policy(states, None), 2)[:, 1], strict=True))

    @cache
    def value(hard: int, ace: bool, shown: int, natural: bool) -> float:
        if hard > 21:
            return -1.0
        total = _total(hard, ace)
        share = hits[total, shown, int(total != hard)]
        hit = sum(
            chance * value(hard + card, ace or card == 1, shown, False)
            for card, chance in _CARDS.items()
        )
        return float(share * hit + (1 - share) * stick(total, shown, natural))

    def stick(total: int, shown: int, natural: bool) -> float:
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
