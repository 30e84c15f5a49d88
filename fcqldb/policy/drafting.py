"""A short policy as a draft, with each line's text and figures, and back again."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from fcqldb.errors import Error
from fcqldb.policy.form import Line, Score, ShortPolicy, resolution
from fcqldb.policy.gains import Gain, Gains
from fcqldb.rules.columns import ArrayScorecard
from fcqldb.rules.conditions import Condition, Rule
from fcqldb.rules.contrasts import EVERY_ACTION
from fcqldb.rules.drafts import AVOID, CHOOSE, ELSE, SCORE, SLOPE, Draft, Entry, Member
from fcqldb.rules.families import PLACEHOLDER
from fcqldb.rules.scorecard import Number, Term
from fcqldb.rules.text import ALWAYS, attribute_text, parse_rule
from fcqldb.store.run import Run

AT_RANDOM = "any action, at random"
FAILING_THAT = ", failing that "
HIGHEST = "the highest score"
DRAWN = "a draw, in which each point doubles the chance"
NEAREST = "the action nearest to"
MISSING = "a missing number counts as"
VECTOR = re.compile(r"\[[-0-9, ]+\]")
_NEEDS_QUOTES = re.compile(r"""[,:#'"\x00-\x1f]|^ | $|^$|(^| )(IF|THEN|IN)( |$)|^ACTION$""", re.I)


def as_draft(run: Run, policy: ShortPolicy, gains: Gains | None, heading: str = "") -> Draft:
    """Without `gains`, the lines have no figures. `heading` words a scorecard's way of choosing."""
    entries = [
        _line(run, line, gains.of_line(policy, position) if gains else Gain())
        for position, line in enumerate(policy.lines)
    ]
    gain = gains.of_default(policy) if gains else Gain()
    default = Entry(ELSE, ALWAYS, run.contrasts.names[EVERY_ACTION], False, "", *gain)
    if any(score.contrast == run.contrasts.square for score in policy.scores):
        default, *terms = _formula(run, policy, gains, default)
    elif heading or policy.terms:
        default = default._replace(text=f"{heading or (DRAWN if policy.draws else HIGHEST)}:")
        terms = list(_scorecard(run, policy, gains))
    else:
        default, terms = _one_action(run, policy, default), []
    default = default._replace(text=f"{'ELSE' if policy.lines else 'ALWAYS'} {default.text}")
    figures = {
        "size": float(policy.size),
        "length": float(policy.length),
        "resolution": resolution(policy.scores),
        "draws": float(policy.draws),
        "temperature": policy.temperature,
    }
    entries += [default, *terms, *_missing_numbers(run, policy)]
    return Draft(entries, *_slopes(run, policy), figures)


def action_text(run: Run, contrast: int) -> str:
    """How a policy's text names some actions. The view `action_words` is the SQL twin of this."""
    if contrast == EVERY_ACTION:
        return PLACEHOLDER
    name = run.contrasts.names[contrast]
    if _NEEDS_QUOTES.search(VECTOR.sub("x", name) if run.actions[0].vector else name):
        return "'" + name.replace("'", "''") + "'"
    return name


def _line(run: Run, line: Line, gain: Gain) -> Entry:
    """Its value is its gain where it decides. That must be above 0, or it would not narrow."""
    sign = -1 if line.avoids else 1
    value = sign * (1.0 if gain.effect is None else max(gain.effect, 1e-200))
    rule, name = run.families.text(line.rule), action_text(run, line.contrast)
    text = f"AVOID {name} IF {rule}" if line.avoids else f"IF {rule} THEN {name}"
    return Entry(
        AVOID if line.avoids else CHOOSE, rule, run.contrasts.names[line.contrast],
        line.contrast == EVERY_ACTION, text, gain.effect and sign * gain.effect, *gain[1:],
        list(_members(run, line.rule, line.contrast, value)),
    )  # fmt: skip


def _one_action(run: Run, policy: ShortPolicy, default: Entry) -> Entry:
    """An action with those that stand in for it, or an even draw."""
    if not policy.scores:
        return default._replace(text=AT_RANDOM)
    contrasts = run.contrasts
    sums = sum(weight * contrasts.factors[contrast] for _, contrast, weight in policy.scores)
    first, *others = np.argsort(np.negative(sums), kind="stable").tolist()
    text = action_text(run, contrasts.singles[first])
    fallbacks = [action_text(run, contrasts.singles[a]) for a in others if np.take(sums, a) > 0]
    if fallbacks and len(contrasts.choices) == 1:
        text += FAILING_THAT + ", ".join(fallbacks)
    members = _constant_members(run, policy.scores)
    return default._replace(contrast=run.actions[first].name, text=text, members=members)


def _formula(run: Run, policy: ShortPolicy, gains: Gains | None, default: Entry) -> list[Entry]:
    of_level = [each for each in policy.scores if each.contrast == run.contrasts.level]
    text = f"{NEAREST} {_sum_text(run, of_level).removeprefix('+') or 0}"
    default = default._replace(text=text, members=_constant_members(run, policy.scores))
    return [default, *_conditional_terms(run, policy, gains, of_level, "")]


def _scorecard(run: Run, policy: ShortPolicy, gains: Gains | None) -> Iterator[Entry]:
    """For each contrast, a line that sums its constant and its slopes, and one for each rule."""
    by_contrast = defaultdict(list)
    for score in policy.scores:
        by_contrast[score.contrast].append(score)
    for contrast, scores in sorted(by_contrast.items()):
        label = f"{action_text(run, contrast)}: "
        if summed := [each for each in scores if not _is_conditional(each)]:
            reads = [read.attribute for read, _, _ in summed if isinstance(read, Number)]
            names = ", ".join(attribute_text(each, run.families.attributes) for each in reads)
            yield Entry(
                SLOPE if reads else SCORE, names or ALWAYS, run.contrasts.names[contrast],
                contrast == EVERY_ACTION, label + _sum_text(run, summed),
                *(gains.of_terms(policy, summed) if gains and reads else Gain()),
                _constant_members(run, summed),
            )  # fmt: skip
        yield from _conditional_terms(run, policy, gains, scores, label)


def _is_conditional(score: Score) -> bool:
    return bool(score.read) and not isinstance(score.read, Number)


def _conditional_terms(
    run: Run, policy: ShortPolicy, gains: Gains | None, scores: Sequence[Score], label: str
) -> Iterator[Entry]:
    for score in filter(_is_conditional, scores):
        read, contrast, weight = score
        assert not isinstance(read, Number)
        rule = run.families.text(read)
        yield Entry(
            SCORE, rule, run.contrasts.names[contrast], contrast == EVERY_ACTION,
            f"{label}{_signed(weight)} IF {rule}",
            *(gains.of_terms(policy, [score]) if gains else Gain()),
            list(_members(run, read, contrast, weight)),
        )  # fmt: skip


def _signed(weight: float) -> str:
    """With every digit that it has."""
    return f"{weight + 0.0:+}".removesuffix(".0")


def _sum_text(run: Run, scores: Sequence[Score]) -> str:
    """The constant and the slopes, such as `-1.2 + 0.03 * age`."""
    parts = [_signed(weight) for read, _, weight in scores if not read]
    for read, _, weight in scores:
        if isinstance(read, Number):
            name = attribute_text(read.attribute, run.families.attributes)
            parts.append(f"{_signed(weight)} * {name}")
    return " ".join([*parts[:1], *(f"{part[0]} {part[1:]}" for part in parts[1:])])


def _missing_numbers(run: Run, policy: ShortPolicy) -> list[Entry]:
    """The line that says what they count as, unless that is 0."""
    reads = dict.fromkeys(read for read, _, _ in policy.scores if isinstance(read, Number))
    usual = tuple(Condition(read.attribute, "=", read.usual) for read in reads if read.usual)
    text, name = f"{MISSING} {run.families.text(usual)}", run.contrasts.names[EVERY_ACTION]
    return [Entry(SLOPE, ALWAYS, name, False, text, *Gain())] if usual else []


def _slopes(run: Run, policy: ShortPolicy) -> tuple[ArrayScorecard, list[str]]:
    """The terms that weigh a number, and the names of their contrasts."""
    weights: dict[tuple[Number, int], float] = defaultdict(float)
    for read, contrast, weight in policy.scores:
        if isinstance(read, Number) and contrast == EVERY_ACTION:
            for action, own in run.families.numbers(read).items():
                weights[own, run.contrasts.singles[action]] += weight
        elif isinstance(read, Number):
            weights[read, contrast] += weight
    inputs = list(dict.fromkeys(read for read, _ in weights))
    used = list(dict.fromkeys(contrast for _, contrast in weights))
    terms = [Term(inputs.index(read), used.index(c), each) for (read, c), each in weights.items()]
    scorecard = ArrayScorecard(inputs, (), run.contrasts.factors[used].tolist(), terms)
    return scorecard, [run.contrasts.names[each] for each in used]


def _constant_members(run: Run, scores: Sequence[Score]) -> list[Member]:
    """What the constants among some scores give each action, in all."""
    values: dict[int, float] = defaultdict(float)
    for read, contrast, weight in scores:
        if not read:
            for member in _members(run, (), contrast, weight):
                values[member.action] += member.value
    return [Member((), action, value) for action, value in sorted(values.items())]


def _members(run: Run, rule: Rule, contrast: int, weight: float) -> Iterator[Member]:
    if contrast == EVERY_ACTION:
        for action, member in run.families.members(rule).items():
            yield Member(member, action, weight)
    else:
        for action in np.flatnonzero(run.contrasts.factors[contrast]).tolist():
            yield Member(rule, action, weight * float(run.contrasts.factors[contrast, action]))


def lines_of(run: Run, draft: Draft) -> tuple[Line, ...]:
    """The lines of a stored short policy."""
    lines = []
    for entry in draft.entries[: draft.lines]:
        with suppress(Error, KeyError):  # A new action or setting may have changed the families.
            rule = parse_rule(entry.rule, run.families.attributes)
            lines.append(Line(rule, run.contrasts.places[entry.contrast], entry.kind == AVOID))
    return tuple(lines)
