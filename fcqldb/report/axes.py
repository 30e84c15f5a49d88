"""The scales of the report's charts."""

import math
from collections.abc import Sequence

_TICKS = 5


class Axis:
    """Places numbers, as a percentage of the way along an axis with round ticks."""

    def __init__(self, values: Sequence[float], whole: bool = False) -> None:
        """`whole` keeps the ticks of a count to whole numbers."""
        self._low, high = min(values), max(values)
        self._span = high - self._low or max(1.0, abs(high))
        power = 10 ** math.floor(math.log10(self._span / _TICKS))
        step = next(m * power for m in (1, 2, 5, 10, 20) if m * power * _TICKS >= self._span)
        step = max(1, step) if whole else step
        first, last = math.ceil(self._low / step), math.floor((self._low + self._span) / step)
        self.ticks = [index * step for index in range(first, last + 1)]

    def along(self, value: float) -> float:
        """From the left."""
        return round(100 * (value - self._low) / self._span, 2)

    def down(self, value: float) -> float:
        """From the top, where the largest value is."""
        return round(100 - self.along(value), 2)
