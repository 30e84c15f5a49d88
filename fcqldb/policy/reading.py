"""Read a policy's text. docs/rules.md gives its grammar."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fcqldb.errors import Error, unknown
from fcqldb.limits import MAX_NUMBER, MAX_POLICY_LENGTH, MAX_POLICY_LINES
from fcqldb.policy.drafting import AT_RANDOM, DRAWN, HIGHEST, MISSING, NEAREST, VECTOR, as_draft
from fcqldb.policy.form import DOUBLING, Line, Score, ShortPolicy
from fcqldb.policy.gains import Gains
from fcqldb.rules.conditions import Derived, Rule
from fcqldb.rules.contrasts import EVERY_ACTION
from fcqldb.rules.drafts import Cell, Draft
from fcqldb.rules.families import PLACEHOLDER
from fcqldb.rules.scorecard import UNBOUNDED, Number
from fcqldb.rules.sums import Summand, check_numeric
from fcqldb.rules.text import ALWAYS, parse_rule, parse_sum
from fcqldb.spaces.offers import ActionNames
from fcqldb.spaces.values import State
from fcqldb.store.run import Run

_QUOTED = r"""'[^']*+'|"[^"]*+\""""
_LINE = re.compile(rf"""((?:{_QUOTED}|[^#'"\n])*+)(?:#[^\n]*+)?(?:\n|\Z)""")
_OPAQUE = re.compile(f"{_QUOTED}|{VECTOR.pattern}")
_AMOUNT = r"[0-9]*\.?[0-9]+(?:e[-+]?[0-9]+)?"
_HEADING = re.compile(
    rf"(?:(?P<highest>{HIGHEST})|a draw among the highest scores"
    rf"|(?P<drawn>a draw, in which each) (?:point doubles|(?P<points>{_AMOUNT}) points double) the "
    r"chance)(?P<competes>, with each term by itself)?"
    rf"(?:, but any action with the chance (?P<epsilon>{_AMOUNT}))?",
    re.I,
)
_OPENINGS = ("IF", "AVOID", "NEVER", "ELSE", "ALWAYS", "LET")


@dataclass
class WrittenPolicy:
    """What a text says. Only the text of another learner's policy needs `figures` or a `table`."""

    policy: ShortPolicy = field(default_factory=lambda: ShortPolicy((), ()))
    prohibitions: list[tuple[Rule, int]] = field(default_factory=list)
    heading: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    table: dict[State, dict[int, float]] = field(default_factory=dict)

    @property
    def is_plain(self) -> bool:
        """Whether `policy` alone says how it chooses."""
        return not self.figures and not self.table

    def draft(self, run: Run, state_id: Callable[[State], int], gains: Gains | None) -> Draft:
        """The policy, without its prohibitions."""
        draft = as_draft(run, self.policy, gains, self.heading)
        if self.is_plain:
            return draft
        states = {state_id(state): state for state in self.table}
        cells = [
            Cell(key, action, value, 0.0, 0, None)
            for key, state in states.items()
            for action, value in sorted(self.table[state].items())
        ]
        draws = float("draws" in self.figures or bool(self.policy.temperature))
        figures = {**draft.figures, **self.figures, "draws": draws, "resolution": 0.0}
        figures["size"] += len(self.table)
        return replace(draft, figures=figures, cells=cells, states=states)


def read_policy_text(text: str, run: Run) -> WrittenPolicy:
    """An error names the line."""
    if not isinstance(text, str):
        raise Error(f"A policy is given as its text, not as {type(text).__name__}.")
    if len(text) > MAX_POLICY_LENGTH:
        raise Error(f"A policy's text may be at most {MAX_POLICY_LENGTH:,} characters long.")
    reader = _Reader(run)
    for number, line in _lines(text.removeprefix("\ufeff")):
        try:
            reader.read(line)
        except Error as error:
            raise Error(f"Line {number} of the policy, {line[:80]!r}: {error}") from None
    return reader.finished()


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that say something, without their comments. A quoted name may hold a line break."""
    place, number = 0, 1
    while place < len(text):
        if not (line := _LINE.match(text, place)):
            raise Error(f"Line {number} of the policy has a quotation mark that is not closed.")
        if line[1].strip():
            yield number, line[1].strip()
        place, number = line.end(), number + line[0].count("\n")


def _bare(text: str) -> str:
    """The text with what is inside quotes and vectors blanked out."""
    return _OPAQUE.sub(lambda found: "_" * len(found[0]), text)


def _split(text: str, separator: str) -> list[str]:
    """Split at a pattern, except inside quotes and vectors."""
    parts, start = [], 0
    for found in re.finditer(separator, _bare(text), re.I):
        parts.append(text[start : found.start()].strip())
        start = found.end()
    return [*parts, text[start:].strip()]


def _around(text: str, word: str) -> tuple[str, str | None]:
    """What stands before a keyword's first use, and what after it if it is there."""
    if found := re.search(rf"(?<!\S){word}(?!\S)", _bare(text), re.I):
        return text[: found.start()].strip(), text[found.end() :].strip()
    return text, None


class _Reader:
    def __init__(self, run: Run) -> None:
        self._run, self._families, self._contrasts = run, run.families, run.contrasts
        self._action_names, self._written = ActionNames(run.actions), WrittenPolicy()
        parts = [each for values in run.contrasts.choices for each in values]
        self._parts = {run.contrasts.names[each]: each for each in parts}
        self._named: dict[str, list[Summand]] = {}
        self._lines: list[Line] = []
        self._scores: list[Score] = []
        self._usual: dict[int | Derived, float] = {}
        self._temperature, self._has_default, self._is_formula = 0.0, False, False

    def read(self, line: str) -> None:
        """Take one more line."""
        opening, rest = [*line.split(maxsplit=1), ""][:2]
        opening = opening.upper()
        is_term = bool(self._written.heading) and len(_split(line, ":")) > 1
        if not is_term and opening == "LET":
            self._let(rest)
        elif not is_term and opening == "NEVER":
            self._never(*_around(rest, "IF"))
        elif self._has_default:
            self._term(line, opening)
        elif opening == "ELSE" and rest.upper().startswith("IF "):
            self.read(rest)
        elif opening in ("ELSE", "ALWAYS"):
            self._default(rest)
        elif opening == "AVOID":
            action, rule = _around(rest, "IF")
            self._lines.append(Line(*self._rule_and_contrast(rule, action), avoids=True))
        elif opening == "IF":
            action = _split(rest, r"\sTHEN(?!\S)")[-1]
            if action == rest:
                raise Error("expected THEN and an action after the conditions.")
            if _around(action, "ELSE")[1] is not None and self._action_names.find(action) is None:
                raise Error("give the ELSE a line of its own.")
            rule = rest.removesuffix(action).rstrip()[: -len("THEN")]
            self._lines.append(Line(*self._rule_and_contrast(rule, action)))
        elif not rest and "." in line:
            raise Error("give the policy's text here, and not the name of its file.")
        else:
            raise unknown("first word", opening, _OPENINGS)
        if len(self._lines) > MAX_POLICY_LINES or len(self._scores) > 100 * MAX_POLICY_LINES:
            raise Error(
                f"a policy may have {MAX_POLICY_LINES} lines above its ELSE, and "
                f"{100 * MAX_POLICY_LINES:,} terms."
            )

    def finished(self) -> WrittenPolicy:
        """The policy of the lines that were read."""
        if not self._has_default:
            raise Error(f"The policy needs a last line such as `ELSE {self._run.actions[0].name}`.")
        written, scores = self._written, []
        for read, contrast, weight in self._scores:
            if isinstance(read, Number):
                read = read._replace(usual=self._usual.get(read.attribute, 0.0))
            scores.append(Score(read, contrast, weight))
        if written.heading and not scores and written.is_plain:
            raise Error("The policy's scorecard has no terms.")
        written.policy = ShortPolicy(tuple(self._lines), tuple(scores), self._temperature)
        has_slopes = any(isinstance(score.read, Number) for score in self._scores)
        if "competes" in written.figures and (self._lines or has_slopes):
            raise Error(
                "A policy that takes each term by itself can have no IF lines and no slopes."
            )
        return written

    def _let(self, text: str) -> None:
        name, equals, terms = (each.strip() for each in text.partition("="))
        if not equals or not name.isidentifier():
            raise Error("expected a name, = and a sum, as in `LET pace = load / servers`.")
        if name in self._named or any(name == each.name for each in self._families.attributes):
            raise Error(f"the name {name} is taken.")
        self._named[name] = self._sum(terms)

    def _never(self, action: str, rule: str | None) -> None:
        tested, contrast = self._rule_and_contrast(rule, action)
        if contrast == EVERY_ACTION:
            members = self._families.members(tested)
        else:
            members = dict.fromkeys(self._actions_of(contrast), tested)
        self._written.prohibitions += [(each, action) for action, each in members.items()]

    def _default(self, text: str) -> None:
        self._has_default, words, contrasts = True, " ".join(text.split()), self._contrasts
        if heading := _HEADING.fullmatch(words.removesuffix(":").rstrip()):
            self._heading(heading)
        elif words.lower().startswith(NEAREST):
            if contrasts.square is None or contrasts.level is None:
                raise Error("the actions have no order. Declare one with action_order.")
            self._is_formula = True
            self._scores.append(Score((), contrasts.square, -0.5))
            self._add_sum(contrasts.level, text.split(maxsplit=len(NEAREST.split()))[-1], None)
        elif words.endswith(":"):
            raise unknown("way of choosing", words[:-1], [HIGHEST, DRAWN])
        elif words.lower() != AT_RANDOM:
            named = [self._contrast(each) for each in _split(text, r",(\s*failing that\b)?")]
            self._order(named)

    def _heading(self, heading: re.Match[str]) -> None:
        written, points = self._written, float(heading["points"] or 1)
        written.heading, epsilon = heading[0], float(heading["epsilon"] or 0)
        if not 0 < points <= MAX_NUMBER or epsilon > 1:
            raise Error("points must be above 0, and a chance at most 1.")
        if heading["drawn"]:
            self._temperature = points * DOUBLING
        if epsilon or not (heading["drawn"] or heading["highest"]):
            written.figures |= {"draws": 1.0, "epsilon": epsilon}
        if heading["competes"]:
            written.figures["competes"] = 1.0

    def _order(self, named: list[int]) -> None:
        """A default, and the actions that stand in for it."""
        contrasts = self._contrasts
        if not all(each in contrasts.singles for each in named) or len(set(named)) < len(named):
            raise Error(
                f"the ELSE line names whole actions, each once, as in {self._run.actions[0].name}."
            )
        if len(contrasts.choices) == 1:
            self._scores += [Score((), each, len(named) - i) for i, each in enumerate(named)]
        elif len(named) == 1:
            parts = contrasts.parts_of(contrasts.singles.index(named[0]))
            self._scores += [Score((), each, 1.0) for each in parts]
        else:
            raise Error("an action with parts needs no `failing that`: each part falls back alone.")

    def _term(self, line: str, opening: str) -> None:
        if line.lower().startswith(MISSING):
            for attribute, op, value in self._rule(line[len(MISSING) :]):
                if op != "=" or not isinstance(value, int | float):
                    raise Error("expected attributes with numbers, such as `age = 40`.")
                self._usual[attribute] = float(value)
        elif self._is_formula and opening not in _OPENINGS:
            assert self._contrasts.level is not None
            self._add_sum(self._contrasts.level, *_around(line, "IF"))
        elif not self._written.heading or len(_split(line, ":")) < 2:
            raise Error("only NEVER lines and a scorecard's terms, `action: sum`, follow the ELSE.")
        else:
            terms, rule = _around(line, "IF")
            terms, state = _around(terms, "IN THE STATE")
            row = None if state is None else self._row(state)
            for term in _split(terms, ","):
                action, *sums = _split(term, ":")
                if len(sums) != 1:
                    raise Error(f"expected `action: sum`, found {term[:60]!r}.")
                if row is None:
                    self._add_sum(self._contrast(action), sums[0], rule)
                else:
                    row |= dict.fromkeys(
                        self._actions_of(self._contrast(action)), self._number(sums[0])
                    )

    def _add_sum(self, contrast: int, text: str, rule: str | None) -> None:
        tested, weights = self._rule(rule), dict[Number | Rule, float]()
        for factor, place in self._sum(text):
            if place is not None and tested:
                raise Error("a term with IF adds a number, and weighs no attribute.")
            read = tested if place is None else Number(place, 0.0, *UNBOUNDED)
            if contrast == EVERY_ACTION and not read:
                continue  # It would add the same to every action.
            self._check_ownership(read, contrast)
            weights[read] = weights.get(read, 0.0) + factor
        self._scores += [Score(read, contrast, weight) for read, weight in weights.items()]

    def _row(self, state: str) -> dict[int, float]:
        """A state's row of the Q table."""
        tests = self._rule(state)
        places = [each.attribute for each in tests if each.op == "="]
        if places != list(range(len(self._run.attributes))):
            raise Error("a state gives every attribute's value with =.")
        return self._written.table.setdefault(tuple(each.value for each in tests), {})

    def _number(self, text: str) -> float:
        terms = self._sum(text)
        if any(place is not None for _, place in terms):
            raise Error("in one state, an action gets a number.")
        return sum(factor for factor, _ in terms)

    def _sum(self, text: str) -> list[Summand]:
        terms = parse_sum(text, self._families.attributes, self._named)
        for factor, place in terms:
            if math.isnan(factor) or abs(factor) > MAX_NUMBER:
                raise Error("its numbers are too large.")
            if place is not None:
                check_numeric(place, self._families.attributes)
        return terms

    def _rule(self, text: str | None) -> Rule:
        return parse_rule(ALWAYS if text is None else text, self._families.attributes, self._named)

    def _rule_and_contrast(self, rule: str | None, action: str) -> tuple[Rule, int]:
        tested, contrast = self._rule(rule), self._contrast(action)
        self._check_ownership(tested, contrast)
        return tested, contrast

    def _check_ownership(self, read: Number | Rule, contrast: int) -> None:
        if self._families.is_family(read) != (contrast == EVERY_ACTION):
            own = ", ".join(self._families.attributes[each].name for each in self._families.own)
            raise Error(
                f"{PLACEHOLDER} and an action's own attributes go only together. "
                f"The own attributes are: {own or 'none'}."
            )

    def _contrast(self, text: str) -> int:
        """That of `ACTION`, of an action, or of a part's value. Parts may come in any order."""
        if text == PLACEHOLDER:
            return EVERY_ACTION
        name = text
        if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
            name = text[1:-1].replace(text[0] * 2, text[0])
        if (action := self._action_names.find(name)) is not None:
            return self._contrasts.singles[action]
        named = [" = ".join(_split(each, "=")) for each in _split(name, r"\sAND\s")]
        for each in named:
            if each not in self._parts:
                raise unknown("action", each, self._parts)
        if len(named) == 1:
            return self._parts[named[0]]
        actions = np.flatnonzero(
            self._contrasts.factors[[self._parts[n] for n in named]].all(axis=0)
        )
        if len(actions) != 1:
            raise Error("name one part of the action, or each of its parts once.")
        return self._contrasts.singles[int(actions[0])]

    def _actions_of(self, contrast: int) -> list[int]:
        return list(np.flatnonzero(self._contrasts.factors[contrast]).tolist())
