"""What a short policy is.

Each line keeps some of the actions that are still in the running, unless that would leave none.
The terms then score those that are left, and the highest score wins.
"""

from collections.abc import Sequence
from math import frexp, log
from typing import NamedTuple

from fcqldb.rules.conditions import Rule
from fcqldb.rules.scorecard import Number, places_read

DOUBLING = 1 / log(2)
"""The temperature at which each point of a score doubles an action's chance."""


class Line(NamedTuple):
    """It is about the actions of a contrast. That of a family has `EVERY_ACTION`."""

    rule: Rule
    contrast: int
    avoids: bool = False
    """Whether it drops those actions where its rule holds. Otherwise it keeps only them."""


class Score(NamedTuple):
    """A term: weight * input, times the contrast. One on an own attribute has `EVERY_ACTION`."""

    read: Number | Rule
    contrast: int
    weight: float

    @property
    def size(self) -> int:
        """A slope counts its attributes, a rule its conditions, and a constant nothing."""
        return len(places_read(self.read) if isinstance(self.read, Number) else self.read)


class ShortPolicy(NamedTuple):
    """With only constants for scores, its default is one action. With none, an even draw."""

    lines: tuple[Line, ...]
    scores: tuple[Score, ...]
    temperature: float = 0.0
    """If above 0, it draws by a softmax of the scores."""

    @property
    def draws(self) -> bool:
        """Whether it draws among the actions that its lines leave."""
        return not self.scores or bool(self.temperature)

    @property
    def size(self) -> int:
        """Its conditions and terms. A set of categories counts as each of them."""
        in_lines = sum(len(condition.members) for line in self.lines for condition in line.rule)
        return in_lines + sum(score.size for score in self.scores)

    @property
    def length(self) -> int:
        """Its lines and terms, and its default."""
        return len(self.lines) + len(self.terms) + 1

    @property
    def terms(self) -> tuple[Score, ...]:
        """The scores that are no constants."""
        return tuple(score for score in self.scores if score.size)

    @property
    def rules(self) -> list[Rule]:
        """Those of its lines and its terms."""
        scored = [score.read for score in self.terms if not isinstance(score.read, Number)]
        return [line.rule for line in self.lines] + scored

    def inserted(self, position: int, line: Line) -> "ShortPolicy":
        """The policy with one more line."""
        return self._replace(lines=(*self.lines[:position], line, *self.lines[position:]))

    def without(self, position: int) -> "ShortPolicy":
        """The policy with one line less."""
        return self._replace(lines=self.lines[:position] + self.lines[position + 1 :])


def resolution(scores: Sequence[Score]) -> float:
    """Scores that differ by less are equal. It is a power of two, far below any printed digit."""
    smallest = min((abs(score.weight) for score in scores if score.weight), default=0.0)
    return 2.0 ** (frexp(smallest)[1] - 24) if smallest else 0.0
