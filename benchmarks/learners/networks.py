"""Stable-Baselines3's DQN and PPO, which encode discrete observations one-hot."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv

from benchmarks.learners import Setup

_TEMPERATURE = 0.04
_UNLIMITED_STEPS = 10**9

#: The RL Zoo's settings for the control tasks.
_ZOO = {
    "learning_rate": 6.3e-4,
    "buffer_size": 50_000,
    "learning_starts": 0,
    "gamma": 0.99,
    "target_update_interval": 250,
    "train_freq": 4,
    "gradient_steps": 4,
    "exploration_final_eps": 0.1,
    "exploring_steps": 12_000,
}
_ZOO_MOUNTAIN_CAR = {
    "learning_rate": 4e-3,
    "buffer_size": 10_000,
    "learning_starts": 1000,
    "gamma": 0.98,
    "target_update_interval": 600,
    "train_freq": 16,
    "gradient_steps": 8,
    "exploration_final_eps": 0.07,
    "exploring_steps": 24_000,
}


class _ZooDqn(DQN):
    """Lowers epsilon over a number of steps. DQN's own schedule follows each call of `learn`."""

    def __init__(self, env: Any, seed: int, exploring_steps: int, **settings: Any) -> None:
        self._exploring_steps = exploring_steps
        settings |= {"batch_size": 128, "policy_kwargs": {"net_arch": [256, 256]}}
        super().__init__(
            "MlpPolicy", env, exploration_fraction=1.0, seed=seed, device="cpu", **settings
        )

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        self._current_progress_remaining = max(1 - num_timesteps / self._exploring_steps, 0)


class _SoftmaxDqn(DQN):
    """Explores by softmax. With its own epsilon-greedy, DQN is a much weaker peer on the maze."""

    def predict(self, observation: Any, *_: Any, **__: Any) -> tuple[Any, None]:
        with torch.no_grad():
            values = self.q_net(torch.as_tensor(observation))
        drawn = torch.multinomial(torch.softmax(values / _TEMPERATURE, dim=1), 1)
        return drawn.numpy().ravel(), None


class _Network:
    def __init__(self, setup: Setup, model: BaseAlgorithm, network: torch.nn.Module) -> None:
        self._log, self._unit = setup.log, setup.task.unit
        self._model, self._network = model, network

    def train(self, total: int) -> None:
        # Stopping by callback would drop a rollout, so it ends only runs of a single stretch.
        # A stretch of steps finishes its last rollout, and the log counts the excess.
        by_steps = self._unit == "steps"
        self._model.learn(
            total - self._log.steps if by_steps else _UNLIMITED_STEPS,
            callback=None if by_steps else lambda *_: self._log.is_short_of(total, "episodes"),
            reset_num_timesteps=False,
        )

    def act(self, observations: Sequence[Any], masks: Any) -> Sequence[int]:
        return list(self._model.policy.predict(np.array(observations), deterministic=True)[0])

    def size(self) -> tuple[int, str]:
        return sum(weights.numel() for weights in self._network.parameters()), "weights"

    def close(self) -> None:
        """Nothing is written."""


class Dqn(_Network):
    """Two hidden layers of 64, or of 256 in the control tasks."""

    def __init__(self, setup: Setup) -> None:
        env: Any = setup.make_env()
        model: DQN
        if setup.task.family == "maze":
            model = _SoftmaxDqn(
                "MlpPolicy",
                env,
                learning_rate=1e-3,
                batch_size=128,
                buffer_size=200_000,
                learning_starts=200,
                gamma=0.8,
                target_update_interval=250,
                train_freq=8,
                seed=setup.seed,
                device="cpu",
            )
        elif setup.task.family != "multiplexer":
            settings = _ZOO_MOUNTAIN_CAR if setup.task.family == "MountainCar-v0" else _ZOO
            model = _ZooDqn(env, setup.seed, **settings)
        else:
            env.observation_space = gymnasium.spaces.MultiDiscrete([2] * env.observation_space.n)
            model = DQN(
                "MlpPolicy",
                env,
                learning_rate=2.3e-3,
                batch_size=64,
                buffer_size=setup.task.checks[-1],
                learning_starts=100,
                train_freq=2,
                exploration_final_eps=1.0,
                seed=setup.seed,
                device="cpu",
            )
        super().__init__(setup, model, model.q_net)


class Ppo(_Network):
    """Eight environments. Away from the maze, the library's defaults on rollouts of 1,000 steps."""

    def __init__(self, setup: Setup) -> None:
        settings: dict[str, Any] = {"n_steps": 125, "batch_size": 50}
        if setup.task.family == "maze":
            settings = {
                "n_steps": 64,
                "batch_size": 256,
                "gae_lambda": 0.8,
                "gamma": 0.95,
                "n_epochs": 10,
                "learning_rate": 2e-3,
                "ent_coef": 0.08,
                "policy_kwargs": {"activation_fn": torch.nn.ReLU},
            }
        envs = DummyVecEnv([setup.make_env] * 8)
        model = PPO("MlpPolicy", envs, seed=setup.seed, device="cpu", **settings)
        super().__init__(setup, model, model.policy)
