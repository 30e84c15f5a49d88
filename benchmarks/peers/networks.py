"""Stable-Baselines3's DQN and PPO on the food maze, each with two hidden layers of 64."""

from collections.abc import Callable
from typing import Any

import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv

from benchmarks.tasks.kinds import Env

_TEMPERATURE = 0.04


class _SoftmaxDqn(DQN):
    """Explores by softmax. With its own epsilon-greedy, DQN is a much weaker peer on the maze."""

    def predict(self, observation: Any, *_: Any, **__: Any) -> tuple[Any, None]:
        with torch.no_grad():
            values = self.q_net(torch.as_tensor(observation))
        drawn = torch.multinomial(torch.softmax(values / _TEMPERATURE, dim=1), 1)
        return drawn.numpy().ravel(), None


class Network:
    """A model of Stable-Baselines3, which finishes its last rollout."""

    def __init__(self, model: BaseAlgorithm) -> None:
        self._model = model

    def learn(self, steps: int) -> None:
        """Go on until so many steps have been taken in all."""
        self._model.learn(steps - self._model.num_timesteps, reset_num_timesteps=False)


def dqn(make_env: Callable[[], Env], seed: int) -> Network:
    """DQN, with an update every eight steps."""
    model = _SoftmaxDqn(
        "MlpPolicy",
        make_env(),
        learning_rate=1e-3,
        batch_size=128,
        buffer_size=200_000,
        learning_starts=200,
        gamma=0.8,
        target_update_interval=250,
        train_freq=8,
        seed=seed,
        device="cpu",
    )
    return Network(model)


def ppo(make_env: Callable[[], Env], seed: int) -> Network:
    """PPO, in eight environments."""
    model = PPO(
        "MlpPolicy",
        DummyVecEnv([make_env] * 8),
        n_steps=64,
        batch_size=256,
        gae_lambda=0.8,
        gamma=0.95,
        n_epochs=10,
        learning_rate=2e-3,
        ent_coef=0.08,
        policy_kwargs={"activation_fn": torch.nn.ReLU},
        seed=seed,
        device="cpu",
    )
    return Network(model)
