"""The one runner of many runs, behind both `sweep` and `reproduce`."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from fcqldb.errors import Error, whole_number
from fcqldb.experiments.cluster import cluster_workers
from fcqldb.experiments.digest import Digest
from fcqldb.experiments.jobs import Job
from fcqldb.experiments.summary import FILE_NAME, Summary, SummaryFile, summary_in
from fcqldb.experiments.workers import Workers, local_workers, processor_count
from fcqldb.learners import checked_settings
from fcqldb.store.database import PathLike
from fcqldb.store.lock import writer_lock

STRETCH_SECONDS = 60.0
_SHOWN_FAILURES = 5


def run_jobs(
    jobs: Sequence[Job],
    directory: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    stretch_seconds: float = STRETCH_SECONDS,
    progress: bool = False,
) -> Summary:
    """Bring every job to its end, and summarise them all. Repeat the call to resume.

    A run that fails does not stop the others; the failures are raised together at the end.
    """
    if workers is not None and scheduler is not None:
        raise Error("Give workers or a scheduler, not both: a cluster has its own workers.")
    count = processor_count() if workers is None else whole_number(workers, "workers", least=1)
    if not stretch_seconds >= 0:
        raise Error(f"A stretch must last 0 seconds or more, not {stretch_seconds!r}.")
    jobs = _checked(jobs)
    folder = Path(directory).resolve()
    _check_disposable(jobs, folder)
    failures: dict[str, list[Job]] = defaultdict(list)
    with summary_in(folder) as summary:
        waiting = _unfinished(jobs, summary, folder)
        summary.list_only([(job.variant, job.seed) for job in jobs])
        if scheduler is None or not waiting:
            place = local_workers(min(count, len(waiting)))
        else:
            place = cluster_workers(scheduler)
        with place as pool, _progress_bar(len(jobs), len(waiting), progress) as bar:
            for job, outcome in _outcomes(waiting, folder, pool, stretch_seconds):
                bar.advance(bar.task_ids[0])
                if isinstance(outcome, Error):
                    failures[str(outcome)].append(job)
                    continue
                file = job.file.as_posix() if job.keep else None
                summary.add(job.variant, outcome, file, job.recipe, job.goal)
                if not job.keep:
                    _discard(folder / job.file)
        _remove_empty_folders(jobs, folder)
        summary.conclude()
    if failures:
        raise _failed(failures, len(jobs))
    return Summary(folder)


def _checked(jobs: Sequence[Job]) -> list[Job]:
    """Refuse a bad setting now, not when its run's turn comes, and read any file that one names.

    The defaults are spelled out, so that a setting left out never means "as stored".
    """
    if not jobs:
        raise Error("There are no runs to make.")
    recipes: dict[str, str] = {}
    checked: dict[tuple[str, int], Job] = {}
    for job in jobs:
        if (job.variant, job.seed) in checked:
            raise Error(f"The variant {job.variant!r} has seed {job.seed} twice.")
        try:
            settings = checked_settings(job.learner, job.settings).model_dump(mode="json")
        except Error as error:
            raise Error(f"Variant {job.variant!r}: {error}") from None
        job = checked[job.variant, job.seed] = replace(job, settings=settings)
        if recipes.setdefault(job.variant, job.recipe) != job.recipe:
            raise Error(f"Two different variants are named {job.variant!r}.")
    return list(checked.values())


def _check_disposable(jobs: Sequence[Job], folder: Path) -> None:
    """A run that is there before the summary is not the runner's, and must not be deleted."""
    if (folder / FILE_NAME).exists():
        return
    for job in jobs:
        if not job.keep and (folder / job.file).exists():
            raise Error(f"{folder} holds {job.file}, which would not be kept: use another folder.")


def _unfinished(jobs: Sequence[Job], summary: SummaryFile, folder: Path) -> list[Job]:
    waiting = []
    for job in jobs:
        reached = summary.reached_goal(job.variant, job.seed, job.recipe)
        if reached != job.goal or (job.keep and not (folder / job.file).exists()):
            waiting.append(job)
    return waiting


def _outcomes(
    jobs: Sequence[Job], folder: Path, workers: Workers, seconds: float
) -> Iterator[tuple[Job, Digest | Error]]:
    """Keep every worker busy. A run that has begun goes first, so few are unfinished at once."""
    waiting = deque(jobs)
    running: dict[Future[Any], Job] = {}
    while waiting or running:
        while waiting and len(running) < workers.slots():
            job = waiting.popleft()
            (folder / job.file).parent.mkdir(parents=True, exist_ok=True)
            try:
                running[workers.start(job, folder / job.file, seconds)] = job
            except Error as error:
                yield job, error
        # Wake now and then, as a cluster may have grown.
        for future in wait(running, timeout=2, return_when=FIRST_COMPLETED).done:
            job = running.pop(future)
            try:
                digest = workers.finish(future, folder / job.file)
            except Error as error:
                yield job, error
                continue
            if digest is None:
                waiting.appendleft(job)
            else:
                yield job, digest


def _progress_bar(total: int, waiting: int, shown: bool) -> Progress:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), disable=not shown, refresh_per_second=2)
    bar.add_task("Runs", total=total, completed=total - waiting)
    return bar


def _discard(path: Path) -> None:
    # A run that another program has begun to write stays.
    with suppress(Error), writer_lock(path):
        for suffix in ("-wal", "-shm", ""):
            Path(f"{path}{suffix}").unlink(missing_ok=True)


def _remove_empty_folders(jobs: Sequence[Job], folder: Path) -> None:
    for place in {job.file.parent for job in jobs}:
        with suppress(OSError):
            (folder / place).rmdir()


def _failed(failures: dict[str, list[Job]], total: int) -> Error:
    lines = [f"{sum(map(len, failures.values()))} of {total} runs failed; the rest are summarised."]
    for message, (job, *others) in list(failures.items())[:_SHOWN_FAILURES]:
        more = f" and {len(others)} more" if others else ""
        lines.append(f"{job.variant!r} seed {job.seed}{more}: {message}")
    return Error("\n".join(lines))
