"""The multiplexer rewards the data bit that its address names."""

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from fcqldb.envs.multiplexer import Multiplexer


def test_passes_gymnasiums_checks_with_eleven_bits_by_default():
    env = gymnasium.make("fcqldb/Multiplexer-v0").unwrapped
    check_env(env)
    assert " ".join(env.attribute_names) == "a0 a1 a2 d0 d1 d2 d3 d4 d5 d6 d7"


@pytest.mark.parametrize("bits", [3, 6, 11, 20, 37])
def test_the_addressed_bit_is_the_right_answer(bits):
    env = Multiplexer(bits)
    for seed in range(100):
        named = dict(zip(env.attribute_names, env.reset(seed=seed)[0], strict=True))
        address = int("".join(str(bit) for name, bit in named.items() if name[0] == "a"), 2)
        action = seed % 2
        assert env.step(action)[1:4] == (float(action == named[f"d{address}"]), True, False)


@pytest.mark.parametrize("bits", [0, 12, "11", 11.5, [11], 10**9])
def test_other_sizes_are_refused(bits):
    with pytest.raises(ValueError, match="3, 6, 11, 20, 37"):
        Multiplexer(bits)
