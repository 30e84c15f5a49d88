"""One self-contained HTML page about a run. Its numbers come from `queries/report.sql`."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import jinja2

from fcqldb.errors import Error
from fcqldb.logs.summary import sections
from fcqldb.report.axes import Axis
from fcqldb.simplify.summary import cost_lines, rule_lines
from fcqldb.store.database import Database, PathLike
from fcqldb.store.files import whole_file
from fcqldb.terminal import plain_rows, printable
from fcqldb.training.open_run import OpenRun
from fcqldb.versions import __version__

_POINTS = 60
_MOST_LIFETIMES = 300
_MOST_RELATIVES = 3000
_MOST_EFFECTS = 1000
_MOST_CONTESTS = 100

Row = dict[str, Any]


def report(knowledge: OpenRun, path: PathLike, overwrite: bool = False) -> Path:
    """Write the page, which appears whole or not at all."""
    target = Path(path)
    if target.suffix.lower() not in (".html", ".htm"):
        raise Error(f"A report's name must end in .html, unlike {target}.")
    if target.resolve() == knowledge.path.resolve():
        raise Error(f"{target} is the run's own file; give the report another name.")
    with whole_file(target, overwrite=overwrite) as draft:
        page = _environment().get_template("page.html").render(_contents(knowledge))
        draft.write_text(page, encoding="utf-8")
    return target


def _contents(knowledge: OpenRun) -> Row:
    database = knowledge.database
    with database.transaction():
        logs = _rows(database, "report/list_logs")
        summary = knowledge.summary()
        curve = (
            "report/read_curve" if summary["measure"] == "return" else "report/read_reward_curve"
        )
        return {
            "name": knowledge.path.name,
            "run": knowledge.run,
            "is_past": knowledge.horizon is not None,
            "version": __version__,
            "summary": summary,
            "curve": _rows(database, curve, points=_POINTS, steps=summary["steps"]),
            "published": _rows(database, "report/read_published"),
            "contests": database.frame("report/list_contests", most=_MOST_CONTESTS),
            "turnover": _rows(database, "report/count_live_features", points=4 * _POINTS),
            "lifetimes": _rows(database, "report/list_lifetimes", most=_MOST_LIFETIMES),
            "lineage": _rows(database, "audit/list_lineage"),
            "most_relatives": _MOST_RELATIVES,
            "features": _rows(database, "inspect/list_features"),
            "weights": _by_feature(database, "report/weigh_features"),
            "values": _by_feature(database, "report/read_values"),
            "counts": _by_feature(database, "report/read_birth_counts"),
            "rivals": _by_feature(database, "report/read_birth_rivals"),
            "prohibitions": _rows(database, "report/list_prohibitions"),
            "rule_lines": rule_lines(database),
            "cost_lines": cost_lines(database),
            "logs": logs,
            "log_sections": list(sections(knowledge, _MOST_EFFECTS)) if logs else [],
            "facts": _rows(database, "report/list_facts"),
        }


def _rows(database: Database, name: str, **parameters: int) -> list[Row]:
    frame = database.frame(name, **parameters)
    return [dict(zip(frame.columns, row, strict=True)) for row in plain_rows(frame)]


def _by_feature(database: Database, name: str) -> dict[int, list[Row]]:
    groups = defaultdict(list)
    for row in _rows(database, name):
        groups[row["feature_id"]].append(row)
    return groups


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fcqldb.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["Axis"] = Axis
    environment.filters.update(shown=_shown, rows=plain_rows)
    return environment


def _shown(value: Any) -> str:
    """A value as a reader wants it. Characters that would reorder the line are spelled out."""
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    return "" if value is None else printable(str(value))
