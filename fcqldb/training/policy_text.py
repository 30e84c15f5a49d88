"""The published policy as its one text, from the view `rules`. docs/rules.md describes it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape
from typing import Any, NamedTuple

from fcqldb.errors import Error
from fcqldb.rules.conditions import Condition
from fcqldb.rules.families import PLACEHOLDER
from fcqldb.rules.text import ALWAYS, rule_text
from fcqldb.store.run import Run
from fcqldb.store.states import read_q_table
from fcqldb.terminal import printable
from fcqldb.training.open_run import OpenRun

SHOWN_LINES = 12
"""A summary shows so many prohibitions, and so many terms of a sum of features."""
INDENT = "    "
_WIDEST = 64
"""The remarks stand in a column after the lines, unless those are longer than this."""


class TextLine(NamedTuple):
    """What is to be followed, and a remark beside it. Either may be empty."""

    text: str
    remark: str = ""
    row: Any = None
    """Its row of the view `rules`, if it has one."""


def policy_text(knowledge: OpenRun) -> str:
    """The whole text, which can be read back."""
    return "\n".join(_laid_out(text_lines(knowledge))) + "\n"


def printed_lines(knowledge: OpenRun, most: int | None = None) -> list[str]:
    """The text's lines, safe to print. `most` is as for `text_lines`."""
    return list(map(printable, _laid_out(text_lines(knowledge, most))))


def notebook_html(knowledge: OpenRun) -> str | None:
    """The text as HTML. None, as for a closed file, leaves a notebook the plain repr."""
    try:
        lines = [printable(knowledge.path.name), *printed_lines(knowledge, SHOWN_LINES)]
    except Error:
        return None
    text = escape("\n".join(lines))
    return f'<pre style="white-space: pre-wrap">{text}</pre>'


def text_lines(knowledge: OpenRun, most: int | None = None) -> list[TextLine]:
    """With `most`, long lists of prohibitions or features are cut short, and a Q table is left out.

    A short policy's own lines are always whole.
    """
    database = knowledge.database
    with database.transaction():
        rows, run = database.rows("inspect/list_rules"), knowledge.run
        published = database.row("inspect/describe_text")
        words = [row.word for row in database.rows("inspect/list_action_words")]
        table = list(_table_lines(knowledge, words)) if published.kind != "model" else []
    retired = [a for a, flag in enumerate(knowledge.listed or "") if flag == "0"]
    lines = [TextLine(f"NEVER {words[action]}", "it is no longer listed") for action in retired]
    is_sum = published.kind is None or bool(table)
    shown = dict.fromkeys(("never", "caution", *(["score"] if is_sum else [])), 0)
    left_out = 0 if most is None else len(table)
    for row in rows:
        if row.kind in shown:
            shown[row.kind] += 1
        if most is not None and shown.get(row.kind, 0) > most:
            left_out += 1
        else:
            lines.append(_line(row))
    if not any(row.kind == "default" for row in rows):
        choice = "any action, at random" if knowledge.way.sampled else words[0]
        lines.append(TextLine(f"ALWAYS {choice}", "no rule tells the actions apart"))
    if most is None:
        lines += table
    notes = list(_notes(knowledge, rows, published))
    if left_out:
        notes.append(f"{left_out:,} lines are left out here. `fcqldb features` prints them all.")
    if run.remembered:
        notes.append(f"It remembers earlier steps, in {run.remembered[0].name} and the like.")
    return [*lines, *(TextLine("", note) for note in notes)]


def _laid_out(lines: Sequence[TextLine]) -> Iterator[str]:
    widths = [len(line.text) for line in lines if line.remark]
    width = max((each for each in widths if each <= _WIDEST), default=0)
    for text, remark, _ in lines:
        if text and remark:
            yield f"{text:{width}}  # {printable(remark)}"
        else:
            yield text or f"# {printable(remark)}"


def _line(row: Any) -> TextLine:
    if row.kind == "model":
        return TextLine("", row.text, row)
    if row.kind == "table":
        return TextLine("", f"{row.text} It decides {percent(row.share)} of the steps.", row)
    if row.kind == "caution":
        text, _, remark = row.text.rpartition("  # ")
        return TextLine(text, remark, row)
    return TextLine(INDENT + row.text if row.kind == "score" else row.text, _measures(row), row)


def _measures(row: Any) -> str:
    if row.share is None or (row.kind == "score" and row.rule == ALWAYS):
        return ""
    if not row.share:
        return "seldom met"
    if row.kind == "never" or row.first_choice is not None:
        return f"holds in {percent(row.share)} of the steps"
    text = f"decides {percent(row.share)}"
    if row.effect is not None:
        gain = -row.effect if row.kind == "avoid" else row.effect
        text += f", and there gains {gain + 0:.3g}"
        if row.standard_error is not None:
            text += f" ± {1.96 * row.standard_error:.2g}"
    return text


def percent(share: float) -> str:
    """Never rounded to none or to all."""
    return f"{share:.0%}" if 0.01 <= share <= 0.99 or share == 1 else f"{share:.2%}"


def _notes(knowledge: OpenRun, rows: Sequence[Any], published: Any) -> Iterator[str]:
    """What a reader needs beyond the lines."""
    run = knowledge.run
    if any(row.family for row in rows):
        yield "ACTION stands for each action in turn."
        yield from _own_attributes(run, " ".join(row.family or "" for row in rows))
    order = run.settings.get("action_order")
    if order and any("nearest to" in row.text for row in rows):
        yield f"The actions count from 0 in the order {json.dumps(order, ensure_ascii=False)}."
    if published.is_older_list:
        yield "Where a line's action is ruled out, this older list takes its original's next best."


def _own_attributes(run: Run, used: str) -> Iterator[str]:
    """What each stands for, unless putting an action's name in the place of ACTION gives that."""
    families = run.families
    for own in families.own:
        name = families.attributes[own].name
        places = families.places(own).items()
        meant = {run.actions[action].name: run.attributes[place].name for action, place in places}
        if name in used and any(name.replace(PLACEHOLDER, a) != each for a, each in meant.items()):
            yield f"{name} is " + ", ".join(f"{each} for {a}" for a, each in meant.items()) + "."


def _table_lines(knowledge: OpenRun, words: Sequence[str]) -> Iterator[TextLine]:
    """The rows of the Q table that can decide."""
    table = read_q_table(knowledge.database, len(words))
    if not table:
        return
    policy = replace(knowledge.actor.policy, q_row=table.get)
    for state, values in table.items():
        if any(values) and policy.deciding(state)[1] is not None:
            pairs = zip(words, _numerals(values), values, strict=True)
            terms = ", ".join(f"{word}: {numeral}" for word, numeral, value in pairs if value)
            rule = tuple(Condition(place, "=", value) for place, value in enumerate(state))
            yield TextLine(f"{INDENT}{terms} IN THE STATE {rule_text(rule, policy.attributes)}")


def _numerals(values: Sequence[float]) -> list[str]:
    """Six digits, or all where that would make two different values equal."""
    distinct = [f"{value:+.6g}" for value in set(values)]
    return [f"{v:+.6g}" if distinct.count(f"{v:+.6g}") == 1 else f"{v:+}" for v in values]
