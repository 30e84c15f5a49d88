"""The command line. Each module of `commands` is the command of its name."""

import atexit
import functools
import gc
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Annotated, Any

import typer

from fcqldb.cli import commands
from fcqldb.errors import Error
from fcqldb.terminal import printable
from fcqldb.versions import __version__

_UNEXPECTED = (
    "Unexpected {!r:.300}. The run's file may be damaged or edited, which `fcqldb verify` checks. "
    "If it is intact, this is a fault in fcqldb, and PYTHONDEVMODE=1 shows where it lies."
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fcqldb {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Reinforcement learning whose result is a set of readable rules in a SQLite file."""


def _reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
        except BrokenPipeError:
            raise
        except (Error, OSError, UnicodeError) as error:
            sys.stdout.flush()  # If it is the output that failed, `main` says so.
            _print_error(str(error))
            raise typer.Exit(1) from None

    return run


def _print_error(message: str) -> None:
    print("Error:", *map(printable, message.split("\n")), file=sys.stderr)


for _module in pkgutil.iter_modules(commands.__path__):
    _command = pkgutil.resolve_name(f"{commands.__name__}.{_module.name}:{_module.name}")
    # A negative reward is no option.
    _context = {"ignore_unknown_options": _module.name == "reward"}
    app.command(_module.name, context_settings=_context)(_reporting_errors(_command))


@contextmanager
def _checked_output() -> Iterator[None]:
    """Make standard output take any character, and fail if anything printed is not written.

    Python's own stream ignores a short write when it is unbuffered, as under PYTHONUNBUFFERED.
    """
    if sys.stdout is None:
        raise Error("Cannot write the output: standard output is closed.")
    number, encoding = sys.stdout.fileno(), sys.stdout.encoding
    try:
        with (
            open(number, "w", 1, encoding, "backslashreplace", closefd=False) as lines,
            redirect_stdout(lines),
        ):
            yield
    except BrokenPipeError:
        sys.exit(1)  # The reader has had enough, as `head` does.
    except OSError as error:
        raise Error(f"Cannot write the output: {error.strerror or error}.") from error


def main() -> None:
    """Run the command line."""
    # As with `python -m`, `--env module:Name-v0` finds a module in the current folder.
    sys.path.append(os.curdir)
    # Looking for garbage among the libraries' objects is a quarter of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Typer would otherwise build every command's options.
    asked = [each for each in app.registered_commands if [each.name] == sys.argv[1:2]]
    app.registered_commands = asked or app.registered_commands
    try:
        with _checked_output():
            app(prog_name="fcqldb")
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        _print_error(str(error) if isinstance(error, Error) else _UNEXPECTED.format(error))
        sys.exit(1)
