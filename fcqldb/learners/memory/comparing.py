"""Ask the grouped queries whether what follows a sight depends on how it was reached."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import log
from typing import NamedTuple

from scipy.special import chdtrc

from fcqldb.learners.memory.automaton import Automaton, Entrance
from fcqldb.learners.memory.experience import Answer, Experience, Question
from fcqldb.spaces.values import Value
from fcqldb.store.database import Database

SAMPLED_VISITS = 60
"""The most visits that count for one entrance and action, so that a habit drowns nothing."""
_UNKNOWN_RATIO = 0.15


class Contrast(NamedTuple):
    """How unlike the futures of two sets of visits are."""

    gain_ratio: float = _UNKNOWN_RATIO
    """Of telling the two apart, given the question. With little evidence it is near the default."""
    evidence: float = 0.0
    """Minus the logarithm of the G test's p-value."""


class Comparison:
    """Holds a sample of visits in the workspace, and scores any automaton on it."""

    def __init__(
        self, database: Database, experience: Experience, automaton: Automaton, lookahead: int
    ) -> None:
        self._database = database
        self._experience = experience
        self.entrances, self.places = experience.follow(automaton)
        questions: dict[Question, int] = {}
        answers: dict[Answer, int] = {}
        futures = [
            (
                questions.setdefault(question, len(questions)),
                visit,
                answers.setdefault(answer, len(answers)),
                moment,
            )
            for visit in self._sample()
            for question, answer, moment in experience.future(visit, lookahead)
        ]
        self._questions, self._answers = list(questions), list(answers)
        database.rows("memory/create_workspace")
        database.insert("temp.futures", futures)
        self._visits = [visit for (visit,) in database.rows("memory/keep_open_questions")]
        self._score()

    def _sample(self) -> list[int]:
        """The latest visits by each entrance with each action."""
        visits = defaultdict(list)
        for visit, move in enumerate(self._experience.moves):
            visits[self.entrances[visit], move.action].append(visit)
        return [visit for alike in visits.values() for visit in alike[-SAMPLED_VISITS:]]

    def rescore(self, automaton: Automaton) -> None:
        """Follow the log again with a changed automaton."""
        self.entrances, self.places = self._experience.follow(automaton)
        self._score()

    def _score(self) -> None:
        self.owners = dict(zip(self.entrances, self.places, strict=True))
        self.support: Counter[Entrance | str] = Counter(self.entrances)
        self.support.update(self.places)
        sides = list(self.support)
        self._ids = ids = {side: index for index, side in enumerate(sides)}
        visits = [(v, ids[self.entrances[v]], ids[self.places[v]]) for v in self._visits]
        self._database.rows("memory/clear_visits")
        self._database.insert("temp.visits", visits)
        self._database.rows("memory/count_answers")
        self._differences = {}
        for side, place, information, split, degrees in self._database.rows("memory/compare_sides"):
            p_value = float(chdtrc(degrees, 2 * information)) if degrees else 1.0
            self._differences[sides[side], sides[place]] = Contrast(
                round((information + _UNKNOWN_RATIO) / (split + 1), 6),
                round(-log(max(p_value, 1e-300)), 6),
            )

    def difference(self, side: Entrance | str, place: str) -> Contrast:
        """Between the visits of an entrance or a place, and the other visits to a place."""
        return self._differences.get((side, place), Contrast())

    def telling(
        self, place: str, actions: Sequence[str]
    ) -> tuple[str, float | None, list[tuple[Value, int, int]]]:
        """The question that best tells a place from its like: text, gain ratio and class counts."""
        self._database.rows("construction/create_gain_ratios")
        rows = self._database.rows("memory/find_telling_question", place=self._ids[place])
        if not rows:
            return "no question yet", None, []
        question = self._questions[rows[0][0]]
        told = [
            actions[part] if isinstance(part, int) else f"see {part}" for part in question.since
        ]
        text = ", ".join([*told, actions[question.action]])
        if question.changes_only:
            text += " (counting only steps that change the observation)"
        counts: list[tuple[Value, int, int]] = []
        for _, _, answer, matched, total in rows:
            reward, sight = self._answers[answer]
            counts.append((f"{sight or 'the end'}, reward {reward!r}", matched, total))
        return text, rows[0][1], counts
