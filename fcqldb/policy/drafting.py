"""A short policy as a draft, with each line's text and figures, and back again."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from fcqldb.errors import Error
from fcqldb.policy.form import Line, Score, ShortPolicy
from fcqldb.policy.losses import Losses, resolution
from fcqldb.rules.columns import ArrayScorecard
from fcqldb.rules.conditions import Rule
from fcqldb.rules.contrasts import EVERY_ACTION
from fcqldb.rules.drafts import AVOID, CHOOSE, ELSE, SCORE, SLOPE, Draft, Entry, Member
from fcqldb.rules.families import PLACEHOLDER
from fcqldb.rules.scorecard import Number, Term
from fcqldb.rules.text import ALWAYS, attribute_text, parse_rule
from fcqldb.store.run import Run


def as_draft(policy: ShortPolicy, losses: Losses, steps: int) -> Draft:
    """`steps` is how many the table of losses stands for."""
    entries, running = [], losses.allowed
    for position, line in enumerate(policy.lines):
        before, running = running, losses.narrowed(running, [line])
        share = float(losses.shares @ (before != running).any(axis=0))
        gain = (losses.loss(policy.without(position)) - losses.loss(policy)) / (share or 1.0)
        entries.append(_line(losses.run, line, gain, share, round(share * steps)))
    is_left_open = (running.sum(axis=0) > 1) | (running == losses.allowed).all(axis=0)
    share = float(losses.shares @ is_left_open)
    entries += _default(losses.run, policy, share, round(share * steps))
    figures = {
        "size": float(policy.size),
        "resolution": resolution(policy.scores),
        "draws": float(policy.draws),
        "temperature": policy.temperature,
    }
    return Draft(entries, *_slopes(losses.run, policy), figures)


def _line(run: Run, line: Line, gain: float, share: float, support: int) -> Entry:
    """Its value is its gain where it decides. That must be above 0, or it would not narrow."""
    value = float(f"{max(gain, 1e-200):.4g}") * (-1 if line.avoids else 1)
    rule, name = run.families.text(line.rule), _name(run, line.contrast)
    text = f"AVOID {name} IF {rule}" if line.avoids else f"IF {rule} THEN {name}"
    return Entry(
        AVOID if line.avoids else CHOOSE, rule, run.contrasts.names[line.contrast],
        line.contrast == EVERY_ACTION, text, value, None, support, share,
        list(_members(run, line.rule, line.contrast, value)),
    )  # fmt: skip


def _default(run: Run, policy: ShortPolicy, share: float, support: int) -> list[Entry]:
    """The line that says what else happens, and then the terms of any scorecard."""
    names, opening = run.contrasts.names, "ELSE" if policy.lines else "ALWAYS"
    heading = Entry(ELSE, ALWAYS, names[EVERY_ACTION], False, "", None, None, support, share)
    if not policy.scores:
        return [heading._replace(text=f"{opening} any action, at random")]
    if not policy.terms:
        first = names[max(policy.scores, key=lambda score: score.weight).contrast]
        members = [each for _, c, weight in policy.scores for each in _members(run, (), c, weight)]
        return [heading._replace(contrast=first, text=f"{opening} {first}", members=members)]
    scores = sorted(policy.scores, key=lambda score: score.contrast)
    if scores[-1].contrast != run.contrasts.square:
        drawn = "a draw, in which each point doubles an action's chance"
        choice = drawn if policy.draws else "the highest score"
        heading = heading._replace(text=f"{opening} {choice}:")
        return [heading, *(_term(run, each, f"{_name(run, each.contrast)}: ") for each in scores)]
    *terms, square = scores
    members = list(_members(run, (), square.contrast, square.weight))
    heading = heading._replace(text=f"{opening} the action nearest to the sum of:", members=members)
    return [heading, *(_term(run, each, "") for each in terms)]


def _term(run: Run, score: Score, label: str) -> Entry:
    read, contrast, weight = score
    text = f"{label}{weight:+g}"
    if isinstance(read, Number):
        kind, rule, members = SLOPE, attribute_text(read.attribute, run.families.attributes), []
        text += f" * {rule}"
    else:
        kind, rule = SCORE, run.families.text(read)
        members = list(_members(run, read, contrast, weight))
        text += f" IF {rule}" if read else ""
    name, is_family = run.contrasts.names[contrast], contrast == EVERY_ACTION
    return Entry(kind, rule, name, is_family, text, weight, None, None, None, members)


def _slopes(run: Run, policy: ShortPolicy) -> tuple[ArrayScorecard, list[str]]:
    """The terms that weigh a number, and the names of their contrasts."""
    weights: dict[tuple[Number, int], float] = defaultdict(float)
    for read, contrast, weight in policy.scores:
        if isinstance(read, Number) and contrast == EVERY_ACTION:
            for action, place in run.families.places(read.attribute).items():
                weights[read._replace(attribute=place), run.contrasts.singles[action]] += weight
        elif isinstance(read, Number):
            weights[read, contrast] += weight
    inputs = list(dict.fromkeys(read for read, _ in weights))
    used = list(dict.fromkeys(contrast for _, contrast in weights))
    terms = [Term(inputs.index(read), used.index(c), each) for (read, c), each in weights.items()]
    scorecard = ArrayScorecard(inputs, (), run.contrasts.factors[used].tolist(), terms)
    return scorecard, [run.contrasts.names[each] for each in used]


def _name(run: Run, contrast: int) -> str:
    return PLACEHOLDER if contrast == EVERY_ACTION else run.contrasts.names[contrast]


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
