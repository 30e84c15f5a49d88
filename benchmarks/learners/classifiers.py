"""xcsf, a learning classifier system: the nearest peer, as it also learns rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xcsf

from benchmarks.learners import Setup

_MAZE_DISCOUNT = 0.9
_MAZE_TEMPERATURE = 0.05
_POSITION_BITS = np.array([[position >> bit & 1 for bit in range(6)] for position in range(49)])
_ONE_HOT = np.eye(4)

_SETTINGS: dict[str, dict[str, Any]] = {
    "maze": {
        "condition": {"type": "ternary", "args": {"bits": 1, "p_dontcare": 0.99}},
        "prediction": {"type": "rls_linear"},
        "pop_size": 40,
        "ea": {"theta_ea": 500},
        "beta": 0.02,
        "e0": 0.2,
    },
    "multiplexer": {
        "condition": {"type": "ternary", "args": {"bits": 1, "p_dontcare": 0.6}},
        "prediction": {"type": "constant"},
        "pop_size": 2000,
        "ea": {"theta_ea": 25, "subsumption": True},
        "set_subsumption": True,
        "theta_sub": 20,
        "beta": 0.2,
    },
}


class Xcsf:
    """Trained through `fit` and read through `predict`, since `decision` can add rules."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._maze = setup.task.family == "maze"
        self._env: Any = setup.make_env()
        self._actions = int(self._env.action_space.n)
        self._random = np.random.default_rng(setup.seed)
        self._state = self._encode(self._env.reset(seed=setup.seed)[0])
        self._system = xcsf.XCS(
            x_dim=len(self._state),
            y_dim=1,
            n_actions=self._actions,
            omp_num_threads=1,
            random_state=setup.seed,
            pop_init=False,
            action={"type": "integer"},
            **_SETTINGS[setup.task.family],
        )

    def train(self, total: int) -> None:
        values = None
        while self._setup.log.is_short_of(total, self._setup.task.unit):
            if self._maze:
                # The values found for the last target serve again, to save a call.
                values = self._values(self._state) if values is None else values
                noise = self._random.gumbel(size=self._actions)
                action = int(np.argmax(values / _MAZE_TEMPERATURE + noise))
            else:
                action = int(self._random.integers(self._actions))
            observation, target, terminated, truncated, _ = self._env.step(action)
            following = self._encode(observation)
            if not terminated:
                values = self._values(following)
                target += _MAZE_DISCOUNT * values.max()
            self._system.fit(self._state, action, target)
            self._state = following
            if terminated or truncated:
                self._state, values = self._encode(self._env.reset()[0]), None

    def act(self, observations: Sequence[Any], masks: Any) -> Sequence[int]:
        states = np.array([self._encode(observation) for observation in observations])
        return list(self._predict(states).argmax(axis=1))

    def size(self) -> tuple[int, str]:
        return self._system.pset_size(), "rules"

    def close(self) -> None:
        self._env.close()

    def _values(self, state: Any) -> Any:
        return self._predict(state[np.newaxis])[0]

    def _predict(self, states: Any) -> Any:
        # Given values for unmatched states, `predict` does not make rules to cover them.
        return self._system.predict(states, cover=np.zeros(1))

    def _encode(self, observation: Any) -> Any:
        if not self._maze:
            return observation.astype(float)
        return np.concatenate([_POSITION_BITS[observation[0]], _ONE_HOT[observation[1:]].ravel()])
