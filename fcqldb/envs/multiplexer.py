"""The Boolean multiplexer, the classic test of rule learners."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.int8]

#: The number of address bits k for each size, k + 2^k.
_ADDRESS_BITS = {address + 2**address: address for address in range(1, 10)}


class Multiplexer(gymnasium.Env[Observation, int | np.integer[Any]]):
    """Name the data bit that the address bits point to.

    Arguments
        `bits`: k + 2^k for k address bits, so 3, 6, 11 (the default), 20, 37, up to 521.

    Observations
        Random bits: the address `a0`, `a1`, ..., most significant first, then the data `d0`,
        `d1`, ...

    Actions
        The answer, 0 or 1.

    Rewards
        1 for the right answer, otherwise 0.

    Episode end
        Every step terminates.
    """

    def __init__(self, bits: int = 11) -> None:
        if not isinstance(bits, int | np.integer) or bits not in _ADDRESS_BITS:
            sizes = ", ".join(map(str, _ADDRESS_BITS))
            raise ValueError(f"bits must be one of {sizes}, not {bits!r}")
        self._address_bits = _ADDRESS_BITS[int(bits)]
        self.attribute_names = (
            *(f"a{bit}" for bit in range(self._address_bits)),
            *(f"d{bit}" for bit in range(2**self._address_bits)),
        )
        self.observation_space = gymnasium.spaces.MultiBinary(int(bits))
        self.action_space = gymnasium.spaces.Discrete(2)
        self._bits = np.zeros(bits, dtype=np.int8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Draw a new instance."""
        super().reset(seed=seed)
        self._bits = self.np_random.integers(2, size=len(self._bits), dtype=np.int8)
        return self._bits.copy(), {}

    def step(
        self, action: int | np.integer[Any]
    ) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Mark the answer."""
        if action not in (0, 1):
            raise ValueError(f"the action must be 0 or 1, not {action!r}")
        address = 0
        for bit in self._bits[: self._address_bits].tolist():
            address = 2 * address + bit
        right = action == self._bits[self._address_bits + address]
        return self._bits.copy(), float(right), True, False, {}
