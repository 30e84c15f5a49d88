"""Compare runs: those of a sweep, which are made first, or any that exist."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from fcqldb.errors import Error, whole_number
from fcqldb.experiments.digest import Digest, digest_of
from fcqldb.experiments.jobs import FINAL_EPISODES
from fcqldb.experiments.plans import read_plan, variant_name
from fcqldb.experiments.runner import STRETCH_SECONDS, run_jobs
from fcqldb.experiments.summary import AXES, RATE, Summary, summary_in
from fcqldb.knowledge import KnowledgeBase
from fcqldb.store.database import PathLike


def sweep(
    plan: PathLike | Mapping[str, Any],
    directory: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    stretch_seconds: float = STRETCH_SECONDS,
    progress: bool = False,
) -> Summary:
    """Train a grid of settings and seeds into a folder, and compare them. Repeat it to resume.

    `plan` is a TOML file, or a mapping of the same shape. The runs train in `workers` local
    processes, by default one a processor, or on the Dask cluster whose address is `scheduler`.
    """
    summary = run_jobs(
        read_plan(plan),
        directory,
        workers=workers,
        scheduler=scheduler,
        stretch_seconds=stretch_seconds,
        progress=progress,
    )
    draw_comparison(summary)
    return summary


def compare(
    files: Iterable[PathLike], directory: PathLike, *, last: int = FINAL_EPISODES
) -> Summary:
    """Summarise existing runs into a folder. Those that differ only in seed are one variant."""
    summary = summarise_files(files, directory, last)
    draw_comparison(summary)
    return summary


def summarise_files(files: Iterable[PathLike], directory: PathLike, last: int) -> Summary:
    """`compare` without the figures. The runs are only read, and may still be training."""
    last = whole_number(last, "last", least=1)
    digests: dict[Path, Digest] = {}
    for path in dict.fromkeys(Path(file).resolve() for file in files):
        with KnowledgeBase(path) as knowledge:
            digests[path] = digest_of(knowledge, last)
    if not digests:
        raise Error("There are no runs to compare.")
    names = _variant_names(digests)
    with summary_in(Path(directory)) as summary:
        if summary.is_of_a_sweep():
            raise Error(f"{directory} holds the results of a sweep: use another folder.")
        summary.list_only([(names[path], digests[path].totals["seed"]) for path in digests])
        for path, digest in digests.items():
            summary.add(names[path], digest, str(path))
        summary.conclude()
    return Summary(directory)


def _variant_names(digests: Mapping[Path, Digest]) -> dict[Path, str]:
    """Name each run by its learner, and by what tells it from the other runs."""
    settings: dict[Path, dict[str, Any]] = {
        path: dict(digest.tables["run_setting"]) for path, digest in digests.items()
    }
    by_learner = defaultdict(list)
    for own in settings.values():
        by_learner[own["learner"]].append(own)
    names = {}
    for path, own in settings.items():
        telling = {}
        for name, value in own.items():
            is_of_world = name.partition(".")[0] in ("env", "env_kwargs")
            peers = settings.values() if is_of_world else by_learner[own["learner"]]
            if any(peer.get(name) != value for peer in peers):
                telling[name] = value
        names[path] = variant_name(own["learner"], telling)
    # Two runs of one seed are not independent samples, so each is shown alone.
    repeats = Counter((names[path], digest.totals["seed"]) for path, digest in digests.items())
    file_names = Counter(path.name for path in digests)
    for path, digest in digests.items():
        if repeats[names[path], digest.totals["seed"]] > 1:
            names[path] += f" ({path.name if file_names[path.name] == 1 else path})"
    return names


def draw_comparison(summary: Summary) -> None:
    """Write the learning curves beside the summary: of the return, and of any reward a step."""
    table = summary.table()
    for axis in AXES:
        _draw(summary, table, "final_return", "mean_return", axis, "return")
    if RATE in table:
        _draw(summary, table.dropna(subset=RATE), RATE, RATE, "steps", "reward a step")
    else:  # An episode may have terminated since it was drawn.
        _picture(summary, "reward a step", "steps").unlink(missing_ok=True)


def _draw(
    summary: Summary, table: pd.DataFrame, final: str, quantity: str, axis: str, measure: str
) -> None:
    from fcqldb.experiments.figures import MAX_CURVES, draw_curves

    title = f"Mean {measure}, with its 95% bootstrap interval"
    if len(table) > MAX_CURVES:
        table = table.sort_values(final, ascending=False).head(MAX_CURVES)
        title += f": the best {MAX_CURVES} variants"
    path = _picture(summary, measure, axis)
    draw_curves(summary.curves(axis), table["variant"].tolist(), path, title, quantity)


def _picture(summary: Summary, measure: str, axis: str) -> Path:
    return summary.directory / f"{measure.replace(' ', '-')}-by-{axis}.png"
