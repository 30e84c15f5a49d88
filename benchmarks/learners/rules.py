"""fcqldb, through its public interface, with the full audit trail written to disk."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import fcqldb
from benchmarks.learners import Setup


class Rules:
    """`fitted` is told only the task's settings, and `fcql` keeps the paper's constants."""

    def __init__(self, setup: Setup) -> None:
        settings = setup.task.settings if setup.learner == "fitted" else {}
        self._unit = setup.task.unit
        # `fitted` publishes a way of choosing with its policy, and draws only if that samples.
        self._is_greedy = setup.learner != "fitted"
        self._agent = fcqldb.Agent(
            setup.scratch / "run.db",
            setup.make_env(),
            learner=setup.learner,
            seed=setup.seed,
            **settings,
        )

    def train(self, total: int) -> None:
        if self._unit == "steps":
            self._agent.learn(steps=total)
        else:
            self._agent.learn(episodes=total)

    def act(self, observations: Sequence[Any], masks: Any) -> Sequence[int]:
        batch = np.array(observations)
        actions, _ = self._agent.predict(
            batch, deterministic=self._is_greedy or None, action_mask=masks
        )
        return list(actions)

    def size(self) -> tuple[int, str]:
        return len(self._agent.sql("SELECT feature_id FROM features")), "features"

    def close(self) -> None:
        self._agent.close()
