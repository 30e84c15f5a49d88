"""The stated limits of size. Input past one is refused before any work is done on it."""

MAX_ATTRIBUTES = 1000
MAX_ACTIONS = 1000
MAX_NESTING = 32
MAX_VALUES = 100_000
MAX_RULE_LENGTH = 100_000
MAX_CONDITIONS = 1000
MAX_POLICY_LENGTH = 50_000_000
MAX_POLICY_LINES = 200
"""Above a policy's default. It may have a hundred times as many terms."""
MAX_NUMBER = 1e100
"""The size of any number. Learning squares and sums numbers, and a float ends near 1e308."""
MAX_REWARD = MAX_NUMBER
MAX_REWARD_CLASSES = 16
DEFAULT_EPISODE_STEPS = 10_000
