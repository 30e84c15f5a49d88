"""Arguments that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from fcqldb.cli.output import Format
from fcqldb.errors import Error

DatabasePath = Annotated[Path, typer.Argument(metavar="DB", help="The run's SQLite file.")]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the rows.")]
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
