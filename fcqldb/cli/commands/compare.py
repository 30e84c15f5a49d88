"""`fcqldb compare`."""

from pathlib import Path
from typing import Annotated

import typer

from fcqldb.cli import options
from fcqldb.cli.output import Format, print_rows
from fcqldb.errors import Error


def compare(
    paths: Annotated[
        list[Path], typer.Argument(metavar="DB...", help="Runs' files, or one folder of results.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the summary and the curves here.")
    ] = None,
    last: Annotated[
        int | None, typer.Option(min=1, help="Episodes in the final return. [default: 100]")
    ] = None,
    sql: Annotated[
        str | None, typer.Option(metavar="SELECT", help="Print this query of the summary instead.")
    ] = None,
    form: options.OutputFormat = Format.TABLE,
) -> None:
    """Compare runs, with bootstrap intervals over those that differ only in their seed."""
    from fcqldb.experiments.comparisons import draw_comparison, summarise_files
    from fcqldb.experiments.jobs import FINAL_EPISODES
    from fcqldb.experiments.summary import FILE_NAME, Summary
    from fcqldb.store.files import scratch_folder

    with scratch_folder() as scratch:
        first = paths[0].parent if paths[0].name == FILE_NAME else paths[0]
        if len(paths) == 1 and first.is_dir():
            summary = Summary(first)
            if not summary.path.exists():
                raise Error(f"{first} has no {FILE_NAME}. Name the runs' files, as in *.db.")
            if out is not None or last is not None:
                raise Error("--out and --last go with runs' files, not with a folder of results.")
        else:
            summary = summarise_files(paths, out or scratch, last or FINAL_EPISODES)
            if out is not None:
                draw_comparison(summary)
        print_rows(summary.table() if sql is None else summary.sql(sql), form)
