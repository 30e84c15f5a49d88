"""One self-contained HTML page about a run."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from fcqldb.errors import Error
from fcqldb.report.axes import Axis
from fcqldb.report.contents import Contents, contents
from fcqldb.store.database import PathLike
from fcqldb.store.files import whole_file
from fcqldb.terminal import printable
from fcqldb.training.open_run import OpenRun

if TYPE_CHECKING:
    import pandas as pd


def report(
    knowledge: OpenRun,
    path: PathLike,
    overwrite: bool = False,
    evaluation: "pd.DataFrame | None" = None,
    assessment: "pd.DataFrame | None" = None,
) -> Path:
    """Write the page, which appears whole or not at all."""
    target = Path(path)
    if target.suffix.lower() not in (".html", ".htm"):
        raise Error(f"A report's name must end in .html, unlike {target}.")
    if target.resolve() == knowledge.path:
        raise Error(f"{target} is the run's own file; give the report another name.")
    with whole_file(target, overwrite=overwrite, source=knowledge.path) as draft:
        variables: Contents = contents(knowledge) | {"evaluation": None, "assessment": None}
        if evaluation is not None or assessment is not None:
            from fcqldb.report import measurements  # It needs pandas and SciPy.

            if evaluation is not None:
                measure = variables["summary"]["measure"]
                variables["evaluation"] = measurements.evaluation_figures(evaluation, measure)
            if assessment is not None:
                variables["assessment"] = measurements.assessment_row(assessment)
        page = _environment().get_template("page.html").render(variables)
        draft.write_text(page, encoding="utf-8")
    return target


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fcqldb.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["Axis"] = Axis
    environment.filters.update(shown=_shown, counted=_counted, percent=_percent)
    return environment


def _shown(value: Any) -> str:
    """A value as a reader wants it. Characters that would reorder the line are spelled out."""
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0:.4g}"
    return "" if value is None else printable(str(value))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _percent(share: float | None) -> str:
    """A share, which is never rounded to all or nothing."""
    if share is None:
        return ""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{100 * share:.1f}".removesuffix(".0") + "%"
