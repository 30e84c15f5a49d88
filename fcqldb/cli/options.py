"""Arguments that several commands share."""

import json
import shlex
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fcqldb.cli.output import Format
from fcqldb.errors import Error

if TYPE_CHECKING:
    from fcqldb.knowledge import KnowledgeBase

DatabasePath = Annotated[Path, typer.Argument(metavar="DB", help="The run's SQLite file.")]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the rows.")]
AsOf = Annotated[
    int | None,
    typer.Option("--as-of", metavar="EPISODE", min=0, help="As it stood after this episode."),
]
Section = Annotated[str | None, typer.Option(metavar="NAME", help="Print this one table alone.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A learner's setting.")
]
EnvironmentId = Annotated[
    str | None, typer.Option("--env", metavar="ID", help="A Gymnasium id, or module:Name-v0.")
]
EnvironmentSettings = Annotated[
    list[str] | None,
    typer.Option("--env-set", metavar="NAME=VALUE", help="An argument of the environment."),
]
Start = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The text of a policy to start a new run with.")
]
Policy = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The text of another policy to judge.")
]

# How a table is written.
Query = Annotated[str | None, typer.Option(metavar="SQL", help="The SELECT to run on a URL.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of an Excel file.")]
Separator = Annotated[
    str | None, typer.Option(metavar="CHAR", help="If it is not a comma, semicolon, tab or bar.")
]
Decimal = Annotated[
    str | None, typer.Option(metavar="MARK", help="The decimal mark, where 1,234 is ambiguous.")
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="If the text is not UTF-8.")]
Missing = Annotated[
    list[str] | None, typer.Option(metavar="TEXT", help="Text that means a missing value.")
]

# Where many runs are made.
Directory = Annotated[Path, typer.Argument(metavar="DIR", help="The folder for the results.")]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Local processes. [default: one a processor]")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask cluster instead.")
]


def open_knowledge(database: Path, as_of: int | None = None) -> "KnowledgeBase":
    """Open a run for reading, now or as `--as-of` says."""
    from fcqldb.knowledge import KnowledgeBase

    if as_of is None:
        return KnowledgeBase(database)
    with KnowledgeBase(database) as present:
        return present.as_of(episode=as_of)


def policy_file(path: Path | None) -> str | None:
    """The text in a file that `--start` or `--policy` names."""
    try:
        return None if path is None else path.read_text("utf-8-sig")
    except UnicodeError:
        raise Error(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def starting(path: Path | None) -> dict[str, Any]:
    """The setting that `--start` stands for."""
    return {} if path is None else {"start": policy_file(path)}


@contextmanager
def asking_for_env() -> Iterator[None]:
    """Where a file's environment must be named to be made, give this command with `--env`."""
    from fcqldb.training.making import UntrustedEnvironmentError

    try:
        yield
    except UntrustedEnvironmentError as error:
        command = shlex.join(["fcqldb", *sys.argv[1:2], "--env", error.name, *sys.argv[2:]])
        raise Error(f"{error.reason} If you trust it, run: {command}") from None


@contextmanager
def resumable() -> Iterator[None]:
    """Say how to go on after Ctrl-C or SIGTERM, each of which also winds up the workers."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        print("Stopped. Repeat the command to resume.", file=sys.stderr)
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)


def id_or_rule(text: str) -> int | str:
    """Digits are a feature's id, and anything else is a rule."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 else text


def learner_settings(
    pairs: list[str] | None, reserved: Iterable[str], command: str
) -> dict[str, Any]:
    """Read `--set`, refusing the names that the command passes on as arguments of its own."""
    chosen = assignments(pairs)
    for name in sorted(chosen.keys() & reserved):
        raise Error(
            f"{name} is not a learner's setting. See the options in `fcqldb {command} --help`."
        )
    return chosen


def assignments(pairs: list[str] | None) -> dict[str, Any]:
    """Read NAME=VALUE pairs. A value is JSON where it can be, and text otherwise."""
    found: dict[str, Any] = {}
    for pair in pairs or []:
        name, equals, text = pair.partition("=")
        if not equals or not name:
            raise Error(f"Expected NAME=VALUE, not {pair!r}.")
        if name in found:
            raise Error(f"{name} is given twice. Give a list as JSON, such as {name}=[1,2].")
        try:
            found[name] = json.loads({"True": "true", "False": "false"}.get(text, text))
        except (ValueError, RecursionError):
            found[name] = text
    return found


def observation(words: list[str]) -> Any:
    """Read NAME=VALUE for each attribute, or one observation as JSON."""
    if len(words) == 1 and (words[0].startswith(("{", "[")) or "=" not in words[0]):
        try:
            return json.loads(words[0])
        except (ValueError, RecursionError) as error:
            raise Error(f"The observation is neither NAME=VALUE nor JSON: {error}.") from None
    # A value is text, which the attribute's read rule interprets, unless it is null or in quotes.
    values = assignments(words)
    for name, _, text in (word.partition("=") for word in words):
        if values[name] is not None and not isinstance(values[name], str):
            values[name] = text
    return values
