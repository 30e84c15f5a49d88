"""The command line. Each module of `commands` is the command of its name."""

import atexit
import functools
import gc
import os
import pkgutil
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from fcqldb.cli import commands
from fcqldb.cli.output import printable
from fcqldb.errors import Error
from fcqldb.versions import __version__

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
            print("Error:", *map(printable, str(error).split("\n")), file=sys.stderr)
            raise typer.Exit(1) from None

    return run


for _module in pkgutil.iter_modules(commands.__path__):
    _command = pkgutil.resolve_name(f"{commands.__name__}.{_module.name}:{_module.name}")
    app.command(_module.name)(_reporting_errors(_command))


def main() -> None:
    """Run the command line."""
    # As with `python -m`, `--env module:Name-v0` finds a module in the current folder.
    sys.path.append(os.curdir)
    # Looking for garbage among the libraries' objects is a quarter of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    app(prog_name="fcqldb")
