"""The view `rules` as sentences, for a terminal and for a notebook."""

from html import escape
from typing import Any

from fcqldb.errors import Error
from fcqldb.store.database import Database
from fcqldb.terminal import printable

SHOWN_LINES = 12
"""How many lines a summary shows."""

_ALWAYS_SHOWN = ("model", "default", "table")


def policy_sentences(database: Database, most: int | None = None) -> list[str]:
    """What the policy does, where, how much that matters and how sure it is. Safe to print.

    `most` limits the prohibitions, and apart from them the other lines. A short policy's lines,
    the default and what is said of the model and the Q table are always given.
    """
    rows = database.rows("inspect/list_rules")
    if not rows:
        return ["No rule tells the actions apart."]
    never = [row for row in rows if row.kind == "never"]
    others = [row for row in rows if row.kind not in ("never", "model")]
    first = {*never[:most], *others[:most]}
    is_short = database.row("drafts/read_published").kind == "short"
    if is_short:
        first.update(row for row in others if row.kind != "caution")
    shown = [row for row in rows if row in first or row.kind in _ALWAYS_SHOWN]
    indents = {"score": "    "} if is_short else {}
    lines = [f"{r.position:2}. {indents.get(r.kind, '')}{r.text}{_measures(r)}" for r in shown]
    if any(row.family for row in shown):
        lines.append("    ACTION stands for each action in turn.")
    if len(rows) > len(shown):
        lines.append(f"    The view `rules` has {len(rows) - len(shown):,} more.")
    return [printable(line) for line in lines]


def notebook_html(database: Database) -> str | None:
    """The first sentences as HTML. None, as for a closed file, leaves a notebook the plain repr."""
    try:
        lines = [printable(database.path.name), *policy_sentences(database, SHOWN_LINES)]
    except Error:
        return None
    text = escape("\n".join(lines))
    return f'<pre style="white-space: pre-wrap">{text}</pre>'


def _measures(row: Any) -> str:
    parts = []
    if row.effect is not None and row.kind != "score":
        parts.append(f"effect {row.effect:+.3g}")
    if row.standard_error is not None:
        parts.append(row.sureness)
    if row.share is not None:
        parts.append(f"{_percent(row.share)} of steps" if row.share else "seldom met")
    if row.table_share:
        parts.append(f"the Q table chooses otherwise in {_percent(row.table_share)} of those")
    return f"  ({', '.join(parts)})" if parts else ""


def _percent(share: float) -> str:
    """Never rounded to none or to all."""
    return f"{share:.0%}" if 0.01 <= share <= 0.99 or share == 1 else f"{share:.2%}"
