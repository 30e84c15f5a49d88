"""xcsf on the food maze. It is a learning classifier system, and so also learns rules."""

from collections.abc import Callable

import numpy as np
import xcsf

from benchmarks.tasks.kinds import Env

_DISCOUNT = 0.9
_TEMPERATURE = 0.05
_POSITION_BITS = np.array([[position >> bit & 1 for bit in range(6)] for position in range(49)])
_ONE_HOT = np.eye(4)


class Xcsf:
    """Trained through `fit` and read through `predict`, since `decision` can add rules."""

    def __init__(self, make_env: Callable[[], Env], seed: int) -> None:
        self._env, self._steps = make_env(), 0
        self._actions = int(self._env.action_space.n)
        self._random = np.random.default_rng(seed)
        self._state = _encode(self._env.reset(seed=seed)[0])
        self._system = xcsf.XCS(
            x_dim=len(self._state),
            y_dim=1,
            n_actions=self._actions,
            omp_num_threads=1,
            random_state=seed,
            pop_init=False,
            action={"type": "integer"},
            condition={"type": "ternary", "args": {"bits": 1, "p_dontcare": 0.99}},
            prediction={"type": "rls_linear"},
            pop_size=40,
            ea={"theta_ea": 500},
            beta=0.02,
            e0=0.2,
        )

    def learn(self, steps: int) -> None:
        """Explore by softmax. The values found for a target serve again for the next action."""
        values = self._values(self._state)
        while self._steps < steps:
            noise = self._random.gumbel(size=self._actions)
            action = int(np.argmax(values / _TEMPERATURE + noise))
            observation, target, terminated, truncated, _ = self._env.step(action)
            following = _encode(observation)
            if not terminated:
                values = self._values(following)
                target += _DISCOUNT * values.max()
            self._system.fit(self._state, action, target)
            self._state = following
            self._steps += 1
            if terminated or truncated:
                self._state = _encode(self._env.reset()[0])
                values = self._values(self._state)

    def _values(self, state: np.ndarray) -> np.ndarray:
        # Given values for unmatched states, `predict` does not make rules to cover them.
        return self._system.predict(state[np.newaxis], cover=np.zeros(1))[0]


def _encode(observation: np.ndarray) -> np.ndarray:
    return np.concatenate([_POSITION_BITS[observation[0]], _ONE_HOT[observation[1:]].ravel()])
